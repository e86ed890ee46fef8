// Reductions of tiles. A short run of floats is combined in vector lanes, and runs are combined in double.
#include "cpu/simd/combine.h"
#include "cpu/simd/kernels.h"
#include "cpu/simd/lane.h"
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/reducers.cpp"
#include <hwy/foreach_target.h>
// What is included from here on is compiled for each target.
#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::cpu::HWY_NAMESPACE {
namespace {

using enum Combine;
using cpu::combine;

template <Combine How, class T>
HWY_INLINE Vec<T> combine_lanes(Vec<T> a, Vec<T> b) {
  return How == kSum ? a + b : How == kProduct ? a * b : How == kMax ? maximum(a, b) : minimum(a, b);
}

/// Quicker, but max and min may lose a NaN.
template <Combine How, class T>
HWY_INLINE Vec<T> combine_numbers(Vec<T> a, Vec<T> b) {
  return How == kMax   ? Vec<T>(hn::Max(a.raw, b.raw))
         : How == kMin ? Vec<T>(hn::Min(a.raw, b.raw))
                       : combine_lanes<How>(a, b);
}

template <Combine How, class T>
struct Reduction {
  static constexpr bool kArithmetic = How == kSum || How == kProduct;
  static constexpr bool kReal = std::is_floating_point_v<T>;
  using S = Stored<T>;
  using Result = std::conditional_t<kArithmetic, Wide<T>, S>;
  /// Holds the result of one run.
  using Run = std::conditional_t<How == kSum && sizeof(T) <= 2, int32_t, std::conditional_t<kReal, T, Result>>;
  static constexpr Run kIdentity = static_cast<Run>(identity<How, T>());

  static HWY_INLINE const S* row(const char* tile, int64_t r, int64_t stride) {
    return reinterpret_cast<const S*>(tile + r * stride);
  }
  static HWY_INLINE Run get(S x) { return std::is_same_v<T, bool> ? Run(x != S()) : Run(x); }

  static void start(void* results, int64_t count) {
    std::fill_n(static_cast<Result*>(results), count, Result(kIdentity));
  }

  static HWY_INLINE Run across(Vec<T> v) {
    if constexpr (How == kSum) {
      return v.sum();
    } else if constexpr (How == kProduct) {
      T lanes[Vec<T>::kLanes];
      v.store(lanes);
      return plain_run(lanes, Vec<T>::kLanes);
    } else {
      if (!(v == v).all()) return std::numeric_limits<T>::quiet_NaN();
      return How == kMax ? hn::ReduceMax(typename Vec<T>::Tag(), v.raw) : hn::ReduceMin(typename Vec<T>::Tag(), v.raw);
    }
  }

  static HWY_INLINE Run plain_run(const S* in, int64_t count) {
    Run total = get(in[0]);
    HWY_UNROLL(4)
    for (int64_t i = 1; i < count; ++i) total = combine<How>(total, get(in[i]));
    return total;
  }

  static HWY_INLINE Run run(const S* in, int64_t count) {
    int64_t i = 0;
    if constexpr (kReal) {
      using V = Vec<T>;
      if (count < V::kLanes) return plain_run(in, count);
      V v[4] = {kIdentity, kIdentity, kIdentity, kIdentity};
      Mask<T> nan = {hn::MaskFalse(typename V::Tag())};
      for (; i + 4 * V::kLanes <= count; i += 4 * V::kLanes) {
        HWY_UNROLL(2)
        for (int j = 0; j < 4; j += 2) {
          const V a = V::load(in + i + j * V::kLanes), b = V::load(in + i + (j + 1) * V::kLanes);
          v[j] = combine_numbers<How>(v[j], a);
          v[j + 1] = combine_numbers<How>(v[j + 1], b);
          if (!kArithmetic) nan = nan || Mask<T>{hn::IsEitherNaN(a.raw, b.raw)};
        }
      }
      if (!(!nan).all()) return std::numeric_limits<T>::quiet_NaN();
      V total = combine_lanes<How>(combine_lanes<How>(v[0], v[1]), combine_lanes<How>(v[2], v[3]));
      for (; i + V::kLanes <= count; i += V::kLanes) total = combine_lanes<How>(total, V::load(in + i));
      if (i < count) {  // the last vector overlaps lanes that are already counted
        const Mask<T> counted = {hn::FirstN(typename V::Tag(), V::kLanes - (count - i))};
        total = combine_lanes<How>(total, select(counted, kIdentity, V::load(in + count - V::kLanes)));
      }
      return across(total);
    } else {
      constexpr int64_t kWidth = 256 / sizeof(T);
      Run total = kIdentity;
      for (; i + kWidth <= count; i += kWidth) {
        for (int64_t j = 0; j < kWidth; ++j) total = combine<How>(total, get(in[i + j]));
      }
      return i < count ? combine<How>(total, plain_run(in + i, count - i)) : total;
    }
  }

