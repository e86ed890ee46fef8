// Tells formats apart, and matches what a file holds to what the caller has.
#include <istream>
#include <map>
#include <set>

#include "io/archive.h"
#include "io/formats.h"
#include "ops/support.h"

namespace wick::serialize {
namespace {

using io::Quoted;
using io::Subject;

Subject subject_of(const Source& source) {
  if (source.path) return {"load", *source.path};
  return Subject(source.stream != nullptr ? "load: the stream" : "load: the buffer");
}

NamedTensors parse(const Subject& subject, std::string_view bytes, const std::shared_ptr<char>& mapping = nullptr) {
  io::InputBytes input(subject, bytes);
  if (bytes.starts_with(io::kNpyMagic)) return {{"0", io::read_npy(input)}};
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) {
    io::Archive archive(subject, bytes);
    optional<NamedTensors> tensors = io::read_torch(archive);
    return tensors ? std::move(*tensors) : io::read_npz(archive);
  }
  input.expect(sizeof(uint64_t) + 1, "start of a checkpoint");
  if (bytes[sizeof(uint64_t)] == '{') return io::read_safetensors(input, mapping);
  subject.check<ValueError>(!bytes.starts_with('\x80'),
                            "it is a bare pickle, as PyTorch wrote before version 1.6: save it again in the zip form");
  subject.refuse<ValueError>("it is not safetensors, .npy, .npz or a PyTorch checkpoint");
}

/// From the start, if the stream can seek, as libtorch reads it.
std::string contents(const Subject& subject, std::istream& stream) {
  subject.check(!stream.fail(), "it cannot be read");
  stream.rdbuf()->pubseekpos(0, std::ios::in);
  std::string bytes, block(1 << 16, '\0');
  while (const std::streamsize count = stream.rdbuf()->sgetn(block.data(), std::ssize(block))) {
    bytes.append(block, 0, count);
  }
  return bytes;
}

/// What a source holds, on the CPU.
class Checkpoint : public Subject {
 public:
  /// With `mapped`, tensors may keep using the file.
  Checkpoint(const Source& source, bool mapped) : Subject(subject_of(source)) {
    if (source.path) {
      const io::InputFile file("load", *source.path);
      const std::shared_ptr<char> mapping = file.map();
      tensors = parse(*this, {mapping.get(), file.remaining()}, mapped ? mapping : nullptr);
    } else {
      tensors = source.stream != nullptr ? parse(*this, contents(*this, *source.stream)) : parse(*this, source.bytes);
    }
    for (const auto& [name, tensor] : tensors) {
      check<ValueError>(by_name_.emplace(name, &tensor).second, "it has two tensors called ", Quoted{name});
    }
  }

  const Tensor* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  /// Runs `action`, and adds the name of the source to its errors.
  void attempt(FunctionRef<void()> action) const {
    try {
      action();
    } catch (const OutOfMemoryError&) {
      throw;
    } catch (const Error& error) {
      refuse<ValueError>(error.what());
    }
  }

  NamedTensors tensors;

 private:
  std::map<std::string_view, const Tensor*> by_name_;
};

/// A leaf on `device`.
Tensor placed(const Tensor& tensor, optional<Device> device) {
  return device ? untracked(tensor).to(*device).requires_grad_(tensor.requires_grad()) : tensor;
}

/// One kind of difference between a file and a module.
struct Mismatches {
  static constexpr int64_t kMostShown = 20;

  template <class... Parts>
  void add(const Parts&... parts) {
    if (++count <= kMostShown) text += str(count == 1 ? "" : ", ", parts...);
  }
  std::string line(const char* heading) const {
    if (count == 0) return "";
    return str("\n  ", heading, ": ", text, count > kMostShown ? str(" and ", count - kMostShown, " more") : "");
  }

