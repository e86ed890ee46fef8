// L-BFGS, with a line search that brackets a step and then narrows the bracket. The constants and the stopping rules
// are PyTorch's, so that both take the same path.
#include "wick/optim/lbfgs.h"

#include <cmath>

#include "optim/support.h"

namespace wick::optim {
namespace {

constexpr const char* kOp = "LBFGS";

double dot_of(const Tensor& a, const Tensor& b) { return a.dot(b).item<double>(); }
double largest(const Tensor& vector) { return vector.abs().max().item<double>(); }

void check_one_group(size_t groups) {
  WICK_CHECK_VALUE(groups == 1, kOp, ": expected one parameter group, not ", groups);
}

/// The parameters as one real vector.
class FlatParameters {
 public:
  explicit FlatParameters(TensorList params) : params_(params) {
    for (const Tensor& param : params) {
      check_type(kOp, param.scalar_type(), param.is_floating_point() || param.is_complex());
      check_same_device(kOp, params[0], param);
      size_ += as_real(param).numel();
      type_ = promoteTypes(type_, as_real(param).scalar_type());
    }
  }

  int64_t size() const { return size_; }
  Tensor make_vector() const { return params_[0].new_empty({size_}, type_); }

  Tensor values() const {
    Tensor vector = make_vector();
    for_each(vector, [](const Tensor& param, const Tensor& piece) { piece.copy_(as_real(param)); });
    return vector;
  }

  /// A missing gradient counts as zeros.
  Tensor gradient() const {
    Tensor vector = make_vector();
    for_each(vector, [](const Tensor& param, const Tensor& piece) {
      if (!param.grad().defined()) {
        piece.zero_();
        return;
      }
      check_companion(kOp, "gradient", param, param.grad());
      piece.copy_(as_real(param.grad()));
    });
    return vector;
  }

  void assign(const Tensor& vector) const {
    for_each(vector, [](const Tensor& param, const Tensor& piece) { as_real(param).copy_(piece); });
  }

 private:
  void for_each(const Tensor& vector, FunctionRef<void(const Tensor& param, const Tensor& piece)> body) const {
    int64_t offset = 0;
    for (const Tensor& param : params_) {
      const Tensor real = as_real(param);
      body(param, vector.narrow(0, offset, real.numel()).view(real.sizes()));
      offset += real.numel();
    }
  }

  TensorList params_;
  int64_t size_ = 0;
  ScalarType type_ = kFloat;
};

/// The objective at `t` along a direction.
struct Point {
  double t, loss, slope;
  Tensor gradient;
};

/// Where the cubic through two points is least, within [low, high].
double interpolate(const Point& a, const Point& b, double low, double high) {
  const Point &left = a.t <= b.t ? a : b, &right = a.t <= b.t ? b : a;
  const double bend = left.slope + right.slope - 3 * (left.loss - right.loss) / (left.t - right.t);
  const double root = std::sqrt(bend * bend - left.slope * right.slope);
  const double t = right.t - (right.t - left.t) * ((right.slope + root - bend) / (right.slope - left.slope + 2 * root));
  return std::isnan(t) ? (low + high) / 2 : std::min(std::max(t, low), high);
}

/// Looks for a point that meets the strong Wolfe conditions. If it runs out of tries, it gives the best that it has.
class LineSearch {
 public:
  /// `reach` is the direction's largest element.
  LineSearch(FunctionRef<Point(double)> probe, Point start, double reach)
      : probe_(probe), start_(std::move(start)), reach_(reach) {}

  Point run(double first_step) {
    Point previous = start_, point = probe_(first_step);
    for (; tries_ < kMostTries; ++tries_) {
      if (!falls_enough(point) || (tries_ > 1 && point.loss >= previous.loss)) return narrow(previous, point);
      if (is_flat(point)) return point;
      if (point.slope >= 0) return narrow(previous, point);
      const double t = interpolate(previous, point, point.t + 0.01 * (point.t - previous.t), 10 * point.t);
      previous = std::exchange(point, probe_(t));
    }
    return point.loss < start_.loss ? point : start_;
  }

