// A second type of device, so that device rules are tested on any machine.
#pragma once

#include <cstdint>

namespace wick::testing {

/// Registers `kPrivateUse1`, with two indices. It runs the CPU's kernels on host memory, but hands out addresses that
/// fault on the host and that only the executor of their own index accepts. Calling this again does nothing.
void register_test_device();

/// How many transfers have been made to, from or between test devices.
int64_t test_device_transfers();
/// How many bytes are allocated on test devices now.
int64_t test_device_bytes();
/// Makes this thread's next allocation on a test device throw `OutOfMemoryError`.
void fail_next_test_device_allocation();

}  // namespace wick::testing
