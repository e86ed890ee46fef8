// Ops that put the elements of one tensor into a new one in another order.
#include "ops/support.h"

namespace wick {
namespace {

/// Keeps the elements at most `diagonal` right of the main diagonal, or those at least that far.
Tensor triangle(const char* op, Target target, const Tensor& self, int64_t diagonal, bool lower) {
  check_rank(op, self, 2, TensorImpl::kMaxRank);
  const int64_t rows = self.size(-2), columns = self.size(-1);
  diagonal = std::clamp(diagonal, -rows, columns);
  const Tensor edge = arange(diagonal, diagonal + rows, self.device()).unsqueeze(1),
               column = arange(columns, self.device());
  return into::masked_fill(target, self, lower ? column > edge : column < edge, 0);
}

Tensor repeated(const char* op, const Tensor& self, IntArrayRef repeats) {
  check_defined(op, self);
  WICK_CHECK_VALUE(std::ssize(repeats) >= self.dim(), op, ": ", repeats, " has too few repeats for shape ",
                   self.sizes());
  DimVector sizes, single, spread;
  for (int64_t d = -std::ssize(repeats); d < 0; ++d) {
    const int64_t size = -d > self.dim() ? 1 : self.size(d), count = repeats[repeats.size() + d];
    sizes.push_back(checked_numel(op, {count, size}));
    for (const int64_t part : {int64_t{1}, size}) single.push_back(part);
    for (const int64_t part : {count, size}) spread.push_back(part);
  }
  return self.reshape(single).expand(spread).clone(MemoryFormat::Contiguous).view(sizes);
}

}  // namespace

Tensor flip(const Tensor& self, IntArrayRef dims) {
  check_defined("flip", self);
  const DimSet flipped("flip", dims, self.dim());
  Tensor result = empty_like(self);
  if (self.numel() > 0) {
    DimVector strides = self.strides();
    View backwards = read(self).with(self.sizes(), strides);
    for (int64_t d = 0; d < self.dim(); ++d) {
      if (!flipped.has(d)) continue;
      backwards.data += (self.size(d) - 1) * strides[d] * self.element_size();
      strides[d] = -strides[d];
    }
    executor(self.device()).copy(initialise(result), backwards);
  }
  if (tape::wanted(self)) {
    Step("flip", {self}, [dims = DimVector(dims)](Backward& pass) {
      pass.give(0, pass.grad().flip(dims));
    }).output(result);
  }
  return result;
}

Tensor fliplr(const Tensor& self) {
  check_rank("fliplr", self, 2, TensorImpl::kMaxRank);
  return self.flip(1);
}

Tensor flipud(const Tensor& self) {
  check_rank("flipud", self, 1, TensorImpl::kMaxRank);
  return self.flip(0);
}

Tensor rot90(const Tensor& self, int64_t k, IntArrayRef dims) {
  check_rank("rot90", self, 2, TensorImpl::kMaxRank);
  WICK_CHECK_VALUE(dims.size() == 2, "rot90: ", dims, " is not two dims");
  const DimSet distinct("rot90", dims, self.dim());
  if (k % 2 == 0) return k % 4 == 0 ? self.clone() : self.flip(dims);
  return self.flip(dims[(k & 3) == 1 ? 1 : 0]).transpose(dims[0], dims[1]);
}

Tensor roll(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  check_defined("roll", self);
  if (dims.empty() && shifts.size() == 1) return roll(self.flatten(), shifts, 0).view(self.sizes());
  WICK_CHECK_VALUE(shifts.size() == dims.size() && !dims.empty(), "roll: shifts ", shifts, " do not match dims ", dims);
  Tensor result = self;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t dim = wrap_dim("roll", dims[i], self), size = self.size_no_scalars(dim);
    const int64_t cut = size <= 1 ? 0 : -(shifts[i] % size);
    result = cut == 0 ? result.clone() : cat({result.slice(dim, cut), result.slice(dim, 0, cut)}, dim);
  }
  return result;
}

Tensor Tensor::repeat(IntArrayRef repeats) const { return repeated("repeat", *this, repeats); }

Tensor tile(const Tensor& self, IntArrayRef repeats) {
  DimVector padded = repeats;
  while (std::ssize(padded) < self.dim()) padded.insert(padded.begin(), 1);
  return repeated("tile", self, padded);
}

Tensor repeat_interleave(const Tensor& self, int64_t repeats, optional<int64_t> dim) {
  const int64_t along = wrap_dim("repeat_interleave", dim.value_or(0), self);
  WICK_CHECK_VALUE(repeats >= 0, "repeat_interleave: the number of repeats, ", repeats, ", is negative");
  const Tensor single = (dim ? atleast_1d(self) : self.flatten()).unsqueeze(along + 1);
  DimVector sizes = single.sizes();
  sizes[along + 1] = repeats;
  return single.expand(sizes).clone(MemoryFormat::Contiguous).flatten(along, along + 1);
}

Tensor repeat_interleave(const Tensor& self, const Tensor& repeats, optional<int64_t> dim) {
  constexpr const char* kOp = "repeat_interleave";
  check_rank(kOp, repeats, 0, 1);
  check_type(kOp, repeats.scalar_type(), isIntegralType(repeats.scalar_type(), false));
  if (repeats.numel() == 1) return repeat_interleave(self, repeats.item<int64_t>(), dim);
  check_same_device(kOp, self, repeats);
  const int64_t along = wrap_dim(kOp, dim.value_or(0), self);
  const Tensor source = dim ? atleast_1d(self) : self.flatten();
  WICK_CHECK(repeats.numel() == source.size(along), kOp, ": there are ", repeats.numel(), " repeats for ",
             source.size(along), " elements");
  WICK_CHECK_VALUE((repeats >= 0).all().item<bool>(), kOp, ": a number of repeats is negative");
  // The index goes up by one wherever a run ends.
  const int64_t total = repeats.sum().item<int64_t>();
  const Tensor ends = repeats.cumsum(0);
  return source.index_select(
      along, ends.new_zeros({total + 1}).index_add_(0, ends, ones_like(ends)).slice(0, 0, total).cumsum(0));
}

Tensor diag_embed(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  check_rank("diag_embed", self, 1, TensorImpl::kMaxRank);
  dim1 = wrap_dim("diag_embed", dim1, self.dim() + 1);
  dim2 = wrap_dim("diag_embed", dim2, self.dim() + 1);
  WICK_CHECK_VALUE(dim1 != dim2, "diag_embed: both dims are ", dim1);
  DimVector sizes = self.sizes().slice(0, self.dim() - 1);
  for (const int64_t dim : {std::min(dim1, dim2), std::max(dim1, dim2)}) {
    sizes.insert(sizes.begin() + dim, self.size(-1) + std::abs(offset));
  }
  Tensor result = allocate("diag_embed", sizes, self.options()).zero_();
  result.diagonal(offset, dim1, dim2).copy_(self);
  return result;
}

Tensor diagflat(const Tensor& self, int64_t offset) { return diag_embed(self.flatten(), offset); }

Tensor diag(const Tensor& self, int64_t diagonal) {
  check_rank("diag", self, 1, 2);
  return self.dim() == 1 ? diag_embed(self, diagonal) : self.diagonal(diagonal).clone();
}

Tensor into::tril(Target target, const Tensor& self, int64_t diagonal) {
  return triangle("tril", target, self, diagonal, true);
}
Tensor into::triu(Target target, const Tensor& self, int64_t diagonal) {
  return triangle("triu", target, self, diagonal, false);
}

}  // namespace wick
