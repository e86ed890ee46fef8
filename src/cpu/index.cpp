// Gather and scatter. In their plans operand 0 is the output, the indices follow, and the source is last.
#include <cstring>

#include "cpu/executor.h"
#include "cpu/simd/combine.h"
#include "cpu/simd/kernels.h"
#include "kernel/loop_plan.h"
#include "wick/core/parallel.h"

namespace wick::cpu {
namespace {

using enum Combine;
using kernel::Axis;
using kernel::Index;
using kernel::Indices;
using kernel::LoopPlan;
using kernel::Odometer;

[[gnu::always_inline]] inline int64_t checked(const Indices& indices, int64_t position, int64_t size) {
  if (static_cast<uint64_t>(position) < static_cast<uint64_t>(size)) [[likely]]
    return position;
  WICK_CHECK_INDEX(indices.wraps && position < 0 && position >= -size, indices.op, ": index ", position,
                   " is out of range for size ", size);
  return position + size;
}

int64_t load(const char* position) { return *reinterpret_cast<const int64_t*>(position); }

SmallVector<View, 2> positions_of(const Indices& indices) {
  SmallVector<View, 2> views;
  for (const Index& index : indices.list) views.push_back(index.positions);
  return views;
}

/// A run along the innermost loop.
struct Line {
  const Indices& indices;
  const Axis& axis;
  const int64_t* offsets;
  char* out;
  char* source;
  int64_t length;

  int64_t out_stride() const { return axis.strides[0]; }
  int64_t source_stride() const { return axis.strides[indices.list.size() + 1]; }

  /// Whether every element moves by the same amount.
  bool moves_whole() const {
    return std::all_of(axis.strides + 1, axis.strides + 1 + indices.list.size(), std::logical_not());
  }

  /// How many elements the indices move element `i` by.
  int64_t shift(int64_t i) const {
    int64_t total = 0;
    for (size_t k = 0; k < indices.list.size(); ++k) {
      const Index& index = indices.list[k];
      total += checked(indices, load(index.positions.data + offsets[k + 1] + i * axis.strides[k + 1]), index.size) *
               index.stride;
    }
    return total;
  }

  /// Calls `body(out element, source element, shift)`.
  template <class Body>
  [[gnu::always_inline]] void each(const Body& body) const {
    const int64_t to_step = out_stride(), from_step = source_stride(), count = length;
    char *to = out, *from = source;
    if (indices.list.size() > 1) {
      for (int64_t i = 0; i < count; ++i) body(to + i * to_step, from + i * from_step, shift(i));
      return;
    }
    const int64_t size = indices.list[0].size, stride = indices.list[0].stride, step = axis.strides[1];
    const char* position = indices.list[0].positions.data + offsets[1];
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i, to += to_step, from += from_step, position += step)
      body(to, from, checked(indices, load(position), size) * stride);
  }
};

template <class T>
void gather_line(const Line& line) {
  constexpr int64_t kSize = sizeof(T);
  if (!line.moves_whole())
    return line.each([](char* to, const char* from, int64_t shift) { std::memcpy(to, from + shift * kSize, kSize); });
  kernels().copy(scalar_type_of<T>)({line.out, 0, line.out_stride()},
                                    {line.source + line.shift(0) * kSize, 0, line.source_stride()}, 1, line.length);
}

template <Combine How, class T>
void scatter_line(const Line& line) {
  constexpr int64_t kSize = sizeof(T);
  const auto loop = How == kSum ? kernels().map(kernel::Op::add, scalar_type_of<T>) : nullptr;
  if (loop != nullptr && line.out_stride() == kSize && line.source_stride() == kSize && line.moves_whole()) {
    char* to = line.out + line.shift(0) * kSize;
    const void* operands[] = {to, line.source};
    return loop(to, operands, 0, line.length);
  }
  if (How == kReplace && line.moves_whole()) {
    return kernels().copy(scalar_type_of<T>)({line.out + line.shift(0) * kSize, 0, line.out_stride()},
                                             {line.source, 0, line.source_stride()}, 1, line.length);
  }
  line.each([](char* to, const char* from, int64_t shift) {
    T& element = reinterpret_cast<T*>(to)[shift];
    element = combine<How>(element, *reinterpret_cast<const T*>(from));
  });
}

void check_all(const Indices& indices, const Index& index) {
  LoopPlan plan(index.positions.shape(), {index.positions});
  for (size_t d = plan.axes.size(); d-- > 0;) {
    if (plan.axes[d].strides[0] == 0) plan.axes.erase(&plan.axes[d]);
  }
  if (plan.axes.empty()) plan.axes.push_back(kernel::kOnce);
  const Axis line = plan.axes[0];
  const ArrayRef<Axis> outer = ArrayRef<Axis>(plan.axes).slice(1);
  parallel_for(0, count_steps(outer), grain_of(2 * line.size), [&](int64_t first, int64_t last) {
    for (Odometer at(outer, 1, first); first < last; ++first, at.next()) {
      const char* positions = index.positions.data + at.offsets[0];
      for (int64_t i = 0; i < line.size; ++i) checked(indices, load(positions + i * line.strides[0]), index.size);
    }
  });
}

}  // namespace

