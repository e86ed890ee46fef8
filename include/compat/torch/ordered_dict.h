#pragma once

#include "wick/ordered_dict.h"
#include "wick_compat.h"
