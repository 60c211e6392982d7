#pragma once

// Where a pool's records lie, for statistics and for defragmentation.

#include <algorithm>

#include "vma/runtime.h"

namespace pave::vma {

inline void add(Sizes& sum, const Sizes& more) {
  sum = {sum.count + more.count, sum.bytes + more.bytes, std::min(sum.least, more.least),
         std::max(sum.most, more.most)};
}
inline void add(Sizes& sum, uint64_t size) {
  if (size > 0) add(sum, {1, size, size, size});
}
inline void add(Totals& sum, const Totals& more) {
  add(sum.blocks, more.blocks);
  add(sum.allocations, more.allocations);
  add(sum.holes, more.holes);
}

/// The detailed totals of one block. Its items are in order, and `bounds` gives the bytes of each.
template <class Items, class Bounds>
Totals totals_of_block(uint64_t size, const Items& items, Bounds bounds) {
  Totals totals;
  add(totals.blocks, size);
  uint64_t end = 0;
  for (const auto& item : items) {
    const ByteRange bytes = bounds(item);
    add(totals.holes, bytes.offset - std::exchange(end, bytes.end()));
    add(totals.allocations, bytes.size);
  }
  add(totals.holes, size - end);
  return totals;
}

inline ByteRange bounds_of(const Record* record) { return {record->offset, record->size}; }

/// Calls `visit(block, records)` with each block and its records in order, under the pool's lock.
template <class Visit>
[[nodiscard]] Result<> for_each_block(const Runtime& runtime, core::Pool& pool, Visit visit) {
  return pool.with_records([&](core::Records& records) -> Result<> {
    core::Vector<Record*> order(runtime.host);
    PAVE_TRY(order.reserve(records.capacity(), "a list of allocations"));
    records.for_each([&](Record& record) { order.push_back(&record); });
    std::ranges::sort(order, {},
                      [](const Record* record) { return std::pair(record->block->region, record->offset); });
    Record** next = order.begin();
    for (const core::PoolBlock* block : pool.blocks()) {
      Record** const first = next;
      while (next != order.end() && (*next)->block == block) ++next;
      if (block) visit(*block, std::span<Record* const>(first, next));
    }
    return {};
  });
}

/// Calls `visit` with each record that has a block to itself, under a lock.
template <class Visit>
void for_each_dedicated(const Runtime& runtime, Visit visit) {
  if (core::Supplier* dedicated = runtime.context->pools.dedicated())
    dedicated->with_records([&](core::Records& records) { records.for_each(visit); });
}

}  // namespace pave::vma