void CpuExecutor::gather(const View& out, const View& source, const Indices& indices) {
  const auto positions = positions_of(indices);
  LoopPlan plan(out.shape(), {out, positions, source});
  if (plan.axes.empty()) plan.axes.push_back(kernel::kOnce);
  const Axis axis = plan.axes[0];
  const int64_t length = std::min<int64_t>(axis.size, 4096);
  cut(plan.axes[0], plan.operands, length);
  const auto loop = visit_type(out.type, []<class T>() { return gather_line<T>; });
  parallel_for(0, count_steps(plan.axes), grain_of(2 * length + 32), [&](int64_t first, int64_t last) {
    for (Odometer at(plan.axes, plan.operands, first); first < last; ++first, at.next()) {
      loop({indices, axis, at.offsets, out.data + at.offsets[0], source.data + at.offsets[plan.operands - 1],
            std::min(length, axis.size - at.position[0] * length)});
    }
  });
}

void CpuExecutor::scatter(Combine combine, const View& out, const View& source, const Indices& indices) {
  for (const Index& index : indices.list) check_all(indices, index);
  const auto positions = positions_of(indices);
  LoopPlan plan(out.shape(), {out, positions, source});
  if (plan.axes.empty()) plan.axes.push_back(kernel::kOnce);
  const auto loop = visit_type(out.type, [&]<class T>() {
    if constexpr (!isComplexType(scalar_type_of<T>)) {
      if (combine == kMax || combine == kMin) return combine == kMax ? scatter_line<kMax, T> : scatter_line<kMin, T>;
    }
    return combine == kSum       ? scatter_line<kSum, T>
           : combine == kProduct ? scatter_line<kProduct, T>
                                 : scatter_line<kReplace, T>;
  });

  // Threads split a loop along which the output moves whatever the indices are, so they never meet.
  size_t shared = 0;
  for (size_t d = 1; d < plan.axes.size(); ++d) shared = plan.axes[d].strides[0] != 0 ? d : shared;
  const Axis split = plan.axes[shared];
  const int64_t grain = split.strides[0] == 0
                            ? split.size
                            : std::max<int64_t>(grain_of(2 * out.numel / split.size), shared == 0 ? 255 : 1);
  parallel_for(0, split.size, grain, [&](int64_t first, int64_t last) {
    kernel::Axes axes = plan.axes;
    axes[shared].size = last - first;
    const ArrayRef<Axis> outer = ArrayRef<Axis>(axes).slice(1);
    Odometer at(outer, plan.operands, 0);
    for (int k = 0; k < plan.operands; ++k) at.offsets[k] += first * split.strides[k];
    for (int64_t steps = count_steps(outer); steps > 0; --steps, at.next()) {
      loop({indices, axes[0], at.offsets, out.data + at.offsets[0], source.data + at.offsets[plan.operands - 1],
            axes[0].size});
    }
  });
}

}  // namespace wick::cpu
