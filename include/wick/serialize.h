// Checkpoints. docs/files.md lists the formats and their limits.
#pragma once

#include <iosfwd>

#include "wick/tensor.h"

namespace wick {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

namespace serialize {

/// Where `load` reads, and the device that the tensors go to.
struct Source {
  Source(std::string file, optional<Device> to = nullopt) : path(std::move(file)), device(to) {}
  Source(std::istream& in, optional<Device> to = nullopt) : stream(&in), device(to) {}
  Source(const char* data, size_t size, optional<Device> to = nullopt) : bytes({data, size}), device(to) {}

  optional<std::string> path;
  std::istream* stream = nullptr;
  std::string_view bytes;
  optional<Device> device;
};

/// A module holder, or a pointer to a module.
template <class T>
concept ModuleHandle = requires(T& module) {
  module->named_parameters();
  module->named_buffers();
};

/// An optimizer, or anything else that hands over its state as named tensors.
template <class T>
concept Stateful = requires(T& value, const NamedTensors& state) {
  value.state_dict();
  value.load_state_dict(state);
};

NamedTensors entries(const Tensor& tensor);
NamedTensors entries(const std::vector<Tensor>& tensors);
inline NamedTensors entries(const NamedTensors& tensors) { return tensors; }
template <Stateful T>
NamedTensors entries(const T& value) {
  return value.state_dict();
}
template <ModuleHandle T>
NamedTensors entries(const T& module) {
  NamedTensors all;
  for (const auto& group : {module->named_parameters(), module->named_buffers()}) {
    for (const auto& item : group) {
      if (item.value().defined()) all.emplace_back(item.key(), item.value());
    }
  }
  return all;
}

void write(const NamedTensors& tensors, const std::string& path);
void write(const NamedTensors& tensors, std::ostream& stream);

void read(Tensor& tensor, const Source& source);
void read(std::vector<Tensor>& tensors, const Source& source);
void read(NamedTensors& tensors, const Source& source);
/// Overwrites every one of `targets` with the tensor of its name, or else none.
void read_into(const NamedTensors& targets, const Source& source);
/// Passes the tensors to `use`, and adds the name of the source to any error.
void read_with(const std::function<void(const NamedTensors&)>& use, const Source& source);
template <Stateful T>
void read(T& value, const Source& source) {
  read_with([&](const NamedTensors& state) { value.load_state_dict(state); }, source);
}
template <ModuleHandle T>
void read(const T& module, const Source& source) {
  read_into(entries(module), source);
}

}  // namespace serialize

/// Writes a `Tensor`, a vector of them, `NamedTensors`, a module or an optimizer as safetensors, to a path or a
/// `std::ostream`. A failure leaves any earlier file at the path whole.
template <class Value, class Destination>
void save(const Value& value, Destination&& destination) {
  serialize::write(serialize::entries(value), std::forward<Destination>(destination));
}

/// Reads safetensors, `.npy`, `.npz`, or a file from Python's `torch.save` or libtorch's `torch::save`. `from` is a
/// path, a `std::istream`, or a pointer and a size, and then perhaps a device. A failure leaves `value` as it was.
///
/// A defined `Tensor` stays the same tensor to autograd, a vector is appended to, and a module must have exactly the
/// file's names and shapes. `NamedTensors` map a safetensors file, so nothing may rewrite it in place while they live.
template <class Value, class... From>
  requires std::constructible_from<serialize::Source, From...>
void load(Value& value, From&&... from) {
  serialize::read(value, serialize::Source(std::forward<From>(from)...));
}

}  // namespace wick
