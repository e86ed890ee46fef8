#pragma once

#include "wick/tensor.h"

namespace wick {

/// Adds `gradient` to `tensor.grad()`. Any thread may.
void accumulate_grad(const Tensor& tensor, Tensor gradient);
/// Call after the shape, type or device of a leaf has changed.
void refit_leaf(const Tensor& tensor);
/// Makes a view a tensor in its own right. Its history stays.
void forget_base(const Tensor& tensor);

}  // namespace wick
