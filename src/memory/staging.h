#pragma once

#include "memory/context.h"
#include "memory/lease.h"

namespace pave::core {

/// Large enough for a copy to run at full speed, and small enough to pack into blocks.
inline constexpr uint64_t staging_piece_size = 4_MiB;
/// Copies are fastest from a cache line.
inline constexpr uint64_t staging_alignment = 64;

/// A mapped slice of a buffer that any queue can copy to or from. `writer` is the command list that will
/// write it, if it goes to the host. The caller holds no resource's lock.
[[nodiscard]] Result<Lease> lease_staging(Context& context, uint64_t size, Direction direction,
                                          Handle writer = 0, uint64_t alignment = staging_alignment);

/// Such a slice, owned. Drop it in the frame in which its copy is recorded, or later.
class Staging : public Allocation {
 public:
  using Allocation::Allocation;

  [[nodiscard]] static Result<Staging> create(Context& context, uint64_t size, Direction direction,
                                              Handle writer = 0) {
    return lease_staging(context, size, direction, writer).transform([](const Lease& lease) {
      return Staging(lease);
    });
  }

  /// It starts at `memory_offset()` of this.
  [[nodiscard]] Handle buffer() const { return object_handle(); }
};

}  // namespace pave::core
