#pragma once

#include <functional>

#include "wick/core/allocator.h"
#include "wick/core/type.h"

namespace wick {

struct StorageImpl;
using Deleter = std::function<void(void*)>;

/// A counted handle to memory that knows the scalar type it was made with and its device. Views share one.
class Storage {
 public:
  Storage() = default;
  /// `size` uninitialised elements, from `allocator` or else the device's own.
  Storage(ScalarType type, int64_t size, Device device = kCPU, Allocator* allocator = nullptr);
  /// Wraps `size` elements at `data`. They cannot grow. `deleter` runs once, after the last view has gone.
  Storage(ScalarType type, void* data, int64_t size, Deleter deleter = {}, Device device = kCPU);
  explicit Storage(StorageImpl* shared);
  Storage(const Storage& other) : Storage(other.impl_) {}
  Storage(Storage&& other) noexcept : impl_(std::exchange(other.impl_, nullptr)) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(impl_, other.impl_);
    return *this;
  }
  ~Storage();

  explicit operator bool() const { return impl_ != nullptr; }
  ScalarType scalar_type() const;
  Device device() const;
  DeviceType device_type() const { return device().type(); }
  /// Follows from the device, and is never sparse.
  Backend backend() const { return backend_of(device_type()); }
  /// In elements of `scalar_type()`.
  int64_t size() const;
  size_t nbytes() const;
  bool resizable() const;
  const void* data() const { return mutable_data(); }
  void* mutable_data() const;
  size_t use_count() const;
  bool is_alias_of(const Storage& other) const { return impl_ == other.impl_; }

  /// Throws for a default-constructed handle.
  StorageImpl& impl() const;

 private:
  StorageImpl* impl_ = nullptr;
};

}  // namespace wick
