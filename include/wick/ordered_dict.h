#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "wick/core/error.h"

namespace wick {

/// A map that keeps its items in the order of insertion.
template <class Key, class Value>
class OrderedDict {
 public:
  class Item {
   public:
    Item(Key key, Value value) : pair_(std::move(key), std::move(value)) {}
    const Key& key() const noexcept { return pair_.first; }
    Value& value() noexcept { return pair_.second; }
    const Value& value() const noexcept { return pair_.second; }
    Value& operator*() { return value(); }
    const Value& operator*() const { return value(); }
    Value* operator->() { return &value(); }
    const Value* operator->() const { return &value(); }
    const std::pair<Key, Value>& pair() const noexcept { return pair_; }

   private:
    std::pair<Key, Value> pair_;
  };
  using Iterator = typename std::vector<Item>::iterator;
  using ConstIterator = typename std::vector<Item>::const_iterator;

  /// `key_description` is what error messages call a key.
  explicit OrderedDict(std::string key_description = "Key") : key_description_(std::move(key_description)) {}
  OrderedDict(std::initializer_list<Item> items) : OrderedDict() {
    for (const Item& item : items) insert(item.key(), item.value());
  }

  const std::string& key_description() const noexcept { return key_description_; }
  size_t size() const noexcept { return items_.size(); }
  bool is_empty() const noexcept { return items_.empty(); }
  void reserve(size_t capacity) { items_.reserve(capacity); }

  Iterator begin() { return items_.begin(); }
  Iterator end() { return items_.end(); }
  ConstIterator begin() const { return items_.begin(); }
  ConstIterator end() const { return items_.end(); }
  Item& front() { return (*this)[0]; }
  Item& back() { return (*this)[size() - 1]; }
  const Item& front() const { return (*this)[0]; }
  const Item& back() const { return (*this)[size() - 1]; }
  Item& operator[](size_t index) { return items_[checked(index)]; }
  const Item& operator[](size_t index) const { return items_[checked(index)]; }

  /// Throws if `key` is missing.
  Value& operator[](const Key& key) { return items_[position_of(key)].value(); }
  const Value& operator[](const Key& key) const { return items_[position_of(key)].value(); }
  bool contains(const Key& key) const noexcept { return positions_.contains(key); }
  /// Null if `key` is missing.
  Value* find(const Key& key) { return contains(key) ? &(*this)[key] : nullptr; }
  const Value* find(const Key& key) const { return contains(key) ? &(*this)[key] : nullptr; }

  /// Throws if `key` is there already.
  Value& insert(Key key, Value value) {
    WICK_CHECK(!contains(key), key_description_, " '", key, "' already defined");
    items_.emplace_back(key, std::move(value));
    positions_.emplace(std::move(key), size() - 1);
    return items_.back().value();
  }
  void update(const OrderedDict& other) {
    for (const Item& item : other) insert(item.key(), item.value());
  }
  void erase(const Key& key) {
    const size_t erased = position_of(key);
    positions_.erase(key);
    items_.erase(begin() + erased);
    for (auto& entry : positions_) entry.second -= entry.second > erased;
  }
  void clear() {
    positions_.clear();
    items_.clear();
  }

  const std::vector<Item>& items() const noexcept { return items_; }
  std::vector<Key> keys() const { return collect<Key>(&Item::key); }
  std::vector<Value> values() const { return collect<Value>(&Item::value); }
  std::vector<std::pair<Key, Value>> pairs() const { return collect<std::pair<Key, Value>>(&Item::pair); }

  friend bool operator==(const OrderedDict& a, const OrderedDict& b) { return a.pairs() == b.pairs(); }

 private:
  size_t checked(size_t index) const {
    WICK_CHECK_INDEX(index < size(), "OrderedDict: index ", index, " is out of range for ", size(), " items");
    return index;
  }
  size_t position_of(const Key& key) const {
    const auto found = positions_.find(key);
    WICK_CHECK(found != positions_.end(), key_description_, " '", key, "' is not defined");
    return found->second;
  }
  template <class Part>
  std::vector<Part> collect(const Part& (Item::*part)() const noexcept) const {
    std::vector<Part> parts;
    parts.reserve(size());
    for (const Item& item : items_) parts.push_back((item.*part)());
    return parts;
  }

  std::unordered_map<Key, size_t> positions_;
  std::vector<Item> items_;
  std::string key_description_;
};

}  // namespace wick
