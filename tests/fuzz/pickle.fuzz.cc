// The input is the pickle of a PyTorch checkpoint. It gets an archive with the right checksums.
#include "fuzz/load.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace wick::testing;
  const std::string input(data, size);
  return check_load(checkpoint_of(input));
}
