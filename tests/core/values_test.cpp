// The small value types, and what programs use to write their own kernels.
#include <atomic>

#include "support/checks.h"

namespace wick::testing {
namespace {

TEST(Scalar, KeepsItsKindAndValue) {
  EXPECT_TRUE(Scalar(true).isBoolean());
  EXPECT_FALSE(Scalar(true).isIntegral(false));
  EXPECT_TRUE(Scalar(uint8_t{3}).isIntegral(false));
  EXPECT_TRUE(Scalar(Half(1.5F)).isFloatingPoint());
  EXPECT_EQ(Scalar(INT64_MAX).toLong(), INT64_MAX);
  EXPECT_EQ(Scalar(-2.75).toInt(), -2);
  EXPECT_EQ((-Scalar(complex<float>(1, 2))).conj().toComplexDouble(), complex<double>(-1, 2));
  EXPECT_EQ(str(Scalar(3), ' ', Scalar(2.5), ' ', Scalar(true)), "3 2.5 true");
}

TEST(Scalar, RefusesToOverflow) {
  EXPECT_FAILS("128", Scalar(128).toChar());
  EXPECT_THROW(Scalar(256).toByte(), ValueError);
  EXPECT_THROW(Scalar(0x1p63).toLong(), ValueError);
  EXPECT_THROW(Scalar(kNaN).toInt(), ValueError);
  EXPECT_THROW(Scalar(1e39).toFloat(), ValueError);
  EXPECT_THROW(Scalar(complex<double>(1, 1)).toDouble(), ValueError);
  EXPECT_EQ(Scalar(kInf).toFloat(), kInf);
}

TEST(Half, EveryValueSurvivesFloatAndTiesRoundToEven) {
  const auto check = []<class T>(T) {
    for (uint16_t bits = 0; bits + 1 < T::kInfinity; ++bits) {
      const float low = T::from_bits(bits), high = T::from_bits(bits + 1);
      ASSERT_EQ(T(low).x, bits);
      ASSERT_EQ(T(-low).x, bits | 0x8000);
      ASSERT_EQ(T(low + (high - low) / 2).x, bits + bits % 2);
    }
  };
  check(Half());
  check(BFloat16());
  EXPECT_EQ(static_cast<float>(Half(65519.0F)), 65504);
  EXPECT_EQ(static_cast<float>(Half(65520.0F)), kInf);
}

TEST(Device, ParsesAndPrints) {
  for (const char* name : {"cpu", "cpu:0", "cuda", "cuda:3"}) EXPECT_EQ(Device(name).str(), name);
  EXPECT_EQ(Device("cuda:1"), Device(kCUDA, 1));
  EXPECT_FALSE(Device(kCUDA).has_index());
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:999", "cpu:1", "CPU"}) {
    EXPECT_FAILS("Device", Device(name)) << name;
  }
}

TEST(TensorOptions, SettersReturnAChangedCopy) {
  const TensorOptions plain, changed = plain.dtype(kInt).device(kCUDA, 1).requires_grad(true);
  EXPECT_FALSE(plain.has_dtype() || plain.has_device() || plain.requires_grad());
  EXPECT_EQ(plain.dtype(), kFloat);
  EXPECT_EQ(plain.device(), Device(kCPU));
  EXPECT_EQ(changed.dtype(), kInt);
  EXPECT_EQ(changed.device(), Device(kCUDA, 1));
  EXPECT_TRUE(changed.requires_grad());
  EXPECT_FALSE(changed.dtype(nullopt).has_dtype());
  EXPECT_FALSE(leaf({1}).options().requires_grad());
}

TEST(TensorOptions, TheDefaultTypeDecidesFloatingResults) {
  set_default_dtype(kDouble);
  for (const Tensor& x : {ones({1}), tensor(1.5), full({1}, 1.5), arange(3) / 2, arange(3) * 1.5, arange(3).sin()}) {
    EXPECT_EQ(x.scalar_type(), kDouble);
  }
  EXPECT_THROW(set_default_dtype(kInt), TypeError);
  set_default_dtype(kFloat);
}

TEST(Promotion, FollowsPyTorchForEveryPair) {
  // From torch.promote_types. A letter stands for the type at its place in the last row but one, which is bool's.
  constexpr std::string_view kTable[] = {"BssilhfdFDBb", "scsilhfdFDcb", "sssilhfdFDsb", "iiiilhfdFDib",
                                         "lllllhfdFDlb", "hhhhhhfdFDhf", "fffffffdFDff", "ddddddddDDdd",
                                         "FFFFFFFDFDFF", "DDDDDDDDDDDD", "BcsilhfdFD?b", "bbbbbffdFDbb"};
  for (const ScalarType a : every_type()) {
    for (const ScalarType b : every_type()) {
      const char letter = kTable[static_cast<int>(a)][static_cast<int>(b)];
      const auto expected = static_cast<ScalarType>(kTable[static_cast<int>(kBool)].find(letter));
      EXPECT_EQ(promoteTypes(a, b), expected) << a << ' ' << b;
      EXPECT_EQ((ones({2}, a) * ones({2}, b)).scalar_type(), expected) << a << ' ' << b;
    }
  }
}

TEST(Promotion, ScalarsAndZeroDimTensorsCountOnlyInAHigherCategory) {
  EXPECT_EQ((ones({2}, kChar) + 1).scalar_type(), kChar);
  EXPECT_EQ((ones({2}, kBool) + 1).scalar_type(), kLong);
  EXPECT_EQ((ones({2}, kLong) + 1.5).scalar_type(), kFloat);
  EXPECT_EQ((ones({2}, kHalf) + 1.5).scalar_type(), kHalf);
  EXPECT_EQ((ones({2}, kDouble) * complex<float>(0, 1)).scalar_type(), kComplexDouble);
  EXPECT_EQ((ones({2}, kChar) + ones({}, kLong)).scalar_type(), kChar);
  EXPECT_EQ((ones({2}, kHalf) + ones({}, kDouble)).scalar_type(), kHalf);
  EXPECT_EQ((ones({2}, kLong) + ones({}, kDouble)).scalar_type(), kDouble);
  EXPECT_EQ((ones({2}) + ones({}, kComplexDouble)).scalar_type(), kComplexFloat);
  EXPECT_EQ((ones({}) + ones({}, kDouble)).scalar_type(), kDouble);
  EXPECT_EQ((ones({2}, kInt) / ones({2}, kInt)).scalar_type(), kFloat);
  EXPECT_EQ(ones({2}, kByte).sum().scalar_type(), kLong);
  EXPECT_EQ(result_type(ones({}, kInt), 1), kInt);
}

TEST(Dispatch, NamesTheElementType) {
  for (const ScalarType type : every_type()) {
    const ScalarType seen = AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3(kHalf, kBFloat16, kBool, type, "seen",
                                                                   [] { return scalar_type_of<scalar_t>; });
    EXPECT_EQ(seen, type);
  }
  EXPECT_EQ(AT_DISPATCH_INDEX_TYPES(kInt, "width", [] { return sizeof(index_t); }), 4U);
  EXPECT_FAILS("mine: not implemented for Long", AT_DISPATCH_FLOATING_TYPES(kLong, "mine", [] {}));
}

TEST(ParallelFor, RunsAProgramsOwnKernelOnEachElementOnce) {
  const ThreadCount threads(4);
  const Tensor x = zeros({1000}, kDouble);
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "count", [&] {
    scalar_t* data = x.data_ptr<scalar_t>();
    parallel_for(0, x.numel(), 7, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) data[i] += static_cast<scalar_t>(i);
    });
  });
  EXPECT_MATCHES(x, arange(1000));
  parallel_for(5, 5, 1, [](int64_t, int64_t) { ADD_FAILURE(); });
}

