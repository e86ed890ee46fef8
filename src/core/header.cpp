#include "core/header.h"

#include <algorithm>

#include "core/pool.h"
#include "core/shape.h"

namespace wick {
namespace {

constexpr size_t kHeaderBytes = pool::class_bytes(pool::size_class(sizeof(TensorImpl)));
constexpr size_t kLargestInlineData = 4096;
static_assert(kHeaderBytes == 192, "a tensor header is three cache lines");

void set_rank(TensorImpl& impl, size_t rank) {
  if (rank > TensorImpl::kInlineRank && impl.dims == impl.inline_dims) [[unlikely]] {
    impl.dims = new int64_t[size_t{2} * TensorImpl::kMaxRank];
  }
  impl.rank = static_cast<uint8_t>(rank);
}

void release_memory(TensorImpl* impl) noexcept {
  if (!impl->count.release_weak()) return;
  if (impl->block != nullptr) {
    impl->block->release_block();
  } else {
    pool::free(impl, sizeof(TensorImpl));
  }
}

void describe(TensorImpl& impl, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  const size_t rank = sizes.size();
  set_rank(impl, rank);
  int64_t numel = 1;
  bool contiguous = true;
  for (size_t d = rank; d-- > 0;) {
    impl.dims[d] = sizes[d];
    impl.dims[rank + d] = strides[d];
    contiguous &= sizes[d] == 1 || strides[d] == numel;
    numel *= sizes[d];
  }
  impl.offset = offset;
  impl.numel = numel;
  impl.contiguous = contiguous || numel == 0;
}

}  // namespace

// As in libtorch, an undefined tensor has shape {0}.
constinit TensorImpl detail::undefined_tensor = {.count = RefCount(), .rank = 1, .inline_dims = {0, 1}};

void detail::release(TensorImpl* impl) noexcept {
  if (!impl->count.release()) return;
  if (impl->node != nullptr && impl->node->count.release()) impl->node->dispose();
  if (impl->base != nullptr) release(impl->base);
  delete impl->grad.load(std::memory_order_relaxed);
  if (impl->dims != impl->inline_dims) delete[] impl->dims;
  StorageImpl* storage = impl->storage;
  if (storage == impl->block && storage->data_in_block && impl->count.is(0, 0) && storage->count.is(1, 1)) {
    pool::free(storage, storage->block_bytes);
    return;
  }
  storage->release();
  release_memory(impl);
}

Tensor allocate(const char* op, IntArrayRef sizes, ScalarType type, Device device) {
  // Sizes this modest cannot overflow, so they skip the full checks.
  int64_t numel = 1, bits = 0;
  for (const int64_t size : sizes) {
    numel *= size;
    bits |= size;
  }
  size_t bytes = numel * elementSize(type);
  if (sizes.size() > 4 || (bits >> 14) != 0 || bytes == 0) bytes = checked_bytes(op, checked_numel(op, sizes), type);
  const bool pooled = device.is_cpu() && chosen_host_allocator.load(std::memory_order_relaxed) == nullptr;
  Allocator* allocator = pooled ? pooled_allocator : GetAllocator(device.type());
  const bool in_block = pooled && bytes <= kLargestInlineData;
  const size_t block_bytes = sizeof(StorageImpl) + kHeaderBytes + (in_block ? bytes : 0);

  char* block = static_cast<char*>(pool::allocate(block_bytes));
  auto* storage = new (block) StorageImpl{.count = detail::RefCount(1),
                                          .data = in_block ? block + sizeof(StorageImpl) + kHeaderBytes : nullptr,
                                          .nbytes = in_block ? bytes : 0,
                                          .allocator = allocator,
                                          .block_bytes = static_cast<uint32_t>(block_bytes),
                                          .dtype = type,
                                          .device = device,
                                          .data_in_block = in_block};
  auto* impl = new (block + sizeof(StorageImpl)) TensorImpl;
  impl->storage = impl->block = storage;
  impl->numel = numel;
  impl->dtype = type;
  impl->device = device;
  impl->flags = this_thread.inference ? TensorImpl::kInference : 0;
  Tensor tensor = Tensor::adopt(impl);

  const size_t rank = sizes.size();
  set_rank(*impl, rank);
  int64_t stride = 1;
  for (size_t d = rank; d-- > 0;) {
    impl->dims[d] = sizes[d];
    impl->dims[rank + d] = stride;
    stride *= std::max<int64_t>(sizes[d], 1);
  }
  if (!in_block) storage->reserve(op, bytes, nullptr);
  return tensor;
}

Tensor allocate_dense(const char* op, IntArrayRef sizes, IntArrayRef strides, ScalarType type, Device device) {
  Tensor tensor = allocate(op, sizes, type, device);
  set_geometry(*tensor.impl(), sizes, strides, 0);
  return tensor;
}

Tensor make_header(StorageImpl& storage, ScalarType type, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  WICK_CHECK_VALUE(sizes.size() <= TensorImpl::kMaxRank, "view: ", sizes.size(), " dims are more than the limit of ",
                   TensorImpl::kMaxRank);
  auto* impl = new (pool::allocate(sizeof(TensorImpl))) TensorImpl;
  storage.count.retain();
  impl->storage = &storage;
  impl->dtype = type;
  impl->device = storage.device;
  Tensor tensor = Tensor::adopt(impl);
  describe(*impl, sizes, strides, offset);
  return tensor;
}

Tensor restride(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  check_defined("view", tensor);
  const TensorImpl& source = *tensor.impl();
  Tensor result = make_header(*source.storage, source.dtype, sizes, strides, offset);
  result.impl()->flags = source.flags & (TensorImpl::kInference | TensorImpl::kUnversioned);
  return result;
}

void set_geometry(TensorImpl& impl, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  describe(impl, DimVector(sizes), DimVector(strides), offset);  // copies, as they may be the header's own
}

void set_memory(TensorImpl& impl, const TensorImpl& source) {
  set_geometry(impl, source.sizes(), source.strides(), source.offset);
  impl.dtype = source.dtype;
  impl.device = source.device;
  source.storage->count.retain();
  std::exchange(impl.storage, source.storage)->release();
}

WeakTensor::WeakTensor(const Tensor& tensor) : impl_(tensor.defined() ? tensor.impl() : nullptr) {
  if (impl_ != nullptr) impl_->count.retain_weak();
}

WeakTensor::WeakTensor(const WeakTensor& other) : impl_(other.impl_) {
  if (impl_ != nullptr) impl_->count.retain_weak();
}

WeakTensor::~WeakTensor() {
  if (impl_ != nullptr) release_memory(impl_);
}

Tensor WeakTensor::lock() const {
  return impl_ != nullptr && impl_->count.try_retain() ? Tensor::adopt(impl_) : Tensor();
}

}  // namespace wick
