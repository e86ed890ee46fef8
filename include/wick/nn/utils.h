// Functions of all parameters at once. Those that clip skip parameters that have no gradient.
#pragma once

#include "wick/tensor.h"

namespace wick::nn::utils {

/// Scales the gradients so that their joint norm is at most `max_norm`. Returns the norm they had.
double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type = 2, bool error_if_nonfinite = false);
/// Clamps the gradients to [-limit, limit].
void clip_grad_value_(TensorList parameters, double limit);

Tensor parameters_to_vector(TensorList parameters);
/// Copies consecutive pieces of `vector` into the parameters.
void vector_to_parameters(const Tensor& vector, TensorList parameters);

}  // namespace wick::nn::utils