 private:
  static constexpr int kMostTries = 25;

  /// False for NaN, so the search backs away from where the loss is undefined.
  bool falls_enough(const Point& point) const { return point.loss <= start_.loss + 1e-4 * point.t * start_.slope; }
  bool is_flat(const Point& point) const { return std::abs(point.slope) <= -0.9 * start_.slope; }

  Point narrow(Point best, Point other) {
    if (other.loss < best.loss) std::swap(best, other);
    bool crept = false;
    for (; tries_ < kMostTries && std::abs(best.t - other.t) * reach_ >= 1e-9; ++tries_) {
      const double low = std::min(best.t, other.t), high = std::max(best.t, other.t), margin = 0.1 * (high - low);
      double t = interpolate(best, other, low, high);
      // A try near an end hardly narrows the bracket, so two in a row are not allowed.
      const bool near_end = std::min(high - t, t - low) < margin;
      crept = near_end && !crept && t > low && t < high;
      if (near_end && !crept) t = high - t < t - low ? high - margin : low + margin;

      Point point = probe_(t);
      if (!falls_enough(point) || point.loss >= best.loss) {
        other = std::move(point);
        if (other.loss < best.loss) std::swap(best, other);
        continue;
      }
      if (is_flat(point)) return point;
      if (point.slope * (other.t - best.t) >= 0) other = best;
      best = std::move(point);
    }
    return best;
  }

