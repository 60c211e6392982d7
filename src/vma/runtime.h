#pragma once

// What VMA's handles stand for. A `VmaAllocator` is a whole Pave allocator. Its allocations are records, in
// pools that share the budget with the others but no block.

#include <pave/vma.h>
#include <pave/vma/runtime.h>

#include <mutex>

#include "memory/context.h"
#include "vma/type_ranking.h"

namespace pave::vma {

using core::Record;

/// The bits of `Record::flags`.
enum Note : uint8_t { stays_mapped = 1, may_be_mapped = 2, was_asked_dedicated = 4 };

/// What blocks are allocated with.
struct BlockRules {
  void set(const Setup& setup, uint64_t largest_block, bool blocks_double, const vk::External& with) {
    external = with;
    records = {setup.margin,
               largest_block,
               blocks_double,
               {external.export_types != 0 || external.next ? &external : nullptr}};
  }

  vk::External external;
  core::RecordRules records;
};

struct DedicatedTally {
  std::atomic<uint32_t> count = 0;
  std::atomic<uint64_t> bytes = 0;
};

struct Runtime;

struct CustomPool {
  const Runtime* runtime = nullptr;
  PoolSetup setup;
  BlockRules rules;
  pave::Pool blocks;
  /// The first tiling that it met. That needs no padding to the granularity, as long as all others have it.
  std::atomic<core::Request::Tiling> bare_tiling = core::Request::Tiling::unknown;
  DedicatedTally dedicated;
  std::atomic<uint32_t> defragmentations = 0;
  uint32_t number = 0;
  core::Link<CustomPool> link;
};

struct Runtime : Device {
  Runtime(const core::Host& host_memory, const Setup& given)
      : Device{given, {}, {}}, host(host_memory), shared_handles(host) {}
  [[nodiscard]] Result<> open();

  void report(Misuse misuse) const { setup.on_misuse(misuse); }
  [[nodiscard]] VkResult refuse(Misuse misuse, VkResult result = VK_ERROR_INITIALIZATION_FAILED) const {
    return report(misuse), result;
  }

  [[nodiscard]] const core::MemoryType& type_of(const Record& record) const {
    return context->device.types[record.block->block.type];
  }
  /// In a small heap, Pave's small blocks would waste more at their ends than they save.
  [[nodiscard]] bool has_small_heap(uint32_t type) const { return heap_size(type) <= setup.small_heap; }
  [[nodiscard]] uint64_t heap_size(uint32_t type) const {
    return memory.memoryHeaps[memory.memoryTypes[type].heapIndex].size;
  }
  /// The size that VMA would give the blocks of a type.
  [[nodiscard]] uint64_t nominal_block(uint32_t type) const;
  /// Vulkan lets no other call use memory while it is being mapped.
  [[nodiscard]] std::mutex& mutex_of(const core::PoolBlock& block) {
    return block_mutexes[block.block.id % std::size(block_mutexes)].mutex;
  }

  /// Calls `visit` with each pool that serves allocations that name none.
  template <class Visit>
  void for_each_default_pool(Visit visit) const {
    context->pools.for_each([&](core::Pool& pool) {
      if (pool.spec().records) visit(pool);
    });
  }
  /// Calls `visit` with each custom pool, while none can come or go.
  template <class Visit>
  void for_each_custom_pool(Visit visit) {
    const std::scoped_lock lock(pools_mutex);
    for (CustomPool* pool = pools.front(); pool; pool = pool->link.next) visit(*pool);
  }
  template <class Visit>
  void for_each_pool(Visit visit) {
    if (is_closing) return;
    for_each_default_pool(visit);
    for_each_custom_pool([&](CustomPool& pool) { visit(*pool.blocks.get()); });
  }

  const core::Host host;
  core::Context* context = nullptr;
  const VkAllocationCallbacks* driver_callbacks = nullptr;
  /// Whether a debug macro asks for more than the quick paths do.
  bool is_debugging = false;
  /// Its pools are going, while the caller's callbacks may still ask for statistics.
  bool is_closing = false;
  /// See `read_budgets`.
  std::atomic<uint32_t> budget_age = 0, last_count = 0;
  TypeRanking types;
  BlockRules rules[core::DeviceTraits::max_types];
  DedicatedTally dedicated[core::DeviceTraits::max_types];

  std::mutex pools_mutex;
  core::List<CustomPool> pools;
  uint32_t pools_made = 0;

  struct alignas(64) BlockMutex {
    std::mutex mutex;
  };
  BlockMutex block_mutexes[16];

  struct SharedHandle {
    core::Handle memory;
    void* handle;
  };
  std::mutex shared_mutex;
  core::Vector<SharedHandle> shared_handles;

  vk::Allocator allocator;
  bool is_complete = false;
};

inline Runtime& runtime_of(AllocatorHandle allocator) {
  return static_cast<Runtime&>(*reinterpret_cast<Device*>(allocator));
}
inline AllocatorHandle handle_of(Runtime& runtime) {
  return reinterpret_cast<AllocatorHandle>(static_cast<Device*>(&runtime));
}
inline CustomPool* pool_of(PoolHandle pool) { return reinterpret_cast<CustomPool*>(pool); }
inline core::Pool& pool_of(const Record& record) { return *static_cast<core::Pool*>(record.block->supplier); }

/// A handle is a record's address, with its generation in the bits that its alignment leaves free.
inline AllocationHandle handle_of(const Record& record) {
  return reinterpret_cast<AllocationHandle>(reinterpret_cast<uintptr_t>(&record) +
                                            record.generation % alignof(Record));
}
inline Record& record_at(AllocationHandle handle) {
  return *reinterpret_cast<Record*>(reinterpret_cast<uintptr_t>(handle) / alignof(Record) * alignof(Record));
}
/// Reports a handle that is null, freed or another allocator's, and gives null.
PAVE_ALWAYS_INLINE Record* find(const Runtime& runtime, AllocationHandle handle) {
  if (handle) [[likely]] {
    Record& record = record_at(handle);
    if (handle_of(record) == handle && record.block && &record.block->supplier->context() == runtime.context)
        [[likely]]
      return &record;
  }
  return runtime.report(Misuse::not_live), nullptr;
}

inline VkDeviceMemory memory_of(const Record& record) {
  return core::from_handle<VkDeviceMemory>(record.block->block.memory.handle);
}

VkResult to_result(const Error& error);
Info info_of(const Record& record);
void release(Runtime& runtime, Record& record);

// See access.cpp.
/// The record's first byte, once its block is mapped.
[[nodiscard]] VkResult map_block(Runtime& runtime, const Record& record, std::byte*& data);
/// Writes the margin after a record, where margins are checked.
[[nodiscard]] VkResult guard(Runtime& runtime, Record& record);
[[nodiscard]] bool is_intact(const Runtime& runtime, const Record& record);
[[nodiscard]] VkResult fill(Runtime& runtime, const Record& record, std::byte pattern);

}  // namespace pave::vma
