#include "wick/core/generator.h"

#include <cstring>
#include <map>
#include <mutex>
#include <random>

#include "core/header.h"
#include "core/runtime.h"

namespace wick {

struct Generator::State {
  State(uint64_t first_seed, Device owner) : seed(first_seed), device(owner) {}
  std::atomic<uint64_t> seed;
  std::atomic<uint64_t> offset = 0;
  Device device;
};

namespace {

/// The default generators of devices other than the CPU, made on first use.
struct DeviceGenerators {
  Generator get(Device device) {
    const std::scoped_lock lock(mutex);
    return made.try_emplace({device.type(), device.index()}, seeds[static_cast<size_t>(device.type())], device)
        .first->second;
  }
  void seed(DeviceType type, uint64_t value) {
    const std::scoped_lock lock(mutex);
    seeds[static_cast<size_t>(type)] = value;
    for (auto& [key, generator] : made) {
      if (key.first == type) generator.set_current_seed(value);
    }
  }

  std::mutex mutex;
  std::map<std::pair<DeviceType, DeviceIndex>, Generator> made;
  std::vector<uint64_t> seeds = std::vector<uint64_t>(kDeviceTypes, Generator::kDefaultSeed);
};

DeviceGenerators& device_generators() {
  static DeviceGenerators generators;
  return generators;
}

}  // namespace

Generator::Generator(uint64_t seed, Device device) : state_(std::make_shared<State>(seed, device)) {}

void Generator::set_current_seed(uint64_t seed) {
  state_->seed = seed;
  state_->offset = 0;
}

uint64_t Generator::seed() {
  std::random_device entropy;
  set_current_seed(std::uniform_int_distribution<uint64_t>()(entropy));
  return current_seed();
}

uint64_t Generator::current_seed() const { return state_->seed; }
uint64_t Generator::get_offset() const { return state_->offset; }
void Generator::set_offset(uint64_t offset) { state_->offset = offset; }
Device Generator::device() const { return state_->device; }
Generator::Position Generator::advance(uint64_t steps) const { return {state_->seed, state_->offset.fetch_add(steps)}; }

Generator Generator::clone() const {
  Generator copy(current_seed(), device());
  copy.set_offset(get_offset());
  return copy;
}

Tensor Generator::get_state() const {
  const Position position = advance(0);
  Tensor state = allocate("get_state", sizeof position, kByte, kCPU);
  std::memcpy(state.data_ptr(), &position, sizeof position);
  return state;
}

void Generator::set_state(const Tensor& state) {
  Position position{};
  WICK_CHECK_VALUE(
      state.scalar_type() == kByte && state.numel() == sizeof position && state.is_cpu() && state.is_contiguous(),
      "set_state: expected 16 contiguous bytes on the CPU, not ", state.toString(), ' ', state.sizes());
  std::memcpy(&position, state.data_ptr(), sizeof position);
  set_current_seed(position.seed);
  set_offset(position.offset);
}

Generator default_generator(Device device) {
  static const Generator host;
  return device.is_cpu() ? host : device_generators().get(resolve(device));
}

void manual_seed(uint64_t seed) {
  default_generator().set_current_seed(seed);
  for (const DeviceType type : {kCUDA, kPrivateUse1}) device_generators().seed(type, seed);
}

void cuda::manual_seed(uint64_t seed) {
  if (is_available()) default_generator(kCUDA).set_current_seed(seed);
}

void cuda::manual_seed_all(uint64_t seed) { device_generators().seed(kCUDA, seed); }

}  // namespace wick
