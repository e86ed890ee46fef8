// Kinds of fault that users have met in other libraries. Those of autograd, files and random numbers are beside their
// other tests.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <numeric>
#include <thread>

#include "support/checks.h"

namespace wick::testing {
namespace {

using Unary = std::function<Tensor(const Tensor&)>;

TEST(Faults, EmptyInnerSize) {
  EXPECT_MATCHES(matmul(ones({3, 2, 0}), ones({3, 0, 3})), zeros({3, 2, 3}));
  EXPECT_HOLDS(dot(ones({0}), ones({0})), 0);
  EXPECT_HOLDS(addmm(ones({1, 2}), ones({1, 0}), ones({0, 2}), 3), {{3, 3}});
}

TEST(Faults, OperandOutOfTheTensorsRange) {
  const Tensor x = tensor({1}, kChar);
  EXPECT_HOLDS(x < 256, {true});
  EXPECT_HOLDS(x < tensor(256), {true});
  EXPECT_HOLDS(tensor(257) == x, {false});
  EXPECT_HOLDS(257 != x, {true});
  EXPECT_HOLDS(x.to(kByte) > -1, {true});
  EXPECT_HOLDS(x.to(kByte) > tensor(-1, kChar), {true});
  EXPECT_HOLDS(tensor({kInf}, kHalf) > 100000, {true});
}

TEST(Faults, ScalarNarrowedTooEarly) {
  const Tensor x = tensor({0.01}, kHalf);
  for (const Tensor& product :
       {x * 65536, 65536.0 * x, x * tensor(65536.0), x.clone().mul_(65536), x / 0x1p-16, zeros_like(x).add(x, 65536)}) {
    EXPECT_EQ(product.scalar_type(), kHalf);
    EXPECT_HOLDS(product, {655.5});
  }
}

TEST(Faults, OutputOverlapsAnInput) {
  const Tensor square = counting({2, 2});
  EXPECT_HOLDS(square.add_(square.t()), {{0, 3}, {3, 6}});

  // Each write gives the same result whether its source is the tensor itself or a copy.
  const std::function<void(Tensor&, const Tensor&)> writes[] = {
      [](Tensor& x, const Tensor& s) { x.mul_(s[1]); },
      [](Tensor& x, const Tensor& s) { x.sub_(s[0][1]); },
      [](Tensor& x, const Tensor& s) { x.copy_(s.t()); },
      [](Tensor& x, const Tensor& s) { x.slice(0, 1).copy_(s.slice(0, 0, -1)); },
      [](Tensor& x, const Tensor& s) { x.slice(1, 1).add_(s.slice(1, 0, -1)); },
      [](Tensor& x, const Tensor& s) { x.addmm_(s, s); },
      [](Tensor& x, const Tensor& s) { matmul_out(x, s, s); },
      [](Tensor& x, const Tensor& s) { cumsum_out(x, s.t(), 0); },
      [](Tensor& x, const Tensor& s) { tril_out(x, s.t()); },
      [](Tensor& x, const Tensor& s) { cat_out(x, {s.slice(0, 1), s.slice(0, 0, 1)}); },
      [](Tensor& x, const Tensor& s) { x.index_add_(0, arange(40).flip(0), s); },
      [](Tensor& x, const Tensor& s) { x.index_put_({arange(40).flip(0)}, s); },
      [](Tensor& x, const Tensor& s) { x.masked_scatter_(s > 2, s); },
      [](Tensor& x, const Tensor& s) { x.scatter_(1, s, s + 1); }};
  for (const auto& write : writes) {
    Tensor actual = counting({40, 40}, kLong) % 7, expected = actual.clone();
    write(expected, expected.clone());
    write(actual, actual);
    EXPECT_MATCHES(actual, expected) << "write " << &write - writes;
  }
}

TEST(Faults, OutputOverlapsItself) {
  const Tensor base = counting({4});
  for (Tensor x : {base.slice(0, 0, 2).expand({3, 2}), base.unfold(0, 2, 1)}) {
    EXPECT_FAILS("cos", x.cos_());
    EXPECT_FAILS("copy_", x.copy_(counting({3, 2})));
    EXPECT_FAILS("add", add_out(x, ones({3, 2}), 1));
    EXPECT_FAILS("uniform_", x.uniform_());
    EXPECT_FAILS("cumsum", x.cumsum_(0));
    EXPECT_FAILS("index_add", x.index_add_(0, arange(3), ones({3, 2})));
  }
  EXPECT_HOLDS(base, {0, 1, 2, 3});
}

TEST(Faults, NaNInOrderStatistics) {
  for (const ScalarType type : {kHalf, kBFloat16, kFloat, kDouble}) {
    for (const double nan : {kNaN, -kNaN}) {
      const Tensor x = tensor({3, nan, 1, 5}, type), y = tensor({1, nan, 2, 0}, type);
      EXPECT_HOLDS(x.argmax(), 1);
      EXPECT_HOLDS(x.argmin(), 1);
      EXPECT_HOLDS(stack({x.max(), x.min(), x.median()}), {kNaN, kNaN, kNaN});
      EXPECT_HOLDS(std::get<0>(y.sort()), {0, 1, 2, kNaN});
      EXPECT_HOLDS(y.argsort(0, true), {1, 2, 0, 3});
      EXPECT_HOLDS(std::get<0>(y.topk(2)), {kNaN, 2});
      const Tensor wide = cat({rand({3000}, type), x, rand({3000}, type)});
      EXPECT_HOLDS(wide.argmax(), 3001);
      EXPECT_HOLDS(wide.argsort()[-1], 3001);
    }
  }
}

TEST(Faults, VectorBodyAndTailAgree) {
  const Unary ops[] = {exp,    log,     sin,     tan,  tanh,  erf,
                       sqrt,   rsqrt,   sigmoid, relu, floor, log1p,
                       lgamma, digamma, asin,    sign, silu,  [](const Tensor& x) { return x.pow(x); }};
  for (const Unary& op : ops) {
    for (const ScalarType type : {kHalf, kBFloat16, kFloat, kDouble}) {
      for (const double value : {0.3, -2.5, 0.0, 1e4, kNaN, kInf, -kInf}) {
        EXPECT_MATCHES(op(full({17}, value, type)), op(full({1}, value, type)).expand({17})) << "op " << &op - ops;
      }
    }
  }
}

TEST(Faults, SpecialValues) {
  const auto inf = static_cast<float>(kInf);
  const std::vector<float> values = {std::nanf(""), inf, -inf, 0.0F, -0.0F, 1e-40F, -1e-40F, 1e30F, -1e30F, 1, -1};
  const auto expect = [](const Tensor& result, float wanted) {
    const auto got = result.item<float>();
    if (std::isnan(wanted)) return std::isnan(got);
    return std::signbit(got) == std::signbit(wanted) && !std::isnan(got) &&
           std::abs(std::bit_cast<int32_t>(got) - std::bit_cast<int32_t>(wanted)) <= (std::isinf(wanted) ? 0 : 4);
  };
  for (const float a : values) {
    const Tensor x = tensor({a});
    EXPECT_TRUE(expect(x.exp(), std::exp(a))) << a;
    EXPECT_TRUE(expect(x.log(), std::log(a))) << a;
    EXPECT_TRUE(expect(x.sin(), std::sin(a))) << a;
    for (const float b : values) EXPECT_TRUE(expect(x.pow(tensor({b})), std::pow(a, b))) << a << ' ' << b;
    for (const float b : {0.0F, 0.5F, -0.5F, 2.0F, 3.0F, -1.0F, -2.0F}) {
      EXPECT_TRUE(expect(x.pow(b), std::pow(a, b))) << a << ' ' << b;
    }
  }
}

TEST(Faults, UnreadOperandIsNotRead) {
  const Tensor nans = full({2, 2}, kNaN), x = ones({2, 2});
  EXPECT_MATCHES(addmm(nans, x, x, 0), 2 * x);
  EXPECT_MATCHES(nans.clone().addmm_(x, x, 0, 3), 6 * x);
  EXPECT_MATCHES(addmv(nans[0], x, x[0], 0), 2 * x[0]);
  EXPECT_MATCHES(addr(nans, x[0], x[0], 0), x);
  EXPECT_MATCHES(baddbmm(nans, x.unsqueeze(0), x.unsqueeze(0), 0)[0], 2 * x);
  EXPECT_MATCHES(addbmm(nans, x.unsqueeze(0), x.unsqueeze(0), 0), 2 * x);
}

TEST(Faults, SumsDoNotSaturate) {
  constexpr int64_t kRows = 1 << 25;
  const Tensor x = ones({kRows, 3});
  EXPECT_HOLDS(x.mean(0), {1, 1, 1});
  EXPECT_HOLDS(x.t().mean(1), {1, 1, 1});
  EXPECT_HOLDS(x.view({3, kRows}).mean(1), {1, 1, 1});
  EXPECT_HOLDS(x.select(1, 0).mean(), 1);
  EXPECT_HOLDS(ones({3}).expand({kRows, 3}).mean(0), {1, 1, 1});
  EXPECT_HOLDS(x.select(1, 0).cumsum(0)[-1], kRows);
  EXPECT_HOLDS(ones({100000}, kHalf).mean(), 1);
  EXPECT_HOLDS(ones({4096, 2}, kBFloat16).sum(0), {4096, 4096});
}

TEST(Faults, VarianceDoesNotCancel) {
  const Tensor x = arange(4.0) + 40000;
  EXPECT_HOLDS((x - x.mean()) / x.var(false).sqrt(), {-1.342, -0.447, 0.447, 1.342}, 1e-3);
  EXPECT_HOLDS(stack({x, x}, 1).var(0, false, false), {1.25, 1.25}, 1e-6);
}

TEST(Faults, DeviationSurvivesSquaresOutOfRange) {
  for (const double scale : {0x1p100, 0x1p-100}) EXPECT_HOLDS((tensor({1.0, 3.0}) * scale).std(false) / scale, 1);
}

TEST(Faults, LongRowsSortAndSelectAsShortOnesDo) {
  manual_seed(0);
  for (const ScalarType type : {kFloat, kDouble, kShort}) {
    const Tensor x = randint(50, {2, 40013}).to(type);
    if (type != kShort) x[1].slice(0, 5, nullopt, 9000).fill_(kNaN);
    for (const bool descending : {false, true}) {
      for (const Tensor& row : x.unbind()) {
        const Tensor keys = row.to(kDouble).nan_to_num(99) * (descending ? -1 : 1);
        const double* key = keys.data_ptr<double>();
        std::vector<int64_t> order(row.numel());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [=](int64_t i) { return key[i]; });
        EXPECT_MATCHES(row.argsort(0, descending), tensor(order));
        for (const int64_t k : {1, 17, 600, 5000}) {
          EXPECT_MATCHES(std::get<1>(row.topk(k, 0, descending)), tensor(order).slice(0, 0, k));
        }
      }
    }
  }
}

TEST(Faults, ThreadsThatShareAScatterKeepItsOrder) {
  const Tensor rows = randint(37, {3001}), updates = randn({3001, 33});
  Tensor sums = zeros({37, 33}), latest = zeros({37, 33});
  for (int64_t i = 0; i < rows.numel(); ++i) {
    sums[rows[i]] += updates[i];
    latest[rows[i]] = updates[i];
  }
  for (const int threads : {1, 2, 8}) {
    const ThreadCount count(threads);
    EXPECT_MATCHES(zeros_like(sums).index_add_(0, rows, updates), sums);
    EXPECT_MATCHES(zeros_like(sums).index_copy_(0, rows, updates), latest);
  }
}

// From 16 MiB, results are written past the cache by loops of their own.
TEST(Faults, LargeResultsAreWhatTheirPartsAre) {
  const Tensor a = rand({2051, 2051}), row = rand({2051}), order = randperm(2051);
  const std::function<Tensor(const Tensor&)> ops[] = {
      [&](const Tensor& x) { return x * 3; },
      [&](const Tensor& x) { return x + row; },
      [&](const Tensor& x) { return where(x > 0.5, x, row); },
      [&](const Tensor& x) { return x.to(kDouble); },
      [&](const Tensor& x) { return x.flip(1).contiguous(); },
      [&](const Tensor& x) { return x.contiguous().gather(1, order.expand_as(x)); },
      [&](const Tensor& x) { return x.contiguous().index_select(0, arange(x.size(0))); },
  };
  for (const auto& op : ops) {
    for (const Tensor& x : {a, a.t()}) {
      const Tensor whole = op(x);
      for (int64_t i = 0; i < 2051; i += 700) EXPECT_TRUE(whole.slice(0, i, i + 700).equal(op(x.slice(0, i, i + 700))));
    }
  }
}

TEST(Faults, SizeArithmeticDoesNotOverflow) {
  constexpr int64_t kBig = 1 << 29;
  EXPECT_THROW(empty({2, 4, kBig, kBig}, kDouble), ValueError);
  EXPECT_THROW(empty({kBig, kBig, kBig}), ValueError);
  EXPECT_THROW(ones({1}).expand({kBig, kBig, kBig}), Error);
  EXPECT_THROW(ones({4}).repeat({int64_t{1} << 62}), Error);
  EXPECT_THROW(ones({0}).view({int64_t{1} << 32, int64_t{1} << 32}), Error);
  EXPECT_THROW(ones({4}).as_strided({3}, {INT64_MAX}), Error);
  const Tensor wide = ones({1}, kByte).expand({int64_t{1} << 62});
  EXPECT_THROW(cat({wide, wide, wide, wide}), Error);
  EXPECT_THROW(wide + wide.unsqueeze(1), Error);
}

TEST(Faults, IntegersNeverTrap) {
  const Tensor lowest = full({17}, INT64_MIN);
  EXPECT_MATCHES(lowest % -1, zeros({17}));
  EXPECT_MATCHES(lowest.fmod(full({17}, -1)), zeros({17}));
  EXPECT_TRUE(lowest.floor_divide(-1).equal(lowest));
  EXPECT_TRUE(lowest.div(-1, "trunc").equal(lowest));
  for (const ScalarType type : {kByte, kChar, kShort, kInt, kLong}) {
    const Tensor x = tensor({7, 8}, type), divisor = tensor({2, 0}, type);
    EXPECT_FAILS("remainder", x % 0);
    EXPECT_FAILS("remainder", x.remainder_(divisor));
    EXPECT_FAILS("fmod", x.fmod_(divisor));
    EXPECT_FAILS("floor_divide", x.floor_divide_(divisor));
    EXPECT_FAILS("div", x.div_(divisor, "trunc"));
    EXPECT_HOLDS(x, {7, 8});
  }
}

TEST(Faults, RoundingDirection) {
  for (const ScalarType type : {kChar, kLong, kFloat, kDouble}) {
    const Tensor x = tensor({-7, 7}, type);
    EXPECT_HOLDS(x.floor_divide(3), {-3, 2});
    EXPECT_HOLDS(x % 3, {2, 1});
    EXPECT_HOLDS(x % -3, {-1, -2});
    EXPECT_HOLDS(x.div(3, "trunc"), {-2, 2});
    EXPECT_HOLDS(x.fmod(3), {-1, 1});
  }
}

TEST(Faults, StridesOfAnOutputAreRespected) {
  const Tensor x = counting({3, 3}), order = tensor({2, 0, 1});
  const std::function<void(Tensor&)> writes[] = {[&](Tensor& out) { add_out(out, x, x); },
                                                 [&](Tensor& out) { mm_out(out, x, x); },
                                                 [&](Tensor& out) { out.addmm_(x, x); },
                                                 [&](Tensor& out) { cumsum_out(out, x, 1); },
                                                 [&](Tensor& out) { softmax_out(out, x, 1); },
                                                 [&](Tensor& out) { cat_out(out, x.split(1)); },
                                                 [&](Tensor& out) { out.index_add_(1, order, x); },
                                                 [&](Tensor& out) { out.put_(order + 2, x[1]); },
                                                 [&](Tensor& out) { out.masked_scatter_(x > 3, x); },
                                                 [&](Tensor& out) { out.triu_(); },
                                                 [&](Tensor& out) { eye_out(out, 3); },
                                                 [&](Tensor& out) { out.fill_diagonal_(5); }};
  for (const auto& write : writes) {
    const Tensor frame = ones({3, 6});
    Tensor strided = frame.slice(1, 0, 6, 2).t(), plain = ones({3, 3});
    write(strided);
    write(plain);
    EXPECT_MATCHES(frame.slice(1, 0, 6, 2).t(), plain) << "write " << &write - writes;
    EXPECT_MATCHES(frame.slice(1, 1, 6, 2), ones({3, 3}));
  }
}

TEST(Faults, ThreadsShareTensorsAndRunTheirOwnBackward) {
  const Tensor weight = ones({64, 64}, dtype(kDouble).requires_grad(true)), shared_view = weight.t();
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 8; ++t) {
    threads.emplace_back([&, t] {
      for (int step = 0; step < 50; ++step) {
        const Tensor x = full({2, 64}, t, dtype(kDouble).requires_grad(true));
        (x.mm(weight) + x.mm(shared_view)).sum().backward();
        ASSERT_TRUE(matches(x.grad(), full({2, 64}, 128)));
      }
    });
  }
  threads.clear();
  EXPECT_MATCHES(weight.grad(), full({64, 64}, 50 * 4 * 36));
}

