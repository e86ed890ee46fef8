// Sorting. Each value becomes an unsigned key in the same order, with its position in the low bits. So no two are
// equal, which makes Highway's unstable sort stable, and NaN is just the largest key.
#include <hwy/contrib/sort/vqsort.h>

#include "core/pool.h"
#include "cpu/executor.h"
#include "cpu/simd/lane.h"
#include "wick/core/parallel.h"

namespace wick::cpu {
namespace {

template <class T>
uint64_t key_of(T value) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(static_cast<Bits>(value) ^ (std::is_signed_v<T> ? kSign : 0));
  } else {
    const auto bits = std::bit_cast<Bits>(value + T(0));  // which turns -0 into 0
    const auto negative = static_cast<Bits>(static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(T) - 1));
    return value != value ? ~Bits{0} : bits ^ (negative | kSign);
  }
}

struct NarrowItems {
  using Item = uint64_t;
  static Item make(uint64_t key, int64_t position) { return key << 32 | static_cast<uint64_t>(position); }
  static int64_t position(Item item) { return static_cast<uint32_t>(item); }
};

struct WideItems {
  using Item = hwy::uint128_t;
  static Item make(uint64_t key, int64_t position) { return {.lo = static_cast<uint64_t>(position), .hi = key}; }
  static int64_t position(Item item) { return static_cast<int64_t>(item.lo); }
};

template <class T, class Items>
void sort_rows(const View& values, const View& positions, const View& rows, bool descending) {
  using Item = typename Items::Item;
  const int64_t length = rows.size(-1), wanted = values.size(-1);
  const uint64_t flip = descending ? ~uint64_t{0} : 0;
  // For the first few of a long row, only the items that beat the best so far are kept.
  const int64_t room = std::min(length, 2 * wanted + 96);
  parallel_for(0, rows.numel / length, grain_of(4 * length + 32 * wanted), [&](int64_t first, int64_t last) {
    const pool::Scratch<Item> items(room + 1);
    for (int64_t row = first; row < last; ++row) {
      const T* in = rows.as<T>() + row * length;
      for (int64_t i = 0; i < room; ++i) items[i] = Items::make(key_of(in[i]) ^ flip, i);
      int64_t count = room;
      for (int64_t i = room; i < length;) {
        hwy::VQSelect(items.data(), count, wanted - 1, hwy::SortAscending());
        const T worst = in[Items::position(items[wanted - 1])];
        const auto keep = [&](const auto& may_beat_worst) {
          for (count = wanted; i < length && count < room; ++i) {
            if (may_beat_worst(in[i])) [[unlikely]]
              items[count++] = Items::make(key_of(in[i]) ^ flip, i);
          }
        };
        descending ? keep([=](T x) { return !(x <= worst); }) : keep([=](T x) { return !(x >= worst); });
      }
      hwy::VQSort(items.data(), count, hwy::SortAscending());
      for (int64_t i = 0; i < wanted; ++i) {
        const int64_t position = Items::position(items[i]);
        values.as<T>()[row * wanted + i] = in[position];
        positions.as<int64_t>()[row * wanted + i] = position;
      }
    }
  });
}

}  // namespace

void CpuExecutor::sort(const View& values, const View& positions, const View& rows, bool descending) {
  visit_type(rows.type, [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T>) {
      const bool narrow = sizeof(T) <= 4 && rows.size(-1) <= UINT32_MAX;
      (narrow ? sort_rows<Stored<T>, NarrowItems> : sort_rows<Stored<T>, WideItems>)(values, positions, rows,
                                                                                     descending);
    }
  });
}

}  // namespace wick::cpu
