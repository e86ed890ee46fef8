// Optimizers whose step is one pass over each parameter. The formulas are PyTorch's.
#pragma once

#include "wick/optim/optimizer.h"

namespace wick::optim {

struct SGDOptions : detail::BasicOptions<SGDOptions> {
  SGDOptions(double rate) { lr(rate); }
  std::vector<Field> fields() override;
  void check(const char* op) const override;
  WICK_OPTION(double, lr, 0);
  WICK_OPTION(double, momentum, 0);
  WICK_OPTION(double, dampening, 0);
  WICK_OPTION(double, weight_decay, 0);
  WICK_OPTION(bool, nesterov, false);
};

struct SGDParamState : OptimizerCloneableParamState<SGDParamState> {
  std::vector<Field> fields() override;
  WICK_ARG(Tensor, momentum_buffer);
};

class SGD : public detail::BasicOptimizer<SGDOptions, SGDParamState> {
 public:
  using BasicOptimizer::BasicOptimizer;
  Tensor step(LossClosure closure = nullptr) override;
};

struct AdamParamState : OptimizerCloneableParamState<AdamParamState> {
  std::vector<Field> fields() override;
  WICK_ARG(int64_t, step) = 0;
  WICK_ARG(Tensor, exp_avg);
  WICK_ARG(Tensor, exp_avg_sq);
  WICK_ARG(Tensor, max_exp_avg_sq);
};
using AdamWParamState = AdamParamState;

namespace detail {

/// With `Decoupled`, weight decay shrinks the parameter. Without, it adds to the gradient.
template <bool Decoupled>
struct AdamOptionsOf : BasicOptions<AdamOptionsOf<Decoupled>> {
  using betas_t = std::tuple<double, double>;
  AdamOptionsOf() = default;
  AdamOptionsOf(double rate) { lr(rate); }
  std::vector<Field> fields() override;
  void check(const char* op) const override;
  WICK_OPTION(double, lr, 1e-3);
  WICK_OPTION(betas_t, betas, 0.9, 0.999);
  WICK_OPTION(double, eps, 1e-8);
  WICK_OPTION(double, weight_decay, Decoupled ? 1e-2 : 0);
  WICK_OPTION(bool, amsgrad, false);
};

template <bool Decoupled>
class AdamOf : public BasicOptimizer<AdamOptionsOf<Decoupled>, AdamParamState> {
 public:
  using BasicOptimizer<AdamOptionsOf<Decoupled>, AdamParamState>::BasicOptimizer;
  Tensor step(Optimizer::LossClosure closure = nullptr) override;
};

}  // namespace detail

using AdamOptions = detail::AdamOptionsOf<false>;
using AdamWOptions = detail::AdamOptionsOf<true>;

class Adam : public detail::AdamOf<false> {
 public:
  using AdamOf::AdamOf;
};

class AdamW : public detail::AdamOf<true> {
 public:
  using AdamOf::AdamOf;
};

struct RMSpropOptions : detail::BasicOptions<RMSpropOptions> {
  RMSpropOptions() = default;
  RMSpropOptions(double rate) { lr(rate); }
  std::vector<Field> fields() override;
  WICK_OPTION(double, lr, 1e-2);
  WICK_OPTION(double, alpha, 0.99);
  WICK_OPTION(double, eps, 1e-8);
  WICK_OPTION(double, weight_decay, 0);
  WICK_OPTION(double, momentum, 0);
  WICK_OPTION(bool, centered, false);
};

struct RMSpropParamState : OptimizerCloneableParamState<RMSpropParamState> {
  std::vector<Field> fields() override;
  WICK_ARG(int64_t, step) = 0;
  WICK_ARG(Tensor, square_avg);
  WICK_ARG(Tensor, momentum_buffer);
  WICK_ARG(Tensor, grad_avg);
};

class RMSprop : public detail::BasicOptimizer<RMSpropOptions, RMSpropParamState> {
 public:
  using BasicOptimizer::BasicOptimizer;
  Tensor step(LossClosure closure = nullptr) override;
};

struct AdagradOptions : detail::BasicOptions<AdagradOptions> {
  AdagradOptions() = default;
  AdagradOptions(double rate) { lr(rate); }
  std::vector<Field> fields() override;
  WICK_OPTION(double, lr, 1e-2);
  WICK_OPTION(double, lr_decay, 0);
  WICK_OPTION(double, weight_decay, 0);
  WICK_OPTION(double, initial_accumulator_value, 0);
  WICK_OPTION(double, eps, 1e-10);
};

struct AdagradParamState : OptimizerCloneableParamState<AdagradParamState> {
  std::vector<Field> fields() override;
  WICK_ARG(int64_t, step) = 0;
  WICK_ARG(Tensor, sum);
};

class Adagrad : public detail::BasicOptimizer<AdagradOptions, AdagradParamState> {
 public:
  using BasicOptimizer::BasicOptimizer;
  Tensor step(LossClosure closure = nullptr) override;
};

}  // namespace wick::optim
