// Assertions about tensors and errors.
#pragma once

#include <gtest/gtest.h>

#include <limits>

#include "wick/wick.h"

namespace wick::testing {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInf = std::numeric_limits<double>::infinity();

/// Every scalar type.
std::vector<ScalarType> every_type();
/// 0, 1, 2 and so on, in a shape.
Tensor counting(IntArrayRef sizes, const TensorOptions& options = kFloat);
/// A float64 leaf that requires grad.
Tensor leaf(const detail::TensorLiteral& values);

/// The same shape, and values within `tolerance`, on any devices and of any types. NaN matches NaN.
::testing::AssertionResult matches(const Tensor& actual, const Tensor& expected, double tolerance = 0);
::testing::AssertionResult holds(const Tensor& actual, const detail::TensorLiteral& expected, double tolerance = 0);
/// Whether `call` throws a `wick::Error` with `text` in its message.
::testing::AssertionResult fails_with(std::string_view text, FunctionRef<void()> call);

/// Sets the number of threads until the guard ends.
class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { set_num_threads(previous_); }

 private:
  int previous_ = get_num_threads();
};

}  // namespace wick::testing

#define EXPECT_MATCHES(...) EXPECT_TRUE(::wick::testing::matches(__VA_ARGS__))
#define EXPECT_HOLDS(...) EXPECT_TRUE(::wick::testing::holds(__VA_ARGS__))
#define EXPECT_FAILS(text, ...) EXPECT_TRUE(::wick::testing::fails_with(text, [&] { static_cast<void>(__VA_ARGS__); }))
#define EXPECT_DIMS(dims, ...) EXPECT_EQ((dims).vec(), (std::vector<int64_t>{__VA_ARGS__}))
