#include "ops/case_table.h"

namespace wick::testing {
namespace {

// clang-format off
constexpr Case kCases[] = {
  {OUT(matmul, y), kNumbers, {values("v"), values("v")}, AT((), SUM(v, x(p) * y(p)))},
  {OUT(matmul, y), kNumbers, {values("mn"), values("n")}, AT((m), SUM(n, x(i, p) * y(p)))},
  {OUT(matmul, y), kNumbers, {values("m"), values("mn")}, AT((n), SUM(m, x(p) * y(p, i)))},
  {OUT(matmul, y), kNumbers, {values("mb"), values("bb")}, AT((m, b), SUM(b, x(i, p) * y(p, j)))},
  {OUT(matmul, y), kNumbers, {values(), values("c")}, AT((a, b), SUM(c, x(i, j, p) * y(p)))},
  {OUT(matmul, y), kNumbers, {values("b"), values()}, AT((a, c), SUM(b, x(p) * y(i, p, j)))},
  {OUT(matmul, y), kNumbers, {values(), values("c5")}, AT((a, b, 5), SUM(c, x(i, j, p) * y(p, k)))},
  {OUT(matmul, y), kNumbers, {values("5b"), values()}, AT((a, 5, c), SUM(b, x(j, p) * y(i, p, k)))},
  {OUT(matmul, y), kNumbers, {values("213b"), values()}, AT((2, a, 3, c), SUM(b, x(i, 0, k, p) * y(j, p, l)))},
  {OUT(mm, y), kNumbers, {values("mb"), values("bc")}, AT((m, c), SUM(b, x(i, p) * y(p, j)))},
  {OUT(mm, x), kNumbers, {values("bb")}, AT((b, b), SUM(b, x(i, p) * x(p, j)))},
  {OUT(bmm, y), kNumbers, {values("a9b"), values()}, AT((a, 9, c), SUM(b, x(i, j, p) * y(i, p, k)))},
  {OUT(mv, y), kNumbers, {values("mn"), values("n")}, AT((m), SUM(n, x(i, p) * y(p)))},
  {OUT(dot, y), kNumbers, {values("v"), values("v")}, AT((), SUM(v, x(p) * y(p)))},
  {OUT(vdot, y), kNumbers, {values("v"), values("v")}, AT((), SUM(v, std::conj(x(p)) * y(p)))},
  {OUT(inner, y), kNumbers, {values(), values("2c")}, AT((a, b, 2), SUM(c, x(i, j, p) * y(k, p)))},
  {OUT(inner, y), kNumbers, {values("mn"), values("")}, AT((m, n), x(i, j) * y())},
  {OUT(outer, y), kAll, {values("m"), values("n")}, AT((m, n), x(i) * y(j))},
  {OUT(ger, y), kAll, {values("m"), values("n")}, AT((m, n), x(i) * y(j))},
  {OUT(kron, y), kAll, {values("bc"), values("23")}, AT((2 * b, 3 * c), x(i / 2, j / 3) * y(i % 2, j % 3))},
  {OUT(kron, y), kAll, {values("2"), values("bc")}, AT((b, 2 * c), x(j / c) * y(i, j % c))},
  {OUT(cross, y), kNumbers, {values("n3m"), values("n3m")}, AT((n, 3, m), x(i, (j + 1) % 3, k) * y(i, (j + 2) % 3, k) - x(i, (j + 2) % 3, k) * y(i, (j + 1) % 3, k))},
  {OUT(cross, y, -1), kNumbers, {values("m3"), values("13")}, AT((m, 3), x(i, (j + 1) % 3) * y(0, (j + 2) % 3) - x(i, (j + 2) % 3) * y(0, (j + 1) % 3))},
  {INTO(addmm, y, z), kNumbers, {values("c"), values("mb"), values("bc")}, AT((m, c), x(j) + SUM(b, y(i, p) * z(p, j)))},
  {INTO(addmm, y, z, 2, 3), kNumbers, {values("dc"), values("db"), values("bc")}, AT((d, c), 2.0 * x(i, j) + 3.0 * SUM(b, y(i, p) * z(p, j)))},
  {INTO(addmm, y, z, 0, 2), kNumbers, {with_nans("dc"), values("db"), values("bc")}, AT((d, c), 2.0 * SUM(b, y(i, p) * z(p, j)))},
  {INTO(addmm, y, z, Number(1, 2), Number(2, -1)), kComplexes, {values("d1"), values("db"), values("bc")}, AT((d, c), Number(1, 2) * x(i) + Number(2, -1) * SUM(b, y(i, p) * z(p, j)))},
  {INTO(addmv, y, z, 2, 3), kNumbers, {values("m"), values("mn"), values("n")}, AT((m), 2.0 * x(i) + 3.0 * SUM(n, y(i, p) * z(p)))},
  {INTO(addmv, y, z), kNumbers, {values(""), values("mn"), values("n")}, AT((m), x() + SUM(n, y(i, p) * z(p)))},
  {INTO(addr, y, z, 2, 3), kNumbers, {values("mn"), values("m"), values("n")}, AT((m, n), 2.0 * x(i, j) + 3.0 * y(i) * z(j))},
  {INTO(addr, y, z, 0), kNumbers, {with_nans("n"), values("m"), values("n")}, AT((m, n), y(i) * z(j))},
  {INTO(baddbmm, y, z, 2, 3), kNumbers, {values("a5c"), values("a5b"), values()}, AT((a, 5, c), 2.0 * x(i, j, k) + 3.0 * SUM(b, y(i, j, p) * z(i, p, k)))},
  {INTO(baddbmm, y, z), kNumbers, {values("51"), values("a5b"), values()}, AT((a, 5, c), x(j) + SUM(b, y(i, j, p) * z(i, p, k)))},
  {INTO(addbmm, y, z, 2, 3), kNumbers, {values("5c"), values("a5b"), values()}, AT((5, c), 2.0 * x(i, j) + 3.0 * SUM(a * b, y(p / b, i, p % b) * z(p / b, p % b, j)))},
  {EXPR(linear(x, y)), kNumbers, {values("n"), values("mn")}, AT((m), SUM(n, x(p) * y(i, p)))},
  {EXPR(linear(x, y, z)), kNumbers, {values("mb"), values("cb"), values("c")}, AT((m, c), z(j) + SUM(b, x(i, p) * y(j, p)))},
  {EXPR(linear(x, y, z)), kNumbers, {values(), values("5c"), values("5")}, AT((a, b, 5), z(k) + SUM(c, x(i, j, p) * y(k, p)))},
  {EXPR(tensordot(x, y, {2, 0}, {0, 2})), kNumbers, {values(), values("c5a")}, AT((b, 5), SUM(a * c, x(p / c, i, p % c) * y(p % c, j, p / c)))},
  {EXPR(tensordot(x, y, {}, {})), kNumbers, {values("ab"), values("c")}, AT((a, b, c), x(i, j) * y(k))},
};
// clang-format on

}  // namespace

std::span<const Case> product_cases() { return kCases; }

}  // namespace wick::testing
