// Pointwise ops that have options.

/// `self + alpha * other`.
WICK_OP_INTO(add, (const Tensor& other, const Scalar& alpha = 1), (other, alpha))
WICK_OP_INTO(add, (const Scalar& other, const Scalar& alpha = 1), (other, alpha))
/// `self - alpha * other`.
WICK_OP_INTO(sub, (const Tensor& other, const Scalar& alpha = 1), (other, alpha))
WICK_OP_INTO(sub, (const Scalar& other, const Scalar& alpha = 1), (other, alpha))
/// `rounding_mode` is "trunc", "floor" or none.
WICK_OP_INTO(div, (const Tensor& other, optional<std::string_view> rounding_mode), (other, rounding_mode))
WICK_OP_INTO(div, (const Scalar& other, optional<std::string_view> rounding_mode), (other, rounding_mode))
WICK_OP_INTO(pow, (const Tensor& exponent), (exponent))
WICK_OP_INTO(pow, (const Scalar& exponent), (exponent))
/// `self + value * a * b` and `self + value * a / b`.
WICK_OP_INTO(addcmul, (const Tensor& a, const Tensor& b, const Scalar& value = 1), (a, b, value))
WICK_OP_INTO(addcdiv, (const Tensor& a, const Tensor& b, const Scalar& value = 1), (a, b, value))
WICK_OP_INTO(lerp, (const Tensor& end, const Tensor& weight), (end, weight))
WICK_OP_INTO(lerp, (const Tensor& end, const Scalar& weight), (end, weight))
WICK_OP_INTO(clamp, (const optional<Scalar>& min, const optional<Scalar>& max = nullopt), (min, max))
WICK_OP_INTO(clamp, (OptionalTensorRef min, OptionalTensorRef max = {}), (min, max))
WICK_OP_INTO(round, (int64_t decimals), (decimals))
WICK_OP_INTO(logit, (optional<double> eps = nullopt), (eps))
/// Infinities become the type's largest finite values unless told otherwise.
WICK_OP_INTO(nan_to_num, (optional<double> nan = nullopt, optional<double> posinf = nullopt, optional<double> neginf = nullopt), (nan, posinf, neginf))
WICK_OP_INTO(masked_fill, (const Tensor& mask, const Scalar& value), (mask, value))
WICK_OP_INTO(masked_fill, (const Tensor& mask, const Tensor& value), (mask, value))

WICK_OP_INTO(threshold, (const Scalar& threshold, const Scalar& value), (threshold, value))
WICK_OP_INTO(hardtanh, (const Scalar& min = -1, const Scalar& max = 1), (min, max))
WICK_OP_INTO(leaky_relu, (const Scalar& negative_slope = 0.01), (negative_slope))
WICK_OP_INTO(elu, (const Scalar& alpha = 1, const Scalar& scale = 1, const Scalar& input_scale = 1), (alpha, scale, input_scale))
WICK_OP_INTO(celu, (const Scalar& alpha = 1), (alpha))
/// `approximate` is "none" or "tanh".
WICK_OP_INTO(gelu, (std::string_view approximate = "none"), (approximate))
WICK_OP_INTO(softplus, (const Scalar& beta = 1, const Scalar& threshold = 20), (beta, threshold))
WICK_OP_INTO(hardshrink, (const Scalar& lambda = 0.5), (lambda))
WICK_OP_INTO(softshrink, (const Scalar& lambda = 0.5), (lambda))

WICK_OP(Tensor, isclose, (const Tensor& other, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false), (other, rtol, atol, equal_nan))
WICK_OP(bool, allclose, (const Tensor& other, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false), (other, rtol, atol, equal_nan))
/// The same shape and values.
WICK_OP(bool, equal, (const Tensor& other), (other))
/// A new tensor for complex input, and `self` for real input.
WICK_OP(Tensor, conj, (), ())
WICK_OP(Tensor, resolve_conj, (), ())

WICK_ALIAS(absolute, abs, (), ())
WICK_ALIAS(negative, neg, (), ())
WICK_ALIAS(fix, trunc, (), ())
WICK_ALIAS(arcsin, asin, (), ())
WICK_ALIAS(arccos, acos, (), ())
WICK_ALIAS(arctan, atan, (), ())
WICK_ALIAS(arcsinh, asinh, (), ())
WICK_ALIAS(arccosh, acosh, (), ())
WICK_ALIAS(arctanh, atanh, (), ())
WICK_ALIAS(arctan2, atan2, (const Tensor& other), (other))
WICK_ALIAS(clip, clamp, (const optional<Scalar>& min, const optional<Scalar>& max = nullopt), (min, max))
WICK_ALIAS(clip, clamp, (OptionalTensorRef min, OptionalTensorRef max = {}), (min, max))
WICK_BINARY_ALIAS(subtract, sub)
WICK_BINARY_ALIAS(multiply, mul)
WICK_BINARY_ALIAS(divide, div)
WICK_BINARY_ALIAS(true_divide, div)
WICK_BINARY_ALIAS(not_equal, ne)
WICK_BINARY_ALIAS(less, lt)
WICK_BINARY_ALIAS(less_equal, le)
WICK_BINARY_ALIAS(greater, gt)
WICK_BINARY_ALIAS(greater_equal, ge)
