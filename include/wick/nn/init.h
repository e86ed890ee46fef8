// Initial values for parameters. Each function fills its tensor in place, records nothing, and returns the tensor.
#pragma once

#include "wick/nn/enums.h"
#include "wick/tensor.h"

namespace wick::nn::init {

using NonlinearityType =
    std::variant<enumtype::kLinear, enumtype::kConv1D, enumtype::kConv2D, enumtype::kConv3D, enumtype::kConvTranspose1D,
                 enumtype::kConvTranspose2D, enumtype::kConvTranspose3D, enumtype::kSigmoid, enumtype::kTanh,
                 enumtype::kReLU, enumtype::kLeakyReLU>;
using FanModeType = std::variant<enumtype::kFanIn, enumtype::kFanOut>;

/// The factor that keeps the variance through a nonlinearity. `slope` is for `kLeakyReLU`.
double calculate_gain(NonlinearityType nonlinearity, double slope = 0.01);
/// For a weight of shape [outputs, inputs, kernel...].
std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor);

Tensor constant_(const Tensor& tensor, const Scalar& value);
Tensor zeros_(const Tensor& tensor);
Tensor ones_(const Tensor& tensor);
Tensor eye_(const Tensor& matrix);
/// The convolution weight that passes each channel through.
Tensor dirac_(const Tensor& tensor);
Tensor uniform_(const Tensor& tensor, double low = 0, double high = 1);
Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1);
/// Orthonormal rows or columns, whichever are fewer, times `gain`. Dims after the first count as one.
Tensor orthogonal_(const Tensor& tensor, double gain = 1);
/// Normal values, with the fraction `sparsity` of each column zero.
Tensor sparse_(const Tensor& matrix, double sparsity, double std = 0.01);
/// Variance gain^2 / fan.
Tensor kaiming_uniform_(const Tensor& tensor, double slope = 0, FanModeType mode = kFanIn,
                        NonlinearityType nonlinearity = kLeakyReLU);
Tensor kaiming_normal_(const Tensor& tensor, double slope = 0, FanModeType mode = kFanIn,
                       NonlinearityType nonlinearity = kLeakyReLU);
/// Variance 2 gain^2 / (fan in + fan out).
Tensor xavier_uniform_(const Tensor& tensor, double gain = 1);
Tensor xavier_normal_(const Tensor& tensor, double gain = 1);

}  // namespace wick::nn::init
