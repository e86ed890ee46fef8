// Elementary functions of Vec. They come from SLEEF, except for the commonest float ones, which are inline here and
// hand their rare arguments to SLEEF. tests/cpu/accuracy_test.cpp holds all to 4 ULP. Included once for each target.
#if defined(WICK_CPU_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_CPU_SIMD_MATH_INL_H
#undef WICK_CPU_SIMD_MATH_INL_H
#else
#define WICK_CPU_SIMD_MATH_INL_H
#endif

#include <cmath>

#include "cpu/simd/vec-inl.h"
#include "kernel/formula.h"
#include "kernel/special.h"

// sleef.h declares only the functions of the baseline target, so the names are spelled out.
#undef WICK_SLEEF_FLOAT
#undef WICK_SLEEF_DOUBLE
#if HWY_TARGET == HWY_AVX3
#define WICK_SLEEF_FLOAT(f, ulp) Sleef_##f##f16_##ulp##avx512f
#define WICK_SLEEF_DOUBLE(f, ulp) Sleef_##f##d8_##ulp##avx512f
#elif HWY_TARGET == HWY_AVX2
#define WICK_SLEEF_FLOAT(f, ulp) Sleef_##f##f8_##ulp##avx2
#define WICK_SLEEF_DOUBLE(f, ulp) Sleef_##f##d4_##ulp##avx2
#elif HWY_TARGET == HWY_SSE2
#define WICK_SLEEF_FLOAT(f, ulp) Sleef_##f##f4_##ulp##sse2
#define WICK_SLEEF_DOUBLE(f, ulp) Sleef_##f##d2_##ulp##sse2
#else
#define WICK_SLEEF_FLOAT(f, ulp) Sleef_##f##f4_##ulp##advsimd
#define WICK_SLEEF_DOUBLE(f, ulp) Sleef_##f##d2_##ulp##advsimd
#endif

