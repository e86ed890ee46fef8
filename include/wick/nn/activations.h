// Activations, as modules and as functions. Each takes its input by value, so a temporary gives up its buffer.
#pragma once

#include "wick/nn/declare.h"

namespace wick {

/// A leaky ReLU with one slope, or one for each entry of dim 1.
Tensor prelu(const Tensor& self, const Tensor& weight);
/// A leaky ReLU whose slopes are uniform in training, and otherwise the mean of the bounds.
Tensor rrelu(const Tensor& self, const Scalar& lower = 1.0 / 8, const Scalar& upper = 1.0 / 3, bool training = false,
             const optional<Generator>& generator = nullopt);
/// The first half along `dim` times the sigmoid of the second.
Tensor glu(const Tensor& self, int64_t dim = -1);

namespace nn {

struct ReLUOptions {
  ReLUOptions(bool inplace = false) : inplace_(inplace) {}
  WICK_ARG(bool, inplace);
};
using ReLU6Options = ReLUOptions;
using SELUOptions = ReLUOptions;

struct ELUOptions {
  WICK_ARG(double, alpha) = 1;
  WICK_ARG(bool, inplace) = false;
};
using CELUOptions = ELUOptions;

struct LeakyReLUOptions {
  WICK_ARG(double, negative_slope) = 0.01;
  WICK_ARG(bool, inplace) = false;
};

struct PReLUOptions {
  WICK_ARG(int64_t, num_parameters) = 1;
  WICK_ARG(double, init) = 0.25;
};

struct RReLUOptions {
  WICK_ARG(double, lower) = 1.0 / 8;
  WICK_ARG(double, upper) = 1.0 / 3;
  WICK_ARG(bool, inplace) = false;
};

struct HardtanhOptions {
  WICK_ARG(double, min_val) = -1;
  WICK_ARG(double, max_val) = 1;
  WICK_ARG(bool, inplace) = false;
};

struct ThresholdOptions {
  ThresholdOptions(double threshold, double value) : threshold_(threshold), value_(value) {}
  WICK_ARG(double, threshold);
  WICK_ARG(double, value);
  WICK_ARG(bool, inplace) = false;
};

struct GELUOptions {
  /// "none" or "tanh".
  WICK_ARG(std::string, approximate) = "none";
};

struct SoftplusOptions {
  WICK_ARG(double, beta) = 1;
  WICK_ARG(double, threshold) = 20;
};

struct HardshrinkOptions {
  HardshrinkOptions(double lambda = 0.5) : lambda_(lambda) {}
  WICK_ARG(double, lambda);
};
using SoftshrinkOptions = HardshrinkOptions;

struct GLUOptions {
  GLUOptions(int64_t dim = -1) : dim_(dim) {}
  WICK_ARG(int64_t, dim);
};

struct SoftmaxOptions {
  SoftmaxOptions(int64_t dim) : dim_(dim) {}
  WICK_ARG(int64_t, dim);
  /// The type to convert the input to.
  WICK_ARG(optional<ScalarType>, dtype);
};
using SoftminOptions = SoftmaxOptions;
using LogSoftmaxOptions = SoftmaxOptions;

WICK_PLAIN_MODULE(Sigmoid);
WICK_PLAIN_MODULE(LogSigmoid);
WICK_PLAIN_MODULE(Tanh);
WICK_PLAIN_MODULE(Tanhshrink);
WICK_PLAIN_MODULE(Softsign);
WICK_PLAIN_MODULE(SiLU);
WICK_PLAIN_MODULE(Mish);
/// Softmax over the channels of [C, H, W] or [N, C, H, W].
WICK_PLAIN_MODULE(Softmax2d);
WICK_OPTIONS_MODULE(ReLU);
WICK_OPTIONS_MODULE(ReLU6);
WICK_OPTIONS_MODULE(SELU);
WICK_OPTIONS_MODULE(ELU);
WICK_OPTIONS_MODULE(CELU);
WICK_OPTIONS_MODULE(LeakyReLU);
WICK_OPTIONS_MODULE(PReLU, Tensor weight;);
WICK_OPTIONS_MODULE(RReLU);
WICK_OPTIONS_MODULE(Hardtanh);
WICK_OPTIONS_MODULE(GELU);
WICK_OPTIONS_MODULE(Softplus);
WICK_OPTIONS_MODULE(Hardshrink);
WICK_OPTIONS_MODULE(Softshrink);
WICK_OPTIONS_MODULE(GLU);
WICK_CONFIGURED_MODULE(Threshold, ThresholdImpl(double threshold, double value););
WICK_CONFIGURED_MODULE(Softmax);
WICK_CONFIGURED_MODULE(Softmin);
WICK_CONFIGURED_MODULE(LogSoftmax);

namespace functional {

using ReLUFuncOptions = ReLUOptions;
using ReLU6FuncOptions = ReLU6Options;
using SELUFuncOptions = SELUOptions;
using ELUFuncOptions = ELUOptions;
using CELUFuncOptions = CELUOptions;
using LeakyReLUFuncOptions = LeakyReLUOptions;
using HardtanhFuncOptions = HardtanhOptions;
using ThresholdFuncOptions = ThresholdOptions;
using GELUFuncOptions = GELUOptions;
using SoftplusFuncOptions = SoftplusOptions;
using HardshrinkFuncOptions = HardshrinkOptions;
using SoftshrinkFuncOptions = SoftshrinkOptions;
using GLUFuncOptions = GLUOptions;
using SoftmaxFuncOptions = SoftmaxOptions;
using SoftminFuncOptions = SoftminOptions;
using LogSoftmaxFuncOptions = LogSoftmaxOptions;

struct RReLUFuncOptions {
  WICK_ARG(double, lower) = 1.0 / 8;
  WICK_ARG(double, upper) = 1.0 / 3;
  WICK_ARG(bool, training) = false;
  WICK_ARG(bool, inplace) = false;
};

struct GumbelSoftmaxFuncOptions {
  WICK_ARG(double, tau) = 1;
  /// Gives one-hot values, with the gradient of the soft ones.
  WICK_ARG(bool, hard) = false;
  WICK_ARG(int, dim) = -1;
};

using wick::mish;
using wick::prelu;
using wick::silu;
Tensor logsigmoid(Tensor input);
Tensor tanhshrink(const Tensor& input);
Tensor softsign(const Tensor& input);
Tensor relu(Tensor input, const ReLUFuncOptions& options = {});
Tensor relu6(Tensor input, const ReLU6FuncOptions& options = {});
Tensor selu(Tensor input, const SELUFuncOptions& options = {});
Tensor elu(Tensor input, const ELUFuncOptions& options = {});
Tensor celu(Tensor input, const CELUFuncOptions& options = {});
Tensor leaky_relu(Tensor input, const LeakyReLUFuncOptions& options = {});
Tensor rrelu(const Tensor& input, const RReLUFuncOptions& options = {});
Tensor hardtanh(Tensor input, const HardtanhFuncOptions& options = {});
Tensor threshold(Tensor input, const ThresholdFuncOptions& options);
Tensor gelu(Tensor input, const GELUFuncOptions& options = {});
Tensor softplus(Tensor input, const SoftplusFuncOptions& options = {});
Tensor hardshrink(Tensor input, const HardshrinkFuncOptions& options = {});
Tensor softshrink(Tensor input, const SoftshrinkFuncOptions& options = {});
Tensor glu(const Tensor& input, const GLUFuncOptions& options = {});
Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& options);
Tensor softmin(const Tensor& input, const SoftminFuncOptions& options);
Tensor log_softmax(const Tensor& input, const LogSoftmaxFuncOptions& options);
/// A differentiable sample of the categories.
Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxFuncOptions& options = {});

}  // namespace functional
}  // namespace nn
}  // namespace wick
