#pragma once

#include <pave/arena.h>

#include <cstring>

#include "gpu/failure.h"

namespace pave::tool {

/// A counter that shaders add to and the host reads.
template <class Harness>
class Tally {
 public:
  explicit Tally(typename Harness::Allocator& allocator)
      : arena_(unwrap(allocator.create_arena(
            {.capacity = 256, .usage = Harness::writable, .intent = Intent::readback}))),
        slice_(unwrap(arena_.allocate(sizeof(uint32_t)))) {
    clear();
  }

  [[nodiscard]] const typename Harness::Slice& slice() const { return slice_; }

  // No work that adds to it may be in flight.
  void clear() { std::memset(slice_.data, 0, slice_.size); }
  [[nodiscard]] uint32_t read() const {
    unwrap(slice_.invalidate());
    uint32_t count = 0;
    std::memcpy(&count, slice_.data, sizeof count);
    return count;
  }

 private:
  BasicArena<typename Harness::Api> arena_;
  typename Harness::Slice slice_;
};

}  // namespace pave::tool
