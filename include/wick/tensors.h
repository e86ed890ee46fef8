// Tensors, their ops and autograd.
#pragma once

#include "wick/autograd/backward.h"
#include "wick/autograd/function.h"
#include "wick/core/dispatch.h"
#include "wick/core/parallel.h"
#include "wick/dlpack.h"
#include "wick/factories.h"
#include "wick/functions.h"
#include "wick/operators.h"
