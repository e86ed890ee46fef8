#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <new>
#include <utility>

namespace wick {

/// A vector that holds its first `N` elements in place.
template <class T, size_t N>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() {}  // NOLINT(modernize-use-equals-default): `{}` must not clear the buffer
  explicit SmallVector(size_t count, const T& value = T()) { resize(count, value); }
  template <std::input_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    append(first, last);
  }
  SmallVector(std::initializer_list<T> values) { append(values.begin(), values.end()); }
  template <class Range>
    requires std::is_convertible_v<decltype(std::declval<const Range&>().data()), const T*>
  SmallVector(const Range& values) {
    append(values.begin(), values.end());
  }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(SmallVector other) noexcept {
    discard();
    take(other);
    return *this;
  }
  ~SmallVector() { discard(); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) { emplace_back(std::move(value)); }
  /// With no arguments, a trivial element is left uninitialised.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    T* slot = data_ + size_;
    if constexpr (sizeof...(arguments) == 0) {
      new (slot) T;
    } else {
      new (slot) T(std::forward<Arguments>(arguments)...);
    }
    ++size_;
    return *slot;
  }
  void pop_back() { data_[--size_].~T(); }
  void clear() {
    while (size_ > 0) pop_back();
  }
  void resize(size_t count, const T& value = T()) {
    while (size_ > count) pop_back();
    while (size_ < count) emplace_back(value);
  }
  template <class Iterator>
  void append(Iterator first, Iterator last) {
    for (; first != last; ++first) emplace_back(*first);
  }
  void insert(const T* position, T value) {
    const size_t at = position - data_;
    push_back(std::move(value));
    for (size_t i = size_ - 1; i > at; --i) std::swap(data_[i], data_[i - 1]);
  }
  void erase(const T* position) {
    for (size_t i = position - data_; i + 1 < size_; ++i) data_[i] = std::move(data_[i + 1]);
    pop_back();
  }

 private:
  T* buffer() { return reinterpret_cast<T*>(buffer_); }
  [[gnu::noinline]] void grow() {
    T* larger = static_cast<T*>(::operator new(2 * sizeof(T) * capacity_));
    const unsigned size = size_, capacity = capacity_;
    for (size_t i = 0; i < size; ++i) new (larger + i) T(std::move(data_[i]));
    discard();
    data_ = larger;
    size_ = size;
    capacity_ = 2 * capacity;
  }
  void discard() {
    clear();
    if (capacity_ > N) ::operator delete(data_);
  }
  void take(SmallVector& other) {
    size_ = other.size_;
    capacity_ = std::exchange(other.capacity_, N);
    data_ = capacity_ > N ? std::exchange(other.data_, other.buffer()) : buffer();
    if (capacity_ > N) other.size_ = 0;
    for (size_t i = 0; i < other.size_; ++i) new (data_ + i) T(std::move(other.data_[i]));
    other.clear();
  }

  T* data_ = buffer();
  unsigned size_ = 0;
  unsigned capacity_ = N;
  alignas(T) std::byte buffer_[N * sizeof(T)];
};

}  // namespace wick
