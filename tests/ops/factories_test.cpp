#include "support/checks.h"

namespace wick::testing {
namespace {

TEST(Factories, FillEveryType) {
  for (const ScalarType type : every_type()) {
    EXPECT_EQ(ones({2}, type).scalar_type(), type);
    EXPECT_HOLDS(ones({2}, type), {1, 1});
    EXPECT_HOLDS(zeros({}, type), 0);
    EXPECT_HOLDS(eye(2, 3, type), {{1, 0, 0}, {0, 1, 0}});
    EXPECT_HOLDS(tensor({{0, 1}}, type), {{0, 1}});
  }
  EXPECT_DIMS(eye(0).sizes(), 0, 0);
}

TEST(Factories, InferTypesFromValues) {
  EXPECT_EQ(full({1}, true).scalar_type(), kBool);
  EXPECT_EQ(full({1}, 1).scalar_type(), kLong);
  EXPECT_EQ(full({1}, 1.0).scalar_type(), kFloat);
  EXPECT_EQ(full({1}, complex<double>(1, 2)).scalar_type(), kComplexFloat);
  EXPECT_EQ(scalar_tensor(1).scalar_type(), kFloat);
  EXPECT_EQ(arange(3).scalar_type(), kLong);
  EXPECT_EQ(arange(0, 3, 0.5).scalar_type(), kFloat);
  EXPECT_EQ(linspace(0, 3, 4).scalar_type(), kFloat);
  EXPECT_EQ(randint(3, {1}).scalar_type(), kLong);
  EXPECT_EQ(tensor({1, 2}).scalar_type(), kLong);
  EXPECT_EQ(tensor({1.5, 2.5}).scalar_type(), kFloat);
  EXPECT_EQ(tensor(std::vector<int>{1}).scalar_type(), kLong);
  EXPECT_EQ(tensor(std::vector<double>{1}).scalar_type(), kFloat);
}

TEST(Factories, TensorCopiesNestedValuesExactly) {
  EXPECT_DIMS(tensor(1).sizes());
  EXPECT_DIMS(tensor({1}).sizes(), 1);
  EXPECT_DIMS(tensor({}).sizes(), 0);
  EXPECT_DIMS(tensor({{{1}, {2}}}).sizes(), 1, 2, 1);
  EXPECT_EQ(tensor({INT64_MAX}).item<int64_t>(), INT64_MAX);
  EXPECT_EQ(tensor({0.1}, kDouble).item<double>(), 0.1);
  std::vector<float> values = {1, 2};
  const Tensor copy = tensor(values);
  values[0] = 9;
  EXPECT_EQ(copy.data_ptr<float>()[0], 1);
  EXPECT_EQ(copy.data_ptr<float>()[1], 2);
}

TEST(Factories, Ranges) {
  EXPECT_HOLDS(arange(5, 0, -2), {5, 3, 1});
  EXPECT_HOLDS(arange(0, 1, 0.25), {0, 0.25, 0.5, 0.75});
  EXPECT_DIMS(arange(3, 3).sizes(), 0);
  EXPECT_DIMS(arange(0, 1, 0.1).sizes(), 10);
  EXPECT_HOLDS(arange(INT64_MAX - 2, INT64_MAX) - (INT64_MAX - 2), {0, 1});
  EXPECT_HOLDS(arange(INT64_MIN, INT64_MAX, int64_t{1} << 62), {-0x1p63, -0x1p62, 0, 0x1p62});
  EXPECT_HOLDS(arange(0, 100000, 0.1)[999990], 99999);
  EXPECT_HOLDS(range(1, 3), {1, 2, 3});
  EXPECT_HOLDS(linspace(1, 0, 5), {1, 0.75, 0.5, 0.25, 0});
  EXPECT_HOLDS(linspace(2, 9, 1), {2});
  EXPECT_DIMS(linspace(2, 9, 0).sizes(), 0);
  EXPECT_HOLDS(linspace(0, 1, 50, kDouble)[-1], 1);
  EXPECT_HOLDS(linspace(0, 10, 4, kInt), {0, 3, 6, 10});
  EXPECT_HOLDS(logspace(0, 3, 4, 2), {1, 2, 4, 8});
}

TEST(Factories, LikeFormsInheritWhatIsUnset) {
  const Tensor x = leaf({{1, 2, 3}, {4, 5, 6}}).t();
  for (const Tensor& like : {empty_like(x), ones_like(x), full_like(x, 2), rand_like(x), randint_like(x, 5)}) {
    EXPECT_EQ(like.scalar_type(), kDouble);
    EXPECT_DIMS(like.strides(), 1, 3);
    EXPECT_FALSE(like.requires_grad());
  }
  EXPECT_EQ(zeros_like(x, kInt).scalar_type(), kInt);
  EXPECT_TRUE(zeros_like(x, {}, MemoryFormat::Contiguous).is_contiguous());
  EXPECT_EQ(x.new_ones({4}).scalar_type(), kDouble);
}

TEST(Factories, Strides) {
  EXPECT_DIMS(empty({2, 3, 4, 5}, {}, MemoryFormat::ChannelsLast).strides(), 60, 1, 15, 3);
  EXPECT_EQ(empty_strided({2, 3}, {10, 2}).storage().size(), 15);
}

TEST(Factories, MakeLeavesThatRequireGrad) {
  const TensorOptions tracked = requires_grad();
  for (const Tensor& x : {empty({2}, tracked), ones({2}, tracked), eye(2, tracked), arange(2.0, tracked),
                          linspace(0, 1, 2, tracked), logspace(0, 1, 2, 10, tracked), rand({2}, tracked),
                          randn_like(ones({2}), tracked), normal(0, 1, {2}, nullopt, tracked), tensor(1.0, tracked)}) {
    EXPECT_TRUE(x.requires_grad() && x.is_leaf());
  }
}

TEST(Factories, OutFormsResizeAndKeepTheType) {
  Tensor out = empty({0}, kDouble);
  EXPECT_HOLDS(ones_out(out, {1, 2}), {{1, 1}});
  EXPECT_HOLDS(arange_out(out, 3), {0, 1, 2});
  EXPECT_HOLDS(full_out(out, {}, 0.1), 0.1);
  EXPECT_HOLDS(eye_out(out, 2), {{1, 0}, {0, 1}});
  EXPECT_HOLDS(linspace_out(out, 0, 0.2, 3), {0, 0.1, 0.2});
  EXPECT_HOLDS(randperm_out(out, 4).sum(), 6);
  EXPECT_MATCHES(randn_out(out, {5}, Generator(1)), randn({5}, Generator(1), kDouble));
  EXPECT_EQ(out.scalar_type(), kDouble);
}

}  // namespace
}  // namespace wick::testing