TEST(ParallelFor, DoesNotSplitSmallOrNestedLoops) {
  const ThreadCount threads(4);
  parallel_for(0, 100, 100, [](int64_t first, int64_t last) { EXPECT_EQ(last - first, 100); });
  std::atomic<int> seen = 0;
  parallel_for(0, 4, 1, [&](int64_t, int64_t) {
    EXPECT_TRUE(in_parallel_region());
    seen |= 1 << get_thread_num();
    parallel_for(0, 100, 1, [](int64_t first, int64_t last) { EXPECT_EQ(last - first, 100); });
  });
  EXPECT_EQ(seen, 0b1111);
  EXPECT_FALSE(in_parallel_region());
}

TEST(ParallelFor, PassesOnExceptions) {
  const ThreadCount threads(4);
  EXPECT_FAILS("the last", parallel_for(0, 100, 1, [](int64_t, int64_t last) { WICK_CHECK(last < 100, "the last"); }));
  EXPECT_FAILS("set_num_threads", set_num_threads(0));
}

TEST(ParallelFor, ReducesInOrder) {
  const ThreadCount threads(4);
  const auto letters = [](int64_t first, int64_t last, std::string text) {
    for (int64_t i = first; i < last; ++i) text += static_cast<char>(i);
    return text;
  };
  EXPECT_EQ(parallel_reduce('a', 'k', 3, std::string(), letters, std::plus()), "abcdefghij");
}

}  // namespace
}  // namespace wick::testing
