// Bad input throws an error that names the op, and leaves the operands as they were.
#include "support/checks.h"

namespace wick::testing {
namespace {

class BadInput : public ::testing::Test {
 protected:
  /// Runs one bad call. Its message starts with `op`, which may go on as `op_` or `op_out`.
  void check(std::string_view op, const char* code, FunctionRef<void()> call) {
    try {
      call();
      ADD_FAILURE() << code << " threw nothing";
    } catch (const Error& error) {
      EXPECT_TRUE(error.msg().starts_with(op)) << code << " threw \"" << error.msg() << '"';
    }
    EXPECT_MATCHES(x, counting({2, 3})) << code;
    EXPECT_MATCHES(v, counting({3})) << code;
    EXPECT_MATCHES(ints, counting({2, 3})) << code;
    EXPECT_FALSE(none.defined()) << code;
  }

  Tensor x = counting({2, 3}), v = counting({3}), ints = counting({2, 3}, kLong), none;
  const Tensor mask = x > 2, first = tensor({0}), z = x.to(kComplexFloat);
};

#define BAD(op, ...) check(op, #__VA_ARGS__, [&] { static_cast<void>(__VA_ARGS__); })
/// For a method, which is the op.
#define BAD_CALL(self, op, ...) BAD(without_underscore(#op), (self).op(__VA_ARGS__))

std::string_view without_underscore(std::string_view op) { return op.substr(0, op.find_last_not_of('_') + 1); }

TEST_F(BadInput, MessagesGiveTheOffendingValues) {
  EXPECT_FAILS("matmul: cannot multiply [3, 4] by [5, 2]: inner sizes 4 and 5 differ",
               matmul(ones({3, 4}), ones({5, 2})));
  EXPECT_FAILS("[2, 3]", x + ones({4}));
  EXPECT_FAILS("17", x.index_select(0, tensor({17})));
  EXPECT_THROW(x.sum(2), IndexError);
  EXPECT_THROW(x.gather(1, ints), IndexError);
  EXPECT_THROW(x.bitwise_not(), TypeError);
}

TEST_F(BadInput, UndefinedSelf) {
  BAD_CALL(none, exp);
  BAD_CALL(none, neg_);
  BAD_CALL(none, add, 1);
  BAD_CALL(none, pow, 2);
  BAD_CALL(none, clamp, 0, 1);
  BAD_CALL(none, clone);
  BAD_CALL(none, to, kDouble);
  BAD_CALL(none, contiguous);
  BAD_CALL(none, fill_, 1);
  BAD_CALL(none, copy_, x);
  BAD_CALL(none, item);
  BAD_CALL(none, view, {0});
  BAD_CALL(none, reshape, {0});
  BAD_CALL(none, flatten);
  BAD_CALL(none, t);
  BAD_CALL(none, transpose, 0, 0);
  BAD_CALL(none, permute, {0});
  BAD_CALL(none, squeeze);
  BAD_CALL(none, unsqueeze, 0);
  BAD_CALL(none, unsqueeze_, 0);
  BAD_CALL(none, expand, {0});
  BAD_CALL(none, select, 0, 0);
  BAD_CALL(none, slice);
  BAD_CALL(none, narrow, 0, 0, 0);
  BAD_CALL(none, split, 1);
  BAD_CALL(none, unbind);
  BAD_CALL(none, detach);
  BAD_CALL(none, flip, 0);
  BAD_CALL(none, roll, 1);
  BAD_CALL(none, repeat, {2});
  BAD_CALL(none, tril);
  BAD_CALL(none, resize_, {2});
  BAD_CALL(none, set_, x);
  BAD_CALL(none, sum);
  BAD_CALL(none, mean);
  BAD_CALL(none, max);
  BAD_CALL(none, argmax);
  BAD_CALL(none, var);
  BAD_CALL(none, norm);
  BAD_CALL(none, all);
  BAD_CALL(none, softmax, 0);
  BAD_CALL(none, cumsum, 0);
  BAD_CALL(none, sort);
  BAD_CALL(none, topk, 0);
  BAD_CALL(none, nonzero);
  BAD_CALL(none, index, {first});
  BAD_CALL(none, index_select, 0, first);
  BAD_CALL(none, uniform_);
  BAD_CALL(none, new_empty, {1});
  BAD_CALL(none, requires_grad_);
  BAD_CALL(none, retain_grad);
  BAD_CALL(none, backward);
  BAD_CALL(none, equal, none);
  BAD("zeros_like", zeros_like(none));
  BAD("rand_like", rand_like(none));
  BAD("randint_like", randint_like(none, 2));
  BAD("normal", normal(none));
  BAD("normal", normal(0, none));
  BAD("bernoulli", bernoulli(none, 0.5));
  BAD("one_hot", one_hot(none));
  BAD("view_as_real", view_as_real(none));
}

TEST_F(BadInput, UndefinedOperand) {
  BAD_CALL(x, mul_, none);
  BAD_CALL(x, copy_, none);
  BAD_CALL(x, fill_, none);
  BAD_CALL(x, set_, none);
  BAD_CALL(x, set_data, none);
  BAD_CALL(x, matmul, none);
  BAD_CALL(x, addmm, none, none);
  BAD_CALL(x, gather, 0, none);
  BAD_CALL(x, scatter_, 0, ints, none);
  BAD_CALL(x, index_add_, 0, none, x);
  BAD_CALL(x, masked_fill_, none, 1);
  BAD_CALL(x, masked_select, none);
  BAD_CALL(x, index_put_, {first}, none);
  BAD_CALL(x, allclose, none);
  BAD_CALL(x, bernoulli_, none);
  BAD("add", x + none);
  BAD("add", add_out(none, x, x));
  BAD("sum", sum_out(none, x, 0));
  BAD("zeros", zeros_out(none, {2}));
  BAD("where", where(none, x, x));
  BAD("cat", cat({x, none}));
  BAD("stack", stack({none, none}));
  BAD("linear", linear(x, none));
  BAD("Type::copy", x.type().copy(none));
}

TEST_F(BadInput, Dims) {
  BAD_CALL(x, sum, 2);
  BAD_CALL(x, sum, {0, -2});
  BAD_CALL(x, mean, -3);
  BAD_CALL(x, prod, 2);
  BAD_CALL(x, amax, 2);
  BAD_CALL(x, max, 2);
  BAD_CALL(x, argmax, 2);
  BAD_CALL(x, var, 2);
  BAD_CALL(x, logsumexp, 2);
  BAD_CALL(x, softmax, 2);
  BAD_CALL(x, cumsum_, 2);
  BAD_CALL(x, sort, 2);
  BAD_CALL(x, topk, 1, 2);
  BAD_CALL(x, select, 2, 0);
  BAD_CALL(x, select, INT64_MIN, 0);
  BAD_CALL(x, slice, 2);
  BAD_CALL(x, squeeze, 2);
  BAD_CALL(x, unsqueeze_, 3);
  BAD_CALL(x, transpose_, 0, 2);
  BAD_CALL(x, permute, {0, 0});
  BAD_CALL(x, permute, {0});
  BAD_CALL(x, movedim, 0, 2);
  BAD_CALL(x, flatten, 1, 0);
  BAD_CALL(x, diagonal, 0, 1, 1);
  BAD_CALL(x, flip, {0, 0});
  BAD_CALL(x, roll, 1, 2);
  BAD_CALL(x, split, 1, 2);
  BAD_CALL(x, unbind, 2);
  BAD_CALL(x, unfold, 2, 1, 1);
  BAD_CALL(x, gather, 2, ints);
  BAD_CALL(x, index_select, 2, first);
  BAD_CALL(x, index_fill_, 2, first, 1);
  BAD("size", x.size(2));
  BAD("cat", cat({x, x}, 2));
  BAD("stack", stack({x, x}, 3));
}

TEST_F(BadInput, Shapes) {
  BAD_CALL(v, add_, x);
  BAD_CALL(x, copy_, x.t());
  BAD_CALL(x, fill_, v);
  BAD_CALL(x, item);
  BAD_CALL(x, view, {4});
  BAD_CALL(x, view, {-1, -1});
  BAD_CALL(x.t(), view, {6});
  BAD_CALL(x, reshape, {4, -1});
  BAD_CALL(empty({0}), reshape, {0, -1});
  BAD_CALL(x, unflatten, 1, {2, 2});
  BAD_CALL(x, expand, {2, 4});
  BAD_CALL(x, expand, {3});
  BAD_CALL(x, expand, {-1, 2, 3});
  BAD_CALL(x, repeat, {2});
  BAD_CALL(x, repeat, {-1, 1});
  BAD_CALL(x, resize_, {-1});
  BAD_CALL(x, as_strided, {7}, {1});
  BAD_CALL(x, as_strided_, {2}, {1}, 5);
  BAD_CALL(x, as_strided, {2}, {1}, -1);
  BAD_CALL(x, set_, v.storage(), -1, {1});
  BAD_CALL(x, split_with_sizes, {1, 2});
  BAD_CALL(x, sum_to_size, {2});
  BAD_CALL(ones({1, 1, 1}), t);
  BAD_CALL(v, tril_);
  BAD_CALL(x, matmul, x);
  BAD_CALL(v, matmul, v[0]);
  BAD_CALL(x, mm, v);
  BAD_CALL(x, bmm, x);
  BAD_CALL(x, mv, ones({2}));
  BAD_CALL(v, dot, ones({2}));
  BAD_CALL(x, addmm_, x, x.t());
  BAD_CALL(x, cross, x, 0);
  BAD_CALL(v, trace);
  BAD_CALL(empty({0}), max);
  BAD_CALL(empty({0}), argmax);
  BAD_CALL(empty({2, 0}), amin, 1);
  BAD_CALL(x, gather, 0, first);
  BAD_CALL(x, gather, 0, zeros({1, 4}, kLong));
  BAD_CALL(x, scatter_, 0, zeros({2, 3}, kLong), ones({1, 1}));
  BAD_CALL(x, index_select, 0, ints);
  BAD_CALL(x, index_add_, 0, first, x);
  BAD_CALL(x, index_copy_, 0, first, ones({1, 2}));
  BAD_CALL(v, masked_fill_, mask, 1);
  BAD_CALL(x, masked_scatter_, mask, ones({2}));
  BAD_CALL(x, put_, first, v);
  BAD("add", x + ones({2}));
  BAD("where", where(mask, x, ones({2})));
  BAD("cat", cat({}));
  BAD("cat", cat({x, v}));
  BAD("cat", cat({v[0], v[0]}));
  BAD("cat", cat_out(v, {x, x.t()}));
  BAD("mm", mm_out(v, x, x));
  BAD("stack", stack({x, x.t()}));
  BAD("view_as_complex", view_as_complex(x));
  BAD("zeros", zeros({2, -1}));
  BAD("zeros", zeros_out(x, {-1}));
  BAD("eye", eye(-1));
  BAD("empty_strided", empty_strided({2}, {1, 1}));
  BAD("tensor", tensor({{1, 2}, {3}}));
  BAD("tensor", tensor({{1, 2}, 3}));
}

TEST_F(BadInput, Types) {
  BAD_CALL(ints, add_, 0.5);
  BAD_CALL(ints, add, ints, 0.5);
  BAD_CALL(ints, div_, 2);
  BAD_CALL(ints, sin_);
  BAD_CALL(x, mul_, z);
  BAD_CALL(mask, sub, mask);
  BAD_CALL(mask, neg);
  BAD_CALL(x, bitwise_and, x);
  BAD_CALL(z, lt, z);
  BAD_CALL(z, floor);
  BAD_CALL(z, max);
  BAD_CALL(z, sort);
  BAD_CALL(ints, mean);
  BAD_CALL(ints, var);
  BAD_CALL(ints, softmax, 0);
  BAD_CALL(ints, normal_);
  BAD_CALL(ints, requires_grad_);
  BAD_CALL(x, mm, ints.t());
  BAD_CALL(v, dot, v.to(kDouble));
  BAD_CALL(x, gather, 0, x);
  BAD_CALL(x, index_select, 0, v);
  BAD_CALL(x, index, {v});
  BAD_CALL(x, index_add_, 0, first, ints.slice(0, 1));
  BAD_CALL(x, scatter_, 0, ints * 0, ints);
  BAD_CALL(x, masked_fill_, x, 1);
  BAD_CALL(x, masked_select, ints);
  BAD_CALL(x, view, kDouble);
  BAD("add", add_out(ints, v, v));
  BAD("cat", cat_out(ints, {v, v}));
  BAD("sort", sort_out(v, x, ones({5})));
  BAD("where", where(x, x, x));
  BAD("one_hot", one_hot(x));
  BAD("imag", imag(x));
  BAD("rand", rand({2}, kLong));
  BAD("randn", randn({2}, kInt));
  BAD("ones", ones({2}, ScalarType::Undefined));
  BAD("requires_grad", ones({2}, dtype(kLong).requires_grad(true)));
}

TEST_F(BadInput, Indices) {
  BAD_CALL(x, select, 0, -3);
  BAD_CALL(x, narrow, 1, 2, 2);
  BAD_CALL(x, narrow, 1, 1, INT64_MAX);
  BAD_CALL(x, gather, 1, ints);
  BAD_CALL(x, gather, 1, -ints);
  BAD_CALL(x, scatter_, 1, ints, 9);
  BAD_CALL(x, scatter_add_, 1, ints, ones({2, 3}));
  BAD_CALL(x, index_select, 0, tensor({2}));
  BAD_CALL(x, index_select, 0, tensor({INT64_MIN}));
  BAD_CALL(empty({0, 2}), index_select, 0, first);
  BAD_CALL(empty({2, 0}), index_select, 0, tensor({2}));
  BAD_CALL(x, index_add_, 0, tensor({0, 2}), ones({2, 3}));
  BAD_CALL(x, index_copy_, 0, tensor({0, 2}), ones({2, 3}));
  BAD_CALL(x, index_fill_, 0, tensor({0, -3}), 9);
  BAD_CALL(x, take, tensor({6}));
  BAD_CALL(x, take_along_dim, ints, 1);
  BAD_CALL(x, put_, tensor({0, 6}), ones({2}));
  BAD_CALL(x, index, {tensor({2})});
  BAD_CALL(x, index_put_, {tensor({0, 2})}, 9);
  BAD("select", x[2]);
  BAD("one_hot", one_hot(ints, 5));
  BAD("one_hot", one_hot(-ints));
}

TEST_F(BadInput, Values) {
  BAD_CALL(x, slice, 0, 0, 2, 0);
  BAD_CALL(x, slice, 0, 0, 2, -1);
  BAD_CALL(x, split, 0);
  BAD_CALL(x, chunk, 0);
  BAD_CALL(x, unfold, 1, 4, 1);
  BAD_CALL(x, unfold, 1, 1, 0);
  BAD_CALL(x, topk, 4);
  BAD_CALL(x, topk, -1);
  BAD_CALL(x, kthvalue, 0);
  BAD_CALL(x, diff, -1);
  BAD_CALL(x, repeat_interleave, -1);
  BAD_CALL(v, repeat_interleave, tensor({1, -1, 1}));
  BAD_CALL(x, div_, 2, "up");
  BAD_CALL(x, gelu, "fast");
  BAD_CALL(x, scatter_, 0, ints * 0, 1, "max");
  BAD_CALL(x, clamp_, optional<Scalar>());
  BAD_CALL(ints, pow_, -1);
  BAD_CALL(ints, fill_, kNaN);
  BAD_CALL(x, fill_, 1e300);
  BAD_CALL(ints, masked_fill_, mask, kInf);
  BAD_CALL(x, uniform_, 1, 0);
  BAD_CALL(x, uniform_, 0, kInf);
  BAD_CALL(x, normal_, 0, -1);
  BAD_CALL(x, exponential_, 0);
  BAD_CALL(x, geometric_, 0);
  BAD_CALL(x, bernoulli_, 1.5);
  BAD_CALL(x, bernoulli_, kNaN);
  BAD_CALL(x, bernoulli);
  BAD_CALL(x, random_, 2, 2);
  BAD_CALL(v, multinomial, 0);
  BAD_CALL(v.neg(), multinomial, 1);
  BAD_CALL(v.log(), multinomial, 1);
  BAD_CALL(zeros({3}), multinomial, 1, true);
  BAD("arange", arange(0, 5, 0.0));
  BAD("arange", arange(5, 0, 1));
  BAD("arange", arange(0, kInf));
  BAD("arange", arange(0, 1e30, 1e-30));
  BAD("linspace", linspace(0, 1, -1));
  BAD("full", full({1}, 300, kChar));
  BAD("tensor", tensor({300}, kChar));
  BAD("randint", randint(3, 3, {1}));
  BAD("randint", randint(0, 1000, {1}, kChar));
  BAD("randperm", randperm(-1));
  BAD("randperm", randperm(1000, kByte));
  BAD("normal", normal(v, -v - 1));
  BAD("meshgrid", meshgrid({v, v}, "ji"));
}

}  // namespace
}  // namespace wick::testing
