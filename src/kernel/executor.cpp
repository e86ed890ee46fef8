#include "kernel/executor.h"

namespace wick::kernel {
namespace {

std::array<std::atomic<Executor& (*)(DeviceIndex)>, kDeviceTypes> finders;

}  // namespace

void register_executors(DeviceType type, Executor& (*find)(DeviceIndex)) { finders[static_cast<size_t>(type)] = find; }

Executor& device_executor(Device device) {
  const auto find = finders[static_cast<size_t>(device.type())].load();
  WICK_CHECK(find != nullptr, "device: nothing can run on ", device);
  return find(device.index());
}

}  // namespace wick::kernel
