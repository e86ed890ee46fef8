// The smallest program, for the cost of compiling and starting one. It reports its own peak memory.
#include <torch/torch.h>

#include <fstream>
#include <iostream>

int main() {
  std::cout << torch::rand({2, 3}) + 1 << '\n';
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM")) std::cerr << line << '\n';
  }
}
