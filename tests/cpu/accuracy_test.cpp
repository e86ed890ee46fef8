// The CPU's kernels against <cmath>, scalar conversions and naive loops, over their whole range.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iomanip>

#include "ops/case_table_data.h"

namespace wick::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity(), kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kMostUlps = 4;

/// Values at which functions change their behaviour or their method, with both signs.
Line special_values(ScalarType type) {
  Line line;
  for (const double value : {0.0,  kInfinity, kNaN,   0x1p-1074, 1e-310, 0x1p-1022, 0x1p-149, 1e-40,  0x1p-126, 1e-30,
                             1e-8, 0.5,       0.625,  1 - 1e-7,  1.0,    1 + 1e-7,  1.5,      2.0,    3.0,      87.0,
                             88.7, 89.4,      103.9,  128.0,     709.7,  710.4,     745.1,    1024.0, 0x1p24,   1e10,
                             1e19, 1e30,      3.4e38, 1e154,     1e300,  1.797e308, M_PI_2,   M_PI}) {
    line.insert(line.end(), {ref::convert(value, type), ref::convert(-value, type)});
  }
  return line;
}

/// Values of every exponent, then of the ranges where most functions do their work.
Line sweep(Random& random, ScalarType type) {
  Line line;
  for (int i = 0; i < 4000; ++i) {
    const uint64_t bits = random();
    line.emplace_back(type == kFloat ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits));
    for (const double limit : {1e-3, 1.0, 5.0, 30.0, 150.0, 1100.0}) line.emplace_back(uniform(random, -limit, limit));
    line.emplace_back(uniform(random, 0.99, 1.01));
  }
  for (Number& value : line) value = ref::convert(value, type);
  return line;
}

Array to_vector(const Line& line, ScalarType type) { return {{std::ssize(line)}, line, type}; }

/// The distance in units of the last place of `T`. NaN, infinities and the sign of zero must match.
template <class T>
double ulps(double actual, long double exact) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded) || std::isnan(actual)) return std::isnan(rounded) && std::isnan(actual) ? 0 : kInfinity;
  if (actual == rounded) return std::signbit(actual) == std::signbit(rounded) ? 0 : kInfinity;
  const int exponent =
      std::ilogb(std::clamp(std::abs(rounded), std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  return static_cast<double>(std::ldexp(std::abs(actual - exact), std::numeric_limits<T>::digits - 1 - exponent));
}

struct Elementary {
  const char* name;
  Tensor (*op)(const Tensor& x, const Tensor& y);
  long double (*exact)(long double x, long double y);
};

void PrintTo(const Elementary& function, std::ostream* out) { *out << function.name; }

// clang-format off
#define FUNCTION(name, op, exact) \
  {#name, [](const Tensor& x, [[maybe_unused]] const Tensor& y) { return op; }, \
   [](long double x, [[maybe_unused]] long double y) -> long double { return exact; }}
#define UNARY(f) FUNCTION(f, f(x), std::f(x))
#define BINARY(f) FUNCTION(f, f(x, y), std::f(x, y))
#define POWER(name, exponent) FUNCTION(name, pow(x, exponent), std::pow(x, exponent))

constexpr Elementary kFunctions[] = {
  UNARY(sqrt), UNARY(exp), UNARY(exp2), UNARY(expm1), UNARY(log), UNARY(log2), UNARY(log10), UNARY(log1p),
  UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan),
  UNARY(sinh), UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(acosh), UNARY(atanh),
  UNARY(erf), UNARY(erfc), UNARY(abs), UNARY(ceil), UNARY(floor), UNARY(trunc),
  BINARY(pow), BINARY(atan2), BINARY(hypot), BINARY(fmod), BINARY(copysign),
  POWER(square, 2), POWER(cube, 3), POWER(inverse, -1), POWER(inverse_square, -2), POWER(inverse_cube, -3),
  POWER(root, 0.5), POWER(inverse_root, -0.5), POWER(fourth_power, 4), POWER(seventh_power, 7), POWER(odd_power, 2.5),
  FUNCTION(power_of_two, pow(2, x), std::pow(2, x)),
  // Near its negative roots, <cmath>'s own double result is over 4 ULP from its long double one.
  FUNCTION(lgamma, lgamma(x), std::lgamma(static_cast<double>(x))),
  FUNCTION(round, round(x), std::nearbyint(x)),
  FUNCTION(reciprocal, reciprocal(x), 1 / x),
  FUNCTION(rsqrt, rsqrt(x), 1 / std::sqrt(x)),
  FUNCTION(div, x / y, x / y),
};
// clang-format on

