#pragma once

#include "wick/tensor.h"

namespace wick {

namespace detail {

/// A tensor operand that knows whether it is a temporary, whose buffer the result may take over.
struct TensorOperand {
  TensorOperand(const Tensor& value) : tensor(&value), temporary(false) {}
  TensorOperand(Tensor&& value) : tensor(&value), temporary(true) {}
  const Tensor* tensor;
  bool temporary;
};

}  // namespace detail

// clang-format off
#define WICK_FOR_EACH_OPERATOR(X) \
  X(+, add) X(-, sub) X(*, mul) X(/, div) X(%, remainder) \
  X(&, bitwise_and) X(|, bitwise_or) X(^, bitwise_xor) \
  X(==, eq) X(!=, ne) X(<, lt) X(<=, le) X(>, gt) X(>=, ge)

#define WICK_OPERATOR(symbol, f) \
  Tensor operator symbol(detail::TensorOperand a, detail::TensorOperand b); \
  Tensor operator symbol(detail::TensorOperand a, const Scalar& b); \
  Tensor operator symbol(const Scalar& a, detail::TensorOperand b);
WICK_FOR_EACH_OPERATOR(WICK_OPERATOR)
#undef WICK_OPERATOR
// clang-format on

}  // namespace wick
