#include "ops/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace wick::testing {

size_t Array::offset(int64_t i, int64_t j, int64_t k, int64_t l) const {
  const std::array index{i, j, k, l};
  size_t result = 0;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (index[d] < 0 || index[d] >= shape[d]) throw std::out_of_range("no such element");
    result = result * shape[d] + index[d];
  }
  return result;
}

namespace ref {
namespace {

bool is_nan(Number value) { return std::isnan(value.real()); }

/// A zero-dim array acts as one line.
size_t wrap(const Array& x, int64_t dim) { return dim < 0 ? dim + std::max<size_t>(x.shape.size(), 1) : dim; }

/// The element that broadcasting shows at `index` of an array with `rank` dims.
Number broadcast(const Array& x, size_t rank, const std::array<int64_t, 4>& index) {
  size_t offset = 0;
  for (size_t d = 0; d < x.shape.size(); ++d) {
    if (x.shape[d] != 1) offset = offset * x.shape[d] + index[d + rank - x.shape.size()];
  }
  return x.values[offset];
}

/// The values at the positions that `choose` picks from each line, and those positions.
Arrays pick(const Array& x, int64_t dim, FunctionRef<Line(const Line&)> choose) {
  const auto values = [&](const Line& line) {
    Line chosen = choose(line);
    for (Number& value : chosen) value = line.at(std::llround(value.real()));
    return chosen;
  };
  return {along(x, dim, values), as_type(along(x, dim, choose), kLong)};
}

Arrays drop(Arrays arrays, int64_t dim, bool keepdim) {
  for (Array& x : arrays) {
    if (!keepdim && !x.shape.empty()) x.shape.erase(x.shape.begin() + static_cast<int64_t>(wrap(x, dim)));
  }
  return arrays;
}

bool beats(Number a, Number b, bool largest) {
  return !is_nan(b) && (is_nan(a) || (largest ? a.real() > b.real() : a.real() < b.real()));
}

size_t find_extreme(const Line& line, bool largest) {
  if (line.empty()) throw std::out_of_range("no extreme");
  size_t best = 0;
  for (size_t i = 1; i < line.size(); ++i) best = beats(line[i], line[best], largest) ? i : best;
  return best;
}

}  // namespace

int64_t count(const Shape& shape) { return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()); }

Number convert(Number value, ScalarType type) {
  return visit_type(type, [&]<class T>() -> Number {
    if constexpr (std::is_same_v<T, bool>) {
      return value != 0.0;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<double>(static_cast<T>(std::llround(value.real())));
    } else if constexpr (isComplexType(scalar_type_of<T>)) {
      return T(value);
    } else {
      return static_cast<double>(static_cast<T>(value.real()));
    }
  });
}

void loop(const Shape& shape, FunctionRef<void(int64_t, int64_t, int64_t, int64_t)> visit) {
  Shape sizes = shape;
  sizes.resize(4, 1);
  for (int64_t i = 0; i < sizes[0]; ++i) {
    for (int64_t j = 0; j < sizes[1]; ++j) {
      for (int64_t k = 0; k < sizes[2]; ++k) {
        for (int64_t l = 0; l < sizes[3]; ++l) visit(i, j, k, l);
      }
    }
  }
}

Array generate(const Shape& shape, FunctionRef<Number(int64_t, int64_t, int64_t, int64_t)> element) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) throw std::out_of_range("negative size");
  Array result{shape, {}};
  result.values.reserve(count(shape));
  loop(shape, [&](int64_t i, int64_t j, int64_t k, int64_t l) { result.values.push_back(element(i, j, k, l)); });
  return result;
}

Number sum(int64_t n, FunctionRef<Number(int64_t)> term) {
  Number result = 0;
  for (int64_t i = 0; i < n; ++i) result += term(i);
  return result;
}

