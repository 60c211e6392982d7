#pragma once

#include <utility>

namespace pave {

template <class Api>
class BasicAllocator;

namespace core {

class Context;

/// What arrays, bins and streamers have in common: each is made of several resources, and dropping it
/// releases them all by the frame model. `T` comes with a function `destroy(T*, bool now)`.
template <class T>
class Holder {
 public:
  Holder(Holder&& other) noexcept : held_(std::exchange(other.held_, nullptr)) {}
  Holder& operator=(Holder&& other) noexcept {
    Holder old(std::move(other));
    std::swap(held_, old.held_);
    return *this;
  }
  ~Holder() { reset(); }

  /// False for a default-constructed, moved-from or reset handle, whose calls fail and whose queries give 0.
  explicit operator bool() const { return held_ != nullptr; }

  /// Releases it as the destructor does: its memory goes back once the current frame has retired.
  void reset() {
    if (held_) destroy(std::exchange(held_, nullptr), false);
  }
  /// Releases it without waiting for a frame. The GPU must have finished with it.
  void reset_now() {
    if (held_) destroy(std::exchange(held_, nullptr), true);
  }

 protected:
  explicit Holder(T* held = nullptr) : held_(held) {}
  [[nodiscard]] T* get() const { return held_; }

 private:
  T* held_;
};

}  // namespace core
}  // namespace pave
