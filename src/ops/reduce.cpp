// Sums, products and extremes over dims.
#include "ops/reduced.h"

namespace wick {

Reduced::Reduced(const char* op, const Tensor& self, IntArrayRef dims, bool keepdim)
    : op_(op),
      set_((check_defined(op, self), DimSet::or_all(op, dims, self.dim()))),
      device_(self.device()),
      sizes_(self.sizes()) {
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (set_.has(d)) count *= sizes_[d];
    kept_sizes_.push_back(set_.has(d) ? 1 : sizes_[d]);
    if (keepdim || !set_.has(d)) result_sizes_.push_back(kept_sizes_[d]);
  }
}

DimVector Reduced::dims() const {
  DimVector dims;
  for (int64_t d = 0; d < std::ssize(sizes_); ++d) {
    if (set_.has(d)) dims.push_back(d);
  }
  return dims;
}

Tensor Reduced::run(Combine combine, const kernel::Elements& elements, ScalarType type, double divisor) const {
  const bool extreme = combine == Combine::kMax || combine == Combine::kMin;
  check_type(op_, elements.compute, !extreme || !isComplexType(elements.compute));
  WICK_CHECK_INDEX(!extreme || count > 0, op_, ": there are no elements to choose from in dims ", dims(), " of shape ",
                   sizes_);
  Tensor result = allocate(op_, result_sizes_, type, device_);
  if (count == 0 || result.numel() == 0) {
    const double value = combine == Combine::kProduct ? 1 : 0 / divisor;
    fill_elements(initialise(result), device_, isComplexType(type) ? Scalar(complex(value, 0 / divisor)) : value);
    return result;
  }
  const DimVector strides = contiguous_strides(kept_sizes_);
  View out = initialise(result).with(kept_sizes_, strides);
  out.contiguous = true;
  executor(device_).reduce(combine, out, sizes_, elements, divisor);
  return result;
}

namespace {

/// A sum or a product. Integers give int64, and a `dtype` applies to the input.
Tensor accumulate(Combine combine, const Reduced& reduced, const Tensor& self, optional<ScalarType> dtype,
                  double divisor = 1) {
  const ScalarType from = self.scalar_type(), type = dtype.value_or(isIntegralType(from, true) ? kLong : from);
  const Tensor narrowed = from == type || promoteTypes(from, type) == type ? Tensor() : self.detach().to(type);
  const Tensor& input = narrowed.defined() ? narrowed : self;
  return reduced.run(combine, input, isIntegralType(type, true) ? input.scalar_type() : toOpMathType(type), type,
                     divisor);
}

Tensor total(const char* op, const Tensor& self, IntArrayRef dims, bool keepdim, optional<ScalarType> dtype,
             bool average) {
  const Reduced reduced(op, self, dims, keepdim);
  if (average) {
    check_type(op, dtype.value_or(self.scalar_type()), isDifferentiableType(dtype.value_or(self.scalar_type())));
  }
  const double divisor = average ? static_cast<double>(reduced.count) : 1;
  Tensor result = accumulate(Combine::kSum, reduced, self, dtype, divisor);
  if (tape::wanted(self) && isDifferentiableType(result.scalar_type())) {
    Step(op, {self}, [=](Backward& pass) {
      pass.give(0, reduced.spread(divisor <= 1 ? pass.grad() : pass.grad() / divisor));
    }).output(result);
  }
  return result;
}

/// For each element, the product of the others along `dim`. It does not divide, so zeros need no special case.
Tensor product_of_others(const Tensor& x, int64_t dim) {
  if (x.numel() == 0 || x.dim() == 0) return ones_like(x);
  const auto before = [&](const Tensor& y) {
    return cat({ones_like(y.slice(dim, 0, 1)), y.slice(dim, 0, -1).cumprod(dim)}, dim);
  };
  return before(x) * before(x.flip(dim)).flip(dim);
}

Tensor product(const Tensor& self, optional<int64_t> dim, bool keepdim, optional<ScalarType> dtype) {
  const Reduced reduced("prod", self, dim ? IntArrayRef(*dim) : IntArrayRef(), keepdim);
  Tensor result = accumulate(Combine::kProduct, reduced, self, dtype);
  if (tape::wanted(self) && isDifferentiableType(result.scalar_type())) {
    const auto backward = [=](Backward& pass) {
      const Tensor x = pass.saved(0);
      const Tensor others = dim ? product_of_others(x, *dim) : product_of_others(x.flatten(), 0).reshape(x.sizes());
      pass.give(0, reduced.kept(pass.grad()) * others.conj());
    };
    Step("prod", {self}, backward).save(self).output(result);
  }
  return result;
}

Tensor extreme(const char* op, Combine combine, const Tensor& self, IntArrayRef dims, bool keepdim) {
  const Reduced reduced(op, self, dims, keepdim);
  Tensor result = reduced.run(combine, self, toOpMathType(self.scalar_type()), self.scalar_type());
  if (tape::wanted(self)) {
    const auto backward = [=](Backward& pass) {
      const Tensor x = pass.saved(0), chosen = (x == reduced.kept(pass.saved(1))) | x.isnan();
      pass.give(0, where(chosen, reduced.kept(pass.grad()) / chosen.sum(reduced.dims(), true), 0));
    };
    Step(op, {self}, backward).save(self).output(result).save_output(result);
  }
  return result;
}

Tensor quantify(const char* op, Combine combine, const Tensor& self, OptionalIntArrayRef dims, bool keepdim) {
  const Reduced reduced(op, self, *dims, keepdim);
  const ScalarType type = self.scalar_type() == kByte ? kByte : kBool;
  if (dims && dims->empty()) return self.ne(0).to(type);
  if (reduced.count > 0) return reduced.run(combine, self, kBool, type);
  return reduced.run(combine == Combine::kMin ? Combine::kProduct : Combine::kSum, self, kBool, type);
}

}  // namespace

