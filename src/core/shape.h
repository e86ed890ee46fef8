// Arithmetic on sizes and strides.
#pragma once

#include "wick/core/options.h"

namespace wick {

/// The number of elements. Throws for a negative size, too many dims, or sizes whose strides would overflow.
int64_t checked_numel(const char* op, IntArrayRef sizes);
/// One past the furthest element's offset, or 0 if there are no elements. Throws for bad strides.
int64_t checked_span(const char* op, IntArrayRef sizes, IntArrayRef strides);

DimVector contiguous_strides(IntArrayRef sizes);
/// Strides that pack `sizes` with the dims of `order` running from slowest to fastest.
DimVector strides_in_order(IntArrayRef sizes, IntArrayRef order);
DimVector strides_for(const char* op, IntArrayRef sizes, MemoryFormat format);
/// The dims from slowest to fastest. Broadcast dims, which say nothing, keep their places.
DimVector stride_order(IntArrayRef sizes, IntArrayRef strides);

bool is_dense(IntArrayRef sizes, IntArrayRef strides);
/// Whether two elements share an address.
bool overlaps_itself(IntArrayRef sizes, IntArrayRef strides);
/// The strides that show the same elements in shape `target`, if there are any.
optional<DimVector> view_strides(IntArrayRef sizes, IntArrayRef strides, IntArrayRef target);

/// Widens `shape` so that `other` broadcasts to it.
void broadcast_with(const char* op, DimVector& shape, IntArrayRef other);
bool broadcasts_to(IntArrayRef sizes, IntArrayRef target);

/// A dim in [0, rank). A zero-dim tensor takes 0 and -1.
inline int64_t wrap_dim(const char* op, int64_t dim, int64_t rank) {
  const int64_t bound = rank == 0 ? 1 : rank;
  WICK_CHECK_INDEX(dim >= -bound && dim < bound, op, ": dim ", dim, " is out of range [", -bound, ", ", bound - 1, "]");
  return dim < 0 ? dim + bound : dim;
}

/// A set of dims.
class DimSet {
 public:
  /// Throws if one repeats.
  DimSet(const char* op, IntArrayRef dims, int64_t rank);
  /// The same, except that no dims means all of them.
  static DimSet or_all(const char* op, IntArrayRef dims, int64_t rank);
  bool has(int64_t dim) const { return (bits_ >> dim & 1) != 0; }

 private:
  uint64_t bits_ = 0;
};

inline int64_t divide_up(int64_t a, int64_t b) { return a == 0 ? 0 : (a - 1) / b + 1; }

}  // namespace wick
