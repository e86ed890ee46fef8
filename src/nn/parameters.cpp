// Initialising parameters, clipping their gradients and flattening them.
#include <cmath>
#include <numbers>

#include "ops/support.h"
#include "wick/nn/init.h"
#include "wick/nn/utils.h"

namespace wick::nn::init {
namespace {

constexpr int64_t kAnyRank = INT64_MAX;

std::pair<int64_t, int64_t> fans(const char* op, const Tensor& tensor) {
  check_rank(op, tensor, 2, kAnyRank);
  int64_t kernel_size = 1;
  for (const int64_t size : tensor.sizes().slice(2)) kernel_size *= size;
  return {tensor.size(1) * kernel_size, tensor.size(0) * kernel_size};
}

/// A fan is zero only if the tensor is empty, when any deviation will do.
double deviation(double gain, double fan) { return fan > 0 ? gain / std::sqrt(fan) : 0; }

double kaiming(const char* op, const Tensor& tensor, double slope, FanModeType mode, NonlinearityType nonlinearity) {
  const auto [in, out] = fans(op, tensor);
  return deviation(calculate_gain(nonlinearity, slope), std::holds_alternative<enumtype::kFanIn>(mode) ? in : out);
}

double xavier(const char* op, const Tensor& tensor, double gain) {
  const auto [in, out] = fans(op, tensor);
  return deviation(gain, 0.5 * (in + out));
}

Tensor centred_uniform(const Tensor& tensor, double std) {
  return uniform_(tensor, -std::numbers::sqrt3 * std, std::numbers::sqrt3 * std);
}

}  // namespace

double calculate_gain(NonlinearityType nonlinearity, double slope) {
  if (std::holds_alternative<enumtype::kTanh>(nonlinearity)) return 5.0 / 3;
  if (std::holds_alternative<enumtype::kReLU>(nonlinearity)) return std::numbers::sqrt2;
  if (std::holds_alternative<enumtype::kLeakyReLU>(nonlinearity)) return std::sqrt(2 / (1 + slope * slope));
  return 1;
}

std::tuple<int64_t, int64_t> _calculate_fan_in_and_fan_out(const Tensor& tensor) {
  return fans("_calculate_fan_in_and_fan_out", tensor);
}

Tensor constant_(const Tensor& tensor, const Scalar& value) {
  const NoGradGuard no_grad;
  return tensor.fill_(value);
}
Tensor zeros_(const Tensor& tensor) { return constant_(tensor, 0); }
Tensor ones_(const Tensor& tensor) { return constant_(tensor, 1); }

Tensor eye_(const Tensor& matrix) {
  check_rank("eye_", matrix, 2, 2);
  ones_(zeros_(matrix).detach().diagonal());
  return matrix;
}

Tensor dirac_(const Tensor& tensor) {
  check_rank("dirac_", tensor, 3, 5);
  if (tensor.numel() == 0) return tensor;
  Tensor centre = zeros_(tensor).detach();
  while (centre.dim() > 2) centre = centre.select(2, centre.size(2) / 2);
  eye_(centre);
  return tensor;
}

Tensor uniform_(const Tensor& tensor, double low, double high) {
  const NoGradGuard no_grad;
  return tensor.uniform_(low, high);
}

Tensor normal_(const Tensor& tensor, double mean, double std) {
  const NoGradGuard no_grad;
  return tensor.normal_(mean, std);
}

Tensor orthogonal_(const Tensor& tensor, double gain) {
  check_rank("orthogonal_", tensor, 2, kAnyRank);
  check_type("orthogonal_", tensor.scalar_type(), tensor.is_floating_point());
  if (tensor.numel() == 0) return tensor;
  const NoGradGuard no_grad;
  const int64_t rows = tensor.size(0), columns = tensor.numel() / rows;
  // Gram-Schmidt. In float64 and on Gaussian vectors, a second projection leaves only rounding error.
  const Tensor basis = randn({std::min(rows, columns), std::max(rows, columns)}, kDouble);
  for (int64_t i = 0; i < basis.size(0); ++i) {
    const Tensor vector = basis[i], earlier = basis.narrow(0, 0, i);
    for (int pass = 0; pass < 2; ++pass) vector.sub_(earlier.mv(vector).matmul(earlier));
    vector.div_(vector.norm());
  }
  return tensor.copy_((rows <= columns ? basis : basis.t()).reshape(tensor.sizes()) * gain);
}

Tensor sparse_(const Tensor& matrix, double sparsity, double std) {
  check_rank("sparse_", matrix, 2, 2);
  WICK_CHECK_VALUE(sparsity >= 0 && sparsity <= 1, "sparse_: the sparsity ", sparsity, " is not in [0, 1]");
  const NoGradGuard no_grad;
  const Tensor shuffled = rand(matrix.sizes(), matrix.device()).argsort(0);
  return matrix.normal_(0, std).masked_fill_(shuffled < std::ceil(sparsity * matrix.size(0)), 0);
}

Tensor kaiming_uniform_(const Tensor& tensor, double slope, FanModeType mode, NonlinearityType nonlinearity) {
  return centred_uniform(tensor, kaiming("kaiming_uniform_", tensor, slope, mode, nonlinearity));
}
Tensor kaiming_normal_(const Tensor& tensor, double slope, FanModeType mode, NonlinearityType nonlinearity) {
  return normal_(tensor, 0, kaiming("kaiming_normal_", tensor, slope, mode, nonlinearity));
}
Tensor xavier_uniform_(const Tensor& tensor, double gain) {
  return centred_uniform(tensor, xavier("xavier_uniform_", tensor, gain));
}
Tensor xavier_normal_(const Tensor& tensor, double gain) {
  return normal_(tensor, 0, xavier("xavier_normal_", tensor, gain));
}

}  // namespace wick::nn::init

