#pragma once

#include <memory>
#include <type_traits>

#include "wick/core/error.h"

namespace wick::nn {

/// A shared handle to a module. Its constructor's arguments go to the module's, and calling it calls `forward`.
template <class Contained>
class ModuleHolder {
 public:
  using ContainedType = Contained;

  ModuleHolder() {
    static_assert(std::is_default_constructible_v<Contained>,
                  "This module needs arguments. Pass nullptr for a holder that you will assign later.");
    impl_ = std::make_shared<Contained>();
  }
  /// An empty holder.
  ModuleHolder(std::nullptr_t) {}
  ModuleHolder(std::shared_ptr<Contained> module) : impl_(std::move(module)) {}
  template <class First, class... Rest>
    requires(sizeof...(Rest) > 0 || !(std::is_base_of_v<ModuleHolder, std::remove_cvref_t<First>> ||
                                      std::is_convertible_v<First, std::shared_ptr<Contained>>))
  explicit ModuleHolder(First&& first, Rest&&... rest)
      : impl_(new Contained(std::forward<First>(first), std::forward<Rest>(rest)...)) {}

  bool is_empty() const noexcept { return impl_ == nullptr; }
  explicit operator bool() const noexcept { return !is_empty(); }

  // These throw if the holder is empty.
  const std::shared_ptr<Contained>& ptr() const {
    WICK_CHECK(!is_empty(), "Accessing empty ModuleHolder");
    return impl_;
  }
  Contained* get() { return ptr().get(); }
  const Contained* get() const { return ptr().get(); }
  Contained* operator->() { return get(); }
  const Contained* operator->() const { return get(); }
  Contained& operator*() { return *get(); }
  const Contained& operator*() const { return *get(); }

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) {
    return get()->forward(std::forward<Arguments>(arguments)...);
  }
  template <class Key>
  auto operator[](Key&& key) {
    return (*get())[std::forward<Key>(key)];
  }

 protected:
  std::shared_ptr<Contained> impl_;
};

template <class Contained>
std::ostream& operator<<(std::ostream& out, const ModuleHolder<Contained>& module) {
  return out << *module;
}

}  // namespace wick::nn

/// Defines `Name` as the holder of `Contained`.
#define WICK_MODULE_IMPL(Name, Contained)                    \
  class Name : public ::wick::nn::ModuleHolder<Contained> {  \
   public:                                                   \
    using ::wick::nn::ModuleHolder<Contained>::ModuleHolder; \
    using Impl [[maybe_unused]] = Contained;                 \
  }
/// Defines `Name` as the holder of `NameImpl`.
#define WICK_MODULE(Name) WICK_MODULE_IMPL(Name, Name##Impl)

#ifndef TORCH_MODULE
#define TORCH_MODULE_IMPL(Name, Contained) WICK_MODULE_IMPL(Name, Contained)
#define TORCH_MODULE(Name) WICK_MODULE(Name)
#endif
