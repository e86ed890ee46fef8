#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace wick {

/// A 16-bit float. It converts to and from `float`, in which all its arithmetic is done.
template <int ExponentBits>
struct Float16 {
  static constexpr int kFractionBits = 15 - ExponentBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr uint16_t kInfinity = ((1 << ExponentBits) - 1) << kFractionBits;

  uint16_t x;

  Float16() = default;
  /// Rounds to the nearest, ties to even.
  constexpr Float16(float value) : x(round(value)) {}
  static constexpr Float16 from_bits(uint16_t bits) { return std::bit_cast<Float16>(bits); }

  constexpr operator float() const {
    if constexpr (ExponentBits == 8) return std::bit_cast<float>(uint32_t{x} << 16);
    const uint32_t sign = uint32_t{x & 0x8000U} << 16, magnitude = x & 0x7FFFU;
    if (magnitude >= kInfinity) return std::bit_cast<float>(sign | 0x7F800000U | magnitude << 13);
    // Scaling by 2^112 moves the exponent to float's bias, and normalises subnormals.
    return std::bit_cast<float>(sign | magnitude << 13) * 0x1p112F;
  }

  constexpr Float16& operator+=(float other) { return *this = *this + other; }
  constexpr Float16& operator-=(float other) { return *this = *this - other; }
  constexpr Float16& operator*=(float other) { return *this = *this * other; }
  constexpr Float16& operator/=(float other) { return *this = *this / other; }

 private:
  static constexpr uint16_t round(float value) {
    constexpr int kDropped = 23 - kFractionBits;
    constexpr uint32_t kRebias = uint32_t{127 - kBias} << 23;
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t sign = bits >> 16 & 0x8000U, magnitude = bits & 0x7FFFFFFFU;
    if (magnitude > 0x7F800000U) return sign | kInfinity | 1U << (kFractionBits - 1);
    if (ExponentBits == 5 && magnitude < kRebias + (1U << 23)) {
      // Floats in [0.5, 1) are spaced as float16's subnormals are, so this addition does the rounding.
      return sign | (std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U);
    }
    const uint32_t odd = magnitude >> kDropped & 1;
    const uint32_t rounded = (magnitude - kRebias + (1U << (kDropped - 1)) - 1 + odd) >> kDropped;
    return sign | (rounded < kInfinity ? rounded : kInfinity);
  }
};

using Half = Float16<5>;
using BFloat16 = Float16<8>;

}  // namespace wick

template <int ExponentBits>
struct std::numeric_limits<wick::Float16<ExponentBits>> {
  using T = wick::Float16<ExponentBits>;
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false;
  static constexpr bool has_infinity = true, has_quiet_NaN = true;
  static constexpr int digits = T::kFractionBits + 1;
  static constexpr T min() { return T::from_bits(1 << T::kFractionBits); }
  static constexpr T max() { return T::from_bits(T::kInfinity - 1); }
  static constexpr T lowest() { return T::from_bits(0x8000 | (T::kInfinity - 1)); }
  static constexpr T epsilon() { return T::from_bits((T::kBias - T::kFractionBits) << T::kFractionBits); }
  static constexpr T denorm_min() { return T::from_bits(1); }
  static constexpr T infinity() { return T::from_bits(T::kInfinity); }
  static constexpr T quiet_NaN() { return T::from_bits(0x7FFF); }
};