HWY_BEFORE_NAMESPACE();
namespace wick::cpu::HWY_NAMESPACE {

using namespace kernel::constants;
using Floats = Vec<float>;
using Doubles = Vec<double>;
using FloatRegister = decltype(Floats::Raw::raw);
using DoubleRegister = decltype(Doubles::Raw::raw);

// clang-format off
#define WICK_SLEEF1(name, f, ulp) \
  extern "C" FloatRegister WICK_SLEEF_FLOAT(f, ulp)(FloatRegister); \
  extern "C" DoubleRegister WICK_SLEEF_DOUBLE(f, ulp)(DoubleRegister); \
  WICK_INLINE Floats name(Floats x) { return Floats::Raw{WICK_SLEEF_FLOAT(f, ulp)(x.raw.raw)}; } \
  WICK_INLINE Doubles name(Doubles x) { return Doubles::Raw{WICK_SLEEF_DOUBLE(f, ulp)(x.raw.raw)}; }
#define WICK_SLEEF2(name, f, ulp) \
  extern "C" FloatRegister WICK_SLEEF_FLOAT(f, ulp)(FloatRegister, FloatRegister); \
  extern "C" DoubleRegister WICK_SLEEF_DOUBLE(f, ulp)(DoubleRegister, DoubleRegister); \
  WICK_INLINE Floats name(Floats x, Floats y) { return Floats::Raw{WICK_SLEEF_FLOAT(f, ulp)(x.raw.raw, y.raw.raw)}; } \
  WICK_INLINE Doubles name(Doubles x, Doubles y) { return Doubles::Raw{WICK_SLEEF_DOUBLE(f, ulp)(x.raw.raw, y.raw.raw)}; }
WICK_SLEEF1(sleef_exp, exp, u10)
WICK_SLEEF1(sleef_log, log, u35)
WICK_SLEEF1(sleef_tanh, tanh, u35)
WICK_SLEEF1(sleef_erf, erf, u10)
WICK_SLEEF1(sleef_log1p, log1p, u10)
WICK_SLEEF1(sleef_sinh, sinh, u35)
WICK_SLEEF1(sleef_cosh, cosh, u35)
WICK_SLEEF1(sleef_asinh, asinh, u10)
WICK_SLEEF1(sleef_acosh, acosh, u10)
WICK_SLEEF1(exp2, exp2, u10)
WICK_SLEEF1(expm1, expm1, u10)
WICK_SLEEF1(log2, log2, u35)
WICK_SLEEF1(log10, log10, u10)
WICK_SLEEF1(sin, sin, u35)
WICK_SLEEF1(cos, cos, u35)
WICK_SLEEF1(tan, tan, u35)
WICK_SLEEF1(asin, asin, u35)
WICK_SLEEF1(acos, acos, u35)
WICK_SLEEF1(atan, atan, u35)
WICK_SLEEF1(atanh, atanh, u10)
WICK_SLEEF1(erfc, erfc, u15)
WICK_SLEEF2(sleef_pow, pow, u10)
WICK_SLEEF2(sleef_fmod, fmod, )
WICK_SLEEF2(atan2, atan2, u35)
WICK_SLEEF2(hypot, hypot, u05)
// clang-format on

template <class T>
HWY_NOINLINE typename Vec<T>::Raw each_lane(double (*f)(double, double), typename Vec<T>::Raw x,
                                            typename Vec<T>::Raw y) {
  T xs[Vec<T>::kLanes], ys[Vec<T>::kLanes];
  Vec<T>(x).store(xs);
  Vec<T>(y).store(ys);
  for (int64_t i = 0; i < Vec<T>::kLanes; ++i) xs[i] = static_cast<T>(f(xs[i], ys[i]));
  return Vec<T>::load(xs).raw;
}

template <double (*F)(double), class T>
WICK_INLINE Vec<T> each_lane(Vec<T> x) {
  return each_lane<T>([](double value, double) { return F(value); }, x.raw, x.raw);
}

// `fast` where `valid`, and `exact` elsewhere. A lane's result never depends on its neighbours.
#define WICK_PATCHED(valid, fast, exact) (HWY_LIKELY((valid).all()) ? (fast) : select(valid, fast, exact))

// SLEEF documents a smaller domain than <cmath>'s for these.
#define WICK_LIMITED(f, float_limit, double_limit)                                    \
  template <class T>                                                                  \
  WICK_INLINE Vec<T> f(Vec<T> x) {                                                    \
    const Mask<T> valid = abs(x) < (sizeof(T) == 4 ? (float_limit) : (double_limit)); \
    return WICK_PATCHED(valid, sleef_##f(x), each_lane<std::f>(x));                   \
  }
WICK_LIMITED(log1p, 1e38, 1e307)
WICK_LIMITED(sinh, 88, 709)
WICK_LIMITED(cosh, 88, 709)
WICK_LIMITED(asinh, 1e19, 1e154)
WICK_LIMITED(acosh, 1e19, 1e154)

template <class T>
WICK_INLINE Vec<T> fmod(Vec<T> x, Vec<T> y) {
  const Mask<T> valid = abs(x / y) < 1e37 && abs(x) < 1e37;
  return WICK_PATCHED(valid, sleef_fmod(x, y), Vec<T>(each_lane<T>(std::fmod, x.raw, y.raw)));
}

using Ints = hn::RebindToSigned<Floats::Tag>;
/// Adding this leaves a small float's nearest integer in its low bits.
inline constexpr double kRounder = 0x1.8p23;

/// `x` times two to the integer in the low bits of `rounded`. The result must be a normal number.
WICK_INLINE Floats scale(Floats x, Floats rounded) {
  return hn::BitCast(Floats::Tag(),
                     hn::Add(hn::BitCast(Ints(), x.raw), hn::ShiftLeft<23>(hn::BitCast(Ints(), rounded.raw))));
}

/// Splits a positive normal `x` into a fraction in [2/3, 4/3) and a power of two.
WICK_INLINE Floats split(Floats x, Floats& exponent) {
  const auto bits = hn::BitCast(Ints(), x.raw);
  const auto power = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(Ints(), 0x3F2AAAAB)));
  exponent = hn::ConvertTo(Floats::Tag(), power);
  return hn::BitCast(Floats::Tag(), hn::Sub(bits, hn::ShiftLeft<23>(power)));
}

WICK_INLINE Mask<float> is_positive_normal(Floats x) { return x >= 0x1p-126 && x < kInfinity; }

