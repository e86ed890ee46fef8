#include <array>
#include <cmath>
#include <numbers>

#include "support/checks.h"

namespace wick::testing {
namespace {

using Words = std::array<uint32_t, 4>;

/// Philox4x32-10, one step at a time.
Words philox(Words x, uint64_t seed) {
  auto key0 = static_cast<uint32_t>(seed), key1 = static_cast<uint32_t>(seed >> 32);
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const uint64_t a = uint64_t{0xD2511F53} * x[0], b = uint64_t{0xCD9E8D57} * x[2];
    x = {static_cast<uint32_t>(b >> 32) ^ x[1] ^ key0, static_cast<uint32_t>(b),
         static_cast<uint32_t>(a >> 32) ^ x[3] ^ key1, static_cast<uint32_t>(a)};
  }
  return x;
}

TEST(Generator, IsPhilox) {
  // Known answers that Philox's authors publish.
  ASSERT_EQ(philox({0, 0, 0, 0}, 0), (Words{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}));
  ASSERT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~uint64_t{0}), (Words{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}));
  for (const uint64_t seed : {uint64_t{0}, uint64_t{0x299F31D0A4093822}}) {
    for (const uint64_t offset : {uint64_t{0}, uint64_t{0xFFFFFFFD}}) {
      Generator generator(seed);
      generator.set_offset(offset);
      const Tensor x = rand({5001}, generator);
      for (uint64_t i = 0; i < 5001; ++i) {
        const uint64_t step = offset + i / 4;
        const Words words = philox({static_cast<uint32_t>(step), static_cast<uint32_t>(step >> 32), 0, 0}, seed);
        ASSERT_EQ(x.data_ptr<float>()[i], (words[i % 4] >> 8) * 0x1p-24) << i;
      }
      EXPECT_EQ(generator.get_offset(), offset + 1251);
    }
  }
}

TEST(Generator, RepeatsFromASeedAStateOrAClone) {
  Generator generator(3);
  const Tensor first = randn({9}, generator), state = generator.get_state();
  const Generator clone = generator.clone();
  const Tensor second = randn({9}, generator);
  EXPECT_FALSE(second.equal(first));
  EXPECT_MATCHES(randn({9}, clone), second);
  generator.set_current_seed(3);
  EXPECT_MATCHES(randn({9}, generator), first);
  generator.seed();
  generator.set_state(state);
  EXPECT_MATCHES(randn({9}, generator), second);
  EXPECT_FAILS("set_state", generator.set_state(ones({16})));
}

TEST(Generator, TheDefaultOneIsSeparate) {
  manual_seed(3);
  const Tensor own = rand({9}, Generator(3));
  EXPECT_MATCHES(rand({9}), own);
  EXPECT_EQ(default_generator().current_seed(), 3U);
}

TEST(Random, ValuesDoNotDependOnStrides) {
  const Tensor frame = zeros({3, 8});
  frame.slice(1, 0, 8, 2).t().uniform_(0, 1, Generator(1));
  EXPECT_MATCHES(frame.slice(1, 0, 8, 2).t(), rand({4, 3}, Generator(1)));
  EXPECT_HOLDS(frame.slice(1, 1, 8, 2).sum(), 0);
}

TEST(Random, ContinuousDistributionsFollowTheirCurves) {
  constexpr int64_t kCount = 50000;
  // Kolmogorov-Smirnov: a fair sample is past this bound once in a thousand.
  const auto follows = [](const Tensor& sample, const std::function<Tensor(const Tensor&)>& cdf) {
    const Tensor gaps = cdf(std::get<0>(sample.to(kDouble).sort())) - linspace(0, 1, kCount, kDouble);
    return gaps.abs().max().item<double>() < 1.95 / std::sqrt(kCount);
  };
  const auto bell = [](const Tensor& x) { return 0.5 + 0.5 * erf(x / std::numbers::sqrt2); };
  manual_seed(0);
  for (const ScalarType type : {kFloat, kDouble}) {
    const Tensor x = empty({kCount}, type);
    EXPECT_TRUE(follows(rand_like(x), [](const Tensor& s) { return s; }));
    EXPECT_TRUE(follows(randn_like(x), bell));
    EXPECT_TRUE(follows(x.uniform_(-2, 6), [](const Tensor& s) { return (s + 2) / 8; }));
    EXPECT_TRUE(follows(x.normal_(3, 2), [&](const Tensor& s) { return bell((s - 3) / 2); }));
    EXPECT_TRUE(follows(normal(full_like(x, 3), full_like(x, 2)), [&](const Tensor& s) { return bell((s - 3) / 2); }));
    EXPECT_TRUE(follows(x.log_normal_(1, 2), [&](const Tensor& s) { return bell((s.log() - 1) / 2); }));
    EXPECT_TRUE(follows(x.exponential_(3), [](const Tensor& s) { return 1 - exp(-3 * s); }));
    EXPECT_TRUE(follows(x.cauchy_(1, 2), [](const Tensor& s) { return 0.5 + atan((s - 1) / 2) / std::numbers::pi; }));
  }
  EXPECT_HOLDS(randn({kCount}, kComplexFloat).abs().square().mean(), 1, 0.02);
}

