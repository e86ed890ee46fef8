// Ops with their own derivatives.
#include "support/checks.h"

namespace wick::testing {
namespace {

using autograd::AutogradContext;
using autograd::Function;
using autograd::grad;
using autograd::variable_list;

struct ScaledProduct : Function<ScaledProduct> {
  static Tensor forward(AutogradContext* context, const Tensor& a, double scale, const Tensor& b) {
    EXPECT_FALSE(GradMode::is_enabled());
    context->save_for_backward({a, b});
    context->saved_data["scale"] = scale;
    return a * b * scale;
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    const Tensor scaled = grads[0] * context->saved_data["scale"].toDouble();
    return {scaled * saved[1], Tensor(), context->needs_input_grad(1) ? scaled * saved[0] : Tensor()};
  }
};

/// A function of one tensor whose two passes are lambdas.
template <auto Forward, auto Backward>
struct Custom : Function<Custom<Forward, Backward>> {
  static auto forward(AutogradContext* context, const Tensor& x) { return Forward(context, x); }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return Backward(context, grads);
  }
};

Tensor copy_input(AutogradContext* /*context*/, const Tensor& x) { return x.clone(); }
Tensor return_input(AutogradContext* /*context*/, const Tensor& x) { return x; }
variable_list negate(AutogradContext* /*context*/, const variable_list& grads) { return {-grads[0]}; }

TEST(CustomFunction, TakesTensorsAndOtherArguments) {
  const Tensor a = leaf({1, 2}), b = leaf(3), y = ScaledProduct::apply(a, 10.0, b);
  EXPECT_NE(y.grad_fn()->name().find("ScaledProduct"), std::string::npos);
  y.sum().backward();
  EXPECT_HOLDS(a.grad(), {30, 30});
  EXPECT_HOLDS(b.grad(), 30);
  EXPECT_FAILS("retain_graph", y.sum().backward());
  EXPECT_HOLDS(grad({ScaledProduct::apply(b, 2.0, tensor(4))}, {b})[0], 8);
  EXPECT_FALSE(ScaledProduct::apply(ones({}), 1.0, ones({})).requires_grad());
}

TEST(CustomFunction, NoticesAnOverwrittenSavedTensor) {
  const Tensor a = leaf(1).clone(), y = ScaledProduct::apply(a, 1.0, a);
  a.add_(1);
  EXPECT_FAILS("ScaledProduct", y.backward());
}

Tensor exp_forward(AutogradContext* context, const Tensor& x) {
  Tensor y = x.exp();
  context->save_for_backward({y});
  return y;
}
variable_list exp_backward(AutogradContext* context, const variable_list& grads) {
  return {grads[0] * context->get_saved_variables()[0]};
}

TEST(CustomFunction, ASavedOutputHasHistoryAndMakesNoCycle) {
  const Tensor x = leaf(1);
  Tensor y = Custom<exp_forward, exp_backward>::apply(x);
  EXPECT_MATCHES(grad(grad({y}, {x}, {}, true, true), {x}, {}, true)[0], y);
  const WeakTensor weak(y);
  y.reset();
  EXPECT_TRUE(weak.expired());
}

TEST(CustomFunction, MayReturnItsInputOrAViewOfIt) {
  constexpr auto kView = [](AutogradContext*, const Tensor& x) { return x.view_as(x); };
  const Tensor x = leaf({1});
  EXPECT_HOLDS(grad({Custom<return_input, negate>::apply(x)}, {x})[0], {-1});
  EXPECT_HOLDS(grad({Custom<kView, negate>::apply(x)}, {x})[0], {-1});
  EXPECT_TRUE(x.is_leaf());
}

TEST(CustomFunction, AnOutputThatWouldShowAnInputIsACopy) {
  const Tensor x = leaf({1}), input = x.clone(), output = Custom<return_input, negate>::apply(input);
  output.mul_(2);
  input.mul_(5);
  EXPECT_HOLDS(output, {2});
  EXPECT_HOLDS(input, {5});
  EXPECT_HOLDS(grad({output[0]}, {x})[0], {-2});
}

Tensor negate_in_place(AutogradContext* context, const Tensor& x) {
  context->mark_dirty({x});
  return x.neg_();
}

TEST(CustomFunction, MayWriteInPlace) {
  using Negate = Custom<negate_in_place, negate>;
  const Tensor x = leaf({1, 2}), whole = x.clone(), part = x.clone();
  EXPECT_TRUE(Negate::apply(whole).is_same(whole));
  Negate::apply(part[1]);
  EXPECT_HOLDS(grad({whole.sum()}, {x})[0], {-1, -1});
  EXPECT_HOLDS(grad({part.sum()}, {x})[0], {1, -1});
  EXPECT_THROW(Negate::apply(x), Error);
}

template <bool Materialize>
variable_list several(AutogradContext* context, const Tensor& x) {
  variable_list outputs = {x * 2, x * 3, x.sign(), x.to(kLong)};
  context->mark_non_differentiable({outputs[2]});
  context->set_materialize_grads(Materialize);
  return outputs;
}
variable_list several_backward(AutogradContext* /*context*/, const variable_list& grads) {
  return {grads[0].defined() ? grads[0] * 2 + grads[1] * 3 : -grads[1]};
}

TEST(CustomFunction, MayHaveSeveralOutputs) {
  const Tensor x = leaf(1);
  const variable_list outputs = Custom<several<true>, several_backward>::apply(x);
  EXPECT_FALSE(outputs[2].requires_grad() || outputs[3].requires_grad());
  EXPECT_HOLDS(grad({outputs[1]}, {x}, {}, true)[0], 3);
  EXPECT_HOLDS(grad({outputs[0] + outputs[1]}, {x})[0], 5);
  EXPECT_HOLDS(grad({Custom<several<false>, several_backward>::apply(x)[1]}, {x})[0], -1);
}

TEST(CustomFunction, MayRunABackwardPassInItsOwn) {
  constexpr auto kForward = [](AutogradContext* context, const Tensor& x) {
    context->save_for_backward({x});
    return x.sin();
  };
  constexpr auto kRecompute = [](AutogradContext* context, const variable_list& grads) {
    const AutoGradMode enabled(true);
    const Tensor x = context->get_saved_variables()[0].detach().requires_grad_();
    return grad({x.sin()}, {x}, grads);
  };
  const Tensor x = leaf(1);
  (Custom<kForward, kRecompute>::apply(x * 2) + x).backward();
  EXPECT_MATCHES(x.grad(), 2 * cos(2 * x) + 1);
}

TEST(CustomFunction, ItsGradientsAreChecked) {
  constexpr auto kTooFew = [](AutogradContext*, const variable_list&) { return variable_list(); };
  constexpr auto kWrongShape = [](AutogradContext*, const variable_list&) { return variable_list{ones({3})}; };
  constexpr auto kOtherType = [](AutogradContext*, const variable_list&) { return variable_list{ones({2})}; };
  constexpr auto kUndefined = [](AutogradContext*, const variable_list&) { return variable_list(1); };
  const Tensor x = leaf({1, 2});
  EXPECT_FAILS("Custom", Custom<copy_input, kTooFew>::apply(x).sum().backward());
  EXPECT_FAILS("Custom", Custom<copy_input, kWrongShape>::apply(x).sum().backward());
  Custom<copy_input, kUndefined>::apply(x * 2).sum().backward();
  EXPECT_FALSE(x.grad().defined());
  Custom<copy_input, kOtherType>::apply(x).sum().backward();
  EXPECT_EQ(x.grad().scalar_type(), kDouble);
}

}  // namespace
}  // namespace wick::testing
