#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "wick/core/error.h"
#include "wick/core/small_vector.h"

namespace wick {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;

/// A read-only view of elements that somebody else owns. Pass it by value, and do not keep it.
template <class T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& one) : data_(&one), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* first, const T* last) : data_(first), size_(last - first) {}
  constexpr ArrayRef(const std::initializer_list<T>& list) : ArrayRef(std::data(list), list.size()) {}
  template <class Allocator>
  ArrayRef(const std::vector<T, Allocator>& values) : data_(values.data()), size_(values.size()) {}
  template <size_t N>
  ArrayRef(const SmallVector<T, N>& values) : data_(values.data()), size_(values.size()) {}
  template <size_t N>
  constexpr ArrayRef(const std::array<T, N>& values) : data_(values.data()), size_(N) {}
  template <size_t N>
  constexpr ArrayRef(const T (&values)[N]) : data_(values), size_(N) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr iterator begin() const { return data_; }
  constexpr iterator end() const { return data_ + size_; }
  constexpr iterator cbegin() const { return begin(); }
  constexpr iterator cend() const { return end(); }
  constexpr auto rbegin() const { return std::reverse_iterator(end()); }
  constexpr auto rend() const { return std::reverse_iterator(begin()); }
  constexpr const T& operator[](size_t i) const { return data_[i]; }
  const T& at(size_t i) const {
    WICK_CHECK_INDEX(i < size_, "ArrayRef: index ", i, " is out of range for ", size_, " elements");
    return data_[i];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }
  ArrayRef slice(size_t start, size_t count) const {
    WICK_CHECK_INDEX(start <= size_ && count <= size_ - start, "ArrayRef: cannot take ", count, " elements from ",
                     start, " of ", size_);
    return ArrayRef(data_ + start, count);
  }
  ArrayRef slice(size_t start) const { return slice(start, size_ - start); }
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }

  constexpr bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (data_[i] != other.data_[i]) return false;
    }
    return true;
  }
  friend constexpr bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
  friend std::ostream& operator<<(std::ostream& out, ArrayRef values) {
    out << '[';
    for (size_t i = 0; i < values.size(); ++i) out << (i > 0 ? ", " : "") << values[i];
    return out << ']';
  }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

/// An `ArrayRef` or `nullopt`.
template <class T>
class OptionalArrayRef {
 public:
  constexpr OptionalArrayRef() = default;
  constexpr OptionalArrayRef(nullopt_t) {}
  constexpr OptionalArrayRef(const T& one) : values_(one), present_(true) {}
  constexpr OptionalArrayRef(const std::initializer_list<T>& list) : values_(list), present_(true) {}
  template <class Values>
    requires(!std::is_arithmetic_v<Values> && std::is_convertible_v<const Values&, ArrayRef<T>>)
  constexpr OptionalArrayRef(const Values& values) : values_(values), present_(true) {}
  template <class Values>
  constexpr OptionalArrayRef(const optional<Values>& values)
      : values_(values ? ArrayRef<T>(*values) : ArrayRef<T>()), present_(values.has_value()) {}

  constexpr bool has_value() const { return present_; }
  constexpr explicit operator bool() const { return present_; }
  /// Empty for `nullopt`.
  constexpr ArrayRef<T> operator*() const { return values_; }
  constexpr const ArrayRef<T>* operator->() const { return &values_; }

 private:
  ArrayRef<T> values_;
  bool present_ = false;
};

using IntArrayRef = ArrayRef<int64_t>;
using IntList = IntArrayRef;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;
using DimVector = SmallVector<int64_t, 6>;

inline std::ostream& operator<<(std::ostream& out, const DimVector& values) { return out << IntArrayRef(values); }

}  // namespace wick
