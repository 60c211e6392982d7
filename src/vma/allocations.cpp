// Allocating and freeing memory, and what a caller notes on it.

#include "memory/lease.h"
#include "vma/placing.h"

namespace pave::vma {
namespace {

using Dedication = core::Request::Dedication;

constexpr std::byte fresh_pattern{0xDC};
constexpr std::byte freed_pattern{0xEF};

/// Whatever the driver has against one request, another may succeed.
bool is_own_host_failure(const Error& error) {
  return error.code() == ErrorCode::out_of_host_memory && error.native() == 0;
}

void count_dedicated(Runtime& runtime, const Record& record, int sign) {
  auto* pool = static_cast<CustomPool*>(record.owner);
  for (DedicatedTally* tally :
       {&runtime.dedicated[record.block->block.type], pool ? &pool->dedicated : nullptr}) {
    if (!tally) continue;
    tally->count += static_cast<uint32_t>(sign);
    tally->bytes += static_cast<uint64_t>(sign) * record.block->lease_size;
  }
}

bool rename(Runtime& runtime, Record& record, const char* name) {
  char* text = name ? runtime.host.copy_text(name) : nullptr;
  if (name && !text) return false;
  record.block->supplier->with_records([&](core::Records&) { std::swap(record.name, text); });
  runtime.host.free_text(text);
  return true;
}

/// VMA's blocks are larger than Pave's, so a resource of middling size can get a block of its own here and
/// not there. That one is not dedicated to it, and so can be aliased as it could there.
Dedication dedication_of(const Runtime& runtime, const Needs& needs, const Wish& wish, uint32_t type) {
  if (wish.flags & flag::dedicated || needs.dedication == Dedication::required) return Dedication::required;
  const CustomPool* pool = pool_of(wish.pool);
  if (wish.flags & (flag::never_allocate | flag::upper_address) || (pool && pool->setup.block_size != 0))
    return Dedication::none;
  if (runtime.setup.always_dedicated) return Dedication::required;
  return needs.size > runtime.nominal_block(type) / 2 ? Dedication::preferred : needs.dedication;
}

core::Request request_for(const Runtime& runtime, const Needs& needs, const Wish& wish, uint32_t type) {
  CustomPool* const pool = pool_of(wish.pool);
  const core::MemoryType& own = runtime.context->device.types[type];
  const core::RecordRules& rules = (pool ? pool->rules : runtime.rules[type]).records;
  const uint64_t alignment =
      std::max({needs.alignment, runtime.setup.min_alignment, pool ? pool->setup.min_alignment : 1});
  core::Request request{.requirements = {needs.size, alignment, 1u << type},
                        .size = needs.size,
                        .placement = {.intent = own.lazy ? Intent::transient : Intent::device,
                                      .within_budget = (wish.flags & flag::within_budget) != 0,
                                      .required = own.native_flags},
                        .tiling = pool ? tiling_in(*pool, tiling_of(needs.holds)) : tiling_of(needs.holds),
                        .dedication = dedication_of(runtime, needs, wish, type),
                        .particulars = rules.particulars,
                        .records = &rules,
                        .spot = wish.flags & flag::upper_address ? core::Spot::from_end
                                : wish.flags & flag::min_offset  ? core::Spot::lowest
                                                                 : core::Spot::best,
                        .may_grow = !(wish.flags & flag::never_allocate)};
  if (request.dedication == Dedication::none) return request;
  if (!(wish.flags & flag::can_alias) || needs.dedication == Dedication::required)
    request.borrowed_object = needs.object;
  request.placement.priority = pool ? pool->setup.priority : wish.priority;
  return request;
}

Result<core::Lease> lease_for(Runtime& runtime, core::Request& request, const CustomPool* pool) {
  core::Pools& pools = runtime.context->pools;
  if (!pool) return pools.allocate(request);

  // A block of its own lies outside the pool, and only counts towards it.
  core::Pool* const blocks = pool->blocks.get();
  const bool is_oversize = request.size > core::Pools::largest_pooled &&
                           request.size > blocks->spec().block_size &&
                           (pool->setup.block_size == 0 || request.size <= pool->setup.block_size);
  const bool must_be_alone = request.dedication == Dedication::required || (is_oversize && request.may_grow);
  if (must_be_alone ||
      (request.dedication == Dedication::preferred && runtime.context->heaps.has_allocations_to_spare())) {
    request.dedication = Dedication::required;
    Result<core::Lease> own = pools.allocate(request);
    if (own || must_be_alone) return own;
  }
  request.dedication = Dedication::none;
  Result<core::Lease> pooled = pools.allocate(request, blocks);
  if (pooled || pool->setup.block_size != 0 || !request.may_grow || is_own_host_failure(pooled.error()))
    return pooled;
  request.dedication = Dedication::required;
  return pools.allocate(request);
}

Result<> prepare(Runtime& runtime, Record& record, const Wish& wish) {
  if (wish.flags & flag::user_is_name && !rename(runtime, record, static_cast<const char*>(wish.user)))
    return Error(ErrorCode::out_of_host_memory, "there is no host memory for a name");
  std::byte* data = nullptr;
  VkResult result = VK_SUCCESS;
  if (wish.flags & flag::mapped && runtime.type_of(record).mappable)
    result = map_block(runtime, record, data);
  if (result == VK_SUCCESS) result = guard(runtime, record);
  if (result == VK_SUCCESS) result = fill(runtime, record, fresh_pattern);
  return result == VK_SUCCESS
             ? Result<>()
             : Error(ErrorCode::out_of_device_memory, "it cannot be mapped").with_native(result);
}

Result<> place_one(Runtime& runtime, const Needs& needs, const Wish& wish, uint32_t type,
                   AllocationHandle& allocation) {
  if (needs.size > runtime.context->device.max_allocation_size)
    return Error(ErrorCode::out_of_device_memory, "it is more than the device allows in one allocation");
  core::Request request = request_for(runtime, needs, wish, type);
  const Result<core::Lease> lease = lease_for(runtime, request, pool_of(wish.pool));
  PAVE_TRY(lease);

  Record::Notes notes = notes_of(needs, wish);
  if (wish.flags & flag::user_is_name) notes.user = nullptr;
  if (lease->is_dedicated()) {
    notes.owner = pool_of(wish.pool);
    if (request.dedication != Dedication::none) notes.flags |= was_asked_dedicated;
  } else {
    notes.alignment_bits =
        static_cast<core::Pool*>(lease->block->supplier)->alignment_bits(demand_of(request));
  }
  const Result<Record*> kept = lease->block->supplier->keep(*lease, notes);
  if (!kept) return Allocation(*lease).reset_now(), kept.error();
  Record& record = **kept;
  if (record.is_dedicated()) count_dedicated(runtime, record, 1);

  const Result<> prepared = prepare(runtime, record, wish);
  if (!prepared) return release(runtime, record), prepared;
  allocation = handle_of(record);
  return {};
}

Result<> place_all(Runtime& runtime, const Needs& needs, const Wish& wish, uint32_t type,
                   std::span<AllocationHandle> allocations) {
  for (size_t made = 0; made < allocations.size(); ++made) {
    const Result<> placed = place_one(runtime, needs, wish, type, allocations[made]);
    if (placed) continue;
    while (made-- > 0) release(runtime, record_at(std::exchange(allocations[made], nullptr)));
    return placed;
  }
  return {};
}

/// It mends the wish where it is clear what was meant.
VkResult check(const Runtime& runtime, const Needs& needs, Wish& wish) {
  constexpr VkResult impossible = VK_ERROR_FEATURE_NOT_PRESENT;
  if (!core::is_power_of_two(needs.alignment)) return runtime.refuse(Misuse::bad_alignment);
  if (needs.size == 0) return VK_ERROR_INITIALIZATION_FAILED;
  const CustomPool* pool = pool_of(wish.pool);
  if (pool && pool->runtime != &runtime) return runtime.refuse(Misuse::not_live);
  if (wish.flags & flag::never_allocate || (pool && pool->setup.block_size != 0)) {
    if (wish.flags & flag::dedicated) return runtime.refuse(Misuse::contradictory_flags, impossible);
    if (needs.dedication == Dedication::required) return impossible;
  }
  const bool has_two_ends = pool && pool->setup.is_linear && pool->setup.max_blocks == 1;
  if (wish.flags & flag::upper_address && !has_two_ends && !(wish.flags & flag::dedicated)) {
    if (pool && pool->setup.block_size != 0) return impossible;
    runtime.report(Misuse::contradictory_flags);
    wish.flags &= ~flag::upper_address;
  }
  if (std::clamp(wish.priority, 0.0F, 1.0F) != wish.priority) {
    if (runtime.setup.has_priorities && !pool && wish.flags & flag::dedicated)
      runtime.report(Misuse::bad_priority);
    wish.priority = core::Placement{}.priority;
  }
  // Requirements that are written by hand for a pool often leave the types out.
  if (pool && needs.type_bits != 0 && !(needs.type_bits >> pool->setup.type & 1))
    return runtime.refuse(Misuse::wrong_pool, impossible);
  return VK_SUCCESS;
}

PAVE_NEVER_INLINE void undo_extras(Runtime& runtime, Record& record) {
  const bool was_mapped = std::exchange(record.map_count, 0) != 0;
  const bool was_intact = is_intact(runtime, record);
  record.is_guarded = false;
  (void)fill(runtime, record, freed_pattern);
  if (record.name) rename(runtime, record, nullptr);
  if (was_mapped) runtime.report(Misuse::still_mapped);
  if (!was_intact) runtime.report(Misuse::overrun);
}

PAVE_NEVER_INLINE void release_dedicated(Runtime& runtime, Record& record) {
  count_dedicated(runtime, record, -1);
  const core::Lease lease = record.lease();
  lease.block->supplier->with_records([&](core::Records& records) {
    lease.block->record = nullptr;
    records.put(record);
  });
  Allocation(lease).reset_now();
}

PAVE_ALWAYS_INLINE void release_inline(Runtime& runtime, Record& record) {
  if (record.name || record.map_count != 0 || runtime.is_debugging) [[unlikely]]
    undo_extras(runtime, record);
  if (record.is_dedicated()) [[unlikely]]
    return release_dedicated(runtime, record);
  if (!pool_of(record).release(record)) [[unlikely]]
    runtime.report(Misuse::freed_while_moving);
}

}  // namespace

VkResult place_slowly(Runtime& runtime, const Needs& needs, Wish wish, size_t count,
                      AllocationHandle* allocations) {
  if (const VkResult checked = check(runtime, needs, wish); checked != VK_SUCCESS) return checked;
  if (const CustomPool* pool = pool_of(wish.pool)) {
    const Result<> placed = place_all(runtime, needs, wish, pool->setup.type, {allocations, count});
    if (placed) return VK_SUCCESS;
    return pool->setup.block_size == 0 || is_own_host_failure(placed.error()) ? to_result(placed.error())
                                                                              : VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }

  uint32_t candidates = runtime.types.candidates(needs.type_bits, wish);
  if (candidates == 0) return VK_ERROR_FEATURE_NOT_PRESENT;
  while (candidates != 0) {
    const uint32_t type = runtime.types.best(candidates, wish);
    const Result<> placed = place_all(runtime, needs, wish, type, {allocations, count});
    if (placed) return VK_SUCCESS;
    if (is_own_host_failure(placed.error())) return VK_ERROR_OUT_OF_HOST_MEMORY;
    candidates &= ~(1u << type);
  }
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

VkResult find_type(AllocatorHandle allocator, uint32_t type_bits, const Wish& wish, uint32_t* type) {
  const TypeRanking& types = runtime_of(allocator).types;
  *type = types.best(types.candidates(type_bits, wish), wish);
  return *type == TypeRanking::none ? VK_ERROR_FEATURE_NOT_PRESENT : VK_SUCCESS;
}

VkResult allocate(AllocatorHandle allocator, const VkMemoryRequirements& needs, const Wish& wish,
                  AllocationHandle* allocation) {
  return place(runtime_of(allocator),
               {needs.size, std::max<uint64_t>(needs.alignment, 1), needs.memoryTypeBits}, wish, allocation);
}

VkResult allocate_many(AllocatorHandle allocator, const VkMemoryRequirements& needs, const Wish& wish,
                       size_t count, AllocationHandle* allocations) {
  return place_slowly(runtime_of(allocator),
                      {needs.size, std::max<uint64_t>(needs.alignment, 1), needs.memoryTypeBits}, wish, count,
                      allocations);
}

void release(Runtime& runtime, Record& record) { release_inline(runtime, record); }

void release(AllocatorHandle allocator, AllocationHandle allocation) {
  Runtime& runtime = runtime_of(allocator);
  if (Record* record = find(runtime, allocation)) release_inline(runtime, *record);
}

Info info_of(const Record& record) {
  const core::PoolBlock& block = *record.block;
  const bool is_mapped = record.map_count > 0 || (record.flags & stays_mapped);
  std::byte* const data = is_mapped ? block.late_data.load(std::memory_order_acquire) : nullptr;
  return {.memory = memory_of(record),
          .offset = record.offset,
          .size = core::size_of(record.lease()),
          .block_size = block.block.size,
          .data = data ? data + record.offset : nullptr,
          .user = record.user.load(std::memory_order_relaxed),
          .name = record.name,
          .type = block.block.type,
          .is_dedicated = (record.flags & was_asked_dedicated) != 0};
}

Info info_of(AllocatorHandle allocator, AllocationHandle allocation) {
  const Record* record = find(runtime_of(allocator), allocation);
  return record ? info_of(*record) : Info{};
}

Info info_of(AllocationHandle allocation) { return info_of(record_at(allocation)); }

void set_user(AllocatorHandle allocator, AllocationHandle allocation, void* user) {
  if (Record* record = find(runtime_of(allocator), allocation))
    record->user.store(user, std::memory_order_relaxed);
}

void set_name(AllocatorHandle allocator, AllocationHandle allocation, const char* name) {
  Runtime& runtime = runtime_of(allocator);
  Record* record = find(runtime, allocation);
  if (record && !rename(runtime, *record, name)) runtime.report(Misuse::no_host_memory);
}

}  // namespace pave::vma
