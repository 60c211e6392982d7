#pragma once

#include <pave/allocation.h>

#include <optional>

#include "memory/heaps.h"
#include "memory/resource.h"

namespace pave::core {

class Supplier;

/// A block that allocations lease. It outlives them all, even if the allocator does not.
struct PoolBlock {
  Supplier* supplier = nullptr;
  uint32_t lease_count = 0;  // live or retiring
  uint32_t region = 0;
  Block block;
  /// Covers the whole block, where that is cut into shared buffers.
  Buffer buffer;
  /// When an empty block stops lingering, or a dedicated one retires.
  uint64_t frame = 0;
  uint32_t anchor = 0;
  bool spilled = false;

  // For a dedicated block.
  uint64_t lease_size = 0;
  Object object;

  Link<PoolBlock> link;
};

/// What is to be placed in memory.
struct Request {
  enum class Tiling : uint8_t { linear, optimal, unknown };
  enum class Dedication : uint8_t { none, preferred, required };

  Requirements requirements;
  /// What the allocation will give as its size.
  uint64_t size = 0;
  Placement placement;
  Tiling tiling = Tiling::linear;
  Dedication dedication = Dedication::none;
  /// The lease takes it over, if it succeeds.
  Object object;
  /// Set for a slice of a shared buffer.
  std::optional<BufferUse> shared;
  bool is_staging = false;
  /// For the block, should it get one of its own.
  Particulars particulars;
};

/// The part of a request that differs between those that share a pool.
struct Demand {
  uint64_t size = 0;
  uint64_t needed_size = 0;
  uint64_t alignment = 1;
  Request::Tiling tiling = Request::Tiling::linear;
  Object object;
};

inline Demand demand_of(const Request& request) {
  return {request.size, request.requirements.size, request.requirements.alignment, request.tiling,
          request.object};
}

/// A resource that leases out memory, and so lives until the last lease has come back.
class Supplier : public Resource {
 public:
  virtual void release(const Lease& lease, Release when) = 0;

 protected:
  using Resource::Resource;
  ~Supplier() = default;
};

/// Destroys its buffer and frees its memory, if it still has them, but keeps the struct.
void close_block(Context& context, PoolBlock& block);
void destroy_block(Context& context, PoolBlock* block);

}  // namespace pave::core
