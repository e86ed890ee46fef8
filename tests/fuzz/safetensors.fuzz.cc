// The input is a header, a line break and the data. It gets the right length.
#include "fuzz/load.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace wick::testing;
  const std::string input(data, size);
  const size_t end = std::min(input.find('\n'), size);
  return check_load(safetensors_of(input.substr(0, end), input.substr(std::min(end + 1, size))));
}