Tensor sum(const Tensor& self, optional<ScalarType> dtype) { return total("sum", self, {}, false, dtype, false); }
Tensor sum(const Tensor& self, OptionalIntArrayRef dims, bool keepdim, optional<ScalarType> dtype) {
  return total("sum", self, *dims, keepdim, dtype, false);
}
Tensor mean(const Tensor& self, optional<ScalarType> dtype) { return total("mean", self, {}, false, dtype, true); }
Tensor mean(const Tensor& self, OptionalIntArrayRef dims, bool keepdim, optional<ScalarType> dtype) {
  return total("mean", self, *dims, keepdim, dtype, true);
}
Tensor prod(const Tensor& self, optional<ScalarType> dtype) { return product(self, nullopt, false, dtype); }
Tensor prod(const Tensor& self, int64_t dim, bool keepdim, optional<ScalarType> dtype) {
  return product(self, dim, keepdim, dtype);
}

Tensor nansum(const Tensor& self, OptionalIntArrayRef dims, bool keepdim, optional<ScalarType> dtype) {
  check_defined("nansum", self);
  return total("nansum", self.masked_fill(self.isnan(), 0), *dims, keepdim, dtype, false);
}

Tensor nanmean(const Tensor& self, OptionalIntArrayRef dims, bool keepdim, optional<ScalarType> dtype) {
  check_type("nanmean", self.scalar_type(), isDifferentiableType(self.scalar_type()));
  const ScalarType type = dtype.value_or(self.scalar_type());
  const Tensor counts = total("nanmean", self == self, *dims, keepdim, nullopt, false);
  return (nansum(self, dims, keepdim, toOpMathType(type)) / counts).to(type);
}

Tensor Tensor::sum_to_size(IntArrayRef sizes) const {
  check_defined("sum_to_size", *this);
  WICK_CHECK(broadcasts_to(sizes, this->sizes()), "sum_to_size: ", sizes, " does not broadcast to ", this->sizes());
  const int64_t extra = dim() - std::ssize(sizes);
  DimVector dims;
  for (int64_t d = 0; d < dim(); ++d) {
    if (d < extra || sizes[d - extra] != size(d)) dims.push_back(d);
  }
  if (dims.empty()) return *this;
  const bool leading_only = dims.back() < extra;
  const Tensor sums = sum(dims, !leading_only);
  return leading_only ? sums : sums.view(sizes);
}

Tensor all(const Tensor& self) { return all(self, nullopt); }
Tensor any(const Tensor& self) { return any(self, nullopt); }
Tensor all(const Tensor& self, OptionalIntArrayRef dims, bool keepdim) {
  return quantify("all", Combine::kMin, self, dims, keepdim);
}
Tensor any(const Tensor& self, OptionalIntArrayRef dims, bool keepdim) {
  return quantify("any", Combine::kMax, self, dims, keepdim);
}
Tensor count_nonzero(const Tensor& self, OptionalIntArrayRef dims) {
  return Reduced("count_nonzero", self, *dims, false).run(Combine::kSum, self, kBool, kLong);
}

Tensor trace(const Tensor& self) {
  check_rank("trace", self, 2, 2);
  return self.diagonal().sum();
}

Tensor amax(const Tensor& self, IntArrayRef dims, bool keepdim) {
  return extreme("amax", Combine::kMax, self, dims, keepdim);
}
Tensor amin(const Tensor& self, IntArrayRef dims, bool keepdim) {
  return extreme("amin", Combine::kMin, self, dims, keepdim);
}
Tensor max(const Tensor& self) { return extreme("max", Combine::kMax, self, {}, false); }
Tensor min(const Tensor& self) { return extreme("min", Combine::kMin, self, {}, false); }
Tensor max(const Tensor& self, const Tensor& other) { return maximum(self, other); }
Tensor min(const Tensor& self, const Tensor& other) { return minimum(self, other); }

TensorPair aminmax(const Tensor& self, optional<int64_t> dim, bool keepdim) {
  const IntArrayRef dims = dim ? IntArrayRef(*dim) : IntArrayRef();
  return {extreme("aminmax", Combine::kMin, self, dims, keepdim),
          extreme("aminmax", Combine::kMax, self, dims, keepdim)};
}

}  // namespace wick
