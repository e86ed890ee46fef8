#pragma once

#include "ops/support.h"

namespace wick {

/// The shapes of a reduction over some dims. It holds no tensor, so a derivative can keep it.
class Reduced {
 public:
  /// No dims means all of them.
  Reduced(const char* op, const Tensor& self, IntArrayRef dims, bool keepdim);

  /// Runs the reduction, with no history. Over no elements, a sum is 0, a product 1, and max and min throw.
  Tensor run(Combine combine, const kernel::Elements& elements, ScalarType type, double divisor = 1) const;
  Tensor run(Combine combine, const Tensor& self, ScalarType compute, ScalarType type, double divisor = 1) const {
    return run(combine, {Program::identity(), compute, read(self)}, type, divisor);
  }

  /// A result or its gradient, with the reduced dims back as ones.
  Tensor kept(const Tensor& result) const { return result.reshape(kept_sizes_); }
  Tensor spread(const Tensor& result) const { return kept(result).expand(sizes_); }
  DimVector dims() const;

  /// The elements that go into each result.
  int64_t count = 1;

 private:
  const char* op_;
  DimSet set_;
  Device device_;
  DimVector sizes_, kept_sizes_, result_sizes_;
};

/// Bools and integers become the default floating type.
inline ScalarType floating_type(ScalarType type) {
  return isIntegralType(type, true) ? get_default_dtype().toScalarType() : type;
}

}  // namespace wick
