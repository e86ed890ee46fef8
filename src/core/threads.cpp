#include "core/threads.h"

#include <omp.h>

#include <atomic>
#include <exception>

#include "wick/core/error.h"
#include "wick/core/parallel.h"

namespace wick {
namespace {

std::atomic<int> thread_count = 0;

}  // namespace

int get_num_threads() {
  if (thread_count.load(std::memory_order_relaxed) == 0) thread_count = omp_get_max_threads();
  return thread_count.load(std::memory_order_relaxed);
}

void set_num_threads(int count) {
  WICK_CHECK_VALUE(count > 0, "set_num_threads: ", count, " is not a positive number");
  thread_count = count;
}

int get_thread_num() { return omp_get_thread_num(); }
bool in_parallel_region() { return omp_in_parallel() != 0; }

void share_thread_count() {
  if (omp_get_max_threads() != get_num_threads()) omp_set_num_threads(get_num_threads());
}

void detail::run_in_parallel(int64_t begin, int64_t end, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  const int threads = get_num_threads();
  if (threads == 1 || in_parallel_region()) {
    body(begin, end);
    return;
  }
  const int64_t length = end - begin, most = (length - 1) / std::max<int64_t>(grain, 1) + 1;
  std::exception_ptr error;
  std::atomic_flag failed;
  // The team keeps one size even for little work, because resizing it costs more than idle threads do.
#pragma omp parallel num_threads(threads)
  {
    const int64_t parts = std::min<int64_t>(omp_get_num_threads(), most), part = omp_get_thread_num();
    const auto start = [&](int64_t i) { return begin + i * (length / parts) + std::min(i, length % parts); };
    try {
      if (part < parts) body(start(part), start(part + 1));
    } catch (...) {
      if (!failed.test_and_set()) error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace wick