Array map(const Array& x, const Array& y, const Array& z, Number (*f)(Number, Number, Number)) {
  const size_t rank = std::max({x.shape.size(), y.shape.size(), z.shape.size()});
  Shape shape(rank, 1);
  for (const Shape& sizes : {x.shape, y.shape, z.shape}) {
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] != 1) shape[d + rank - sizes.size()] = sizes[d];
    }
  }
  return generate(shape, [&](int64_t i, int64_t j, int64_t k, int64_t l) {
    const std::array index{i, j, k, l};
    return f(broadcast(x, rank, index), broadcast(y, rank, index), broadcast(z, rank, index));
  });
}

Array reshape(Array x, const Shape& shape) {
  x.shape = shape;
  return x;
}

Array as_type(Array x, ScalarType type) {
  x.type = type;
  return x;
}

Arrays pieces(const Array& x, int64_t dim, const Shape& bounds) {
  Arrays result;
  for (size_t i = 1; i < bounds.size(); ++i) {
    const auto piece = [&](const Line& line) { return Line(line.begin() + bounds[i - 1], line.begin() + bounds[i]); };
    result.push_back(along(x, dim, piece));
  }
  return result;
}

Array masked(const Array& x, const Array& mask) {
  const Array values = map(x, mask, mask, [](Number value, Number, Number) { return value; });
  const Array flags = map(x, mask, mask, [](Number, Number flag, Number) { return flag; });
  Line kept;
  for (size_t i = 0; i < values.values.size(); ++i) {
    if (flags.values[i] != 0.0) kept.push_back(values.values[i]);
  }
  return {{std::ssize(kept)}, kept};
}

Array nonzero(const Array& x) {
  Array result{{0, std::ssize(x.shape)}, {}, kLong};
  loop(x.shape, [&](int64_t i, int64_t j, int64_t k, int64_t l) {
    if (x(i, j, k, l) == 0.0) return;
    const std::array index{i, j, k, l};
    for (size_t d = 0; d < x.shape.size(); ++d) result.values.emplace_back(index[d]);
    ++result.shape[0];
  });
  return result;
}

Array reduce(const Array& x, const Shape& dims, bool keepdim, FunctionRef<Number(const Line&)> f) {
  Array result;
  Shape kept;
  for (size_t d = 0; d < x.shape.size(); ++d) {
    const bool reduced = dims.empty() || std::ranges::any_of(dims, [&](int64_t dim) { return wrap(x, dim) == d; });
    kept.push_back(reduced ? 1 : x.shape[d]);
    if (keepdim || !reduced) result.shape.push_back(kept.back());
  }
  std::vector<Line> lines(count(kept));
  loop(x.shape, [&](int64_t i, int64_t j, int64_t k, int64_t l) {
    const std::array index{i, j, k, l};
    size_t offset = 0;
    for (size_t d = 0; d < kept.size(); ++d) offset = offset * kept[d] + index[d] % kept[d];
    lines[offset].push_back(x(i, j, k, l));
  });
  for (const Line& line : lines) result.values.push_back(f(line));
  return result;
}

Array along(const Array& x, int64_t dim, FunctionRef<Line(const Line&)> f) {
  if (x.shape.empty()) return {{}, f(x.values)};
  const auto axis = x.shape.begin() + static_cast<int64_t>(wrap(x, dim));
  const int64_t outer = count(Shape(x.shape.begin(), axis)), inner = count(Shape(axis + 1, x.shape.end()));
  Line line(*axis);
  const int64_t length = std::ssize(f(line));
  Array result{x.shape, Line(outer * length * inner)};
  result.shape[wrap(x, dim)] = length;
  loop({outer, inner}, [&](int64_t i, int64_t k, int64_t, int64_t) {
    for (int64_t j = 0; j < *axis; ++j) line[j] = x.values[(i * *axis + j) * inner + k];
    const Line changed = f(line);
    for (int64_t j = 0; j < length; ++j) result.values[(i * length + j) * inner + k] = changed[j];
  });
  return result;
}

Array scan(const Array& x, int64_t dim, Number (*step)(Number, Number)) {
  return along(x, dim, [&](Line line) {
    std::partial_sum(line.begin(), line.end(), line.begin(), step);
    return line;
  });
}

