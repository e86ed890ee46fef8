#pragma once

#include "wick/core/options.h"
#include "wick/core/ref_count.h"

namespace wick {

struct StorageImpl;
class Tensor;

namespace autograd {

/// One step of a tensor's history.
class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// The name of the op that made the tensor.
  std::string name() const { return op; }

  const char* const op;
  detail::RefCount count;
  /// Ends a node whose last reference has gone.
  virtual void dispose() noexcept = 0;

 protected:
  explicit Node(const char* name) : op(name) {}
  virtual ~Node() = default;
};

}  // namespace autograd

/// What a `Tensor` points to. It is here so that shape queries compile to loads: it is not for programs to use.
struct TensorImpl {
  static constexpr int kInlineRank = 6;
  static constexpr int kMaxRank = 64;
  enum Flag : uint8_t {
    kRequiresGrad = 1,
    /// Autograd may never track it: it comes from a base type or from `InferenceMode`.
    kInference = 2,
    /// `node` is where its gradient accumulates, not its history.
    kLeaf = 4,
    /// A view made while gradients were off. It does not follow the history of `base`.
    kUntrackedView = 8,
    /// From `Tensor::data()`: writes through it are hidden from autograd.
    kUnversioned = 16,
    kRetainsGrad = 32,
  };

  detail::RefCount count;
  StorageImpl* storage = nullptr;
  int64_t offset = 0;
  int64_t numel = 0;
  /// `rank` sizes and then `rank` strides.
  int64_t* dims = inline_dims;
  uint8_t rank = 0;
  ScalarType dtype = ScalarType::Undefined;
  Device device = kCPU;
  Layout layout = kStrided;
  bool contiguous = true;
  uint8_t flags = 0;

  /// The storage whose pooled block also holds this header, if any.
  StorageImpl* block = nullptr;
  /// For a view: the tensor it shows, which is never a view itself.
  TensorImpl* base = nullptr;
  autograd::Node* node = nullptr;
  /// Which of the outputs of `node` this is.
  uint32_t slot = 0;
  /// Counts changes of `node`. A view whose count differs from its base's has a stale history.
  std::atomic<uint32_t> history = 0;
  /// Made on first use.
  std::atomic<Tensor*> grad = nullptr;
  int64_t inline_dims[2 * kInlineRank];

  IntArrayRef sizes() const { return IntArrayRef(dims, rank); }
  IntArrayRef strides() const { return IntArrayRef(dims + rank, rank); }
  bool has(Flag flag) const { return (flags & flag) != 0; }
  void set(Flag flag, bool on) { flags = on ? flags | flag : flags & ~flag; }
  bool requires_grad() const {
    return has(kRequiresGrad) || (base != nullptr && !has(kUntrackedView) && base->has(kRequiresGrad));
  }
};

namespace detail {
/// What undefined tensors point to, so that no query needs a null check.
extern TensorImpl undefined_tensor;
void release(TensorImpl* impl) noexcept;
}  // namespace detail

}  // namespace wick