class Accuracy : public ::testing::TestWithParam<Elementary> {};

TEST_P(Accuracy, IsWithinFourUlps) {
  Random random = seeded(GetParam().name);
  for (const ScalarType type : {kFloat, kDouble}) {
    Line xs = sweep(random, type), ys = sweep(random, type);
    for (size_t i = 0; i < ys.size(); ++i) std::swap(ys[i], ys[random() % ys.size()]);
    const Line special = special_values(type);
    for (const Number x : special) {
      xs.insert(xs.end(), special.size(), x);
      ys.insert(ys.end(), special.begin(), special.end());
    }
    const Line actual = to_array(GetParam().op(to_tensor(to_vector(xs, type)), to_tensor(to_vector(ys, type)))).values;
    std::vector<double> errors;
    errors.reserve(xs.size());
    for (size_t i = 0; i < xs.size(); ++i) {
      errors.push_back((type == kFloat ? ulps<float> : ulps<double>)(actual[i].real(),
                                                                     GetParam().exact(xs[i].real(), ys[i].real())));
    }
    const size_t worst = std::ranges::max_element(errors) - errors.begin();
    EXPECT_LE(errors[worst], kMostUlps) << str(std::setprecision(17), type, " x = ", xs[worst].real(),
                                               ", y = ", ys[worst].real(), " gives ", actual[worst].real(), ", not ",
                                               GetParam().exact(xs[worst].real(), ys[worst].real()));
  }
}

INSTANTIATE_TEST_SUITE_P(Elementary, Accuracy, ::testing::ValuesIn(kFunctions), ::testing::PrintToStringParamName());

bool same(double a, double b) { return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b); }
bool same(Number a, Number b) { return same(a.real(), b.real()) && same(a.imag(), b.imag()); }

TEST(VectorTails, EqualInputsGiveEqualResults) {
  Random random = seeded("tails");
  const std::array awkward{kNaN, kInfinity, -kInfinity, -0.0, 1e-40, 1e30, -100.0};
  for (const Case& op : pointwise_cases()) {
    for (const ScalarType type : types_of(op)) {
      for (size_t round = 0; round < (isDifferentiableType(type) ? 3 * awkward.size() : 1); ++round) {
        Arrays operands = draw(random, op, {{1, 1, 17, 1, 1, 1, 1}}, type);
        for (Array& operand : operands) {
          const bool replace = isDifferentiableType(operand.type) && (round < awkward.size() || random() % 3 == 0);
          const Number value =
              replace ? awkward[(round < awkward.size() ? round : random()) % awkward.size()] : operand.values[0];
          std::ranges::fill(operand.values, value);
        }
        const Line actual = to_array(call(op, kFunction, to_tensors(operands, Strides::kContiguous, kCPU))[0]).values;
        ASSERT_TRUE(std::ranges::all_of(actual, [&](Number value) { return same(value, actual[0]); }))
            << op.call.text << " of " << type << ' ' << operands[0].values[0];
      }
    }
  }
}

void expect_cast(const Array& source, ScalarType type, Strides strides = Strides::kContiguous) {
  const Array actual = to_array(to_tensor(source, strides).to(type));
  ASSERT_EQ(actual.type, type);
  for (size_t i = 0; i < source.values.size(); ++i) {
    const Number value = source.values[i];
    const Number expected = ref::convert(isIntegralType(type, false) ? std::trunc(value.real()) : value, type);
    ASSERT_TRUE(same(actual.values[i], expected)) << str(std::setprecision(17), source.type, ' ', value, " to ", type,
                                                         " gives ", actual.values[i], ", not ", expected);
  }
}