namespace wick::nn::utils {
namespace {

std::vector<Tensor> gradients_of(const char* op, TensorList parameters) {
  std::vector<Tensor> gradients;
  for (const Tensor& parameter : parameters) {
    check_defined(op, parameter);
    if (parameter.grad().numel() > 0) gradients.push_back(parameter.grad());
  }
  return gradients;
}

}  // namespace

double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type, bool error_if_nonfinite) {
  WICK_CHECK_VALUE(max_norm >= 0, "clip_grad_norm_: max_norm must be at least 0, not ", max_norm);
  const NoGradGuard no_grad;
  const std::vector<Tensor> gradients = gradients_of("clip_grad_norm_", parameters);
  if (gradients.empty()) return 0;
  std::vector<Tensor> norms;
  norms.reserve(gradients.size());
  for (const Tensor& gradient : gradients) {
    // The norm of a half-precision gradient may not fit its type.
    const Tensor wide = gradient.to(toOpMathType(gradient.scalar_type()));
    norms.push_back(wide.norm(norm_type).to(gradients[0].device(), kDouble));
  }
  const Tensor stacked = stack(norms);
  const auto total = (norm_type == 0 ? stacked.sum() : stacked.norm(norm_type)).item<double>();
  WICK_CHECK(!error_if_nonfinite || std::isfinite(total), "clip_grad_norm_: the total norm of order ", norm_type,
             " is non-finite: ", total);
  const double scale = max_norm / (total + 1e-6);
  if (scale >= 1) return total;
  for (const Tensor& gradient : gradients) gradient.mul_(scale);
  return total;
}

void clip_grad_value_(TensorList parameters, double limit) {
  WICK_CHECK_VALUE(limit >= 0, "clip_grad_value_: the limit must be at least 0, not ", limit);
  const NoGradGuard no_grad;
  for (const Tensor& gradient : gradients_of("clip_grad_value_", parameters)) gradient.clamp_(-limit, limit);
}

Tensor parameters_to_vector(TensorList parameters) {
  std::vector<Tensor> pieces;
  for (const Tensor& parameter : parameters) pieces.push_back(parameter.flatten());
  return cat(pieces);
}

void vector_to_parameters(const Tensor& vector, TensorList parameters) {
  check_rank("vector_to_parameters", vector, 1, 1);
  int64_t count = 0;
  for (const Tensor& parameter : parameters) count += parameter.numel();
  WICK_CHECK(vector.numel() == count, "vector_to_parameters: the vector has ", vector.numel(),
             " elements and the parameters have ", count);
  const NoGradGuard no_grad;
  int64_t start = 0;
  for (const Tensor& parameter : parameters) {
    parameter.copy_(vector.narrow(0, start, parameter.numel()).view_as(parameter));
    start += parameter.numel();
  }
}

}  // namespace wick::nn::utils
