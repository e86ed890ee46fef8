// PyTorch's checkpoints: a zip archive of one folder, where data.pkl describes tensors over the storages in data/.
#include <algorithm>
#include <bit>
#include <map>

#include "core/header.h"
#include "core/shape.h"
#include "io/archive.h"
#include "io/formats.h"
#include "io/pickle.h"
#include "wick/factories.h"

namespace wick::io {
namespace {

using Value = Pickle::Value;

constexpr int kDeepest = 32;
constexpr size_t kLongestStorageKey = 255;
/// What each visit to a value is counted as. It bounds the time and memory that shared containers can take.
constexpr uint64_t kValueCost = 1024;

constexpr ElementFormat kStorages[] = {{"BoolStorage", kBool},
                                       {"ByteStorage", kByte},
                                       {"CharStorage", kChar},
                                       {"ShortStorage", kShort},
                                       {"IntStorage", kInt},
                                       {"LongStorage", kLong},
                                       {"HalfStorage", kHalf},
                                       {"BFloat16Storage", kBFloat16},
                                       {"FloatStorage", kFloat},
                                       {"DoubleStorage", kDouble},
                                       {"ComplexFloatStorage", kComplexFloat},
                                       {"ComplexDoubleStorage", kComplexDouble}};

bool calls(const Value& value, std::string_view module, std::string_view name) {
  return value.kind == Value::kCall && value.module == module && value.text == name;
}

/// Walks the pickle, and names each tensor by the keys and positions that lead to it.
class Collector {
 public:
  Collector(Archive& archive, std::string folder) : archive_(archive), folder_(std::move(folder)) {
    if (const auto index = archive.find(folder_ + "byteorder")) big_endian_ = contents(*index) == "big";
  }

  NamedTensors collect(uint64_t pickle_index) {
    const std::string bytes = contents(pickle_index);
    const Pickle pickle(archive_, bytes);
    visit(pickle.root(), 0);
    return std::move(tensors_);
  }

 private:
  std::string contents(uint64_t index) {
    Archive::Entry entry(archive_, index);
    entry.check<ValueError>(entry.remaining() <= kLargestIndex, "its ", entry.remaining(),
                            " bytes are over the limit of ", kLargestIndex);
    return entry.read(entry.remaining(), "entry");
  }

  void expect(bool condition, const char* what) const {
    archive_.check<ValueError>(condition, "the pickle is corrupt at ", Quoted{name_}, ": expected ", what);
  }
  const Value& item(const Value& list, size_t position, Value::Kind kind, const char* what) const {
    expect(list.kind == Value::kList && position < list.items.size() && list.items[position]->kind == kind, what);
    return *list.items[position];
  }
  DimVector dims(const Value& list) const {
    expect(list.items.size() <= TensorImpl::kMaxRank, "fewer dims");
    DimVector numbers;
    for (size_t d = 0; d < list.items.size(); ++d) numbers.push_back(item(list, d, Value::kInteger, "integers").number);
    return numbers;
  }

  void visit(const Value& value, int depth) {
    archive_.check<ValueError>(depth <= kDeepest, "the values at ", Quoted{name_}, " nest more than ", kDeepest,
                               " deep, or form a cycle");
    archive_.spend(kValueCost + name_.size());
    const auto add = [&](Tensor tensor) { tensors_.emplace_back(depth == 0 ? "0" : name_, std::move(tensor)); };
    switch (value.kind) {
      case Value::kNone:
      case Value::kText:
      case Value::kGlobal:
        return;
      case Value::kBoolean:
      case Value::kInteger:
        return add(scalar_tensor(value.number, value.kind == Value::kBoolean ? kBool : kLong));
      case Value::kReal:
        return add(scalar_tensor(std::bit_cast<double>(value.number), kDouble));
      case Value::kList:
        for (size_t i = 0; i < value.items.size(); ++i) descend(std::to_string(i), *value.items[i], depth);
        return;
      case Value::kDict:
        return visit_dict(value, depth, false);
      case Value::kExternal:
        return expect(false, "a tensor around the storage");
      case Value::kCall:
        break;
    }
    if (calls(value, "collections", "OrderedDict") && value.arguments->items.empty()) {
      visit_dict(value, depth, false);
    } else if (value.module.starts_with("__torch__") && value.state != nullptr && value.state->kind == Value::kDict) {
      visit_dict(*value.state, depth, true);
    } else {
      const bool parameter = calls(value, "torch._utils", "_rebuild_parameter");
      const Value& call = parameter ? item(*value.arguments, 0, Value::kCall, "a parameter's tensor") : value;
      Tensor tensor = rebuild(call);
      const bool requires_grad =
          item(*value.arguments, parameter ? 1 : 4, Value::kBoolean, "requires_grad").number != 0;
      if (requires_grad && isDifferentiableType(tensor.scalar_type())) tensor.requires_grad_();
      add(std::move(tensor));
    }
  }

