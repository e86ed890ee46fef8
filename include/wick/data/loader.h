#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "wick/arg.h"
#include "wick/core/function_ref.h"
#include "wick/data/samplers.h"

namespace wick::data {

/// Any `std::chrono` duration. Naming one here would cost every program the time to compile <chrono>.
struct Timeout {
  template <class Duration, class Period = typename Duration::period>
  Timeout(Duration duration) : seconds(static_cast<double>(duration.count()) * Period::num / Period::den) {}
  double seconds;
};

struct DataLoaderOptions {
  DataLoaderOptions() = default;
  DataLoaderOptions(size_t size) : batch_size_(size) {}
  WICK_ARG(size_t, batch_size) = 1;
  /// Threads that make batches ahead of time. With none, the caller makes each as it is needed.
  WICK_ARG(size_t, workers) = 0;
  /// How many batches the workers may be ahead. It is twice `workers` unless it is set.
  WICK_ARG(optional<size_t>, max_jobs);
  /// How long to wait for a worker's batch before throwing.
  WICK_ARG(optional<Timeout>, timeout);
  /// Whether batches come in the sampler's order, and not as they are finished.
  WICK_ARG(bool, enforce_ordering) = true;
  /// Whether to leave out a last batch that is short.
  WICK_ARG(bool, drop_last) = false;
};

/// The options that a loader runs with, checked and with nothing left unset.
struct FullDataLoaderOptions {
  explicit FullDataLoaderOptions(const DataLoaderOptions& options);
  size_t batch_size, workers, max_jobs;
  optional<Timeout> timeout;
  bool enforce_ordering, drop_last;
};

/// Thrown in place of the batch that a worker failed to make.
struct WorkerException : Error {
  explicit WorkerException(std::exception_ptr original);
  std::exception_ptr original_exception;
};

namespace detail {

/// Runs a loader's jobs, on worker threads if it has any. One thread calls its methods.
class Pipeline {
 public:
  /// Makes a batch, given the number of the thread that runs it. Null ends the epoch.
  using Job = std::function<std::shared_ptr<void>(size_t worker)>;

  explicit Pipeline(const FullDataLoaderOptions& options);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  /// Waits only for the jobs that are running.
  ~Pipeline();

  /// Drops what is left of an epoch. No job is running when it returns.
  void restart();
  /// The next batch, or null after the last. `plan` gives each job in turn, and then an empty one.
  std::shared_ptr<void> next(FunctionRef<Job()> plan);

 private:
  class Workers;
  std::unique_ptr<Workers> workers_;
  size_t max_jobs_;
  bool planned_all_ = false;
};

/// The part of a loader that its iterators see.
class BatchSource {
 public:
  virtual ~BatchSource() = default;
  /// Replaces `batch`. After a throw there is no batch, and the epoch goes on.
  virtual void advance() = 0;

  std::shared_ptr<void> batch;
  uint64_t epoch = 0;
  bool finished = false;
};

}  // namespace detail

/// An input iterator over one epoch. Its copies advance together.
template <class Batch>
class Iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = Batch;
  using difference_type = std::ptrdiff_t;
  using pointer = Batch*;
  using reference = Batch&;

  /// The end of any epoch.
  Iterator() = default;
  explicit Iterator(detail::BatchSource& source) : source_(&source), epoch_(source.epoch) {}

  Batch& operator*() const {
    WICK_CHECK(!at_end() && source_->batch != nullptr, "DataLoader: the iterator is not at a batch");
    return *static_cast<Batch*>(source_->batch.get());
  }
  Batch* operator->() const { return &**this; }
  Iterator& operator++() {
    WICK_CHECK(!at_end(), "DataLoader: cannot advance past the end");
    source_->advance();
    return *this;
  }
  void operator++(int) { ++*this; }
  bool operator==(const Iterator& other) const { return at_end() ? other.at_end() : source_ == other.source_; }

 private:
  bool at_end() const {
    if (source_ == nullptr) return true;
    WICK_CHECK(epoch_ == source_->epoch, "DataLoader: the iterator's epoch ended when `begin` was called again");
    return source_->finished;
  }

  detail::BatchSource* source_ = nullptr;
  uint64_t epoch_ = 0;
};