/// For |x| < 87. The polynomial is a minimax fit with relative error 3e-9.
WICK_INLINE Floats exp_in_range(Floats x) {
  const Floats rounded = fma(x, 1 / kLn2, kRounder), n = rounded - kRounder;
  const Floats r = fma(n, 0.693359375 - kLn2, fma(n, -0.693359375, x));
  return scale(polynomial(r, 1, 1, 0.4999999345, 0.1666652069, 0.04166838737, 0.008368709843, 0.001381461298), rounded);
}

WICK_INLINE Doubles exp(Doubles x) { return sleef_exp(x); }
WICK_INLINE Floats exp(Floats x) {
  const Mask<float> valid = abs(x) < 87;
  return WICK_PATCHED(valid, exp_in_range(x), sleef_exp(x));
}

/// exp for x <= 0, with no slow path for the very negative values that masks make. Float results under 2e-38 are 0.
WICK_INLINE Doubles decay(Doubles x) { return exp(x); }
WICK_INLINE Floats decay(Floats x) { return select(x > -87, exp_in_range(x), select(x == x, 0, x)); }

WICK_INLINE Doubles log(Doubles x) { return sleef_log(x); }
/// Minimax fit, relative error 5e-9.
WICK_INLINE Floats log(Floats x) {
  Floats exponent;
  const Floats f = split(x, exponent) - 1;
  const Floats tail = polynomial(f, -0.5000000121, 0.3333320842, -0.2499971746, 0.200107476, -0.1668230558,
                                 0.1400116057, -0.1216715602, 0.1400475742, -0.1294895677);
  const Mask<float> valid = is_positive_normal(x);
  return WICK_PATCHED(valid, fma(exponent, kLn2, fma(tail, f * f, f)), sleef_log(x));
}

WICK_INLINE Doubles tanh(Doubles x) { return sleef_tanh(x); }
/// Near 0, a minimax fit with relative error 4e-9.
WICK_INLINE Floats tanh(Floats x) {
  const Floats a = abs(x), s = a * a;
  const Floats near =
      fma(a * s, polynomial(s, -0.3333328393, 0.1333149128, -0.05374349792, 0.02065058678, -0.00571704451), a);
  const Floats far = 1 - 2 / (exp_in_range(hn::Min((a + a).raw, Floats(20).raw)) + 1);
  return copysign(select(a >= 0.625, far, near), x);
}

WICK_INLINE Doubles erf(Doubles x) { return sleef_erf(x); }
/// Minimax fits of erf(x) / x below 1 and of log erfc(x) above it, each with error 1e-9.
WICK_INLINE Floats erf(Floats x) {
  const Floats a = abs(x);
  const Floats near = fma(a,
                          polynomial(a * a, 0.1283791659, -0.3761262714, 0.1128360018, -0.02685444465, 0.005189535449,
                                     -0.0008020842261, 7.889122812e-05),
                          a);
  const Floats far =
      1 - exp_in_range(polynomial(Floats(hn::Min(a.raw, Floats(4).raw)), -0.0003537187542, -1.127040039, -0.6382256721,
                                  -0.1030373734, 0.02180532061, -0.002939607891, 0.0001855740715));
  return copysign(select(a >= 1, far, near), x);
}

template <class T>
WICK_INLINE Vec<T> bell(Vec<T> x) {
  return decay(-0.5 * x * x);
}

WICK_INLINE Doubles normal_cdf(Doubles x) { return 0.5 * erfc(x * (-1 / std::numbers::sqrt2)); }
/// The tail over `bell` is a minimax fit with relative error 6e-8.
WICK_INLINE Floats normal_cdf(Floats x) {
  const Floats t = 1 / fma(abs(x), 0.25, 1);
  const Floats tail = bell(x) * t *
                      polynomial(t, 0.09979748142, 0.09851684299, 0.1037466756, 0.03292803223, 0.2017577975,
                                 -0.2057822957, 0.2961208714, -0.152808806, 0.02572337219);
  return select(x > 0, 1 - tail, tail);
}

/// The same steps for half of the lanes of a float power, in double, so that exact results such as 3^2 come out exact.
/// Returns the result's fraction, and sets `power` to its power of two.
WICK_INLINE Doubles pow_in_range(Doubles fraction, Doubles exponent, Doubles y, Doubles& power) {
  const Doubles s = (fraction - 1) / (fraction + 1);
  const Doubles series = polynomial(s * s, 1, 1. / 3, 1. / 5, 1. / 7, 1. / 9, 1. / 11, 1. / 13);
  const Doubles t = y * fma(s * (2 / kLn2), series, exponent);
  power = hn::Round(t.raw);
  return polynomial((t - power) * kLn2, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320);
}

