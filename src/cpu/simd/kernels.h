// The innermost loops, compiled once for each vector target. They see only blocks of memory, and start no threads.
#pragma once

#include <cstring>

#include "kernel/executor.h"

namespace wick::cpu {

using kernel::Combine;

/// Bit k of `uniform` says that operand k is one value for all elements. `out` may be an operand.
using MapLoop = void (*)(void* out, const void* const* operands, unsigned uniform, size_t count);
/// Added to `uniform`, lets a loop write past the cache.
inline constexpr unsigned kStreamed = 1U << kernel::kMaxArity;
using CastLoop = void (*)(void* out, const void* in, size_t count);

/// A matrix in memory, with strides in bytes.
struct Grid {
  char* data;
  int64_t row_stride;
  int64_t column_stride;
};
using CopyLoop = void (*)(Grid to, Grid from, int64_t rows, int64_t columns);

/// Combines a tile, whose rows are contiguous and `stride` bytes apart, into running results of type `wide`.
struct Reducer {
  static constexpr int64_t kLongestRun = 4096;
  using Loop = void (*)(void* results, const char* tile, int64_t rows, int64_t columns, int64_t stride);
  ScalarType wide;
  void (*start)(void* results, int64_t count);
  /// One result a row, of at most `kLongestRun` columns.
  Loop along_rows;
  /// One result a column.
  Loop along_columns;
};

/// A matrix with strides in elements.
template <class T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t column_stride;
  Matrix at(int64_t row, int64_t column) const {
    return {data == nullptr ? nullptr : data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
  T& operator()(int64_t row, int64_t column) const { return data[row * row_stride + column * column_stride]; }
};

/// `out[m, n] = a[m, k] b[k, n] + addend`. The rows of `out` and `addend` are contiguous. `addend.data` may be null.
template <class T>
struct Product {
  int64_t m, n, k;
  Matrix<T> out, a, b, addend;
};

/// Loops that exist for float and double alone.
template <class T>
struct RealKernels {
  void (*softmax)(T* out, const T* in, int64_t rows, int64_t columns, bool logarithm);
  /// Turns random bits into values, in place. `count` is a multiple of 32.
  void (*uniform)(T* values, size_t count);
  void (*normal)(T* values, size_t count);
  void (*multiply)(const Product<T>& product);
};

struct Kernels {
  template <class T>
  using ByType = std::array<T, kScalarTypes>;

  MapLoop map(kernel::Op op, ScalarType type) const { return maps[static_cast<size_t>(op)][static_cast<size_t>(type)]; }
  CastLoop cast(ScalarType to, ScalarType from) const {
    return casts[static_cast<size_t>(to)][static_cast<size_t>(from)];
  }
  CopyLoop copy(ScalarType type) const { return copies[std::countr_zero(elementSize(type))]; }
  const Reducer& reducer(Combine combine, ScalarType type) const {
    return reducers[static_cast<size_t>(combine)][static_cast<size_t>(type)];
  }
  template <class T>
  const RealKernels<T>& real() const {
    return std::get<RealKernels<T>>(reals);
  }

  std::array<ByType<MapLoop>, kernel::kOps> maps;
  ByType<ByType<CastLoop>> casts;
  std::array<CopyLoop, 5> copies;
  std::array<ByType<Reducer>, 4> reducers;
  std::tuple<RealKernels<float>, RealKernels<double>> reals;
  /// Copies past the cache, for results too large to stay in it. Call `finish_streaming` after the last.
  void (*stream)(char* to, const char* from, size_t bytes);
  void (*finish_streaming)();
  /// `steps` steps of a Philox stream, a multiple of 16.
  void (*philox)(uint32_t* words, Generator::Position position, size_t steps);
  const char* target;
};

/// The loops of the best target that this machine runs.
const Kernels& kernels();

// Each file of this folder fills in its part.
void add_real_formulas(Kernels& table);
void add_integer_formulas(Kernels& table);
void add_complex_formulas(Kernels& table);
void add_casts(Kernels& table);
void add_copies(Kernels& table);
void add_reducers(Kernels& table);
void add_softmax(Kernels& table);
void add_random(Kernels& table);
void add_products(Kernels& table);

}  // namespace wick::cpu
