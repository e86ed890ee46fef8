// Storage, zero-dim tensors, the no-scalars shapes and Type. Copies between devices are in ops/device_test.cpp.
#include "support/checks.h"
#include "support/test_device.h"

namespace wick::testing {
namespace {

TEST(Storage, KnowsItsTypeDeviceAndSize) {
  for (const ScalarType type : every_type()) {
    const Storage storage = empty({2, 3}, type).storage();
    EXPECT_EQ(storage.scalar_type(), type);
    EXPECT_EQ(storage.device(), Device(kCPU));
    EXPECT_EQ(storage.backend(), Backend::CPU);
    EXPECT_EQ(storage.size(), 6);
    EXPECT_EQ(storage.nbytes(), 6 * elementSize(type));
  }
  EXPECT_EQ(zeros({4}).view(kByte).storage().scalar_type(), kFloat);
  EXPECT_FAILS("Storage", Storage().size());
  EXPECT_FAILS("Storage", Storage(kFloat, -1));
}

TEST(Storage, KeepsItsDeviceAtZeroLength) {
  register_test_device();
  const Device device(kPrivateUse1, 1);
  for (const Storage& storage : {Storage(kInt, 0, device), empty({0}, device).storage()}) {
    EXPECT_EQ(storage.size(), 0);
    EXPECT_EQ(storage.device(), device);
    EXPECT_EQ(storage.backend(), Backend::PrivateUse1);
  }
  EXPECT_EQ(empty({0}, device).resize_({3}).storage().device(), device);
  EXPECT_EQ(ones({3}, device).set_().storage().device(), device);
}

TEST(Storage, IsSharedByViewsAndOutlivesTheFirstTensor) {
  Tensor base = counting({2, 3});
  const Tensor row = base[1];
  EXPECT_TRUE(row.storage().is_alias_of(base.t().storage()));
  EXPECT_FALSE(row.is_alias_of(base.clone()));
  const Storage storage = base.storage();
  base.reset();
  EXPECT_HOLDS(row, {3, 4, 5});
  EXPECT_HOLDS(empty({0}).set_(storage), {0, 1, 2, 3, 4, 5});
}

TEST(Storage, SetShowsOtherMemory) {
  const Tensor source = counting({6}), shown = empty({0});
  EXPECT_HOLDS(shown.set_(source.storage(), 1, {2, 2}, {1, 2}), {{1, 3}, {2, 4}});
  shown.zero_();
  EXPECT_HOLDS(source, {0, 0, 0, 0, 0, 5});
  EXPECT_TRUE(shown.set_(source).is_set_to(source));
  EXPECT_TRUE(shown.set_(shown).is_set_to(source));
  EXPECT_DIMS(shown.set_().sizes(), 0);
  EXPECT_FALSE(shown.is_alias_of(source));
}

TEST(Storage, SetRefusesTheBackendFirstAndThenTheScalarType) {
  register_test_device();
  const Tensor x = ones({2});
  EXPECT_FAILS("backend", x.set_(Storage(kInt, 2, kPrivateUse1)));
  EXPECT_FAILS("backend", x.set_(Storage(kFloat, 2, kPrivateUse1)));
  EXPECT_FAILS("Int", x.set_(Storage(kInt, 2)));
  EXPECT_FAILS("set_", x.set_(ones({2}, kInt)));
  EXPECT_HOLDS(x, {1, 1});
}

TEST(Storage, WrappedMemoryCannotGrow) {
  float data[4] = {1, 2, 3, 4};
  const Tensor x = from_blob(data, {4});
  EXPECT_FALSE(x.storage().resizable());
  EXPECT_FAILS("resize_", x.resize_({5}));
  EXPECT_FAILS("set_", x.set_(x.storage(), 2, {4}));
  EXPECT_HOLDS(x, {1, 2, 3, 4});
  EXPECT_HOLDS(x.resize_({1, 2}), {{1, 2}});
}

TEST(Storage, DeleterRunsOnceAfterTheLastView) {
  float data[4] = {};
  int calls = 0;
  Tensor x = from_blob(data, {2, 2}, [&](void* pointer) { calls += pointer == data ? 1 : 100; });
  Tensor view = x[1];
  x.reset();
  EXPECT_EQ(calls, 0);
  view.reset();
  EXPECT_EQ(calls, 1);
}

TEST(ZeroDim, HoldsOneElementAndDiffersFromOtherShapes) {
  const Tensor x = full({}, 5.0);
  EXPECT_EQ(x.dim(), 0);
  EXPECT_EQ(x.numel(), 1);
  EXPECT_EQ(x.item<float>(), 5);
  EXPECT_FALSE(x.equal(full({1}, 5.0)));
  EXPECT_FALSE(x.is_same_size(empty({0})));
  static_assert(!std::is_convertible_v<Tensor, Scalar> && !std::is_convertible_v<Scalar, Tensor>);
  EXPECT_DIMS((x + x).sizes());
  EXPECT_DIMS((x + ones({1})).sizes(), 1);
  EXPECT_DIMS((x + ones({0})).sizes(), 0);
  EXPECT_THROW(x.size(0), IndexError);
  EXPECT_THROW(x[0], IndexError);
}

TEST(ZeroDim, OpsWithADimAcceptZeroAndMinusOne) {
  const Tensor x = full({}, 5.0), first = zeros({}, kLong);
  for (const int64_t dim : {0, -1}) {
    for (const Tensor& five : {x.sum(dim), x.sum(dim, true), x.mean(dim), x.prod(dim), x.amax(dim), x.cumsum(dim),
                               x.cumprod(dim), x.logsumexp(dim), x.logcumsumexp(dim), x.squeeze(dim), x.flip(dim),
                               x.transpose(dim, dim), x.gather(dim, first), x.index_select(dim, first),
                               x.scatter(dim, first, x), x.index_copy(dim, first, x), x.index_fill(dim, first, 5)}) {
      EXPECT_HOLDS(five, 5);
    }
    for (const auto& [value, index] : {x.sort(dim), x.topk(1, dim), x.max(dim), x.min(dim, true), x.cummax(dim),
                                       x.kthvalue(1, dim), x.median(dim)}) {
      EXPECT_HOLDS(value, 5);
      EXPECT_HOLDS(index, 0);
    }
    EXPECT_HOLDS(x.softmax(dim), 1);
    EXPECT_HOLDS(x.argmax(dim), 0);
  }
  EXPECT_THROW(x.sum(1), IndexError);
  EXPECT_THROW(x.sort(-2), IndexError);
}

TEST(ZeroDim, AssigningToAnElementWritesThrough) {
  const Tensor x = zeros({2, 3});
  x[1][2] = 4;
  x[0][1] = x[1][2];
  EXPECT_HOLDS(x, {{0, 4, 0}, {0, 0, 4}});
  Tensor named = x[0];
  named = ones({3});
  EXPECT_HOLDS(x[0], {0, 4, 0});
}

TEST(ZeroDim, MaybeZeroDimChangesOnlyShapeOne) {
  const Tensor x = full({1}, 7);
  EXPECT_DIMS(x.maybe_zero_dim(false).sizes(), 1);
  EXPECT_TRUE(x.maybe_zero_dim(true).is_same(x));
  EXPECT_HOLDS(x, 7);
  EXPECT_DIMS(x.maybe_zero_dim(false).sizes());
  for (const auto& shape : std::vector<std::vector<int64_t>>{{}, {0}, {2}, {1, 1}}) {
    EXPECT_EQ(ones(shape).maybe_zero_dim(true).sizes().vec(), shape);
  }
  const Tensor w = leaf({3});
  (w * 2).maybe_zero_dim(true).backward();
  EXPECT_HOLDS(w.grad(), {2});
}

TEST(NoScalars, ShowZeroDimAsOneElement) {
  const Tensor x = ones({});
  EXPECT_EQ(x.dim_no_scalars(), 1);
  EXPECT_DIMS(x.sizes_no_scalars(), 1);
  EXPECT_DIMS(x.strides_no_scalars(), 1);
  EXPECT_EQ(x.size_no_scalars(0), 1);
  EXPECT_EQ(x.stride_no_scalars(0), 1);
  EXPECT_THROW(x.size_no_scalars(1), IndexError);
  EXPECT_EQ(x.dim(), 0);
}

TEST(NoScalars, ChangeNothingElse) {
  const Tensor x = empty({2, 0, 3});
  EXPECT_EQ(x.dim_no_scalars(), 3);
  EXPECT_DIMS(x.sizes_no_scalars(), 2, 0, 3);
  EXPECT_DIMS(x.strides_no_scalars(), 3, 3, 1);
  EXPECT_EQ(x.size_no_scalars(1), 0);
  EXPECT_EQ(x.stride_no_scalars(1), 3);
  EXPECT_FAILS("size_no_scalars", x.size_no_scalars(-1));
  EXPECT_FAILS("stride_no_scalars", x.stride_no_scalars(-1));
}

TEST(Type, IsAValueWithOneLookup) {
  for (const Backend backend : {Backend::CPU, Backend::CUDA, Backend::SparseCPU, Backend::SparseCUDA}) {
    const Type base = get_type(backend, kHalf), variable = get_variable_type(backend, kHalf);
    EXPECT_EQ(base.backend(), backend);
    EXPECT_EQ(base.scalar_type(), kHalf);
    EXPECT_FALSE(base.is_variable());
    EXPECT_TRUE(variable.is_variable());
    EXPECT_NE(base, variable);
    EXPECT_EQ(variable, get_type(backend, kHalf, true));
    EXPECT_EQ(variable, get_variable_type_from_base_type(base));
  }
  EXPECT_EQ(get_type(Backend::SparseCUDA, kInt).toString(), "SparseCUDAIntType");
}

TEST(Type, OrdinaryTensorsAreVariablesWhetherOrNotTheyRequireGrad) {
  const Tensor x = ones({2}, kDouble);
  EXPECT_EQ(x.type(), get_variable_type(Backend::CPU, kDouble));
  EXPECT_FALSE(x.requires_grad());
  EXPECT_EQ(zeros({3}, x.type()).type(), x.type());
}

TEST(Type, BaseTypesMakeInferenceTensors) {
  const Type base = get_type(Backend::CPU, kFloat);
  for (const Tensor& x : {ones({2}, base), arange(2, base), rand({2}, base), tensor({1, 2}, base),
                          zeros_like(ones({2}), base), base.copy(ones({2}))}) {
    EXPECT_EQ(x.type(), base);
    EXPECT_TRUE(x[0].is_inference());
    EXPECT_FAILS("requires_grad", x.requires_grad_());
    EXPECT_FAILS("add", x.add_(1));
    EXPECT_TRUE(x.clone().requires_grad_().is_variable());
  }
}

TEST(Type, CopyAlwaysMakesANewContiguousTensor) {
  const Tensor x = counting({2, 3});
  for (const Tensor& source : {x, x.t(), x[0].expand({2, 3}), x[0][1], x.slice(0, 0, 0)}) {
    for (const Type& type : {x.type(), get_variable_type(Backend::CPU, kShort)}) {
      const Tensor copy = type.copy(source);
      EXPECT_EQ(copy.type(), type);
      EXPECT_TRUE(copy.is_contiguous());
      EXPECT_FALSE(copy.is_alias_of(x));
      EXPECT_MATCHES(copy, source);
    }
  }
}

TEST(Type, ToKeepsDenseStridesAndReturnsItselfWhenNothingChanges) {
  const Tensor x = counting({2, 3}).t();
  EXPECT_DIMS(x.to(kDouble).strides(), 1, 3);
  EXPECT_TRUE(x.to(kFloat).is_same(x));
  EXPECT_TRUE(x.to(Device("cpu:0")).is_same(x));
  EXPECT_FALSE(x.to(kFloat, false, true).is_alias_of(x));
  EXPECT_TRUE(x[0].expand({4, 2}).to(kDouble).is_non_overlapping_and_dense());
}

TEST(Type, TheGradientOfACopyReturnsToTheSourceType) {
  const Tensor x = leaf({1, 2});
  (get_variable_type(Backend::CPU, kFloat).copy(x) * 3 + x.to(kHalf)).sum().backward();
  EXPECT_EQ(x.grad().scalar_type(), kDouble);
  EXPECT_HOLDS(x.grad(), {4, 4});
  EXPECT_FALSE(x.to(kLong).requires_grad());
  EXPECT_FALSE(get_variable_type(Backend::CPU, kInt).copy(x).requires_grad());
  EXPECT_FALSE(get_type(Backend::CPU, kDouble).copy(x).requires_grad());
}

}  // namespace
}  // namespace wick::testing
