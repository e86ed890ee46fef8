#pragma once

#include "wick/wick.h"
#include "wick_compat.h"
