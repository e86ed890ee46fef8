// Pointwise work: the one driver that owns strides, broadcasting, casts and threads.
#include <cstring>

#include "cpu/evaluator.h"
#include "cpu/executor.h"
#include "wick/core/parallel.h"

namespace wick::cpu {
namespace {

using kernel::Axis;
using kernel::Elements;
using kernel::LoopPlan;

/// Results of this size would be out of the cache before they are read, so they are written past it.
constexpr int64_t kStreamingBytes = int64_t{16} << 20;

/// Cuts a plan's two innermost loops into tiles.
class Tiling {
 public:
  Tiling(LoopPlan& plan, int64_t capacity) : plan_(plan) {
    while (plan.axes.size() < 2) plan.axes.push_back(kernel::kOnce);
    const bool transposing = bring_transposed_axis_in();
    columns = plan.axes[0];
    rows = plan.axes[1];
    if (transposing) capacity = std::max<int64_t>(capacity, 4096);
    width = std::min(columns.size, transposing ? std::max<int64_t>(64, capacity / rows.size) : capacity);
    // Long rows go one by one, since then no operand needs packing.
    height = !transposing && width > 256 && capacity <= 4096 ? 1 : std::min(rows.size, capacity / width);
    cut(plan.axes[0], plan.operands, width);
    cut(plan.axes[1], plan.operands, height);
  }

  /// Calls `body(offsets, rows, columns)` for each of the tiles in [first, last).
  template <class Body>
  void visit(int64_t first, int64_t last, const Body& body) const {
    for (kernel::Odometer at(plan_.axes, plan_.operands, first); first < last; ++first, at.next()) {
      body(at.offsets, std::min(height, rows.size - at.position[1] * height),
           std::min(width, columns.size - at.position[0] * width));
    }
  }

  /// Shares the tiles among threads.
  template <class Body>
  void share(int64_t work, const Body& body) const {
    const int64_t tiles = count_steps(plan_.axes);
    parallel_for(0, tiles, work < kGrain ? tiles : grain_of(work / tiles), body);
  }

  Grid grid(int operand, const int64_t* offsets) const {
    return {plan_.views[operand]->data + offsets[operand], rows.strides[operand], columns.strides[operand]};
  }

  Axis rows, columns;
  int64_t height, width;

 private:
  /// If some operand runs fastest along an outer loop, makes that loop the second.
  bool bring_transposed_axis_in() {
    for (int k = 0; k < plan_.operands; ++k) {
      const auto size = static_cast<int64_t>(elementSize(plan_.views[k]->type));
      for (size_t d = 1; d < plan_.axes.size() && plan_.axes[0].strides[k] > size; ++d) {
        if (plan_.axes[d].strides[k] != size) continue;
        std::swap(plan_.axes[1], plan_.axes[d]);
        return true;
      }
    }
    return false;
  }

