#include <array>
#include <memory>

#include "core/pool.h"
#include "core/runtime.h"
#include "core/storage_impl.h"

namespace wick {
namespace {

class PooledAllocator : public Allocator {
 public:
  void* allocate(size_t bytes, Device /*device*/) override { return pool::allocate(bytes); }
  void deallocate(void* data, size_t bytes, Device /*device*/) noexcept override { pool::free(data, bytes); }
};

// Never destroyed, since static tensors may outlive it.
union Immortal {
  constexpr Immortal() : allocator() {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default)
  PooledAllocator allocator;
};
constinit Immortal pooled;

std::array<std::atomic<Allocator*>, kDeviceTypes> chosen_device_allocators;

std::atomic<Allocator*>& chosen_allocator(DeviceType type) {
  return type == kCPU ? chosen_host_allocator : chosen_device_allocators[static_cast<size_t>(type)];
}

StorageImpl* make_storage(ScalarType type, Device device) {
  return new (pool::allocate(sizeof(StorageImpl)))
      StorageImpl{.count = detail::RefCount(), .dtype = type, .device = device};
}

void free_data(StorageImpl& storage) {
  if (storage.allocator != nullptr && storage.nbytes > 0 && !storage.data_in_block) {
    storage.allocator->deallocate(storage.data, storage.nbytes, storage.device);
  }
}

}  // namespace

std::atomic<Allocator*> chosen_host_allocator;
constinit Allocator* const pooled_allocator = &pooled.allocator;

Allocator* GetAllocator(DeviceType type) {
  if (Allocator* chosen = chosen_allocator(type)) return chosen;
  return type == kCPU ? pooled_allocator : &runtime(type);
}

void SetAllocator(DeviceType type, Allocator* allocator) {
  chosen_allocator(type) = allocator == pooled_allocator ? nullptr : allocator;
}

size_t checked_bytes(const char* op, int64_t count, ScalarType type) {
  WICK_CHECK_TYPE(type != ScalarType::Undefined, op, ": the scalar type is undefined");
  int64_t bytes = 0;
  WICK_CHECK_VALUE(count >= 0 && !__builtin_mul_overflow(count, elementSize(type), &bytes), op, ": ", count,
                   " elements of ", type, " cannot be held in memory");
  return bytes;
}

void StorageImpl::reserve(const char* op, size_t bytes, void (*copy)(StorageImpl& from, void* to)) {
  if (bytes <= nbytes) return;
  WICK_CHECK(allocator != nullptr, op, ": wrapped memory of ", nbytes, " bytes cannot grow to ", bytes);
  const auto undo = [&](void* unused) { allocator->deallocate(unused, bytes, device); };
  std::unique_ptr<void, decltype(undo)> larger(allocator->allocate(bytes, device), undo);
  if (nbytes > 0) copy(*this, larger.get());
  free_data(*this);
  data = static_cast<char*>(larger.release());
  nbytes = bytes;
  data_in_block = false;
}

void StorageImpl::release() noexcept {
  if (!count.release()) return;
  free_data(*this);
  if (deleter != nullptr) {
    (*deleter)(data);
    delete deleter;
  }
  release_block();
}

void StorageImpl::release_block() noexcept {
  if (count.release_weak()) pool::free(this, block_bytes);
}

Storage::Storage(ScalarType type, int64_t size, Device device, Allocator* allocator) : Storage() {
  const size_t bytes = checked_bytes("Storage", size, type);
  impl_ = make_storage(type, resolve(device));
  impl_->allocator = allocator != nullptr ? allocator : GetAllocator(device.type());
  impl_->reserve("Storage", bytes, nullptr);
}

Storage::Storage(ScalarType type, void* data, int64_t size, Deleter deleter, Device device) : Storage() {
  const size_t bytes = checked_bytes("Storage", size, type);
  WICK_CHECK_VALUE(data != nullptr || size == 0, "Storage: the pointer to ", size, " elements is null");
  WICK_CHECK_VALUE(reinterpret_cast<uintptr_t>(data) % elementSize(toRealValueType(type)) == 0, "Storage: address ",
                   data, " is not aligned for ", type);
  impl_ = make_storage(type, resolve(device));
  impl_->data = static_cast<char*>(data);
  impl_->nbytes = bytes;
  impl_->escaped = true;
  if (deleter) impl_->deleter = new Deleter(std::move(deleter));
}

Storage::Storage(StorageImpl* shared) : impl_(shared) {
  if (impl_ != nullptr) impl_->count.retain();
}

Storage::~Storage() {
  if (impl_ != nullptr) impl_->release();
}

StorageImpl& Storage::impl() const {
  WICK_CHECK(impl_ != nullptr, "Storage: the storage is undefined");
  return *impl_;
}

ScalarType Storage::scalar_type() const { return impl().dtype; }
Device Storage::device() const { return impl().device; }
int64_t Storage::size() const { return static_cast<int64_t>(nbytes() / elementSize(scalar_type())); }
size_t Storage::nbytes() const { return impl().nbytes; }
bool Storage::resizable() const { return impl().allocator != nullptr; }
void* Storage::mutable_data() const { return impl().escape(); }
size_t Storage::use_count() const { return impl_ == nullptr ? 0 : impl_->count.strong(); }

}  // namespace wick
