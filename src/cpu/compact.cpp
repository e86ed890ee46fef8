// Keeps the elements, or the coordinates, that a mask picks.
#include <cstring>
#include <numeric>

#include "core/shape.h"
#include "cpu/executor.h"
#include "cpu/simd/kernels.h"
#include "wick/core/parallel.h"

namespace wick::cpu {
namespace {

constexpr int64_t kBlock = Reducer::kLongestRun;

/// Lists where a block of the mask is true. There is no branch on the data, which a random mask would mispredict.
int64_t list_hits(uint16_t* hits, const uint8_t* mask, int64_t length) {
  int64_t count = 0;
#pragma GCC unroll 8
  for (int64_t i = 0; i < length; ++i) {
    hits[count] = static_cast<uint16_t>(i);
    count += mask[i] != 0 ? 1 : 0;
  }
  return count;
}

void write_coordinates(int64_t* out, IntArrayRef sizes, int64_t start, ArrayRef<uint16_t> hits) {
  const size_t last = sizes.size() - 1;
  const int64_t width = sizes[last];
  DimVector row(last);
  int64_t row_start = -width;
  for (const uint16_t hit : hits) {
    if (start + hit >= row_start + width) {
      int64_t rest = (start + hit) / width;
      row_start = rest * width;
      for (size_t d = last; d-- > 1; rest /= sizes[d]) row[d] = rest % sizes[d];
      if (last > 0) row[0] = rest;
    }
    for (size_t d = 0; d < last; ++d) *out++ = row[d];
    *out++ = start + hit - row_start;
  }
}

}  // namespace

void CpuExecutor::compact(const View& out, const View& mask, const View* source) {
  const int64_t blocks = divide_up(mask.numel, kBlock);
  const auto length_of = [&](int64_t block) { return std::min(kBlock, mask.numel - block * kBlock); };
  SmallVector<int64_t, 8> starts(blocks + 1, 0);
  parallel_for(0, blocks, grain_of(kBlock / 4), [&](int64_t first, int64_t last) {
    for (int64_t block = first; block < last; ++block) {
      kernels()
          .reducer(Combine::kSum, kBool)
          .along_rows(&starts[block + 1], mask.data + block * kBlock, 1, length_of(block), 0);
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  parallel_for(0, blocks, grain_of(4 * kBlock), [&](int64_t first, int64_t last) {
    uint16_t hits[kBlock];
    for (int64_t block = first; block < last; ++block) {
      if (starts[block] == starts[block + 1]) continue;
      const int64_t count = list_hits(hits, mask.as<uint8_t>() + block * kBlock, length_of(block));
      if (source == nullptr) {
        write_coordinates(out.as<int64_t>() + starts[block] * mask.rank, mask.shape(), block * kBlock,
                          ArrayRef<uint16_t>(hits, count));
        continue;
      }
      visit_type(out.type, [&]<class T>() {
        T* to = out.as<T>() + starts[block];
        const T* from = source->as<T>() + block * kBlock;
        for (int64_t i = 0; i < count; ++i) std::memcpy(to + i, from + hits[i], sizeof(T));
      });
    }
  });
}

}  // namespace wick::cpu
