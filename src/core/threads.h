#pragma once

namespace wick {

/// OpenMP keeps a thread count for each calling thread. This passes wick's on, before a call to a library that uses it.
void share_thread_count();

}  // namespace wick
