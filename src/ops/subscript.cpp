// Python's indexing. As in PyTorch, integers and slices make a view first, and tensors then pick from that view.
#include "ops/selection.h"

namespace wick {
namespace {

using indexing::TensorIndex;
using Kind = TensorIndex::Kind;

bool is_mask(const Tensor& index) { return index.scalar_type() == kBool || index.scalar_type() == kByte; }

int64_t dims_used(const TensorIndex& index) {
  if (index.kind() == Kind::Tensor) return is_mask(index.tensor()) ? index.tensor().dim() : 1;
  return index.kind() == Kind::Integer || index.kind() == Kind::Slice ? 1 : 0;
}

class Subscript {
 public:
  Subscript(const char* op, const Tensor& self, ArrayRef<TensorIndex> indices) : view(self), op_(op) {
    check_defined(op, self);
    int64_t used = 0, ellipses = 0;
    for (const TensorIndex& index : indices) {
      used += dims_used(index);
      ellipses += index.kind() == Kind::Ellipsis ? 1 : 0;
    }
    WICK_CHECK_INDEX(used <= self.dim(), op, ": ", used, " indices are too many for shape ", self.sizes());
    WICK_CHECK_INDEX(ellipses <= 1, op, ": there is more than one ellipsis");
    for (const TensorIndex& index : indices) take(index, self.dim() - used);
  }

  bool is_view() const { return picks_.empty(); }

  /// The only tensor index if it is a mask, shaped to broadcast to the view.
  Tensor lone_mask() const {
    if (picks_.size() != 1 || !is_mask(picks_[0].positions)) return {};
    DimVector sizes = picks_[0].positions.sizes();
    sizes.resize(view.dim() - picks_[0].dim, 1);
    return picks_[0].positions.to(kBool).view(sizes);
  }

  /// The indices' dims take the place of the indexed dims if those are neighbours, and otherwise go first.
  Selection selection() const {
    SmallVector<Selection::Pick, 2> picks;
    for (const auto& [index, dim] : picks_) {
      int64_t d = dim;
      for (const Tensor& positions : is_mask(index) ? where(index) : std::vector{index}) {
        picks.push_back({positions, d++});
      }
    }
    DimVector shape, indexed;
    for (const auto& [positions, dim] : picks) {
      broadcast_with(op_, shape, positions.sizes());
      indexed.push_back(dim);
    }
    const int64_t start = indexed.back() - indexed[0] + 1 == std::ssize(indexed) ? indexed[0] : 0;
    Selection selection{op_, true};
    for (int64_t d = 0; d < view.dim(); ++d) {
      for (size_t i = 0; d == start && i < shape.size(); ++i) selection.add_dim(shape[i], -1);
      if (std::ranges::count(indexed, d) == 0) selection.add_dim(view.size(d), d);
    }
    for (const auto& [positions, dim] : picks) {
      DimVector sizes = positions.sizes();
      sizes.resize(sizes.size() + selection.sizes.size() - shape.size() - start, 1);
      selection.add_pick(view, dim, positions.contiguous().view(sizes));
    }
    return selection;
  }

  Tensor view;

 private:
  void take(const TensorIndex& index, int64_t unused_dims) {
    switch (index.kind()) {
      case Kind::None:
        view = view.unsqueeze(dim_++);
        return;
      case Kind::Ellipsis:
        dim_ += unused_dims;
        return;
      case Kind::Integer:
        return take_integer(index.integer());
      case Kind::Boolean:
        return take_tensor(full({}, index.integer() != 0));
      case Kind::Slice:
        WICK_CHECK_VALUE(index.slice().step() > 0, op_, ": the step ", index.slice().step(), " is not positive");
        view = view.slice(dim_++, index.slice().start(), index.slice().stop(), index.slice().step());
        return;
      case Kind::Tensor:
        return take_tensor(index.tensor());
    }
  }

  void take_integer(int64_t position) {
    WICK_CHECK_INDEX(position >= -view.size(dim_) && position < view.size(dim_), op_, ": index ", position,
                     " is out of range for size ", view.size(dim_));
    view = view.select(dim_, position);
  }

  void take_tensor(const Tensor& index) {
    check_defined(op_, index);
    WICK_CHECK_TYPE(isIntegralType(index.scalar_type(), true), op_, ": an index cannot be ", index.scalar_type());
    if (index.dim() == 0 && !is_mask(index)) return take_integer(index.item<int64_t>());
    if (index.dim() == 0) view = view.unsqueeze(dim_);
    const Tensor placed = atleast_1d(index.is_cpu() ? index.to(view.device()) : index);
    WICK_CHECK_INDEX(!is_mask(index) || placed.sizes() == view.sizes().slice(dim_, placed.dim()), op_,
                     ": a mask of shape ", index.sizes(), " does not match shape ", view.sizes(), " from dim ", dim_);
    picks_.push_back({placed, dim_});
    dim_ += is_mask(index) ? placed.dim() : 1;
  }

  const char* op_;
  int64_t dim_ = 0;
  /// Here `positions` may also be a mask, which covers as many dims as it has.
  SmallVector<Selection::Pick, 2> picks_;
};

/// Drops leading dims of size 1 that the target lacks, as assignment in NumPy does.
Tensor fitted(Tensor values, IntArrayRef target) {
  while (values.dim() > std::ssize(target) && values.size(0) == 1) values = values.squeeze(0);
  WICK_CHECK(broadcasts_to(values.sizes(), target), "index_put_: cannot broadcast values of shape ", values.sizes(),
             " to ", target);
  return values;
}

}  // namespace

TensorIndex::TensorIndex(const char* ellipsis) : kind_(Kind::Ellipsis) {
  WICK_CHECK_VALUE(ellipsis != nullptr && std::string_view(ellipsis) == "...",
                   "index: the only text that is an index is '...'");
}

Tensor Tensor::operator[](const Tensor& index) const { return this->index({index}); }

Tensor Tensor::index(ArrayRef<TensorIndex> indices) const {
  const Subscript subscript("index", *this, indices);
  if (subscript.is_view()) return subscript.view.is_same(*this) ? alias() : subscript.view;
  if (indices.size() == 1 && indices[0].tensor().scalar_type() == kBool && indices[0].tensor().sizes() == sizes()) {
    return masked_select(indices[0].tensor().to(device()));
  }
  return subscript.selection().gather(subscript.view);
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Tensor& values, bool accumulate) const {
  check_defined("index_put_", values);
  const Subscript subscript("index_put_", *this, indices);
  const Tensor& view = subscript.view;
  check_writable("index_put_", view, tape::wanted(view, values));
  if (subscript.is_view()) {
    accumulate ? view.add_(fitted(values, view.sizes())) : view.copy_(fitted(values, view.sizes()));
  } else if (const Tensor mask = values.dim() == 0 && !accumulate ? subscript.lone_mask() : Tensor(); mask.defined()) {
    view.masked_fill_(mask, values);
  } else {
    const Selection selection = subscript.selection();
    const Tensor source = fitted(values.dim() == 0 ? values.to(view) : values, selection.sizes);
    selection.scatter(accumulate ? Combine::kSum : Combine::kReplace, view, source);
  }
  return handle();
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Scalar& value) const {
  check_defined("index_put_", *this);
  value.check_fits("index_put_", scalar_type());
  return index_put_(indices, new_full({}, value));
}

Tensor Tensor::index_put(ArrayRef<TensorIndex> indices, const Tensor& values, bool accumulate) const {
  check_defined("index_put", *this);
  return clone().index_put_(indices, values, accumulate);
}

}  // namespace wick
