// Order statistics along a dim.
#include "ops/rows.h"

namespace wick {

TensorPair picked(const char* op, const Tensor& self, const Rows& rows, const Tensor& values, const Tensor& positions,
                  bool keepdim) {
  Tensor result = rows.restore(values, self.scalar_type(), keepdim), indices = rows.restore(positions, kLong, keepdim);
  if (tape::wanted(self)) {
    const auto backward = [dim = rows.dim, dropped = result.dim() < self.dim()](Backward& pass) {
      const auto kept = [&](const Tensor& tensor) { return dropped ? tensor.unsqueeze(dim) : tensor; };
      pass.sum(0).scatter_add_(dim, kept(pass.saved(0)), kept(pass.grad()));
    };
    Step(op, {self}, backward).save(indices).output(result);
  }
  return {std::move(result), std::move(indices)};
}

namespace {

Rows ordered_rows(const char* op, const Tensor& self, int64_t dim) {
  check_type(op, self.scalar_type(), !self.is_complex());
  return {op, self, dim, toOpMathType(self.scalar_type())};
}

TensorPair extreme(const char* op, Combine combine, const Tensor& self, int64_t dim, bool keepdim) {
  const Rows rows = ordered_rows(op, self, dim);
  WICK_CHECK_INDEX(rows.length > 0, op, ": there are no elements to choose from in dim ", dim, " of shape ",
                   self.sizes());
  const Tensor values = rows.allocate(1), positions = rows.allocate(1, kLong);
  if (!rows.empty()) rows.executor().find_extreme(combine, initialise(values), initialise(positions), rows.view());
  return picked(op, self, rows, values, positions, keepdim);
}

Tensor extreme_position(const char* op, Combine combine, const Tensor& self, optional<int64_t> dim, bool keepdim) {
  check_defined(op, self);
  const NoGradGuard no_grad;
  if (dim) return std::get<1>(extreme(op, combine, self, *dim, keepdim));
  Tensor position = std::get<1>(extreme(op, combine, self.flatten(), 0, false));
  if (keepdim) position.resize_(DimVector(self.dim(), 1));
  return position;
}

/// The first `count` of each row's order, or all of it.
TensorPair leading(const char* op, const Tensor& self, int64_t dim, optional<int64_t> count, bool descending) {
  const Rows rows = ordered_rows(op, self, dim);
  const int64_t wanted = count.value_or(rows.length);
  WICK_CHECK_INDEX(wanted >= 0 && wanted <= rows.length, op, ": k is ", wanted, " for a dim of size ", rows.length);
  const Tensor values = rows.allocate(wanted), positions = rows.allocate(wanted, kLong);
  if (values.numel() > 0) rows.executor().sort(initialise(values), initialise(positions), rows.view(), descending);
  return picked(op, self, rows, values, positions, true);
}

/// `indices` has one position in each row, with its dim kept.
TensorPair at_positions(const Tensor& self, int64_t dim, const Tensor& indices, bool keepdim) {
  Tensor values = self.gather(dim, indices);
  return keepdim ? TensorPair(values, indices) : TensorPair(values.squeeze(dim), indices.squeeze(dim));
}

Tensor kth_positions(const char* op, const Tensor& self, int64_t k, int64_t dim) {
  const Tensor order = std::get<1>(leading(op, self.detach(), dim, k, false));
  return self.dim() == 0 ? order : order.slice(dim, -1).contiguous();
}

}  // namespace

TensorPair max(const Tensor& self, int64_t dim, bool keepdim) {
  return extreme("max", Combine::kMax, self, dim, keepdim);
}
TensorPair min(const Tensor& self, int64_t dim, bool keepdim) {
  return extreme("min", Combine::kMin, self, dim, keepdim);
}
Tensor argmax(const Tensor& self, optional<int64_t> dim, bool keepdim) {
  return extreme_position("argmax", Combine::kMax, self, dim, keepdim);
}
Tensor argmin(const Tensor& self, optional<int64_t> dim, bool keepdim) {
  return extreme_position("argmin", Combine::kMin, self, dim, keepdim);
}

TensorPair sort(const Tensor& self, int64_t dim, bool descending) {
  return leading("sort", self, dim, nullopt, descending);
}
TensorPair sort(const Tensor& self, optional<bool> /*stable*/, int64_t dim, bool descending) {
  return sort(self, dim, descending);
}
Tensor argsort(const Tensor& self, bool /*stable*/, int64_t dim, bool descending) {
  return argsort(self, dim, descending);
}
TensorPair topk(const Tensor& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/) {
  return leading("topk", self, dim, k, largest);
}

Tensor argsort(const Tensor& self, int64_t dim, bool descending) {
  const NoGradGuard no_grad;
  return std::get<1>(leading("argsort", self, dim, nullopt, descending));
}

TensorPair kthvalue(const Tensor& self, int64_t k, int64_t dim, bool keepdim) {
  wrap_dim("kthvalue", dim, self);
  WICK_CHECK_INDEX(k > 0, "kthvalue: k is ", k, ", and counts from 1");
  return at_positions(self, dim, kth_positions("kthvalue", self, k, dim), keepdim);
}

TensorPair median(const Tensor& self, int64_t dim, bool keepdim) {
  const int64_t length = self.size_no_scalars(wrap_dim("median", dim, self));
  WICK_CHECK_INDEX(length > 0, "median: there are no elements to choose from in dim ", dim, " of shape ", self.sizes());
  Tensor positions = kth_positions("median", self, (length + 1) / 2, dim);
  if (self.is_floating_point()) {
    const auto [largest, at] = self.detach().max(dim, true);
    positions = where(largest.isnan(), at, positions);
  }
  return at_positions(self, dim, positions, keepdim);
}

Tensor median(const Tensor& self) {
  check_defined("median", self);
  return self.numel() == 0 && self.is_floating_point() ? self.mean() : std::get<0>(median(self.flatten(), 0));
}

}  // namespace wick
