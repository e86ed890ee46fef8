// Sorting. Each value becomes an unsigned key in the same order, with its position in the low bits. So no two are
// equal, which makes Highway's unstable sort stable, and NaN is just the largest key.
#include <hwy/contrib/sort/vqsort.h>

#include "core/pool.h"
#include "cpu/executor.h"
#include "cpu/simd/kernels.h"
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

/// A long row is first cut at its quantiles, so that threads can sort the parts.
template <class Item>
void sort_items(Item* items, int64_t count) {
  const int64_t parts = count < kGrain || in_parallel_region() ? 1 : std::min(get_num_threads(), 8);
  const auto start = [=](int64_t part) { return part * count / parts; };
  for (int64_t part = 1; part < parts; ++part) {
    hwy::VQSelect(items + start(part - 1), count - start(part - 1), start(part) - start(part - 1),
                  hwy::SortAscending());
  }
  parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
    hwy::VQSort(items + start(first), start(last) - start(first), hwy::SortAscending());
  });
}

template <class T, class Items, bool Descending>
struct Sorter {
  using Item = typename Items::Item;
  static constexpr int64_t kGroup = 32;

  static uint64_t key(T value) { return Descending ? ~key_of(value) : key_of(value); }

  /// The `wanted` best elements lie in the groups with the `wanted` best extremes, which vector code finds.
  /// Lists the candidates and returns their number, or 0 if a NaN hides a group's minimum.
  static int64_t sift(Item* items, int64_t wanted, const T* in, int64_t length) {
    const int64_t groups = length / kGroup;
    const Reducer& reducer = kernels().reducer(Descending ? Combine::kMax : Combine::kMin, scalar_type_of<T>);
    const pool::Scratch<T> extremes(groups);
    const pool::Scratch<Item> best(groups);
    reducer.start(extremes.data(), groups);
    reducer.along_rows(extremes.data(), reinterpret_cast<const char*>(in), groups, kGroup, kGroup * sizeof(T));
    for (int64_t g = 0; g < groups; ++g) {
      if (!Descending && extremes[g] != extremes[g]) return 0;
      best[g] = Items::make(key(extremes[g]), g);
    }
    hwy::VQSelect(best.data(), groups, wanted - 1, hwy::SortAscending());
    const T worst = extremes[Items::position(best[wanted - 1])];
    int64_t count = 0;
    for (int64_t g = 0; g <= wanted; ++g) {
      const int64_t start = (g < wanted ? Items::position(best[g]) : groups) * kGroup;
      for (int64_t i = start; i < std::min(length, start + kGroup); ++i) {
        if (!(Descending ? in[i] < worst : in[i] > worst)) items[count++] = Items::make(key(in[i]), i);
      }
    }
    return count;
  }

  static void sort_rows(const View& values, const View& positions, const View& rows) {
    const int64_t length = rows.size(-1), wanted = values.size(-1);
    parallel_for(0, rows.numel / length, grain_of(4 * length + 32 * wanted), [&](int64_t first, int64_t last) {
      const pool::Scratch<Item> scratch(length);
      Item* items = scratch.data();
      for (int64_t row = first; row < last; ++row) {
        const T* in = rows.as<T>() + row * length;
        int64_t count = length / kGroup >= 2 * wanted ? sift(items, wanted, in, length) : 0;
        if (count == 0) {
          count = length;
          parallel_for(0, length, kGrain, [=](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) items[i] = Items::make(key(in[i]), i);
          });
        }
        if (count > wanted + 64) {
          hwy::VQSelect(items, count, wanted, hwy::SortAscending());
          count = wanted;
        }
        sort_items(items, count);
        T* sorted = values.as<T>() + row * wanted;
        int64_t* order = positions.as<int64_t>() + row * wanted;
        parallel_for(0, wanted, kGrain, [=](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) sorted[i] = in[order[i] = Items::position(items[i])];
        });
      }
    });
  }
};

template <class T, class Items>
void sort_rows(const View& values, const View& positions, const View& rows, bool descending) {
  (descending ? Sorter<T, Items, true>::sort_rows : Sorter<T, Items, false>::sort_rows)(values, positions, rows);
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
