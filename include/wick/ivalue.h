#pragma once

#include <variant>

#include "wick/tensor.h"

namespace wick {

/// One of a few kinds of value, for `AutogradContext::saved_data` and archives. Asking for another kind throws.
class IValue {
 public:
  IValue() = default;
  IValue(nullopt_t) {}
  IValue(Tensor value) : value_(std::move(value)) {}
  template <std::convertible_to<Scalar> T>
  IValue(T value) : value_(Scalar(value)) {}
  IValue(ScalarType value) : IValue(static_cast<int64_t>(value)) {}
  IValue(Device value) : value_(value) {}
  IValue(std::string value) : value_(std::move(value)) {}
  IValue(const char* value) : value_(std::string(value)) {}
  IValue(IntArrayRef values) : value_(values.vec()) {}
  IValue(std::vector<int64_t> values) : value_(std::move(values)) {}
  IValue(std::vector<double> values) : value_(std::move(values)) {}
  IValue(std::vector<Tensor> values) : value_(std::move(values)) {}
  template <class T>
  IValue(const optional<T>& value) : IValue(value ? IValue(*value) : IValue()) {}

  bool isNone() const { return is<std::monostate>(); }
  bool isTensor() const { return is<Tensor>(); }
  bool isScalar() const { return is<Scalar>(); }
  bool isInt() const { return isScalar() && toScalar().isIntegral(false); }
  bool isDouble() const { return isScalar() && toScalar().isFloatingPoint(); }
  bool isBool() const { return isScalar() && toScalar().isBoolean(); }
  bool isDevice() const { return is<Device>(); }
  bool isString() const { return is<std::string>(); }
  bool isIntList() const { return is<std::vector<int64_t>>(); }
  bool isDoubleList() const { return is<std::vector<double>>(); }
  bool isTensorList() const { return is<std::vector<Tensor>>(); }

  const Tensor& toTensor() const { return get<Tensor>("toTensor"); }
  const Scalar& toScalar() const { return get<Scalar>("toScalar"); }
  int64_t toInt() const { return get<Scalar>("toInt").toLong(); }
  double toDouble() const { return get<Scalar>("toDouble").toDouble(); }
  bool toBool() const { return get<Scalar>("toBool").toBool(); }
  ScalarType toScalarType() const { return static_cast<ScalarType>(toInt()); }
  Device toDevice() const { return get<Device>("toDevice"); }
  const std::string& toStringRef() const { return get<std::string>("toStringRef"); }
  std::string_view toStringView() const { return toStringRef(); }
  std::vector<int64_t> toIntVector() const { return toIntList().vec(); }
  IntArrayRef toIntList() const { return get<std::vector<int64_t>>("toIntList"); }
  std::vector<double> toDoubleVector() const { return get<std::vector<double>>("toDoubleVector"); }
  std::vector<Tensor> toTensorVector() const { return toTensorList().vec(); }
  TensorList toTensorList() const { return get<std::vector<Tensor>>("toTensorList"); }
  template <class T>
  T to() const {
    if constexpr (std::is_arithmetic_v<T>) {
      return toScalar().to<T>();
    } else {
      return get<T>("to");
    }
  }
  template <class T>
  optional<T> toOptional() const {
    return isNone() ? nullopt : optional<T>(to<T>());
  }

 private:
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(value_);
  }
  template <class T>
  const T& get(const char* op) const {
    static constexpr const char* kKinds[] = {"nothing",  "a tensor",           "a number",        "a device",
                                             "a string", "a list of integers", "a list of reals", "a list of tensors"};
    WICK_CHECK_TYPE(is<T>(), op, ": the IValue holds ", kKinds[value_.index()]);
    return *std::get_if<T>(&value_);
  }

  std::variant<std::monostate, Tensor, Scalar, Device, std::string, std::vector<int64_t>, std::vector<double>,
               std::vector<Tensor>>
      value_;
};

}  // namespace wick
