#pragma once

#include <atomic>
#include <cstdint>

namespace wick::detail {

/// Strong and weak counts in one word, so that a sole owner finds out with one plain load.
/// The object lives while it has a strong reference, and its memory while it has either kind.
class RefCount {
 public:
  constexpr explicit RefCount(uint32_t weak = 0) : bits_(kStrong + (weak + 1) * kWeak) {}

  void retain() { bits_.fetch_add(kStrong, std::memory_order_relaxed); }
  void retain_weak() { bits_.fetch_add(kWeak, std::memory_order_relaxed); }
  /// Turns a weak reference into a strong one too, unless the object is gone.
  bool try_retain() {
    uint64_t bits = bits_.load(std::memory_order_relaxed);
    while (static_cast<uint32_t>(bits) != 0) {
      if (bits_.compare_exchange_weak(bits, bits + kStrong, std::memory_order_acquire)) return true;
    }
    return false;
  }
  /// True for the last strong reference: destroy the object, and then call `release_weak`.
  bool release() {
    if (!is(1, 0)) return static_cast<uint32_t>(bits_.fetch_sub(kStrong, std::memory_order_acq_rel)) == 1;
    bits_.store(kWeak, std::memory_order_relaxed);
    return true;
  }
  /// True when the memory is to be freed.
  bool release_weak() {
    return bits_.load(std::memory_order_acquire) == kWeak || bits_.fetch_sub(kWeak, std::memory_order_acq_rel) == kWeak;
  }

  bool is(uint32_t strong, uint32_t weak) const {
    return bits_.load(std::memory_order_acquire) == strong * kStrong + (weak + 1) * kWeak;
  }
  uint32_t strong() const { return static_cast<uint32_t>(bits_.load(std::memory_order_acquire)); }

 private:
  // The strong references together hold one weak one.
  static constexpr uint64_t kStrong = 1, kWeak = uint64_t{1} << 32;
  std::atomic<uint64_t> bits_;
};

}  // namespace wick::detail
