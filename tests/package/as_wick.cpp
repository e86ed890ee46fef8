#include <wick/wick.h>

int main() {
  const wick::Tensor x = wick::tensor({1.0, 2.0, 3.0}, wick::requires_grad());
  x.square().sum().backward();
  return x.grad().equal(wick::tensor({2.0, 4.0, 6.0})) ? 0 : 1;
}
