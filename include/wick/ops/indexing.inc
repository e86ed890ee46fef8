// Reading and writing by index or mask. An index that is out of range throws before anything is written.

WICK_OP_OUT(index_select, (int64_t dim, const Tensor& index), (dim, index))
WICK_OP_OUT(gather, (int64_t dim, const Tensor& index, bool sparse_grad = false), (dim, index, sparse_grad))
/// Indexes `self` as if it were flat.
WICK_OP_OUT(take, (const Tensor& index), (index))
WICK_OP_OUT(take_along_dim, (const Tensor& index, optional<int64_t> dim = nullopt), (index, dim))
WICK_OP_OUT(masked_select, (const Tensor& mask), (mask))
/// One row of coordinates for each element that is not zero.
WICK_OP_OUT(nonzero, (), ())
WICK_OP(Tensor, argwhere, (), ())

/// Where an index repeats, the last value wins.
WICK_OP_INTO(scatter, (int64_t dim, const Tensor& index, const Tensor& source), (dim, index, source))
WICK_OP_INTO(scatter, (int64_t dim, const Tensor& index, const Scalar& value), (dim, index, value))
/// `reduce` is "add" or "multiply".
WICK_OP_INTO(scatter, (int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce), (dim, index, source, reduce))
WICK_OP_INTO(scatter, (int64_t dim, const Tensor& index, const Scalar& value, std::string_view reduce), (dim, index, value, reduce))
WICK_OP_INTO(scatter_add, (int64_t dim, const Tensor& index, const Tensor& source), (dim, index, source))
WICK_OP_INTO(index_add, (int64_t dim, const Tensor& index, const Tensor& source, const Scalar& alpha = 1), (dim, index, source, alpha))
WICK_OP_INTO(index_copy, (int64_t dim, const Tensor& index, const Tensor& source), (dim, index, source))
WICK_OP_INTO(index_fill, (int64_t dim, const Tensor& index, const Scalar& value), (dim, index, value))
WICK_OP_INTO(index_fill, (int64_t dim, const Tensor& index, const Tensor& value), (dim, index, value))
WICK_OP_INTO(put, (const Tensor& index, const Tensor& source, bool accumulate = false), (index, source, accumulate))
WICK_OP_INTO(masked_scatter, (const Tensor& mask, const Tensor& source), (mask, source))

/// An index for each row of weights, drawn in proportion to them. A zero weight is never drawn.
WICK_OP_OUT(multinomial, (int64_t samples, bool replacement = false, const optional<Generator>& generator = nullopt), (samples, replacement, generator))
/// Ones with the probabilities in `self`, and otherwise zeros.
WICK_OP_OUT(bernoulli, (const optional<Generator>& generator = nullopt), (generator))
WICK_OP(Tensor, bernoulli, (double p, const optional<Generator>& generator = nullopt), (p, generator))
