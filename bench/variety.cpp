// What ops.cpp leaves out: odd sizes, other types, strided and broadcast layouts, and gradients.
#include "harness.h"

using namespace yardstick;
using namespace torch::indexing;
using torch::Tensor;

static void types() {
  const Tensor a = data({333, 517}), b = data({333, 517});
  const Tensor i32 = indices({333, 517}, 1000).to(torch::kInt32), i64 = indices({333, 517}, 1000),
               u8 = indices({333, 517}, 255).to(torch::kUInt8);
  const Tensor f16 = a.to(torch::kFloat16), f64 = a.to(torch::kFloat64), positive = f64.abs() + 0.1, mask = a > 0,
               other = b > 0;
  const Tensor c64 = torch::view_as_complex(data({333, 517, 2}));
  measure("type.add_i64", [&] { return i64 + i64; });
  measure("type.mul_i32", [&] { return i32 * 3; });
  measure("type.remainder_i64", [&] { return i64 % 7; });
  measure("type.compare_u8", [&] { return u8 > 100; });
  measure("type.scale_u8", [&] { return u8 / 255; });
  measure("type.and_bool", [&] { return mask & other; });
  measure("type.add_f16", [&] { return f16 + f16; });
  measure("type.mixed", [&] { return a + f64; });
  measure("type.exp_f64", [&] { return f64.exp(); });
  measure("type.log_f64", [&] { return positive.log(); });
  measure("type.tanh_f64", [&] { return f64.tanh(); });
  measure("type.sqrt_f64", [&] { return positive.sqrt(); });
  measure("type.mul_c64", [&] { return torch::view_as_real(c64 * c64); });
  measure("type.abs_c64", [&] { return c64.abs(); });
  measure("type.cast_i64", [&] { return i64.to(torch::kFloat32); });
  measure("type.sum_f16", [&] { return f16.sum(1); });
  measure("type.max_i32", [&] { return i32.amax(1); });
  measure("type.any", [&] { return mask.any(0); });
  measure("type.sort_f64", [&] { return std::get<0>(f64.sort(1)); });
  measure("math.sin", [&] { return a.sin(); });
  measure("math.erf", [&] { return a.erf(); });
  measure("math.gelu", [&] { return torch::gelu(a); });
  measure("math.log1p", [&] { return b.abs().log1p(); });
  measure("math.expm1", [&] { return a.expm1(); });
  measure("math.atan2", [&] { return a.atan2(b); });
  measure("math.cube", [&] { return a.pow(3); });
  measure("math.clamp", [&] { return a.clamp(-0.5, 0.5); });
  measure("math.remainder", [&] { return a.remainder(0.3); });
}

static void layouts() {
  const Tensor a = data({1001, 777}), points = data({100003, 3}), shift = data({3}), weight = data({100003, 1});
  const Tensor images = data({16, 35, 29, 31}), channel = data({35, 1, 1}), small = data({37, 53});
  Tensor target = data({1001, 777});
  measure("layout.odd_add", [&] { return small + small; });
  measure("layout.points_shift", [&] { return points + shift; });
  measure("layout.points_weight", [&] { return points * weight; });
  measure("layout.channel_scale", [&] { return images * channel; });
  measure("layout.stepped", [&] { return a.slice(1, 0, None, 2).exp(); });
  measure("layout.sliced", [&] { return a.slice(1, 1) - a.slice(1, 0, -1); });
  measure("layout.fill", [&] { return target.fill_(1.5); });
  measure("layout.zeros", [&] { return torch::zeros({1001, 777}, a.options()); });
  measure("layout.clone", [&] { return a.clone(); });
  measure("layout.points_transpose", [&] { return points.t().contiguous(); });
  measure("layout.flip", [&] { return a.flip({1}); });
  measure("layout.tril", [&] { return a.tril(); });
  measure("layout.repeat", [&] { return small.repeat({9, 11}); });
  measure("layout.stack", [&] { return torch::stack({a, a, a}, 2); });
  measure("layout.arange", [&] { return torch::arange(100003, a.options()); });
  measure("along.channel_mean", [&] { return images.mean({0, 2, 3}); });
  measure("along.points_mean", [&] { return points.mean(0); });
  measure("along.points_norm", [&] { return points.norm(2, 1); });
  measure("along.std_columns", [&] { return a.std(0); });
  measure("along.max_columns", [&] { return std::get<0>(a.max(0)); });
  measure("along.argmax_thin", [&] { return points.argmax(1); });
  measure("along.cumsum_columns", [&] { return a.cumsum(0); });
  measure("along.softmax_channels", [&] { return images.softmax(1); });
  measure("along.log_softmax_thin", [&] { return images.log_softmax(3); });
  measure("along.sort_thin", [&] { return std::get<0>(images.sort(3)); });
  measure("along.median", [&] { return std::get<0>(a.median(1)); });
}

