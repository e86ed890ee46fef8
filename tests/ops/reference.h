// Plain arrays and naive loops over them. Nothing here calls a wick op, so ops can be checked against it.
#pragma once

#include <complex>
#include <vector>

#include "wick/core/function_ref.h"
#include "wick/core/scalar_type.h"

namespace wick::testing {

/// Holds any element that the tests use, exactly.
using Number = std::complex<double>;
using Line = std::vector<Number>;
using Shape = std::vector<int64_t>;

/// Elements in row-major order. Access that is out of range throws std::logic_error, which says that the op must throw.
struct Array {
  Shape shape;
  Line values;
  /// A reference may leave it undefined, for the case's traits to decide.
  ScalarType type = ScalarType::Undefined;

  Number operator()(int64_t i = 0, int64_t j = 0, int64_t k = 0, int64_t l = 0) const {
    return values[offset(i, j, k, l)];
  }
  Number& operator()(int64_t i = 0, int64_t j = 0, int64_t k = 0, int64_t l = 0) { return values[offset(i, j, k, l)]; }
  Number flat(int64_t i) const { return values.at(i); }
  int64_t integer(int64_t i = 0, int64_t j = 0, int64_t k = 0) const { return std::llround((*this)(i, j, k).real()); }
  size_t offset(int64_t i, int64_t j, int64_t k, int64_t l) const;
};
using Arrays = std::vector<Array>;

namespace ref {

int64_t count(const Shape& shape);
/// `value` as `type` holds it: floats round, and integers wrap.
Number convert(Number value, ScalarType type);

/// Visits the coordinates of up to four dims in row-major order.
void loop(const Shape& shape, FunctionRef<void(int64_t, int64_t, int64_t, int64_t)> visit);
Array generate(const Shape& shape, FunctionRef<Number(int64_t, int64_t, int64_t, int64_t)> element);
Number sum(int64_t n, FunctionRef<Number(int64_t)> term);
/// Broadcasts three arrays and applies `f`.
Array map(const Array& x, const Array& y, const Array& z, Number (*f)(Number, Number, Number));

Array reshape(Array x, const Shape& shape);
Array as_type(Array x, ScalarType type);
/// The pieces of `x` between neighbouring `bounds` along `dim`.
Arrays pieces(const Array& x, int64_t dim, const Shape& bounds);
/// The elements where the broadcast `mask` holds.
Array masked(const Array& x, const Array& mask);
Array nonzero(const Array& x);

/// Applies `f` to the elements that share their coordinates outside `dims`. No dims means every dim.
Array reduce(const Array& x, const Shape& dims, bool keepdim, FunctionRef<Number(const Line&)> f);
/// Replaces each line along `dim` by `f` of it.
Array along(const Array& x, int64_t dim, FunctionRef<Line(const Line&)> f);
/// Running results along `dim`: `step(result so far, element)`.
Array scan(const Array& x, int64_t dim, Number (*step)(Number, Number));
/// The values and indices of ranks [first, first + n) along `dim` in a stable sort, with NaN as the largest value.
Arrays sort(const Array& x, int64_t dim, bool descending, int64_t first = 0, int64_t n = -1);
/// The value and index of one rank, without `dim` unless `keepdim`.
Arrays kth(const Array& x, int64_t dim, int64_t rank, bool keepdim);
/// The values and indices of the first extreme or NaN, and of the last one so far.
Arrays extreme(const Array& x, int64_t dim, bool largest, bool keepdim);
Arrays running_extreme(const Array& x, int64_t dim, bool largest);

Number total(const Line& line);
Number mean(const Line& line);
Number product(const Line& line);
Number largest(const Line& line);
Number smallest(const Line& line);
Number nonzeros(const Line& line);
Number variance(const Line& line, double correction);
Number norm(const Line& line, double p);
Number logsumexp(const Line& line);
Line without_nans(const Line& line);
Line softmax(const Line& line);
Line log_softmax(const Line& line);
Line differences(const Line& line);

double erfinv(double y);
double polygamma(int n, double x);

}  // namespace ref
}  // namespace wick::testing
