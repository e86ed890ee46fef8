// Applies one element formula to tensors and scalars: promotion, broadcasting, the three forms and the derivative.
#pragma once

#include "ops/support.h"

namespace wick {

/// Borrows a tensor or a scalar for the length of one call.
struct Operand {
  Operand(const Tensor& value) : tensor(&value) {}
  Operand(const Scalar& value) : scalar(&value) {}
  Operand(detail::TensorOperand value) : tensor(value.tensor), temporary(value.temporary) {}
  const Tensor* tensor = nullptr;
  const Scalar* scalar = nullptr;
  /// The result may take over this tensor, which is then left undefined.
  bool temporary = false;
};

/// PyTorch's promotion: tensors with dims outrank zero-dim ones, and those outrank scalars, within a kind of number.
ScalarType promoted_type(ArrayRef<Operand> operands);

/// `name` is the op as the program called it.
Tensor apply(const char* name, Op op, Target target, ArrayRef<Operand> operands);

/// Records `op` before it runs. `overwritten` is the tensor that it will write in place, if any.
/// Returns whether the result must be saved next.
bool record_formula(optional<Step>& step, const char* name, Op op, ScalarType compute, ArrayRef<Operand> operands,
                    const Tensor* overwritten);

}  // namespace wick
