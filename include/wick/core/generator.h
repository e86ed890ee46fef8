#pragma once

#include <cstdint>
#include <memory>

#include "wick/core/device.h"

namespace wick {

class Tensor;

/// A handle to a Philox4x32-10 stream: a seed and a position. Copies share it, and any thread may draw from it.
/// One seed gives the same values at any thread count.
class Generator {
 public:
  static constexpr uint64_t kDefaultSeed = 67280421310721;

  /// Where a draw starts. Each step of `offset` is four 32-bit words.
  struct Position {
    uint64_t seed;
    uint64_t offset;
  };

  explicit Generator(uint64_t seed = kDefaultSeed, Device device = kCPU);

  /// Also returns to the start of the stream.
  void set_current_seed(uint64_t seed);
  uint64_t current_seed() const;
  /// Seeds from the system's entropy, and returns the seed.
  uint64_t seed();
  uint64_t get_offset() const;
  void set_offset(uint64_t offset);
  /// The seed and the position, as 16 bytes.
  Tensor get_state() const;
  void set_state(const Tensor& state);
  Device device() const;
  Generator clone() const;
  bool operator==(const Generator&) const = default;

  /// Takes `steps` steps of the stream for the caller alone.
  Position advance(uint64_t steps) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The generator that ops on `device` use when they are given none.
Generator default_generator(Device device = kCPU);
/// Seeds the default generator of every device.
void manual_seed(uint64_t seed);

namespace cuda {
void manual_seed(uint64_t seed);
void manual_seed_all(uint64_t seed);
}  // namespace cuda

namespace detail {
inline Generator createCPUGenerator(uint64_t seed = Generator::kDefaultSeed) { return Generator(seed); }
inline Generator getDefaultCPUGenerator() { return default_generator(); }
}  // namespace detail

class CPUGeneratorImpl;
template <class Impl>
Generator make_generator(uint64_t seed = Generator::kDefaultSeed) {
  return Generator(seed);
}

}  // namespace wick
