#pragma once

#include "memory/supplier.h"

namespace pave::core {

/// What only some allocations have. The name follows it in memory.
struct Label {
  void* user;
  /// Where its own object is mapped, on an API that maps those.
  std::byte* data;
  size_t bytes;
};

[[nodiscard]] inline uint64_t size_of(const Lease& lease) {
  return lease.is_dedicated() ? lease.block->lease_size : lease.size;
}

/// Null unless it is mapped.
[[nodiscard]] inline std::byte* data_of(const Lease& lease) {
  const Memory& memory = lease.block->block.memory;
  if (std::byte* block = lease.block->buffer.data ? lease.block->buffer.data : memory.data)
    return block + lease.offset;
  return lease.label && memory.handle != 0 ? lease.label->data : nullptr;
}

/// Replaces the lease's label, which the allocation frees. It copies the name, which may be null.
[[nodiscard]] Result<> set_label(Lease& lease, const char* name, void* user, std::byte* data = nullptr);

/// Flushes or invalidates a range of a mapped lease that has been checked.
[[nodiscard]] Result<> sync(const Lease& lease, ByteRange range, Sync direction);

}  // namespace pave::core