  /// The attributes of a libtorch module include flags such as `training`, which are no part of its state.
  void visit_dict(const Value& dict, int depth, bool attributes) {
    expect(dict.items.size() % 2 == 0, "a value for each key");
    for (size_t i = 0; i < dict.items.size(); i += 2) {
      const Value &key = *dict.items[i], &value = *dict.items[i + 1];
      expect(key.kind == Value::kText || key.kind == Value::kInteger, "strings or integers as keys");
      if (attributes && value.kind != Value::kCall) {
        archive_.check<NotImplementedError>(key.text != "pytorch_version",
                                            "it holds an optimizer from libtorch, which wick does not read");
        archive_.spend(kValueCost);
      } else {
        descend(key.kind == Value::kText ? key.text : std::string_view(std::to_string(key.number)), value, depth);
      }
    }
  }

  void descend(std::string_view key, const Value& value, int depth) {
    const size_t length = name_.size();
    archive_.spend(key.size());
    name_.append(depth == 0 ? "" : ".").append(key);
    visit(value, depth + 1);
    name_.resize(length);
  }

  /// The arguments are a storage, an offset, sizes, strides, `requires_grad`, hooks and perhaps flags.
  Tensor rebuild(const Value& call) {
    archive_.check<TypeError>(calls(call, "torch._utils", "_rebuild_tensor_v2"), "the value at ", Quoted{name_},
                              " is made by ", Quoted{call.text}, " from ", Quoted{call.module},
                              ", and wick runs no code from a file: save a state_dict() of dense tensors");
    const Value& arguments = *call.arguments;
    const Tensor& elements = storage(*item(arguments, 0, Value::kExternal, "a storage").arguments);
    const int64_t offset = item(arguments, 1, Value::kInteger, "an offset").number;
    const DimVector sizes = dims(item(arguments, 2, Value::kList, "sizes"));
    DimVector strides = dims(item(arguments, 3, Value::kList, "strides"));
    const char* label = archive_.label();
    const int64_t span = checked_span(label, sizes, strides);
    const size_t bytes = checked_bytes(label, checked_numel(label, sizes), elements.scalar_type());
    archive_.check<ValueError>(span == 0 || (offset >= 0 && offset <= elements.numel() - span), Quoted{name_},
                               " with sizes ", IntArrayRef(sizes), ", strides ", IntArrayRef(strides), " and offset ",
                               offset, " lies outside its storage of ", elements.numel(), " elements");
    // A stride that is never stepped over has not been checked, and could overflow later.
    for (int64_t& stride : strides) stride = std::min(stride, elements.numel());
    Tensor tensor = span == 0 ? empty(sizes, elements.scalar_type()) : restride(elements, sizes, strides, offset);

    if (arguments.items.size() <= 6) return tensor;
    const std::vector<const Value*>& flags = item(arguments, 6, Value::kDict, "flags").items;
    for (size_t i = 0; i < flags.size(); i += 2) {
      expect(i < 4 && (flags[i]->text == "conj" || flags[i]->text == "neg") && tensor.scalar_type() != kBool,
             "the flags conj and neg");
      archive_.spend(bytes);
      if (flags[i + 1]->number != 0) tensor = flags[i]->text == "neg" ? tensor.neg() : tensor.conj_physical();
    }
    return tensor;
  }

  /// `id` is "storage", a type, a key, a device and a size. Tensors that shared a storage share it again.
  const Tensor& storage(const Value& id) {
    const std::string_view type = item(id, 1, Value::kGlobal, "a storage's type").text;
    const std::string_view key = item(id, 2, Value::kText, "a storage's key").text;
    const int64_t size = item(id, 4, Value::kInteger, "a storage's size").number;
    const ElementFormat* format = std::ranges::find(kStorages, type, &ElementFormat::code);
    archive_.check<TypeError>(format != std::end(kStorages), "wick has no type for ", Quoted{type});
    expect(key.size() <= kLongestStorageKey, "a shorter key");

    Tensor& elements = storages_[key];
    if (!elements.defined()) {
      const auto index = archive_.find(str(folder_, "data/", key));
      archive_.check<ValueError>(index.has_value(), "the storage of ", Quoted{name_}, " is missing");
      Archive::Entry entry(archive_, *index);
      elements = read_elements(entry, {size}, *format, big_endian_);
      entry.check<ValueError>(entry.remaining() == 0, entry.remaining(), " bytes follow the storage");
    }
    expect(elements.scalar_type() == format->stored, "one type for a storage");
    return elements;
  }

  Archive& archive_;
  std::string folder_, name_;
  bool big_endian_ = false;
  std::map<std::string_view, Tensor> storages_;
  NamedTensors tensors_;
};

}  // namespace

optional<NamedTensors> read_torch(Archive& archive) {
  if (archive.entry_count() == 0) return nullopt;
  const std::string_view first = archive.name(0);
  const std::string folder(first.substr(0, first.find('/') + 1));
  const auto pickle = archive.find(folder + "data.pkl");
  if (!pickle) return nullopt;
  return Collector(archive, folder).collect(*pickle);
}

}  // namespace wick::io
