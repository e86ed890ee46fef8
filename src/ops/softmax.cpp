#include "ops/rows.h"

namespace wick {
namespace {

Tensor normalised(const char* op, const Tensor& self, int64_t dim, optional<ScalarType> dtype, bool logarithm) {
  check_defined(op, self);
  const Tensor x = dtype ? self.to(*dtype) : self;
  check_type(op, x.scalar_type(), x.is_floating_point());
  const Rows rows(op, x, dim, toOpMathType(x.scalar_type()));
  const Tensor results = rows.allocate(rows.length);
  if (!rows.empty()) rows.executor().softmax(initialise(results), rows.view(), logarithm);
  Tensor result = rows.restore(results, x.scalar_type());
  if (tape::wanted(x)) {
    const auto backward = [=](Backward& pass) {
      const Tensor y = pass.saved(0), &gradient = pass.grad();
      if (logarithm) return pass.give(0, gradient - y.exp() * gradient.sum(dim, true));
      Tensor weighted = gradient * y;
      const Tensor total = weighted.sum(dim, true);
      pass.give(0, std::move(weighted).addcmul(y, total, -1));
    };
    Step(op, {x}, backward).output(result).save_output(result);
  }
  return result;
}

}  // namespace

Tensor softmax(const Tensor& self, int64_t dim, optional<ScalarType> dtype) {
  return normalised("softmax", self, dim, dtype, false);
}
Tensor log_softmax(const Tensor& self, int64_t dim, optional<ScalarType> dtype) {
  return normalised("log_softmax", self, dim, dtype, true);
}

}  // namespace wick
