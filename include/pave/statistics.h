#pragma once

#include <cstdint>

namespace pave {

/// The memory of one sparse buffer, arena or pool.
struct Statistics {
  uint64_t live_bytes = 0;       ///< Committed, or in slices or allocations.
  uint64_t retiring_bytes = 0;   ///< Released, and waiting for the GPU.
  uint64_t lingering_bytes = 0;  ///< Empty granules or blocks, kept a few frames for reuse.
  uint64_t spare_bytes = 0;      ///< With chunks of its own: the parts that back no granule.
  uint64_t held_bytes = 0;       ///< The device memory that it owns: all of the above, and the gaps between.
  uint64_t copied_bytes = 0;     ///< What `resize` has copied so far.
  uint64_t evicted_bytes = 0;    ///< The part of a pool's `held_bytes` that is not resident.
};

/// The memory of a whole allocator.
struct AllocatorStatistics {
  uint64_t live_bytes = 0;
  uint64_t retiring_bytes = 0;  ///< Includes all that dropped buffers and arenas hold meanwhile.
  uint64_t lingering_bytes = 0;
  uint64_t unbinding_bytes = 0;  ///< Granules whose unbind has yet to complete.
  uint64_t spare_bytes = 0;      ///< The parts of chunks that back no granule.
  uint64_t held_bytes = 0;       ///< Everything that Pave has from the driver.
  uint64_t peak_held_bytes = 0;
  uint64_t evicted_bytes = 0;   ///< The part of `held_bytes` that is not resident.
  uint64_t reserved_bytes = 0;  ///< Sparse address space in use.
  uint64_t block_count = 0;     ///< The driver allocations behind `held_bytes`.
  uint64_t bind_batches = 0;    ///< Submitted so far.
  uint64_t bind_ranges = 0;     ///< Bound or unbound so far, after merging.
};

struct HeapBudget {
  uint64_t size = 0;
  uint64_t budget = 0;  ///< What the process should stay within: the driver's figure, or 80% of the size.
  uint64_t usage = 0;   ///< What the process uses, as far as is known. It can pass the budget.
  uint64_t held = 0;    ///< Pave's part of that.
  bool device_local = false;
};

struct Budgets {
  static constexpr uint32_t max_heaps = 16;

  HeapBudget heaps[max_heaps];
  uint32_t heap_count = 0;

  [[nodiscard]] const HeapBudget* begin() const { return heaps; }
  [[nodiscard]] const HeapBudget* end() const { return heaps + heap_count; }
};

}  // namespace pave
