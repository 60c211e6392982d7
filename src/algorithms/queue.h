#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <type_traits>

#include "algorithms/host.h"

namespace pave::core {

/// A first-in, first-out queue of plain values. An item keeps its position, counted from the first push ever,
/// for as long as it is queued. Only `reserve_more` allocates.
template <class T>
class Queue {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Queue(const Host& host) : host_(host) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { host_.free_array(items_, capacity_); }

  [[nodiscard]] Result<> reserve_more(size_t count, const char* purpose) {
    const size_t needed = size() + count;
    if (needed <= capacity_) return {};
    const size_t capacity = std::bit_ceil(std::max(needed, size_t{16}));
    T* items = host_.allocate_array<T>(capacity);
    if (!items) return no_host_memory(purpose, capacity * sizeof(T));
    for (uint64_t at = head_; at != tail_; ++at)
      std::construct_at(items + (at & (capacity - 1)), (*this)[at]);
    host_.free_array(items_, capacity_);
    items_ = items;
    capacity_ = capacity;
    return {};
  }

  /// Returns the item's position.
  uint64_t push(const T& item) {
    assert(tail_ - head_ < capacity_);
    std::construct_at(&(*this)[tail_], item);
    return tail_++;
  }
  void pop() { ++head_; }
  T pop_back() { return (*this)[--tail_]; }

  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] bool is_full() const { return size() == capacity_; }
  [[nodiscard]] size_t size() const { return static_cast<size_t>(tail_ - head_); }
  [[nodiscard]] uint64_t head() const { return head_; }
  [[nodiscard]] uint64_t tail() const { return tail_; }
  T& front() { return (*this)[head_]; }
  T& operator[](uint64_t position) { return items_[position & (capacity_ - 1)]; }
  const T& operator[](uint64_t position) const { return items_[position & (capacity_ - 1)]; }

 private:
  T* items_ = nullptr;
  size_t capacity_ = 0;
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
  Host host_;
};

}  // namespace pave::core
