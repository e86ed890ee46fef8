// Every op that is both a function and a method of Tensor is declared once, in one of the files below. A line gives
// the name, the parameters that follow `self`, and those parameters again as arguments. Its macro says which forms
// the op has:
//
//   WICK_OP(Result, f, ...)   f(x, ...) and x.f(...)
//   WICK_OP_OUT(f, ...)       those, and f_out(out, x, ...)
//   WICK_OP_PAIR(f, ...)      the same for an op with two results: f_out(first, second, x, ...)
//   WICK_OP_INTO(f, ...)      f, x.f and f_out, and the in-place forms f_(x, ...) and x.f_(...)
//   WICK_UNARY(f)             WICK_OP_INTO for the element formula of the same name
//   WICK_BINARY(f)            the same with a second operand that is a Tensor or a Scalar
//   WICK_BINARY_TENSOR(f)     the same with a second operand that is a Tensor
//   WICK_ALIAS(g, f, ...)     another name for the WICK_OP_INTO op f
//
// tensor.h includes this file three times: for declarations, for methods and for inline functions.

// clang-format off
#define WICK_UNARY(f) WICK_OP_INTO(f, (), ())
#define WICK_BINARY_TENSOR(f) WICK_OP_INTO(f, (const Tensor& other), (other))
#define WICK_BINARY(f) WICK_BINARY_TENSOR(f) WICK_OP_INTO(f, (const Scalar& other), (other))
#define WICK_BINARY_ALIAS(g, f) WICK_ALIAS(g, f, (const Tensor& other), (other)) WICK_ALIAS(g, f, (const Scalar& other), (other))

#include "wick/ops/formulas.inc"
#include "wick/ops/pointwise.inc"
#include "wick/ops/views.inc"
#include "wick/ops/reductions.inc"
#include "wick/ops/indexing.inc"
#include "wick/ops/products.inc"

#undef WICK_UNARY
#undef WICK_BINARY_TENSOR
#undef WICK_BINARY
#undef WICK_BINARY_ALIAS
#undef WICK_OP
#undef WICK_OP_OUT
#undef WICK_OP_PAIR
#undef WICK_OP_INTO
#undef WICK_ALIAS
