// Trains a small network to read handwritten digits, with nothing but tensors and autograd.
//
//   digits examples/data/digits.npy
#include <wick/wick.h>

#include <chrono>
#include <cstdio>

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

/// A tensor that is learnt by Adam.
struct Parameter {
  Parameter(wick::IntArrayRef sizes, int64_t inputs)
      : value(((wick::rand(sizes) * 2 - 1) / std::sqrt(inputs)).requires_grad_()),
        mean(wick::zeros(sizes)),
        square(wick::zeros(sizes)) {}

  void update(double rate) {
    const wick::NoGradGuard no_grad;
    ++steps;
    mean.lerp_(value.grad(), 0.1);
    square.lerp_(value.grad().square(), 0.001);
    value.addcdiv_(mean, (square / (1 - std::pow(0.999, steps))).sqrt() + 1e-8, -rate / (1 - std::pow(0.9, steps)));
    value.mutable_grad().reset();
  }

  Tensor value, mean, square;
  int steps = 0;
};

struct Network {
  Tensor scores(const Tensor& images) const {
    const Tensor hidden = wick::linear(images, parameters[0].value, parameters[1].value).relu();
    return wick::linear(hidden, parameters[2].value, parameters[3].value);
  }

  Tensor predict(const Tensor& images) const {
    const wick::InferenceMode inference;
    return scores(images).argmax(1);
  }

  double accuracy(const Examples& examples) const {
    return (predict(examples.images) == examples.labels).mean(wick::kDouble).item<double>();
  }

  /// Returns the mean loss.
  double train_epoch(const Examples& examples, double rate) {
    double total = 0;
    for (const Tensor& batch : wick::randperm(examples.labels.size(0)).split(kBatch)) {
      const Tensor images = examples.images.index({batch}), labels = examples.labels.index({batch});
      // A little noise keeps the network from learning the examples by heart.
      const Tensor loss =
          -scores(images + 0.15 * wick::randn_like(images)).log_softmax(1).gather(1, labels.unsqueeze(1)).mean();
      loss.backward();
      for (Parameter& parameter : parameters) parameter.update(rate);
      total += loss.item<double>() * static_cast<double>(batch.size(0));
    }
    return total / static_cast<double>(examples.labels.size(0));
  }

  std::vector<Parameter> parameters = {
      {{kHidden, kPixels}, kPixels}, {{kHidden}, kPixels}, {{kDigits, kHidden}, kHidden}, {{kDigits}, kHidden}};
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
              100 * accuracy, network.parameters[0].steps, time.count(), wick::vector_target().c_str(),
              wick::get_num_threads());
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
