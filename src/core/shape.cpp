#include "core/shape.h"

#include <algorithm>

#include "wick/core/tensor_impl.h"

namespace wick {

int64_t checked_numel(const char* op, IntArrayRef sizes) {
  WICK_CHECK_VALUE(sizes.size() <= TensorImpl::kMaxRank, op, ": ", sizes.size(), " dims are more than the limit of ",
                   TensorImpl::kMaxRank);
  int64_t product = 1;
  bool empty = false;
  for (const int64_t size : sizes) {
    WICK_CHECK_VALUE(size >= 0, op, ": shape ", sizes, " has a negative size");
    WICK_CHECK_VALUE(size == 0 || !__builtin_mul_overflow(product, size, &product), op, ": shape ", sizes,
                     " is too large");
    empty |= size == 0;
  }
  return empty ? 0 : product;
}

int64_t checked_span(const char* op, IntArrayRef sizes, IntArrayRef strides) {
  WICK_CHECK_VALUE(sizes.size() == strides.size(), op, ": sizes ", sizes, " and strides ", strides,
                   " differ in length");
  const bool empty = checked_numel(op, sizes) == 0;
  int64_t span = 1, reach = 0;
  for (size_t d = 0; d < sizes.size(); ++d) {
    WICK_CHECK_VALUE(strides[d] >= 0, op, ": strides ", strides, " include a negative one");
    WICK_CHECK_VALUE(empty || (!__builtin_mul_overflow(sizes[d] - 1, strides[d], &reach) &&
                               !__builtin_add_overflow(span, reach, &span)),
                     op, ": sizes ", sizes, " with strides ", strides, " are too large");
  }
  return empty ? 0 : span;
}

DimVector contiguous_strides(IntArrayRef sizes) {
  DimVector strides(sizes.size(), 1);
  for (size_t d = sizes.size(); d > 1; --d) strides[d - 2] = strides[d - 1] * std::max<int64_t>(sizes[d - 1], 1);
  return strides;
}

DimVector strides_in_order(IntArrayRef sizes, IntArrayRef order) {
  DimVector strides(sizes.size());
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= std::max<int64_t>(sizes[order[i]], 1);
  }
  return strides;
}

DimVector strides_for(const char* op, IntArrayRef sizes, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous || format == MemoryFormat::Preserve) return contiguous_strides(sizes);
  const bool planar = format == MemoryFormat::ChannelsLast;
  WICK_CHECK_VALUE(sizes.size() == (planar ? 4 : 5), op, ": shape ", sizes, " cannot have format ", format);
  return planar ? strides_in_order(sizes, {0, 2, 3, 1}) : strides_in_order(sizes, {0, 2, 3, 4, 1});
}

DimVector stride_order(IntArrayRef sizes, IntArrayRef strides) {
  DimVector order;
  for (int64_t d = 0; d < std::ssize(sizes); ++d) order.push_back(d);
  for (size_t i = 1; i < order.size(); ++i) {
    size_t at = i;
    for (size_t j = i; j-- > 0 && strides[order[at]] != 0;) {
      const int64_t outer = order[j], inner = order[at];
      if (strides[outer] == 0) continue;
      if (std::pair(strides[outer], sizes[outer]) >= std::pair(strides[inner], sizes[inner])) break;
      std::swap(order[j], order[at]);
      at = j;
    }
  }
  return order;
}

bool is_dense(IntArrayRef sizes, IntArrayRef strides) {
  const DimVector packed = strides_in_order(sizes, stride_order(sizes, strides));
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > 1 && strides[d] != packed[d]) return std::ranges::count(sizes, 0) > 0;
  }
  return true;
}

bool overlaps_itself(IntArrayRef sizes, IntArrayRef strides) {
  if (std::ranges::count(sizes, 0) > 0) return false;
  const DimVector order = stride_order(sizes, strides);
  int64_t reach = 0, count = 1;
  bool nested = true;
  for (size_t i = order.size(); i-- > 0;) {
    const int64_t size = sizes[order[i]], stride = strides[order[i]];
    if (size == 1) continue;
    if (stride == 0) return true;
    nested &= stride > reach;
    reach += (size - 1) * stride;
    count *= size;
  }
  if (nested || count > reach + 1) return !nested;
  // The dims interleave, as only hand-made strides do. Listing the offsets is the one sure test.
  std::vector<int64_t> offsets = {0};
  for (size_t d = 0; d < sizes.size(); ++d) {
    const size_t known = offsets.size();
    for (size_t i = 0; i < known * (sizes[d] - 1); ++i) offsets.push_back(offsets[i] + strides[d]);
  }
  std::ranges::sort(offsets);
  return std::ranges::adjacent_find(offsets) != offsets.end();
}

optional<DimVector> view_strides(IntArrayRef sizes, IntArrayRef strides, IntArrayRef target) {
  if (sizes == target) return DimVector(strides);
  if (sizes.empty() || std::ranges::count(sizes, 0) > 0) return contiguous_strides(target);
  // From the fastest dim, each run of source dims that is evenly spaced must be tiled by whole target dims.
  DimVector result(target.size());
  size_t next = target.size();
  for (size_t d = sizes.size(); d > 0;) {
    while (d > 1 && sizes[d - 1] == 1) --d;
    const int64_t step = sizes[d - 1] == 1 ? 1 : strides[d - 1];
    int64_t run = sizes[--d], covered = 1;
    while (d > 0 && (sizes[d - 1] == 1 || strides[d - 1] == run * step)) run *= sizes[--d];
    while (next > 0 && (covered < run || target[next - 1] == 1)) {
      result[--next] = covered * step;
      covered *= target[next];
    }
    if (covered != run) return nullopt;
  }
  return result;
}

void broadcast_with(const char* op, DimVector& shape, IntArrayRef other) {
  const size_t common = std::min(shape.size(), other.size());
  for (size_t i = 1; i <= common; ++i) {
    const int64_t ours = shape[shape.size() - i], theirs = other[other.size() - i];
    WICK_CHECK(ours == theirs || ours == 1 || theirs == 1, op, ": cannot broadcast ", shape, " with ", other,
               ": sizes ", ours, " and ", theirs, " differ");
  }
  while (shape.size() < other.size()) shape.insert(shape.begin(), 1);
  for (size_t i = 1; i <= other.size(); ++i) {
    if (other[other.size() - i] != 1) shape[shape.size() - i] = other[other.size() - i];
  }
}

bool broadcasts_to(IntArrayRef sizes, IntArrayRef target) {
  return sizes.size() <= target.size() &&
         std::equal(sizes.rbegin(), sizes.rend(), target.rbegin(),
                    [](int64_t size, int64_t goal) { return size == goal || size == 1; });
}

DimSet::DimSet(const char* op, IntArrayRef dims, int64_t rank) {
  for (const int64_t dim : dims) {
    const int64_t wrapped = wrap_dim(op, dim, rank);
    WICK_CHECK_VALUE(!has(wrapped), op, ": dim ", wrapped, " appears twice in ", dims);
    bits_ |= uint64_t{1} << wrapped;
  }
}

DimSet DimSet::or_all(const char* op, IntArrayRef dims, int64_t rank) {
  DimSet set(op, dims, rank);
  if (dims.empty()) set.bits_ = ~uint64_t{0};
  return set;
}

}  // namespace wick
