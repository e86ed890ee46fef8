#include "wick/nn/recurrent.h"

#include <cmath>

#include "nn/define.h"
#include "wick/nn/init.h"
#include "wick/nn/layers.h"

namespace wick::nn {
namespace {

using Weights = detail::RecurrentWeights;
enum class Kind : uint8_t { kTanh, kRelu, kGru, kLstm };

/// Only an LSTM has a memory.
struct State {
  State(Tensor h, Tensor c = {}) : hidden(std::move(h)), memory(std::move(c)) {}
  State(const optional<TensorPair>& pair) {
    if (pair) std::tie(hidden, memory) = *pair;
  }
  Tensor hidden, memory;
};

/// The options of any cell or layer.
struct Recurrence {
  template <class Options>
  Recurrence(const char* module, Kind cell, const Options& options)
      : name(module),
        kind(cell),
        input_size(options.input_size()),
        hidden_size(options.hidden_size()),
        bias(options.bias()) {
    if constexpr (requires { options.nonlinearity(); }) {
      if (std::holds_alternative<enumtype::kReLU>(options.nonlinearity())) kind = Kind::kRelu;
    }
    if constexpr (requires { options.proj_size(); }) proj_size = options.proj_size();
    if constexpr (requires { options.num_layers(); }) {
      layers = options.num_layers();
      directions = options.bidirectional() ? 2 : 1;
      batch_first = options.batch_first();
      dropout = options.dropout();
    }
  }

  int64_t output_size() const { return proj_size > 0 ? proj_size : hidden_size; }

  Weights register_cell(Module& module, int64_t inputs, const std::string& suffix) const {
    WICK_CHECK_VALUE(hidden_size > 0, name, ": hidden_size must be positive, not ", hidden_size);
    const int64_t gates = hidden_size * (kind == Kind::kLstm ? 4 : kind == Kind::kGru ? 3 : 1);
    const auto add = [&](const char* prefix, bool present, IntArrayRef sizes) {
      return present ? module.register_parameter(prefix + suffix, empty(sizes)) : Tensor();
    };
    return {add("weight_ih", true, {gates, inputs}), add("weight_hh", true, {gates, output_size()}),
            add("bias_ih", bias, {gates}), add("bias_hh", bias, {gates}),
            add("weight_hr", proj_size > 0, {proj_size, hidden_size})};
  }

  std::vector<Weights> register_layers(Module& module) const {
    WICK_CHECK_VALUE(layers > 0, name, ": num_layers must be positive, not ", layers);
    WICK_CHECK_VALUE(dropout >= 0 && dropout <= 1, name, ": the dropout ", dropout, " is not in [0, 1]");
    WICK_CHECK_VALUE(proj_size == 0 || (proj_size > 0 && proj_size < hidden_size), name, ": proj_size ", proj_size,
                     " is not in [0, ", hidden_size, ")");
    std::vector<Weights> all;
    for (int64_t i = 0; i < layers * directions; ++i) {
      const int64_t inputs = i < directions ? input_size : output_size() * directions;
      all.push_back(register_cell(module, inputs, str("_l", i / directions, i % directions == 1 ? "_reverse" : "")));
    }
    return all;
  }

  void initialise(const Module& module) const {
    const double bound = 1 / std::sqrt(hidden_size);
    for (const Tensor& parameter : module.parameters(false)) init::uniform_(parameter, -bound, bound);
  }

  void check_input(const Tensor& input, int64_t batched_rank) const {
    check_rank(name, input, batched_rank - 1, batched_rank);
    WICK_CHECK(input.size(-1) == input_size, name, ": expected ", input_size, " features, not shape ", input.sizes());
  }

  /// Checks a state, or makes zeros. `sizes` has all dims but the last.
  State complete(const State& given, const Tensor& input, const DimVector& sizes) const {
    const auto part = [&](const Tensor& tensor, int64_t features) {
      DimVector expected = sizes;
      expected.push_back(features);
      if (!tensor.defined()) return input.new_zeros(expected);
      check_alike(name, input, tensor);
      WICK_CHECK(tensor.sizes() == expected, name, ": expected a state of shape ", expected, ", not ", tensor.sizes());
      return tensor;
    };
    return {part(given.hidden, output_size()), kind == Kind::kLstm ? part(given.memory, hidden_size) : Tensor()};
  }

  /// `drive` is the input's part of the gates.
  State step(const Weights& weights, const Tensor& drive, const State& state) const {
    Tensor recalled = linear(state.hidden, weights.weight_hh, weights.bias_hh);
    if (kind == Kind::kGru) {
      const auto x = drive.split({2 * hidden_size, hidden_size}, -1);
      const auto h = recalled.split({2 * hidden_size, hidden_size}, -1);
      const auto gates = (x[0] + h[0]).sigmoid().chunk(2, -1);
      return x[1].addcmul(gates[0], h[1]).tanh().lerp(state.hidden, gates[1]);
    }
    Tensor total = std::move(recalled) + drive;
    if (kind == Kind::kTanh) return std::move(total).tanh();
    if (kind == Kind::kRelu) return std::move(total).relu();
    const auto gates = total.chunk(4, -1);
    const Tensor memory = (gates[1].sigmoid() * state.memory).addcmul(gates[0].sigmoid(), gates[2].tanh());
    const Tensor hidden = gates[3].sigmoid() * memory.tanh();
    return {proj_size > 0 ? linear(hidden, weights.weight_hr) : hidden, memory};
  }