  LoopPlan& plan_;
};

int64_t bytes_of(const View& view) { return view.numel * static_cast<int64_t>(elementSize(view.type)); }

/// One formula over operands that are all flat and of the compute type needs no plan.
bool map_flat(const View& out, const Elements& elements) {
  const kernel::Program& program = elements.program;
  if (program.code.size() != 1 || !program.constants.empty() || !out.contiguous || out.type != elements.compute)
    return false;
  const kernel::Program::Instruction& instruction = program.code[0];
  const int arity = kernel::formula(instruction.op).operands;
  const void* operands[kernel::kMaxArity];
  unsigned uniform = 0;
  for (int k = 0; k < arity; ++k) {
    const View& in = elements.inputs[instruction.arguments[k]];
    if (in.type != out.type || (in.numel != 1 && (in.numel != out.numel || !in.contiguous))) return false;
    operands[k] = in.data;
    uniform |= unsigned{in.numel == 1} << k;
  }
  const MapLoop loop = kernels().map(instruction.op, out.type);
  if (out.numel <= 1024) {
    loop(out.data, operands, uniform, out.numel);
    return true;
  }
  // Threads split on whole cache lines.
  const auto size = static_cast<int64_t>(elementSize(out.type));
  parallel_for(0, (out.numel + 63) / 64, kGrain / 64 / Evaluator::cost_of(elements), [&](int64_t first, int64_t last) {
    const void* part[kernel::kMaxArity];
    for (int k = 0; k < arity; ++k)
      part[k] = static_cast<const char*>(operands[k]) + ((uniform >> k & 1) != 0 ? 0 : first * 64 * size);
    loop(out.data + first * 64 * size, part, uniform, std::min(last * 64, out.numel) - first * 64);
  });
  return true;
}

bool should_stream(const View& out, ArrayRef<View> inputs) {
  return bytes_of(out) >= kStreamingBytes &&
         std::ranges::none_of(inputs, [&](const View& in) { return in.data == out.data; });
}

}  // namespace

void CpuExecutor::map(ArrayRef<View> outputs, const Elements& elements) {
  const bool streaming = outputs.size() == 1 && should_stream(outputs[0], elements.inputs);
  if (outputs.size() == 1 && !streaming && map_flat(outputs[0], elements)) return;

  const kernel::Program& program = elements.program;
  const int count = static_cast<int>(outputs.size());
  LoopPlan plan(outputs[0].shape(), {outputs, elements.inputs});
  const Tiling tiling(plan, Evaluator::capacity_for(elements));
  int last_output = -1;
  for (int k = 0; k < count && !program.code.empty() && !streaming; ++k) {
    if (program.outputs[k] == program.values() - 1 && outputs[k].type == elements.compute) last_output = k;
  }
  tiling.share(outputs[0].numel * (Evaluator::cost_of(elements) + 1), [&](int64_t first, int64_t last) {
    Evaluator evaluator(elements, tiling.rows, tiling.columns, count, tiling.height * tiling.width);
    const auto size = static_cast<int64_t>(elementSize(elements.compute));
    tiling.visit(first, last, [&](const int64_t* offsets, int64_t rows, int64_t columns) {
      const bool direct = last_output >= 0 && is_dense(tiling.grid(last_output, offsets), rows, columns, size);
      evaluator.run(offsets, rows, columns, direct ? tiling.grid(last_output, offsets).data : nullptr);
      for (int k = 0; k < count; ++k) {
        if (!direct || k != last_output)
          evaluator.store(program.outputs[k], tiling.grid(k, offsets), outputs[k].type, streaming);
      }
    });
    if (streaming) kernels().finish_streaming();
  });
}

void CpuExecutor::copy(const View& to, const View& from) {
  const bool streaming = should_stream(to, from);
  if (to.contiguous && from.contiguous && to.numel == from.numel && !streaming) {
    const CastLoop cast = kernels().cast(to.type, from.type);
    return parallel_for(0, to.numel, 2 * kGrain - 1, [&](int64_t first, int64_t last) {
      cast(to.data + first * elementSize(to.type), from.data + first * elementSize(from.type), last - first);
    });
  }
  if (to.type != from.type || streaming) return map(to, {kernel::Program::identity(), from.type, from});

  const CopyLoop loop = kernels().copy(to.type);
  if (to.rank <= 2 && to.numel <= 1024) {
    const auto grid = [](const View& view) {
      const auto stride = [&](int dim) {
        return -dim > view.rank || view.size(dim) == 1
                   ? 0
                   : view.stride(dim) * static_cast<int64_t>(elementSize(view.type));
      };
      return Grid{view.data, stride(-2), stride(-1)};
    };
    return loop(grid(to), grid(from), to.rank == 2 ? to.size(0) : 1, to.rank == 0 ? 1 : to.size(-1));
  }
  LoopPlan plan(to.shape(), {to, from});
  const Tiling tiling(plan, 8192);
  tiling.share(to.numel, [&](int64_t first, int64_t last) {
    tiling.visit(first, last, [&](const int64_t* offsets, int64_t rows, int64_t columns) {
      loop(tiling.grid(0, offsets), tiling.grid(1, offsets), rows, columns);
    });
  });
}

}  // namespace wick::cpu
