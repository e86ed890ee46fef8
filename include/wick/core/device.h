#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

namespace wick {

/// `PrivateUse1` is for a device that the program registers itself.
enum class DeviceType : int8_t { CPU, CUDA, PrivateUse1 };
inline constexpr int kDeviceTypes = 3;
inline constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA, kPrivateUse1 = DeviceType::PrivateUse1;
using DeviceIndex = int8_t;

/// A device type and an index. Index -1 stands for the current device of that type.
class Device {
 public:
  using Type = DeviceType;

  constexpr Device(DeviceType type) : type_(type) {}
  Device(DeviceType type, int64_t index);
  /// "cpu", "cuda", "cuda:1" and so on.
  Device(const std::string& name);

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  bool has_index() const { return index_ >= 0; }
  void set_index(DeviceIndex index) { *this = Device(type_, index); }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  std::string str() const;
  bool operator==(const Device&) const = default;

 private:
  DeviceType type_;
  DeviceIndex index_ = -1;
};

std::ostream& operator<<(std::ostream& out, DeviceType type);
std::ostream& operator<<(std::ostream& out, Device device);

/// Makes a device current on this thread, until the guard ends. It does nothing for the CPU.
class DeviceGuard {
 public:
  explicit DeviceGuard(Device device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

  Device original_device() const { return original_; }
  Device current_device() const { return current_; }
  void set_index(DeviceIndex index);

 private:
  Device original_;
  Device current_;
};

/// A `DeviceGuard` that does nothing when it is given no device.
class OptionalDeviceGuard {
 public:
  explicit OptionalDeviceGuard(std::optional<Device> device = {}) {
    if (device) guard_.emplace(*device);
  }

 private:
  std::optional<DeviceGuard> guard_;
};

/// This thread's current device of a type. Throws if there is no such device.
Device current_device(DeviceType type);
int device_count(DeviceType type);

namespace cuda {
bool is_available();
bool cudnn_is_available();
size_t device_count();
/// Waits for all work on a GPU, by default the current one.
void synchronize(int64_t device_index = -1);
}  // namespace cuda

}  // namespace wick
