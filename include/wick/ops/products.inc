// Matrix products. Both operands have one scalar type. With `beta` 0, `self` is not read.

/// Vectors, matrices and broadcast batches of matrices, as in NumPy.
WICK_OP_OUT(matmul, (const Tensor& other), (other))
WICK_OP_OUT(mm, (const Tensor& other), (other))
WICK_OP_OUT(bmm, (const Tensor& other), (other))
WICK_OP_OUT(mv, (const Tensor& vector), (vector))
WICK_OP_OUT(dot, (const Tensor& other), (other))
/// Conjugates `self`.
WICK_OP_OUT(vdot, (const Tensor& other), (other))
WICK_OP_OUT(inner, (const Tensor& other), (other))
WICK_OP_OUT(outer, (const Tensor& other), (other))
WICK_OP_OUT(ger, (const Tensor& other), (other))
WICK_OP_OUT(kron, (const Tensor& other), (other))
/// By default along the first dim of size 3.
WICK_OP_OUT(cross, (const Tensor& other, optional<int64_t> dim = nullopt), (other, dim))
/// `beta * self + alpha * (a times b)`.
WICK_OP_INTO(addmm, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1), (a, b, beta, alpha))
WICK_OP_INTO(addmv, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1), (a, b, beta, alpha))
WICK_OP_INTO(addr, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1), (a, b, beta, alpha))
WICK_OP_INTO(baddbmm, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1), (a, b, beta, alpha))
/// Sums the products over the batch.
WICK_OP_INTO(addbmm, (const Tensor& a, const Tensor& b, const Scalar& beta = 1, const Scalar& alpha = 1), (a, b, beta, alpha))
