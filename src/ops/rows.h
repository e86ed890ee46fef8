#pragma once

#include "ops/support.h"

namespace wick {

/// For primitives that work along contiguous rows: swaps a dim with the last one, and swaps results back.
/// A zero-dim tensor is one row of one element.
class Rows {
 public:
  Rows(const char* op, const Tensor& self, int64_t along, ScalarType type)
      : dim(wrap_dim(op, along, self)), length(self.size_no_scalars(dim)), op_(op), zero_dim_(self.dim() == 0) {
    input_ = packed(op, swapped(self), type);
  }

  bool empty() const { return input_.numel() == 0; }
  View view() const { return read(input_); }
  kernel::Executor& executor() const { return wick::executor(input_.device()); }

  /// Room for `count` results a row, by default of the input's type.
  Tensor allocate(int64_t count, optional<ScalarType> type = nullopt) const {
    DimVector sizes = input_.sizes();
    sizes.back() = count;
    return wick::allocate(op_, sizes, type.value_or(input_.scalar_type()), input_.device());
  }

  /// Results in the order of the op's operand. Without `keepdim` their dim, of size 1, is dropped.
  Tensor restore(const Tensor& results, ScalarType type, bool keepdim = true) const {
    Tensor restored = packed(op_, swapped(results), type);
    if (keepdim && (!zero_dim_ || restored.numel() == 0)) return restored;
    DimVector sizes = restored.sizes();
    sizes.erase(sizes.begin() + dim);
    set_geometry(*restored.impl(), sizes, contiguous_strides(sizes), 0);
    return restored;
  }

  const int64_t dim, length;

 private:
  Tensor swapped(const Tensor& tensor) const {
    if (dim == tensor.dim() - 1) return tensor;
    DimVector sizes = tensor.sizes_no_scalars(), strides = tensor.strides_no_scalars();
    std::swap(sizes[dim], sizes.back());
    std::swap(strides[dim], strides.back());
    return restride(tensor, sizes, strides, tensor.storage_offset());
  }

  const char* op_;
  bool zero_dim_;
  Tensor input_;
};

/// Restores values that were picked from rows of `self`, with their positions, and records the picking.
TensorPair picked(const char* op, const Tensor& self, const Rows& rows, const Tensor& values, const Tensor& positions,
                  bool keepdim);

}  // namespace wick
