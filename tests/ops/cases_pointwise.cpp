#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/case_table.h"

namespace wick::testing {
namespace {

using std::numbers::pi;

constexpr Operand kUnit = between(-0.9, 0.9), kWide = between(-8, 8), kWords = between(-100, 100);
constexpr Operand kProbabilities = between(0.05, 0.95), kShifts = between(0, 6), kExponents = between(0, 3);
constexpr unsigned kAnalytic = kAll | kToFloat, kSpecial = kOrdered | kToFloat;
constexpr unsigned kTest = kAll | kToBool, kComparison = kOrdered | kToBool;

int64_t whole(double x) { return std::llround(x); }
double clamped(double x, double low, double high) { return std::min(std::max(x, low), high); }
bool is_nan(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }
/// 1 / x is infinite wherever a rough value is 0.
Tensor inverse(const Tensor& x) { return 1 / x; }

// clang-format off
constexpr Case kCases[] = {
  // Arithmetic.
  {INTO(add, y), kAll, {values(), values()}, NUMBER(x + y)},
  {INTO(add, y, 3), kNumbers, {values(), values()}, NUMBER(x + 3.0 * y)},
  {INTO(add, 2, 3), kNumbers, {values()}, NUMBER(x + 6.0)},
  {INTO(add, 0.5), kAnalytic, {values()}, NUMBER(x + 0.5)},
  {INTO(sub, y), kNumbers, {values(), values()}, NUMBER(x - y)},
  {INTO(sub, y, 3), kNumbers, {values(), values()}, NUMBER(x - 3.0 * y)},
  {INTO(sub, 2, 3), kNumbers, {values()}, NUMBER(x - 6.0)},
  {EXPR(rsub(x, y, 2)), kNumbers, {values(), values()}, NUMBER(y - 2.0 * x)},
  {EXPR(rsub(x, 3, 2)), kNumbers, {values()}, NUMBER(3.0 - 2.0 * x)},
  {INTO(mul, y), kAll, {values(), values()}, NUMBER(x * y)},
  {INTO(mul, x), kAll, {values()}, NUMBER(x * x)},
  {INTO(mul, 3), kNumbers, {values()}, NUMBER(x * 3.0)},
  {INTO(mul, Number(1, 2)), kComplexes, {values()}, NUMBER(x * Number(1, 2))},
  {INTO(div, y), kAnalytic, {values(), divisors()}, NUMBER(x / y)},
  {INTO(div, 3), kAnalytic, {values()}, NUMBER(x / 3.0)},
  {INTO(div, y, "trunc"), kReals | kNoHalves, {kWide, divisors()}, REAL(std::trunc(x / y))},
  {INTO(div, y, "floor"), kReals, {kWide, divisors()}, REAL(std::floor(x / y))},
  {INTO(div, 2, "trunc"), kReals, {kWide}, REAL(std::trunc(x / 2))},
  {INTO(div, 2, "floor"), kReals, {kWide}, REAL(std::floor(x / 2))},
  {INTO(floor_divide, y), kReals, {kWide, divisors()}, REAL(std::floor(x / y))},
  {INTO(floor_divide, 3), kReals, {kWide}, REAL(std::floor(x / 3))},
  {INTO(remainder, y), kReals, {kWide, divisors()}, REAL(x - y * std::floor(x / y))},
  {INTO(remainder, 3), kReals, {kWide}, REAL(x - 3 * std::floor(x / 3))},
  {INTO(fmod, y), kReals, {kWide, divisors()}, REAL(std::fmod(x, y))},
  {INTO(fmod, 3), kReals, {kWide}, REAL(std::fmod(x, 3))},
  {INTO(neg), kNumbers, {values()}, NUMBER(-x)},
  {INTO(square), kNumbers, {values()}, NUMBER(x * x)},
  {INTO(reciprocal), kAnalytic, {divisors()}, NUMBER(1.0 / x)},
  {INTO(addcmul, y, z, 2), kNumbers, {values(), values(), values()}, NUMBER(x + 2.0 * y * z)},
  {INTO(addcdiv, y, z, 2), kInexact, {values(), values(), divisors()}, NUMBER(x + 2.0 * y / z)},
  {INTO(lerp, y, z), kInexact, {values(), values(), between(-0.5, 1.5)}, NUMBER(x + z * (y - x))},
  {INTO(lerp, y, 0.75), kInexact, {values(), values()}, NUMBER(x + 0.75 * (y - x))},
  {INTO(gcd, y), kIntegers, {kWords, kWords}, REAL(std::gcd(whole(x), whole(y)))},
  {INTO(lcm, y), kIntegers, {kWide, kWide}, REAL(std::lcm(whole(x), whole(y)))},

  // Operators, some with temporaries to reuse and mixed types to promote.
  {EXPR(x * y + z - x), kNumbers | kNoHalves, {values(), values(), values()}, NUMBER(x * y + z - x)},
  {EXPR(x / (y + 1) - (-z)), kInexact | kNoHalves, {values(), positive(), values()}, NUMBER(x / (y + 1.0) + z)},
  {EXPR(2 + 3 * (1 - x)), kNumbers | kNoHalves, {values()}, NUMBER(2.0 + 3.0 * (1.0 - x))},
  {EXPR(2 / x), kAnalytic, {divisors()}, NUMBER(2.0 / x)},
  {EXPR(7 % x), kReals, {divisors()}, REAL(7 - x * std::floor(7 / x))},
  {EXPR(x * y), kAll, {values(), mask()}, NUMBER(x * y)},
  {EXPR((x & y) | (~x ^ z)), kIntegers, {kWords, kWords, kWords}, REAL((whole(x) & whole(y)) | (~whole(x) ^ whole(z)))},
  {EXPR((1 < x) | (0 >= x)), kComparison, {values()}, REAL(1 < x || 0 >= x)},

  // Signs, parts and rounding.
  {INTO(abs), kNumbers | kToReal, {values()}, NUMBER(std::abs(x))},
  {INTO(angle), kAnalytic | kToReal, {divisors()}, NUMBER(std::arg(x))},
  {INTO(sign), kOrdered, {values()}, REAL((x > 0) - (x < 0))},
  {INTO(sgn), kAll, {values()}, NUMBER(x == 0.0 ? x : x / std::abs(x))},
  {INTO(conj_physical), kAll, {values()}, NUMBER(std::conj(x))},
  {EXPR(conj(x).resolve_conj()), kAll, {values()}, NUMBER(std::conj(x))},
  {VIEW(real(x)), kAll | kToReal, {values()}, NUMBER(x.real())},
  {VIEW(imag(x)), kComplexes | kToReal, {values()}, NUMBER(x.imag())},
  {EXPR(real(polar(x, y))), kFloats | kNoHalves, {positive(), values()}, REAL(x * std::cos(y))},
  {EXPR(imag(polar(x, y))), kFloats | kNoHalves, {positive(), values()}, REAL(x * std::sin(y))},
  {INTO(copysign, y), kSpecial, {values(), values()}, REAL(std::copysign(x, y))},
  {INTO(copysign, -1), kSpecial, {values()}, REAL(-std::abs(x))},
  {INTO(ceil), kReals, {values()}, REAL(std::ceil(x))},
  {INTO(floor), kReals, {values()}, REAL(std::floor(x))},
  {INTO(trunc), kReals, {values()}, REAL(std::trunc(x))},
  {INTO(round), kReals, {values()}, REAL(std::nearbyint(x))},
  {INTO(round, 1), kFloats, {values()}, REAL(std::nearbyint(x * 10) / 10)},
  {INTO(round, -1), kFloats, {kWords}, REAL(std::nearbyint(x / 10) * 10)},
  {INTO(frac), kFloats, {values()}, REAL(x - std::trunc(x))},

  // Choices.
  {BOTH(where(x, y, z), where_out(out, x, y, z)), kAll, {mask(), values(), values()}, NUMBER(x != 0.0 ? y : z)},
  {EXPR(x.where(y, z)), kAll, {values(), mask(), values()}, NUMBER(y != 0.0 ? x : z)},
  {EXPR(x.where(y, 2)), kNumbers, {values(), mask()}, NUMBER(y != 0.0 ? x : 2.0)},
  {EXPR(where(y, 2, x)), kNumbers, {values(), mask()}, NUMBER(y != 0.0 ? 2.0 : x)},
  {EXPR(where(x, 2.5, 1)), kBools | kToFloat, {mask()}, REAL(x != 0 ? 2.5 : 1)},
  {INTO(masked_fill, y, 1), kAll, {values(), mask()}, NUMBER(y != 0.0 ? 1.0 : x)},
  {INTO(masked_fill, y, z), kAll, {values(), mask(), values("")}, NUMBER(y != 0.0 ? z : x)},
  {INTO(maximum, y), kOrdered, {with_nans(), with_nans()}, REAL(std::isunordered(x, y) ? NAN : std::max(x, y))},
  {INTO(minimum, y), kOrdered, {with_nans(), with_nans()}, REAL(std::isunordered(x, y) ? NAN : std::min(x, y))},
  {OUT(max, y), kOrdered, {values(), values()}, REAL(std::max(x, y))},
  {OUT(min, y), kOrdered, {values(), values()}, REAL(std::min(x, y))},
  {INTO(fmax, y), kOrdered, {with_nans(), with_nans()}, REAL(std::fmax(x, y))},
  {INTO(fmin, y), kOrdered, {with_nans(), with_nans()}, REAL(std::fmin(x, y))},
  {INTO(clamp_min, y), kOrdered, {with_nans(), values()}, REAL(std::max(x, y))},
  {INTO(clamp_max, y), kOrdered, {with_nans(), values()}, REAL(std::min(x, y))},
  {INTO(clamp_min, 1), kReals, {with_nans()}, REAL(std::max(x, 1.0))},
  {INTO(clamp_max, 1), kReals, {with_nans()}, REAL(std::min(x, 1.0))},
  {INTO(clamp, 0, 2), kReals, {with_nans()}, REAL(clamped(x, 0, 2))},
  {INTO(clamp, 1), kReals, {values()}, REAL(std::max(x, 1.0))},
  {INTO(clamp, nullopt, 1), kReals, {values()}, REAL(std::min(x, 1.0))},
  {INTO(clamp, y, z), kReals, {with_nans(), values(), values()}, REAL(clamped(x, y, z))},
  {INTO(clamp, nullopt, y), kReals, {values(), values()}, REAL(std::min(x, y))},
  {INTO(heaviside, y), kOrdered, {values(), values()}, REAL(x == 0 ? y : x > 0)},
  {INTO(nan_to_num), kOrdered, {with_nans()}, REAL(std::isnan(x) ? 0 : x)},
  {EXPR(nan_to_num(x / y, 1, 2, 3)), kFloats | kNoHalves | kNoGradient, {values(), values()}, REAL(y != 0 ? x / y : x == 0 ? 1 : x > 0 ? 2 : 3)},

  // Powers and logarithms.
  {INTO(pow, y), kInexact, {positive(), values()}, NUMBER(std::pow(x, y))},
  {INTO(pow, y), kIntegers, {values(), kExponents}, REAL(std::pow(x, y))},
  {INTO(pow, 0), kNumbers, {values()}, NUMBER(1.0)},
  {INTO(pow, 1), kNumbers, {values()}, NUMBER(x)},
  {INTO(pow, 2), kNumbers, {values()}, NUMBER(x * x)},
  {INTO(pow, 3), kNumbers, {values()}, NUMBER(x * x * x)},
  {INTO(pow, -1), kInexact, {divisors()}, NUMBER(1.0 / x)},
  {INTO(pow, -2), kInexact, {divisors()}, NUMBER(1.0 / (x * x))},
  {INTO(pow, 0.5), kAnalytic, {positive()}, NUMBER(std::sqrt(x))},
  {INTO(pow, -0.5), kAnalytic, {positive()}, NUMBER(1.0 / std::sqrt(x))},
  {INTO(pow, 2.5), kAnalytic, {positive()}, NUMBER(std::pow(x, 2.5))},
  {EXPR(pow(3, x)), kNumbers, {kExponents}, NUMBER(std::pow(3.0, x))},
  {INTO(sqrt), kAnalytic, {positive()}, NUMBER(std::sqrt(x))},
  {INTO(rsqrt), kAnalytic, {positive()}, NUMBER(1.0 / std::sqrt(x))},
  {INTO(hypot, y), kFloats, {values(), values()}, REAL(std::hypot(x, y))},
  {INTO(exp), kAnalytic, {values()}, NUMBER(std::exp(x))},
  {INTO(exp2), kAnalytic, {values()}, NUMBER(std::pow(2.0, x))},
  {INTO(expm1), kAnalytic, {values()}, NUMBER(std::exp(x) - 1.0)},
  {INTO(log), kAnalytic, {positive()}, NUMBER(std::log(x))},
  {INTO(log2), kAnalytic, {positive()}, NUMBER(std::log(x) / std::numbers::ln2)},
  {INTO(log10), kAnalytic, {positive()}, NUMBER(std::log10(x))},
  {INTO(log1p), kAnalytic, {between(-0.75, 2)}, NUMBER(std::log(1.0 + x))},
  {INTO(xlogy, y), kSpecial, {values(), positive()}, REAL(x * std::log(y))},
  {INTO(xlogy, 3), kSpecial, {values()}, REAL(x * std::log(3))},
  {INTO(logaddexp, y), kFloats, {values(), values()}, REAL(std::log(std::exp(x) + std::exp(y)))},
  {INTO(logaddexp2, y), kFloats, {values(), values()}, REAL(std::log2(std::exp2(x) + std::exp2(y)))},
  {INTO(logit), kFloats, {kProbabilities}, REAL(std::log(x / (1 - x)))},
  {INTO(logit, 0.25), kSpecial, {between(-0.25, 1.25)}, REAL(-std::log(1 / clamped(x, 0.25, 0.75) - 1))},

  // Trigonometry.
  {INTO(sin), kAnalytic, {values()}, NUMBER(std::sin(x))},
  {INTO(cos), kAnalytic, {values()}, NUMBER(std::cos(x))},
  {INTO(tan), kAnalytic, {between(-1.25, 1.25)}, NUMBER(std::tan(x))},
  {INTO(asin), kAnalytic, {kUnit}, NUMBER(std::asin(x))},
  {INTO(acos), kAnalytic, {kUnit}, NUMBER(std::acos(x))},
  {INTO(atan), kAnalytic, {divisors()}, NUMBER(std::atan(x))},
  {INTO(atan2, y), kSpecial, {values(), values()}, REAL(std::atan2(x, y))},
  {INTO(sinh), kAnalytic, {values()}, NUMBER(std::sinh(x))},
  {INTO(cosh), kAnalytic, {values()}, NUMBER(std::cosh(x))},
  {INTO(tanh), kAnalytic, {between(-1.25, 1.25)}, NUMBER(std::tanh(x))},
  {INTO(asinh), kAnalytic, {divisors()}, NUMBER(std::asinh(x))},
  {INTO(acosh), kReals | kToFloat, {between(1.25, 4)}, REAL(std::acosh(x))},
  {INTO(acosh), kComplexes, {divisors()}, NUMBER(std::acosh(x))},
  {INTO(atanh), kAnalytic, {kUnit}, NUMBER(std::atanh(x))},
  {INTO(sinc), kAnalytic, {between(-1.5, 1.5)}, NUMBER(x == 0.0 ? 1.0 : std::sin(pi * x) / (pi * x))},
  {INTO(deg2rad), kSpecial, {kWords}, REAL(x * pi / 180)},
  {INTO(rad2deg), kSpecial, {values()}, REAL(x * 180 / pi)},

  // Special functions.
  {INTO(erf), kSpecial, {values()}, REAL(std::erf(x))},
  {INTO(erfc), kSpecial, {values()}, REAL(std::erfc(x))},
  {INTO(erfinv), kSpecial, {kUnit}, REAL(ref::erfinv(x))},
  {INTO(lgamma), kSpecial, {positive()}, REAL(std::log(std::tgamma(x)))},
  {INTO(digamma), kSpecial, {positive()}, REAL(ref::polygamma(0, x))},
  {INTO(digamma), kFloats, {between(-2.8, -2.2)}, REAL(ref::polygamma(0, x))},
  {EXPR(polygamma(1, x)), kSpecial, {positive()}, REAL(ref::polygamma(1, x))},
  {EXPR(x.polygamma(2)), kFloats, {between(-1.8, -1.2)}, REAL(ref::polygamma(2, x))},

  // Activations.
  {INTO(sigmoid), kAnalytic, {between(-2.5, 2.5)}, NUMBER(1.0 / (1.0 + std::exp(-x)))},
  {INTO(relu), kReals, {with_nans()}, REAL(std::max(x, 0.0))},
  {INTO(relu6), kReals, {kWide}, REAL(clamped(x, 0, 6))},
  {INTO(gelu), kFloats, {kWide}, REAL(x * (1 + std::erf(x / std::sqrt(2))) / 2)},
  {INTO(gelu, "tanh"), kFloats, {kWide}, REAL(x * (1 + std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x))) / 2)},
  {INTO(silu), kFloats, {kWide}, REAL(x / (1 + std::exp(-x)))},
  {INTO(mish), kFloats, {kWide}, REAL(x * std::tanh(std::log1p(std::exp(x))))},
  {INTO(log_sigmoid), kFloats, {kWide}, REAL(-std::log1p(std::exp(-x)))},
  {INTO(softplus), kFloats, {kWide}, REAL(std::log1p(std::exp(x)))},
  {INTO(softplus, 2, 3), kFloats, {values()}, REAL(2 * x > 3 ? x : std::log1p(std::exp(2 * x)) / 2)},
  {INTO(leaky_relu), kFloats, {values()}, REAL(x > 0 ? x : 0.01 * x)},
  {INTO(leaky_relu, -0.5), kFloats, {values()}, REAL(x > 0 ? x : -0.5 * x)},
  {INTO(elu, 2, 3, 0.5), kFloats, {values()}, REAL(3 * (x > 0 ? x : 2 * std::expm1(x / 2)))},
  {INTO(celu, 2), kFloats, {values()}, REAL(x > 0 ? x : 2 * std::expm1(x / 2))},
  {INTO(selu), kFloats, {values()}, REAL(1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * std::expm1(x)))},
  {INTO(threshold, 1, 5), kReals, {with_nans()}, REAL(x <= 1 ? 5 : x)},
  {INTO(hardtanh), kFloats, {with_nans()}, REAL(clamped(x, -1, 1))},
  {INTO(hardtanh, 1, 2), kReals, {values()}, REAL(clamped(x, 1, 2))},
  {INTO(hardsigmoid), kFloats, {kWide}, REAL(clamped(x / 6 + 0.5, 0, 1))},
  {INTO(hardswish), kFloats, {kWide}, REAL(x * clamped(x / 6 + 0.5, 0, 1))},
  {INTO(hardshrink), kFloats, {values()}, REAL(std::abs(x) > 0.5 ? x : 0)},
  {INTO(softshrink, 1), kFloats, {values()}, REAL(x - clamped(x, -1, 1))},

  // Comparisons and logic.
  {INTO(eq, y), kTest, {with_nans(), with_nans()}, NUMBER(x == y)},
  {INTO(ne, y), kTest, {with_nans(), with_nans()}, NUMBER(x != y)},
  {INTO(lt, y), kComparison, {with_nans(), with_nans()}, REAL(x < y)},
  {INTO(le, y), kComparison, {with_nans(), with_nans()}, REAL(x <= y)},
  {INTO(gt, y), kComparison, {with_nans(), with_nans()}, REAL(x > y)},
  {INTO(ge, y), kComparison, {with_nans(), with_nans()}, REAL(x >= y)},
  {INTO(eq, 1), kTest, {with_nans()}, NUMBER(x == 1.0)},
  {INTO(ne, 1), kTest, {with_nans()}, NUMBER(x != 1.0)},
  {INTO(lt, 0.5), kComparison, {with_nans()}, REAL(x < 0.5)},
  {INTO(le, -1), kComparison, {with_nans()}, REAL(x <= -1)},
  {INTO(gt, 1), kComparison, {with_nans()}, REAL(x > 1)},
  {INTO(ge, 1), kComparison, {with_nans()}, REAL(x >= 1)},
  {EXPR(isclose(x, y, 0, 1)), kReals | kToBool | kNoHalves, {with_nans(), values()}, REAL(std::abs(x - y) <= 1)},
  {EXPR(isclose(x, x, 0, 0, true)), kTest, {with_nans()}, REAL(true)},
  {INTO(isnan), kTest, {with_nans()}, NUMBER(is_nan(x))},
  {INTO(isfinite), kTest, {with_nans()}, NUMBER(!is_nan(x))},
  {INTO(isinf), kTest, {with_nans()}, REAL(false)},
  {EXPR(isinf(inverse(x))), kComparison | kNoHalves, {with_nans()}, REAL(x == 0)},
  {EXPR(isposinf(inverse(x))), kComparison | kNoHalves, {with_nans()}, REAL(x == 0)},
  {EXPR(isneginf(-inverse(x))), kComparison | kNoHalves, {with_nans()}, REAL(x == 0)},
  {INTO(signbit), kComparison, {values()}, REAL(std::signbit(x))},
  {INTO(logical_not), kTest, {values()}, NUMBER(x == 0.0)},
  {INTO(logical_and, y), kTest, {values(), values()}, NUMBER(x != 0.0 && y != 0.0)},
  {INTO(logical_or, y), kTest, {values(), values()}, NUMBER(x != 0.0 || y != 0.0)},
  {INTO(logical_xor, y), kTest, {values(), values()}, NUMBER((x != 0.0) != (y != 0.0))},
  {INTO(bitwise_not), kIntegers, {kWords}, REAL(~whole(x))},
  {INTO(bitwise_not), kBools, {mask()}, REAL(x == 0)},
  {INTO(bitwise_and, y), kBits, {kWords, kWords}, REAL(whole(x) & whole(y))},
  {INTO(bitwise_or, y), kBits, {kWords, kWords}, REAL(whole(x) | whole(y))},
  {INTO(bitwise_xor, y), kBits, {kWords, kWords}, REAL(whole(x) ^ whole(y))},
  {INTO(bitwise_and, 22), kIntegers, {kWords}, REAL(whole(x) & 22)},
  {INTO(bitwise_or, 22), kIntegers, {kWords}, REAL(whole(x) | 22)},
  {INTO(bitwise_xor, 22), kIntegers, {kWords}, REAL(whole(x) ^ 22)},
  {INTO(bitwise_left_shift, y), kIntegers, {kWords, kShifts}, REAL(whole(x) << whole(y))},
  {INTO(bitwise_right_shift, y), kIntegers, {kWords, kShifts}, REAL(whole(x) >> whole(y))},
  {INTO(bitwise_left_shift, 2), kIntegers, {kWords}, REAL(whole(x) << 2)},
  {INTO(bitwise_right_shift, 2), kIntegers, {kWords}, REAL(whole(x) >> 2)},

  // Copies and fills.
  {EXPR(x.clone()), kAll, {values()}, NUMBER(x)},
  {EXPR(x.contiguous()), kAll, {values()}, NUMBER(x)},
  {EXPR(x.to(kComplexDouble).to(x.scalar_type())), kAll, {values()}, NUMBER(x)},
  {EXPR((x + y).copy_(y)), kAll, {values(), values()}, NUMBER(y)},
  {EXPR(x.clone().fill_(y)), kAll, {values(), values("")}, NUMBER(y)},
  {EXPR(x.clone().fill_(1)), kAll, {values()}, NUMBER(1.0)},
  {EXPR(x.clone().zero_()), kAll, {values()}, NUMBER(0.0)},

  // Other names. Their forms come from the ops that they name.
  {EXPR(absolute(x) + negative(y) + fix(z)), kIntegers, {values(), values(), values()}, REAL(std::abs(x) - y + z)},
  {EXPR(arcsin(x) + arccos(y) + arctan(z)), kFloats | kNoHalves, {kUnit, kUnit, kUnit}, REAL(std::asin(x) + std::acos(y) + std::atan(z))},
  {EXPR(arcsinh(x) + arccosh(y + 2) + arctanh(z)), kFloats | kNoHalves, {kUnit, kUnit, kUnit}, REAL(std::asinh(x) + std::acosh(y + 2) + std::atanh(z))},
  {EXPR(arctan2(clip(x, 0, 1), y)), kFloats, {values(), positive()}, REAL(std::atan2(clamped(x, 0, 1), y))},
  {EXPR(subtract(multiply(x, y), true_divide(divide(z, 2), 2))), kFloats | kNoHalves, {values(), values(), values()}, REAL(x * y - z / 4)},
  {EXPR(not_equal(less(x, y), less_equal(x, z))), kComparison, {values(), values(), values()}, REAL((x < y) != (x <= z))},
  {EXPR(not_equal(greater(x, y), greater_equal(x, z))), kComparison, {values(), values(), values()}, REAL((x > y) != (x >= z))},
};
// clang-format on

}  // namespace

std::span<const Case> pointwise_cases() { return kCases; }

}  // namespace wick::testing