TEST(Faults, ForkAfterParallelWork) {
  const ThreadCount threads(2);
  const auto work = [] { return (ones({512, 512}).mm(ones({512, 512})) + 1).mean().item<float>() == 513; };
  ASSERT_TRUE(work());
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);  // turns a hang into a failure
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(work());
}

TEST(Faults, SameBitsAtAnyThreadCount) {
  const auto results = [](int count) {
    const ThreadCount threads(count);
    manual_seed(5);
    const Tensor x = randn({701, 1003}), flat = x.flatten(), places = randint(10, {flat.numel()});
    return std::vector<Tensor>{x,
                               rand({300001}),
                               randperm(100000),
                               x.sum(),
                               x.sum(0),
                               x.mean(1),
                               x.t().sum(),
                               x.var(),
                               x.norm(),
                               flat.view({-1, 17}).sum(0),
                               x.tanh(),
                               x.softmax(0),
                               flat.softmax(0),
                               flat.cumsum(0),
                               flat.logsumexp(0),
                               flat.argsort(),
                               zeros({10}).index_add(0, places, flat)};
  };
  const std::vector<Tensor> expected = results(1);
  for (const int count : {2, 8}) {
    const std::vector<Tensor> actual = results(count);
    for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(actual[i].equal(expected[i])) << i << " at " << count;
  }
}

TEST(Huge, OffsetsPastTwoToThe31) {
  constexpr int64_t kColumns = (1 << 30) + 8, kLast = 2 * kColumns - 1;
  const Tensor x = ones({2 * kColumns}, kByte), rows = x.view({2, kColumns});
  x[kLast] = 8;
  x.add_(1);
  EXPECT_HOLDS(x.slice(0, -2), {2, 9});
  EXPECT_HOLDS(x.sum(), 4 * kColumns + 7);
  EXPECT_HOLDS(x.argmax(), kLast);
  EXPECT_HOLDS(rows.amax(1), {2, 9});
  EXPECT_HOLDS(rows.select(1, -1) * 2, {4, 18});
  EXPECT_HOLDS(x.index({tensor({kLast, 0})}), {9, 2});
  x.scatter_(0, tensor({kLast - 1}), 5);
  EXPECT_HOLDS((x > 2).nonzero(), {{kLast - 1}, {kLast}});
  EXPECT_HOLDS(x.clone().slice(0, -3), {2, 5, 9});
}

}  // namespace
}  // namespace wick::testing
