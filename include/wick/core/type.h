#pragma once

#include "wick/core/options.h"

namespace wick {

class Tensor;

enum class Backend : int8_t { CPU, CUDA, PrivateUse1, SparseCPU, SparseCUDA };
Backend backend_of(DeviceType device, Layout layout = kStrided);
DeviceType backendToDeviceType(Backend backend);
const char* toString(Backend backend);
std::ostream& operator<<(std::ostream& out, Backend backend);

/// A backend, a scalar type, and whether autograd may track tensors of this type. Get one from `get_type`.
class Type {
 public:
  Backend backend() const { return backend_; }
  ScalarType scalar_type() const { return scalar_type_; }
  ScalarType scalarType() const { return scalar_type_; }
  bool is_variable() const { return is_variable_; }
  DeviceType device_type() const { return backendToDeviceType(backend_); }
  bool is_cuda() const { return device_type() == kCUDA; }
  bool is_sparse() const { return backend_ == Backend::SparseCPU || backend_ == Backend::SparseCUDA; }
  Layout layout() const { return is_sparse() ? kSparse : kStrided; }
  /// For example "CPUFloatType".
  std::string toString() const;

  TensorOptions options() const;
  operator TensorOptions() const { return options(); }
  bool operator==(const Type&) const = default;

  /// A new contiguous tensor of this type with the values of `src`, on `to_device` or else the current device.
  /// The gradient returns to the type and device of `src`.
  Tensor copy(const Tensor& src, bool non_blocking = false, optional<Device> to_device = {}) const;

 private:
  friend Type get_type(Backend, ScalarType, bool);
  Type(Backend backend, ScalarType scalar_type, bool is_variable)
      : backend_(backend), scalar_type_(scalar_type), is_variable_(is_variable) {}

  Backend backend_;
  ScalarType scalar_type_;
  bool is_variable_;
};

Type get_type(Backend backend, ScalarType scalar_type, bool is_variable = false);
Type get_variable_type(Backend backend, ScalarType scalar_type);
Type get_variable_type_from_base_type(const Type& type);
std::ostream& operator<<(std::ostream& out, const Type& type);

}  // namespace wick
