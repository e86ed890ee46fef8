#include "wick/core/type.h"

namespace wick {

std::ostream& operator<<(std::ostream& out, Layout layout) {
  return out << (layout == kStrided ? "Strided" : "Sparse");
}

std::ostream& operator<<(std::ostream& out, MemoryFormat format) {
  static constexpr const char* kNames[] = {"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  return out << kNames[static_cast<size_t>(format)];
}

std::ostream& operator<<(std::ostream& out, const TensorOptions& options) {
  const auto origin = [](bool set) { return set ? "" : " (default)"; };
  const optional<MemoryFormat> format = options.memory_format_opt();
  return out << "TensorOptions(dtype=" << options.dtype() << origin(options.has_dtype())
             << ", device=" << options.device() << origin(options.has_device()) << ", layout=" << options.layout()
             << origin(options.has_layout())
             << ", requires_grad=" << (options.requires_grad() ? "true" : "false (default)")
             << ", pinned_memory=" << (options.pinned_memory() ? "true" : "false (default)")
             << ", memory_format=" << (format ? str(*format) : "(nullopt)") << ')';
}

Backend backend_of(DeviceType device, Layout layout) {
  if (layout == kStrided) return static_cast<Backend>(device);
  WICK_CHECK(device != kPrivateUse1, "backend_of: ", device, " has no sparse backend");
  return device == kCPU ? Backend::SparseCPU : Backend::SparseCUDA;
}

DeviceType backendToDeviceType(Backend backend) {
  if (backend == Backend::SparseCPU) return kCPU;
  return backend == Backend::SparseCUDA ? kCUDA : static_cast<DeviceType>(backend);
}

const char* toString(Backend backend) {
  static constexpr const char* kNames[] = {"CPU", "CUDA", "PrivateUse1", "SparseCPU", "SparseCUDA"};
  return kNames[static_cast<size_t>(backend)];
}

std::ostream& operator<<(std::ostream& out, Backend backend) { return out << toString(backend); }

std::string Type::toString() const { return str(backend_, scalar_type_, "Type"); }

TensorOptions Type::options() const {
  return TensorOptions(scalar_type_).device(device_type()).layout(layout()).is_variable(is_variable_);
}

Type get_type(Backend backend, ScalarType scalar_type, bool is_variable) {
  WICK_CHECK_TYPE(scalar_type != ScalarType::Undefined, "get_type: the scalar type is undefined");
  return {backend, scalar_type, is_variable};
}

Type get_variable_type(Backend backend, ScalarType scalar_type) { return get_type(backend, scalar_type, true); }

Type get_variable_type_from_base_type(const Type& type) {
  return get_variable_type(type.backend(), type.scalar_type());
}

std::ostream& operator<<(std::ostream& out, const Type& type) { return out << type.toString(); }

}  // namespace wick
