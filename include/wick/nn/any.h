// Modules whose type, and the signature of whose `forward`, are known only at run time.
#pragma once

#include <any>
#include <span>

#include "wick/nn/module.h"

namespace wick::nn {

namespace detail {

const std::string& type_name(const std::type_info& type);

/// A shared pointer to a module that is given as one, as a holder or by value.
template <class Given>
auto share(Given&& module) {
  using Plain = std::remove_cvref_t<Given>;
  if constexpr (std::is_base_of_v<Module, Plain>) {
    return std::make_shared<Plain>(std::forward<Given>(module));
  } else if constexpr (std::is_same_v<ModuleType<Plain>, Plain>) {
    WICK_CHECK(module != nullptr, "a module is needed, not a null pointer");
    return Plain(std::forward<Given>(module));
  } else {
    return module.ptr();
  }
}

template <class T>
std::shared_ptr<T> downcast(const std::shared_ptr<Module>& module) {
  auto result = std::dynamic_pointer_cast<T>(module);
  WICK_CHECK_TYPE(result != nullptr, "the module is a ", module->name(), ", not a ", type_name(typeid(T)));
  return result;
}

/// What `share` takes.
template <class T>
concept ModuleLike =
    std::is_base_of_v<Module, ModuleType<std::remove_cvref_t<T>>> || std::is_convertible_v<T, std::shared_ptr<Module>>;

}  // namespace detail

/// An argument or the result of an `AnyModule`.
class AnyValue {
 public:
  template <class T>
    requires(!std::is_same_v<std::remove_cvref_t<T>, AnyValue>)
  explicit AnyValue(T&& value) : value_(std::in_place_type<std::decay_t<T>>, std::forward<T>(value)) {}

  /// Null unless the value has exactly this type.
  template <class T>
  T* try_get() {
    return std::any_cast<T>(&value_);
  }
  template <class T>
  T get() {
    return checked<T>();
  }
  const std::type_info& type_info() const noexcept { return value_.type(); }

 private:
  friend class AnyModule;

  template <class T>
  T& checked() {
    T* value = try_get<T>();
    WICK_CHECK_TYPE(value != nullptr, "forward: expected a value of type ", detail::type_name(typeid(T)), ", not ",
                    detail::type_name(type_info()));
    return *value;
  }

  std::any value_;
};

/// Shares any module that has one `forward`, or a `Sequential`. Arguments must have exactly the types it takes.
class AnyModule {
 public:
  AnyModule() = default;
  template <detail::ModuleLike Given>
  explicit AnyModule(Given&& module) {
    auto shared = detail::share(std::forward<Given>(module));
    call_ = &call<typename decltype(shared)::element_type>;
    module_ = std::move(shared);
  }
  template <detail::ModuleLike Given>
  AnyModule& operator=(Given&& module) {
    *this = AnyModule(std::forward<Given>(module));
    return *this;
  }

  bool is_empty() const noexcept { return module_ == nullptr; }
  AnyModule clone(optional<Device> device = nullopt) const;

  template <class Result = Tensor, class... Arguments>
  Result forward(Arguments&&... arguments) {
    return any_forward(std::forward<Arguments>(arguments)...).template get<Result>();
  }
  template <class... Arguments>
  AnyValue any_forward(Arguments&&... arguments) {
    std::array<AnyValue, sizeof...(Arguments)> values = {AnyValue(std::forward<Arguments>(arguments))...};
    return forward_values(values);
  }
  /// May move from the arguments.
  AnyValue forward_values(std::span<AnyValue> arguments) { return call_(checked(), arguments); }

  // These throw if there is no module, or if it is not a `T`.
  std::shared_ptr<Module> ptr() const;
  const std::type_info& type_info() const;
  template <class T>
  std::shared_ptr<T> ptr() const {
    return detail::downcast<T>(ptr());
  }
  /// A reference, or a holder if `T` names one.
  template <class T>
  decltype(auto) get() const {
    if constexpr (std::is_base_of_v<Module, T>) {
      return *ptr<T>();
    } else {
      return T(ptr<detail::ModuleType<T>>());
    }
  }

 private:
  friend class SequentialImpl;

  template <class Method>
  struct Signature;
  template <class Result, class Class, class... Parameters, bool kNoexcept>
  struct Signature<Result (Class::*)(Parameters...) noexcept(kNoexcept)> {
    static_assert(!std::is_void_v<Result>, "AnyModule needs a forward() that returns a value.");
    static constexpr size_t kCount = sizeof...(Parameters);
    template <class M, size_t... I>
    static AnyValue call(M& module, [[maybe_unused]] std::span<AnyValue> arguments, std::index_sequence<I...>) {
      return AnyValue(module.forward(static_cast<Parameters&&>(arguments[I].checked<std::decay_t<Parameters>>())...));
    }
  };
  template <class Result, class Class, class... Parameters, bool kNoexcept>
  struct Signature<Result (Class::*)(Parameters...) const noexcept(kNoexcept)>
      : Signature<Result (Class::*)(Parameters...)> {};

  template <class M>
  static AnyValue call(Module& base, std::span<AnyValue> arguments) {
    M& module = dynamic_cast<M&>(base);
    if constexpr (requires { typename Signature<decltype(&M::forward)>; }) {
      using Forward = Signature<decltype(&M::forward)>;
      std::vector<AnyValue> completed;
      if (arguments.size() != Forward::kCount) arguments = completed = with_defaults(base, arguments, Forward::kCount);
      return Forward::call(module, arguments, std::make_index_sequence<Forward::kCount>());
    } else {
      static_assert(
          requires { module.forward_values(arguments); },
          "AnyModule needs a module with one public forward(), which is not a template.");
      return module.forward_values(arguments);
    }
  }
  static std::vector<AnyValue> with_defaults(const Module& module, std::span<AnyValue> arguments, size_t count);
  Module& checked() const;
  void take_clone(std::shared_ptr<Module> clone);

  std::shared_ptr<Module> module_;
  AnyValue (*call_)(Module&, std::span<AnyValue>) = nullptr;
};

/// A module and its name, as in `Sequential({{"hidden", Linear(2, 3)}})`.
class NamedAnyModule {
 public:
  template <class Given>
    requires std::is_constructible_v<AnyModule, Given>
  NamedAnyModule(std::string name, Given&& module) : name_(std::move(name)), module_(std::forward<Given>(module)) {}

  const std::string& name() const noexcept { return name_; }
  AnyModule& module() noexcept { return module_; }
  const AnyModule& module() const noexcept { return module_; }

 private:
  std::string name_;
  AnyModule module_;
};

}  // namespace wick::nn

/// Tells `AnyModule` the defaults of `forward`, as in `WICK_FORWARD_DEFAULTS({1, AnyValue(Tensor())})`.
#define WICK_FORWARD_DEFAULTS(...) \
  std::vector<std::pair<unsigned, ::wick::nn::AnyValue>> forward_defaults() const override { return {__VA_ARGS__}; }

#ifndef FORWARD_HAS_DEFAULT_ARGS
#define FORWARD_HAS_DEFAULT_ARGS(...) WICK_FORWARD_DEFAULTS(__VA_ARGS__)
#endif
