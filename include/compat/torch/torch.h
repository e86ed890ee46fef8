#pragma once

// Programs rely on libtorch including these.
#include <chrono>
#include <iomanip>
#include <iostream>

#include "wick/wick.h"
#include "wick_compat.h"
