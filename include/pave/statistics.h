#pragma once

#include <cstdint>

namespace pave {

/// Where the memory of a sparse buffer, an arena, a ring, a pool, a heap or a whole allocator went. The first
/// six add up to `held_bytes`.
struct Statistics {
  uint64_t live_bytes = 0;       ///< Committed, or in slices or allocations, as asked for.
  uint64_t padding_bytes = 0;    ///< What the device's rules and size classes added to live allocations.
  uint64_t free_bytes = 0;       ///< The gaps between them, in blocks and granules that are in use.
  uint64_t retiring_bytes = 0;   ///< Released, and waiting for the GPU or for an unbind.
  uint64_t lingering_bytes = 0;  ///< Empty granules or blocks, kept a few frames for reuse.
  uint64_t spare_bytes = 0;  ///< The parts of chunks that back no granule: a buffer's only if it is capped.
  uint64_t held_bytes = 0;   ///< The device memory that it has from the driver.

  uint64_t peak_held_bytes = 0;
  uint64_t copied_bytes = 0;   ///< By resizes and moves, in resources that still exist. Not kept by heap.
  uint64_t evicted_bytes = 0;  ///< The part of `held_bytes` that is not resident.
};

struct AllocatorStatistics : Statistics {
  uint64_t unbinding_bytes = 0;  ///< The part of `retiring_bytes` whose unbind has yet to complete.
  uint64_t reserved_bytes = 0;   ///< Sparse address space in use.
  uint64_t block_count = 0;      ///< The driver allocations behind `held_bytes`.
  /// These four are totals so far.
  uint64_t allocate_calls = 0;
  uint64_t free_calls = 0;
  uint64_t bind_batches = 0;
  uint64_t bind_ranges = 0;  ///< Bound or unbound, after merging.
};

struct HeapBudget {
  uint64_t size = 0;
  uint64_t budget = 0;      ///< What the process should stay within: the driver's figure, or 80% of the size.
  uint64_t usage = 0;       ///< What the process uses, as far as is known. It can pass the budget.
  uint64_t held_bytes = 0;  ///< Pave's part of that.
  bool device_local = false;
};

struct Budgets {
  static constexpr uint32_t max_heaps = 16;

  HeapBudget heaps[max_heaps];
  uint32_t heap_count = 0;

  [[nodiscard]] const HeapBudget* begin() const { return heaps; }
  [[nodiscard]] const HeapBudget* end() const { return heaps + heap_count; }
};

/// A number of the caller's, such as one for textures and one for meshes, below `max_categories`.
using Category = uint8_t;
inline constexpr uint32_t max_categories = 64;

struct HeapStatistics : Statistics {
  /// As the driver last gave them; see `HeapBudget`.
  uint64_t budget = 0;
  uint64_t usage = 0;
};

struct CategoryStatistics {
  uint64_t count = 0;  ///< Live allocations, and arenas, rings and the like.
  uint64_t live_bytes = 0;
  uint64_t retiring_bytes = 0;
  /// All that its arenas and the like hold, and its allocations with their padding. The gaps in blocks that
  /// allocations share belong to no category.
  uint64_t held_bytes = 0;
  /// The most that any call of `breakdown` has seen.
  uint64_t peak_held_bytes = 0;
};

struct Breakdown {
  HeapStatistics heaps[Budgets::max_heaps];
  uint32_t heap_count = 0;
  CategoryStatistics categories[max_categories];
};

/// The allocator's memory at the end of one frame.
struct FrameMemory {
  uint64_t frame = 0;
  uint64_t live_bytes = 0;
  uint64_t retiring_bytes = 0;
  uint64_t held_bytes = 0;
};

}  // namespace pave
