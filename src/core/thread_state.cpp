#include "core/thread_state.h"

#include "wick/core/grad_mode.h"

namespace wick {

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState this_thread;

bool GradMode::is_enabled() { return this_thread.grad_enabled; }
void GradMode::set_enabled(bool enabled) { this_thread.grad_enabled = enabled; }

InferenceMode::InferenceMode(bool enabled) : grad_mode_(!enabled), previous_(this_thread.inference) {
  this_thread.inference = enabled;
}
InferenceMode::~InferenceMode() { this_thread.inference = previous_; }
bool InferenceMode::is_enabled() { return this_thread.inference; }

}  // namespace wick
