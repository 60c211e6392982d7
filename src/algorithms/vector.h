#pragma once

#include <algorithm>
#include <cassert>
#include <span>
#include <type_traits>

#include "algorithms/host.h"

namespace pave::core {

/// A growable array of plain values. Only `reserve` allocates, so an operation can secure its memory first
/// and then change state with no way left to fail.
template <class T>
class Vector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Vector(const Host& host) : host_(host) {}
  Vector(const Vector&) = delete;
  Vector& operator=(const Vector&) = delete;
  ~Vector() { host_.free_array(items_, capacity_); }

  /// Makes room for `count` items in all.
  [[nodiscard]] Result<> reserve(size_t count, const char* purpose) {
    if (count <= capacity_) return {};
    const size_t capacity = std::max({count, capacity_ * 2, size_t{4}});
    T* items = host_.allocate_array<T>(capacity);
    if (!items) return no_host_memory(purpose, capacity * sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    std::uninitialized_copy_n(items_, size_, items);
    host_.free_array(items_, capacity_);
    items_ = items;
    capacity_ = capacity;
    return {};
  }

  /// Makes it `count` copies of `item`.
  [[nodiscard]] Result<> assign(size_t count, const T& item, const char* purpose) {
    PAVE_TRY(reserve(count, purpose));
    std::uninitialized_fill_n(items_, size_ = count, item);
    return {};
  }

  T& push_back(const T& item) {
    assert(size_ < capacity_);
    return *std::construct_at(items_ + size_++, item);
  }
  void append(std::span<const T> items) {
    assert(items.size() <= capacity_ - size_);
    std::uninitialized_copy_n(items.data(), items.size(), end());
    size_ += items.size();
  }
  T pop_back() { return items_[--size_]; }
  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  /// Both have the same host. Pointers to their items stay valid.
  void swap(Vector& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }

 private:
  T* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  Host host_;
};

}  // namespace pave::core
