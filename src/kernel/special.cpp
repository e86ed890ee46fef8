#include "kernel/special.h"

#include <cmath>

#include "kernel/formula.h"

namespace wick::kernel {
namespace {

/// B(2k) / (2k)!, for k from 1.
constexpr double kBernoulli[] = {1.0 / 12,          -1.0 / 720,
                                 1.0 / 30240,       -1.0 / 1209600,
                                 1.0 / 47900160,    -691.0 / 1307674368000,
                                 1.0 / 74724249600, -3617.0 / 10670622842880000};

double integer_power(double x, int64_t n) {
  double result = 1;
  for (; n > 0; n /= 2, x *= x) result *= n % 2 == 1 ? x : 1;
  return result;
}

/// The sum of (x + i)^-s over i from 0, by Euler-Maclaurin. For s = 1, where that diverges, it is -digamma(x).
double zeta(int64_t s, double x) {
  double sum = 0;
  for (int i = 0; i < 32 && x < 12 + static_cast<double>(s); ++i) sum += integer_power(1 / x++, s);
  const double first = integer_power(1 / x, s);
  auto order = static_cast<double>(s);
  sum += first / 2 + (s == 1 ? -std::log(x) : first * x / (order - 1));
  double term = first * order / x;
  for (const double coefficient : kBernoulli) {
    sum += coefficient * term;
    term *= (order + 1) * (order + 2) / (x * x);
    order += 2;
  }
  return sum;
}

}  // namespace

double erfinv(double y) {
  const double a = std::abs(y);
  if (!(a < 1) || a == 0) return a == 1 ? y * kInfinity : a == 0 ? y : kNaN;
  // Winitzki's approximation is within 0.2%, and each Halley step cubes the error.
  const double log_gap = std::log1p(-a) + std::log1p(a), shift = 2 / (kPi * 0.147) + log_gap / 2;
  double x = a < 0.01 ? a / kTwoOverSqrtPi : std::sqrt(std::sqrt(shift * shift - log_gap / 0.147) - shift);
  for (int step = 0; step < (a < 0.9 ? 2 : 3); ++step) {
    const double error = a < 0.5 ? std::erf(x) - a : (1 - a) - std::erfc(x);
    x -= error / (kTwoOverSqrtPi * std::exp(-x * x) + x * error);
  }
  return std::copysign(x, y);
}

double polygamma(double x, double n) {
  const auto s = static_cast<int64_t>(n) + 1;
  const double sign = s % 2 == 0 ? 1 : -1, scale = s <= 2 ? sign : sign * std::tgamma(n + 1);
  if (x == kInfinity) return s == 1 ? x : 0;
  if (x > 0 || std::isnan(x)) return scale * zeta(s, x);
  const double fraction = x - std::floor(x);
  if (fraction == 0) return s > 1 ? sign * kInfinity : x == 0 ? std::copysign(kInfinity, -x) : kNaN;
  // The terms with x + i < 0 mirror those from 1 - fraction up to -x.
  return scale * (zeta(s, fraction) + sign * (zeta(s, 1 - fraction) - zeta(s, 1 - x)));
}

}  // namespace wick::kernel
