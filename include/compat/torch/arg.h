#pragma once

#include "wick/arg.h"
#include "wick_compat.h"
