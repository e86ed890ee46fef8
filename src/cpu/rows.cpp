// Primitives that work along contiguous rows: extremes, scans and softmax.
#include "cpu/executor.h"
#include "cpu/simd/combine.h"
#include "cpu/simd/kernels.h"
#include "cpu/simd/lane.h"
#include "wick/core/parallel.h"

namespace wick::cpu {
namespace {

using enum Combine;

template <class T>
constexpr bool kComputes = !isReducedFloatingType(scalar_type_of<T>);
template <class T>
constexpr bool kOrdered = kComputes<T> && !isComplexType(scalar_type_of<T>);

/// Calls `body(row, length)` for each row. `cost` is that of one element.
template <class Body>
void for_each_row(const View& rows, int64_t cost, const Body& body) {
  const int64_t length = rows.size(-1);
  parallel_for(0, rows.numel / length, grain_of(length * cost), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) body(row, length);
  });
}

template <Combine How, class T>
int64_t scan_for_extreme(const T* in, int64_t length) {
  int64_t at = 0;
  T best = in[0];
  for (int64_t i = 1; i < length; ++i) {
    const bool better = beats<How>(in[i], best);
    at = better ? i : at;
    best = better ? in[i] : best;
  }
  return at;
}

/// Vector code finds each chunk's extreme, and only the winning chunk is searched.
template <Combine How, class T>
int64_t position_of_extreme(const Reducer& reducer, const T* in, int64_t length) {
  constexpr int64_t kChunk = 128, kChunks = 64;
  if (length < 32) return scan_for_extreme<How>(in, length);
  int64_t at = 0;
  T best = in[0], extremes[kChunks];
  for (int64_t start = 0; start < length;) {
    const int64_t width = std::min(kChunk, length - start), count = std::min(kChunks, (length - start) / width);
    reducer.start(extremes, count);
    reducer.along_rows(extremes, reinterpret_cast<const char*>(in + start), count, width, kChunk * sizeof(T));
    const int64_t chunk = scan_for_extreme<How>(extremes, count);
    if (beats<How>(extremes[chunk], best)) {
      best = extremes[chunk];
      at = start + chunk * kChunk;
    }
    start += count * width;
  }
  while (beats<How>(best, in[at])) ++at;
  return at;
}

template <Combine How, class T>
void find_extremes(const View& values, const View& positions, const View& rows) {
  const Reducer& reducer = kernels().reducer(How, scalar_type_of<T>);
  for_each_row(rows, 1, [&](int64_t row, int64_t length) {
    const T* in = rows.as<T>() + row * length;
    const int64_t at = position_of_extreme<How>(reducer, in, length);
    values.as<T>()[row] = in[at];
    positions.as<int64_t>()[row] = at;
  });
}

template <Combine How, class T>
void accumulate(const View& out, const View& rows) {
  for_each_row(rows, How == kLogSumExp ? 100 : 4, [&](int64_t row, int64_t length) {
    const T* in = rows.as<T>() + row * length;
    T* to = out.as<T>() + row * length;
    Wide<T> total = in[0];
    to[0] = in[0];
    int64_t i = 1;
    // Sums within a group do not wait for the running total, so only one addition in four is on the critical path.
    for (; How == kSum && i + 4 <= length; i += 4) {
      const Wide<T> a = in[i], b = a + Wide<T>(in[i + 1]), c = b + Wide<T>(in[i + 2]), d = c + Wide<T>(in[i + 3]);
      to[i] = static_cast<T>(total + a);
      to[i + 1] = static_cast<T>(total + b);
      to[i + 2] = static_cast<T>(total + c);
      to[i + 3] = static_cast<T>(total += d);
    }
    for (; i < length; ++i) to[i] = static_cast<T>(total = combine<How, Wide<T>>(total, in[i]));
  });
}

/// As in PyTorch, the last of equal values gives the position.
template <Combine How, class T>
void track_extreme(const View& out, const View& positions, const View& rows) {
  for_each_row(rows, 8, [&](int64_t row, int64_t length) {
    const T* in = rows.as<T>() + row * length;
    for (int64_t i = 0, at = 0; i < length; ++i) {
      at = beats<How>(in[at], in[i]) ? at : i;
      out.as<T>()[row * length + i] = in[at];
      positions.as<int64_t>()[row * length + i] = at;
    }
  });
}

template <class T>
void softmax_rows(const View& out, const View& rows, bool logarithm) {
  const int64_t length = rows.size(-1);
  parallel_for(0, rows.numel / length, grain_of(4 * length + 128), [&](int64_t first, int64_t last) {
    kernels().real<T>().softmax(out.as<T>() + first * length, rows.as<T>() + first * length, last - first, length,
                                logarithm);
  });
}

}  // namespace

void CpuExecutor::find_extreme(Combine combine, const View& values, const View& positions, const View& rows) {
  visit_type(rows.type, [&]<class T>() {
    if constexpr (kOrdered<T>) {
      (combine == kMax ? find_extremes<kMax, Stored<T>> : find_extremes<kMin, Stored<T>>)(values, positions, rows);
    }
  });
}

void CpuExecutor::scan(Combine combine, const View& out, const View* positions, const View& rows) {
  visit_type(rows.type, [&]<class T>() {
    using S = Stored<T>;
    if constexpr (kOrdered<T>) {
      if (positions != nullptr) {
        return (combine == kMax ? track_extreme<kMax, S> : track_extreme<kMin, S>)(out, *positions, rows);
      }
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (combine == kLogSumExp) return accumulate<kLogSumExp, T>(out, rows);
    }
    if constexpr (kComputes<T>) (combine == kSum ? accumulate<kSum, S> : accumulate<kProduct, S>)(out, rows);
  });
}

void CpuExecutor::softmax(const View& out, const View& rows, bool logarithm) {
  (rows.type == kFloat ? softmax_rows<float> : softmax_rows<double>)(out, rows, logarithm);
}

}  // namespace wick::cpu
