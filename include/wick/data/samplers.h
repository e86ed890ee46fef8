// A sampler says which examples make up each batch.
#pragma once

#include "wick/data/archive_hooks.h"
#include "wick/tensor.h"

namespace wick::data::samplers {

template <class BatchRequest = std::vector<size_t>>
class Sampler : public detail::ArchiveHooks {
 public:
  using BatchRequestType = BatchRequest;

  /// Starts an epoch.
  virtual void reset(optional<size_t> new_size) = 0;
  /// Up to `batch_size` examples, or `nullopt` at the end of the epoch.
  virtual optional<BatchRequest> next(size_t batch_size) = 0;
};

/// 0, 1, 2 and so on.
class SequentialSampler : public Sampler<> {
 public:
  explicit SequentialSampler(size_t size) : size_(size) {}
  void reset(optional<size_t> new_size = nullopt) override;
  optional<std::vector<size_t>> next(size_t batch_size) override;
  /// How many examples this epoch has given.
  size_t index() const { return index_; }
  size_t size() const { return size_; }

 private:
  size_t size_, index_ = 0;
};

/// Each index once, in an order that each `reset` draws from the default generator.
class RandomSampler : public Sampler<> {
 public:
  explicit RandomSampler(int64_t size, ScalarType index_type = kLong);
  void reset(optional<size_t> new_size = nullopt) override;
  optional<std::vector<size_t>> next(size_t batch_size) override;
  size_t index() const { return positions_.index(); }

 private:
  SequentialSampler positions_;
  Tensor order_;
};

/// A base for requests that are not lists of indices.
struct CustomBatchRequest {
  virtual ~CustomBatchRequest() = default;
  /// How many examples it asks for.
  virtual size_t size() const = 0;
};

struct BatchSize : CustomBatchRequest {
  explicit BatchSize(size_t size) : size_(size) {}
  size_t size() const override { return size_; }
  operator size_t() const { return size_; }

  size_t size_;
};

/// Asks a `StreamDataset` for `epoch_size` examples in each epoch.
class StreamSampler : public Sampler<BatchSize> {
 public:
  explicit StreamSampler(size_t epoch_size) : positions_(epoch_size) {}
  void reset(optional<size_t> new_size = nullopt) override { positions_.reset(new_size); }
  optional<BatchSize> next(size_t batch_size) override;

 private:
  SequentialSampler positions_;
};

}  // namespace wick::data::samplers
