// Reductions, softmax, scans and sorting.
#include <cmath>

#include "ops/case_table.h"

/// `ref::reduce` of x over dims in parentheses, by an expression of each `line`.
#define FOLD(dims, keepdim, ...) \
  ref::reduce(x, SHAPE dims, keepdim, [&](const Line& line) -> Number { return __VA_ARGS__; })
#define OVER(...) IS(FOLD(__VA_ARGS__))
#define ALONG(dim, ...) IS(ref::along(x, dim, [&](const Line& line) { return __VA_ARGS__; }))
#define SCAN(dim, ...) IS(ref::scan(x, dim, [](Number sofar, Number next) -> Number { return __VA_ARGS__; }))

namespace wick::testing {
namespace {

constexpr unsigned kSummed = kAll | kToLong, kSpread = kInexact | kToReal;
/// uint8 gives uint8, and the other types bool.
constexpr unsigned kLogical = kBools | kInexact | kToBool;
constexpr Operand kLogits = between(-30, 30);

Array flat(const Array& x) { return ref::reshape(x, {ref::count(x.shape)}); }

Array difference(const Array& x, const Array& y) {
  return ref::map(x, y, y, [](Number first, Number second, Number) { return first - second; });
}

Line renormed(Line line, double limit) {
  const double norm = ref::norm(line, 2).real();
  for (Number& value : line) value *= norm > limit ? limit / (norm + 1e-7) : 1;
  return line;
}

// clang-format off
constexpr Case kCases[] = {
  // Sums and products.
  {EXPR(sum(x)), kSummed | kZeroDim, {values()}, OVER((), false, ref::total(line))},
  {OUT(sum, 0), kSummed | kZeroDim, {values()}, OVER((0), false, ref::total(line))},
  {OUT(sum, 1, true), kSummed, {values()}, OVER((1), true, ref::total(line))},
  {OUT(sum, -1), kSummed | kZeroDim, {values()}, OVER((2), false, ref::total(line))},
  {OUT(sum, {0, 2}), kSummed, {values()}, OVER((0, 2), false, ref::total(line))},
  {OUT(sum, {1, 0}, true), kSummed, {values()}, OVER((0, 1), true, ref::total(line))},
  {OUT(sum, 0), kSummed, {values("v2")}, OVER((0), false, ref::total(line))},
  {OUT(sum, 1), kSummed, {values("v2")}, OVER((1), false, ref::total(line))},
  {OUT(sum, 1, false, kDouble), kOrdered, {values()}, IS(ref::as_type(FOLD((1), false, ref::total(line)), kDouble))},
  {EXPR(x.sum_to_size({x.size(1), 1})), kSummed, {values()}, IS(ref::reshape(FOLD((0, 2), false, ref::total(line)), {b, 1}))},
  {OUT(nansum), kOrdered | kToLong | kZeroDim, {with_nans()}, OVER((), false, ref::total(ref::without_nans(line)))},
  {OUT(nansum, 1, true), kOrdered | kToLong, {with_nans()}, OVER((1), true, ref::total(ref::without_nans(line)))},
  {EXPR(mean(x)), kInexact | kZeroDim, {values()}, OVER((), false, ref::mean(line))},
  {OUT(mean, 0), kInexact | kZeroDim, {values("mn")}, OVER((0), false, ref::mean(line))},
  {OUT(mean, {1, 2}, true), kInexact, {values()}, OVER((1, 2), true, ref::mean(line))},
  {OUT(mean, 1, false, kFloat), kBits | kToFloat, {values()}, OVER((1), false, ref::mean(line))},
  {OUT(nanmean, -1), kFloats | kZeroDim, {with_nans()}, OVER((2), false, ref::mean(ref::without_nans(line)))},
  {EXPR(prod(x)), kSummed | kZeroDim, {factors("ab")}, OVER((), false, ref::product(line))},
  {OUT(prod, 0), kSummed | kZeroDim, {between(-1, 2)}, OVER((0), false, ref::product(line))},
  {OUT(prod, 2, true), kSummed, {factors()}, OVER((2), true, ref::product(line))},
  {EXPR(prod(x * y, 0)), kNumbers | kToLong, {values(), mask()}, IS(ref::reduce(ARRAY((a, b, c), x(i, j, k) * y(i, j, k)), {0}, false, [](const Line& line) { return ref::product(line); }))},
  {EXPR(trace(x)), kNumbers | kToLong, {values("mn")}, AT((), SUM(std::min(m, n), x(p, p)))},

  // Logic.
  {OUT(all), kLogical | kZeroDim, {values()}, OVER((), false, ref::nonzeros(line) == Number(std::ssize(line)))},
  {OUT(all, 0, true), kLogical | kZeroDim, {values()}, OVER((0), true, ref::nonzeros(line) == Number(std::ssize(line)))},
  {OUT(all, {1, 2}), kLogical, {divisors()}, OVER((1, 2), false, ref::nonzeros(line) == Number(std::ssize(line)))},
  {OUT(any), kLogical | kZeroDim, {between(0, 0)}, OVER((), false, ref::nonzeros(line))},
  {OUT(any, 0), kLogical | kZeroDim, {between(0, 1)}, OVER((0), false, ref::nonzeros(line))},
  {EXPR(any(x, {0, 2}, true).to(kBool)), kIntegers | kToBool, {values()}, OVER((0, 2), true, ref::nonzeros(line))},
  {EXPR(count_nonzero(x)), kAll | kZeroDim, {with_nans()}, IS(ref::as_type(FOLD((), false, ref::nonzeros(line)), kLong))},
  {EXPR(count_nonzero(x, 1)), kAll, {values()}, IS(ref::as_type(FOLD((1), false, ref::nonzeros(line)), kLong))},
  {EXPR(x.new_full({}, equal(x, y), kBool)), kAll | kToBool | kZeroDim, {values(), values()}, AT((), x.values == y.values)},
  {EXPR(x.new_full({}, equal(x, x.clone()) && allclose(x, x), kBool)), kAll | kToBool, {with_nans()}, AT((), ref::without_nans(x.values) == x.values)},

  // Extremes.
  {OUT(amax), kOrdered | kZeroDim, {with_nans()}, OVER((), false, ref::largest(line))},
  {OUT(amax, {0, 2}, true), kOrdered, {with_nans()}, OVER((0, 2), true, ref::largest(line))},
  {OUT(amin, 1), kOrdered, {with_nans()}, OVER((1), false, ref::smallest(line))},
  {OUT(amin, -1), kOrdered | kZeroDim, {with_nans()}, OVER((2), false, ref::smallest(line))},
  {PAIR(aminmax), kOrdered | kZeroDim, {with_nans()}, IS(Arrays{FOLD((), false, ref::smallest(line)), FOLD((), false, ref::largest(line))})},
  {PAIR(aminmax, 1, true), kOrdered, {with_nans()}, IS(Arrays{FOLD((1), true, ref::smallest(line)), FOLD((1), true, ref::largest(line))})},
  {OUT(max), kOrdered | kZeroDim, {with_nans()}, OVER((), false, ref::largest(line))},
  {OUT(min), kOrdered | kZeroDim, {values()}, OVER((), false, ref::smallest(line))},
  {PAIR(max, -1), kOrdered | kZeroDim, {with_nans()}, IS(ref::extreme(x, -1, true, false))},
  {PAIR(max, 1, true), kOrdered, {with_nans()}, IS(ref::extreme(x, 1, true, true))},
  {PAIR(min, 0), kOrdered | kZeroDim, {with_nans("mn")}, IS(ref::extreme(x, 0, false, false))},
  {PAIR(min, 2, true), kOrdered, {with_nans()}, IS(ref::extreme(x, 2, false, true))},
  {OUT(argmax), kReals | kZeroDim, {with_nans()}, IS(ref::extreme(flat(x), 0, true, false)[1])},
  {OUT(argmax, 1), kReals, {with_nans()}, IS(ref::extreme(x, 1, true, false)[1])},
  {OUT(argmin), kReals | kZeroDim, {values()}, IS(ref::extreme(flat(x), 0, false, false)[1])},
  {OUT(argmin, -1, true), kReals | kZeroDim, {with_nans()}, IS(ref::extreme(x, -1, false, true)[1])},

  // Spreads and norms.
  {EXPR(var(x)), kSpread, {values()}, OVER((), false, ref::variance(line, 1))},
  {EXPR(var(x, false)), kSpread | kZeroDim, {values()}, OVER((), false, ref::variance(line, 0))},
  {EXPR(var(x, 1)), kSpread, {values()}, OVER((1), false, ref::variance(line, 1))},
  {OUT(var, {0, 2}, false, true), kSpread, {values()}, OVER((0, 2), true, ref::variance(line, 0))},
  {OUT(var, {2}, Scalar(2)), kSpread, {between(90, 110)}, OVER((2), false, ref::variance(line, 2))},
  {EXPR(wick::std(x)), kSpread, {values()}, OVER((), false, std::sqrt(ref::variance(line, 1).real()))},
  {EXPR(wick::std(x, 1)), kSpread, {values()}, OVER((1), false, std::sqrt(ref::variance(line, 1).real()))},
  {OUT(std, {1, 2}, false, true), kSpread, {values()}, OVER((1, 2), true, std::sqrt(ref::variance(line, 0).real()))},
  {OUT(std, {2}, Scalar(0.5)), kSpread, {values()}, OVER((2), false, std::sqrt(ref::variance(line, 0.5).real()))},
  {EXPR(var_mean(x)), kFloats, {values()}, IS(Arrays{FOLD((), false, ref::variance(line, 1)), FOLD((), false, ref::mean(line))})},
  {EXPR(var_mean(x, {1}, false, true)), kFloats, {values()}, IS(Arrays{FOLD((1), true, ref::variance(line, 0)), FOLD((1), true, ref::mean(line))})},
  {EXPR(std_mean(x, 2)), kFloats, {values()}, IS(Arrays{FOLD((2), false, std::sqrt(ref::variance(line, 1))), FOLD((2), false, ref::mean(line))})},
  {EXPR(norm(x)), kSpread | kZeroDim, {values()}, OVER((), false, ref::norm(line, 2))},
  {OUT(norm, 2, 1), kSpread, {values()}, OVER((1), false, ref::norm(line, 2))},
  {OUT(norm, 1, {0, 2}, true), kSpread, {values()}, OVER((0, 2), true, ref::norm(line, 1))},
  {OUT(norm, 0, 2), kSpread, {values()}, OVER((2), false, ref::norm(line, 0))},
  {OUT(norm, 3, -1), kSpread | kZeroDim, {values()}, OVER((2), false, ref::norm(line, 3))},
  {OUT(norm, 0.5, 0), kSpread, {divisors()}, OVER((0), false, ref::norm(line, 0.5))},
  {OUT(norm, -1, 1), kSpread, {divisors()}, OVER((1), false, ref::norm(line, -1))},
  {OUT(norm, INFINITY, 1), kSpread, {values()}, OVER((1), false, ref::norm(line, INFINITY))},
  {OUT(norm, -INFINITY, 2), kSpread, {values()}, OVER((2), false, ref::norm(line, -INFINITY))},
  {EXPR(dist(x, y, 3)), kSpread | kZeroDim, {values(), values("c")}, AT((), ref::norm(difference(x, y).values, 3))},
  {INTO(renorm, 2, 0, 3), kInexact, {values("mn")}, ALONG(1, renormed(line, 3))},

  // Softmax.
  {OUT(logsumexp, -1), kOrdered | kToFloat | kZeroDim, {kLogits}, OVER((2), false, ref::logsumexp(line))},
  {OUT(logsumexp, {0, 1}, true), kOrdered | kToFloat, {values()}, OVER((0, 1), true, ref::logsumexp(line))},
  {OUT(softmax, -1), kFloats | kZeroDim, {with_nans()}, ALONG(-1, ref::softmax(line))},
  {OUT(softmax, 1), kFloats, {kLogits}, ALONG(1, ref::softmax(line))},
  {OUT(softmax, 0, kFloat), kBits | kToFloat, {values()}, ALONG(0, ref::softmax(line))},
  {OUT(log_softmax, -1), kFloats | kZeroDim, {kLogits}, ALONG(-1, ref::log_softmax(line))},
  {OUT(log_softmax, 0), kFloats, {with_nans("mn")}, ALONG(0, ref::log_softmax(line))},
  {OUT(log_softmax, 0), kFloats, {values("v")}, ALONG(0, ref::log_softmax(line))},

  // Scans.
  {INTO(cumsum, -1), kSummed | kZeroDim, {values()}, SCAN(-1, sofar + next)},
  {INTO(cumsum, 1), kSummed, {values()}, SCAN(1, sofar + next)},
  {INTO(cumsum, 0), kSummed, {values("v")}, SCAN(0, sofar + next)},
  {INTO(cumprod, -1), kSummed | kZeroDim, {factors()}, SCAN(-1, sofar * next)},
  {INTO(cumprod, 0), kSummed, {between(-1, 2)}, SCAN(0, sofar * next)},
  {EXPR(cumprod(x * y, 2)), kNumbers | kToLong, {factors(), mask()}, IS(ref::scan(ARRAY((a, b, c), x(i, j, k) * y(i, j, k)), 2, [](Number sofar, Number next) { return sofar * next; }))},
  {OUT(logcumsumexp, -1), kFloats | kZeroDim, {values()}, SCAN(-1, ref::logsumexp({sofar, next}))},
  {OUT(logcumsumexp, 1), kFloats, {between(-8, 8)}, SCAN(1, ref::logsumexp({sofar, next}))},
  {PAIR(cummax, -1), kOrdered | kZeroDim, {with_nans()}, IS(ref::running_extreme(x, -1, true))},
  {PAIR(cummin, 1), kOrdered, {with_nans()}, IS(ref::running_extreme(x, 1, false))},
  {OUT(diff), kAll, {values()}, ALONG(-1, ref::differences(line))},
  {OUT(diff, 2, 1), kNumbers | kNoHalves, {values()}, ALONG(1, ref::differences(ref::differences(line)))},

  // Sorting.
  {PAIR(sort), kOrdered | kZeroDim, {with_nans()}, IS(ref::sort(x, -1, false))},
  {PAIR(sort, 1, true), kOrdered, {with_nans()}, IS(ref::sort(x, 1, true))},
  {PAIR(sort, true, 0, true), kOrdered, {with_nans("v")}, IS(ref::sort(x, 0, true))},
  {EXPR(argsort(x)), kOrdered | kZeroDim, {with_nans("v")}, IS(ref::sort(x, 0, false)[1])},
  {EXPR(argsort(x, true, 0, true)), kOrdered, {with_nans()}, IS(ref::sort(x, 0, true)[1])},
  {PAIR(topk, 1), kReals | kZeroDim, {with_nans()}, IS(ref::sort(x, -1, true, 0, 1))},
  {PAIR(topk, 3, 0), kReals, {with_nans("v")}, IS(ref::sort(x, 0, true, 0, 3))},
  {PAIR(topk, 2, 1, false), kReals, {with_nans()}, IS(ref::sort(x, 1, false, 0, 2))},
  {PAIR(topk, 0, 1), kReals, {values()}, IS(ref::sort(x, 1, true, 0, 0))},
  {PAIR(kthvalue, 1), kReals | kZeroDim, {with_nans()}, IS(ref::kth(x, -1, 0, false))},
  {PAIR(kthvalue, 2, 1, true), kReals, {with_nans()}, IS(ref::kth(x, 1, 1, true))},
  {EXPR(median(x)), kReals | kZeroDim | kNoEmpty, {values()}, IS(ref::kth(flat(x), 0, (a * b * c - 1) / 2, false)[0])},
  {PAIR(median, -1), kReals | kZeroDim, {values()}, IS(ref::kth(x, -1, (c - 1) / 2, false))},
  {PAIR(median, 1, true), kReals, {values()}, IS(ref::kth(x, 1, (b - 1) / 2, true))},
};
// clang-format on

}  // namespace

std::span<const Case> reduction_cases() { return kCases; }

}  // namespace wick::testing