static void indexed() {
  const Tensor a = data({1001, 777}), points = data({100003, 3}), flat = data({1 << 18}), mask = a > 0.5;
  const Tensor rows = indices({50000}, 1001), columns = indices({50000}, 777), picks = indices({100003}, 100003);
  const Tensor some = indices({300}, 777), bins = indices({1 << 18}, 4096), places = indices({1001, 777}, 777);
  measure("index.points", [&] { return points.index({picks}); });
  measure("index.pairs", [&] { return a.index({rows, columns}); });
  measure("index.columns", [&] { return a.index_select(1, some); });
  measure("index.mask", [&] { return a.index({mask}); });
  measure("index.masked_fill", [&] { return a.masked_fill(mask, 0); });
  measure("index.histogram", [&] { return torch::zeros({4096}, a.options()).index_add_(0, bins, flat); });
  measure("index.scatter_add", [&] { return torch::zeros_like(a).scatter_add_(1, places, a); });
  measure("index.slices", [&] { return a.index({Slice(3, 9), None, 5}); });
}

static void products() {
  const auto product = [](const std::string& name, const Tensor& a, const Tensor& b) {
    measure("product." + name, [&] { return a.matmul(b); });
  };
  product("odd", data({97, 211}), data({211, 133}));
  product("layer", data({128, 784}), data({512, 784}).t());
  product("layer_gradient", data({128, 512}).t(), data({128, 784}));
  product("decode", data({1, 768}), data({3072, 768}).t());
  product("row", data({1, 768}), data({768, 3072}));
  product("few_rows", data({8, 1024}), data({1024, 1024}));
  product("deep", data({24, 20000}), data({20000, 24}));
  product("points", data({100003, 3}), data({3, 3}));
  product("batched_6x6", data({4096, 6, 6}), data({4096, 6, 6}));
  product("1000", data({1000, 1000}), data({1000, 1000}));
  product("200_f64", data({200, 200}).to(torch::kFloat64), data({200, 200}).to(torch::kFloat64));
  product("dot", data({1 << 18}), data({1 << 18}));
}

static void gradients() {
  const auto gradient = [](const std::string& name, const Tensor& input, auto loss) {
    input.requires_grad_();
    measure("gradient." + name, [&] { return torch::autograd::grad({loss(input)}, {input})[0]; });
  };
  gradient("pendulum", data({200}), [](const Tensor& torques) {
    Tensor angle = torch::full({}, 3.0, torques.options()), speed = torch::zeros({}, torques.options()), cost = speed;
    for (int64_t t = 0; t < 200; ++t) {
      speed = speed + 0.01 * (torques[t] - 9.81 * angle.sin());
      angle = angle + 0.01 * speed;
      cost = cost + angle * angle + 0.1 * speed * speed;
    }
    return cost;
  });
  gradient("forces", data({512, 3}, 0, 10), [](const Tensor& positions) {
    const Tensor inverse6 = ((positions.unsqueeze(0) - positions.unsqueeze(1)).square().sum(-1) + 0.5).pow(-3);
    return (inverse6 * inverse6 - inverse6).sum();
  });
  const Tensor x = data({32, 64}), second = data({10, 128}), labels = indices({32, 1}, 10);
  gradient("classifier", data({128, 64}), [&](const Tensor& first) {
    return -torch::linear(torch::linear(x, first).relu(), second).log_softmax(1).gather(1, labels).mean();
  });
}

int main(int argc, char** argv) {
  start(argc, argv);
  types();
  layouts();
  indexed();
  products();
  gradients();
}
