#pragma once

#include "wick/optim/optimizer.h"

namespace wick::optim {

struct LBFGSOptions : detail::BasicOptions<LBFGSOptions> {
  LBFGSOptions() = default;
  LBFGSOptions(double rate) { lr(rate); }
  std::vector<Field> fields() override;
  void check(const char* op) const override;
  WICK_OPTION(double, lr, 1);
  /// Limits on one call of `step`. `max_eval` is `max_iter * 5 / 4` unless it is set.
  WICK_OPTION(int64_t, max_iter, 20);
  WICK_OPTION(optional<int64_t>, max_eval, nullopt);
  WICK_OPTION(double, tolerance_grad, 1e-7);
  WICK_OPTION(double, tolerance_change, 1e-9);
  WICK_OPTION(int64_t, history_size, 100);
  /// "strong_wolfe", or none for steps of length `lr`.
  WICK_OPTION(optional<std::string>, line_search_fn, nullopt);
};

/// The state of all the parameters, kept under the first. Each tensor holds them end to end.
struct LBFGSParamState : OptimizerCloneableParamState<LBFGSParamState> {
  std::vector<Field> fields() override;
  void check(const char* op) const override;
  WICK_ARG(int64_t, func_evals) = 0;
  WICK_ARG(int64_t, n_iter) = 0;
  /// The last move was `t * d`.
  WICK_ARG(double, t) = 0;
  WICK_ARG(Tensor, d);
  WICK_ARG(double, prev_loss) = 0;
  WICK_ARG(Tensor, prev_flat_grad);
  WICK_ARG(double, H_diag) = 1;
  /// The history, oldest first: changes in the gradient, moves, and the reciprocal of each pair's dot product.
  WICK_ARG(std::vector<Tensor>, old_dirs);
  WICK_ARG(std::vector<Tensor>, old_stps);
  WICK_ARG(std::vector<double>, ro);
};

/// Limited-memory BFGS. It takes one parameter group, and `step` needs a closure, which it calls many times.
class LBFGS : public detail::BasicOptimizer<LBFGSOptions, LBFGSParamState> {
 public:
  explicit LBFGS(const std::vector<OptimizerParamGroup>& groups, const LBFGSOptions& defaults = {});
  explicit LBFGS(std::vector<Tensor> params, const LBFGSOptions& defaults = {})
      : BasicOptimizer(std::move(params), defaults) {}
  /// Returns the loss from before the step.
  Tensor step(LossClosure closure) override;

 protected:
  Tensor make_buffer(const Tensor& param) const override;
};

}  // namespace wick::optim
