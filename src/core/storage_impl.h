#pragma once

#include "wick/core/ref_count.h"
#include "wick/core/storage.h"

namespace wick {

/// It starts a pooled block, which may go on to hold a tensor header and then the data. Such a header holds a weak
/// reference, so the block lasts until both are done.
struct alignas(64) StorageImpl {
  detail::RefCount count;
  char* data = nullptr;
  size_t nbytes = 0;
  /// Null for wrapped memory.
  Allocator* allocator = nullptr;
  Deleter* deleter = nullptr;
  uint32_t block_bytes = sizeof(StorageImpl);
  /// Counts writes in place.
  std::atomic<uint32_t> version = 0;
  ScalarType dtype = ScalarType::Undefined;
  Device device = kCPU;
  bool data_in_block = false;
  /// A raw pointer has been handed out, so the program may use the memory at any time.
  std::atomic<bool> escaped = false;

  char* escape() {
    if (!escaped.load(std::memory_order_relaxed)) escaped.store(true, std::memory_order_relaxed);
    return data;
  }
  /// Moves the data to larger memory, if `bytes` do not fit.
  void reserve(const char* op, size_t bytes, void (*copy)(StorageImpl& from, void* to));
  void release() noexcept;
  void release_block() noexcept;
};

/// The allocator that `SetAllocator` chose for the CPU. While it is null, small data shares its header's block.
extern std::atomic<Allocator*> chosen_host_allocator;
extern Allocator* const pooled_allocator;

/// `count * element_size`, or an error that names `op`.
size_t checked_bytes(const char* op, int64_t count, ScalarType type);

}  // namespace wick
