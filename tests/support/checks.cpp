#include "support/checks.h"

#include <cmath>

namespace wick::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

std::vector<ScalarType> every_type() {
  std::vector<ScalarType> types(kScalarTypes);
  for (int i = 0; i < kScalarTypes; ++i) types[i] = static_cast<ScalarType>(i);
  return types;
}

Tensor counting(IntArrayRef sizes, const TensorOptions& options) {
  return empty(sizes, options).copy_(arange(empty(sizes).numel()).view(sizes));
}

Tensor leaf(const detail::TensorLiteral& values) { return tensor(values, dtype(kDouble).requires_grad(true)); }

AssertionResult matches(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (!actual.defined()) return AssertionFailure() << "the tensor is undefined";
  if (actual.sizes() != expected.sizes()) {
    return AssertionFailure() << str("shape ", actual.sizes(), " is not ", expected.sizes());
  }
  const auto widen = [](const Tensor& t) { return t.detach().to(kCPU, kComplexDouble, false, true).contiguous(); };
  const Tensor ours = widen(actual), theirs = widen(expected);
  const auto* got = static_cast<const double*>(ours.data_ptr());
  const auto* wanted = static_cast<const double*>(theirs.data_ptr());
  for (int64_t i = 0; i < 2 * ours.numel(); ++i) {
    if (got[i] == wanted[i] || std::abs(got[i] - wanted[i]) <= tolerance) continue;
    if (std::isnan(got[i]) && std::isnan(wanted[i])) continue;
    return AssertionFailure() << "element " << i / 2 << " is " << got[i] << ", not " << wanted[i];
  }
  return AssertionSuccess();
}

AssertionResult holds(const Tensor& actual, const detail::TensorLiteral& expected, double tolerance) {
  return matches(actual, tensor(expected, kComplexDouble), tolerance);
}

AssertionResult fails_with(std::string_view text, FunctionRef<void()> call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.msg().find(text) != std::string::npos) return AssertionSuccess();
    return AssertionFailure() << '"' << error.msg() << "\" lacks \"" << text << '"';
  } catch (const std::exception& error) {
    return AssertionFailure() << '"' << error.what() << "\" is not a wick::Error";
  }
  return AssertionFailure() << "nothing was thrown";
}

}  // namespace wick::testing
