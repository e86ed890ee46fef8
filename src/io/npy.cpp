// NumPy's format: a magic string, a version, a header's length, the header as a Python dict, and then the elements.
#include "wick/io/npy.h"

#include <algorithm>
#include <charconv>

#include "core/shape.h"
#include "io/formats.h"
#include "kernel/view.h"

namespace wick {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = io::kNpyMagic;
/// All that version 1 can hold. Only structured types, which wick lacks, need more.
constexpr size_t kLargestHeader = 65535;
constexpr size_t kAlignment = 64;

using Format = io::ElementFormat;
constexpr Format kFormats[] = {{"b1", kBool},      {"u1", kByte},         {"i1", kChar},           {"i2", kShort},
                               {"i4", kInt},       {"i8", kLong},         {"f2", kHalf},           {"f4", kFloat},
                               {"f8", kDouble},    {"c8", kComplexFloat}, {"c16", kComplexDouble}, {"u2", kShort, kInt},
                               {"u4", kInt, kLong}};

struct Header {
  Format format = {};
  bool big_endian = false;
  bool fortran_order = false;
  DimVector shape;
};

/// Reads the few Python literals that a header is made of.
class HeaderParser {
 public:
  HeaderParser(const io::Subject& file, std::string_view text) : file_(file), text_(text) {}

  Header parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    sequence("{", "}", [&] {
      const std::string_view key = quoted();
      expect(std::erase(missing, key) == 1, "'descr', 'fortran_order' and 'shape', once each");
      expect(take(":"), "':'");
      if (key == "descr") {
        type();
      } else if (key == "shape") {
        sequence("(", ")", [&] { header_.shape.push_back(size()); });
      } else {
        header_.fortran_order = take("True");
        expect(header_.fortran_order || take("False"), "True or False");
      }
    });
    if (!missing.empty()) expect(false, str("the key '", missing[0], "'"));
    skip_spaces();
    expect(at_ == text_.size(), "the end");
    return header_;
  }

 private:
  void expect(bool found, std::string_view what) const {
    file_.check<ValueError>(found, "the header is corrupt at character ", at_, ": expected ", what);
  }
  void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }
  bool take(std::string_view token) {
    skip_spaces();
    const bool found = text_.substr(at_).starts_with(token);
    if (found) at_ += token.size();
    return found;
  }

  template <class Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(take(open), str('\'', open, '\''));
    for (bool separated = true; !take(close); separated = take(",")) {
      expect(separated, str("',' or '", close, '\''));
      item();
    }
  }

  std::string_view quoted() {
    expect(take("'") || take("\""), "a string");
    const size_t end = text_.find(text_[at_ - 1], at_);
    expect(end != std::string_view::npos, "a closing quote");
    const size_t start = std::exchange(at_, end + 1);
    return text_.substr(start, end - start);
  }

  int64_t size() {
    skip_spaces();
    int64_t value = 0;
    const auto parsed = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    expect(parsed.ec == std::errc() && value >= 0, "a size from 0 to 2^63 - 1");
    at_ = parsed.ptr - text_.data();
    take("L");  // as Python 2 wrote
    return value;
  }

  void type() {
    file_.check<TypeError>(!take("["), "structured types are not supported");
    const std::string_view name = quoted();
    const std::string_view code = name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0);
    const Format* format = std::ranges::find(kFormats, code, &Format::code);
    file_.check<TypeError>(format != std::end(kFormats), "wick has no type for NumPy's '", name.substr(0, 32), '\'');
    header_.format = *format;
    header_.big_endian = name.starts_with('>');
  }

  const io::Subject& file_;
  std::string_view text_;
  size_t at_ = 0;
  Header header_;
};

Header read_header(io::Input& file) {
  file.check<ValueError>(file.read(kMagic.size(), "magic string") == kMagic, "it is not a .npy file");
  uint8_t version[2];
  file.read(version, sizeof version, "version");
  file.check<ValueError>(version[0] >= 1 && version[0] <= 3 && version[1] == 0, "version ", int{version[0]}, '.',
                         int{version[1]}, " is not 1.0, 2.0 or 3.0");
  uint32_t length = 0;
  file.read(&length, version[0] == 1 ? 2 : 4, "header's length");
  file.check<ValueError>(length <= kLargestHeader, "a header of ", length, " bytes is over the limit of ",
                         kLargestHeader);
  return HeaderParser(file, file.read(length, "header")).parse();
}

/// Everything before the elements, in version 1: the shape of a tensor is too short to need a later one.
std::string preamble(ScalarType type, IntArrayRef shape) {
  const Format* format = std::ranges::find(kFormats, type, &Format::stored);
  WICK_CHECK_TYPE(format != std::end(kFormats), "save_npy: NumPy has no type for ", type, ", so convert it to Float");
  std::string sizes;
  for (const int64_t size : shape) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  std::string header = str("{'descr': '", elementSize(type) == 1 ? '|' : '<', format->code,
                           "', 'fortran_order': False, 'shape': (", sizes, shape.size() == 1 ? "," : "", "), }");
  header.append(kAlignment - 1 - (kMagic.size() + 4 + header.size()) % kAlignment, ' ') += '\n';
  return str(kMagic, '\1', '\0', static_cast<char>(header.size()), static_cast<char>(header.size() >> 8), header);
}

}  // namespace

Tensor io::read_elements(Input& input, IntArrayRef shape, const ElementFormat& format, bool big_endian) {
  const ScalarType type = format.stored;
  const size_t bytes = checked_bytes(input.label(), checked_numel(input.label(), shape), type);
  input.expect(bytes, "data");
  Tensor tensor = allocate(input.label(), shape, type, kCPU);
  char* data = kernel::initialise(tensor).data;
  input.read(data, bytes, "data");

  if (type == kBool) std::transform(data, data + bytes, data, [](char byte) { return byte != 0; });
  if (big_endian) {
    const size_t width = elementSize(toRealValueType(type));
    for (size_t at = 0; at < bytes; at += width) std::reverse(data + at, data + at + width);
  }
  return format.widened ? tensor.to(*format.widened).bitwise_and((int64_t{1} << 8 * elementSize(type)) - 1) : tensor;
}

Tensor io::read_npy(Input& input) {
  Header header = read_header(input);
  // A file in Fortran order holds the transpose.
  if (header.fortran_order) std::ranges::reverse(header.shape);
  const Tensor tensor = read_elements(input, header.shape, header.format, header.big_endian);
  return header.fortran_order ? tensor.numpy_T().clone(MemoryFormat::Contiguous) : tensor;
}

Tensor load_npy(const std::string& path) {
  io::InputFile file("load_npy", path);
  return io::read_npy(file);
}

void save_npy(const Tensor& tensor, const std::string& path) {
  check_defined("save_npy", tensor);
  const std::string start = preamble(tensor.scalar_type(), tensor.sizes());
  const Tensor values = untracked(tensor).cpu().contiguous();
  io::OutputFile file("save_npy", path);
  file.write(start);
  file.write(kernel::read(values).data, values.nbytes());
  file.commit();
}

}  // namespace wick
