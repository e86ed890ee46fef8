#include "cpu/executor.h"

#include <cstring>

namespace wick::cpu {
namespace {

// Never destroyed, since the destructors of static objects may run ops.
alignas(CpuExecutor) std::byte memory[sizeof(CpuExecutor)];

}  // namespace

CpuExecutor& executor = *new (memory) CpuExecutor;

void CpuExecutor::transfer(void* to, Device /*to_device*/, const void* from, Device /*from_device*/, size_t bytes,
                           bool /*non_blocking*/) {
  std::memcpy(to, from, bytes);
}

}  // namespace wick::cpu
