#include "wick/core/scalar.h"

#include <cmath>

namespace wick {
namespace {

template <class T>
bool real_fits(double value) {
  const auto lowest = static_cast<double>(std::numeric_limits<T>::lowest());
  const auto largest = static_cast<double>(std::numeric_limits<T>::max());
  if constexpr (std::is_integral_v<T>) return std::trunc(value) >= lowest && value < largest + 1;
  return !std::isfinite(value) || std::abs(value) <= largest;
}

}  // namespace

bool Scalar::fits(ScalarType type) const {
  if (type == kBool || type == type_) return true;
  if (imaginary_ != 0 && !isComplexType(type)) return false;
  return visit_type(toRealValueType(type), [&]<class T>() {
    if constexpr (isComplexType(scalar_type_of<T>)) {
      return true;
    } else {
      return real_fits<T>(unchecked_to<double>()) && real_fits<T>(imaginary_);
    }
  });
}

void Scalar::check_fits(const char* op, ScalarType type) const {
  // Like PyTorch, uint8 takes small negative integers, which wrap.
  const bool wraps = type == kByte && type_ == kLong && integer_ < 0 && integer_ >= -255;
  WICK_CHECK_VALUE(fits(type) || wraps, op, ": ", *this, " cannot be converted to ", type, " without overflow");
}

Scalar Scalar::operator-() const {
  WICK_CHECK_TYPE(!isBoolean(), "neg: a bool cannot be negated");
  if (isComplex()) return -unchecked_to<complex<double>>();
  return isFloatingPoint() ? Scalar(-real_) : Scalar(0 - static_cast<uint64_t>(integer_));
}

Scalar Scalar::conj() const { return isComplex() ? Scalar(std::conj(unchecked_to<complex<double>>())) : *this; }

std::ostream& operator<<(std::ostream& out, const Scalar& value) {
  if (value.isComplex()) return out << value.unchecked_to<complex<double>>();
  if (value.isBoolean()) return out << (value.unchecked_to<bool>() ? "true" : "false");
  return value.isFloatingPoint() ? out << value.unchecked_to<double>() : out << value.unchecked_to<int64_t>();
}

}  // namespace wick