TEST(Random, DiscreteDistributionsHaveTheirFrequencies) {
  constexpr int64_t kCount = 50000;
  const auto shares = [](const Tensor& sample) { return one_hot(sample.to(kLong).flatten()).to(kDouble).mean(0); };
  const Tensor weights = tensor({1.0, 0.0, 3.0});
  manual_seed(2);
  EXPECT_HOLDS(shares(randint(-2, 2, {kCount}) + 2), {0.25, 0.25, 0.25, 0.25}, 0.01);
  EXPECT_HOLDS(shares(empty({kCount}, kBool).random_()), {0.5, 0.5}, 0.01);
  EXPECT_HOLDS(shares(empty({kCount}).bernoulli_(0.2)), {0.8, 0.2}, 0.01);
  EXPECT_HOLDS(shares(empty({kCount}).geometric_(0.5)).slice(0, 0, 3), {0, 0.5, 0.25}, 0.01);
  EXPECT_HOLDS(tensor({0.0, 0.3, 1.0}).expand({kCount, 3}).bernoulli().mean(0), {0, 0.3, 1}, 0.01);
  EXPECT_HOLDS(shares(weights.multinomial(kCount, true)), {0.25, 0, 0.75}, 0.01);
  EXPECT_HOLDS(shares(weights.expand({kCount, 3}).multinomial(2).select(1, 0)), {0.25, 0, 0.75}, 0.01);
}

TEST(Random, IntegersCoverWideRangesEvenly) {
  manual_seed(3);
  const Tensor wide = randint(INT64_MIN, int64_t{1} << 62, {50000});
  EXPECT_HOLDS((wide >= 0).to(kDouble).mean(), 1.0 / 3, 0.01);
  EXPECT_HOLDS((wide & 1).to(kDouble).mean(), 0.5, 0.01);
  EXPECT_HOLDS(empty({50000}, kChar).random_().max(), 127);
  EXPECT_HOLDS(empty({50000}, kHalf).random_().max(), 2048);
}

TEST(Random, PermutationsHoldEachValueOnce) {
  manual_seed(4);
  for (const int64_t n : {0, 1, 1000}) EXPECT_MATCHES(std::get<0>(randperm(n).sort()), arange(n));
  Tensor places = zeros({3, 3});
  for (int i = 0; i < 3000; ++i) places += one_hot(randperm(3));
  EXPECT_MATCHES(places, full({3, 3}, 1000), 100);
}

TEST(Random, NeverReachesTheUpperEnd) {
  for (const ScalarType type : {kHalf, kBFloat16, kFloat}) {
    EXPECT_LT(rand({200000}, type).max().item<double>(), 1);
    const Tensor x = empty({200000}, type).uniform_(100, 101);
    EXPECT_LT(x.max().item<double>(), 101);
    EXPECT_GE(x.min().item<double>(), 100);
  }
}

TEST(Random, MultinomialNeverDrawsAZeroWeight) {
  for (const ScalarType type : {kHalf, kFloat, kDouble}) {
    const Tensor weights = tensor({0, 1e-7, 0, 60000, 0}, type);
    EXPECT_TRUE((weights.multinomial(100000, true) % 2).all().item<bool>());
    EXPECT_MATCHES(weights.expand({1000, 5}).multinomial(2).sum(1), full({1000}, 4));
    EXPECT_FAILS("multinomial", weights.multinomial(3));
  }
}

}  // namespace
}  // namespace wick::testing