WICK_INLINE Doubles lower_half(Floats x) { return hn::PromoteLowerTo(Doubles::Tag(), x.raw); }
WICK_INLINE Doubles upper_half(Floats x) { return hn::PromoteUpperTo(Doubles::Tag(), x.raw); }
WICK_INLINE Floats join(Doubles lower, Doubles upper) {
  const hn::Half<Floats::Tag> half;
  return hn::Combine(Floats::Tag(), hn::DemoteTo(half, upper.raw), hn::DemoteTo(half, lower.raw));
}

WICK_INLINE Doubles pow(Doubles x, Doubles y) { return sleef_pow(x, y); }
WICK_INLINE Floats pow(Floats x, Floats y) {
  Floats exponent;
  const Floats fraction = split(x, exponent);
  Doubles lower_power, upper_power;
  const Doubles lower = pow_in_range(lower_half(fraction), lower_half(exponent), lower_half(y), lower_power);
  const Doubles upper = pow_in_range(upper_half(fraction), upper_half(exponent), upper_half(y), upper_power);
  const Floats power = join(lower_power, upper_power);
  const Mask<float> valid = is_positive_normal(x) && abs(power) < 126;
  return WICK_PATCHED(valid, scale(join(lower, upper), power + kRounder), sleef_pow(x, y));
}

inline double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);  // std::lgamma writes to a global
}

template <class T>
WICK_INLINE Vec<T> small_power(Vec<T> x, Vec<T> y) {
  const int exponent = static_cast<int>(y.first());
  Vec<T> result = 1;
  for (int i = std::abs(exponent); i > 0; --i) result = result * x;
  if (exponent >= 0) return result;
  // The product may leave the normal range although its reciprocal does not.
  const Mask<T> valid = abs(result) >= std::numeric_limits<T>::min() && abs(result) < kInfinity;
  return WICK_PATCHED(valid, 1 / result, sleef_pow(x, y));
}

/// The sign of `y`, as in Python.
template <class T>
WICK_INLINE Vec<T> remainder(Vec<T> x, Vec<T> y) {
  const Vec<T> rest = fmod(x, y);
  return select(rest != 0 && ((rest < 0) != (y < 0)), rest + y, rest);
}

/// Through the remainder, because the floor of a rounded quotient can be one too high.
template <class T>
WICK_INLINE Vec<T> floor_divide(Vec<T> x, Vec<T> y) {
  const Vec<T> rest = fmod(x, y), quotient = x / y;
  const Vec<T> whole = round((x - rest) / y - Vec<T>(rest != 0 && ((rest < 0) != (y < 0))));
  return select(y == 0, quotient, select(whole == 0, copysign(whole, quotient), whole));
}

// clang-format off
template <class T> WICK_INLINE Vec<T> trunc_divide(Vec<T> x, Vec<T> y) { return trunc(x / y); }
template <class T> WICK_INLINE Vec<T> logistic(Vec<T> x) { return 1 / (1 + exp(-x)); }
template <class T> WICK_INLINE Vec<T> lgamma(Vec<T> x) { return each_lane<log_gamma>(x); }
template <class T> WICK_INLINE Vec<T> erfinv(Vec<T> x) { return each_lane<kernel::erfinv>(x); }
template <class T> WICK_INLINE Vec<T> polygamma(Vec<T> x, Vec<T> n) { return each_lane<T>(kernel::polygamma, x.raw, n.raw); }
template <class T> WICK_INLINE Vec<T> sgn(Vec<T> x) { return Vec<T>(x > 0) - Vec<T>(x < 0); }
template <class T> WICK_INLINE Vec<T> conj(Vec<T> x) { return x; }
template <class T> WICK_INLINE Vec<T> angle(Vec<T> x) { return select(x < 0, kPi, select(x == x, 0, x)); }
/// The real part of it.
template <class T> WICK_INLINE Vec<T> times_minus_i(Vec<T>) { return 0; }
template <class T> WICK_INLINE Mask<T> is_near_zero(Vec<T> x) { return abs(x) < 0.5; }
// clang-format on

}  // namespace wick::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
