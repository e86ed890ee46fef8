#pragma once

#include "wick/core/scalar_type.h"

namespace wick {

/// A number on the host: a bool, an int64, a double or a complex double.
class Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  template <std::integral T>
  constexpr Scalar(T value) : integer_(static_cast<int64_t>(value)), type_(std::is_same_v<T, bool> ? kBool : kLong) {}
  template <std::floating_point T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)), type_(kDouble) {}
  template <int ExponentBits>
  constexpr Scalar(Float16<ExponentBits> value) : Scalar(static_cast<float>(value)) {}
  template <class T>
  constexpr Scalar(complex<T> value) : real_(value.real()), imaginary_(value.imag()), type_(kComplexDouble) {}

  ScalarType type() const { return type_; }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isIntegral(bool include_bool) const { return isIntegralType(type_, include_bool); }
  bool isComplex() const { return type_ == kComplexDouble; }
  bool isBoolean() const { return type_ == kBool; }

  /// Whether `type` holds the value without overflow. Rounding is allowed.
  bool fits(ScalarType type) const;
  /// The value as `T`. Throws if it does not fit.
  template <class T>
  T to() const {
    if constexpr (std::is_integral_v<T> && !requires { CppTypeToScalarType<T>::value; }) {
      return static_cast<T>(to<int64_t>());
    } else {
      check_fits("to", scalar_type_of<T>);
      return unchecked_to<T>();
    }
  }
  template <class T>
  T unchecked_to() const {
    if constexpr (isComplexType(scalar_type_of<T>)) {
      return T(unchecked_to<typename T::value_type>(), static_cast<typename T::value_type>(imaginary_));
    } else {
      if (std::is_same_v<T, bool> && imaginary_ != 0) return static_cast<T>(1);
      return isIntegral(true) ? static_cast<T>(integer_) : static_cast<T>(real_);
    }
  }
  void check_fits(const char* op, ScalarType type) const;
#define WICK_CONVERSION(T, name) \
  T to##name() const { return to<T>(); }
  WICK_FOR_EACH_SCALAR_TYPE(WICK_CONVERSION)
#undef WICK_CONVERSION

  bool equal(const Scalar& other) const {
    return unchecked_to<complex<double>>() == other.unchecked_to<complex<double>>();
  }
  Scalar operator-() const;
  Scalar conj() const;

 private:
  union {
    int64_t integer_;
    double real_;
  };
  double imaginary_ = 0;
  ScalarType type_;
};

std::ostream& operator<<(std::ostream& out, const Scalar& value);

}  // namespace wick
