// The expected texts are what libtorch 2.14 prints.
#include <iomanip>
#include <sstream>

#include "support/checks.h"
#include "support/test_device.h"

namespace wick::testing {
namespace {

/// The text without its last line, which gives the type and shape.
std::string body(const Tensor& tensor, int64_t line_width = 80) {
  std::ostringstream out;
  print(out, tensor, line_width);
  return out.str().substr(0, out.str().rfind('['));
}

std::string column(const detail::TensorLiteral& values) { return body(tensor(values, kDouble)); }

TEST(Print, EndsWithTheTypeAndShape) {
  register_test_device();
  EXPECT_EQ(str(Tensor()), "[ Tensor (undefined) ]");
  EXPECT_EQ(str(tensor(3)), "3\n[ CPULongType{} ]");
  EXPECT_EQ(str(empty({2, 0, 3})), "[ CPUFloatType{2,0,3} ]");
  EXPECT_EQ(str(tensor({false, true})), " 0\n 1\n[ CPUBoolType{2} ]");
  EXPECT_EQ(str(leaf({{1, 2}, {3, 4}}).t()), " 1  3\n 2  4\n[ CPUDoubleType{2,2} ]");
  EXPECT_EQ(str(ones({1}, kPrivateUse1)), " 1\n[ PrivateUse1FloatType{1} ]");
}

TEST(Print, GivesAZeroDimValueInFull) {
  EXPECT_EQ(column(3.14159265), "3.14159265\n");
  EXPECT_EQ(column(1234567), "1234567\n");
  EXPECT_EQ(column(1e-7), "1e-07\n");
  EXPECT_EQ(column(kNaN), "nan\n");
}

TEST(Print, ChoosesOneNotationForAllElements) {
  EXPECT_EQ(column({0, 0.5}), " 0.0000\n 0.5000\n");
  EXPECT_EQ(column({1e-4, 1.5}), " 0.0001\n 1.5000\n");
  EXPECT_EQ(column({1e-5, 1.5}), " 1.0000e-05\n 1.5000e+00\n");
  EXPECT_EQ(column({1e-200, 1}), " 1.0000e-200\n  1.0000e+00\n");
  EXPECT_EQ(column({1e8, -1}), "     1e+08\n        -1\n");
  EXPECT_EQ(column({1e9, 1}), " 1.0000e+09\n 1.0000e+00\n");
  EXPECT_EQ(column({0.01, 0.02}), "0.01 *\n 1.0000\n 2.0000\n");
  EXPECT_EQ(column({1234567.5, 2234567.5}), "1000000 *\n 1.2346\n 2.2346\n");
  EXPECT_EQ(column({kNaN, 1.5, -kInf}), "    nan\n 1.5000\n   -inf\n");
  EXPECT_EQ(column({kNaN, kInf, -kInf}), "nan\ninf\n-inf\n");
}

TEST(Print, LaysOutMatricesAndBatches) {
  const Tensor small = (counting({2, 2, 2}, kDouble) + 1) / 1000;
  EXPECT_EQ(body(small[0]), "0.001 *\n 1.0000  2.0000\n  3.0000  4.0000\n");
  EXPECT_EQ(body(counting({2, 1, 2, 2})), "(1,1,.,.) = \n 0  1\n  2  3\n\n(2,1,.,.) = \n 4  5\n  6  7\n");
  EXPECT_EQ(body(counting({2, 2, 1, 1})),
            "(1,1,.,.) = \n 0\n\n(2,1,.,.) = \n 2\n\n(1,2,.,.) = \n 1\n\n(2,2,.,.) = \n 3\n");
  EXPECT_EQ(body(small.slice(0, 1)), "(1,.,.) = \n0.001 *\n  5.0000  6.0000\n   7.0000  8.0000\n");
  EXPECT_EQ(body(counting({2, 3}), 6), "Columns 1 to 2 0  1\n 3  4\n\nColumns 3 to 3 2\n 5\n");
}

TEST(Print, PutsAtLeastOneColumnOnALine) {  // libtorch never returns from this
  EXPECT_EQ(body(counting({1, 2}), 0), "Columns 1 to 1 0\n\nColumns 2 to 2 1\n");
}

TEST(Print, NeitherFollowsNorChangesTheStreamsFlags) {
  const Tensor x = counting({2, 20}) * 7.5;
  std::ostringstream out;
  out << std::hex << std::scientific << std::setprecision(1) << x << 255 << ' ' << 0.25;
  EXPECT_EQ(out.str(), str(x, "ff 2.5e-01"));
}

}  // namespace
}  // namespace wick::testing
