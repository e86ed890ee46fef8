#include "tape/node.h"

#include "core/header.h"
#include "tape/record.h"

namespace wick::tape {

void Node::dispose() noexcept {
  next_dying_ = static_cast<Node*>(std::exchange(this_thread.dying_nodes, this));
  if (this_thread.freeing_graph) return;
  this_thread.freeing_graph = true;
  while (auto* node = static_cast<Node*>(this_thread.dying_nodes)) {
    this_thread.dying_nodes = node->next_dying_;
    delete node;
  }
  this_thread.freeing_graph = false;
}

Hooks& Node::hooks() {
  if (attached == nullptr) attached = std::make_unique<Hooks>(Hooks{{}, std::vector<WeakTensor>(outputs.size())});
  return *attached;
}

Tensor Backward::saved(size_t index) const {
  const Saved& entry = node.saved[index];
  if (!entry.elements.defined()) return {};
  WICK_CHECK(entry.elements._version() == entry.version, "backward: a tensor of shape ", entry.elements.sizes(),
             " that ", node.op, " saved has since been modified by an in-place operation");
  if (!this_thread.grad_enabled || (entry.output < 0 && !entry.history)) return entry.elements;
  Tensor tracked = untracked(entry.elements);
  set_history(tracked, entry.output < 0 ? entry.history : Edge(&node, entry.output));
  return tracked;
}

}  // namespace wick::tape
