// All of wick.
#pragma once

#include "wick/io/npy.h"
#include "wick/tensors.h"
