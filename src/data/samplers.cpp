#include "wick/data/samplers.h"

#include <numeric>

#include "kernel/view.h"
#include "wick/factories.h"

namespace wick::data::samplers {

void SequentialSampler::reset(optional<size_t> new_size) {
  size_ = new_size.value_or(size_);
  index_ = 0;
}

optional<std::vector<size_t>> SequentialSampler::next(size_t batch_size) {
  if (index_ == size_) return nullopt;
  std::vector<size_t> indices(std::min(batch_size, size_ - index_));
  std::iota(indices.begin(), indices.end(), index_);
  index_ += indices.size();
  return indices;
}

RandomSampler::RandomSampler(int64_t size, ScalarType index_type) : positions_(size) {
  WICK_CHECK_VALUE(size >= 0, "RandomSampler: the size cannot be ", size);
  WICK_CHECK_TYPE(isIntegralType(index_type, false), "RandomSampler: indices cannot be ", index_type);
  RandomSampler::reset();
}

void RandomSampler::reset(optional<size_t> new_size) {
  order_ = randperm(static_cast<int64_t>(new_size.value_or(positions_.size())), kLong);
  positions_.reset(new_size);
}

optional<std::vector<size_t>> RandomSampler::next(size_t batch_size) {
  optional<std::vector<size_t>> indices = positions_.next(batch_size);
  if (!indices) return nullopt;
  const int64_t* order = kernel::read(order_).as<int64_t>();
  for (size_t& index : *indices) index = order[index];
  return indices;
}

optional<BatchSize> StreamSampler::next(size_t batch_size) {
  const optional<std::vector<size_t>> positions = positions_.next(batch_size);
  return positions ? optional(BatchSize(positions->size())) : nullopt;
}

}  // namespace wick::data::samplers
