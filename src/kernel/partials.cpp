#include "kernel/program.h"

namespace wick::kernel {
namespace {

using Derivative = Exprs (*)(Expr x, Expr y, Expr z, Expr w, Expr g, Expr r);

#pragma GCC diagnostic ignored "-Wunused-parameter"
constexpr Derivative kDerivatives[] = {
#define WICK_FORMULA(name, operands, domain, value, ...) \
  [](Expr x, Expr y, Expr z, Expr w, Expr g, Expr r) { return Exprs{__VA_ARGS__}; },
#include "kernel/formulas.inc"
};

std::vector<Partial> trace_partials(size_t op) {
  std::vector<Partial> traced;
  for (size_t operand = 0, count = 1; operand < count; ++operand) {
    Partial partial;
    const auto body = [&](const Expr* in) {
      const Exprs all = kDerivatives[op](in[0], in[1], in[2], in[3], in[Partial::kGradient], in[Partial::kResult]);
      count = all.size();
      return all.empty() ? all : Exprs{all[operand]};
    };
    partial.program = trace(Partial::kResult + 1, body, &partial.reads);
    if (count > 0) traced.push_back(std::move(partial));
  }
  return traced;
}

}  // namespace

const std::vector<Partial>& partials(Op op) {
  static const auto* const table = [] {
    auto* all = new std::array<std::vector<Partial>, kOps>;
    for (size_t i = 0; i < kOps; ++i) (*all)[i] = trace_partials(i);
    return all;
  }();
  return (*table)[static_cast<size_t>(op)];
}

}  // namespace wick::kernel
