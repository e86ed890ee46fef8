// The reader and writer of each format. Readers trust nothing in a file, and return CPU tensors.
#pragma once

#include "io/file.h"
#include "wick/core/function_ref.h"
#include "wick/serialize.h"

namespace wick::io {

/// The most bytes of JSON or pickle that may describe the tensors of a file.
inline constexpr uint64_t kLargestIndex = uint64_t{32} << 20;
inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// A scalar type as some format spells it.
struct ElementFormat {
  std::string_view code;
  ScalarType stored;
  /// For an unsigned type that wick lacks, a signed one that holds all its values.
  optional<ScalarType> widened = nullopt;
};

/// The next elements of `input`, in a new contiguous tensor.
Tensor read_elements(Input& input, IntArrayRef shape, const ElementFormat& format, bool big_endian = false);
Tensor read_npy(Input& input);

/// If `mapping` is not null it owns the bytes of `input`, and tensors use them in place where they can.
NamedTensors read_safetensors(InputBytes& input, const std::shared_ptr<char>& mapping);
/// Checks everything before its first call to `write`.
void write_safetensors(const Subject& subject, const NamedTensors& tensors, FunctionRef<void(std::string_view)> write);

class Archive;
NamedTensors read_npz(Archive& archive);
/// What Python's `torch.save` and libtorch's `torch::save` write. Null if the archive is something else.
optional<NamedTensors> read_torch(Archive& archive);

}  // namespace wick::io
