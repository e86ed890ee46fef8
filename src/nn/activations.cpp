#include "wick/nn/activations.h"

#include "nn/define.h"

namespace wick {
namespace {

Tensor leak_randomly(Target target, const Tensor& self, double lower, double upper, bool training,
                     const optional<Generator>& generator) {
  WICK_CHECK_VALUE(lower <= upper, "rrelu: the lower bound ", lower, " is above the upper bound ", upper);
  if (!training) return apply("rrelu", Op::leaky_relu, target, {self, Scalar((lower + upper) / 2)});
  const Tensor slopes = empty_like(self).uniform_(lower, upper, generator);
  return apply("rrelu", Op::leaky_relu, target, {self, slopes});
}

}  // namespace

Tensor prelu(const Tensor& self, const Tensor& weight) {
  check_alike("prelu", self, weight);
  check_rank("prelu", weight, 0, 1);
  WICK_CHECK(weight.numel() == 1 || (self.dim() > 1 && self.size(1) == weight.numel()), "prelu: ", weight.numel(),
             " slopes do not fit dim 1 of shape ", self.sizes());
  DimVector shape(self.dim(), 1);
  if (self.dim() > 1) shape[1] = weight.numel();
  const Tensor slopes = weight.reshape(shape);
  return apply("prelu", Op::leaky_relu, {}, {self, slopes});
}

Tensor rrelu(const Tensor& self, const Scalar& lower, const Scalar& upper, bool training,
             const optional<Generator>& generator) {
  return leak_randomly({}, self, lower.toDouble(), upper.toDouble(), training, generator);
}

Tensor glu(const Tensor& self, int64_t dim) {
  const int64_t size = self.size_no_scalars(wrap_dim("glu", dim, self));
  WICK_CHECK(size % 2 == 0, "glu: cannot halve dim ", dim, " of shape ", self.sizes());
  return self.narrow(dim, size / 2, size / 2).sigmoid() * self.narrow(dim, 0, size / 2);
}

namespace nn {

#define WICK_MAYBE_IN_PLACE(f, ...) (options.inplace() ? input.f##_(__VA_ARGS__) : std::move(input).f(__VA_ARGS__))

namespace functional {

Tensor logsigmoid(Tensor input) { return std::move(input).log_sigmoid(); }
Tensor tanhshrink(const Tensor& input) { return input - input.tanh(); }
Tensor softsign(const Tensor& input) { return input / (input.abs() + 1); }
Tensor relu(Tensor input, const ReLUFuncOptions& options) { return WICK_MAYBE_IN_PLACE(relu); }
Tensor relu6(Tensor input, const ReLU6FuncOptions& options) { return WICK_MAYBE_IN_PLACE(relu6); }
Tensor selu(Tensor input, const SELUFuncOptions& options) { return WICK_MAYBE_IN_PLACE(selu); }
Tensor elu(Tensor input, const ELUFuncOptions& options) { return WICK_MAYBE_IN_PLACE(elu, options.alpha()); }
Tensor celu(Tensor input, const CELUFuncOptions& options) { return WICK_MAYBE_IN_PLACE(celu, options.alpha()); }

Tensor leaky_relu(Tensor input, const LeakyReLUFuncOptions& options) {
  return WICK_MAYBE_IN_PLACE(leaky_relu, options.negative_slope());
}
Tensor rrelu(const Tensor& input, const RReLUFuncOptions& options) {
  const Target target = options.inplace() ? Target{Target::kInPlace, &input} : Target{};
  const Tensor result = leak_randomly(target, input, options.lower(), options.upper(), options.training(), nullopt);
  return options.inplace() ? input : result;
}
Tensor hardtanh(Tensor input, const HardtanhFuncOptions& options) {
  return WICK_MAYBE_IN_PLACE(hardtanh, options.min_val(), options.max_val());
}
Tensor threshold(Tensor input, const ThresholdFuncOptions& options) {
  return WICK_MAYBE_IN_PLACE(threshold, options.threshold(), options.value());
}
Tensor gelu(Tensor input, const GELUFuncOptions& options) { return std::move(input).gelu(options.approximate()); }
Tensor softplus(Tensor input, const SoftplusFuncOptions& options) {
  return std::move(input).softplus(options.beta(), options.threshold());
}
Tensor hardshrink(Tensor input, const HardshrinkFuncOptions& options) {
  return std::move(input).hardshrink(options.lambda());
}
Tensor softshrink(Tensor input, const SoftshrinkFuncOptions& options) {
  return std::move(input).softshrink(options.lambda());
}
Tensor glu(const Tensor& input, const GLUFuncOptions& options) { return wick::glu(input, options.dim()); }

Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options) {
  return input.softmax(options.dim(), options.dtype());
}
Tensor softmin(const Tensor& input, const SoftminFuncOptions& options) { return softmax(-input, options); }
Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options) {
  return input.log_softmax(options.dim(), options.dtype());
}

Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options) {
  check_defined("gumbel_softmax", logits);
  check_type("gumbel_softmax", logits.scalar_type(), logits.is_floating_point());
  WICK_CHECK_VALUE(options.tau() > 0, "gumbel_softmax: tau must be positive, not ", options.tau());
  // In half precision a draw could round to zero, whose logarithm would make the whole row NaN.
  const Tensor noise = empty_like(logits, toOpMathType(logits.scalar_type())).exponential_().log_();
  Tensor soft = ((logits - noise) / options.tau()).softmax(options.dim()).to(logits.scalar_type());
  if (!options.hard()) return soft;
  return (soft - soft.detach()) + zeros_like(soft).scatter_(options.dim(), soft.argmax(options.dim(), true), 1);
}

}  // namespace functional