/// Every value of `T` widens exactly, and the floats at and beside every rounding boundary narrow as scalars do.
template <class T>
void check_half_casts() {
  Line halves, floats;
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const float value = T::from_bits(bits), next = T::from_bits(bits + 1), previous = T::from_bits(bits - 1);
    const float middle = value + (std::isinf(next) ? value - previous : next - value) / 2;
    halves.emplace_back(value);
    floats.insert(floats.end(), {value, middle, std::nextafter(middle, INFINITY), std::nextafter(middle, -INFINITY)});
  }
  for (const ScalarType type : {kFloat, kDouble, kHalf, kBFloat16}) {
    expect_cast(to_vector(halves, scalar_type_of<T>), type);
  }
  expect_cast(to_vector(floats, kFloat), scalar_type_of<T>);
  expect_cast(to_vector(special_values(kFloat), kFloat), scalar_type_of<T>);
}

TEST(Casts, EveryFloat16) { check_half_casts<Half>(); }
TEST(Casts, EveryBFloat16) { check_half_casts<BFloat16>(); }

TEST(Casts, EveryPairOfTypes) {
  Random random = seeded("casts");
  for (int pair = 0; pair < kScalarTypes * kScalarTypes; ++pair) {
    const auto from = static_cast<ScalarType>(pair / kScalarTypes), to = static_cast<ScalarType>(pair % kScalarTypes);
    // Integers wrap, but a float that an integer type cannot hold has no defined result.
    const double limit = isDifferentiableType(from) && isIntegralType(to, false) ? 120 : 60'000;
    for (const double high : {2.0, limit}) {
      const Operand range = between(isDifferentiableType(from) && to == kByte ? 0 : -high, high);
      for (const Strides strides : {Strides::kContiguous, Strides::kTransposed, Strides::kSliced}) {
        expect_cast(draw(random, range, {37, 41}, from, high == 2), to, strides);
      }
    }
    if (isDifferentiableType(from) && !isIntegralType(to, false)) {
      expect_cast(to_vector(special_values(from), from), to);
    }
  }
}

TEST(Products, MatchANaiveLoopAtOddShapes) {
  Random random = seeded("products");
  const std::array types{kFloat,    kFloat, kFloat,        kDouble,        kDouble,
                         kBFloat16, kHalf,  kComplexFloat, kComplexDouble, kInt};
  // Mostly small, so that every tile's edge is met, and sometimes large enough for threads and libraries.
  const auto size = [&] { return static_cast<int64_t>(std::exp2(uniform(random, 0, 8))); };
  for (size_t round = 0; round < 800; ++round) {
    const ScalarType type = types[round % types.size()];
    const int64_t rows = size(), inner = size(), columns = size();
    const auto batch = static_cast<int64_t>(random() % 2 == 0 ? 1 : 2 + random() % 3);
    const Array x = draw(random, values(), {random() % 4 == 0 ? 1 : batch, rows, inner}, type);
    const Array y = draw(random, values(), {random() % 4 == 0 ? 1 : batch, inner, columns}, type);
    const auto lay_out = [&](const Array& array) {
      const Tensor tensor = to_tensor(array, kDistinctStrides[random() % 3]);
      return random() % 3 == 0 ? tensor.mT().contiguous().mT() : tensor;
    };
    Array expected = ARRAY((std::max(x.shape[0], y.shape[0]), rows, columns), [&] {
      const Number* row = &x.values[x.offset(i % x.shape[0], j, 0, 0)];
      const Number* column = &y.values[y.offset(i % y.shape[0], 0, k, 0)];
      Number sum = 0;
      for (int64_t p = 0; p < inner; ++p) sum += row[p] * column[p * columns];
      return sum;
    }());
    expected.type = type;
    const Tensor left = lay_out(x), right = lay_out(y);
    explain([&] { return str(describe({x, y}), " with strides ", left.strides(), ' ', right.strides()); },
            [&] { expect_close({matmul(left, right)}, {expected}); });
  }
}

}  // namespace
}  // namespace wick::testing
