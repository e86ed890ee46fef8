// Making and changing tensor headers. Nothing here records history.
#pragma once

#include "core/storage_impl.h"
#include "wick/tensor.h"

namespace wick {

inline void check_defined(const char* op, const Tensor& tensor) {
  WICK_CHECK(tensor.defined(), op, ": the tensor is undefined");
}

/// An uninitialised contiguous tensor. `device` is resolved.
Tensor allocate(const char* op, IntArrayRef sizes, ScalarType type, Device device);
/// The same with strides that fill the memory in another order.
Tensor allocate_dense(const char* op, IntArrayRef sizes, IntArrayRef strides, ScalarType type, Device device);

/// A new header over `storage`. The caller has checked that the elements lie inside it.
Tensor make_header(StorageImpl& storage, ScalarType type, IntArrayRef sizes, IntArrayRef strides, int64_t offset);
/// A new header over the storage of `tensor`, which autograd does not know to be related to it.
Tensor restride(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides, int64_t offset);
inline Tensor untracked(const Tensor& tensor) {
  return restride(tensor, tensor.sizes(), tensor.strides(), tensor.storage_offset());
}

void set_geometry(TensorImpl& impl, IntArrayRef sizes, IntArrayRef strides, int64_t offset);
/// Gives `impl` the storage, type, device and geometry of `source`.
void set_memory(TensorImpl& impl, const TensorImpl& source);

inline Tensor share(TensorImpl* impl) {
  impl->count.retain();
  return Tensor::adopt(impl);
}

/// Whether nothing but this handle can reach the tensor's memory.
inline bool is_exclusive(const Tensor& tensor) {
  const TensorImpl& impl = *tensor.impl();
  const bool has_base = impl.base != nullptr;
  if (has_base && (!impl.base->count.is(1, 0) || impl.base->storage != impl.storage)) return false;
  return impl.count.is(1, 0) && impl.storage->count.strong() == (has_base ? 2 : 1) &&
         !impl.storage->escaped.load(std::memory_order_relaxed);
}

}  // namespace wick
