// Reductions. How the work is cut depends on shapes and strides alone, so any number of threads gives the same bits.
#include "core/shape.h"
#include "cpu/evaluator.h"
#include "cpu/executor.h"
#include "wick/core/parallel.h"

namespace wick::cpu {
namespace {

using kernel::Axes;
using kernel::Axis;
using kernel::Elements;
using kernel::Odometer;

constexpr int64_t kMostResults = 1024;

/// Divides running results, and writes them `stride` bytes apart.
void finish(char* results, ScalarType wide, int64_t count, double divisor, char* out, ScalarType type, int64_t stride) {
  if (divisor != 1) {
    auto* sums = reinterpret_cast<double*>(results);
    for (int64_t i = 0; i < (isComplexType(wide) ? 2 * count : count); ++i) sums[i] /= divisor;
  }
  const auto size = static_cast<int64_t>(elementSize(type));
  if (count == 1 || stride == size) return kernels().cast(type, wide)(out, results, count);
  const pool::Scratch<char> narrow(count * size);
  kernels().cast(type, wide)(narrow.data(), results, count);
  kernels().copy(type)({out, 0, stride}, {narrow.data(), 0, size}, 1, count);
}

/// Tiles span the fastest kept loop and the fastest reduced loop. A group is the tiles that share their results.
class Reduction {
 public:
  Reduction(const Reducer& reducer, IntArrayRef sizes, const View& out, const Elements& elements)
      : reducer_(reducer), elements_(elements), plan_(sizes, {elements.inputs, out}), out_(plan_.operands - 1) {
    along_rows_ = plan_.axes.empty() || plan_.axes[0].strides[out_] == 0;
    for (const Axis& axis : plan_.axes) (axis.strides[out_] == 0 ? reduced_ : kept_).push_back(axis);
    if (kept_.empty()) kept_.push_back(kernel::kOnce);
    if (reduced_.empty()) reduced_.push_back(kernel::kOnce);
    kept = kept_[0];
    reduced = reduced_[0];

    const Axis& columns = along_rows_ ? reduced : kept;
    in_place_ = elements.program.code.empty() && elements.inputs[0].type == elements.compute &&
                columns.strides[0] == static_cast<int64_t>(elementSize(elements.compute));
    const int64_t capacity = in_place_ ? 16384 : Evaluator::capacity_for(elements);
    if (along_rows_) {
      length_ = std::min({reduced.size, capacity, Reducer::kLongestRun});
      width = std::min({kept.size, capacity / length_, kMostResults});
    } else {
      width = std::min({kept.size, capacity, kMostResults});
      length_ = std::min(reduced.size, capacity / width);
    }
    cut(kept_[0], plan_.operands, width);
    cut(reduced_[0], plan_.operands, length_);
    groups = count_steps(kept_);
    tiles = count_steps(reduced_);
  }

  Odometer group(int64_t index) const { return {kept_, plan_.operands, index}; }
  int64_t count_in(const Odometer& group) const { return std::min(width, kept.size - group.position[0] * width); }

  /// What one thread needs to combine tiles.
  class Worker {
   public:
    explicit Worker(const Reduction& whole) : whole_(whole) {
      if (whole.in_place_) return;
      evaluator_.emplace(whole.elements_, whole.along_rows_ ? whole.kept : whole.reduced,
                         whole.along_rows_ ? whole.reduced : whole.kept, 0, whole.width * whole.length_);
    }

    /// Sets `results` from a group's tiles in [first, last).
    void combine(void* results, const Odometer& group, int64_t first, int64_t last) {
      const Reduction& r = whole_;
      const int64_t count = r.count_in(group);
      const Reducer::Loop loop = r.along_rows_ ? r.reducer_.along_rows : r.reducer_.along_columns;
      r.reducer_.start(results, count);
      for (Odometer tile(r.reduced_, r.out_, first); first < last; ++first, tile.next()) {
        const int64_t length = std::min(r.length_, r.reduced.size - tile.position[0] * r.length_);
        const int64_t rows = r.along_rows_ ? count : length, columns = r.along_rows_ ? length : count;
        int64_t offsets[kernel::kMaxOperands] = {};
        for (int k = 0; k < r.out_; ++k) offsets[k] = group.offsets[k] + tile.offsets[k];
        if (!evaluator_) {
          loop(results, r.elements_.inputs[0].data + offsets[0], rows, columns,
               (r.along_rows_ ? r.kept : r.reduced).strides[0]);
          continue;
        }
        evaluator_->run(offsets, rows, columns);
        loop(results, evaluator_->dense(r.elements_.program.outputs[0]), rows, columns,
             columns * static_cast<int64_t>(elementSize(r.elements_.compute)));
      }
    }

