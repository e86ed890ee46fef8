// Handles, allocation and raw access.
#include <cstdlib>
#include <thread>

#include "support/checks.h"

namespace wick::testing {
namespace {

/// Sizes whose data shares the header's block, and does not.
constexpr int64_t kSizes[] = {3, 5000};

TEST(UndefinedTensor, AnswersQueriesAndRefusesAccess) {
  const Tensor x;
  EXPECT_FALSE(x.defined() || x.has_storage() || x.requires_grad());
  EXPECT_EQ(x.numel(), 0);
  EXPECT_EQ(x.use_count(), 0U);
  EXPECT_EQ(x.toString(), "UndefinedType");
  EXPECT_FAILS("undefined", x.data_ptr());
  EXPECT_FAILS("undefined", x.storage());
  EXPECT_FAILS("undefined", x.type());
}

TEST(Handle, CopiesShareAndMovesEmpty) {
  Tensor x = ones({2}), copy = x;
  EXPECT_TRUE(copy.is_same(x));
  EXPECT_EQ(x.use_count(), 2U);
  const Tensor taken = std::move(copy);
  EXPECT_FALSE(copy.defined());  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  x.reset();
  EXPECT_EQ(taken.use_count(), 1U);
}

TEST(Handle, HoldsManyDims) {
  std::vector<int64_t> shape(64, 1);
  shape.front() = shape.back() = 2;
  const Tensor x = counting(shape);
  EXPECT_HOLDS((x + x.transpose(0, -1)).squeeze(), {{0, 3}, {3, 6}});
  EXPECT_HOLDS(x.sum(-1).flatten(), {1, 5});
  EXPECT_FAILS("64", x.unsqueeze(0));
}

TEST(WeakTensor, KeepsNeitherTheTensorNorItsStorage) {
  float value = 1;
  bool freed = false;
  Tensor x = from_blob(&value, {}, [&](void*) { freed = true; });
  const WeakTensor weak(x);
  EXPECT_TRUE(weak.lock().is_same(x));
  EXPECT_EQ(weak.use_count(), 1U);
  x.reset();
  EXPECT_TRUE(freed);
  EXPECT_TRUE(weak.expired());
  EXPECT_FALSE(WeakTensor(weak).lock().defined());
  EXPECT_TRUE(WeakTensor(Tensor()).expired());
}

TEST(WeakTensor, StaysExpiredWhenMemoryIsReused) {
  for (const int64_t size : kSizes) {
    const WeakTensor weak(ones({size}));
    const Tensor next = ones({size});
    EXPECT_FALSE(weak.lock().defined());
  }
}

TEST(Accessor, FollowsStridesAndChecksTypeAndRank) {
  const Tensor base = counting({2, 3}), x = base.t().slice(0, 1);
  const auto elements = x.accessor<float, 2>();
  EXPECT_EQ(elements.size(0), 2);
  EXPECT_EQ(elements[0][1], 4);
  elements[1][0] = 9;
  EXPECT_HOLDS(base[0], {0, 1, 9});
  EXPECT_FAILS("accessor", x.accessor<double, 2>());
  EXPECT_FAILS("accessor", x.accessor<float, 1>());
  EXPECT_FAILS("data_ptr", x.data_ptr<int>());
}

TEST(FromBlob, SharesMemory) {
  int32_t data[6] = {0, 1, 2, 3, 4, 5};
  const Tensor x = from_blob(data, {2, 2}, {1, 3}, kInt);
  EXPECT_HOLDS(x, {{0, 3}, {1, 4}});
  x.neg_();
  EXPECT_EQ(data[4], -4);
  EXPECT_EQ(data[2], 2);
  EXPECT_EQ(from_blob(nullptr, {0, 3}).numel(), 0);
}

TEST(FromBlob, LeavesTheMemoryToTheCallerAfterAThrow) {
  float data[2] = {};
  const Deleter deleter = [](void*) { ADD_FAILURE(); };
  EXPECT_THROW(from_blob(data, {2}, {-1}, deleter), Error);
  EXPECT_THROW(from_blob(nullptr, {2}, deleter), Error);
  EXPECT_THROW(from_blob(reinterpret_cast<char*>(data) + 1, {1}, deleter), Error);
  EXPECT_THROW(from_blob(data, {2}, deleter, dtype(kInt).requires_grad(true)), Error);
}

TEST(Resize, KeepsElementsAndViewsWhenTheDataMoves) {
  for (const int64_t size : kSizes) {
    const Tensor x = counting({size}), view = x.slice(0, 1, 3);
    x.resize_({4, size});
    EXPECT_DIMS(x.strides(), size, 1);
    EXPECT_MATCHES(x[0], arange(size));
    x.fill_(7);
    EXPECT_HOLDS(view, {7, 7});
    EXPECT_EQ(x.resize_({}).storage().size(), 4 * size);
  }
}

TEST(Resize, CountsTheOffsetAndLeavesAnUnchangedShapeAlone) {
  const Tensor tail = counting({4}).slice(0, 2);
  EXPECT_HOLDS(tail.resize_({5}).slice(0, 0, 2), {2, 3});
  EXPECT_EQ(tail.storage().size(), 7);
  EXPECT_HOLDS(counting({2, 2}).t().resize_({2, 2}), {{0, 2}, {1, 3}});
  EXPECT_FAILS("resize_", leaf({1, 2}).resize_({3}));
}

class CountingAllocator : public Allocator {
 public:
  void* allocate(size_t bytes, Device /*device*/) override {
    live += bytes;
    return std::malloc(bytes);
  }
  void deallocate(void* data, size_t bytes, Device /*device*/) noexcept override {
    live -= bytes;
    std::free(data);
  }
  size_t live = 0;
};

TEST(Allocator, GetsBackWhatItGaveEvenAfterItIsReplaced) {
  CountingAllocator allocator;
  SetAllocator(kCPU, &allocator);
  EXPECT_EQ(GetAllocator(kCPU), &allocator);
  Tensor x = ones({3});
  SetAllocator(kCPU, nullptr);
  EXPECT_EQ(allocator.live, 12U);
  x.resize_({5});
  EXPECT_EQ(allocator.live, 20U);
  x.reset();
  EXPECT_EQ(Storage(kDouble, 2, kCPU, &allocator).nbytes(), 16U);
  EXPECT_EQ(allocator.live, 0U);
}

TEST(Allocator, AlignsDataAndReportsExhaustion) {
  for (const int64_t size : {1, 100, 5000, 3'000'000}) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(empty({size}).data_ptr()) % 64, 0U);
  }
  empty_host_cache();
  EXPECT_THROW(empty({int64_t{1} << 60}, kByte), OutOfMemoryError);
  EXPECT_HOLDS(ones({5000}).sum(), 5000);
}

