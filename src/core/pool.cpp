#include "core/pool.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "wick/core/allocator.h"
#include "wick/core/error.h"

namespace wick::pool {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLargestBlock = size_t{1} << 47;

void* system_allocate(size_t bytes) {
  if (!kCaching || bytes < kHugePage) {
    void* block = nullptr;
    return posix_memalign(&block, kAlignment, bytes) == 0 ? block : nullptr;
  }
  void* mapped = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* block = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(block + bytes, kHugePage - lead);
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void system_free(void* block, size_t bytes) {
  if (!kCaching || bytes < kHugePage) {
    std::free(block);
  } else {
    munmap(block, bytes);
  }
}

/// Large blocks. What is cached and what is in use together stay near the most that was ever in use.
class SharedCache {
 public:
  void* take(size_t index) {
    const std::scoped_lock lock(mutex);
    const size_t bytes = class_bytes(index);
    last_used_[index] = ++clock_;
    void* block = pop(index);
    if (block == nullptr) {
      const size_t wanted = used_ + bytes, peak = std::max(peak_, wanted);
      shrink_to(peak + peak / 4 + kSlack - wanted);
      block = system_allocate(bytes);
    }
    if (block != nullptr) peak_ = std::max(peak_, used_ += bytes);
    return block;
  }

  void give(void* block, size_t index) {
    const std::scoped_lock lock(mutex);
    used_ -= class_bytes(index);
    cached_ += class_bytes(index);
    lists_[index] = new (block) FreeBlock{lists_[index]};
    shrink_to(kCap);
  }

  void clear() {
    const std::scoped_lock lock(mutex);
    shrink_to(0);
    peak_ = used_;
  }

  std::mutex mutex;

 private:
  static constexpr size_t kClasses = size_class(kLargestBlock) + 1;
  static constexpr size_t kCap = size_t{2} << 30, kSlack = size_t{48} << 20;

  void* pop(size_t index) {
    FreeBlock* block = lists_[index];
    if (block == nullptr) return nullptr;
    lists_[index] = block->next;
    cached_ -= class_bytes(index);
    return block;
  }

  void shrink_to(size_t bytes) {
    while (cached_ > bytes) {
      size_t stalest = kClasses;
      for (size_t i = 0; i < kClasses; ++i) {
        if (lists_[i] != nullptr && (stalest == kClasses || last_used_[i] < last_used_[stalest])) stalest = i;
      }
      system_free(pop(stalest), class_bytes(stalest));
    }
  }

  FreeBlock* lists_[kClasses] = {};
  uint64_t last_used_[kClasses] = {};
  uint64_t clock_ = 0;
  size_t used_ = 0, cached_ = 0, peak_ = 0;
};

constinit SharedCache shared;
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { shared.mutex.lock(); }, [] { shared.mutex.unlock(); }, [] { shared.mutex.unlock(); });

void drain(ThreadCache& cache) {
  for (FreeBlock*& list : cache.lists) {
    while (list != nullptr) std::free(std::exchange(list, list->next));
  }
  cache.bytes = 0;
}

struct OwnedCache : ThreadCache {
  ~OwnedCache() {
    drain(*this);
    this_thread.cache = nullptr;
    this_thread.exiting = true;
  }
};

void* allocate_small(size_t index) {
  if (this_thread.cache == nullptr && !this_thread.exiting) {
    thread_local OwnedCache cache;
    this_thread.cache = &cache;
  } else if (this_thread.cache != nullptr && this_thread.cache->bytes > kThreadCacheCap * 7 / 8) {
    drain(*this_thread.cache);  // a full cache that misses holds sizes that are no longer wanted
  }
  return system_allocate(class_bytes(index));
}

void* try_allocate(size_t bytes) {
  if (bytes > kLargestBlock) return nullptr;
  if (!kCaching) return system_allocate(bytes);
  return bytes <= kLargestSmall ? allocate_small(size_class(bytes)) : shared.take(size_class(bytes));
}

}  // namespace

void* allocate_slowly(size_t bytes) {
  void* block = try_allocate(bytes);
  if (block != nullptr) return block;
  empty_host_cache();
  block = try_allocate(bytes);
  WICK_CHECK_AS(OutOfMemoryError, block != nullptr, "allocate: out of host memory for ", bytes, " bytes");
  return block;
}

void free_slowly(void* block, size_t bytes) noexcept {
  if (kCaching && bytes > kLargestSmall) {
    shared.give(block, size_class(bytes));
  } else {
    std::free(block);
  }
}

}  // namespace wick::pool

void wick::empty_host_cache() {
  pool::shared.clear();
  if (this_thread.cache != nullptr) pool::drain(*this_thread.cache);
}
