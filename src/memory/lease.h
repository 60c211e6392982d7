#pragma once

#include "memory/supplier.h"

namespace pave::core {

[[nodiscard]] const MemoryType& type_of(const Lease& lease);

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

/// Whole atoms, counted from the start of the block, and no further than its end. A lease is padded to them.
[[nodiscard]] MemoryRange in_atoms(const Lease& lease, ByteRange range);

/// Flushes or invalidates a range of a mapped lease that has been checked.
[[nodiscard]] Result<> sync(const Lease& lease, ByteRange range, Sync direction);

}  // namespace pave::core
