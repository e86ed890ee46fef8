// The public pointwise ops, each of which chooses a formula.
#include "ops/formula.h"

namespace wick {
namespace {

/// The formula for `op` with a second operand like `other`. Only the gradient at a bound differs.
constexpr Op formula_for(Op op, const Scalar& /*other*/) { return op; }
constexpr Op formula_for(Op op, const Tensor& /*other*/) {
  return op == Op::clamp_min ? Op::maximum : op == Op::clamp_max ? Op::minimum : op;
}

}  // namespace

// clang-format off
#define WICK_UNARY(f) Tensor into::f(Target target, const Tensor& self) { return apply(#f, Op::f, target, {self}); }
#define WICK_BINARY_WITH(f, Other) \
  Tensor into::f(Target target, const Tensor& self, const Other& other) { return apply(#f, formula_for(Op::f, other), target, {self, other}); }
#define WICK_BINARY_TENSOR(f) WICK_BINARY_WITH(f, Tensor)
#define WICK_BINARY(f) WICK_BINARY_WITH(f, Tensor) WICK_BINARY_WITH(f, Scalar)
#include "wick/ops/formulas.inc"

#define WICK_OPERATOR_WITH(symbol, f, A, B) Tensor operator symbol(A a, B b) { return apply(#f, Op::f, {}, {a, b}); }
#define WICK_OPERATOR(symbol, f) \
  WICK_OPERATOR_WITH(symbol, f, detail::TensorOperand, detail::TensorOperand) \
  WICK_OPERATOR_WITH(symbol, f, detail::TensorOperand, const Scalar&) \
  WICK_OPERATOR_WITH(symbol, f, const Scalar&, detail::TensorOperand)
WICK_FOR_EACH_OPERATOR(WICK_OPERATOR)
// clang-format on

namespace {

Tensor add_or_subtract(Op op, Target target, const Operand& a, const Operand& b, const Scalar& alpha) {
  const char* name = kernel::formula(op).name;
  if (alpha.isIntegral(true) && alpha.unchecked_to<int64_t>() == 1) return apply(name, op, target, {a, b});
  const ScalarType type = promoted_type({a, b});
  check_type(name, type, type == ScalarType::Undefined || kernel::formula(op).domain.computes_in(type));
  WICK_CHECK_TYPE(type == ScalarType::Undefined || alpha.isIntegral(true) || canCast(alpha.type(), type), name,
                  ": alpha ", alpha, " cannot scale operands of ", type);
  const Scalar factor = type == kBool ? Scalar(alpha.toBool()) : op == Op::sub ? -alpha : alpha;
  return apply(name, Op::add_scaled, target, {a, b, factor});
}

Tensor divide_rounded(Target target, const Tensor& self, const Operand& other, optional<std::string_view> rounding) {
  WICK_CHECK_VALUE(!rounding || rounding == "trunc" || rounding == "floor", "div: the rounding mode is '", *rounding,
                   "', not 'trunc' or 'floor'");
  return apply("div",
               !rounding             ? Op::div
               : rounding == "trunc" ? Op::trunc_divide
                                     : Op::floor_divide,
               target, {self, other});
}

template <class Bound>
Tensor clamp_between(Op both, Target target, const Tensor& self, const Bound& min, const Bound& max) {
  if (min && max) return apply("clamp", both, target, {self, *min, *max});
  WICK_CHECK_VALUE(min || max, "clamp: neither bound is given");
  const auto& bound = min ? *min : *max;
  return apply("clamp", formula_for(min ? Op::clamp_min : Op::clamp_max, bound), target, {self, bound});
}

Tensor choose(const char* name, Target target, const Tensor& condition, const Operand& yes, const Operand& no) {
  check_defined(name, condition);
  WICK_CHECK_TYPE(condition.scalar_type() == kBool, name, ": the mask must be Bool, not ", condition.scalar_type());
  return apply(name, Op::where, target, {condition, yes, no});
}

}  // namespace

Tensor into::add(Target target, const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return add_or_subtract(Op::add, target, self, other, alpha);
}
Tensor into::add(Target target, const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return add_or_subtract(Op::add, target, self, other, alpha);
}
Tensor into::sub(Target target, const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return add_or_subtract(Op::sub, target, self, other, alpha);
}
Tensor into::sub(Target target, const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return add_or_subtract(Op::sub, target, self, other, alpha);
}
Tensor rsub(const Tensor& self, const Tensor& other, const Scalar& alpha) {
  return add_or_subtract(Op::sub, {}, other, self, alpha);
}
Tensor rsub(const Tensor& self, const Scalar& other, const Scalar& alpha) {
  return add_or_subtract(Op::sub, {}, other, self, alpha);
}
Tensor into::div(Target target, const Tensor& self, const Tensor& other, optional<std::string_view> rounding_mode) {
  return divide_rounded(target, self, other, rounding_mode);
}
Tensor into::div(Target target, const Tensor& self, const Scalar& other, optional<std::string_view> rounding_mode) {
  return divide_rounded(target, self, other, rounding_mode);
}

Tensor pow(const Scalar& base, const Tensor& exponent) { return apply("pow", Op::pow, {}, {base, exponent}); }
Tensor into::pow(Target target, const Tensor& self, const Tensor& exponent) {
  return apply("pow", Op::pow, target, {self, exponent});
}

Tensor into::pow(Target target, const Tensor& self, const Scalar& exponent) {
  const ScalarType type = promoted_type({self, exponent});
  const double power = exponent.isComplex() ? kernel::kNaN : exponent.toDouble();
  WICK_CHECK_VALUE(!isIntegralType(type, true) || power >= 0, "pow: integers cannot be raised to the negative power ",
                   exponent);
  if (type == self.scalar_type() && (power == 2 || power == 3)) {
    return apply("pow", power == 2 ? Op::square : Op::cube, target, {self});
  }
  if (isFloatingType(type) && power == 0.5) return apply("pow", Op::half_power, target, {self});
  // Up to here, repeated multiplication stays within 4 ULP.
  const bool small = std::abs(power) <= 4 && power == std::trunc(power);
  return apply("pow", small ? Op::small_power : Op::pow, target, {self, exponent});
}

Tensor into::addcmul(Target target, const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& value) {
  return apply("addcmul", Op::addcmul, target, {self, a, b, value});
}
Tensor into::addcdiv(Target target, const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& value) {
  return apply("addcdiv", Op::addcdiv, target, {self, a, b, value});
}
Tensor into::lerp(Target target, const Tensor& self, const Tensor& end, const Tensor& weight) {
  return apply("lerp", Op::lerp, target, {self, end, weight});
}
Tensor into::lerp(Target target, const Tensor& self, const Tensor& end, const Scalar& weight) {
  return apply("lerp", Op::lerp, target, {self, end, weight});
}

Tensor into::clamp(Target target, const Tensor& self, const optional<Scalar>& min, const optional<Scalar>& max) {
  return clamp_between(Op::clamp, target, self, min, max);
}

Tensor into::clamp(Target target, const Tensor& self, OptionalTensorRef min, OptionalTensorRef max) {
  return clamp_between(Op::clamp_to_tensors, target, self, min, max);
}

Tensor into::round(Target target, const Tensor& self, int64_t decimals) {
  if (decimals == 0) return round(target, self);
  check_type("round", self.scalar_type(), !self.defined() || self.is_floating_point());
  const Scalar scale = std::pow(10.0, std::abs(static_cast<double>(decimals))), one = 1;
  return apply("round", Op::round_to, target, {self, decimals > 0 ? scale : one, decimals > 0 ? one : scale});
}

Tensor into::logit(Target target, const Tensor& self, optional<double> eps) {
  if (!eps) return apply("logit", Op::logit, target, {self});
  return apply("logit", Op::clamped_logit, target, {self, Scalar(*eps), Scalar(1 - *eps)});
}

Tensor into::nan_to_num(Target target, const Tensor& self, optional<double> nan, optional<double> posinf,
                        optional<double> neginf) {
  check_defined("nan_to_num", self);
  if (isIntegralType(self.scalar_type(), true)) return deliver("nan_to_num", target, self.clone());
  if (self.is_complex()) {
    return deliver("nan_to_num", target,
                   view_as_complex(view_as_real(preserved(target, self)).nan_to_num(nan, posinf, neginf).contiguous()));
  }
  const double largest =
      visit_type(self.scalar_type(), []<class T>() { return Scalar(std::numeric_limits<T>::max()); }).toDouble();
  return apply("nan_to_num", Op::nan_to_num, target,
               {self, Scalar(nan.value_or(0)), Scalar(posinf.value_or(largest)), Scalar(neginf.value_or(-largest))});
}

Tensor into::masked_fill(Target target, const Tensor& self, const Tensor& mask, const Scalar& value) {
  check_defined("masked_fill", self);
  value.check_fits("masked_fill", self.scalar_type());
  return choose("masked_fill", target, mask,
                visit_type(self.scalar_type(), [&]<class T>() { return Scalar(value.unchecked_to<T>()); }), self);
}

Tensor into::masked_fill(Target target, const Tensor& self, const Tensor& mask, const Tensor& value) {
  check_defined("masked_fill", self);
  check_rank("masked_fill", value, 0, 0);
  return choose("masked_fill", target, mask, value.to(self.scalar_type()), self);
}

Tensor where(const Tensor& condition, const Tensor& self, const Tensor& other) {
  return choose("where", {}, condition, self, other);
}
Tensor where(const Tensor& condition, const Scalar& self, const Tensor& other) {
  return choose("where", {}, condition, self, other);
}
Tensor where(const Tensor& condition, const Tensor& self, const Scalar& other) {
  return choose("where", {}, condition, self, other);
}
Tensor where(const Tensor& condition, const Scalar& self, const Scalar& other) {
  return choose("where", {}, condition, self, other);
}
Tensor Tensor::where(const Tensor& condition, const Tensor& other) const {
  return wick::where(condition, *this, other);
}
Tensor Tensor::where(const Tensor& condition, const Scalar& other) const {
  return wick::where(condition, *this, other);
}

Tensor& where_out(Tensor& out, const Tensor& condition, const Tensor& self, const Tensor& other) {
  choose("where", {Target::kOut, &out}, condition, self, other);
  return out;
}

Tensor into::threshold(Target target, const Tensor& self, const Scalar& threshold, const Scalar& value) {
  return apply("threshold", Op::threshold, target, {self, threshold, value});
}
Tensor into::hardtanh(Target target, const Tensor& self, const Scalar& min, const Scalar& max) {
  return apply("hardtanh", Op::hardtanh, target, {self, min, max});
}
Tensor into::leaky_relu(Target target, const Tensor& self, const Scalar& negative_slope) {
  return apply("leaky_relu", Op::leaky_relu, target, {self, negative_slope});
}
Tensor into::elu(Target target, const Tensor& self, const Scalar& alpha, const Scalar& scale,
                 const Scalar& input_scale) {
  return apply("elu", Op::elu, target, {self, alpha, scale, input_scale});
}
Tensor into::softplus(Target target, const Tensor& self, const Scalar& beta, const Scalar& threshold) {
  return apply("softplus", Op::softplus, target, {self, beta, threshold});
}
Tensor into::hardshrink(Target target, const Tensor& self, const Scalar& lambda) {
  return apply("hardshrink", Op::hardshrink, target, {self, lambda});
}

Tensor into::celu(Target target, const Tensor& self, const Scalar& alpha) {
  WICK_CHECK_VALUE(!alpha.equal(0), "celu: alpha cannot be 0");
  return apply("celu", Op::elu, target, {self, alpha, Scalar(1), Scalar(1 / alpha.toDouble())});
}

Tensor into::gelu(Target target, const Tensor& self, std::string_view approximate) {
  WICK_CHECK_VALUE(approximate == "none" || approximate == "tanh", "gelu: the approximation is '", approximate,
                   "', not 'none' or 'tanh'");
  return apply("gelu", approximate == "none" ? Op::gelu : Op::gelu_tanh, target, {self});
}

Tensor into::softshrink(Target target, const Tensor& self, const Scalar& lambda) {
  WICK_CHECK_VALUE(lambda.toDouble() >= 0, "softshrink: lambda ", lambda, " is negative");
  return apply("softshrink", Op::softshrink, target, {self, lambda});
}

Tensor polygamma(int64_t n, const Tensor& self) {
  WICK_CHECK_VALUE(n >= 0, "polygamma: the order ", n, " is negative");
  return apply("polygamma", Op::polygamma, {}, {self, Scalar(n)});
}
Tensor Tensor::polygamma(int64_t n) const { return wick::polygamma(n, *this); }

Tensor conj(const Tensor& self) { return self.is_complex() ? self.conj_physical() : self; }
Tensor resolve_conj(const Tensor& self) { return self; }

Tensor polar(const Tensor& magnitude, const Tensor& angle) {
  check_alike("polar", magnitude, angle);
  check_type("polar", angle.scalar_type(), angle.scalar_type() == kFloat || angle.scalar_type() == kDouble);
  return view_as_complex(stack({magnitude * angle.cos(), magnitude * angle.sin()}, -1));
}

Tensor isclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  check_alike("isclose", self, other);
  WICK_CHECK_VALUE(rtol >= 0 && atol >= 0, "isclose: the tolerances ", rtol, " and ", atol, " must not be negative");
  const NoGradGuard no_grad;
  const ScalarType type = isIntegralType(self.scalar_type(), true) ? kDouble : toOpMathType(self.scalar_type());
  const Tensor same = apply("isclose", Op::eq, {}, {self, other}), reference = other.to(type),
               error = (self.to(type) - reference).abs();
  Tensor close = same | (error.isfinite() & (error <= reference.abs() * rtol + atol));
  return equal_nan ? close | (self.isnan() & other.isnan()) : close;
}

bool allclose(const Tensor& self, const Tensor& other, double rtol, double atol, bool equal_nan) {
  check_alike("allclose", self, other);
  return isclose(self, other, rtol, atol, equal_nan).all().item<bool>();
}

bool equal(const Tensor& self, const Tensor& other) {
  check_same_device("equal", self, other);
  return self.sizes() == other.sizes() && (self == other).all().item<bool>();
}

ScalarType result_type(const Tensor& a, const Tensor& b) { return promoted_type({a, b}); }
ScalarType result_type(const Tensor& a, const Scalar& b) { return promoted_type({a, b}); }

std::vector<int64_t> infer_size(IntArrayRef a, IntArrayRef b) {
  DimVector sizes = a;
  broadcast_with("infer_size", sizes, b);
  return IntArrayRef(sizes).vec();
}

}  // namespace wick