  int64_t count = 0;
  std::string text;
};

void check_fits(const Checkpoint& file, const NamedTensors& targets) {
  Mismatches missing, extra, misshapen, mistyped;
  std::set<std::string_view> wanted;
  for (const auto& [name, target] : targets) {
    wanted.insert(name);
    const Tensor* found = file.find(name);
    if (found == nullptr) {
      missing.add(Quoted{name});
    } else if (found->sizes() != target.sizes()) {
      misshapen.add(Quoted{name}, " is ", found->sizes(), " in the file and ", target.sizes(), " here");
    } else if (!canCast(found->scalar_type(), target.scalar_type())) {
      mistyped.add(Quoted{name}, " is ", found->scalar_type(), " in the file and ", target.scalar_type(), " here");
    }
  }
  for (const auto& entry : file.tensors) {
    if (!wanted.contains(entry.first)) extra.add(Quoted{entry.first});
  }
  const std::string report =
      missing.line("missing") + extra.line("extra") + misshapen.line("misshapen") + mistyped.line("wrong type");
  file.check<ValueError>(report.empty(), "it does not fit the module:", report);
}

}  // namespace

NamedTensors entries(const Tensor& tensor) { return {{"0", tensor}}; }

NamedTensors entries(const std::vector<Tensor>& tensors) {
  NamedTensors named;
  for (const Tensor& tensor : tensors) named.emplace_back(std::to_string(named.size()), tensor);
  return named;
}

void write(const NamedTensors& tensors, const std::string& path) {
  io::OutputFile file("save", path);
  io::write_safetensors(file, tensors, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

void write(const NamedTensors& tensors, std::ostream& stream) {
  const Subject subject("save: the stream");
  io::write_safetensors(subject, tensors,
                        [&](std::string_view bytes) { stream.write(bytes.begin(), std::ssize(bytes)); });
  subject.check(!stream.flush().fail(), "cannot write");
}

void read(Tensor& tensor, const Source& source) {
  const Checkpoint file(source, false);
  file.check<ValueError>(file.tensors.size() == 1, "it holds ", file.tensors.size(), " tensors, not one");
  const Tensor& found = file.tensors[0].second;
  file.attempt([&] {
    if (tensor.defined()) {
      tensor.set_data(untracked(found).to(source.device.value_or(tensor.device())));
    } else {
      tensor = placed(found, source.device);
    }
  });
}

void read(std::vector<Tensor>& tensors, const Source& source) {
  const Checkpoint file(source, false);
  std::vector<Tensor> added;
  for (size_t i = 0; i < file.tensors.size(); ++i) {
    const Tensor* found = file.find(std::to_string(i));
    file.check<ValueError>(found != nullptr, "it is not a list, since no tensor is called '", i,
                           "': load it as NamedTensors");
    file.attempt([&] { added.push_back(placed(*found, source.device)); });
  }
  tensors.insert(tensors.end(), added.begin(), added.end());
}

void read(NamedTensors& tensors, const Source& source) {
  Checkpoint file(source, true);
  for (auto& entry : file.tensors) file.attempt([&] { entry.second = placed(entry.second, source.device); });
  tensors = std::move(file.tensors);
}

void read_with(const std::function<void(const NamedTensors&)>& use, const Source& source) {
  Checkpoint file(source, false);
  file.attempt([&] {
    for (auto& entry : file.tensors) entry.second = placed(entry.second, source.device);
    use(file.tensors);
  });
}

void read_into(const NamedTensors& targets, const Source& source) {
  const Checkpoint file(source, true);
  check_fits(file, targets);

  // Whatever can fail comes before the first write.
  const NoGradGuard no_grad;
  std::vector<Tensor> staged;
  for (const auto& [name, target] : targets) {
    check_writable(str(file.label(), ": ", Quoted{name}).c_str(), target, false);
    const Tensor values = untracked(*file.find(name));
    const Device device = source.device.value_or(target.device());
    // A tensor that moves to the CPU takes over its staged values, so they must not be the file's own memory.
    const bool copy = device.is_cpu() && !target.is_cpu();
    file.attempt([&] { staged.push_back(values.to(device, target.scalar_type(), false, copy)); });
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    const Tensor& target = targets[i].second;
    if (staged[i].device() == target.device()) {
      target.copy_(staged[i]);
    } else {
      target.set_data(staged[i]);
    }
  }
}

}  // namespace wick::serialize
