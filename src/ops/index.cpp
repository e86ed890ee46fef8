// The named ops that read and write by index or mask.
#include "ops/selection.h"

namespace wick {
namespace {

/// Whole slices along `dim`.
Selection slices(const char* op, const Tensor& self, int64_t dim, const Tensor& index, bool wraps = false) {
  dim = wrap_dim(op, dim, self);
  check_rank(op, index, 0, 1);
  WICK_CHECK_INDEX(self.dim() > 0 || index.numel() == 1, op, ": a zero-dim tensor takes one index, not ",
                   index.numel());
  Selection selection{op, wraps};
  DimVector shape;
  for (int64_t d = 0; d < self.dim(); ++d) {
    selection.add_dim(d == dim ? index.numel() : self.size(d), d == dim ? -1 : d);
    shape.push_back(d == dim ? index.numel() : 1);
  }
  selection.add_pick(self, dim, index.view(shape));
  return selection;
}

/// One element for each of `index`, at the same place but for `dim`.
Selection elements(const char* op, const Tensor& self, int64_t dim, const Tensor& index) {
  dim = wrap_dim(op, dim, self);
  check_defined(op, index);
  bool fits = index.dim_no_scalars() == self.dim_no_scalars();
  for (int64_t d = 0; fits && d < index.dim(); ++d) fits = d == dim || index.size(d) <= self.size_no_scalars(d);
  WICK_CHECK(fits || index.numel() == 0, op, ": an index of shape ", index.sizes(), " does not fit shape ",
             self.sizes(), " apart from dim ", dim);
  Selection selection{op, false};
  for (int64_t d = 0; d < index.dim(); ++d) selection.add_dim(index.size(d), d == dim || !fits ? -1 : d);
  selection.add_pick(self, dim, index);
  return selection;
}

/// Elements of a flat tensor, in the shape of `index`.
Selection flat_elements(const char* op, const Tensor& flat, const Tensor& index) {
  Selection selection{op, true};
  for (const int64_t size : index.sizes()) selection.add_dim(size, -1);
  selection.add_pick(flat, 0, index);
  return selection;
}

Tensor value_for(const char* op, const Tensor& self, const Scalar& value) {
  check_defined(op, self);
  value.check_fits(op, self.scalar_type());
  return self.new_full({}, value);
}

Combine reduction_named(std::string_view name) {
  WICK_CHECK_VALUE(name == "add" || name == "multiply", "scatter: the reduction is '", name,
                   "', not 'add' or 'multiply'");
  return name == "add" ? Combine::kSum : Combine::kProduct;
}

Tensor scatter_selection(Combine combine, Target target, const Tensor& self, const Selection& selection,
                         const Tensor& source) {
  return update(selection.op, target, self,
                [&](const Tensor& changed) { selection.scatter(combine, changed, source); });
}

/// The source may be larger than the index.
Tensor scatter_elements(const char* op, Combine combine, Target target, const Tensor& self, int64_t dim,
                        const Tensor& index, const Tensor& source) {
  const Selection selection = elements(op, self, dim, index);
  check_alike(op, self, source);
  bool fits = source.dim_no_scalars() == index.dim_no_scalars();
  for (int64_t d = 0; fits && d < index.dim_no_scalars(); ++d) {
    fits = index.size_no_scalars(d) <= source.size_no_scalars(d);
  }
  WICK_CHECK(fits || index.numel() == 0, op, ": an index of shape ", index.sizes(), " does not fit a source of shape ",
             source.sizes());
  Tensor used = fits ? source : source.flatten().slice(0, 0, 0).reshape(index.sizes());
  for (int64_t d = 0; d < used.dim(); ++d) {
    if (used.size(d) != index.size_no_scalars(d)) used = used.narrow(d, 0, index.size_no_scalars(d));
  }
  return scatter_selection(combine, target, self, selection, used.dim() > index.dim() ? used.squeeze(0) : used);
}

Tensor scatter_slices(const char* op, Combine combine, Target target, const Tensor& self, int64_t dim,
                      const Tensor& index, const Tensor& source) {
  const Selection selection = slices(op, self, dim, index);
  check_alike(op, self, source);
  const bool single = source.numel() == 1 && source.dim() <= 1 && self.dim() <= 1 && index.numel() == 1;
  WICK_CHECK(single || source.sizes() == selection.sizes, op, ": the source has shape ", source.sizes(), ", not ",
             selection.sizes);
  return scatter_selection(combine, target, self, selection, single ? source.reshape({}) : source);
}

/// Lets `change` write to the elements of `self` as if they were flat.
void change_flat(const char* op, const Tensor& self, const Tensor& source, FunctionRef<void(const Tensor&)> change) {
  check_writable(op, self, tape::wanted(self, source));
  const Tensor dense = self.contiguous();
  change(dense.view({dense.numel()}));
  self.copy_(dense);
}

void check_mask(const char* op, const Tensor& self, const Tensor& mask) {
  check_same_device(op, self, mask);
  WICK_CHECK_TYPE(mask.scalar_type() == kBool, op, ": the mask must be Bool, not ", mask.scalar_type());
}

}  // namespace

Tensor index_select(const Tensor& self, int64_t dim, const Tensor& index) {
  return slices("index_select", self, dim, index).gather(self);
}
Tensor gather(const Tensor& self, int64_t dim, const Tensor& index, bool /*sparse_grad*/) {
  return elements("gather", self, dim, index).gather(self);
}

Tensor take(const Tensor& self, const Tensor& index) {
  check_same_device("take", self, index);
  const Tensor flat = self.flatten();
  return flat_elements("take", flat, index).gather(flat);
}

Tensor take_along_dim(const Tensor& self, const Tensor& index, optional<int64_t> dim) {
  check_same_device("take_along_dim", self, index);
  if (!dim || self.dim() == 0) return take(self, dim ? index : index.flatten());
  const int64_t along = wrap_dim("take_along_dim", *dim, self);
  WICK_CHECK(self.dim() == index.dim(), "take_along_dim: shapes ", self.sizes(), " and ", index.sizes(),
             " differ in rank");
  DimVector sizes = self.sizes();
  sizes[along] = 1;
  broadcast_with("take_along_dim", sizes, index.sizes());
  const Tensor positions = index.expand(sizes);
  sizes[along] = self.size(along);
  const Tensor source = self.expand(sizes);
  Selection selection = elements("take_along_dim", source, along, positions);
  selection.wraps = true;
  return selection.gather(source);
}

Tensor into::scatter(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  return scatter_elements("scatter", Combine::kReplace, target, self, dim, index, source);
}
Tensor into::scatter(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                     std::string_view reduce) {
  return scatter_elements("scatter", reduction_named(reduce), target, self, dim, index, source);
}
Tensor into::scatter(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return scatter_selection(Combine::kReplace, target, self, elements("scatter", self, dim, index),
                           value_for("scatter", self, value));
}
Tensor into::scatter(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                     std::string_view reduce) {
  return scatter_selection(reduction_named(reduce), target, self, elements("scatter", self, dim, index),
                           value_for("scatter", self, value));
}
Tensor into::scatter_add(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  return scatter_elements("scatter_add", Combine::kSum, target, self, dim, index, source);
}
Tensor into::index_copy(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  return scatter_slices("index_copy", Combine::kReplace, target, self, dim, index, source);
}
Tensor into::index_fill(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return index_fill(target, self, dim, index, value_for("index_fill", self, value));
}

Tensor into::index_add(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                       const Scalar& alpha) {
  check_alike("index_add", self, source);
  return scatter_slices("index_add", Combine::kSum, target, self, dim, index, alpha.equal(1) ? source : source * alpha);
}

Tensor into::index_fill(Target target, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  const Selection selection = slices("index_fill", self, dim, index, true);
  check_rank("index_fill", value, 0, 0);
  if (tape::wanted(value)) {
    // Through a mask, a slice whose index repeats counts once in the gradient of `value`.
    const Tensor filled = zeros_like(self, kBool).index_fill_(dim, index, true);
    return deliver("index_fill", target, self.masked_fill(filled, value.to(self)));
  }
  return scatter_selection(Combine::kReplace, target, self, selection, value.to(self));
}

Tensor into::put(Target target, const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  check_alike("put", self, source);
  check_defined("put", index);
  WICK_CHECK(source.numel() == index.numel(), "put: there are ", index.numel(), " indices for ", source.numel(),
             " values");
  return update("put", target, self, [&](const Tensor& changed) {
    change_flat("put", changed, source, [&](const Tensor& flat) {
      flat_elements("put", flat, index.flatten())
          .scatter(accumulate ? Combine::kSum : Combine::kReplace, flat, source.flatten());
    });
  });
}

Tensor into::masked_scatter(Target target, const Tensor& self, const Tensor& mask, const Tensor& source) {
  check_mask("masked_scatter", self, mask);
  check_alike("masked_scatter", self, source);
  DimVector sizes = self.sizes();
  broadcast_with("masked_scatter", sizes, mask.sizes());
  WICK_CHECK(target.kind != Target::kInPlace || sizes == self.sizes(), "masked_scatter: cannot broadcast ",
             mask.sizes(), " to ", self.sizes());
  const Tensor places = mask.expand(sizes).flatten().nonzero().squeeze(1);
  WICK_CHECK(places.numel() <= source.numel(), "masked_scatter: the mask picks ", places.numel(),
             " elements, and the source has ", source.numel());
  return update("masked_scatter", target, sizes == self.sizes() ? self : self.expand(sizes),
                [&](const Tensor& changed) {
                  change_flat("masked_scatter", changed, source, [&](const Tensor& flat) {
                    flat_elements("masked_scatter", flat, places)
                        .scatter(Combine::kReplace, flat, source.flatten().narrow(0, 0, places.numel()));
                  });
                });
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  check_mask("masked_select", self, mask);
  DimVector sizes = self.sizes();
  broadcast_with("masked_select", sizes, mask.sizes());
  const Tensor picks = packed("masked_select", mask.expand(sizes), kBool);
  const Tensor values = packed("masked_select", self.detach().expand(sizes), self.scalar_type());
  Tensor result = allocate("masked_select", {picks.sum().item<int64_t>()}, self.scalar_type(), self.device());
  const View source = read(values);
  if (result.numel() > 0) executor(self.device()).compact(initialise(result), read(picks), &source);
  if (tape::wanted(self)) {
    const auto backward = [](Backward& pass) {
      const Tensor chosen = pass.saved(0);
      pass.give(0, pass.grad().new_zeros(chosen.sizes()).masked_scatter_(chosen, pass.grad()));
    };
    Step("masked_select", {self}, backward).save(picks).output(result);
  }
  return result;
}

Tensor nonzero(const Tensor& self) {
  check_defined("nonzero", self);
  const Tensor mask = packed("nonzero", self, kBool);
  Tensor result = allocate("nonzero", {mask.sum().item<int64_t>(), self.dim()}, kLong, self.device());
  if (result.numel() > 0) executor(self.device()).compact(initialise(result), read(mask), nullptr);
  return result;
}

Tensor argwhere(const Tensor& self) { return nonzero(self); }
std::vector<Tensor> where(const Tensor& condition) { return atleast_1d(condition).nonzero().unbind(1); }

Tensor one_hot(const Tensor& self, int64_t classes) {
  check_type("one_hot", self.scalar_type(), self.scalar_type() == kLong);
  WICK_CHECK_VALUE(classes != -1 || self.numel() > 0,
                   "one_hot: the number of classes cannot be inferred from no values");
  DimVector sizes = self.sizes();
  sizes.push_back(classes == -1 ? std::max<int64_t>(self.max().item<int64_t>(), 0) + 1 : classes);
  Tensor result = allocate("one_hot", sizes, self.options()).zero_();
  elements("one_hot", result, -1, self.unsqueeze(-1)).scatter(Combine::kReplace, result, result.new_ones({}));
  return result;
}

}  // namespace wick
