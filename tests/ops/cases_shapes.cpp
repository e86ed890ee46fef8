// Views, rearrangements and joins.
#include "ops/case_table.h"

namespace wick::testing {
namespace {

/// Each element of `x` as often as the same element of `repeats` says.
Array repeat_each(const Array& x, const Array& repeats) {
  Line line;
  for (int64_t i = 0; i < x.shape[0]; ++i) line.insert(line.end(), repeats.integer(i), x(i));
  return {{std::ssize(line)}, line};
}

/// Writes through views of a copy.
Tensor overwritten(const Tensor& x, const Tensor& y) {
  Tensor copy = x.clone();
  copy.select(2, 1).mul_(y);
  copy.transpose(0, 2)[3] = y.t();
  return copy;
}

// clang-format off
constexpr Case kCases[] = {
  // Views.
  {VIEW(x.alias()), kAll | kZeroDim, {values()}, IS(x)},
  {VIEW(x.detach()), kAll | kZeroDim | kNoGradient, {values()}, IS(x)},
  {EXPR(x.clone(MemoryFormat::Contiguous).as_strided({3, 2, 2}, {2, 1, 3}, 1)), kAll | kNoEmpty, {values()}, AT((3, 2, 2), x.flat(1 + 2 * i + j + 3 * k))},
  {EXPR(x.contiguous().view({x.size(2), -1})), kAll, {values()}, IS(ref::reshape(x, {c, a * b}))},
  {EXPR(x.contiguous().view_as(y)), kAll, {values(), values("cab")}, IS(ref::reshape(x, y.shape))},
  {EXPR(x.reshape({-1, x.size(2)})), kAll, {values()}, IS(ref::reshape(x, {a * b, c}))},
  {EXPR(x.reshape_as(y)), kAll, {values(), values("cab")}, IS(ref::reshape(x, y.shape))},
  {EXPR(x.flatten()), kAll | kZeroDim, {values()}, IS(ref::reshape(x, {a * b * c}))},
  {EXPR(x.flatten(1, -1)), kAll, {values()}, IS(ref::reshape(x, {a, b * c}))},
  {VIEW(x.unflatten(1, {2, 3})), kAll, {values("m6n")}, IS(ref::reshape(x, {m, 2, 3, n}))},
  {EXPR(x.ravel()), kAll | kZeroDim, {values()}, IS(ref::reshape(x, {a * b * c}))},
  {VIEW(x.squeeze()), kAll, {values("1m1n")}, IS(ref::reshape(x, {m, n}))},
  {VIEW(x.squeeze(-2)), kAll, {values("1m1n")}, IS(ref::reshape(x, {1, m, n}))},
  {VIEW(x.squeeze(0)), kAll | kZeroDim, {values()}, IS(x)},
  {VIEW(x.squeeze({0, 1, 2})), kAll, {values("1m1n")}, IS(ref::reshape(x, {m, n}))},
  {VIEW(x.unsqueeze(-2)), kAll, {values()}, IS(ref::reshape(x, {a, b, 1, c}))},
  {VIEW(x.unsqueeze(0)), kAll, {values("")}, IS(ref::reshape(x, {1}))},
  {VIEW(x.expand({2, -1, 3, -1})), kAll, {values("b1c")}, AT((2, b, 3, c), x(j, 0, l))},
  {VIEW(x.expand_as(y)), kAll, {values("b1"), values()}, AT((a, b, c), x(j, 0))},
  {VIEW(x.broadcast_to({2, 3})), kAll, {values("")}, AT((2, 3), x())},
  {EXPR(broadcast_tensors({x, y})), kAll, {values("m1"), values("n")}, IS(Arrays{ARRAY((m, n), x(i)), ARRAY((m, n), y(j))})},
  {EXPR(meshgrid({x, y})), kAll, {values("m"), values("n")}, IS(Arrays{ARRAY((m, n), x(i)), ARRAY((m, n), y(j))})},
  {EXPR(meshgrid({x, y}, "xy")), kAll, {values("m"), values("n")}, IS(Arrays{ARRAY((n, m), x(j)), ARRAY((n, m), y(i))})},
  {VIEW(atleast_1d(x)), kAll, {values("")}, IS(ref::reshape(x, {1}))},
  {VIEW(atleast_2d(x)), kAll, {values("n")}, IS(ref::reshape(x, {1, n}))},
  {VIEW(atleast_3d(x)), kAll, {values("n")}, IS(ref::reshape(x, {1, n, 1}))},
  {VIEW(atleast_3d(x)), kAll, {values("bc")}, IS(ref::reshape(x, {b, c, 1}))},
  {VIEW(x.permute({2, 0, -2})), kAll, {values()}, AT((c, a, b), x(j, k, i))},
  {VIEW(x.transpose(0, -1)), kAll, {values()}, AT((c, b, a), x(k, j, i))},
  {VIEW(x.transpose(0, -1)), kAll, {values("")}, IS(x)},
  {VIEW(x.swapaxes(0, 1).swapdims(1, 2)), kAll, {values()}, AT((b, c, a), x(k, i, j))},
  {VIEW(x.t()), kAll, {values("mn")}, AT((n, m), x(j, i))},
  {VIEW(x.t()), kAll | kZeroDim, {values("n")}, IS(x)},
  {VIEW(x.mT()), kAll, {values()}, AT((a, c, b), x(i, k, j))},
  {VIEW(x.numpy_T()), kAll, {values()}, AT((c, b, a), x(k, j, i))},
  {EXPR(x.mH()), kAll, {values()}, AT((a, c, b), std::conj(x(i, k, j)))},
  {VIEW(x.movedim(0, -1)), kAll, {values()}, AT((b, c, a), x(k, i, j))},
  {VIEW(x.moveaxis({0, 2}, {1, 0})), kAll, {values()}, AT((c, a, b), x(j, k, i))},
  {VIEW(x.select(1, -2)), kAll, {values()}, AT((a, c), x(i, b - 2, j))},
  {VIEW(x[1][2]), kAll, {values("mn")}, AT((), x(1, 2))},
  {VIEW(x.slice(-1, 1, nullopt, 2)), kAll, {values()}, AT((a, b, c / 2), x(i, j, 1 + 2 * k))},
  {VIEW(x.slice(2, -3, 1000)), kAll, {values()}, AT((a, b, 3), x(i, j, c - 3 + k))},
  {VIEW(x.slice(1, 2, 1)), kAll, {values()}, AT((a, 0, c), 0.0)},
  {VIEW(x.narrow(1, 1, 2)), kAll, {values()}, AT((a, 2, c), x(i, j + 1, k))},
  {VIEW(x.diagonal()), kAll, {values("mn")}, AT((std::min(m, n)), x(i, i))},
  {VIEW(x.diagonal(-1, 2, 1)), kAll, {values()}, AT((a, b), x(i, j, j + 1))},
  {VIEW(x.unfold(2, 3, 1)), kAll, {values()}, AT((a, b, c - 2, 3), x(i, j, k + l))},
  {VIEW(x.unfold(0, 2, 3)), kAll | kNoEmpty, {values("nm")}, AT(((n + 1) / 3, m, 2), x(3 * i + k, j))},
  {VIEW(x.split(3, 1)), kAll, {values("m7n")}, IS(ref::pieces(x, 1, {0, 3, 6, 7}))},
  {VIEW(x.split({1, 0, x.size(2) - 1}, 2)), kAll, {values()}, IS(ref::pieces(x, 2, {0, 1, 1, c}))},
  {VIEW(x.split_with_sizes({2, 5})), kAll, {values("7bc")}, IS(ref::pieces(x, 0, {0, 2, 7}))},
  {VIEW(x.tensor_split(3, -1)), kAll, {values("bc7")}, IS(ref::pieces(x, 2, {0, 3, 5, 7}))},
  {VIEW(x.tensor_split({1, 3}, 2)), kAll, {values()}, IS(ref::pieces(x, 2, {0, 1, 3, c}))},
  {VIEW(x.chunk(4, 1)), kAll, {values("b6c")}, IS(ref::pieces(x, 1, {0, 2, 4, 6}))},
  {VIEW(x.unbind(1)), kAll, {values("m2n")}, IS(Arrays{ARRAY((m, n), x(i, 0, j)), ARRAY((m, n), x(i, 1, j))})},
  {VIEW(x.unbind(1)[1]), kAll, {values("m3n")}, AT((m, n), x(i, 1, j))},
  {VIEW(view_as_real(x)), kComplexes | kToReal, {values()}, AT((a, b, c, 2), l == 0 ? x(i, j, k).real() : x(i, j, k).imag())},
  {EXPR(view_as_complex(view_as_real(x) * 2)), kComplexes, {values()}, NUMBER(2.0 * x)},
  {EXPR(x.clone().unsqueeze_(0).transpose_(0, 2).squeeze_(2).t_()), kAll, {values("mn")}, IS(x)},
  {EXPR(overwritten(x, y)), kNumbers, {values(), values("ab")}, AT((a, b, c), k == 3 ? y(i, j) : k == 1 ? x(i, j, k) * y(i, j) : x(i, j, k))},

  // Rearrangements.
  {EXPR(x.contiguous(MemoryFormat::ChannelsLast)), kAll, {values("2abc")}, IS(x)},
  {EXPR(x.t().contiguous()), kAll, {values("mn")}, AT((n, m), x(j, i))},
  {EXPR(x.flip({0, -1})), kAll, {values()}, AT((a, b, c), x(a - 1 - i, j, c - 1 - k))},
  {EXPR(x.flip(0)), kAll | kZeroDim, {values("v")}, IS(ref::reshape(ARRAY((v), x(v - 1 - i)), x.shape))},
  {EXPR(x.fliplr()), kAll, {values("mn")}, AT((m, n), x(i, n - 1 - j))},
  {EXPR(x.flipud()), kAll, {values("mn")}, AT((m, n), x(m - 1 - i, j))},
  {EXPR(x.rot90()), kAll, {values("mn")}, AT((n, m), x(j, n - 1 - i))},
  {EXPR(x.rot90(2)), kAll, {values("mn")}, AT((m, n), x(m - 1 - i, n - 1 - j))},
  {EXPR(x.rot90(-1, {1, 2})), kAll, {values()}, AT((a, c, b), x(i, b - 1 - k, j))},
  {EXPR(x.roll({1, -6}, {1, 2})), kAll, {values()}, AT((a, b, c), x(i, (j + b - 1) % b, (k + 6) % c))},
  {EXPR(x.roll(2)), kAll, {values("mn")}, AT((m, n), x.flat((i * n + j + m * n - 2) % (m * n)))},
  {EXPR(x.repeat({2, 1, 3})), kAll, {values("bc")}, AT((2, b, 3 * c), x(j, k % c))},
  {EXPR(x.tile({2, 1})), kAll, {values()}, AT((a, 2 * b, c), x(i, j % b, k))},
  {EXPR(x.repeat_interleave(2, 1)), kAll, {values()}, AT((a, 2 * b, c), x(i, j / 2, k))},
  {EXPR(x.repeat_interleave(3)), kAll | kZeroDim, {values("bc")}, AT((3 * b * c), x.flat(i / 3))},
  {EXPR(x.repeat_interleave(y, 0)), kAll, {values("v"), indices("v", "3")}, IS(repeat_each(x, y))},
  {OUT(diag, 1), kAll, {values("m")}, AT((m + 1, m + 1), j == i + 1 ? x(i) : 0.0)},
  {OUT(diag, -1), kAll, {values("cb")}, AT((b), x(i + 1, i))},
  {EXPR(x.diagflat(-1)), kAll, {values("a2")}, AT((2 * a + 1, 2 * a + 1), i == j + 1 ? x.flat(j) : 0.0)},
  {EXPR(x.diag_embed()), kAll, {values("ab")}, AT((a, b, b), j == k ? x(i, j) : 0.0)},
  {EXPR(x.diag_embed(1, 2, 0)), kAll, {values("ab")}, AT((b + 1, a, b + 1), i == k + 1 ? x(j, k) : 0.0)},
  {EXPR(x.clone().fill_diagonal_(1)), kAll, {values("mn")}, AT((m, n), i == j ? 1.0 : x(i, j))},
  {INTO(tril), kAll, {with_nans("mn")}, AT((m, n), j <= i ? x(i, j) : 0.0)},
  {INTO(tril, -1), kAll, {values()}, AT((a, b, c), k < j ? x(i, j, k) : 0.0)},
  {INTO(triu), kAll, {with_nans("nm")}, AT((n, m), j >= i ? x(i, j) : 0.0)},
  {INTO(triu, 2), kAll, {values()}, AT((a, b, c), k >= j + 2 ? x(i, j, k) : 0.0)},

  // Joins.
  {BOTH(cat({x, y}), cat_out(out, {x, y})), kAll, {values("mn"), values("dn")}, AT((m + d, n), i < m ? x(i, j) : y(i - m, j))},
  {BOTH(cat({x, y, x}, 1), cat_out(out, {x, y, x}, 1)), kAll, {values(), values("a1c")}, AT((a, 2 * b + 1, c), j == b ? y(i, 0, k) : x(i, j % (b + 1), k))},
  {EXPR(concat({x, y}, -1)), kAll, {values(), mask("ab2")}, AT((a, b, c + 2), k < c ? x(i, j, k) : y(i, j, k - c))},
  {EXPR(concatenate({x})), kAll, {values("v")}, IS(x)},
  {BOTH(stack({x, y}), stack_out(out, {x, y})), kAll, {values("mn"), values("mn")}, AT((2, m, n), (i == 0 ? x : y)(j, k))},
  {BOTH(stack({x, y}, -1), stack_out(out, {x, y}, -1)), kAll, {values("mn"), values("mn")}, AT((m, n, 2), (k == 0 ? x : y)(i, j))},
  {EXPR(stack({x, y, x})), kAll, {values(""), values("")}, AT((3), (i == 1 ? y : x)())},
  {EXPR(hstack({x, y})), kAll, {values("v"), values("")}, AT((v + 1), i < v ? x(i) : y())},
  {EXPR(hstack({x, y})), kAll, {values("mn"), values("m2")}, AT((m, n + 2), j < n ? x(i, j) : y(i, j - n))},
  {EXPR(vstack({x, y})), kAll, {values("mn"), values("n")}, AT((m + 1, n), i < m ? x(i, j) : y(j))},
  {EXPR(dstack({x, y})), kAll, {values(), values("ab")}, AT((a, b, c + 1), k < c ? x(i, j, k) : y(i, j))},
  {EXPR(column_stack({x, y})), kAll, {values("m"), values("mn")}, AT((m, n + 1), j == 0 ? x(i) : y(i, j - 1))},
};
// clang-format on

}  // namespace

std::span<const Case> shape_cases() { return kCases; }

}  // namespace wick::testing
