#include "ops/view_history.h"

namespace wick {
namespace {

/// A flat stand-in for the stretch of storage that a base and a view cover. It has the base's type.
class Overlay {
 public:
  Overlay(const Placement& base, const Placement& view) : type_(base.type) {
    const auto unit = static_cast<int64_t>(std::max(elementSize(base.type), elementSize(view.type)));
    int64_t end = 0;
    for (const Placement* placement : {&base, &view}) {
      const auto size = static_cast<int64_t>(elementSize(placement->type));
      start_ = std::min(start_, placement->offset * size / unit * unit);
      end = std::max(end, (placement->offset + checked_span("view", placement->sizes, placement->strides)) * size);
    }
    length_ = divide_up(end - start_, unit) * unit / static_cast<int64_t>(elementSize(type_));
  }

  Tensor zeros(Device device) const { return wick::zeros({length_}, TensorOptions(type_).device(device)); }

  /// Whether a gradient of the base is laid out just as the stand-in is.
  bool matches(const Placement& base, const Tensor& gradient) const {
    return gradient.numel() == length_ && gradient.strides() == base.strides &&
           gradient.is_non_overlapping_and_dense() && position(base) == 0;
  }

  Tensor part(const Tensor& flat, const Placement& placement) const {
    const Tensor typed = as(flat, placement.type);
    return typed.as_strided(placement.sizes, placement.strides, typed.storage_offset() + position(placement));
  }

  /// Elements that share memory add up.
  void add(const Tensor& flat, const Placement& placement, const Tensor& values) const {
    if (!overlaps_itself(placement.sizes, placement.strides)) {
      part(flat, placement).add_(values);
      return;
    }
    const Tensor typed = as(flat, placement.type);
    const Tensor places =
        arange(typed.numel(), flat.device()).as_strided(placement.sizes, placement.strides, position(placement));
    typed.index_put_({places}, values, true);
  }

 private:
  int64_t position(const Placement& placement) const {
    return placement.offset - start_ / static_cast<int64_t>(elementSize(placement.type));
  }
  Tensor as(const Tensor& flat, ScalarType type) const {
    return type == type_         ? flat
           : isComplexType(type) ? view_as_complex(flat.view({length_ / 2, 2}))
                                 : view_as_real(flat).view({2 * length_});
  }

  ScalarType type_;
  int64_t start_ = INT64_MAX, length_;
};

}  // namespace

Step strided_step(const char* op, const Tensor& source, const Placement& from, const Placement& view) {
  return Step(op, {source}, [from, view](Backward& pass) {
    const Overlay overlay(from, view);
    const Tensor flat = overlay.zeros(pass.grad().device());
    overlay.add(flat, view, pass.grad());
    Tensor gradient = overlay.part(flat, from);
    if (overlaps_itself(from.sizes, from.strides)) {  // elements that share memory share its gradient
      const Tensor counts = overlay.zeros(flat.device());
      overlay.add(counts, from, flat.new_ones({}));
      gradient = gradient / overlay.part(counts, from);
    }
    pass.give(0, std::move(gradient));
  });
}

tape::Edge tape::rebuild_view_history(const Tensor& view) {
  const Tensor base = view._base();
  return strided_step("as_strided", base, Placement(base), Placement(view)).add_output(view);
}

void overwrite(Step& step, const Tensor& tensor) {
  const Tensor base = tensor._base();
  if (!base.is_alias_of(tensor)) {
    step.output(tensor);
    return;
  }
  // The base is now its old self outside the view, and the result of `step` inside it.
  const auto backward = [whole = Placement(base), view = Placement(tensor)](Backward& pass) {
    const Overlay overlay(whole, view);
    Tensor gradient = std::move(pass.grad()), flat;
    // Working in the gradient's own memory keeps a loop of small writes to a large tensor linear in time.
    if (!this_thread.grad_enabled && overlay.matches(whole, gradient) && is_exclusive(gradient)) {
      flat = gradient.as_strided({gradient.numel()}, {1});
    } else {
      flat = overlay.zeros(gradient.device());
      overlay.add(flat, whole, gradient);
      gradient = overlay.part(flat, whole);
    }
    const Tensor written = overlay.part(flat, view);
    if (pass.needs(1)) pass.give(1, written.clone());
    written.zero_();
    pass.give(0, std::move(gradient));
  };
  Step(step.node().op, {base}, backward).input(step.add_output(tensor)).output(base);
}

}  // namespace wick
