#pragma once

namespace wick {

namespace pool {
struct ThreadCache;
}

/// What every op asks of its thread. It stays small, because static TLS is scarce in a library that is loaded late.
struct ThreadState {
  pool::ThreadCache* cache = nullptr;
  /// Where graph nodes queue up while this thread frees a graph.
  void* dying_nodes = nullptr;
  bool freeing_graph = false;
  bool exiting = false;
  bool grad_enabled = true;
  bool inference = false;
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadState this_thread;

}  // namespace wick
