#pragma once

#include "wick/core/array_ref.h"
#include "wick/core/device.h"
#include "wick/core/scalar_type.h"

namespace wick {

enum class Layout : int8_t { Strided, Sparse };
inline constexpr Layout kStrided = Layout::Strided, kSparse = Layout::Sparse;
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
std::ostream& operator<<(std::ostream& out, Layout layout);
std::ostream& operator<<(std::ostream& out, MemoryFormat format);

/// How to make a tensor. Each setter returns a changed copy, and what is not set is left to the op.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType type) : dtype_(type) {}
  TensorOptions(TypeMeta type) : dtype_(type) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type) : device_(type) {}
  TensorOptions(DeviceType type, int64_t index) : device_(Device(type, index)) {}
  TensorOptions(const std::string& device) : device_(Device(device)) {}
  /// A template, so that a literal 0 is not taken for a name.
  template <std::same_as<char> Char>
  TensorOptions(const Char* device) : device_(Device(device)) {}
  TensorOptions(Layout layout) : layout_(layout) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}

  [[nodiscard]] TensorOptions dtype(optional<ScalarType> type) const { return with(&TensorOptions::dtype_, type); }
  template <class T>
  [[nodiscard]] TensorOptions dtype() const {
    return dtype(scalar_type_of<T>);
  }
  [[nodiscard]] TensorOptions device(optional<Device> device) const { return with(&TensorOptions::device_, device); }
  [[nodiscard]] TensorOptions device(const char* name) const { return device(Device(name)); }
  [[nodiscard]] TensorOptions device(DeviceType type, int64_t index) const { return device(Device(type, index)); }
  [[nodiscard]] TensorOptions layout(optional<Layout> layout) const { return with(&TensorOptions::layout_, layout); }
  [[nodiscard]] TensorOptions memory_format(optional<MemoryFormat> format) const {
    return with(&TensorOptions::memory_format_, format);
  }
  [[nodiscard]] TensorOptions requires_grad(bool on) const { return with(&TensorOptions::requires_grad_, on); }
  [[nodiscard]] TensorOptions pinned_memory(bool on) const { return with(&TensorOptions::pinned_memory_, on); }
  /// False makes a tensor that autograd may never track, as a base `Type` does.
  [[nodiscard]] TensorOptions is_variable(bool on) const { return with(&TensorOptions::is_variable_, on); }

  TypeMeta dtype() const { return dtype_ ? TypeMeta(*dtype_) : get_default_dtype(); }
  Device device() const { return device_.value_or(kCPU); }
  Layout layout() const { return layout_.value_or(kStrided); }
  bool requires_grad() const { return requires_grad_; }
  bool pinned_memory() const { return pinned_memory_; }
  bool is_variable() const { return is_variable_; }

  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  bool has_layout() const { return layout_.has_value(); }
  optional<ScalarType> dtype_opt() const { return dtype_; }
  optional<Device> device_opt() const { return device_; }
  optional<MemoryFormat> memory_format_opt() const { return memory_format_; }

 private:
  template <class Field>
  TensorOptions with(Field TensorOptions::* field, Field value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  optional<ScalarType> dtype_;
  optional<Device> device_;
  optional<Layout> layout_;
  optional<MemoryFormat> memory_format_;
  bool requires_grad_ = false;
  bool pinned_memory_ = false;
  bool is_variable_ = true;
};
std::ostream& operator<<(std::ostream& out, const TensorOptions& options);

inline TensorOptions dtype(ScalarType type) { return type; }
template <class T>
TensorOptions dtype() {
  return scalar_type_of<T>;
}
inline TensorOptions device(Device device) { return device; }
inline TensorOptions layout(Layout layout) { return layout; }
inline TensorOptions requires_grad(bool on = true) { return TensorOptions().requires_grad(on); }

}  // namespace wick
