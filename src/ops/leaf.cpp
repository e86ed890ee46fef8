// Where gradients end up, and the methods of Tensor that control that.
#include "ops/leaf.h"

#include <mutex>

#include "ops/support.h"

namespace wick {
namespace {

/// The node of a leaf. It holds the leaf weakly, so a gradient with a history closes no cycle.
tape::Edge make_accumulator(const Tensor& leaf) {
  const auto accumulate = [weak = WeakTensor(leaf)](Backward& pass) {
    const Tensor tensor = weak.lock();
    if (tensor.requires_grad() && tensor.impl()->node == &pass.node) accumulate_grad(tensor, std::move(pass.grad()));
  };
  return Step("accumulate_grad", {}, accumulate).add_output(leaf);
}

void make_leaf(const Tensor& tensor) {
  tape::set_history(tensor, make_accumulator(tensor));
  tensor.impl()->set(TensorImpl::kLeaf, true);
}

/// Gradients are locked in stripes, by the address of their tensor.
std::mutex& lock_of(const Tensor& tensor) {
  static std::array<std::mutex, 61> locks;
  return locks[reinterpret_cast<uintptr_t>(tensor.impl()) % locks.size()];
}

bool laid_out_alike(const Tensor& tensor, const Tensor& gradient) {
  return tensor.is_contiguous() || !tensor.is_non_overlapping_and_dense() ? gradient.is_contiguous()
                                                                          : gradient.strides() == tensor.strides();
}

}  // namespace

void accumulate_grad(const Tensor& tensor, Tensor gradient) {
  const std::scoped_lock lock(lock_of(tensor));
  Tensor& grad = tensor.mutable_grad();
  if (grad.defined() && this_thread.grad_enabled) {
    grad = grad + gradient;
  } else if (grad.defined()) {
    grad.add_(gradient);
  } else if (!gradient.requires_grad() && is_exclusive(gradient) && laid_out_alike(tensor, gradient) &&
             gradient.storage().nbytes() == gradient.nbytes()) {
    grad = std::move(gradient);
    forget_base(grad);
  } else {
    grad = empty_like(tensor, {},
                      tensor.is_non_overlapping_and_dense() ? MemoryFormat::Preserve : MemoryFormat::Contiguous)
               .copy_(gradient);
  }
}

void refit_leaf(const Tensor& tensor) {
  TensorImpl& impl = *tensor.impl();
  if (!impl.has(TensorImpl::kLeaf)) return;
  const tape::Signature& before = static_cast<tape::Node*>(impl.node)->outputs[0];
  if (before.sizes == tensor.sizes() && before.type == impl.dtype && before.device == impl.device) return;
  // Graphs that were recorded before keep the old node, which now accumulates nothing.
  std::unique_ptr<tape::Hooks> hooks = std::move(static_cast<tape::Node*>(impl.node)->attached);
  const bool requires_grad = tensor.requires_grad();
  make_leaf(tensor);
  impl.set(TensorImpl::kRequiresGrad, requires_grad);
  static_cast<tape::Node*>(impl.node)->attached = std::move(hooks);
}

void forget_base(const Tensor& tensor) {
  TensorImpl& impl = *tensor.impl();
  impl.set(TensorImpl::kUntrackedView, false);
  if (impl.base != nullptr) detail::release(std::exchange(impl.base, nullptr));
}

Tensor& Tensor::requires_grad_(bool requires_grad) const {
  check_defined("requires_grad_", *this);
  if (!is_leaf()) {
    WICK_CHECK(requires_grad, "requires_grad_: only a leaf can stop requiring grad; use detach");
    return handle();
  }
  if (requires_grad) {
    WICK_CHECK_TYPE(isDifferentiableType(scalar_type()), "requires_grad_: a tensor of ", scalar_type(),
                    " cannot require grad");
    WICK_CHECK(!is_inference() || this_thread.inference,
               "requires_grad_: an inference tensor cannot require grad outside InferenceMode");
    forget_base(*this);
    if (!impl_->has(TensorImpl::kLeaf)) make_leaf(*this);
    refit_leaf(*this);
    ++impl_->history;
  }
  impl_->set(TensorImpl::kRequiresGrad, requires_grad);
  return handle();
}

autograd::Node* Tensor::grad_fn() const {
  return impl_->has(TensorImpl::kLeaf) ? nullptr : tape::edge_of(*this).node();
}

Tensor& Tensor::detach_() const {
  check_defined("detach_", *this);
  forget_base(*this);
  tape::set_history(*this, {});
  return handle();
}

void Tensor::retain_grad() const {
  const tape::Edge edge = tape::edge_of(*this);
  WICK_CHECK(static_cast<bool>(edge), "retain_grad: the tensor does not require grad");
  if (is_leaf()) return;
  edge.node()->hooks().retainers[edge.slot] = WeakTensor(*this);
  impl_->set(TensorImpl::kRetainsGrad, true);
}

unsigned Tensor::add_hook(std::function<Tensor(const Tensor&)> hook) const {
  const tape::Edge edge = tape::edge_of(*this);
  WICK_CHECK(static_cast<bool>(edge), "register_hook: the tensor does not require grad");
  auto& hooks = edge.node()->hooks().hooks;
  hooks.push_back({edge.slot, std::make_shared<decltype(hook)>(std::move(hook))});
  return static_cast<unsigned>(hooks.size() - 1);
}

void Tensor::remove_hook(unsigned position) const {
  auto* node = static_cast<tape::Node*>(impl_->node);
  WICK_CHECK_INDEX(node != nullptr && position < node->hooks().hooks.size(),
                   "remove_hook: there is no hook at position ", position);
  node->hooks().hooks[position].call = nullptr;
}

}  // namespace wick
