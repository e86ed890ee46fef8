// What the optimizers' sources share.
#pragma once

#include "ops/support.h"
#include "wick/optim/optimizer.h"

namespace wick::optim {

/// For reading only.
template <class Owner>
std::vector<Field> fields_of(const Owner& owner) {
  return const_cast<Owner&>(owner).fields();
}

/// Calls `body` with what two fields of one type point at.
template <class Body>
auto visit_both(const Field& a, const Field& b, const Body& body) {
  return std::visit([&]<class T>(T* value) { return body(*value, *std::get<T*>(b.value)); }, a.value);
}

/// Throws if any option is out of range.
void check_options(const char* op, const OptimizerOptions& options);

/// Uninitialised state for `param`. Half types get float32, in which a squared gradient does not underflow.
inline Tensor buffer_like(const Tensor& param) { return empty_like(param, toOpMathType(param.scalar_type())); }

/// Optimizers treat a complex number as two reals.
inline Tensor as_real(const Tensor& tensor) { return tensor.is_complex() ? view_as_real(tensor) : tensor; }

/// Throws unless `tensor`, which is the gradient or the state of `param`, lines up with it.
inline void check_companion(const char* op, const char* what, const Tensor& param, const Tensor& tensor) {
  WICK_CHECK(
      tensor.sizes() == param.sizes() && tensor.device() == param.device() && tensor.is_complex() == param.is_complex(),
      op, ": the ", what, " is ", tensor.scalar_type(), " ", tensor.sizes(), " on ", tensor.device(),
      ", but its parameter is ", param.scalar_type(), " ", param.sizes(), " on ", param.device());
}

inline Tensor evaluate(const Optimizer::LossClosure& closure) {
  const AutoGradMode recording(true);
  return closure();
}

}  // namespace wick::optim
