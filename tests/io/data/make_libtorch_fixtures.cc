// Writes the libtorch_*.pt files into the current folder. Build it against libtorch itself:
//   g++ -std=c++20 make_libtorch_fixtures.cc -I$TORCH/include -I$TORCH/include/torch/csrc/api/include \
//       -L$TORCH/lib -Wl,-rpath,$TORCH/lib -ltorch_cpu -lc10
#include <torch/nn/module.h>
#include <torch/optim/sgd.h>
#include <torch/serialize.h>

torch::Tensor counting(int64_t rows, int64_t columns) {
  return torch::arange(rows * columns, torch::kFloat).view({rows, columns});
}

int main() {
  const auto net = std::make_shared<torch::nn::Module>();
  const auto layer = net->register_module("layer", std::make_shared<torch::nn::Module>());
  layer->register_parameter("weight", counting(2, 3));
  layer->register_parameter("bias", torch::Tensor(), false);
  layer->register_buffer("steps", torch::tensor(7));
  net->register_module("activation", std::make_shared<torch::nn::Module>());
  net->register_parameter("scale", torch::tensor({0.5, 1.5}));
  torch::save(net, "libtorch_module.pt");
  torch::save(counting(2, 3).t(), "libtorch_tensor.pt");
  torch::save(std::vector{counting(1, 2), counting(3, 1)}, "libtorch_vector.pt");
  torch::save(torch::optim::SGD(net->parameters(), 0.1), "libtorch_optimizer.pt");
}
