// Gradients between tensors that lie in one storage, known only by their strides.
#pragma once

#include "ops/support.h"

namespace wick {

/// Where a tensor's elements are in its storage.
struct Placement {
  explicit Placement(const Tensor& tensor)
      : sizes(tensor.sizes()), strides(tensor.strides()), offset(tensor.storage_offset()), type(tensor.scalar_type()) {}
  DimVector sizes, strides;
  int64_t offset;
  ScalarType type;
};

/// A step from `source` to a view of its memory. It has no output yet.
Step strided_step(const char* op, const Tensor& source, const Placement& from, const Placement& view);

}  // namespace wick