  /// `Columns` is a known width, or 0.
  template <int64_t Columns>
  static void rows_of(Result* results, const char* tile, int64_t rows, int64_t columns, int64_t stride) {
    for (int64_t r = 0; r < rows; ++r) {
      const S* in = row(tile, r, stride);
      results[r] = combine<How, Result>(results[r], Columns == 0 ? run(in, columns) : plain_run(in, Columns));
    }
  }

  static void along_rows(void* results, const char* tile, int64_t rows, int64_t columns, int64_t stride) {
    auto loop = rows_of<0>;
    if constexpr (kReal) {
      loop = columns == 2 ? rows_of<2> : columns == 3 ? rows_of<3> : columns == 4 ? rows_of<4> : loop;
    }
    loop(static_cast<Result*>(results), tile, rows, columns, stride);
  }

  static HWY_INLINE void merge(Result* results, Vec<T> v) {
    using W = Vec<Result>;
    if constexpr (std::is_same_v<Result, T>) {
      combine_lanes<How>(W::load(results), v).store(results);
    } else {
      combine_lanes<How>(W::load(results), W(hn::PromoteLowerTo(typename W::Tag(), v.raw))).store(results);
      combine_lanes<How>(W::load(results + W::kLanes), W(hn::PromoteUpperTo(typename W::Tag(), v.raw)))
          .store(results + W::kLanes);
    }
  }

  static void columns_of(Result* results, const char* tile, int64_t rows, int64_t columns, int64_t stride) {
    constexpr int64_t kRows = 8;
    for (; rows > 0; rows -= kRows, tile += kRows * stride) {
      const int64_t height = std::min(rows, kRows);
      int64_t c = 0;
      if constexpr (kReal) {
        for (; c + Vec<T>::kLanes <= columns; c += Vec<T>::kLanes) {
          Vec<T> v = Vec<T>::load(row(tile, 0, stride) + c);
          HWY_UNROLL(8)
          for (int64_t r = 1; r < kRows; ++r) {
            if (r < height) v = combine_lanes<How>(v, Vec<T>::load(row(tile, r, stride) + c));
          }
          merge(results + c, v);
        }
      } else {
        for (constexpr int64_t kWidth = 32; c + kWidth <= columns; c += kWidth) {
          for (int64_t r = 0; r < height; ++r) {
#pragma GCC ivdep
            for (int64_t j = 0; j < kWidth; ++j) {
              results[c + j] = combine<How, Result>(results[c + j], get(row(tile, r, stride)[c + j]));
            }
          }
        }
      }
      for (; c < columns; ++c) {
        Run total = get(row(tile, 0, stride)[c]);
        for (int64_t r = 1; r < height; ++r) total = combine<How>(total, get(row(tile, r, stride)[c]));
        results[c] = combine<How, Result>(results[c], total);
      }
    }
  }

  static void along_columns(void* destination, const char* tile, int64_t rows, int64_t columns, int64_t stride) {
    constexpr int64_t kFold = 32, kNarrow = 16;
    auto* results = static_cast<Result*>(destination);
    if (columns < kNarrow && rows >= 4 * kFold && stride == columns * int64_t{sizeof(T)}) {
      // Narrow rows that follow each other are taken many at a time, as one wide row.
      Result folded[kFold * kNarrow];
      start(folded, kFold * columns);
      columns_of(folded, tile, rows / kFold, kFold * columns, kFold * stride);
      for (int64_t i = 0; i < kFold; ++i) {
        for (int64_t c = 0; c < columns; ++c) results[c] = combine<How>(results[c], folded[i * columns + c]);
      }
      tile += (rows - rows % kFold) * stride;
      rows %= kFold;
    }
    columns_of(results, tile, rows, columns, stride);
  }

  static void add_to(Kernels& table) {
    table.reducers[static_cast<size_t>(How)][static_cast<size_t>(scalar_type_of<T>)] = {
        kArithmetic ? scalar_type_of<Result> : scalar_type_of<T>, start, along_rows, along_columns};
  }
};

template <class... Types>
void add_arithmetic(Kernels& table) {
  (Reduction<kSum, Types>::add_to(table), ...);
  (Reduction<kProduct, Types>::add_to(table), ...);
}

template <class... Types>
void add_all(Kernels& table) {
  add_arithmetic<Types...>(table);
  (Reduction<kMax, Types>::add_to(table), ...);
  (Reduction<kMin, Types>::add_to(table), ...);
}

void fill(Kernels& table) {
  add_all<bool, uint8_t, int8_t, int16_t, int32_t, int64_t, float, double>(table);
  add_arithmetic<complex<float>, complex<double>>(table);
}

}  // namespace
}  // namespace wick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WICK_EXPORT_KERNELS(add_reducers)
#endif
