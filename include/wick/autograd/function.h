#pragma once

#include <typeinfo>
#include <unordered_map>

#include "wick/autograd/backward.h"
#include "wick/core/function_ref.h"
#include "wick/ivalue.h"

namespace wick::autograd {

/// Carries what a custom function's `forward` leaves for its `backward`.
class AutogradContext {
 public:
  /// Values of any kind. Tensors belong in `save_for_backward`, which notices when they are overwritten.
  std::unordered_map<std::string, IValue> saved_data;

  void save_for_backward(variable_list tensors) { saved_ = std::move(tensors); }
  variable_list get_saved_variables() const { return saved_; }
  /// Declares the inputs that `forward` wrote in place. It must return them.
  void mark_dirty(variable_list inputs) { dirty_ = std::move(inputs); }
  void mark_non_differentiable(variable_list outputs) { non_differentiable_ = std::move(outputs); }
  /// Whether an output that got no gradient is given zeros, as by default, or an undefined tensor.
  void set_materialize_grads(bool on) { materialize_grads_ = on; }
  /// `index` counts the tensor arguments alone.
  bool needs_input_grad(size_t index) const { return needs_grad_.at(index); }

 private:
  friend class CustomCall;
  variable_list saved_, dirty_, non_differentiable_;
  std::vector<bool> needs_grad_;
  bool materialize_grads_ = true;
};

/// The part of `Function::apply` that does not depend on its types.
class CustomCall {
 public:
  using Backward = variable_list (*)(AutogradContext*, const variable_list&);

  template <class T>
  void add_argument(const T& argument) {
    if constexpr (std::is_same_v<T, Tensor>) {
      is_tensor_.push_back(true);
      inputs_.push_back(argument);
    } else if constexpr (std::is_same_v<T, TensorList>) {
      for (const Tensor& tensor : argument) add_argument(tensor);
    } else if constexpr (std::is_same_v<T, optional<Tensor>>) {
      add_argument(argument.value_or(Tensor()));
    } else {
      is_tensor_.push_back(false);
    }
  }
  variable_list run(const std::type_info& function, FunctionRef<variable_list(AutogradContext*)> forward,
                    Backward backward);

 private:
  variable_list inputs_;
  std::vector<bool> is_tensor_;
};

/// The base of an op with its own derivative. `T` has two static functions, and is called as `T::apply(...)`:
///
///   Tensor forward(AutogradContext*, ...);                         // or a variable_list
///   variable_list backward(AutogradContext*, variable_list grads); // one gradient an argument, maybe undefined
template <class T>
struct Function {
  template <class... Arguments>
  static auto apply(Arguments&&... arguments) {
    using Result = decltype(T::forward(nullptr, std::forward<Arguments>(arguments)...));
    constexpr bool kSingle = std::is_same_v<Result, Tensor>;
    CustomCall call;
    (call.add_argument(arguments), ...);
    const auto forward = [&](AutogradContext* context) -> variable_list {
      return {T::forward(context, std::forward<Arguments>(arguments)...)};
    };
    variable_list outputs = call.run(typeid(T), forward, [](AutogradContext* context, const variable_list& grads) {
      return variable_list(T::backward(context, grads));
    });
    if constexpr (kSingle) {
      return std::move(outputs[0]);
    } else {
      return outputs;
    }
  }
};

}  // namespace wick::autograd
