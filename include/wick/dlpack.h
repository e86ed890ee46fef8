// Exchange with other libraries, without a copy. Include <dlpack/dlpack.h> to look inside the structs.
#pragma once

#include "wick/tensor.h"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace wick {

/// The result keeps the storage alive until its deleter is called.
DLManagedTensor* toDLPack(const Tensor& tensor);
DLManagedTensorVersioned* toDLPackVersioned(const Tensor& tensor);

/// Takes over `source` and calls its deleter after the last view. If this throws, the caller still owns it.
/// Memory that is marked read-only is copied.
Tensor fromDLPack(DLManagedTensor* source);
Tensor fromDLPackVersioned(DLManagedTensorVersioned* source);

}  // namespace wick
