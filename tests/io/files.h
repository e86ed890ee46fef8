// What the tests of files share.
#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>

#include "io/containers.h"
#include "support/checks.h"
#include "wick/serialize.h"

namespace wick::testing {

inline std::string data_file(const std::string& name) { return WICK_SOURCE_DIR "/tests/io/data/" + name; }

inline std::string bytes_in(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

template <class Value = NamedTensors, class... From>
Value loaded(From&&... from) {
  Value value;
  load(value, std::forward<From>(from)...);
  return value;
}
inline NamedTensors parsed(const std::string& bytes) { return loaded(bytes.data(), bytes.size()); }

inline std::string names_of(const NamedTensors& tensors) {
  std::string names;
  for (const auto& entry : tensors) names += (names.empty() ? "" : " ") + entry.first;
  return names;
}

/// The least that `save` and `load` ask of a module. It has the layout of the modules in the fixtures.
struct Net {
  struct Item {
    std::string name;
    Tensor tensor;
    const std::string& key() const { return name; }
    const Tensor& value() const { return tensor; }
  };
  std::vector<Item> named_parameters() const { return {{"scale", scale}, {"layer.weight", weight}, {"absent", {}}}; }
  std::vector<Item> named_buffers() const { return {{"layer.steps", steps}}; }

  Tensor scale = zeros({2}, requires_grad()), weight = zeros({2, 3}, requires_grad()), steps = zeros({}, kLong);
};

}  // namespace wick::testing
