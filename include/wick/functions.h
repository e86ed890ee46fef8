// Ops that are functions and not methods. Those that are both are listed in the files that wick/ops/table.inc names.
#pragma once

#include "wick/indexing.h"
#include "wick/tensor.h"

namespace wick {

inline int64_t numel(const Tensor& self) { return self.numel(); }
inline int64_t size(const Tensor& self, int64_t dim) { return self.size(dim); }
inline int64_t stride(const Tensor& self, int64_t dim) { return self.stride(dim); }
inline bool is_floating_point(const Tensor& self) { return self.is_floating_point(); }
inline bool is_complex(const Tensor& self) { return self.is_complex(); }
inline bool is_nonzero(const Tensor& self) { return self.is_nonzero(); }
inline bool is_same_size(const Tensor& self, const Tensor& other) { return self.is_same_size(other); }
inline optional<Device> device_of(const Tensor& self) { return self.defined() ? optional(self.device()) : nullopt; }
inline Tensor& fill_(Tensor& self, const Scalar& value) { return self.fill_(value); }
inline Tensor& zero_(Tensor& self) { return self.zero_(); }
inline ScalarType promote_types(ScalarType a, ScalarType b) { return promoteTypes(a, b); }
inline bool can_cast(ScalarType from, ScalarType to) { return canCast(from, to); }
/// The type of `a + b`.
ScalarType result_type(const Tensor& a, const Tensor& b);
ScalarType result_type(const Tensor& a, const Scalar& b);
/// The shape of `a + b`.
std::vector<int64_t> infer_size(IntArrayRef a, IntArrayRef b);

Tensor where(const Tensor& condition, const Tensor& self, const Tensor& other);
Tensor where(const Tensor& condition, const Scalar& self, const Tensor& other);
Tensor where(const Tensor& condition, const Tensor& self, const Scalar& other);
Tensor where(const Tensor& condition, const Scalar& self, const Scalar& other);
Tensor& where_out(Tensor& out, const Tensor& condition, const Tensor& self, const Tensor& other);
/// The coordinates where `condition` holds, one tensor a dim.
std::vector<Tensor> where(const Tensor& condition);
Tensor pow(const Scalar& base, const Tensor& exponent);
/// `other - alpha * self`.
Tensor rsub(const Tensor& self, const Tensor& other, const Scalar& alpha = 1);
Tensor rsub(const Tensor& self, const Scalar& other, const Scalar& alpha = 1);
/// The `n`th derivative of digamma.
Tensor polygamma(int64_t n, const Tensor& self);

/// Views of a complex tensor's parts.
Tensor real(const Tensor& self);
Tensor imag(const Tensor& self);
/// Views that trade a last dim of size 2 for a complex type.
Tensor view_as_real(const Tensor& self);
Tensor view_as_complex(const Tensor& self);
Tensor polar(const Tensor& magnitude, const Tensor& angle);

Tensor cat(TensorList tensors, int64_t dim = 0);
Tensor& cat_out(Tensor& out, TensorList tensors, int64_t dim = 0);
inline Tensor concat(TensorList tensors, int64_t dim = 0) { return cat(tensors, dim); }
inline Tensor concatenate(TensorList tensors, int64_t dim = 0) { return cat(tensors, dim); }
Tensor stack(TensorList tensors, int64_t dim = 0);
Tensor& stack_out(Tensor& out, TensorList tensors, int64_t dim = 0);
Tensor hstack(TensorList tensors);
Tensor vstack(TensorList tensors);
Tensor dstack(TensorList tensors);
Tensor column_stack(TensorList tensors);
Tensor atleast_1d(const Tensor& self);
Tensor atleast_2d(const Tensor& self);
Tensor atleast_3d(const Tensor& self);
std::vector<Tensor> broadcast_tensors(TensorList tensors);
/// `indexing` is "ij" or "xy".
std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing = "ij");

inline Tensor index(const Tensor& self, ArrayRef<indexing::TensorIndex> indices) { return self.index(indices); }
inline Tensor index_put(const Tensor& self, ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                        bool accumulate = false) {
  return self.index_put(indices, values, accumulate);
}
inline Tensor& index_put_(Tensor& self, ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                          bool accumulate = false) {
  return self.index_put_(indices, values, accumulate);
}
/// With -1 classes, one more than the largest value.
Tensor one_hot(const Tensor& self, int64_t classes = -1);

TensorPair var_mean(const Tensor& self, bool unbiased = true);
TensorPair var_mean(const Tensor& self, int dim);
TensorPair var_mean(const Tensor& self, OptionalIntArrayRef dims, bool unbiased = true, bool keepdim = false);
TensorPair std_mean(const Tensor& self, bool unbiased = true);
TensorPair std_mean(const Tensor& self, int dim);
TensorPair std_mean(const Tensor& self, OptionalIntArrayRef dims, bool unbiased = true, bool keepdim = false);

/// `input` times the transpose of `weight`, plus `bias`.
Tensor linear(const Tensor& input, const Tensor& weight, OptionalTensorRef bias = {});
Tensor tensordot(const Tensor& a, const Tensor& b, IntArrayRef dims_a, IntArrayRef dims_b);

}  // namespace wick
