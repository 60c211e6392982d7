#pragma once

namespace pave::core {

template <class T>
struct Link {
  T* previous = nullptr;
  T* next = nullptr;
};

/// An intrusive list: joining or leaving one never allocates, so it cannot fail.
template <class T, Link<T> T::* link = &T::link>
class List {
 public:
  List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  [[nodiscard]] bool empty() const { return first_ == nullptr; }
  [[nodiscard]] T* front() const { return first_; }
  [[nodiscard]] T* back() const { return last_; }
  [[nodiscard]] static T* next(const T* item) { return (item->*link).next; }

  void push_back(T* item) {
    item->*link = {last_, nullptr};
    (last_ ? (last_->*link).next : first_) = item;
    last_ = item;
  }

  void push_front(T* item) {
    item->*link = {nullptr, first_};
    (first_ ? (first_->*link).previous : last_) = item;
    first_ = item;
  }

  /// Moves all of the other's items to the back.
  void splice(List& other) {
    if (other.empty()) return;
    (other.first_->*link).previous = last_;
    (last_ ? (last_->*link).next : first_) = other.first_;
    last_ = other.last_;
    other.first_ = other.last_ = nullptr;
  }

  void remove(T* item) {
    const auto [before, after] = item->*link;
    (before ? (before->*link).next : first_) = after;
    (after ? (after->*link).previous : last_) = before;
  }

  /// Null when empty.
  T* pop_front() {
    T* item = first_;
    if (item) remove(item);
    return item;
  }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

}  // namespace pave::core