/// A range of batches. Each call of `begin` starts an epoch, whether or not the last one was finished.
template <class Dataset, class Batch>
class DataLoaderBase : private detail::BatchSource {
 public:
  using BatchType = Batch;

  Iterator<Batch> begin() {
    ++epoch;
    pipeline_.restart();
    reset();
    advance();
    return Iterator<Batch>(*this);
  }
  Iterator<Batch> end() { return {}; }
  const FullDataLoaderOptions& options() const { return options_; }

 protected:
  DataLoaderBase(Dataset dataset, const DataLoaderOptions& options) : options_(options), pipeline_(options_) {
    if constexpr (!Dataset::is_stateful) {
      datasets_.reserve(options_.workers);
      while (datasets_.size() + 1 < options_.workers) datasets_.push_back(dataset);
    }
    datasets_.push_back(std::move(dataset));
  }
  virtual void reset() = 0;
  virtual detail::Pipeline::Job plan() = 0;
  /// Each worker has its own copy, unless the dataset is stateful. Jobs keep this pointer, and not `this`.
  Dataset* datasets() { return datasets_.data(); }

 private:
  void advance() final {
    batch = nullptr;
    finished = false;
    batch = pipeline_.next([this] { return plan(); });
    finished = batch == nullptr;
  }

  FullDataLoaderOptions options_;
  std::vector<Dataset> datasets_;
  /// Last, so that the workers stop before the datasets go.
  detail::Pipeline pipeline_;
};

template <class Dataset, class Sampler>
class StatelessDataLoader : public DataLoaderBase<Dataset, typename Dataset::BatchType> {
 public:
  StatelessDataLoader(Dataset dataset, Sampler sampler, const DataLoaderOptions& options)
      : StatelessDataLoader::DataLoaderBase(std::move(dataset), options), sampler_(std::move(sampler)) {}

 private:
  void reset() override { sampler_.reset(nullopt); }
  detail::Pipeline::Job plan() override {
    auto request = sampler_.next(this->options().batch_size);
    if (!request || (this->options().drop_last && request->size() < this->options().batch_size)) return nullptr;
    return [datasets = this->datasets(), request = std::move(*request)](size_t worker) mutable {
      return std::make_shared<typename Dataset::BatchType>(datasets[worker].get_batch(std::move(request)));
    };
  }

  Sampler sampler_;
};

template <class Dataset>
class StatefulDataLoader : public DataLoaderBase<Dataset, typename Dataset::BatchType::value_type> {
 public:
  StatefulDataLoader(Dataset dataset, const DataLoaderOptions& options)
      : StatefulDataLoader::DataLoaderBase(std::move(dataset), options) {}

 private:
  void reset() override { this->datasets()->reset(); }
  detail::Pipeline::Job plan() override {
    return [dataset = this->datasets(), size = this->options().batch_size](size_t) {
      auto batch = dataset->get_batch(size);
      return batch ? std::make_shared<typename Dataset::BatchType::value_type>(std::move(*batch)) : nullptr;
    };
  }
};

template <class Dataset, class Sampler>
  requires(!Dataset::is_stateful)
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>> make_data_loader(Dataset dataset, Sampler sampler,
                                                                        const DataLoaderOptions& options) {
  return std::make_unique<StatelessDataLoader<Dataset, Sampler>>(std::move(dataset), std::move(sampler), options);
}

/// Makes a `Sampler` of the dataset's size.
template <class Sampler = samplers::RandomSampler, class Dataset>
  requires(!Dataset::is_stateful)
std::unique_ptr<StatelessDataLoader<Dataset, Sampler>> make_data_loader(Dataset dataset,
                                                                        const DataLoaderOptions& options = {}) {
  const optional<size_t> size = dataset.size();
  WICK_CHECK_VALUE(size.has_value(), "make_data_loader: the dataset has no size, so it needs a sampler");
  return data::make_data_loader(std::move(dataset), Sampler(*size), options);
}

template <class Dataset>
  requires Dataset::is_stateful
std::unique_ptr<StatefulDataLoader<Dataset>> make_data_loader(Dataset dataset, const DataLoaderOptions& options = {}) {
  return std::make_unique<StatefulDataLoader<Dataset>>(std::move(dataset), options);
}

}  // namespace wick::data
