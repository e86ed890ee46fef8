#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "wick/core/function_ref.h"

namespace wick {

/// The threads that one op may use. It starts as `OMP_NUM_THREADS`, or else the number of cores.
int get_num_threads();
void set_num_threads(int count);
/// This thread's number inside a `parallel_for`.
int get_thread_num();
bool in_parallel_region();

namespace internal {
/// A good `grain` for a loop that does one cheap operation an element.
inline constexpr int64_t GRAIN_SIZE = 32768;
}  // namespace internal

namespace detail {
void run_in_parallel(int64_t begin, int64_t end, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);
}

/// Calls `body(first, last)` on ranges that together cover [begin, end), one range a thread. A range of up to `grain`
/// elements is not split, nor is a nested loop. An exception in any thread reaches the caller.
template <class Body>
void parallel_for(int64_t begin, int64_t end, int64_t grain, const Body& body) {
  if (end - begin > std::max<int64_t>(grain, 1)) {
    detail::run_in_parallel(begin, end, grain, body);
  } else if (begin < end) {
    body(begin, end);
  }
}

/// Combines `body(first, last, identity)` over pieces of [begin, end). The result does not depend on the thread count.
template <class T, class Body, class Combine>
T parallel_reduce(int64_t begin, int64_t end, int64_t grain, T identity, const Body& body, const Combine& combine) {
  if (begin >= end) return identity;
  struct Piece {
    T value;
  };
  const int64_t length = std::max(grain, (end - begin) / 256 + 1), count = (end - begin - 1) / length + 1;
  std::vector<Piece> pieces(count, Piece{identity});
  parallel_for(0, count, 1, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      const int64_t start = begin + i * length;
      pieces[i].value = body(start, start + std::min(length, end - start), identity);
    }
  });
  for (const Piece& piece : pieces) identity = combine(identity, piece.value);
  return identity;
}

/// The vector instructions that CPU kernels use on this machine, such as "AVX2".
/// The environment variable `WICK_VECTOR_TARGET` names a lower one to use instead.
std::string vector_target();

}  // namespace wick
