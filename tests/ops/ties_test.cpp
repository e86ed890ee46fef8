// Gradients at kinks and ties, where finite differences cannot decide. The expected values are PyTorch 2.14's.
#include "support/checks.h"

namespace wick::testing {
namespace {

Tensor gradient(const Tensor& result, const Tensor& operand) {
  return autograd::grad({result.sum()}, {operand}, {}, true)[0];
}

TEST(Ties, AScalarBoundPassesNoGradient) {
  const Tensor x = leaf({0, 1, 2, 3});
  EXPECT_HOLDS(gradient(x.clamp(1, 3), x), {0, 0, 1, 0});
  EXPECT_HOLDS(gradient(x.clamp_min(1), x), {0, 0, 1, 1});
  EXPECT_HOLDS(gradient(x.clamp(nullopt, 1), x), {1, 0, 0, 0});
  EXPECT_HOLDS(gradient(x.hardtanh(1, 3), x), {0, 0, 1, 0});
  EXPECT_HOLDS(gradient(x.relu() + x.abs(), x), {0, 2, 2, 2});
}

TEST(Ties, TensorsShareTheGradient) {
  const Tensor x = leaf({0, 1, 2}), y = leaf({1, 1, 1});
  for (const Tensor& larger : {x.maximum(y), x.fmax(y), x.clamp_min(y), x.clamp(y)}) {
    EXPECT_HOLDS(gradient(larger, x), {0, 0.5, 1});
    EXPECT_HOLDS(gradient(larger, y), {1, 0.5, 0});
  }
  for (const Tensor& smaller : {x.minimum(y), x.fmin(y), x.clamp_max(y), x.clamp(nullopt, y)}) {
    EXPECT_HOLDS(gradient(smaller, x), {1, 0.5, 0});
    EXPECT_HOLDS(gradient(smaller, y), {0, 0.5, 1});
  }
}

TEST(Ties, ClampBetweenTensors) {
  const Tensor x = leaf({0, 0, 0, 0, 1, 1, 1}), low = leaf({0, 0, 1, 1, 0, 0, 1}), high = leaf({0, 1, 0, 1, 0, 1, 0});
  const Tensor result = x.clamp(low, high);
  EXPECT_HOLDS(gradient(result, x), {1, 0.5, 0, 0, 0, 0.5, 0});
  EXPECT_HOLDS(gradient(result, low), {0, 0.5, 0, 1, 0, 0, 0});
  EXPECT_HOLDS(gradient(result, high), {0, 0, 1, 0, 1, 0.5, 1});
}

TEST(Ties, LogitKeepsItsGradientAtItsBounds) {
  const Tensor x = leaf({0.125, 0.25, 0.75, 0.875});
  EXPECT_HOLDS(gradient(x.logit(0.25), x), {0, 16. / 3, 16. / 3, 0}, 1e-12);
}

}  // namespace
}  // namespace wick::testing
