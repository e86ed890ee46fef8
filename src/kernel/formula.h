#pragma once

#include <numbers>

#include "wick/core/scalar_type.h"

namespace wick::kernel {

/// The types that a formula takes, and the type that it gives.
struct Domain {
  enum Flag : uint8_t {
    kBools = 1,
    kInts = 2,
    kFloat = 4,
    kComplex = 8,
    /// Bools and integers become the default floating type.
    kPromotes = 16,
    kGivesBool = 32,
    kGivesReal = 64,
  };
  uint8_t flags;

  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool computes_in(ScalarType type) const {
    return has(isFloatingType(type) ? kFloat : isComplexType(type) ? kComplex : type == kBool ? kBools : kInts);
  }
};

inline constexpr Domain kIntegers{Domain::kInts};
inline constexpr Domain kBits{Domain::kBools | Domain::kInts};
inline constexpr Domain kReals{Domain::kInts | Domain::kFloat};
inline constexpr Domain kOrdered{kReals.flags | Domain::kBools};
inline constexpr Domain kNumbers{kReals.flags | Domain::kComplex};
inline constexpr Domain kAny{kNumbers.flags | Domain::kBools};
inline constexpr Domain kOnlyFloats{Domain::kFloat};
inline constexpr Domain kInexact{Domain::kFloat | Domain::kComplex};
inline constexpr Domain kFloats{kOnlyFloats.flags | Domain::kPromotes};
inline constexpr Domain kAnalytic{kInexact.flags | Domain::kPromotes};
inline constexpr Domain kMagnitude{kNumbers.flags | Domain::kGivesReal};
inline constexpr Domain kPhase{kAnalytic.flags | Domain::kGivesReal};
inline constexpr Domain kComparison{kOrdered.flags | Domain::kGivesBool};
inline constexpr Domain kTest{kAny.flags | Domain::kGivesBool};

enum class Op : uint8_t {
#define WICK_FORMULA(name, ...) name,
#include "kernel/formulas.inc"
};

struct Formula {
  const char* name;
  int operands;
  Domain domain;
};

inline constexpr Formula kFormulas[] = {
#define WICK_FORMULA(name, operands, domain, ...) {#name, operands, domain},
#include "kernel/formulas.inc"
};
inline constexpr size_t kOps = std::size(kFormulas);
inline constexpr int kMaxArity = 4;

constexpr const Formula& formula(Op op) { return kFormulas[static_cast<size_t>(op)]; }

/// The constants that formulas name.
inline namespace constants {
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kPi = std::numbers::pi, kLn2 = std::numbers::ln2, kLn10 = std::numbers::ln10;
inline constexpr double kTwoOverSqrtPi = 2 * std::numbers::inv_sqrtpi;
/// The standard normal density at 0.
inline constexpr double kNormalPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
/// GELU's tanh approximation is x * logistic(kGeluLinear * x + kGeluCubic * x^3).
inline constexpr double kGeluLinear = 4 * kNormalPeak, kGeluCubic = 0.044715 * kGeluLinear;
inline constexpr double kSeluAlpha = 1.6732632423543772, kSeluScale = 1.0507009873554805;
}  // namespace constants

}  // namespace wick::kernel