   private:
    const Reduction& whole_;
    optional<Evaluator> evaluator_;
  };

  Axis kept, reduced;
  /// The most results in a group, the number of groups, and the tiles in each.
  int64_t width, groups, tiles;

 private:
  const Reducer& reducer_;
  const Elements& elements_;
  kernel::LoopPlan plan_;
  int out_;
  Axes kept_, reduced_;
  int64_t length_;
  bool along_rows_;
  /// The input is read where it lies, with no evaluator.
  bool in_place_;
};

/// A small contiguous tensor reduced over its last dims needs no plan.
bool reduce_flat(const Reducer& reducer, const View& out, IntArrayRef sizes, const Elements& elements, double divisor) {
  constexpr int64_t kFewResults = 64;
  const View& in = elements.inputs[0];
  if (!elements.program.code.empty() || in.type != elements.compute || !in.contiguous || !out.contiguous ||
      in.numel > Reducer::kLongestRun || out.numel > kFewResults || in.shape() != sizes) {
    return false;
  }
  int64_t columns = 1;
  for (int d = -1; d >= -in.rank && (-d > out.rank || out.size(d) == 1); --d) columns *= in.size(d);
  if (columns * out.numel != in.numel) return false;
  alignas(16) char results[16 * kFewResults];
  reducer.start(results, out.numel);
  reducer.along_rows(results, in.data, out.numel, columns, columns * static_cast<int64_t>(elementSize(in.type)));
  finish(results, reducer.wide, out.numel, divisor, out.data, out.type, static_cast<int64_t>(elementSize(out.type)));
  return true;
}

}  // namespace

void CpuExecutor::reduce(Combine combine, const View& out, IntArrayRef sizes, const Elements& elements,
                         double divisor) {
  const Reducer& reducer = kernels().reducer(combine, elements.compute);
  if (reduce_flat(reducer, out, sizes, elements, divisor)) return;

  const Reduction whole(reducer, sizes, out, elements);
  const size_t operand = elements.inputs.size();
  const auto deliver = [&](char* results, const Odometer& group) {
    finish(results, reducer.wide, whole.count_in(group), divisor, out.data + group.offsets[operand], out.type,
           whole.kept.strides[operand]);
  };
  int64_t work = Evaluator::cost_of(elements) + static_cast<int64_t>(elements.program.code.size());
  for (const int64_t size : sizes) work *= size;
  work /= 2;
  const int64_t group_bytes = (whole.width * static_cast<int64_t>(elementSize(reducer.wide)) + 63) / 64 * 64;

  // With too few groups to share out, each is cut into pieces whose results are combined afterwards.
  constexpr int64_t kTasks = 32;
  const int64_t pieces = std::min({whole.tiles, divide_up(kTasks, whole.groups), 2 * (work / kGrain)});
  if (pieces <= 1) {
    return parallel_for(0, whole.groups, grain_of(work / whole.groups), [&](int64_t first, int64_t last) {
      Reduction::Worker worker(whole);
      const pool::Scratch<char> results(group_bytes);
      for (Odometer group = whole.group(first); first < last; ++first, group.next()) {
        worker.combine(results.data(), group, 0, whole.tiles);
        deliver(results.data(), group);
      }
    });
  }
  const int64_t piece_bytes = whole.groups * group_bytes;
  const pool::Scratch<char> partial(pieces * piece_bytes);
  parallel_for(0, pieces * whole.groups, 1, [&](int64_t first, int64_t last) {
    Reduction::Worker worker(whole);
    for (int64_t task = first; task < last; ++task) {
      const int64_t piece = task / whole.groups;
      worker.combine(&partial[task * group_bytes], whole.group(task % whole.groups), piece * whole.tiles / pieces,
                     (piece + 1) * whole.tiles / pieces);
    }
  });
  Odometer group = whole.group(0);
  for (int64_t i = 0; i < whole.groups; ++i, group.next()) {
    char* results = &partial[i * group_bytes];
    kernels()
        .reducer(combine, reducer.wide)
        .along_columns(results, results + piece_bytes, pieces - 1, whole.count_in(group), piece_bytes);
    deliver(results, group);
  }
}

}  // namespace wick::cpu