  State run_cell(const Weights& weights, const Tensor& input, const State& given) const {
    check_input(input, 2);
    const State state = complete(given, input, input.sizes().slice(0, input.dim() - 1));
    return step(weights, linear(input, weights.weight_ih, weights.bias_ih), state);
  }

  /// Advances `state` through the sequence, and returns the output at every time.
  Tensor sweep(const Weights& weights, const Tensor& sequence, State& state, bool backwards) const {
    // The input's part of every step is one product.
    std::vector<Tensor> steps = linear(sequence, weights.weight_ih, weights.bias_ih).unbind();
    for (size_t i = 0; i < steps.size(); ++i) {
      Tensor& slot = steps[backwards ? steps.size() - 1 - i : i];
      state = step(weights, slot, state);
      slot = state.hidden;
    }
    return stack(steps);
  }

  std::pair<Tensor, State> run_layers(const std::vector<Weights>& weights, const Tensor& input, const State& given,
                                      bool training) const {
    check_input(input, 3);
    const bool transposed = batch_first && input.dim() == 3;
    Tensor sequence = transposed ? input.transpose(0, 1) : input;
    WICK_CHECK(sequence.size(0) > 0, name, ": the input of shape ", input.sizes(), " has no time steps");
    DimVector sizes = sequence.sizes().slice(0, input.dim() - 1);
    sizes[0] = layers * directions;
    const State first = complete(given, input, sizes);
    const bool lstm = kind == Kind::kLstm;
    std::vector<Tensor> hiddens, memories;
    for (int64_t layer = 0; layer < layers; ++layer) {
      if (layer > 0) sequence = wick::dropout(sequence, dropout, training);
      std::vector<Tensor> outputs;
      for (int64_t direction = 0; direction < directions; ++direction) {
        const int64_t i = layer * directions + direction;
        State state(first.hidden[i], lstm ? first.memory[i] : Tensor());
        outputs.push_back(sweep(weights[i], sequence, state, direction == 1));
        hiddens.push_back(state.hidden);
        memories.push_back(state.memory);
      }
      sequence = directions == 1 ? outputs[0] : cat(outputs, -1);
    }
    return {transposed ? sequence.transpose(0, 1) : sequence, {stack(hiddens), lstm ? stack(memories) : Tensor()}};
  }

  std::string describe_cell() const {
    return str(input_size, ", ", hidden_size, bias ? "" : ", bias=false",
               kind == Kind::kRelu ? ", nonlinearity=kReLU" : "");
  }
  std::string describe_layers() const {
    return str("input_size=", input_size, ", hidden_size=", hidden_size, ", num_layers=", layers,
               ", bias=", spelled(bias), ", batch_first=", spelled(batch_first), ", dropout=", dropout,
               ", bidirectional=", spelled(directions == 2), proj_size > 0 ? str(", proj_size=", proj_size) : "");
  }

  const char* name;
  Kind kind;
  int64_t input_size, hidden_size;
  bool bias, batch_first = false;
  int64_t layers = 1, directions = 1, proj_size = 0;
  double dropout = 0;
};

Tensor hidden_of(const State& state) { return state.hidden; }
TensorPair both_of(const State& state) { return {state.hidden, state.memory}; }

}  // namespace

// clang-format off
#define WICK_RECURRENT(Name, kind, Given, registration, describe) \
  Name##Impl::Name##Impl(int64_t input_size, int64_t hidden_size) : Name##Impl(Name##Options(input_size, hidden_size)) {} \
  Name##Impl::Name##Impl(const Name##Options& settings) : options(settings) { Name##Impl::reset(); } \
  void Name##Impl::reset() { \
    const Recurrence recurrence(#Name, kind, options); \
    registration; \
    reset_parameters(); \
  } \
  void Name##Impl::reset_parameters() { Recurrence(#Name, kind, options).initialise(*this); } \
  std::vector<std::pair<unsigned, AnyValue>> Name##Impl::forward_defaults() const { return {{1, AnyValue(Given())}}; } \
  WICK_DEFINE_PRINT(Name, Recurrence(#Name, kind, options).describe())

#define WICK_CELL(Name, kind, Result, Given, returned) \
  WICK_RECURRENT(Name, kind, Given, static_cast<Weights&>(*this) = recurrence.register_cell(*this, options.input_size(), ""), describe_cell) \
  Result Name##Impl::forward(const Tensor& input, const Given& state) { \
    return returned(Recurrence(#Name, kind, options).run_cell(*this, input, state)); \
  }

#define WICK_LAYER(Name, kind, Result, Given, returned) \
  WICK_RECURRENT(Name, kind, Given, weights_ = recurrence.register_layers(*this), describe_layers) \
  Result Name##Impl::forward(const Tensor& input, const Given& state) { \
    const auto [output, last] = Recurrence(#Name, kind, options).run_layers(weights_, input, state, is_training()); \
    return {output, returned(last)}; \
  }
// clang-format on

WICK_CELL(RNNCell, Kind::kTanh, Tensor, Tensor, hidden_of)
WICK_CELL(GRUCell, Kind::kGru, Tensor, Tensor, hidden_of)
WICK_CELL(LSTMCell, Kind::kLstm, TensorPair, optional<TensorPair>, both_of)
WICK_LAYER(RNN, Kind::kTanh, TensorPair, Tensor, hidden_of)
WICK_LAYER(GRU, Kind::kGru, TensorPair, Tensor, hidden_of)
WICK_LAYER(LSTM, Kind::kLstm, LSTMResult, optional<TensorPair>, both_of)

}  // namespace wick::nn
