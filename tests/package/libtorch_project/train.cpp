#include <torch/data.h>
#include <torch/optim/sgd.h>
#include <torch/torch.h>

// Fits y = 3x.
int main() {
  namespace data = torch::data;
  const auto loader = data::make_data_loader(
      data::datasets::TensorDataset(torch::linspace(-1, 1, 64)).map(data::transforms::Stack<data::TensorExample>()),
      data::DataLoaderOptions(8).workers(2));
  const torch::Tensor slope = torch::zeros({1}, torch::requires_grad());
  torch::optim::SGD optimizer({slope}, 0.5);
  for (int epoch = 0; epoch < 10; ++epoch) {
    for (const auto& batch : *loader) {
      optimizer.zero_grad();
      (slope * batch.data - 3 * batch.data).square().mean().backward();
      optimizer.step();
    }
  }
  return (slope - 3).abs().item<float>() < 1e-4 ? 0 : 1;
}
