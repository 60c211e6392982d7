// VMA's statistics count what was allocated through its functions. A heap's usage counts all.

#include "vma/layout.h"

namespace pave::vma {
namespace {

Totals brief(const core::Pool& pool) {
  const core::Pool::Tally tally = pool.tally();
  return {{static_cast<uint32_t>(tally.block_count), tally.held_bytes},
          {static_cast<uint32_t>(tally.live_count), tally.live_bytes}};
}

Totals brief(const DedicatedTally& tally) {
  const Sizes sizes{tally.count, tally.bytes};
  return {sizes, sizes};
}

/// With no host memory for a list, it is brief.
Totals detailed(const Runtime& runtime, core::Pool& pool) {
  Totals totals;
  const auto add_block = [&](const core::PoolBlock& block, std::span<Record* const> records) {
    add(totals, totals_of_block(block.block.size, records, bounds_of));
  };
  return for_each_block(runtime, pool, add_block) ? totals : brief(pool);
}

void add_dedicated(Totals& totals, const Record& record) {
  add(totals.blocks, record.block->block.size);
  add(totals.allocations, record.block->lease_size);
}

}  // namespace

void read_budgets(AllocatorHandle allocator, Budget (&heaps)[VK_MAX_MEMORY_HEAPS]) {
  Runtime& runtime = runtime_of(allocator);
  const auto totals = [&](uint32_t type) -> Totals& {
    return heaps[runtime.memory.memoryTypes[type].heapIndex].totals;
  };
  runtime.for_each_pool([&](const core::Pool& pool) { add(totals(pool.spec().type), brief(pool)); });
  for (uint32_t type = 0; type < runtime.memory.memoryTypeCount; ++type)
    add(totals(type), brief(runtime.dedicated[type]));

  // For programs that never set a frame index, each call here ages the driver's figures, as does each
  // allocation gained or lost.
  constexpr uint32_t lifetime = 30;
  uint32_t count = 0;
  for (const Budget& heap : heaps) count += heap.totals.allocations.count;
  const uint32_t before = runtime.last_count.exchange(count);
  const uint32_t age = runtime.budget_age += 1 + std::max(count, before) - std::min(count, before);
  if (age >= lifetime) refresh_budgets(allocator);

  for (uint32_t heap = 0; heap < runtime.memory.memoryHeapCount; ++heap) {
    HeapStatistics own;
    runtime.context->heaps.describe(heap, own);
    heaps[heap].usage = own.usage;
    heaps[heap].budget = own.budget;
  }
}

AllTotals detailed_totals(AllocatorHandle allocator) {
  Runtime& runtime = runtime_of(allocator);
  AllTotals totals;
  runtime.for_each_pool(
      [&](core::Pool& pool) { add(totals.types[pool.spec().type], detailed(runtime, pool)); });
  for_each_dedicated(
      runtime, [&](const Record& record) { add_dedicated(totals.types[record.block->block.type], record); });
  for (uint32_t type = 0; type < runtime.memory.memoryTypeCount; ++type) {
    add(totals.heaps[runtime.memory.memoryTypes[type].heapIndex], totals.types[type]);
    add(totals.all, totals.types[type]);
  }
  return totals;
}

Totals totals_of(AllocatorHandle allocator, PoolHandle handle, Detail detail) {
  const Runtime& runtime = runtime_of(allocator);
  const CustomPool& pool = *pool_of(handle);
  if (detail == Detail::brief) {
    Totals totals = brief(*pool.blocks.get());
    return add(totals, brief(pool.dedicated)), totals;
  }
  Totals totals = detailed(runtime, *pool.blocks.get());
  for_each_dedicated(runtime, [&](const Record& record) {
    if (record.owner == &pool) add_dedicated(totals, record);
  });
  return totals;
}

}  // namespace pave::vma
