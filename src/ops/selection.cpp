#include "ops/selection.h"

#include "kernel/loop_plan.h"

namespace wick {
namespace {

/// A selection of one tensor, as kernels take it.
struct Lowered {
  Lowered(const Selection& selection, const Tensor& self) {
    for (const int64_t dim : selection.follows_dim) strides.push_back(dim < 0 ? 0 : self.stride_no_scalars(dim));
    for (const Selection::Pick& pick : selection.picks) {
      const int64_t size = self.size_no_scalars(pick.dim);
      WICK_CHECK_INDEX(size > 0, selection.op, ": no index is in range for dim ", pick.dim, " of shape ", self.sizes());
      list.push_back({read(pick.positions), size, self.stride_no_scalars(pick.dim)});
    }
  }
  DimVector strides;
  SmallVector<kernel::Index, 2> list;
};

/// Selecting no elements reads no positions, so they are checked by a selection of their own.
void check_unused(const Selection& selection, const Tensor& self) {
  for (const auto& [positions, dim] : selection.picks) {
    if (positions.numel() == 0) continue;
    const Selection probe = {
        selection.op, selection.wraps, positions.sizes(), DimVector(positions.dim(), -1), {{positions, 0}}};
    probe.gather(self.new_empty({}).expand({self.size_no_scalars(dim)}));
  }
}

/// Records a step that saves the positions, so that a later write to them is noticed.
template <class Transpose>
Step record(const Selection& selection, std::initializer_list<std::reference_wrapper<const Tensor>> inputs,
            Transpose transpose) {
  Selection bare = selection;
  for (Selection::Pick& pick : bare.picks) pick.positions.reset();
  Step step(selection.op, inputs, [bare = std::move(bare), transpose](Backward& pass) {
    Selection restored = bare;
    for (size_t i = 0; i < restored.picks.size(); ++i) restored.picks[i].positions = pass.saved(i);
    transpose(pass, restored);
  });
  for (const Selection::Pick& pick : selection.picks) step.save(pick.positions);
  return step;
}

}  // namespace

void Selection::add_pick(const Tensor& self, int64_t dim, const Tensor& index) {
  check_same_device(op, self, index);
  WICK_CHECK_TYPE(index.scalar_type() == kLong || index.scalar_type() == kInt || index.numel() == 0, op,
                  ": an index must be Long or Int, not ", index.scalar_type());
  WICK_CHECK_INDEX(picks.size() + 2 < kernel::kMaxOperands, op, ": more than ", kernel::kMaxOperands - 2,
                   " dims are indexed by tensors");
  picks.push_back({index.to(kLong), dim});
}

Tensor Selection::gather(const Tensor& self) const {
  Tensor result = allocate(op, sizes, self.scalar_type(), self.device());
  if (result.numel() > 0) {
    const Lowered lowered(*this, self);
    executor(self.device())
        .gather(initialise(result), read(self).with(sizes, lowered.strides), {op, lowered.list, wraps});
  } else {
    check_unused(*this, self);
  }
  if (tape::wanted(self)) {
    record(*this, {self}, [](Backward& pass, const Selection& selection) {
      selection.scatter(Combine::kSum, pass.sum(0), pass.grad());
    }).output(result);
  }
  return result;
}

void Selection::scatter(Combine combine, const Tensor& self, const Tensor& source) const {
  check_alike(op, self, source);
  WICK_CHECK(broadcasts_to(source.sizes(), sizes), op, ": cannot broadcast values of shape ", source.sizes(), " to ",
             sizes);
  const bool recording = tape::wanted(self, source);
  check_writable(op, self, recording);
  WICK_CHECK_AS(NotImplementedError, !recording || combine != Combine::kProduct, op, ": 'multiply' has no derivative");
  if (std::ranges::any_of(picks, [&](const Pick& pick) { return may_overlap(self, pick.positions); })) {
    Selection apart = *this;
    for (Pick& pick : apart.picks) pick.positions = pick.positions.clone();
    return apart.scatter(combine, self, source);
  }

  optional<Step> step;
  if (recording) {
    step.emplace(record(*this, {self, source}, [combine](Backward& pass, const Selection& selection) {
      if (pass.needs(1)) pass.give(1, selection.gather(pass.grad()));
      if (!pass.needs(0)) return;
      Tensor gradient = std::move(pass.grad());
      if (combine == Combine::kReplace) {
        if (this_thread.grad_enabled || !is_exclusive(gradient) || !gradient.is_contiguous()) {
          gradient = gradient.clone();
        }
        selection.scatter(combine, gradient, gradient.new_zeros({}));
      }
      pass.give(0, std::move(gradient));
    }));
  }
  if (checked_numel(op, sizes) > 0) {
    const Lowered lowered(*this, self);
    const Tensor values = may_overlap(self, source) ? packed_copy(op, source, source.scalar_type()) : source;
    // The write is counted afterwards, since a bad index leaves the tensor as it was.
    executor(self.device())
        .scatter(combine, initialise(self).with(sizes, lowered.strides), read(values), {op, lowered.list, wraps});
    kernel::count_write(self);
  } else {
    check_unused(*this, self);
  }
  if (step) overwrite(*step, self);
}

}  // namespace wick
