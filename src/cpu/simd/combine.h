// The ways of combining, for single values.
#pragma once

#include <cmath>

#include "kernel/executor.h"

namespace wick::cpu {

/// The type that running sums and products of T are kept in.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, int64_t,
                                std::conditional_t<isComplexType(scalar_type_of<T>), complex<double>, double>>;

template <kernel::Combine How, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if constexpr (How == kernel::Combine::kSum || How == kernel::Combine::kProduct) {
    return T(How == kernel::Combine::kSum ? 0 : 1);
  } else if constexpr (Limits::has_infinity) {
    return How == kernel::Combine::kMin ? Limits::infinity() : -Limits::infinity();
  } else {
    return How == kernel::Combine::kMin ? Limits::max() : Limits::lowest();
  }
}

/// Whether `candidate` displaces `best` as the largest (kMax) or smallest (kMin). The first NaN beats everything.
template <kernel::Combine How, class T>
[[gnu::always_inline]] inline bool beats(T candidate, T best) {
  return (best == best) & !(How == kernel::Combine::kMax ? candidate <= best : candidate >= best);
}

template <kernel::Combine How, class T>
[[gnu::always_inline]] inline T combine(T a, T b) {
  using enum kernel::Combine;
  if constexpr (How == kReplace) {
    return b;
  } else if constexpr (How == kSum) {
    return static_cast<T>(a + b);
  } else if constexpr (How == kProduct && std::is_same_v<T, bool>) {
    return a && b;
  } else if constexpr (How == kProduct) {
    return static_cast<T>(a * b);
  } else if constexpr (How == kLogSumExp) {
    return a == b ? a + kernel::kLn2 : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  } else {
    return beats<How>(b, a) ? b : a;
  }
}

}  // namespace wick::cpu
