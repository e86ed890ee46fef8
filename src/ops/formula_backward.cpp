// The derivative of an element formula. Each partial is a program. It runs as one pass, unless the gradient is itself
// to be differentiated: then each of its instructions runs as an op.
#include "ops/formula.h"

namespace wick {
namespace {

using kernel::Partial;

/// A tensor, or if that is undefined a scalar.
struct Value {
  Tensor tensor;
  Scalar scalar;
  Operand operand() const { return tensor.defined() ? Operand(tensor) : Operand(scalar); }
};
using Values = SmallVector<Value, 8>;

Scalar fold(Op op, ArrayRef<Operand> operands) {
  const ScalarType type = isComplexType(promoted_type(operands)) ? kComplexDouble : kDouble;
  kernel::Immediate immediates[kernel::kMaxArity], result(0, type);
  SmallVector<View, kernel::kMaxArity> views;
  for (size_t k = 0; k < operands.size(); ++k) {
    immediates[k].set(*operands[k].scalar, type);
    views.push_back(immediates[k].view());
  }
  cpu::executor.map(result.view(), {Program::of(op), type, views});
  return type == kDouble ? Scalar(*result.view().as<double>()) : Scalar(*result.view().as<complex<double>>());
}

Tensor run_as_ops(const Program& program, Values values) {
  for (const double constant : program.constants) values.push_back({{}, constant});
  for (const Program::Instruction& instruction : program.code) {
    const kernel::Formula& formula = kernel::formula(instruction.op);
    SmallVector<Operand, kernel::kMaxArity> operands;
    for (int k = 0; k < formula.operands; ++k) operands.push_back(values[instruction.arguments[k]].operand());
    const bool scalars =
        std::ranges::all_of(operands, [](const Operand& operand) { return operand.tensor == nullptr; });
    values.push_back(scalars ? Value{{}, fold(instruction.op, operands)}
                             : Value{apply(formula.name, instruction.op, {}, operands), {}});
  }
  return values[program.outputs[0]].tensor;
}

/// Sums over broadcast dims in the same pass.
Tensor run_fused(const char* name, const Program& program, ScalarType compute, const Values& values,
                 const Tensor& gradient, const tape::Signature& input) {
  kernel::Immediate immediates[Partial::kResult + 1];
  SmallVector<View, Partial::kResult + 1> views;
  for (size_t k = 0; k < values.size(); ++k) {
    if (!values[k].tensor.defined()) immediates[k].set(values[k].scalar, compute);
    views.push_back(values[k].tensor.defined() ? read(values[k].tensor) : immediates[k].view());
  }
  const Device device = gradient.device();
  const bool in_order =
      gradient.is_contiguous() || gradient.sizes() != input.sizes || !gradient.is_non_overlapping_and_dense();
  Tensor result = in_order ? allocate(name, input.sizes, input.type, device)
                           : allocate_dense(name, input.sizes, gradient.strides(), input.type, device);
  if (gradient.sizes() == input.sizes) {
    executor(device).map(initialise(result), {program, compute, views});
  } else {
    executor(device).reduce(Combine::kSum, initialise(result), gradient.sizes(), {program, compute, views}, 1);
  }
  return result;
}

struct FormulaBackward {
  void operator()(Backward& pass) const {
    const std::vector<Partial>& partials = kernel::partials(op);
    for (size_t k = 0; k < partials.size(); ++k) {
      if (pass.needs(k)) pass.give(k, differentiate(pass, partials[k], pass.input(k)));
    }
  }

  Tensor differentiate(Backward& pass, const Partial& partial, const tape::Signature& input) const {
    const Tensor& gradient = pass.grad();
    if (partial.program.code.empty() && !partial.reads.empty()) return gradient;
    if (partial.reads.empty() || gradient.numel() == 0) return broadcast_zeros(input);
    const bool fused = !this_thread.grad_enabled && !isComplexType(compute);
    Values values;
    for (const uint8_t source : partial.reads) {
      Value& value = values.emplace_back();
      if (source == Partial::kGradient) {
        value.tensor = fused ? gradient : gradient.conj();
      } else if (saved_at[source] >= 0) {
        value.tensor = pass.saved(saved_at[source]);
      } else {
        value.scalar = scalars[source];
      }
      if (!fused && value.tensor.defined()) value.tensor = value.tensor.to(compute);
    }
    return fused ? run_fused(pass.node.op, partial.program, compute, values, gradient, input)
                 : run_as_ops(partial.program, std::move(values)).conj();
  }

  Op op;
  ScalarType compute;
  /// Where each operand, and the result, is among the saved tensors.
  std::array<int8_t, Partial::kResult + 1> saved_at;
  std::array<Scalar, kernel::kMaxArity> scalars;
};

}  // namespace

bool record_formula(optional<Step>& step, const char* name, Op op, ScalarType compute, ArrayRef<Operand> operands,
                    const Tensor* overwritten) {
  const std::vector<Partial>& partials = kernel::partials(op);
  unsigned reads = 0;
  for (size_t k = 0; k < partials.size(); ++k) {
    if (operands[k].tensor == nullptr || !operands[k].tensor->requires_grad()) continue;
    for (const uint8_t source : partials[k].reads) reads |= 1U << source;
  }

  FormulaBackward backward{op, compute, {-1, -1, -1, -1, -1, -1}, {}};
  int8_t count = 0;
  for (size_t k = 0; k < operands.size(); ++k) {
    if (operands[k].tensor == nullptr) {
      backward.scalars[k] = *operands[k].scalar;
    } else if ((reads >> k & 1) != 0) {
      backward.saved_at[k] = count++;
    }
  }
  backward.saved_at[Partial::kResult] = count;

  step.emplace(name, std::initializer_list<std::reference_wrapper<const Tensor>>(), backward);
  for (size_t k = 0; k < operands.size(); ++k) {
    const Tensor* tensor = operands[k].tensor;
    step->input(tensor == nullptr ? tape::Edge() : tape::edge_of(*tensor));
    if (tensor == nullptr || backward.saved_at[k] < 0) continue;
    if (overwritten != nullptr && (overwritten->is_alias_of(*tensor) || may_overlap(*overwritten, *tensor))) {
      step->save(tensor->clone());
    } else {
      step->save(*tensor);
    }
  }
  return (reads >> Partial::kResult & 1) != 0;
}

}  // namespace wick
