// Gradients through views and in-place writes.
#include <random>

#include "support/checks.h"

namespace wick::testing {
namespace {

using autograd::grad;

Tensor slope(const Tensor& y, const Tensor& x) { return grad({y.sum()}, {x}, {}, true)[0]; }

TEST(Writes, ThroughAViewReachTheBaseAndItsOtherViews) {
  const Tensor x = leaf({{1, 2}, {3, 4}}), base = x.clone(), column = base.select(1, 0);
  base[1].mul_(10);
  EXPECT_HOLDS(slope(base, x), {{1, 1}, {10, 10}});
  EXPECT_HOLDS(slope(column, x), {{1, 0}, {10, 0}});
  base.t()[0][0] = 7;
  EXPECT_HOLDS(slope(column, x), {{0, 0}, {10, 0}});
}

TEST(Writes, BringHistoryToAPlainBuffer) {
  const Tensor x = leaf({1, 2}), buffer = zeros({2, 2}), earlier = buffer.diagonal();
  buffer[1] = x * x;
  EXPECT_TRUE(buffer.requires_grad() && earlier.requires_grad());
  EXPECT_HOLDS(slope(buffer, x), {2, 4});
  EXPECT_HOLDS(slope(earlier, x), {0, 4});
}

TEST(Writes, WorkOnBasesWithOffsetsAndGaps) {
  const Tensor x = leaf({1, 2}), base = zeros({3, 4}, kDouble).slice(0, 1).slice(1, 1, 4, 2).t().detach();
  base[1].add_(x * x);
  EXPECT_HOLDS(slope(base * tensor({{1, 2}, {3, 4}}), x), {6, 16});
}

TEST(Writes, WorkThroughTheRealViewOfAComplexTensor) {
  const Tensor x = leaf({1, 2}), z = zeros({2}, kComplexDouble), parts = view_as_real(z);
  imag(z).copy_(x * 3);
  EXPECT_HOLDS(slope(z.abs(), x), {3, 3});
  EXPECT_HOLDS(slope(parts.select(1, 1), x), {3, 3});
}

TEST(Writes, UseTheValuesFromBeforeTheWrite) {
  const Tensor x = leaf({2, 3}), w = leaf({5, 7});
  EXPECT_HOLDS(slope(x.clone().mul_(w), w), {2, 3});
  EXPECT_MATCHES(slope(x.clone().sin_(), x), x.cos());
  const Tensor y = x.clone();
  EXPECT_HOLDS(slope(y.mul_(y), x), {4, 6});
}

TEST(Writes, InPlaceShapeChangesKeepHistory) {
  const Tensor x = leaf({{1, 2, 3}}), y = x.clone(), earlier = y[0];
  y.t_().squeeze_().unsqueeze_(0).mul_(tensor({1, 2, 3}));
  EXPECT_HOLDS(slope(y, x), {{1, 2, 3}});
  EXPECT_HOLDS(slope(earlier, x), {{1, 2, 3}});
}

TEST(Writes, ToALeafThatRequiresGradAreRefused) {
  Tensor x = leaf({1, 2});
  EXPECT_FAILS("add", x.add_(1));
  EXPECT_FAILS("fill_", x[0] = 1);
  EXPECT_FAILS("copy_", x.view({2, 1}).copy_(ones({})));
  EXPECT_FAILS("normal_", x.normal_());
  EXPECT_FAILS("index_put", x.index_put_({tensor({0})}, 5));
  EXPECT_FAILS("exp", exp_out(x, zeros({2})));
  EXPECT_HOLDS(x, {1, 2});
}

TEST(Writes, ThroughAViewMadeWithoutGradAreRefused) {
  const Tensor x = leaf({1, 2}), y = x.clone();
  GradMode::set_enabled(false);
  const Tensor view = y[0];
  GradMode::set_enabled(true);
  EXPECT_FAILS("mul", view.mul_(2));
  EXPECT_HOLDS(y, {1, 2});
}

TEST(Writes, OverASavedTensorNameTheOpThatSavedIt) {
  const std::function<void(const Tensor&)> writes[] = {
      [](const Tensor& t) { t.add_(1); },
      [](const Tensor& t) { t[0].zero_(); },
      [](const Tensor& t) { t.detach().copy_(ones({})); },
      [](const Tensor& t) { t.detach().uniform_(); },
      [](const Tensor& t) { t.detach().cumsum_(0); },
      [](const Tensor& t) { t.detach().view(kLong).zero_(); },
      [](const Tensor& t) { t.index_put_({tensor({0})}, 5); },
      [](const Tensor& t) { t.view({1, 2}).addmm_(ones({1, 1}, kDouble), ones({1, 2}, kDouble)); }};
  for (const auto& write : writes) {
    const Tensor input = leaf({1, 2}).clone(), from_input = input.sin(), output = leaf({1, 2}).exp();
    const Tensor from_output = output.sum();
    write(input);
    write(output);
    EXPECT_FAILS("sin", from_input.sum().backward()) << &write - writes;
    EXPECT_FAILS("exp", from_output.backward()) << &write - writes;
  }
  const Tensor places = tensor({0}), picked = leaf({1, 2}).index_select(0, places);
  places.add_(1);
  EXPECT_FAILS("index_select", picked.backward());
}

TEST(Writes, OverATensorThatWasNotNeededAreHarmless) {
  const Tensor x = leaf({1, 2}), y = x.clone(), z = y * tensor({3, 4}) + y;
  y.zero_();
  EXPECT_HOLDS(slope(z, x), {4, 5});
}

/// A random program of views and writes, which depends on `seed` alone. It returns one number.
Tensor run_program(unsigned seed, const Tensor& x) {
  std::mt19937 engine(seed);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(engine() % bound); };
  const auto random_view = [&](const Tensor& t) {
    if (t.dim() == 0) return t.unsqueeze(0);
    const int64_t dim = below(t.dim()), at = below(t.size(dim));
    switch (below(6)) {
      case 0:
        return t.select(dim, at);
      case 1:
        return t.slice(dim, at, nullopt, 1 + below(2));
      case 2:
        return t.transpose(0, dim);
      case 3:
        return t.dim() > 1 ? t.diagonal() : t.unsqueeze(1);
      case 4:
        return t.unfold(dim, at + 1, at + 1);
      default:
        return t.reshape({-1});
    }
  };

