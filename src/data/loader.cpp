// The threads of a data loader.
#include "wick/data/loader.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

namespace wick::data {
namespace {

std::string describe(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return "nothing";
  } catch (const std::exception& caught) {
    return caught.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

}  // namespace

FullDataLoaderOptions::FullDataLoaderOptions(const DataLoaderOptions& options)
    : batch_size(options.batch_size()),
      workers(options.workers()),
      max_jobs(options.max_jobs().value_or(2 * workers)),
      timeout(options.timeout()),
      enforce_ordering(options.enforce_ordering()),
      drop_last(options.drop_last()) {
  constexpr size_t kMostWorkers = 4096;
  WICK_CHECK_VALUE(batch_size > 0, "DataLoader: batch_size must be at least 1");
  // Printed as signed, since a huge count is a negative one that was converted.
  WICK_CHECK_VALUE(workers <= kMostWorkers, "DataLoader: workers must be from 0 to ", kMostWorkers, ", not ",
                   static_cast<int64_t>(workers));
  WICK_CHECK_VALUE(workers == 0 || max_jobs > 0, "DataLoader: max_jobs must be at least 1");
  WICK_CHECK_VALUE(!timeout || timeout->seconds >= 0, "DataLoader: the timeout cannot be ", timeout->seconds, " s");
}

WorkerException::WorkerException(std::exception_ptr original)
    : Error("DataLoader: a worker failed: " + describe(original)), original_exception(std::move(original)) {}

namespace detail {

class Pipeline::Workers {
 public:
  explicit Workers(const FullDataLoaderOptions& options)
      : timeout_(options.timeout), ordered_(options.enforce_ordering) {
    try {
      for (size_t i = 0; i < options.workers; ++i) threads_.emplace_back([this, i] { work(i); });
    } catch (...) {
      stop();
      throw;
    }
  }
  ~Workers() { stop(); }

  /// Jobs that have been submitted and not taken.
  size_t pending() const { return tasks_.size(); }

  void submit(Job job) {
    Task& task = tasks_.emplace_back();
    task.job = std::move(job);
    const std::lock_guard lock(mutex_);
    waiting_.push_back(&task);
    submitted_.notify_one();
  }

  std::shared_ptr<void> take() {
    std::unique_lock lock(mutex_);
    auto task = tasks_.begin();
    const auto ready = [&] {
      if (!ordered_) task = std::ranges::find_if(tasks_, &Task::done);
      return task != tasks_.end() && task->done;
    };
    if (timeout_) {
      constexpr double kYear = 3e7;  // the clock overflows on much more
      const std::chrono::duration<double> limit(std::min(timeout_->seconds, kYear));
      WICK_CHECK(done_.wait_for(lock, limit, ready), "DataLoader: no batch came within ", timeout_->seconds, " s");
    } else {
      done_.wait(lock, ready);
    }
    lock.unlock();
    const Task taken = std::move(*task);
    tasks_.erase(task);
    if (taken.error) throw WorkerException(taken.error);
    return taken.batch;
  }

  void cancel() {
    std::unique_lock lock(mutex_);
    waiting_.clear();
    done_.wait(lock, [&] { return running_ == 0; });
    lock.unlock();
    tasks_.clear();
  }

 private:
  struct Task {
    Job job;
    std::shared_ptr<void> batch;
    std::exception_ptr error;
    bool done = false;
  };

  void work(size_t worker) {
    std::unique_lock lock(mutex_);
    while (true) {
      submitted_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
      if (stopping_) return;
      Task& task = *waiting_.front();
      waiting_.pop_front();
      ++running_;
      lock.unlock();
      try {
        task.batch = task.job(worker);
      } catch (...) {
        task.error = std::current_exception();
      }
      lock.lock();
      task.done = true;
      --running_;
      done_.notify_one();
    }
  }

  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    submitted_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  optional<Timeout> timeout_;
  bool ordered_;
  /// In the order of submission. Only the caller's thread changes the list, and workers fill in its tasks.
  std::list<Task> tasks_;
  std::vector<std::thread> threads_;

  /// Guards what follows, and each task's `done`.
  std::mutex mutex_;
  std::condition_variable submitted_, done_;
  std::deque<Task*> waiting_;
  size_t running_ = 0;
  bool stopping_ = false;
};

Pipeline::Pipeline(const FullDataLoaderOptions& options)
    : workers_(options.workers > 0 ? std::make_unique<Workers>(options) : nullptr), max_jobs_(options.max_jobs) {}

Pipeline::~Pipeline() = default;

void Pipeline::restart() {
  if (workers_) workers_->cancel();
  planned_all_ = false;
}

std::shared_ptr<void> Pipeline::next(FunctionRef<Job()> plan) {
  if (!workers_) {
    const Job job = plan();
    return job ? job(0) : nullptr;
  }
  const auto top_up = [&] {
    while (!planned_all_ && workers_->pending() < max_jobs_) {
      Job job = plan();
      planned_all_ = !job;
      if (job) workers_->submit(std::move(job));
    }
  };
  top_up();
  while (workers_->pending() > 0) {
    if (std::shared_ptr<void> batch = workers_->take()) {
      top_up();  // to be made while the caller uses this batch
      return batch;
    }
    // A stateful dataset has run out, but other workers may have got batches from it first.
    planned_all_ = true;
  }
  return nullptr;
}

}  // namespace detail
}  // namespace wick::data
