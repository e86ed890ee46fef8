// The input is a zip archive.
#include "fuzz/load.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace wick::testing;
  const std::string input(data, size);
  return input.starts_with("PK") ? check_load(input) : -1;
}
