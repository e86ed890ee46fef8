#pragma once

#include "wick/core/allocator.h"

namespace wick {

/// What the core needs from a type of device other than the CPU. It is also that type's default allocator.
class DeviceRuntime : public Allocator {
 public:
  virtual int device_count() const = 0;
  /// The current device is a setting of each thread.
  virtual DeviceIndex current_index() const = 0;
  virtual void set_current_index(DeviceIndex index) = 0;
  virtual void synchronize(DeviceIndex index) = 0;
};

/// `runtime` must stay alive until the program ends.
void register_runtime(DeviceType type, DeviceRuntime* runtime);
/// Throws, saying what is missing, if there is none.
DeviceRuntime& runtime(DeviceType type);

/// The form of `device` that tensors hold: no index for the CPU, and an existing one for the rest.
Device resolve(Device device);

}  // namespace wick
