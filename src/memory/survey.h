#pragma once

#include <pave/options.h>

#include "memory/heaps.h"

namespace pave::core {

/// Hears where one resource's memory lies, under its lock.
class Survey {
 public:
  enum class State : uint8_t { live, retiring, lingering };

  struct Range {
    uint64_t block = 0;  // its id
    ByteRange bytes;
    State state = State::live;
    ObjectKind kind = ObjectKind::none;
    Category category = 0;
    const char* name = "";
    /// It is a slice of an arena, which can be shown as one with its neighbours.
    bool is_slice = false;
  };
  /// A granule that is backed.
  struct Page {
    ByteRange bytes;
    uint64_t block = 0;
    uint64_t block_offset = 0;
    uint64_t used = 0;
    State state = State::live;
  };

  /// Each byte that it holds comes once, by one of these two: as a block of its own, or as part of chunks.
  virtual void block(const Block& block) = 0;
  virtual void backing(uint32_t type, uint64_t size) = 0;

  /// Whether it wants the rest, which take time in proportion to the number of allocations.
  [[nodiscard]] virtual bool is_detailed() const { return false; }
  virtual void range(const Range& /*range*/) {}
  virtual void arena(Backing /*backing*/) {}
  virtual void reservation(uint64_t /*size*/, uint64_t /*granule*/) {}
  /// In order of offset.
  virtual void page(const Page& /*page*/) {}
  virtual void fail(const Error& /*error*/) {}

  /// A block that is all one thing.
  void whole_block(const Block& own, State state) {
    block(own);
    range({own.id, {0, own.size}, state});
  }

 protected:
  ~Survey() = default;
};

}  // namespace pave::core
