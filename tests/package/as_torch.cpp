#include <ATen/ATen.h>
#include <torch/torch.h>

using namespace torch;

int main() {
  // Large enough to go through the libraries that were installed beside wick.
  const at::Tensor ones = torch::ones({700, 700});
  TORCH_CHECK(ones.mm(ones).mean().item<float>() == 700);
  TORCH_CHECK(ones.to(kDouble).mm(ones.to(c10::kDouble)).max().item<double>() == 700, "wrong product of ",
              ones.sizes());
  try {
    ones.mm(zeros({2, 2}));
  } catch (const c10::Error&) {
    return 0;
  }
  return 1;
}