TEST(Allocator, AnyThreadMayFree) {
  std::vector<Tensor> tensors;
  std::thread([&] {
    for (int64_t size = 0; size < 3000; ++size) tensors.push_back(full({size}, size));
  }).join();
  std::thread([&] { tensors.resize(1500); }).join();
  for (int64_t size = 0; size < 1500; ++size) ASSERT_TRUE(tensors[size].equal(full({size}, size)));
}

TEST(Temporaries, NeverGiveAwayAVisibleBuffer) {
  const std::function<Tensor(Tensor&&)> consumers[] = {
      [](Tensor&& x) { return std::move(x) + 1; },       [](Tensor&& x) { return 2 - std::move(x) * 3; },
      [](Tensor&& x) { return std::move(x).exp(); },     [](Tensor&& x) { return -std::move(x); },
      [](Tensor&& x) { return std::move(x).tril(-9); },  [](Tensor&& x) { return std::move(x).cumsum(1); },
      [](Tensor&& x) { return ones({}) + std::move(x); }};
  for (const auto& consume : consumers) {
    for (const int64_t size : kSizes) {
      const Tensor expected = ones({1, size}), kept = expected.clone();
      consume(Tensor(kept));
      consume(kept.alias());
      consume(kept.detach());
      EXPECT_MATCHES(kept, expected);

      Tensor viewed = expected.clone(), stored = expected.clone(), exposed = expected.clone();
      const Tensor view = viewed[0];
      const Storage storage = stored.storage();
      const float* pointer = exposed.data_ptr<float>();
      consume(std::move(viewed));
      consume(std::move(stored));
      const Tensor result = consume(std::move(exposed));
      EXPECT_MATCHES(view, expected[0]);
      EXPECT_MATCHES(empty({0}).set_(storage), expected[0]);
      EXPECT_NE(result.data_ptr(), pointer);

      std::vector<float> mine(size, 1);
      consume(from_blob(mine.data(), {1, size}));
      EXPECT_EQ(mine, std::vector<float>(size, 1));

      Tensor watched = expected.clone();
      const WeakTensor weak(watched);
      const Tensor other = consume(std::move(watched));
      EXPECT_FALSE(weak.lock().is_same(other));
    }
  }
}

TEST(Temporaries, GiveResultsTheirOwnShapeTypeAndHistory) {
  EXPECT_HOLDS(ones({2}) + ones({2, 2}), {{2, 2}, {2, 2}});
  EXPECT_HOLDS(arange(3) / 2, {0, 0.5, 1});
  EXPECT_EQ((ones({2}) > 0).scalar_type(), kBool);
  EXPECT_TRUE((ones({2}, get_type(Backend::CPU, kFloat)) + 1).is_variable());
  const Tensor x = leaf({0, 1});
  ((x.exp() + 1).log() * 2).sum().backward();
  EXPECT_MATCHES(x.grad(), 2 * x.sigmoid(), 1e-14);
  const NoGradGuard no_grad;
  EXPECT_FALSE((leaf({1}) + 1).requires_grad());
}

}  // namespace
}  // namespace wick::testing