  std::vector<Tensor> live = {x.clone(), x.transpose(0, 2).clone(), zeros_like(x)};
  const auto pick = [&] { return live[below(std::ssize(live))]; };
  for (int step = 0; step < 16; ++step) {
    const Tensor target = pick(), other = pick();
    // Copies are saved here, so that no later write can spoil them.
    const auto source = [&] { return other.clone().sin().mean() + counting(target.sizes(), kDouble) / 8; };
    switch (below(15)) {
      case 0:
        target.add_(source());
        break;
      case 1:
        target.mul_(source());
        break;
      case 2:
        target.copy_(source());
        break;
      case 3:
        target.sin_();
        break;
      case 4:
        target.sub_(other.flatten()[0], 0.5);
        break;
      case 5:
        random_view(target).fill_(0.5);
        break;
      case 6:
        target.masked_fill_(counting(target.sizes(), kLong) % 2 == 0, other.mean());
        break;
      case 7:
        target.cumsum_(-1).div_(4);
        break;
      case 8:
        target.transpose_(0, -1);
        break;
      case 9:
        target.put_(tensor({0, -1}), other.mean().expand({2}), true);
        break;
      default:
        live.push_back(random_view(target));
    }
  }
  Tensor total = x.square().sum();
  for (const Tensor& t : live) total = total + (t * counting(t.sizes(), kDouble).cos()).sum();
  return total;
}

TEST(Writes, RandomProgramsAgreeWithFiniteDifferences) {
  constexpr double kStep = 1e-6;
  for (unsigned seed = 0; seed < 400; ++seed) {
    const Generator generator(seed);
    const Tensor x = randn({2, 3, 4}, generator, kDouble), direction = randn({2, 3, 4}, generator, kDouble);
    // The program's value, and its first and second derivatives along `direction`.
    const auto derivatives = [&](double shift) {
      const Tensor at = (x + shift * direction).requires_grad_(), value = run_program(seed, at);
      const Tensor first = (grad({value}, {at}, {}, true, true)[0] * direction).sum();
      return stack({value, first, (grad({first}, {at})[0] * direction).sum()}).detach();
    };
    const Tensor measured = (derivatives(kStep) - derivatives(-kStep)) / (2 * kStep), exact = derivatives(0);
    EXPECT_MATCHES(exact.slice(0, 1), measured.slice(0, 0, 2), 1e-6 * exact.norm().item<double>()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace wick::testing
