#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include "algorithms/host.h"

namespace pave::core::planner {

/// Owns arrays of fixed size until it is destroyed. A refusal is remembered, so that a caller takes all the
/// arrays that it needs, and then checks once before it touches any.
class Workspace {
 public:
  explicit Workspace(const Host& host) : host_(host) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    while (Header* header = last_) {
      last_ = header->previous;
      host_.free(header, header->bytes, alignof(Header));
    }
  }

  /// Points `array` at `count` value-initialised elements, unless the host refuses.
  template <class T>
  void take(std::span<T>& array, size_t count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(Header));
    if (refused_ != 0) return;
    const bool too_many = count > (SIZE_MAX - sizeof(Header)) / sizeof(T);
    const size_t bytes = too_many ? SIZE_MAX : sizeof(Header) + count * sizeof(T);
    void* memory = too_many ? nullptr : host_.allocate(bytes, alignof(Header));
    if (!memory) {
      refused_ = bytes;
      return;
    }
    last_ = new (memory) Header{last_, bytes};
    array = {reinterpret_cast<T*>(last_ + 1), count};
    std::uninitialized_value_construct(array.begin(), array.end());
  }

  [[nodiscard]] Result<> check() const {
    if (refused_ != 0) return no_host_memory("a plan", refused_);
    return {};
  }

  [[nodiscard]] const Host& host() const { return host_; }

 private:
  struct alignas(16) Header {
    Header* previous;
    size_t bytes;
  };

  Host host_;
  Header* last_ = nullptr;
  size_t refused_ = 0;
};

}  // namespace pave::core::planner
