#pragma once

#include "wick/core/grad_mode.h"
#include "wick/tensor.h"

namespace wick::autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = std::vector<Tensor>;
using wick::AutoGradMode;
using wick::GradMode;

/// Adds the gradients of `tensors` to `grad()` of every leaf behind them, or of `inputs` alone.
/// A tensor with one element needs no entry in `grad_tensors`. Saved tensors are freed unless `retain_graph`, which
/// defaults to `create_graph`. With `create_graph` the gradients can be differentiated in turn.
void backward(const variable_list& tensors, const variable_list& grad_tensors = {},
              optional<bool> retain_graph = nullopt, bool create_graph = false, const variable_list& inputs = {});

/// Returns the gradients of `outputs` with respect to `inputs`, and changes no `grad()`.
/// An input that the outputs do not depend on is an error, or with `allow_unused` gives an undefined tensor.
variable_list grad(const variable_list& outputs, const variable_list& inputs, const variable_list& grad_outputs = {},
                   optional<bool> retain_graph = nullopt, bool create_graph = false, bool allow_unused = false);

}  // namespace wick::autograd
