// Python-style indexing. The expected shapes and positions are PyTorch's.
#include "support/checks.h"

namespace wick::testing {
namespace {

using indexing::Ellipsis;
using indexing::None;
using indexing::Slice;

/// Indices into shape {2, 3, 4}, and the flat positions that they pick.
struct Subscript {
  std::vector<indexing::TensorIndex> indices;
  std::vector<int64_t> shape, positions;
};

/// Checks reading, writing and the gradients of both, in two layouts.
void check(const Subscript& subscript) {
  const Tensor positions = tensor(subscript.positions, kLong), plain = counting({2, 3, 4}, kDouble);
  const Tensor values = -1 - counting(subscript.shape, kDouble);
  const auto put = [&](const Tensor& x, const Tensor& v) {
    return x.flatten().index_copy(0, positions, v.flatten()).view_as(x);
  };
  SCOPED_TRACE(str("positions ", IntArrayRef(subscript.positions)));
  for (const Tensor& x : {plain.clone(), plain.numpy_T().contiguous().numpy_T().detach()}) {
    const Tensor picked = x.requires_grad_().index(subscript.indices), source = values.clone().requires_grad_();
    EXPECT_MATCHES(picked, positions.view(subscript.shape));
    EXPECT_MATCHES(autograd::grad({picked}, {x}, {values})[0], put(zeros_like(plain), values));

    const Tensor written = x.clone().index_put_(subscript.indices, source);
    EXPECT_MATCHES(written, put(plain, values));
    EXPECT_MATCHES(x.clone().index_put_(subscript.indices, 50), put(plain, full_like(values, 50)));
    const auto gradients = autograd::grad({written}, {x, source}, {plain});
    EXPECT_MATCHES(gradients[0], put(plain, zeros_like(values)));
    EXPECT_MATCHES(gradients[1], picked);
  }
}

TEST(Subscripts, IntegersSlicesNoneAndEllipsisGiveViews) {
  const Subscript subscripts[] = {{{1, -1}, {4}, {20, 21, 22, 23}},
                                  {{1, 2, -4}, {}, {20}},
                                  {{Ellipsis, 1}, {2, 3}, {1, 5, 9, 13, 17, 21}},
                                  {{"...", 0, 1}, {2}, {1, 13}},
                                  {{1, Ellipsis, 1, 2}, {}, {18}},
                                  {{None, 0, None, 1, None}, {1, 1, 1, 4}, {4, 5, 6, 7}},
                                  {{0, Slice(1), Slice(None, None, 2)}, {2, 2}, {4, 6, 8, 10}},
                                  {{Slice(-1), Slice(-100, 100, 2), Slice(1, -2)}, {1, 2, 1}, {13, 21}},
                                  {{Slice(2, 1)}, {0, 3, 4}, {}},
                                  {{0, 0, Slice(1, None, 1000)}, {1}, {1}}};
  const Tensor x = counting({2, 3, 4});
  for (const Subscript& subscript : subscripts) {
    check(subscript);
    EXPECT_TRUE(x.index(subscript.indices).is_alias_of(x));
  }
}

TEST(Subscripts, TensorsAndMasks) {
  const Tensor pair = tensor({1, 0}), column = tensor({{0}, {2}}), rows = tensor({true, false, true});
  const Tensor grid = tensor({{true, false, false}, {false, true, true}});
  const Subscript subscripts[] = {{{pair, pair}, {2, 4}, {16, 17, 18, 19, 0, 1, 2, 3}},
                                  {{0, column, pair}, {2, 2}, {1, 0, 9, 8}},
                                  {{pair, Slice(), pair}, {2, 3}, {13, 17, 21, 0, 4, 8}},
                                  {{Slice(), pair, pair}, {2, 2}, {5, 0, 17, 12}},
                                  {{1, Slice(), pair}, {3, 2}, {13, 12, 17, 16, 21, 20}},
                                  {{Slice(), 0, pair}, {2, 2}, {1, 0, 13, 12}},
                                  {{pair, None, pair}, {2, 1, 4}, {16, 17, 18, 19, 0, 1, 2, 3}},
                                  {{pair, Ellipsis, pair, pair}, {2}, {17, 0}},
                                  {{Ellipsis, column, 1}, {2, 2, 1}, {1, 9, 13, 21}},
                                  {{tensor({-1}), tensor({-3, 2}), 0}, {2}, {12, 20}},
                                  {{tensor(1), tensor(2)}, {4}, {20, 21, 22, 23}},
                                  {{0, rows}, {2, 4}, {0, 1, 2, 3, 8, 9, 10, 11}},
                                  {{grid}, {3, 4}, {0, 1, 2, 3, 16, 17, 18, 19, 20, 21, 22, 23}},
                                  {{grid, tensor({0, 1, 3})}, {3}, {0, 17, 23}},
                                  {{pair, rows, 0}, {2}, {12, 8}},
                                  {{true, 0, 0}, {1, 4}, {0, 1, 2, 3}},
                                  {{false, 0}, {0, 3, 4}, {}},
                                  {{0, tensor(true), 0}, {1, 4}, {0, 1, 2, 3}},
                                  {{0, pair, true}, {2, 4}, {4, 5, 6, 7, 0, 1, 2, 3}}};
  for (const Subscript& subscript : subscripts) check(subscript);
  const Tensor x = counting({2});
  EXPECT_FALSE(x.index({pair}).is_alias_of(x));
  EXPECT_HOLDS(x.index({pair.to(kInt)}), {1, 0});
  EXPECT_DIMS(x.index({empty({0, 5}, kLong)}).sizes(), 0, 5);
  EXPECT_DIMS(x.index({x > 9}).sizes(), 0);
  EXPECT_HOLDS(x[tensor(1)], 1);
  EXPECT_HOLDS(x[0].index({None, Ellipsis}), {0});
}

TEST(Subscripts, ValuesBroadcast) {
  const Tensor x = zeros({2, 3});
  EXPECT_HOLDS(x.index_put_({Slice(), tensor({0, 2})}, tensor({{1.0}, {2.0}})), {{1, 0, 1}, {2, 0, 2}});
  EXPECT_HOLDS(x.index_put_({x == 0}, tensor(5.0)), {{1, 5, 1}, {2, 5, 2}});
  EXPECT_HOLDS(x.index_put_({0}, counting({1, 1, 3})), {{0, 1, 2}, {2, 5, 2}});
  EXPECT_HOLDS(x.index_put_({1, Slice(1)}, tensor({7, 8})), {{0, 1, 2}, {2, 7, 8}});
  x.index({Ellipsis, 0}) = 9;
  EXPECT_HOLDS(x, {{9, 1, 2}, {9, 7, 8}});
}

TEST(Subscripts, RepeatedPositions) {
  const Tensor places = tensor({1, 1, 0}), x = leaf({10, 20}), values = leaf({1, 2, 3});
  EXPECT_HOLDS(x.index_put({places}, values), {3, 2});
  EXPECT_HOLDS(x.index_put({places}, values, true), {13, 23});
  EXPECT_HOLDS(autograd::grad({x.index({places}).sum()}, {x})[0], {1, 2});
  EXPECT_HOLDS(autograd::grad({x.index_put({places}, values, true).sum()}, {values})[0], {1, 1, 1});
  EXPECT_HOLDS(x, {10, 20});
}

TEST(Subscripts, BadOnesThrowAndWriteNothing) {
  const Tensor x = counting({2, 3});
  const std::vector<indexing::TensorIndex> subscripts[] = {{2},
                                                           {0, -4},
                                                           {0, 0, 0},
                                                           {Ellipsis, 0, 0, Slice()},
                                                           {Slice(0, 2, 0)},
                                                           {Slice(None, None, -1)},
                                                           {tensor({0, 2})},
                                                           {tensor({0, 1}), tensor({0, 1, 2})},
                                                           {ones({3}, kBool)},
                                                           {ones({2, 3, 1}, kBool)},
                                                           {ones({1})}};
  for (const auto& indices : subscripts) {
    EXPECT_FAILS("index", x.index(indices)) << &indices - subscripts;
    EXPECT_FAILS("index_put", x.index_put_(indices, 9)) << &indices - subscripts;
  }
  EXPECT_FAILS("index_put", x.index_put_({0}, ones({2})));
  EXPECT_FAILS("index_put", x.index_put_({x > 2}, ones({2})));
  EXPECT_THROW(x.index({"all"}), Error);
  EXPECT_MATCHES(x, counting({2, 3}));
}

}  // namespace
}  // namespace wick::testing
