#include <dlpack/dlpack.h>

#include "support/checks.h"
#include "support/test_device.h"

namespace wick::testing {
namespace {

/// Another library's 2 by 2 matrix, which starts one element into its memory.
struct Foreign {
  Foreign() {
    managed.version = {1, 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) { ++static_cast<Foreign*>(self->manager_ctx)->deletions; };
    managed.dl_tensor = {data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, sizeof(float)};
  }
  float data[5] = {0, 1, 2, 3, 4};
  int64_t shape[2] = {2, 2};
  int deletions = 0;
  DLManagedTensorVersioned managed = {};
};

TEST(DLPack, RoundTripsWithoutACopy) {
  register_test_device();
  for (const Device device : {Device(kCPU), Device(kPrivateUse1, 1)}) {
    for (const ScalarType type : every_type()) {
      const Tensor x = counting({3, 4}, dtype(type).device(device));
      for (const Tensor& view : {x, x.t(), x[1][2], x[1].expand({2, 4}), x.slice(0, 0, 0)}) {
        for (const Tensor& back : {fromDLPack(toDLPack(view)), fromDLPackVersioned(toDLPackVersioned(view))}) {
          EXPECT_EQ(back.data_ptr(), view.data_ptr());
          EXPECT_EQ(back.device(), device);
          EXPECT_EQ(back.scalar_type(), type);
          EXPECT_MATCHES(back, view);
        }
      }
    }
  }
}

TEST(DLPack, AnExportOutlastsItsTensor) {
  Tensor x = counting({2, 3}, kShort);
  DLManagedTensor* managed = toDLPack(x);
  x.t_().set_();
  x.reset();
  const DLTensor& seen = managed->dl_tensor;
  EXPECT_EQ(seen.device.device_type, kDLCPU);
  EXPECT_EQ(seen.dtype.code, kDLInt);
  EXPECT_EQ(seen.dtype.bits, 16);
  EXPECT_DIMS(IntArrayRef(seen.shape, seen.ndim), 2, 3);
  EXPECT_DIMS(IntArrayRef(seen.strides, seen.ndim), 3, 1);
  EXPECT_EQ(static_cast<int16_t*>(seen.data)[5], 5);
  managed->deleter(managed);
}

TEST(DLPack, AnImportIsDeletedOnceAfterTheLastView) {
  Foreign foreign;
  Tensor row = fromDLPackVersioned(&foreign.managed)[1];
  EXPECT_HOLDS(row.neg_(), {-3, -4});
  EXPECT_EQ(foreign.data[4], -4);
  EXPECT_EQ(foreign.deletions, 0);
  row.reset();
  EXPECT_EQ(foreign.deletions, 1);
}

TEST(DLPack, ReadOnlyMemoryIsCopied) {
  Foreign foreign;
  foreign.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  EXPECT_HOLDS(fromDLPackVersioned(&foreign.managed).neg_(), {{-1, -2}, {-3, -4}});
  EXPECT_EQ(foreign.data[4], 4);
  EXPECT_EQ(foreign.deletions, 1);
}

TEST(DLPack, ARefusedImportStaysWithTheCaller) {
  int64_t backwards[] = {-2, 1};
  const std::function<void(DLManagedTensorVersioned&)> faults[] = {
      [](auto& m) { m.version.major = 2; },
      [](auto& m) { m.dl_tensor.dtype = {kDLUInt, 64, 1}; },
      [](auto& m) { m.dl_tensor.dtype.lanes = 4; },
      [](auto& m) { m.dl_tensor.device.device_type = kDLVulkan; },
      [](auto& m) { m.dl_tensor.device = {kDLExtDev, 300}; },
      [](auto& m) { m.dl_tensor.ndim = -1; },
      [](auto& m) { m.dl_tensor.shape = nullptr; },
      [](auto& m) { m.dl_tensor.shape[0] = INT64_MAX; },
      [](auto& m) { m.dl_tensor.data = nullptr; },
      [](auto& m) { m.dl_tensor.byte_offset = 1; },
      [&](auto& m) { m.dl_tensor.strides = backwards; }};
  for (const auto& spoil : faults) {
    Foreign foreign;
    spoil(foreign.managed);
    EXPECT_FAILS("fromDLPackVersioned: ", fromDLPackVersioned(&foreign.managed));
    EXPECT_EQ(foreign.deletions, 0);
  }
  EXPECT_FAILS("fromDLPack: ", fromDLPack(nullptr));
  EXPECT_FAILS("toDLPack: ", toDLPack(Tensor()));
}

}  // namespace
}  // namespace wick::testing
