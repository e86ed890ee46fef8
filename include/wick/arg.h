#pragma once

#include <utility>

/// Declares an option: a private field `name_`, a getter, and a setter that chains. A default may follow, as in
/// `WICK_ARG(double, momentum) = 0.9;`.
#define WICK_ARG(T, name)                            \
 public:                                             \
  auto name(const T& new_value) -> decltype(*this) { \
    name##_ = new_value;                             \
    return *this;                                    \
  }                                                  \
  auto name(T&& new_value) -> decltype(*this) {      \
    name##_ = std::move(new_value);                  \
    return *this;                                    \
  }                                                  \
  const T& name() const noexcept { return name##_; } \
  T& name() noexcept { return name##_; }             \
                                                     \
 private:                                            \
  T name##_

#ifndef TORCH_ARG
#define TORCH_ARG(T, name) WICK_ARG(T, name)
#endif
