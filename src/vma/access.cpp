// The host's access to allocations: mapping, caches, and the debug patterns.

#include <cstring>

#include "memory/lease.h"
#include "vma/runtime.h"

namespace pave::vma {
namespace {

bool has_checked_margins(const Runtime& runtime, uint32_t type) {
  const core::MemoryType& own = runtime.context->device.types[type];
  return runtime.setup.checks_margins && own.mappable && own.coherent;
}

VkResult sync(const Record& record, ByteRange range, core::Sync direction) {
  const Result<> synced = core::sync(record.lease(), range, direction);
  return synced ? VK_SUCCESS : to_result(synced.error());
}

VkResult open(Runtime& runtime, const Record& record, std::byte*& data) {
  if (!(record.flags & may_be_mapped)) runtime.report(Misuse::mapped_without_host_access);
  return map_block(runtime, record, data);
}

/// A program may map its dedicated memory itself, whenever it has not had it mapped here.
void close(Runtime& runtime, const Record& record) {
  if ((record.flags & (was_asked_dedicated | stays_mapped)) != was_asked_dedicated || record.map_count > 0)
    return;
  const std::scoped_lock lock(runtime.mutex_of(*record.block));
  if (record.block->late_data.exchange(nullptr))
    runtime.setup.functions.unmap_memory(runtime.setup.device, memory_of(record));
}

/// Calls `copy` with the mapped bytes and their record.
template <class Copy>
VkResult access(AllocatorHandle allocator, AllocationHandle allocation, ByteRange range, Copy copy) {
  Runtime& runtime = runtime_of(allocator);
  const Record* record = find(runtime, allocation);
  if (!record) return VK_ERROR_INITIALIZATION_FAILED;
  if (range.size == 0) return VK_SUCCESS;
  if (range.size > core::saturating_sub(core::size_of(record->lease()), range.offset))
    return runtime.refuse(Misuse::out_of_bounds);
  std::byte* data = nullptr;
  VkResult result = open(runtime, *record, data);
  if (result == VK_SUCCESS) result = copy(data + range.offset, *record);
  close(runtime, *record);
  return result;
}

}  // namespace

// A block is mapped only once it is needed, since a program may map the others itself. One that is shared
// then stays so.
VkResult map_block(Runtime& runtime, const Record& record, std::byte*& data) {
  std::atomic<std::byte*>& start = record.block->late_data;
  if (!start.load(std::memory_order_acquire)) {
    if (!runtime.type_of(record).mappable) return VK_ERROR_MEMORY_MAP_FAILED;
    const std::scoped_lock lock(runtime.mutex_of(*record.block));
    if (void* mapped = nullptr; !start) {
      const VkResult result = runtime.setup.functions.map_memory(runtime.setup.device, memory_of(record), 0,
                                                                 VK_WHOLE_SIZE, 0, &mapped);
      if (result != VK_SUCCESS) return result;
      start = static_cast<std::byte*>(mapped);
    }
  }
  data = start.load(std::memory_order_relaxed) + record.offset;
  return VK_SUCCESS;
}

VkResult map(AllocatorHandle allocator, AllocationHandle allocation, void** data) {
  Runtime& runtime = runtime_of(allocator);
  Record* record = find(runtime, allocation);
  if (!record) return VK_ERROR_MEMORY_MAP_FAILED;
  std::byte* bytes = nullptr;
  const VkResult result = open(runtime, *record, bytes);
  if (result == VK_SUCCESS)
    record->map_count < UINT8_MAX ? void(++record->map_count) : runtime.report(Misuse::mapped_too_often);
  *data = bytes;
  return result;
}

void unmap(AllocatorHandle allocator, AllocationHandle allocation) {
  Runtime& runtime = runtime_of(allocator);
  Record* record = find(runtime, allocation);
  if (!record) return;
  if (record->map_count == 0) return runtime.report(Misuse::not_mapped);
  --record->map_count;
  close(runtime, *record);
}

VkResult sync(AllocatorHandle allocator, Cache action, uint32_t count, const AllocationHandle* allocations,
              const VkDeviceSize* offsets, const VkDeviceSize* sizes) {
  Runtime& runtime = runtime_of(allocator);
  core::MemoryRange batch[core::Backend::max_sync_ranges];
  size_t filled = 0;
  const auto submit = [&] {
    const Result<> synced =
        runtime.context->backend.sync({batch, std::exchange(filled, 0)},
                                      action == Cache::flush ? core::Sync::flush : core::Sync::invalidate);
    return synced ? VK_SUCCESS : to_result(synced.error());
  };

  VkResult result = VK_SUCCESS;
  for (uint32_t i = 0; i < count && result == VK_SUCCESS; ++i) {
    const Record* record = find(runtime, allocations[i]);
    const uint64_t offset = offsets ? offsets[i] : 0;
    const uint64_t asked = sizes ? sizes[i] : VK_WHOLE_SIZE;
    if (!record || asked == 0 || !runtime.type_of(*record).mappable || runtime.type_of(*record).coherent)
      continue;
    const uint64_t size = core::size_of(record->lease());
    const uint64_t rest = core::saturating_sub(size, offset);
    if (offset > size || (asked != VK_WHOLE_SIZE && asked > rest)) runtime.report(Misuse::out_of_bounds);
    if (rest == 0) continue;

    batch[filled++] = core::in_atoms(record->lease(), {offset, std::min(asked, rest)});
    if (filled == std::size(batch)) result = submit();
  }
  return result == VK_SUCCESS && filled > 0 ? submit() : result;
}

VkResult write(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, const void* bytes,
               uint64_t size) {
  return access(allocator, allocation, {offset, size}, [&](std::byte* data, const Record& record) {
    std::memcpy(data, bytes, static_cast<size_t>(size));
    return sync(record, {offset, size}, core::Sync::flush);
  });
}

VkResult read(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, void* bytes,
              uint64_t size) {
  return access(allocator, allocation, {offset, size}, [&](const std::byte* data, const Record& record) {
    const VkResult result = sync(record, {offset, size}, core::Sync::invalidate);
    if (result == VK_SUCCESS) std::memcpy(bytes, data, static_cast<size_t>(size));
    return result;
  });
}

// Debug patterns

VkResult fill(Runtime& runtime, const Record& record, std::byte pattern) {
  if (!runtime.setup.fills || !(record.flags & may_be_mapped) || !runtime.type_of(record).mappable)
    return VK_SUCCESS;
  std::byte* data = nullptr;
  if (const VkResult mapped = map_block(runtime, record, data); mapped != VK_SUCCESS) return mapped;
  const uint64_t size = core::size_of(record.lease());
  std::fill_n(data, size, pattern);
  const VkResult result = sync(record, {0, size}, core::Sync::flush);
  close(runtime, record);
  return result;
}

VkResult guard(Runtime& runtime, Record& record) {
  if (record.is_dedicated() || !has_checked_margins(runtime, record.block->block.type)) return VK_SUCCESS;
  std::byte* data = nullptr;
  if (const VkResult mapped = map_block(runtime, record, data); mapped != VK_SUCCESS) return mapped;
  std::fill_n(data + record.size, runtime.setup.margin, Diagnostics::guard_pattern);
  record.is_guarded = true;
  return VK_SUCCESS;
}

bool is_intact(const Runtime& runtime, const Record& record) {
  if (!record.is_guarded) return true;
  const std::byte* margin = record.block->late_data + record.offset + record.size;
  return std::all_of(margin, margin + runtime.setup.margin,
                     [](std::byte each) { return each == Diagnostics::guard_pattern; });
}

VkResult check_margins(AllocatorHandle allocator, PoolHandle pool, uint32_t type_bits) {
  Runtime& runtime = runtime_of(allocator);
  if (pool) type_bits = 1u << pool_of(pool)->setup.type;
  uint32_t checked = 0;
  for (uint32_t type = 0; type < runtime.memory.memoryTypeCount; ++type)
    checked |= type_bits & uint32_t{has_checked_margins(runtime, type)} << type;
  if (checked == 0) return VK_ERROR_FEATURE_NOT_PRESENT;

  bool all_intact = true;
  const auto check = [&](core::Pool& blocks) {
    if (!(checked >> blocks.spec().type & 1)) return;
    blocks.with_records([&](core::Records& records) {
      records.for_each([&](const Record& record) { all_intact &= is_intact(runtime, record); });
    });
  };
  pool ? check(*pool_of(pool)->blocks.get()) : runtime.for_each_pool(check);
  return all_intact ? VK_SUCCESS : runtime.refuse(Misuse::overrun, VK_ERROR_UNKNOWN);
}

}  // namespace pave::vma
