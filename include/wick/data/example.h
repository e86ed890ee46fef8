#pragma once

#include "wick/tensor.h"

namespace wick::data {

namespace example {
using NoTarget = void;
}

/// An input and the output that is wanted for it, or a batch of each.
template <class Data = Tensor, class Target = Tensor>
struct Example {
  using DataType = Data;
  using TargetType = Target;
  Example() = default;
  Example(Data input, Target output) : data(std::move(input)), target(std::move(output)) {}

  Data data;
  Target target;
};

/// An input alone, which converts to and from its data.
template <class Data>
struct Example<Data, example::NoTarget> {
  using DataType = Data;
  using TargetType = example::NoTarget;
  Example() = default;
  Example(Data input) : data(std::move(input)) {}
  operator Data&() { return data; }
  operator const Data&() const { return data; }

  Data data;
};

using TensorExample = Example<Tensor, example::NoTarget>;

}  // namespace wick::data
