// The input is a .npy file.
#include "fuzz/load.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace wick::testing;
  const std::string input(data, size);
  return input.starts_with("\x93NUMPY") ? check_load(input) : -1;
}
