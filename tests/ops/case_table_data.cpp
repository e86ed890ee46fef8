#include "ops/case_table_data.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <stdexcept>

namespace wick::testing {
namespace {

Shape shape_of(std::string_view letters, const Sizes& sizes) {
  const std::array values{sizes.a, sizes.b, sizes.c, sizes.d, sizes.m, sizes.n, sizes.v};
  Shape shape;
  for (const char letter : letters) {
    shape.push_back(letter <= '9' ? letter - '0' : values.at(std::string_view("abcdmnv").find(letter)));
  }
  return shape;
}

double draw_part(Random& random, const Operand& operand, ScalarType type, bool rough) {
  const double low = isSignedType(type) ? operand.low : std::max(operand.low, 0.0);
  const double high = type == kBool ? std::min(operand.high, 1.0) : operand.high;
  const double step = isIntegralType(type, true) ? 1 : rough ? 0.5 : 0;
  while (true) {
    double value = uniform(random, low, high);
    if (step > 0) value = std::rint(value / step) * step + 0.0;
    if (value >= low && value <= high && std::abs(value) >= operand.gap) return value;
  }
}

/// With a bound of 0 the indices are 0, which is out of range.
Array draw_indices(Random& random, const Shape& shape, int64_t bound, bool distinct) {
  Shape pool(std::max<int64_t>(bound, 1));
  std::iota(pool.begin(), pool.end(), 0);
  Array result{shape, Line(ref::count(shape)), kLong};
  for (size_t i = 0; i < result.values.size(); ++i) {
    const size_t taken = distinct && !shape.empty() ? i % shape.back() % pool.size() : 0;
    std::swap(pool[taken], pool[taken + random() % (pool.size() - taken)]);
    result.values[i] = static_cast<double>(pool[taken]);
  }
  return result;
}

/// Visits the memory offset of each element in row-major order.
template <class Visit>
void for_each_offset(IntArrayRef sizes, IntArrayRef strides, int64_t offset, const Visit& visit) {
  if (sizes.empty()) return visit(offset);
  for (int64_t i = 0; i < sizes[0]; ++i) {
    if (sizes.size() == 1) {
      visit(offset + i * strides[0]);
    } else {
      for_each_offset(sizes.slice(1), strides.slice(1), offset + i * strides[0], visit);
    }
  }
}

template <class T>
T from_number(Number value) {
  if constexpr (isComplexType(scalar_type_of<T>)) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
Number to_number(T value) {
  if constexpr (isComplexType(scalar_type_of<T>)) {
    return value;
  } else {
    return static_cast<double>(value);
  }
}

double magnitude(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

bool is_close(double actual, double expected, double allowed) {
  if (!std::isfinite(expected)) return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::abs(actual - expected) <= allowed;
}

}  // namespace

std::vector<Trial> small_trials(const Case& op) {
  std::vector<Trial> trials{{kSmall}};
  if (op.reference.pointwise || (op.traits & kZeroDim) != 0) trials.push_back({{1, 1, 1, 1, 1, 1, 1}, {"", "", ""}});
  if (op.reference.pointwise && op.operands[1].kind != Operand::kAbsent) {
    trials.push_back({kSmall, {"abc", "", "c"}});
    trials.push_back({kSmall, {"a1c", "b1", ""}});
  }
  if ((op.traits & kNoEmpty) == 0) {
    trials.push_back({{0, 3, 4, 2, 0, 5, 0}});
    trials.push_back({{2, 0, 4, 0, 3, 0, 7}});
  }
  return trials;
}

Array draw(Random& random, const Operand& operand, const Shape& shape, ScalarType type, bool rough) {
  Array result{shape, Line(ref::count(shape)), type};
  for (Number& value : result.values) {
    value = draw_part(random, operand, type, rough);
    if (isComplexType(type)) value.imag(draw_part(random, operand, type, rough));
    // Complex factors lie near the unit circle, as real ones lie near 1 and -1.
    if (isComplexType(type) && operand.gap > 0.5) value *= std::sqrt(0.5);
    value = ref::convert(value, type);
  }
  if (rough && operand.nans && isDifferentiableType(type) && !result.values.empty()) {
    for (size_t i = 0; i < 3 + result.values.size() / 100; ++i) {
      result.values[random() % result.values.size()] = i % 2 == 0 ? NAN : -NAN;
    }
  }
  return result;
}

Arrays draw(Random& random, const Case& op, const Trial& trial, ScalarType type) {
  Arrays operands;
  for (size_t i = 0; i < op.operands.size() && op.operands[i].kind != Operand::kAbsent; ++i) {
    const Operand& operand = op.operands[i];
    const bool replaced = trial.shapes[i] != nullptr && *operand.shape != '\0';
    const Shape shape = shape_of(replaced ? trial.shapes[i] : operand.shape, trial.sizes);
    if (operand.kind == Operand::kValues || operand.kind == Operand::kMask) {
      operands.push_back(draw(random, operand, shape, operand.kind == Operand::kMask ? kBool : type, trial.rough));
    } else {
      const int64_t bound = ref::count(shape_of(operand.bound, trial.sizes));
      operands.push_back(draw_indices(random, shape, bound, operand.kind == Operand::kDistinctIndices));
    }
  }
  return operands;
}

std::ostream& operator<<(std::ostream& out, Strides strides) {
  return out << std::array{"contiguous", "transposed", "sliced", "mixed", "expanded"}[static_cast<size_t>(strides)];
}

Arrays expanded(Arrays arrays) {
  for (Array& array : arrays) {
    if (array.shape.empty() || array.values.empty()) continue;
    const size_t slice = array.values.size() / array.shape[0];
    for (size_t i = slice; i < array.values.size(); ++i) array.values[i] = array.values[i - slice];
  }
  return arrays;
}

Tensor to_tensor(const Array& array, Strides strides, Device device) {
  const size_t rank = array.shape.size();
  const bool sliced = strides == Strides::kSliced;
  Shape steps(rank);
  int64_t extent = sliced ? 2 : 1;
  for (size_t i = 0; i < rank; ++i) {
    const size_t d = strides == Strides::kTransposed ? i : rank - 1 - i;
    steps[d] = strides == Strides::kExpanded && d == 0 ? 0 : extent;
    extent = extent * std::max<int64_t>(array.shape[d], 1) + (sliced ? 1 : 0);
  }
  const int64_t start = sliced ? 3 : 0;
  const Tensor memory = empty({start + extent}, array.type);
  visit_type(array.type, [&]<class T>() {
    T* data = memory.data_ptr<T>();
    // An op that reads the gaps gives a result that is far off.
    std::fill_n(data, memory.numel(), from_number<T>(99));
    const Number* next = array.values.data();
    for_each_offset(array.shape, steps, start, [&](int64_t offset) { data[offset] = from_number<T>(*next++); });
  });
  // A copy, because ops treat memory differently once its address has escaped.
  return memory.to(device, array.type, false, true).as_strided(array.shape, steps, start).detach();
}

Tensors to_tensors(const Arrays& arrays, Strides strides, Device device) {
  Tensors tensors;
  for (size_t i = 0; i < arrays.size(); ++i) {
    tensors.push_back(to_tensor(arrays[i], strides == Strides::kMixed ? kDistinctStrides[i % 3] : strides, device));
  }
  return tensors;
}

Array to_array(const Tensor& tensor) {
  const Tensor host = tensor.detach().cpu();
  Array result{host.sizes().vec(), Line(host.numel()), host.scalar_type()};
  visit_type(result.type, [&]<class T>() {
    const T* data = host.data_ptr<T>();
    Number* next = result.values.data();
    for_each_offset(host.sizes(), host.strides(), 0, [&](int64_t offset) { *next++ = to_number(data[offset]); });
  });
  return result;
}

Arrays to_arrays(const Tensors& tensors) {
  Arrays arrays;
  for (const Tensor& tensor : tensors) arrays.push_back(to_array(tensor));
  return arrays;
}

double tolerance(ScalarType type) {
  const ScalarType real = toRealValueType(type);
  return real == kDouble ? 1e-12 : real == kFloat ? 1e-5 : real == kHalf ? 0x1p-10 : real == kBFloat16 ? 0x1p-7 : 0;
}

void expect_close(const Array& actual, const Array& expected, double slack) {
  if (actual.shape != expected.shape || actual.type != expected.type) {
    throw std::runtime_error(str("got ", describe({actual}), ", not ", describe({expected})));
  }
  if (actual.values == expected.values) return;
  const auto finite = [](double value) { return std::isfinite(value) ? value : 0; };
  double scale = 1;
  for (const Number value : expected.values) scale += finite(magnitude(value)) / std::ssize(expected.values);
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const Number got = actual.values[i], wanted = expected.values[i];
    const double allowed = slack * tolerance(expected.type) * (finite(magnitude(wanted)) + scale);
    if (is_close(got.real(), wanted.real(), allowed) && is_close(got.imag(), wanted.imag(), allowed)) continue;
    throw std::runtime_error(str(std::setprecision(12), "element ", i, " is ", got, ", not ", wanted));
  }
}

void expect_close(const Tensors& actual, const Arrays& expected, double slack) {
  if (actual.size() != expected.size()) throw std::runtime_error(str(actual.size(), " results, not ", expected.size()));
  for (size_t i = 0; i < actual.size(); ++i) {
    explain([&] { return str("result ", i); }, [&] { expect_close(to_array(actual[i]), expected[i], slack); });
  }
}

void explain(FunctionRef<std::string()> context, FunctionRef<void()> check) {
  try {
    check();
  } catch (const std::exception& error) {
    throw std::runtime_error(str(context(), ": ", error.what()));
  }
}

std::string describe(const Arrays& operands) {
  std::string text;
  for (const Array& operand : operands) text += str(text.empty() ? "" : " ", operand.type, IntArrayRef(operand.shape));
  return text;
}

}  // namespace wick::testing
