#pragma once

#include "wick/nn/module.h"

// clang-format off
/// Declares one of wick's own modules, with these members, and its holder. Constructors are defined out of line, so
/// that a program does not compile `clone` for every module that it includes.
#define WICK_DECLARE_MODULE(Name, ...) \
  class Name##Impl : public Cloneable<Name##Impl> { \
   public: \
    void reset() override; \
    void pretty_print(std::ostream& out) const override; \
    __VA_ARGS__ \
  }; \
  WICK_MODULE(Name)

/// A module of one tensor that has no options.
#define WICK_PLAIN_MODULE(Name) WICK_DECLARE_MODULE(Name, Name##Impl(); Tensor forward(Tensor input);)
/// A module of one tensor whose options all have defaults.
#define WICK_OPTIONS_MODULE(Name, ...) \
  WICK_DECLARE_MODULE(Name, explicit Name##Impl(Name##Options settings = {}); Tensor forward(Tensor input); \
                      Name##Options options; __VA_ARGS__)
/// A module of one tensor that needs options.
#define WICK_CONFIGURED_MODULE(Name, ...) \
  WICK_DECLARE_MODULE(Name, explicit Name##Impl(Name##Options settings); Tensor forward(Tensor input); \
                      Name##Options options; __VA_ARGS__)
// clang-format on