  FunctionRef<Point(double)> probe_;
  Point start_;
  double reach_;
  int tries_ = 0;
};

/// Adds the last move to the history, if the objective curved upward along it.
void remember(LBFGSParamState& state, const Tensor& gradient, int64_t history_size) {
  const Tensor change = gradient - state.prev_flat_grad(), move = state.d() * state.t();
  const double curvature = dot_of(change, move);
  if (!(curvature > 1e-10)) return;
  const auto push = [&](auto& history, const auto& value) {
    history.push_back(value);
    if (std::ssize(history) > history_size) history.erase(history.begin(), history.end() - history_size);
  };
  push(state.old_dirs(), change);
  push(state.old_stps(), move);
  push(state.ro(), 1 / curvature);
  state.H_diag(curvature / dot_of(change, change));
}

/// The two-loop recursion: minus the estimated inverse Hessian times the gradient.
Tensor descent(const LBFGSParamState& state, const Tensor& gradient) {
  const std::vector<Tensor>&changes = state.old_dirs(), &moves = state.old_stps();
  std::vector<double> weights(moves.size());
  Tensor direction = -gradient;
  for (size_t i = moves.size(); i-- > 0;) {
    weights[i] = dot_of(moves[i], direction) * state.ro()[i];
    direction.add_(changes[i], -weights[i]);
  }
  direction *= state.H_diag();
  for (size_t i = 0; i < moves.size(); ++i)
    direction.add_(moves[i], weights[i] - dot_of(changes[i], direction) * state.ro()[i]);
  return direction;
}

}  // namespace

std::vector<Field> LBFGSOptions::fields() {
  return {
      lr_field(),           max_iter_field(),      max_eval_field(), tolerance_grad_field(), tolerance_change_field(),
      history_size_field(), line_search_fn_field()};
}

void LBFGSOptions::check(const char* op) const {
  WICK_CHECK_VALUE(history_size() > 0, op, ": history_size must be at least 1, not ", history_size());
  WICK_CHECK_VALUE(max_eval().value_or(0) >= 0, op, ": max_eval must be at least 0, not ", *max_eval());
  WICK_CHECK_VALUE(!line_search_fn() || *line_search_fn() == "strong_wolfe", op,
                   ": the only line search is 'strong_wolfe', not '", *line_search_fn(), "'");
}

std::vector<Field> LBFGSParamState::fields() {
  return {{"func_evals", &func_evals()},
          {"n_iter", &n_iter()},
          {"t", &t()},
          {"d", &d()},
          {"prev_loss", &prev_loss()},
          {"prev_flat_grad", &prev_flat_grad()},
          {"H_diag", &H_diag()},
          {"old_dirs", &old_dirs()},
          {"old_stps", &old_stps()},
          {"ro", &ro()}};
}

void LBFGSParamState::check(const char* op) const {
  WICK_CHECK_VALUE(old_dirs().size() == ro().size() && old_stps().size() == ro().size(), op,
                   ": old_dirs, old_stps and ro have different lengths, ", old_dirs().size(), ", ", old_stps().size(),
                   " and ", ro().size());
  WICK_CHECK_VALUE(d().defined() == prev_flat_grad().defined(), op, ": only one of d and prev_flat_grad is there");
}

LBFGS::LBFGS(const std::vector<OptimizerParamGroup>& groups, const LBFGSOptions& defaults)
    : BasicOptimizer(groups, defaults) {
  check_one_group(groups.size());
}

Tensor LBFGS::make_buffer(const Tensor&) const { return FlatParameters(parameters()).make_vector(); }

Tensor LBFGS::step(LossClosure closure) {
  WICK_CHECK_VALUE(closure != nullptr, kOp, ": step needs a closure that computes the loss");
  check_one_group(param_groups_.size());
  const LBFGSOptions& options = options_of(kOp, param_groups_[0]);
  options.check(kOp);
  const NoGradGuard no_grad;
  const FlatParameters flat(parameters());
  if (flat.size() == 0) return evaluate(closure);
  LBFGSParamState& state = state_of(parameters()[0]);
  state.check(kOp);

  int64_t evaluations = 0;
  Tensor first_loss;
  const auto measure = [&] {
    const Tensor loss = evaluate(closure);
    WICK_CHECK_VALUE(loss.defined() && loss.numel() == 1, kOp, ": the closure must return a loss with one element");
    if (evaluations++ == 0) first_loss = loss;
    ++state.func_evals();
    return Point{0, loss.item<double>(), 0, flat.gradient()};
  };
  const auto within_budget = [&] {
    return options.max_eval() ? evaluations < *options.max_eval()
                              : evaluations - options.max_iter() / 4 < options.max_iter();
  };

  Point here = measure();
  for (int64_t left = options.max_iter(); left-- > 0 && !(largest(here.gradient) <= options.tolerance_grad());) {
    const bool first = !state.d().defined();
    if (!first) remember(state, here.gradient, options.history_size());
    const Tensor direction = descent(state, here.gradient);
    state.n_iter(state.n_iter() + 1).d(direction).prev_flat_grad(here.gradient).prev_loss(here.loss);
    state.t(options.lr() * (first ? std::min(1.0, 1 / here.gradient.abs().sum().item<double>()) : 1));
    const double slope = dot_of(here.gradient, direction), reach = largest(direction);
    if (slope > -options.tolerance_change()) break;

    const Tensor origin = flat.values();
    const auto move = [&](double t) { flat.assign(origin.add(direction, t)); };
    if (options.line_search_fn()) {
      const auto probe = [&](double t) {
        move(t);
        const Point point = measure();
        return Point{t, point.loss, dot_of(point.gradient, direction), point.gradient};
      };
      here = LineSearch(probe, {0, here.loss, slope, here.gradient}, reach).run(state.t());
      state.t(here.t);
    }
    move(state.t());
    if (left == 0) break;
    if (!options.line_search_fn()) here = measure();
    const bool stalled = std::abs(state.t()) * reach <= options.tolerance_change() ||
                         std::abs(here.loss - state.prev_loss()) < options.tolerance_change();
    if (stalled || !within_budget()) break;
  }
  return first_loss;
}

}  // namespace wick::optim
