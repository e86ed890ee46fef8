// Softmax along rows.
#include "cpu/simd/kernels.h"
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/softmax.cpp"
#include <hwy/foreach_target.h>
// What is included from here on is compiled for each target.
#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void softmax(T* out, const T* in, int64_t rows, int64_t columns, bool logarithm) {
  using V = Vec<T>;
  const int64_t rest = columns % V::kLanes, whole = columns - rest;
  for (int64_t r = 0; r < rows; ++r, in += columns, out += columns) {
    const V last = rest == 0 ? V(-kInfinity) : V(V::load_first(in + whole, rest, -std::numeric_limits<T>::infinity()));
    // A NaN may be lost here, but it comes back through the sum.
    V peak = last;
    for (int64_t i = 0; i < whole; i += V::kLanes) peak = hn::Max(peak.raw, V::load(in + i).raw);
    peak = hn::MaxOfLanes(typename V::Tag(), peak.raw);

    const V last_weights = decay(last - peak);
    double total = last_weights.sum();
    for (int64_t start = 0; start < whole; start += Reducer::kLongestRun) {
      V sum = 0;
      for (int64_t i = start, end = std::min(whole, start + Reducer::kLongestRun); i < end; i += V::kLanes) {
        const V weights = decay(V::load(in + i) - peak);
        if (!logarithm) weights.store(out + i);
        sum = sum + weights;
      }
      total += sum.sum();
    }

    if (logarithm) {
      const V shift = log(V(total));
      for (int64_t i = 0; i < whole; i += V::kLanes) (V::load(in + i) - peak - shift).store(out + i);
      if (rest > 0) (last - peak - shift).store_first(out + whole, rest);
    } else {
      const V scale = 1 / total;
      for (int64_t i = 0; i < whole; i += V::kLanes) (V::load(out + i) * scale).store(out + i);
      if (rest > 0) (last_weights * scale).store_first(out + whole, rest);
    }
  }
}

void fill(Kernels& table) {
  std::get<0>(table.reals).softmax = softmax<float>;
  std::get<1>(table.reals).softmax = softmax<double>;
}

}  // namespace
}  // namespace wick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WICK_EXPORT_KERNELS(add_softmax)
#endif
