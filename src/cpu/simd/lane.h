// An integer, a bool or a complex number that formulas can compute with. Integers wrap, and nothing traps.
#pragma once

#include <cmath>
#include <numeric>

#include "kernel/formula.h"

namespace wick::cpu {

/// Bools are read as bytes, since foreign memory may hold other values than 0 and 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class T>
struct Lane {
  T value;

  template <class U>
    requires std::is_arithmetic_v<U> || std::is_same_v<U, T>
  Lane(U number) : value(static_cast<T>(number)) {}

  Lane operator-() const { return -value; }
  friend Lane operator+(Lane a, Lane b) { return a.value + b.value; }
  friend Lane operator-(Lane a, Lane b) { return a.value - b.value; }
  friend Lane operator/(Lane a, Lane b) { return a.value / b.value; }
  friend Lane operator*(Lane a, Lane b) {
    if constexpr (std::is_same_v<T, bool>) {
      return a.value && b.value;
    } else if constexpr (std::is_integral_v<T>) {
      return a.value * b.value;
    } else {  // without the standard library's slow recovery of infinities, like PyTorch
      const T x = a.value, y = b.value;
      return T(x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real());
    }
  }
  friend bool operator==(Lane a, Lane b) { return a.value == b.value; }
  friend bool operator<(Lane a, Lane b) { return a.value < b.value; }
  friend bool operator<=(Lane a, Lane b) { return a.value <= b.value; }
  friend bool operator>(Lane a, Lane b) { return b < a; }
  friend bool operator>=(Lane a, Lane b) { return b <= a; }
  friend Lane select(bool condition, Lane yes, Lane no) { return condition ? yes.value : no.value; }
};

// clang-format off
#define WICK_INTEGER template <std::integral T, class V = Lane<T>> [[gnu::always_inline]] inline
WICK_INTEGER V operator~(Lane<T> x) { if constexpr (std::is_same_v<T, bool>) return !x.value; else return ~x.value; }
WICK_INTEGER V operator&(Lane<T> x, Lane<T> y) { return x.value & y.value; }
WICK_INTEGER V operator|(Lane<T> x, Lane<T> y) { return x.value | y.value; }
WICK_INTEGER V operator^(Lane<T> x, Lane<T> y) { return x.value ^ y.value; }
WICK_INTEGER bool shifts_everything(Lane<T> y) { return static_cast<std::make_unsigned_t<T>>(y.value) >= 8 * sizeof(T); }
WICK_INTEGER V operator<<(Lane<T> x, Lane<T> y) { return shifts_everything(y) ? V(0) : V(x.value << y.value); }
WICK_INTEGER V operator>>(Lane<T> x, Lane<T> y) { return shifts_everything(y) ? -V(x < 0) : V(x.value >> y.value); }
WICK_INTEGER V maximum(Lane<T> x, Lane<T> y) { return select(x < y, y, x); }
WICK_INTEGER V minimum(Lane<T> x, Lane<T> y) { return select(y < x, y, x); }
WICK_INTEGER V abs(Lane<T> x) { return select(x < 0, -x, x); }
WICK_INTEGER V sgn(Lane<T> x) { return V(x > 0) - V(x < 0); }
WICK_INTEGER V conj(Lane<T> x) { return x; }
WICK_INTEGER V floor(Lane<T> x) { return x; }
WICK_INTEGER V ceil(Lane<T> x) { return x; }
WICK_INTEGER V trunc(Lane<T> x) { return x; }
WICK_INTEGER V round(Lane<T> x) { return x; }
WICK_INTEGER bool signbit(Lane<T> x) { return x < 0; }
WICK_INTEGER bool isinf(Lane<T>) { return false; }
/// Ops refuse a zero divisor before it gets here.
WICK_INTEGER V trunc_divide(Lane<T> x, Lane<T> y) { return y == 0 ? y : y < 0 && y == -1 ? -x : x / y; }
WICK_INTEGER V fmod(Lane<T> x, Lane<T> y) { return x - trunc_divide(x, y) * y; }
WICK_INTEGER V floor_divide(Lane<T> x, Lane<T> y) { return trunc_divide(x, y) - V(fmod(x, y) != 0 && (x < 0) != (y < 0)); }
WICK_INTEGER V remainder(Lane<T> x, Lane<T> y) { return x - floor_divide(x, y) * y; }
WICK_INTEGER V gcd(Lane<T> x, Lane<T> y) { using U = std::make_unsigned_t<T>; return std::gcd(U(abs(x).value), U(abs(y).value)); }
WICK_INTEGER V pow(Lane<T> x, Lane<T> y) {
  if (y < 0 && abs(x) != 1) return 0;
  V result = 1;
  for (auto n = static_cast<std::make_unsigned_t<T>>(y.value); n != 0; n /= 2, x = x * x) result = n % 2 == 1 ? result * x : result;
  return result;
}
WICK_INTEGER V small_power(Lane<T> x, Lane<T> y) { return pow(x, y); }
#undef WICK_INTEGER

#define WICK_COMPLEX template <class T, class C = complex<T>, class V = Lane<C>> inline
#define WICK_STANDARD(f) WICK_COMPLEX V f(Lane<complex<T>> x) { return std::f(x.value); }
WICK_STANDARD(abs) WICK_STANDARD(conj) WICK_STANDARD(sqrt) WICK_STANDARD(exp) WICK_STANDARD(log) WICK_STANDARD(log10)
WICK_STANDARD(sin) WICK_STANDARD(cos) WICK_STANDARD(tan) WICK_STANDARD(asin) WICK_STANDARD(acos) WICK_STANDARD(atan)
WICK_STANDARD(sinh) WICK_STANDARD(cosh) WICK_STANDARD(tanh) WICK_STANDARD(asinh) WICK_STANDARD(acosh) WICK_STANDARD(atanh)
WICK_COMPLEX V angle(Lane<complex<T>> x) { return std::arg(x.value); }
WICK_COMPLEX V sgn(Lane<complex<T>> x) { return x == 0 ? C() : x.value / std::abs(x.value); }
WICK_COMPLEX V times_minus_i(Lane<complex<T>> x) { return C(x.value.imag(), -x.value.real()); }
WICK_COMPLEX V exp2(Lane<complex<T>> x) { return std::exp(x.value * T(kernel::kLn2)); }
WICK_COMPLEX V log2(Lane<complex<T>> x) { return std::log(x.value) / T(kernel::kLn2); }
WICK_COMPLEX V logistic(Lane<complex<T>> x) { return 1 / (1 + exp(-x)); }
WICK_COMPLEX V pow(Lane<complex<T>> x, Lane<complex<T>> y) { return y == 0 ? C(1) : std::pow(x.value, y.value); }
WICK_COMPLEX bool isinf(Lane<complex<T>> x) { return std::isinf(x.value.real()) || std::isinf(x.value.imag()); }
WICK_COMPLEX bool is_near_zero(Lane<complex<T>> x) { return std::norm(x.value) < 0.25; }
// Near 0, these two use forms that do not cancel.
WICK_COMPLEX V expm1(Lane<complex<T>> x) { return is_near_zero(x) ? 2 * exp(x / 2) * sinh(x / 2) : exp(x) - 1; }
WICK_COMPLEX V log1p(Lane<complex<T>> x) { return is_near_zero(x) ? 2 * atanh(x / (x + 2)) : log(x + 1); }
WICK_COMPLEX V small_power(Lane<complex<T>> x, Lane<complex<T>> y) {
  const int exponent = static_cast<int>(y.value.real());
  V result = 1;
  for (int i = std::abs(exponent); i > 0; --i) result = result * x;
  return exponent < 0 ? 1 / result : result;
}
#undef WICK_STANDARD
#undef WICK_COMPLEX
// clang-format on

}  // namespace wick::cpu
