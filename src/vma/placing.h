#pragma once

// From a wish to a record. The usual case is here, so that each entry point can inline it.

#include "vma/runtime.h"

namespace pave::vma {

/// What a resource, or the caller, needs of memory.
struct Needs {
  uint64_t size;
  uint64_t alignment;
  uint32_t type_bits;
  Record::Holds holds = Record::Holds::unknown;
  core::Request::Dedication dedication = core::Request::Dedication::none;
  uint64_t usage = 0;
  core::Object object;
};

constexpr core::Request::Tiling tiling_of(Record::Holds holds) {
  using enum Record::Holds;
  return holds == buffer || holds == linear_image ? core::Request::Tiling::linear
         : holds == optimal_image                 ? core::Request::Tiling::optimal
                                                  : core::Request::Tiling::unknown;
}

/// The tiling that a custom pool is told, which decides whether the allocation is padded.
inline core::Request::Tiling tiling_in(CustomPool& pool, core::Request::Tiling own) {
  using enum core::Request::Tiling;
  if (pool.setup.ignores_granularity) return linear;
  if (own == unknown) return unknown;
  core::Request::Tiling bare = pool.bare_tiling;
  if (bare == unknown && pool.bare_tiling.compare_exchange_strong(bare, own)) return linear;
  return bare == own ? linear : unknown;
}

PAVE_ALWAYS_INLINE Record::Notes notes_of(const Needs& needs, const Wish& wish) {
  const bool may_map = wish.flags & (flag::sequential_write | flag::random_access);
  return {.user = wish.user,
          .usage = needs.usage,
          .flags = static_cast<uint8_t>((wish.flags & flag::mapped ? stays_mapped : 0) |
                                        (may_map ? may_be_mapped : 0)),
          .holds = needs.holds};
}

/// Makes `count` allocations of one type, or none.
VkResult place_slowly(Runtime& runtime, const Needs& needs, Wish wish, size_t count,
                      AllocationHandle* allocations);

PAVE_ALWAYS_INLINE Record* try_place(Runtime& runtime, const Needs& needs, const Wish& wish) {
  constexpr uint32_t unusual = flag::dedicated | flag::user_is_name | flag::upper_address | flag::min_offset;
  if ((wish.flags & unusual) != 0 || needs.dedication != core::Request::Dedication::none ||
      runtime.is_debugging || !core::is_power_of_two(needs.alignment)) [[unlikely]]
    return nullptr;

  core::Demand demand{needs.size, needs.size, std::max(needs.alignment, runtime.setup.min_alignment),
                      tiling_of(needs.holds)};
  core::Pool* pool = nullptr;
  uint32_t thread = 0;
  if (CustomPool* custom = pool_of(wish.pool)) {
    if (custom->runtime != &runtime || !(needs.type_bits >> custom->setup.type & 1) ||
        needs.size - 1 >= core::Pools::always_pooled)
      return nullptr;
    demand.alignment = std::max(demand.alignment, custom->setup.min_alignment);
    demand.tiling = tiling_in(*custom, demand.tiling);
    pool = custom->blocks.get();
  } else {
    const uint32_t type = runtime.types.best(runtime.types.candidates(needs.type_bits, wish), wish);
    thread = core::thread_slot();
    pool = runtime.context->pools.route_for_record(type, demand.tiling, needs.size, thread);
    if (!pool) [[unlikely]]
      return nullptr;
  }
  Record* record = pool->try_keep(demand, notes_of(needs, wish), thread);
  if (record && (wish.flags & flag::mapped) && !record->block->late_data.load(std::memory_order_acquire) &&
      runtime.type_of(*record).mappable) [[unlikely]]
    return release(runtime, *record), nullptr;
  return record;
}

PAVE_ALWAYS_INLINE VkResult place(Runtime& runtime, const Needs& needs, const Wish& wish,
                                  AllocationHandle* allocation) {
  const Record* record = try_place(runtime, needs, wish);
  if (!record) [[unlikely]]
    return place_slowly(runtime, Needs(needs), wish, 1, allocation);
  *allocation = handle_of(*record);
  return VK_SUCCESS;
}

}  // namespace pave::vma
