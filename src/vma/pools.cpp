// Custom pools.

#include "vma/runtime.h"

namespace pave::vma {
namespace {

uint32_t times(size_t blocks, uint64_t parts) {
  return static_cast<uint32_t>(std::min<uint64_t>(core::saturating_multiply(blocks, parts), UINT32_MAX));
}

/// A block that is more than Pave's largest comes in equal parts.
core::PoolSpec spec_of(const Runtime& runtime, const CustomPool& pool) {
  const PoolSetup& setup = pool.setup;
  const uint64_t size =
      setup.block_size == 0 && setup.min_blocks > 0 ? runtime.nominal_block(setup.type) : setup.block_size;
  const uint64_t parts = std::max<uint64_t>(core::divide_up(size, core::Pool::largest_block), 1);
  const core::MemoryType& type = runtime.context->device.types[setup.type];
  return {.type = setup.type,
          .placement = {.intent = type.lazy ? Intent::transient : Intent::device,
                        .required = type.native_flags,
                        .priority = setup.priority},
          .block_size = core::divide_up(size, parts),
          .min_blocks = times(setup.min_blocks, parts),
          .max_blocks = setup.max_blocks == 0 ? UINT32_MAX : times(setup.max_blocks, parts),
          .linear = setup.is_linear,
          .is_users = true,
          .records = &pool.rules.records};
}

}  // namespace

VkResult create_pool(AllocatorHandle allocator, const PoolSetup& setup, PoolHandle* created) {
  Runtime& runtime = runtime_of(allocator);
  if (setup.max_blocks != 0 && setup.min_blocks > setup.max_blocks) return VK_ERROR_INITIALIZATION_FAILED;
  if (!runtime.types.is_usable(setup.type)) return VK_ERROR_FEATURE_NOT_PRESENT;
  if (setup.min_alignment != 0 && !core::is_power_of_two(setup.min_alignment))
    return runtime.refuse(Misuse::bad_alignment);
  const bool has_priority = setup.priority >= 0 && setup.priority <= 1;
  if (runtime.setup.has_priorities && !has_priority) runtime.report(Misuse::bad_priority);
  // Offsets in order, and imported memory, need a block in one piece.
  if (setup.block_size > core::Pool::largest_block && (setup.is_linear || setup.allocate_next))
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;

  auto* pool = runtime.host.create<CustomPool>();
  if (!pool) return VK_ERROR_OUT_OF_HOST_MEMORY;
  pool->runtime = &runtime;
  pool->setup = setup;
  if (!has_priority) pool->setup.priority = core::Placement{}.priority;
  // A program that counts blocks, or goes round one, counts on their being as large as VMA's.
  pool->rules.set(runtime.setup, runtime.nominal_block(setup.type),
                  runtime.has_small_heap(setup.type) || setup.is_linear || setup.max_blocks > 0,
                  {runtime.rules[setup.type].external.export_types, setup.allocate_next});
  const Result<core::Pool*> blocks = runtime.context->pools.create_users_pool(spec_of(runtime, *pool));
  if (!blocks) return runtime.host.destroy(pool), to_result(blocks.error());
  pool->blocks = pave::Pool(*blocks);

  const std::scoped_lock lock(runtime.pools_mutex);
  pool->number = runtime.pools_made++;
  runtime.pools.push_back(pool);
  *created = reinterpret_cast<PoolHandle>(pool);
  return VK_SUCCESS;
}

void destroy_pool(AllocatorHandle allocator, PoolHandle handle) {
  Runtime& runtime = runtime_of(allocator);
  CustomPool* const pool = pool_of(handle);
  std::unique_lock lock(runtime.pools_mutex);
  const CustomPool* known = runtime.pools.back();
  while (known && known != pool) known = known->link.previous;
  const bool is_in_use = known && (pool->dedicated.count > 0 || pool->defragmentations > 0 ||
                                   pool->blocks.get()->tally().live_count > 0);
  if (known && !is_in_use) runtime.pools.remove(pool);
  lock.unlock();
  if (!known || is_in_use) return runtime.report(known ? Misuse::pool_in_use : Misuse::not_live);
  // A drop that meets another thread's is left to upkeep, which VMA's users never run.
  pool->blocks.get()->free_all();
  pool->blocks.reset_now();
  runtime.host.destroy(pool);
}

const char* name_of(PoolHandle pool) { return pool_of(pool)->blocks.get()->name(); }

void set_name(AllocatorHandle allocator, PoolHandle pool, const char* name) {
  if (!pool_of(pool)->blocks.set_name(name)) runtime_of(allocator).report(Misuse::no_host_memory);
}

}  // namespace pave::vma
