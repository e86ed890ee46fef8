// libtorch's namespaces and macros, in terms of wick's.
#pragma once

#include <sstream>

#include "wick/tensors.h"

// clang-format off
namespace c10 { using namespace wick; }
namespace at { using namespace wick; }
namespace torch { using namespace wick; }
namespace caffe2 { using wick::TypeMeta; }
// clang-format on

#define WICK_COMPAT_CHECK(Kind, condition, ...)                                               \
  do {                                                                                        \
    if (!(condition)) [[unlikely]] {                                                          \
      const ::std::string wick_message = ::wick::str(__VA_ARGS__);                            \
      throw Kind(wick_message.empty() ? "Expected " #condition " to be true" : wick_message); \
    }                                                                                         \
  } while (false)
#define TORCH_CHECK(...) WICK_COMPAT_CHECK(::wick::Error, __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) WICK_COMPAT_CHECK(::wick::IndexError, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) WICK_COMPAT_CHECK(::wick::ValueError, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) WICK_COMPAT_CHECK(::wick::TypeError, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) WICK_COMPAT_CHECK(::wick::NotImplementedError, __VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ERROR(...) throw ::wick::Error(::wick::str(__VA_ARGS__))
