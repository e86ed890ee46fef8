// Trains a small network to read handwritten digits.
//
//   digits examples/data/digits.npy
#include <wick/wick.h>

#include <chrono>
#include <cstdio>

namespace nn = wick::nn;
using wick::Tensor;
using wick::indexing::Slice;

namespace {

constexpr int64_t kSide = 8, kPixels = kSide * kSide, kHidden = 128, kDigits = 10, kBatch = 32;
constexpr int kEpochs = 40;
constexpr double kGoal = 0.97;

struct Examples {
  explicit Examples(const Tensor& rows)
      : images(rows.slice(1, 0, kPixels) / 16), labels(rows.select(1, kPixels).to(wick::kLong)) {}
  Tensor images, labels;
};

struct Network {
  Tensor predict(const Tensor& images) {
    const wick::InferenceMode inference;
    return layers->forward(images).argmax(1);
  }

  double accuracy(const Examples& examples) {
    return (predict(examples.images) == examples.labels).mean(wick::kDouble).item<double>();
  }

  /// Returns the mean loss.
  double train_epoch(const Examples& examples, double rate) {
    optimizer.param_groups()[0].options().set_lr(rate);
    double total = 0;
    for (const Tensor& batch : wick::randperm(examples.labels.size(0)).split(kBatch)) {
      const Tensor images = examples.images.index({batch}), labels = examples.labels.index({batch});
      // A little noise keeps the network from learning the examples by heart.
      const Tensor loss =
          nn::functional::cross_entropy(layers->forward(images + 0.15 * wick::randn_like(images)), labels);
      optimizer.zero_grad();
      loss.backward();
      optimizer.step();
      ++steps;
      total += loss.item<double>() * static_cast<double>(batch.size(0));
    }
    return total / static_cast<double>(examples.labels.size(0));
  }

  nn::Sequential layers{nn::Linear(kPixels, kHidden), nn::ReLU(), nn::Linear(kHidden, kDigits)};
  wick::optim::Adam optimizer{layers->parameters()};
  int steps = 0;
};

void draw(const Tensor& images, const Tensor& labels, const Tensor& predictions) {
  constexpr const char* kShades[] = {"  ", "░░", "▒▒", "▓▓", "██"};
  const Tensor shades = (images * 4).round().to(wick::kInt).view({-1, kSide, kSide});
  const auto shade = shades.accessor<int, 3>();
  for (int64_t y = 0; y < kSide; ++y) {
    for (int64_t i = 0; i < shade.size(0); ++i) {
      for (int64_t x = 0; x < kSide; ++x) std::fputs(kShades[shade[i][y][x]], stdout);
    }
    std::puts("");
  }
  for (int64_t i = 0; i < shade.size(0); ++i) {
    std::printf(" read %d, is a %d ", predictions[i].item<int>(), labels[i].item<int>());
  }
  std::puts("");
}

double run(const char* path) {
  wick::manual_seed(0);
  const Tensor rows = wick::load_npy(path);
  WICK_CHECK(rows.dim() == 2 && rows.size(1) == kPixels + 1, path,
             ": expected rows of 64 pixels and a digit, not shape ", rows.sizes());
  const Tensor every_fifth = wick::arange(rows.size(0)) % 5 == 0;
  const Examples training(rows.index({~every_fifth})), held_out(rows.index({every_fifth}));
  std::printf("Training a 64-128-10 network on %ld digits, with %ld held out\n", training.labels.size(0),
              held_out.labels.size(0));

  Network network;
  const auto start = std::chrono::steady_clock::now();
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    const double loss = network.train_epoch(training, 1e-2 * (kEpochs + 1 - epoch) / kEpochs);
    if (epoch % 5 == 0) {
      std::printf("  epoch %2d/%d  loss %.4f  held-out accuracy %.1f%%\n", epoch, kEpochs, loss,
                  100 * network.accuracy(held_out));
    }
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  const Slice shown(3, 8);
  std::puts("");
  draw(held_out.images.index({shown}), held_out.labels.index({shown}), network.predict(held_out.images.index({shown})));
  const double accuracy = network.accuracy(held_out);
  std::printf("\nAccuracy on held-out digits: %.1f%%\nTrained %d steps in %.0f ms, with %s vectors and %d threads\n",
              100 * accuracy, network.steps, time.count(), wick::vector_target().c_str(), wick::get_num_threads());
  return accuracy;
}

}  // namespace

int main(int argc, char** argv) try {
  WICK_CHECK(argc == 2, "usage: digits examples/data/digits.npy");
  const double accuracy = run(argv[1]);
  WICK_CHECK(accuracy >= kGoal, "the accuracy is under ", kGoal);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