Arrays sort(const Array& x, int64_t dim, bool descending, int64_t first, int64_t n) {
  return pick(x, dim, [&](const Line& line) {
    std::vector<size_t> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](size_t a, size_t b) {
      return descending ? beats(line[a], line[b], true) : beats(line[b], line[a], true);
    });
    Line chosen;
    for (int64_t i = 0; i < (n < 0 ? std::ssize(line) : n); ++i) chosen.emplace_back(order.at(first + i));
    return chosen;
  });
}

Arrays kth(const Array& x, int64_t dim, int64_t rank, bool keepdim) {
  return drop(sort(x, dim, false, rank, 1), dim, keepdim);
}

Arrays extreme(const Array& x, int64_t dim, bool largest, bool keepdim) {
  const auto choose = [&](const Line& line) { return Line{static_cast<double>(find_extreme(line, largest))}; };
  return drop(pick(x, dim, choose), dim, keepdim);
}

Arrays running_extreme(const Array& x, int64_t dim, bool largest) {
  return pick(x, dim, [&](const Line& line) {
    Line positions;
    for (size_t i = 0, best = 0; i < line.size(); ++i) {
      best = beats(line[best], line[i], largest) ? best : i;
      positions.emplace_back(best);
    }
    return positions;
  });
}

Number total(const Line& line) { return std::accumulate(line.begin(), line.end(), Number()); }
Number mean(const Line& line) { return total(line) / static_cast<double>(line.size()); }
Number product(const Line& line) { return std::accumulate(line.begin(), line.end(), Number(1), std::multiplies()); }
Number largest(const Line& line) { return line[find_extreme(line, true)]; }
Number smallest(const Line& line) { return line[find_extreme(line, false)]; }
Number nonzeros(const Line& line) { return static_cast<double>(std::ssize(line) - std::ranges::count(line, Number())); }

Number variance(const Line& line, double correction) {
  const Number centre = mean(line);
  const Number squares = sum(std::ssize(line), [&](int64_t i) { return Number(std::norm(line[i] - centre)); });
  return squares.real() / std::max(0.0, static_cast<double>(line.size()) - correction);
}

Number norm(const Line& line, double p) {
  if (p == 0) return nonzeros(line);
  Line magnitudes;
  for (const Number value : line) magnitudes.emplace_back(std::pow(std::abs(value), std::isinf(p) ? 1 : p));
  if (std::isinf(p)) return p > 0 ? largest(magnitudes) : smallest(magnitudes);
  if (p < 0 && line.empty()) throw std::out_of_range("no identity");
  return std::pow(total(magnitudes).real(), 1 / p);
}

Number logsumexp(const Line& line) {
  return std::log(sum(std::ssize(line), [&](int64_t i) { return Number(std::exp(line[i].real())); }).real());
}

Line without_nans(const Line& line) {
  Line result = line;
  std::erase_if(result, is_nan);
  return result;
}

Line softmax(const Line& line) {
  Line result = log_softmax(line);
  for (Number& value : result) value = std::exp(value.real());
  return result;
}

Line log_softmax(const Line& line) {
  const Number shift = logsumexp(line);
  Line result = line;
  for (Number& value : result) value -= shift;
  return result;
}

Line differences(const Line& line) {
  Line result;
  for (size_t i = 1; i < line.size(); ++i) result.push_back(line[i] - line[i - 1]);
  return result;
}

double erfinv(double y) {
  double x = 0;
  for (int step = 0; step < 10; ++step) x -= (std::erf(x) - y) * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  return x;
}

double polygamma(int n, double x) {
  // The recurrence moves x to where three terms of the asymptotic series are enough.
  double result = 0;
  while (x < 40) {
    double term = -1 / x;
    for (int i = 1; i <= n; ++i) term *= -i / x;
    result += term;
    ++x;
  }
  // The nth derivative of x^-p.
  const auto derivative = [&](int p) {
    double term = std::pow(x, -p);
    for (int i = 0; i < n; ++i) term *= -(p + i) / x;
    return term;
  };
  const double leading = n == 0 ? std::log(x) : -derivative(1) * x / n;
  return result + leading - derivative(1) / 2 - derivative(2) / 12 + derivative(4) / 120 - derivative(6) / 252;
}

}  // namespace ref
}  // namespace wick::testing
