// Fills that depend only on each element's position.
#include <cstring>

#include "core/shape.h"
#include "cpu/executor.h"
#include "cpu/simd/kernels.h"
#include "wick/core/parallel.h"

namespace wick::cpu {
namespace {

template <class T>
void fill_sequence(const View& out, T start, T step) {
  parallel_for(0, out.numel, kGrain / 2, [&](int64_t first, int64_t last) {
    constexpr int kBlock = 256;
    T values[kBlock];
    for (; first < last; first += kBlock) {
      const auto base = static_cast<T>(first);
      for (int i = 0; i < kBlock; ++i) values[i] = start + (base + static_cast<T>(i)) * step;
      kernels().cast(out.type, scalar_type_of<T>)(out.data + first * elementSize(out.type), values,
                                                  std::min<int64_t>(kBlock, last - first));
    }
  });
}

template <class T>
void shape_bits(void* bits, size_t bytes, kernel::Distribution distribution) {
  const RealKernels<T>& loops = kernels().real<T>();
  (distribution == kernel::Distribution::kUniform ? loops.uniform : loops.normal)(static_cast<T*>(bits),
                                                                                  bytes / sizeof(T));
}

}  // namespace

void CpuExecutor::sequence(const View& out, const Scalar& start, const Scalar& step) {
  if (start.isIntegral(true) && step.isIntegral(true) && !isDifferentiableType(out.type))
    return fill_sequence(out, start.toLong(), step.toLong());
  fill_sequence(out, start.toDouble(), step.toDouble());
}

void CpuExecutor::random(const View& out, kernel::Distribution distribution, Generator::Position position) {
  constexpr int64_t kBlockBytes = 4096, kStepBytes = 16, kGroupBytes = 256;
  const int64_t total = out.numel * static_cast<int64_t>(elementSize(out.type));
  parallel_for(0, divide_up(total, kBlockBytes), 4, [&](int64_t first, int64_t last) {
    alignas(64) uint32_t spare[kBlockBytes / 4];
    for (int64_t start = first * kBlockBytes; start < last * kBlockBytes; start += kBlockBytes) {
      const int64_t wanted = std::min(kBlockBytes, total - start), made = divide_up(wanted, kGroupBytes) * kGroupBytes;
      uint32_t* words = wanted == made ? reinterpret_cast<uint32_t*>(out.data + start) : spare;
      kernels().philox(words, {position.seed, position.offset + start / kStepBytes}, made / kStepBytes);
      if (distribution != kernel::Distribution::kBits) {
        (out.type == kFloat ? shape_bits<float> : shape_bits<double>)(words, made, distribution);
      }
      if (words == spare) std::memcpy(out.data + start, spare, wanted);
    }
  });
}

}  // namespace wick::cpu
