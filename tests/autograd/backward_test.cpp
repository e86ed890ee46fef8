// The backward pass, hooks and the grad modes.
#include <pthread.h>

#include <thread>

#include "support/checks.h"

namespace wick::testing {
namespace {

using autograd::grad;

TEST(Backward, AccumulatesInLeavesAlone) {
  const Tensor x = leaf({1, 2}), constant = tensor({3, 4}), y = x * constant;
  EXPECT_TRUE(x.is_leaf() && constant.is_leaf() && !y.is_leaf());
  EXPECT_FALSE(x.grad().defined());
  (y + y * x).sum().backward();
  EXPECT_HOLDS(x.grad(), {9, 20});
  x.backward(tensor({1, 10}, kDouble));
  EXPECT_HOLDS(x.grad(), {10, 30});
  EXPECT_FALSE(y.grad().defined() || constant.grad().defined() || x.grad().requires_grad());
}

TEST(Backward, GivesEachLeafAGradientOfItsOwn) {
  const Tensor a = leaf({1, 2}), b = leaf({3, 4}), c = leaf({5, 6}), seed = ones({2}, kDouble);
  (a + b).backward(seed);
  c.sum().backward();
  a.grad().mul_(5);
  c.grad()[0] = 7;
  EXPECT_HOLDS(b.grad(), {1, 1});
  EXPECT_HOLDS(seed, {1, 1});
  EXPECT_HOLDS(c.grad(), {7, 1});
}

TEST(Backward, GradientsTakeTheShapeTypeAndLayoutOfTheirLeaf) {
  const Tensor x = ones({3, 2}).t().detach().requires_grad_(), bias = leaf({{1}, {2}});
  (x * bias).sum().backward();
  EXPECT_EQ(x.grad().scalar_type(), kFloat);
  EXPECT_DIMS(x.grad().strides(), 1, 2);
  EXPECT_HOLDS(bias.grad(), {{3}, {3}});
}

TEST(Backward, FreesSavedTensorsUnlessRetained) {
  const Tensor x = leaf(3), y = x * x;
  y.backward({}, true);
  y.backward();
  EXPECT_HOLDS(x.grad(), 12);
  EXPECT_FAILS("retain_graph", y.backward());
  EXPECT_HOLDS(x.grad(), 12);
}

TEST(Backward, AGraphDoesNotKeepItselfAlive) {
  bool freed = false;
  double value = 1;
  {
    const Tensor x = from_blob(&value, {1}, [&](void*) { freed = true; }, kDouble).requires_grad_();
    const Tensor y = x.exp().tanh_();
    y.retain_grad();
    y[0].mul_(x[0]).sigmoid_();
    const Tensor second = grad({x.exp().softmax(0)}, {x}, {}, true, true)[0];
  }
  EXPECT_TRUE(freed);
}

TEST(Backward, TakesSeveralRootsAndChosenInputs) {
  const Tensor a = leaf(2), b = leaf(3), product = a * b;
  autograd::backward({product, product * a}, {}, true, false, {a});
  EXPECT_HOLDS(a.grad(), 15);
  EXPECT_FALSE(b.grad().defined());
  (product * 2).backward({}, nullopt, false, TensorList(product));
  EXPECT_HOLDS(product.grad(), 2);
}

TEST(Backward, RefusesBadRoots) {
  const Tensor x = leaf({1, 2});
  EXPECT_FAILS("backward", ones({}).backward());
  EXPECT_FAILS("backward", (x * 2).backward());
  EXPECT_FAILS("backward", (x * 2).backward(ones({3})));
  EXPECT_FAILS("backward", (x.sum() * complex<double>(0, 1)).backward());
  EXPECT_FAILS("backward", autograd::backward({x}, {x, x}));
  EXPECT_FAILS("requires_grad", (x * 2).requires_grad_(false));
  EXPECT_FALSE(x.grad().defined());
}

TEST(Grad, ReturnsGradientsAndChangesNothing) {
  const Tensor x = leaf(2), unused = leaf(1), y = x * x, z = y * y;
  const auto gradients = grad({z}, {x, y, x, z}, {}, true);
  EXPECT_HOLDS(stack(gradients), {32, 8, 32, 1});
  EXPECT_FALSE(x.grad().defined());
  EXPECT_FAILS("allow_unused", grad({z}, {unused}, {}, true));
  EXPECT_FALSE(grad({z}, {unused}, {}, true, false, true)[0].defined());
  EXPECT_FAILS("grad", grad({z}, {ones({})}));
}

TEST(Grad, RunsOnlyWhatLeadsToItsInputs) {
  const Tensor a = leaf(1), b = leaf(2), spent = b.exp();
  spent.backward();
  EXPECT_MATCHES(grad({a * spent}, {a})[0], spent);
}

TEST(Grad, ReachesAnyOrder) {
  const Tensor x = leaf(2);
  Tensor y = x.pow(5);
  for (const double expected : {80, 160, 240, 240, 120}) {
    y = grad({y}, {x}, {}, nullopt, true)[0];
    EXPECT_HOLDS(y, expected);
  }
  (x * x * x).backward({}, nullopt, true);
  EXPECT_HOLDS(grad({x.grad()}, {x})[0], 12);
  x.mutable_grad().reset();  // it refers back to x
}

TEST(Grad, AtSingularPoints) {
  const auto slope = [](const Tensor& x, const auto& f) { return grad({f(x).sum()}, {x})[0]; };
  EXPECT_HOLDS(slope(leaf({0, 0}), [](const Tensor& x) { return x.norm(); }), {0, 0});
  EXPECT_HOLDS(slope(leaf({0}), [](const Tensor& x) { return x.pow(0); }), {0});
  EXPECT_HOLDS(slope(leaf({0}), [](const Tensor& x) { return x.pow(zeros({1})); }), {0});
  EXPECT_HOLDS(slope(leaf({2}), [](const Tensor& x) { return pow(0, x); }), {0});
  EXPECT_HOLDS(slope(leaf({0}), [](const Tensor& x) { return x.abs() + x.relu(); }), {0});
  EXPECT_HOLDS(slope(leaf({1, 1}), [](const Tensor& x) { return x.std(); }), {0, 0});
  EXPECT_HOLDS(slope(leaf({2, 0, 3, 4}), [](const Tensor& x) { return x.prod(); }), {0, 24, 0, 0});
  EXPECT_HOLDS(slope(leaf({2, 0, 3, 0}), [](const Tensor& x) { return x.prod(); }), {0, 0, 0, 0});
  EXPECT_HOLDS(slope(leaf({2, 0, 3, 4}), [](const Tensor& x) { return x.cumprod(0); }), {1, 32, 0, 0});
}

TEST(Hooks, RunInOrderOnTheWholeGradientAndMayReplaceIt) {
  const Tensor x = leaf(1), y = x * 2;
  std::vector<double> seen;
  const auto watch = [&](const Tensor& gradient) { seen.push_back(gradient.item<double>()); };
  y.register_hook(watch);
  const unsigned tenfold = y.register_hook([](const Tensor& gradient) { return gradient * 10; });
  y.register_hook(watch);
  x.register_hook(watch);
  (y + y * 2).backward({}, true);
  EXPECT_EQ(seen, (std::vector<double>{3, 30, 60}));
  y.remove_hook(tenfold);
  EXPECT_HOLDS(grad({y}, {x})[0], 2);
  EXPECT_EQ(seen.size(), 6U);
  EXPECT_FAILS("hook", y.remove_hook(99));
  EXPECT_FAILS("register_hook", ones({}).register_hook(watch));
}

TEST(Hooks, AFailureLeavesAutogradUsable) {
  const Tensor x = leaf({1, 2}), y = x * 2;
  const unsigned throws = y.register_hook([](const Tensor&) { fail("from the hook"); });
  EXPECT_FAILS("from the hook", y.sum().backward());
  EXPECT_TRUE(GradMode::is_enabled());
  y.remove_hook(throws);
  const unsigned reshapes = y.register_hook([](const Tensor& gradient) { return gradient.repeat({2}); });
  EXPECT_FAILS("hook", y.sum().backward());
  y.remove_hook(reshapes);
  y.sum().backward();
  EXPECT_HOLDS(x.grad(), {2, 2});
}

TEST(Hooks, MayRemoveThemselves) {
  const Tensor x = leaf(1);
  unsigned position = 0;
  position = x.register_hook([&](const Tensor& gradient) {
    x.remove_hook(position);
    return gradient * 10;
  });
  x.backward();
  x.backward();
  EXPECT_HOLDS(x.grad(), 11);
}

TEST(Hooks, RetainGradFollowsWritesAndHooksDoNot) {
  const Tensor x = leaf(1), y = x * 2;
  double seen = 0;
  y.retain_grad();
  y.retain_grad();
  y.register_hook([&](const Tensor& gradient) { seen = gradient.item<double>(); });
  (y.mul_(3) * 5).backward();
  EXPECT_HOLDS(y.grad(), 5);
  EXPECT_EQ(seen, 15);
}

TEST(GradMode, NoGradGuardStopsRecordingOnThisThread) {
  const Tensor x = leaf({1, 2});
  {
    const NoGradGuard no_grad;
    EXPECT_FALSE((x * 2).requires_grad());
    x.sub_(1);
    x[0] = 5;
    std::thread([&] { EXPECT_TRUE((x * 2).requires_grad()); }).join();
    const AutoGradMode enabled(true);
    EXPECT_TRUE((x * 2).requires_grad());
  }
  EXPECT_TRUE(x.is_leaf() && (x * 2).requires_grad());
  EXPECT_HOLDS(x, {5, 1});
}

TEST(GradMode, DetachAndDataShareMemoryButNoHistory) {
  const Tensor x = leaf({2}), y = x * x;
  EXPECT_FALSE(x.detach().requires_grad());
  x.data().add_(1);
  EXPECT_HOLDS(grad({y}, {x}, {}, true)[0], {6});
  x.detach().add_(1);
  EXPECT_FAILS("mul", y.backward());
  EXPECT_TRUE(y.detach_().is_leaf());
  x.set_data(ones({2}));
  (x * 3).sum().backward();
  EXPECT_HOLDS(x.grad(), {3, 3});
  EXPECT_EQ(x.grad().scalar_type(), kFloat);
}

TEST(GradMode, InferenceTensorsStayOutOfAutograd) {
  const Tensor x = leaf({1, 2}), ordinary = zeros({2});
  Tensor made;
  {
    const InferenceMode inference;
    made = x * 2;
    made.add_(1);
    EXPECT_FALSE(made.requires_grad() || made.type().is_variable());
    EXPECT_FALSE(ordinary.add_(1).is_inference() || ordinary[0].is_inference());
    EXPECT_TRUE(ones({1}).requires_grad_().requires_grad());
    const InferenceMode suspended(false);
    EXPECT_TRUE((x * 2).requires_grad());
  }
  EXPECT_FALSE(InferenceMode::is_enabled());
  EXPECT_TRUE(made[0].is_inference());
  EXPECT_FALSE((made + 1).is_inference());
  EXPECT_FAILS("add", made.add_(1));
  EXPECT_FAILS("requires_grad", made.requires_grad_());
  EXPECT_FAILS("mul", x * made);
  EXPECT_HOLDS(grad({(x + made).sum()}, {x})[0], {1, 1});
  EXPECT_HOLDS(made, {3, 5});
}

void on_a_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{256} << 10);
  const auto start = [](void* argument) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(argument))());
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

/// Runs backward through a million steps that each have slope 1, and then frees a graph that still has what it saved.
void check_deep_chain(const std::function<Tensor(const Tensor&)>& step) {
  on_a_small_stack([&] {
    const Tensor x = leaf({1});
    Tensor y = x.clone();
    for (int i = 0; i < 1'000'000; ++i) y = step(y);
    y.backward({}, true);
    EXPECT_HOLDS(x.grad(), {1});
  });
}

TEST(DeepGraphs, Ops) {
  check_deep_chain([](const Tensor& y) { return y.abs(); });
}
TEST(DeepGraphs, Views) {
  check_deep_chain([](const Tensor& y) { return y.view({1}); });
}
TEST(DeepGraphs, Writes) {
  check_deep_chain([](const Tensor& y) { return y.add_(1); });
}

TEST(DeepGraphs, WritesThroughViews) {
  check_deep_chain([](const Tensor& y) {
    y[0].add_(1);
    return y;
  });
}

}  // namespace
}  // namespace wick::testing
