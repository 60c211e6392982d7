#pragma once

#include "memory/supplier.h"

namespace pave::core {

[[nodiscard]] inline uint64_t size_of(const Lease& lease) {
  return lease.padded_size != 0 ? lease.size : lease.block->lease_size;
}

/// Null unless it is mapped.
[[nodiscard]] inline std::byte* data_of(const Lease& lease) {
  std::byte* block = lease.block->buffer.data ? lease.block->buffer.data : lease.block->block.memory.data;
  return block ? block + lease.offset : nullptr;
}

/// Copies the name, which may be null. The allocation that gets the label frees it.
[[nodiscard]] Result<Label*> create_label(const Context& context, const char* name, void* user);

/// Flushes or invalidates a range of a mapped lease that has been checked.
[[nodiscard]] Result<> sync(const Lease& lease, ByteRange range, Sync direction);

}  // namespace pave::core
