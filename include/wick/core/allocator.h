#pragma once

#include <cstddef>

#include "wick/core/device.h"

namespace wick {

/// A source of memory for storages. It must outlive them, and any thread may call it.
class Allocator {
 public:
  virtual ~Allocator() = default;
  /// Memory aligned to at least 16 bytes, or an exception. `bytes` is never 0.
  virtual void* allocate(size_t bytes, Device device) = 0;
  virtual void deallocate(void* data, size_t bytes, Device device) noexcept = 0;
};

Allocator* GetAllocator(DeviceType type);
/// New storages on this type of device come from `allocator`. Null restores the default.
void SetAllocator(DeviceType type, Allocator* allocator);

/// Returns the host memory that wick has cached to the system: the shared cache and this thread's.
void empty_host_cache();

}  // namespace wick
