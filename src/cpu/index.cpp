// Gather and scatter. In their plans operand 0 is the output, the indices follow, and the source is last.
#include <cstring>

#include "core/pool.h"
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

/// The two innermost loops. Indices may change along the line, and each moves a whole run of elements.
struct Walk {
  Walk(const View& out, const View& source, const Indices& used)
      : indices(used), positions(positions_of(used)), plan(out.shape(), {out, positions, source}) {
    const auto* first = plan.axes.empty() ? nullptr : plan.axes[0].strides + 1;
    if (first != nullptr && std::all_of(first, first + positions.size(), std::logical_not())) {
      run = plan.axes[0];
      plan.axes.erase(plan.axes.begin());
    }
    if (plan.axes.empty()) plan.axes.push_back(kernel::kOnce);
    line = plan.axes[0];
  }

  int source() const { return plan.operands - 1; }
  bool has_dense_runs(int64_t size) const { return run.strides[0] == size && run.strides[source()] == size; }

  /// Calls `body(out run, source run, shift in elements)` for `count` steps along the line.
  template <class Body>
  [[gnu::always_inline]] void each(const int64_t* offsets, int64_t count, const Body& body) const {
    const int64_t to_step = line.strides[0], from_step = line.strides[source()];
    char *to = plan.views[0]->data + offsets[0], *from = plan.views[source()]->data + offsets[source()];
    const int64_t size = indices.list[0].size, stride = indices.list[0].stride, step = line.strides[1];
    const char* position = positions[0].data + offsets[1];
    if (positions.size() == 1) {
#pragma GCC unroll 4
      for (const Indices& known = indices; count > 0; --count, to += to_step, from += from_step, position += step) {
        body(to, from, checked(known, load(position), size) * stride);
      }
      return;
    }
    // The shifts of a batch come first, so that many of its scattered accesses can be under way at once.
    constexpr int64_t kBatch = 256;
    for (int64_t start = 0; start < count; start += kBatch) {
      const int64_t length = std::min(kBatch, count - start);
      int64_t shifts[kBatch];
      std::fill_n(shifts, length, 0);
      for (size_t k = 0; k < positions.size(); ++k) {
        const Index index = indices.list[k];
        const int64_t apart = line.strides[k + 1];
        position = index.positions.data + offsets[k + 1] + start * apart;
        for (int64_t i = 0; i < length; ++i) {
          shifts[i] += checked(indices, load(position + i * apart), index.size) * index.stride;
        }
      }
      for (int64_t i = 0; i < length; ++i, to += to_step, from += from_step) body(to, from, shifts[i]);
    }
  }

  const Indices& indices;
  SmallVector<View, 2> positions;
  /// Its loops are the line and those outside it.
  LoopPlan plan;
  Axis run = kernel::kOnce, line;
};

template <class T>
void gather_line(const Walk& walk, const int64_t* offsets, int64_t count, bool streaming) {
  constexpr int64_t kSize = sizeof(T);
  const int64_t length = walk.run.size, to_step = walk.run.strides[0], from_step = walk.run.strides[walk.source()];
  if (length == 1) {
    // When most of a short stretch is read at random, the next line's stretch is fetched in order meanwhile.
    const Index& index = walk.indices.list[0];
    const int64_t stretch = index.size * index.stride * kSize;
    if (walk.plan.axes.size() > 1 && walk.line.strides[walk.source()] == 0 &&
        stretch <= std::min<int64_t>(count * 64, 65536)) {
      const char* next =
          walk.plan.views[walk.source()]->data + offsets[walk.source()] + walk.plan.axes[1].strides[walk.source()];
      return walk.each(offsets, count, [&next, step = stretch / count](char* to, const char* from, int64_t shift) {
        __builtin_prefetch(std::exchange(next, next + step));
        std::memcpy(to, from + shift * kSize, kSize);
      });
    }
    return walk.each(offsets, count,
                     [](char* to, const char* from, int64_t shift) { std::memcpy(to, from + shift * kSize, kSize); });
  }
  if (length * kSize >= 64 && walk.has_dense_runs(kSize)) {
    const auto stream = streaming && length * kSize >= 512 ? kernels().stream : nullptr;
    return walk.each(offsets, count, [=](char* to, const char* from, int64_t shift) {
      stream != nullptr ? stream(to, from + shift * kSize, length * kSize)
                        : void(std::memcpy(to, from + shift * kSize, length * kSize));
    });
  }
  walk.each(offsets, count, [=](char* to, const char* from, int64_t shift) {
    for (int64_t i = 0; i < length; ++i) std::memcpy(to + i * to_step, from + shift * kSize + i * from_step, kSize);
  });
}

/// The shifts that one thread takes care of.
struct Share {
  int64_t first = 0, last = INT64_MAX;
};

