#pragma once

#include "kernel/view.h"

namespace wick::kernel {

inline constexpr int kMaxOperands = 16;

/// One loop, with each operand's stride in bytes.
struct Axis {
  int64_t size;
  int64_t strides[kMaxOperands];
};
/// A loop that runs once.
inline constexpr Axis kOnce = {.size = 1, .strides = {}};
using Axes = SmallVector<Axis, 8>;

/// The fewest nested loops that visit a shape in the order that suits memory. Earlier operands have more say.
struct LoopPlan {
  LoopPlan(IntArrayRef sizes, std::initializer_list<ArrayRef<View>> groups);

  int operands = 0;
  const View* views[kMaxOperands];
  /// Innermost first. None has size 1.
  Axes axes;
};

/// Steps through nested loops from any point, keeping each operand's offset in bytes.
class Odometer {
 public:
  Odometer(ArrayRef<Axis> axes, int operands, int64_t start) : axes_(axes), operands_(operands) {
    for (int k = 0; k < operands; ++k) offsets[k] = 0;
    for (size_t d = 0; d < axes.size(); ++d) {
      position[d] = start == 0 ? 0 : start % axes[d].size;
      if (start == 0) continue;
      start /= axes[d].size;
      for (int k = 0; k < operands; ++k) offsets[k] += position[d] * axes[d].strides[k];
    }
  }

  void next() {
    for (size_t d = 0; d < axes_.size(); ++d) {
      const Axis& axis = axes_[d];
      const int64_t move = position[d] + 1 < axis.size ? 1 : -position[d];
      position[d] += move;
      for (int k = 0; k < operands_; ++k) offsets[k] += move * axis.strides[k];
      if (move == 1) return;
    }
  }

  int64_t offsets[kMaxOperands];
  int64_t position[TensorImpl::kMaxRank + 2];

 private:
  ArrayRef<Axis> axes_;
  int operands_;
};

/// Turns a loop into one over pieces of `length` steps. The last piece may be shorter.
void cut(Axis& axis, int operands, int64_t length);
int64_t count_steps(ArrayRef<Axis> axes);

}  // namespace wick::kernel
