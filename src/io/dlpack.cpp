#include "wick/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "core/header.h"
#include "core/shape.h"
#include "core/thread_state.h"

namespace wick {
namespace {

/// In the order of `DeviceType`.
constexpr DLDeviceType kDeviceCodes[kDeviceTypes] = {kDLCPU, kDLCUDA, kDLExtDev};

DLDataType type_code(ScalarType type) {
  const DLDataTypeCode code = type == kBool          ? kDLBool
                              : type == kByte        ? kDLUInt
                              : type == kBFloat16    ? kDLBfloat
                              : isFloatingType(type) ? kDLFloat
                              : isComplexType(type)  ? kDLComplex
                                                     : kDLInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * elementSize(type)), 1};
}

ScalarType find_type(const char* op, DLDataType code) {
  for (int i = 0; i < kScalarTypes; ++i) {
    const auto type = static_cast<ScalarType>(i);
    if (type_code(type).code == code.code && type_code(type).bits == code.bits && code.lanes == 1) return type;
  }
  fail<TypeError>(op, ": wick has no type for code ", int{code.code}, " with ", int{code.bits}, " bits and ",
                  code.lanes, " lanes");
}

Device find_device(const char* op, DLDevice code) {
  if (code.device_type == kDLCPU || code.device_type == kDLCUDAHost) return kCPU;
  const DLDeviceType* found = std::ranges::find(kDeviceCodes, code.device_type);
  const auto type = static_cast<DeviceType>(found - kDeviceCodes);
  WICK_CHECK_VALUE(found != std::end(kDeviceCodes) && code.device_id >= 0 && code.device_id < device_count(type), op,
                   ": there is no device of type ", int{code.device_type}, " with index ", code.device_id);
  return {type, code.device_id};
}

template <class Managed>
Managed* lend(const char* op, const Tensor& tensor) {
  check_defined(op, tensor);
  struct Loan {
    /// A header of its own, so that the shape and storage outlast any change to `tensor`.
    Tensor held;
    Managed managed = {};
  };
  auto* loan = new Loan{untracked(tensor)};
  const TensorImpl& impl = *loan->held.impl();
  loan->managed.dl_tensor = {
      .data = tensor.data_ptr(),
      .device = {kDeviceCodes[static_cast<size_t>(impl.device.type())], std::max<int32_t>(impl.device.index(), 0)},
      .ndim = impl.rank,
      .dtype = type_code(impl.dtype),
      .shape = impl.dims,
      .strides = impl.dims + impl.rank,
      .byte_offset = 0};
  loan->managed.manager_ctx = loan;
  loan->managed.deleter = [](Managed* self) { delete static_cast<Loan*>(self->manager_ctx); };
  return &loan->managed;
}

/// A tensor over the memory of `source`, which it does not own.
Tensor borrow(const char* op, const DLTensor& source) {
  const ScalarType type = find_type(op, source.dtype);
  const Device device = find_device(op, source.device);
  WICK_CHECK_VALUE(source.ndim == 0 || (source.ndim > 0 && source.shape != nullptr), op, ": there is no shape for ",
                   source.ndim, " dims");
  const IntArrayRef sizes(source.shape, source.ndim);
  const int64_t numel = checked_numel(op, sizes);
  DimVector strides = contiguous_strides(sizes);
  for (size_t d = 0; d < sizes.size() && source.strides != nullptr; ++d) {
    // A stride that is never stepped over may be anything, even negative.
    if (source.strides[d] >= 0 || (numel > 0 && sizes[d] > 1)) strides[d] = source.strides[d];
  }
  const int64_t span = checked_span(op, sizes, strides);
  checked_bytes(op, span, type);

  WICK_CHECK_VALUE(source.data != nullptr || span == 0, op, ": the pointer to shape ", sizes, " is null");
  void* data = span == 0 ? nullptr : static_cast<char*>(source.data) + source.byte_offset;
  WICK_CHECK_VALUE(reinterpret_cast<uintptr_t>(data) % elementSize(toRealValueType(type)) == 0, op, ": address ", data,
                   " is not aligned for ", type);
  Tensor tensor = make_header(Storage(type, data, span, {}, device).impl(), type, sizes, strides, 0);
  tensor.impl()->set(TensorImpl::kInference, this_thread.inference);
  return tensor;
}

template <class Managed>
Tensor take_over(const char* op, Managed* source, bool copy) {
  const Tensor borrowed = borrow(op, source->dl_tensor);
  Tensor result = copy ? borrowed.clone() : borrowed;
  // Last, so that the caller still owns the source after a throw.
  if (source->deleter != nullptr) {
    borrowed.impl()->storage->deleter = new Deleter([source](void* /*data*/) { source->deleter(source); });
  }
  return result;
}

}  // namespace

DLManagedTensor* toDLPack(const Tensor& tensor) { return lend<DLManagedTensor>("toDLPack", tensor); }

DLManagedTensorVersioned* toDLPackVersioned(const Tensor& tensor) {
  auto* managed = lend<DLManagedTensorVersioned>("toDLPackVersioned", tensor);
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  return managed;
}

Tensor fromDLPack(DLManagedTensor* source) {
  WICK_CHECK_VALUE(source != nullptr, "fromDLPack: the source is null");
  return take_over("fromDLPack", source, false);
}

Tensor fromDLPackVersioned(DLManagedTensorVersioned* source) {
  WICK_CHECK_VALUE(source != nullptr, "fromDLPackVersioned: the source is null");
  WICK_CHECK_VALUE(source->version.major == DLPACK_MAJOR_VERSION, "fromDLPackVersioned: major version ",
                   source->version.major, " is not ", DLPACK_MAJOR_VERSION);
  return take_over("fromDLPackVersioned", source, (source->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

}  // namespace wick