namespace {

Tensor softmax2d(const Tensor& input) {
  check_rank("Softmax2d", input, 3, 4);
  return input.softmax(-3);
}

/// How `inplace` prints, after other options or alone.
const char* in_place(bool on, bool alone = false) { return !on ? "" : alone ? "inplace=true" : ", inplace=true"; }

}  // namespace

// Every module's `forward` takes its tensor by value, whether or not it can use the buffer.
// NOLINTBEGIN(performance-unnecessary-value-param,performance-move-const-arg)
#define WICK_ACTIVATION(Name, f, ...) WICK_DEFINE_STATELESS(Name, functional::f(std::move(input), options), __VA_ARGS__)

WICK_DEFINE_PLAIN(Sigmoid, std::move(input).sigmoid())
WICK_DEFINE_PLAIN(LogSigmoid, std::move(input).log_sigmoid())
WICK_DEFINE_PLAIN(Tanh, std::move(input).tanh())
WICK_DEFINE_PLAIN(Tanhshrink, functional::tanhshrink(input))
WICK_DEFINE_PLAIN(Softsign, functional::softsign(input))
WICK_DEFINE_PLAIN(SiLU, std::move(input).silu())
WICK_DEFINE_PLAIN(Mish, std::move(input).mish())
WICK_DEFINE_PLAIN(Softmax2d, softmax2d(input))
WICK_ACTIVATION(ReLU, relu, in_place(options.inplace(), true))
WICK_ACTIVATION(ReLU6, relu6, in_place(options.inplace(), true))
WICK_ACTIVATION(SELU, selu, in_place(options.inplace(), true))
WICK_ACTIVATION(ELU, elu, "alpha=", options.alpha(), in_place(options.inplace()))
WICK_ACTIVATION(CELU, celu, "alpha=", options.alpha(), in_place(options.inplace()))
WICK_ACTIVATION(LeakyReLU, leaky_relu, "negative_slope=", options.negative_slope(), in_place(options.inplace()))
WICK_ACTIVATION(Threshold, threshold, "threshold=", options.threshold(), ", value=", options.value(),
                in_place(options.inplace()))
WICK_ACTIVATION(GELU, gelu)
WICK_ACTIVATION(Softplus, softplus, "beta=", options.beta(), ", threshold=", options.threshold())
WICK_ACTIVATION(Hardshrink, hardshrink, options.lambda())
WICK_ACTIVATION(Softshrink, softshrink, options.lambda())
WICK_ACTIVATION(GLU, glu, "dim=", options.dim())
WICK_ACTIVATION(Softmax, softmax, "dim=", options.dim())
WICK_ACTIVATION(Softmin, softmin, "dim=", options.dim())
WICK_ACTIVATION(LogSoftmax, log_softmax, "dim=", options.dim())
WICK_DEFINE_STATELESS(RReLU,
                      functional::rrelu(input, functional::RReLUFuncOptions()
                                                   .lower(options.lower())
                                                   .upper(options.upper())
                                                   .training(is_training())
                                                   .inplace(options.inplace())),
                      "lower=", options.lower(), ", upper=", options.upper(), in_place(options.inplace()))

WICK_DEFINE_CONSTRUCTOR(Hardtanh)
WICK_DEFINE_FORWARD(Hardtanh, functional::hardtanh(std::move(input), options))
WICK_DEFINE_PRINT(Hardtanh, "min_val=", options.min_val(), ", max_val=", options.max_val(), in_place(options.inplace()))

WICK_DEFINE_CONSTRUCTOR(PReLU)
WICK_DEFINE_FORWARD(PReLU, prelu(input, weight))
WICK_DEFINE_PRINT(PReLU, "num_parameters=", options.num_parameters())
// NOLINTEND(performance-unnecessary-value-param,performance-move-const-arg)

ThresholdImpl::ThresholdImpl(double threshold, double value) : options(threshold, value) {}

void HardtanhImpl::reset() {
  WICK_CHECK_VALUE(options.max_val() > options.min_val(), "Hardtanh: max_val ", options.max_val(),
                   " must be greater than min_val ", options.min_val());
}

void PReLUImpl::reset() { weight = register_parameter("weight", full({options.num_parameters()}, options.init())); }

}  // namespace nn
}  // namespace wick
