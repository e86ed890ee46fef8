// Ops that give several views.
#include "ops/support.h"

namespace wick {
namespace {

int64_t length_of(const char* op, const Tensor& self, int64_t dim) {
  check_rank(op, self, 1, TensorImpl::kMaxRank);
  return self.size(wrap_dim(op, dim, self));
}

/// `start(i)` is where piece i starts and piece i - 1 ends.
std::vector<Tensor> pieces(const Tensor& self, int64_t dim, int64_t count, FunctionRef<int64_t(int64_t)> start) {
  std::vector<Tensor> views;
  views.reserve(count);
  for (int64_t i = 0, from = 0; i < count; ++i) {
    const int64_t to = i + 1 == count ? self.size(dim) : start(i + 1);
    views.push_back(self.slice(dim, std::exchange(from, to), to));
  }
  return views;
}

}  // namespace

std::vector<Tensor> split(const Tensor& self, int64_t size, int64_t dim) {
  const int64_t length = length_of("split", self, dim);
  WICK_CHECK_VALUE(size > 0 || (size == 0 && length == 0), "split: cannot cut ", length, " elements into pieces of ",
                   size);
  return pieces(self, dim, std::max<int64_t>(divide_up(length, size), 1), [=](int64_t i) { return i * size; });
}

std::vector<Tensor> split(const Tensor& self, IntArrayRef sizes, int64_t dim) {
  return split_with_sizes(self, sizes, dim);
}

std::vector<Tensor> split_with_sizes(const Tensor& self, IntArrayRef sizes, int64_t dim) {
  const int64_t length = length_of("split_with_sizes", self, dim);
  DimVector starts = {0};
  bool valid = true;
  for (const int64_t size : sizes) {
    valid &= size >= 0 && size <= length;
    starts.push_back(starts.back() + size);
  }
  WICK_CHECK_VALUE(valid && starts.back() == length, "split_with_sizes: cannot cut ", length,
                   " elements into pieces of ", sizes);
  return pieces(self, dim, std::ssize(sizes), [&](int64_t i) { return starts[i]; });
}

std::vector<Tensor> tensor_split(const Tensor& self, int64_t sections, int64_t dim) {
  const int64_t length = length_of("tensor_split", self, dim);
  WICK_CHECK_VALUE(sections > 0, "tensor_split: the number of sections, ", sections, ", is not positive");
  return pieces(self, dim, sections,
                [=](int64_t i) { return i * (length / sections) + std::min(i, length % sections); });
}

std::vector<Tensor> tensor_split(const Tensor& self, IntArrayRef indices, int64_t dim) {
  length_of("tensor_split", self, dim);
  return pieces(self, dim, std::ssize(indices) + 1, [=](int64_t i) { return indices[i - 1]; });
}

std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  const int64_t length = length_of("chunk", self, dim);
  WICK_CHECK_VALUE(chunks > 0, "chunk: the number of chunks, ", chunks, ", is not positive");
  return length == 0 ? tensor_split(self, chunks, dim) : split(self, divide_up(length, chunks), dim);
}

std::vector<Tensor> unbind(const Tensor& self, int64_t dim) {
  std::vector<Tensor> views(length_of("unbind", self, dim));
  for (int64_t i = 0; i < std::ssize(views); ++i) views[i] = self.select(dim, i);
  return views;
}

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  DimVector sizes;
  for (const Tensor& tensor : tensors) {
    check_defined("broadcast_tensors", tensor);
    broadcast_with("broadcast_tensors", sizes, tensor.sizes());
  }
  std::vector<Tensor> views;
  for (const Tensor& tensor : tensors) views.push_back(tensor.expand(sizes));
  return views;
}

std::vector<Tensor> meshgrid(TensorList tensors, std::string_view indexing) {
  WICK_CHECK_VALUE(indexing == "ij" || indexing == "xy", "meshgrid: the indexing is '", indexing,
                   "', not 'ij' or 'xy'");
  WICK_CHECK_VALUE(!tensors.empty(), "meshgrid: no tensors are given");
  std::vector<Tensor> axes;
  for (size_t i = 0; i < tensors.size(); ++i) {
    check_rank("meshgrid", tensors[i], 0, 1);
    check_alike("meshgrid", tensors[0], tensors[i]);
    DimVector sizes(tensors.size(), 1);
    sizes[indexing == "xy" && i < 2 && tensors.size() > 1 ? 1 - i : i] = tensors[i].numel();
    axes.push_back(tensors[i].view(sizes));
  }
  return broadcast_tensors(axes);
}

}  // namespace wick
