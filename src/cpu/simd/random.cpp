// Philox4x32-10 (Salmon et al., 2011), and the distributions made from its bits. No value depends on the vector width.
#include "cpu/simd/kernels.h"
#include "cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/random.cpp"
#include <hwy/foreach_target.h>
// What is included from here on is compiled for each target.
#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::cpu::HWY_NAMESPACE {
namespace {

using Words = hn::ScalableTag<uint32_t>;

/// The high and low words of each lane's product.
HWY_INLINE void multiply(hn::Vec<Words> x, uint32_t factor, hn::Vec<Words>& high, hn::Vec<Words>& low) {
  high = hn::MulHigh(x, hn::Set(Words(), factor));
  low = hn::Mul(x, hn::Set(Words(), factor));
}

void philox(uint32_t* words, Generator::Position position, size_t steps) {
  const Words tag;
  for (size_t i = 0; i < steps; i += hn::Lanes(tag)) {
    const uint64_t counter = position.offset + i;
    const auto start = hn::Set(tag, static_cast<uint32_t>(counter));
    auto a = hn::Add(start, hn::Iota(tag, 0));
    auto b = hn::Sub(hn::Set(tag, static_cast<uint32_t>(counter >> 32)), hn::VecFromMask(tag, hn::Lt(a, start)));
    auto c = hn::Zero(tag), d = c;
    auto key0 = static_cast<uint32_t>(position.seed), key1 = static_cast<uint32_t>(position.seed >> 32);
    HWY_UNROLL(10)
    for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
      hn::Vec<Words> high_a, low_a, high_c, low_c;
      multiply(a, 0xD2511F53, high_a, low_a);
      multiply(c, 0xCD9E8D57, high_c, low_c);
      a = hn::Xor3(high_c, b, hn::Set(tag, key0));
      c = hn::Xor3(high_a, d, hn::Set(tag, key1));
      b = low_c;
      d = low_a;
    }
    hn::StoreInterleaved4(a, b, c, d, tag, words + 4 * i);
  }
}

/// The top bits of each lane, as a fraction in [0, 1).
template <class T>
HWY_INLINE Vec<T> fraction(typename Vec<T>::Raw bits) {
  using Tag = typename Vec<T>::Tag;
  constexpr int kDigits = std::numeric_limits<T>::digits;
  const auto top = hn::ShiftRight<8 * sizeof(T) - kDigits>(hn::BitCast(hn::RebindToUnsigned<Tag>(), bits));
  return Vec<T>(hn::ConvertTo(Tag(), hn::BitCast(hn::RebindToSigned<Tag>(), top))) * (1.0 / (int64_t{1} << kDigits));
}

template <class T>
void uniform(T* values, size_t count) {
  for (size_t i = 0; i < count; i += Vec<T>::kLanes) fraction<T>(Vec<T>::load(values + i).raw).store(values + i);
}

/// Box-Muller, on each pair of neighbours.
template <class T>
void normal(T* values, size_t count) {
  const typename Vec<T>::Tag tag;
  for (size_t i = 0; i < count; i += 2 * Vec<T>::kLanes) {
    typename Vec<T>::Raw first, second;
    hn::LoadInterleaved2(tag, values + i, first, second);
    const Vec<T> radius = sqrt(-2 * log(1 - fraction<T>(first))), turn = 2 * kPi * fraction<T>(second);
    hn::StoreInterleaved2((radius * cos(turn)).raw, (radius * sin(turn)).raw, tag, values + i);
  }
}

void fill(Kernels& table) {
  table.philox = philox;
  std::get<0>(table.reals).uniform = uniform<float>;
  std::get<1>(table.reals).uniform = uniform<double>;
  std::get<0>(table.reals).normal = normal<float>;
  std::get<1>(table.reals).normal = normal<double>;
}

}  // namespace
}  // namespace wick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WICK_EXPORT_KERNELS(add_random)
#endif