template <Combine How, class T>
void scatter_line(const Walk& walk, const int64_t* offsets, int64_t count, Share share) {
  constexpr int64_t kSize = sizeof(T);
  const auto put = [](char* to, const char* from) {
    T& element = *reinterpret_cast<T*>(to);
    element = combine<How>(element, *reinterpret_cast<const T*>(from));
  };
  const int64_t length = walk.run.size, to_step = walk.run.strides[0], from_step = walk.run.strides[walk.source()];
  if (length == 1) {
    return walk.each(offsets, count, [=](char* to, const char* from, int64_t shift) { put(to + shift * kSize, from); });
  }
  const bool dense = length >= 16 && walk.has_dense_runs(kSize);
  const MapLoop add = How == kSum && dense ? kernels().map(kernel::Op::add, scalar_type_of<T>) : nullptr;
  const auto put_run = [=](char* to, const char* from) {
    if (How == kReplace && dense) {
      std::memcpy(to, from, length * kSize);
    } else if (const void* operands[] = {to, from}; add != nullptr) {
      add(to, operands, 0, length);
    } else {
      for (int64_t i = 0; i < length; ++i) put(to + i * to_step, from + i * from_step);
    }
  };
  if (share.last == INT64_MAX) {
    return walk.each(offsets, count,
                     [=](char* to, const char* from, int64_t shift) { put_run(to + shift * kSize, from); });
  }
  // Listing this thread's runs first needs no unpredictable branch, and shows what to fetch next.
  const pool::Scratch<std::pair<char*, const char*>> runs(count);
  int64_t own = 0;
  walk.each(offsets, count, [&](char* to, const char* from, int64_t shift) {
    runs[own] = {to + shift * kSize, from};
    own += shift >= share.first && shift < share.last ? 1 : 0;
  });
  for (int64_t i = 0; i < own; ++i) {
    for (int64_t ahead = 0; ahead < 256; ahead += 64) __builtin_prefetch(runs[std::min(i + 2, own - 1)].second + ahead);
    put_run(runs[i].first, runs[i].second);
  }
}

/// Shares a plan among threads, as pieces of its innermost loop: `body(offsets, length)`. A step costs `work`.
template <class Body>
void share_pieces(LoopPlan& plan, int64_t work, const Body& body) {
  const int64_t size = plan.axes[0].size, length = std::min(size, grain_of(4 * work));
  cut(plan.axes[0], plan.operands, length);
  parallel_for(0, count_steps(plan.axes), grain_of(length * work + 32), [&](int64_t first, int64_t last) {
    for (Odometer at(plan.axes, plan.operands, first); first < last; ++first, at.next()) {
      body(at.offsets, std::min(length, size - at.position[0] * length));
    }
  });
}

void check_all(const Indices& indices, const Index& index) {
  LoopPlan plan(index.positions.shape(), {index.positions});
  for (size_t d = plan.axes.size(); d-- > 0;) {
    if (plan.axes[d].strides[0] == 0) plan.axes.erase(&plan.axes[d]);
  }
  if (plan.axes.empty()) plan.axes.push_back(kernel::kOnce);
  share_pieces(plan, 1, [&, step = plan.axes[0].strides[0]](const int64_t* offsets, int64_t count) {
    const char* positions = index.positions.data + offsets[0];
    const int64_t last = index.size - 1;
    int64_t signs = 0;
    if (step == sizeof(int64_t)) {
#pragma omp simd reduction(| : signs)
      for (int64_t i = 0; i < count; ++i) {
        signs |=
            reinterpret_cast<const int64_t*>(positions)[i] | (last - reinterpret_cast<const int64_t*>(positions)[i]);
      }
      if (signs >= 0) return;
    }
    for (int64_t i = 0; i < count; ++i) checked(indices, load(positions + i * step), index.size);
  });
}

}  // namespace

void CpuExecutor::gather(const View& out, const View& source, const Indices& indices) {
  Walk walk(out, source, indices);
  const auto loop = visit_type(out.type, []<class T>() { return gather_line<T>; });
  const bool streaming = out.numel * static_cast<int64_t>(elementSize(out.type)) >= kStreamingBytes;
  share_pieces(walk.plan, walk.run.size + 2, [&](const int64_t* offsets, int64_t count) {
    loop(walk, offsets, count, streaming);
    if (streaming && walk.run.size > 1) kernels().finish_streaming();
  });
}

void CpuExecutor::scatter(Combine combine, const View& out, const View& source, const Indices& indices) {
  for (const Index& index : indices.list) check_all(indices, index);
  const Walk walk(out, source, indices);
  const auto loop = visit_type(out.type, [&]<class T>() {
    return combine == kSum       ? scatter_line<kSum, T>
           : combine == kProduct ? scatter_line<kProduct, T>
                                 : scatter_line<kReplace, T>;
  });
  const auto scatter_part = [&](size_t axis, int64_t first, int64_t last, Share share) {
    kernel::Axes axes = walk.plan.axes;
    axes[axis].size = last - first;
    const ArrayRef<Axis> outer = ArrayRef<Axis>(axes).slice(1);
    Odometer at(outer, walk.plan.operands, 0);
    for (int k = 0; k < walk.plan.operands; ++k) at.offsets[k] += first * axes[axis].strides[k];
    for (int64_t steps = count_steps(outer); steps > 0; --steps, at.next()) loop(walk, at.offsets, axes[0].size, share);
  };

  // Threads never meet: they split a loop along which the output moves, or else the places that long runs go to.
  for (size_t axis = walk.plan.axes.size(); axis-- > 0;) {
    const int64_t size = walk.plan.axes[axis].size;
    if (walk.plan.axes[axis].strides[0] == 0) continue;
    return parallel_for(0, size, grain_of(2 * out.numel / size),
                        [&](int64_t first, int64_t last) { scatter_part(axis, first, last, {}); });
  }
  int64_t places = 1;
  for (const Index& index : indices.list) places += (index.size - 1) * index.stride;
  parallel_for(0, places, walk.run.size >= 16 && out.numel > kGrain ? 1 : places, [&](int64_t first, int64_t last) {
    scatter_part(0, 0, walk.line.size, last - first == places ? Share() : Share{first, last});
  });
}

}  // namespace wick::cpu
