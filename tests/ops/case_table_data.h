// Draws the operands of a case, moves arrays into and out of tensors, and compares them.
#pragma once

#include <random>

#include "ops/case_table.h"

namespace wick::testing {

using Random = std::mt19937_64;

/// Each name has its own stream, the same in every run.
inline Random seeded(std::string_view name) {
  std::seed_seq seeds(name.begin(), name.end());
  return Random(seeds);
}

/// Uniform in [low, high). Unlike the standard distributions, it draws the same values with every library.
inline double uniform(Random& random, double low, double high) {
  return low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
}

inline constexpr Sizes kSmall{2, 3, 4, 2, 3, 5, 7};
/// Whole vectors, with tails.
inline constexpr Sizes kMedium{3, 17, 37, 11, 33, 41, 1001};
/// Several tiles and threads.
inline constexpr Sizes kLarge{7, 73, 131, 67, 251, 263, 66'601};

/// One set of operands to draw.
struct Trial {
  Sizes sizes;
  /// Shapes to use in place of the operands' own.
  std::array<const char*, 3> shapes{};
  /// Whether values repeat, hit round numbers and, if the operand allows it, are NaN.
  bool rough = false;
};

/// The small trials that suit `op`: plain, broadcast, zero-dim and empty.
std::vector<Trial> small_trials(const Case& op);
Array draw(Random& random, const Operand& operand, const Shape& shape, ScalarType type, bool rough = false);
Arrays draw(Random& random, const Case& op, const Trial& trial, ScalarType type);

/// kMixed gives each operand another of the first three. kExpanded has stride 0 in the first dim.
enum class Strides : uint8_t { kContiguous, kTransposed, kSliced, kMixed, kExpanded };
inline constexpr std::array kDistinctStrides{Strides::kContiguous, Strides::kTransposed, Strides::kSliced,
                                             Strides::kMixed};
std::ostream& operator<<(std::ostream& out, Strides strides);

/// Repeats the first slice of each array, as kExpanded needs.
Arrays expanded(Arrays arrays);
Tensor to_tensor(const Array& array, Strides strides = Strides::kContiguous, Device device = kCPU);
Tensors to_tensors(const Arrays& arrays, Strides strides, Device device);
Array to_array(const Tensor& tensor);
Arrays to_arrays(const Tensors& tensors);

/// The error allowed in a result of `type`, as a part of its magnitude plus the array's mean magnitude plus 1.
double tolerance(ScalarType type);
/// Throws unless the shapes and types are equal and the values are within `slack` times the tolerance.
void expect_close(const Array& actual, const Array& expected, double slack = 1);
void expect_close(const Tensors& actual, const Arrays& expected, double slack = 1);
/// Runs `check`, and puts what `context` says in front of any exception's message.
void explain(FunctionRef<std::string()> context, FunctionRef<void()> check);
std::string describe(const Arrays& operands);

}  // namespace wick::testing
