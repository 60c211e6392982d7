#pragma once

// The part of `pave::vma` that is compiled into the library, for <pave/vma/implementation.h> alone. It needs
// neither VMA's header nor more than C++14 and Vulkan 1.0's types, so that the user's target can stay as it
// is.

#ifndef VK_VERSION_1_0
#include <vulkan/vulkan_core.h>
#endif

#include <cstddef>
#include <cstdint>

struct VmaAllocator_T;
struct VmaAllocation_T;
struct VmaPool_T;
struct VmaDefragmentationContext_T;
struct VmaVirtualBlock_T;

namespace pave {
namespace vma {

using AllocatorHandle = VmaAllocator_T*;
using AllocationHandle = VmaAllocation_T*;
using PoolHandle = VmaPool_T*;
using DefragmentationHandle = VmaDefragmentationContext_T*;
using BlockHandle = VmaVirtualBlock_T*;

/// What a caller may not do. The call that meets it does nothing, unless it is clear what was meant.
enum class Misuse {
  not_live,
  not_mapped,
  mapped_too_often,
  mapped_without_host_access,
  still_mapped,
  freed_while_moving,
  out_of_bounds,
  bad_alignment,
  bad_priority,
  contradictory_flags,
  wrong_pool,
  no_device_address,
  cannot_bind,
  overrun,
  pool_in_use,
  pass_out_of_order,
  no_host_memory,
};
using MisuseListener = void (*)(Misuse);

// Allocators

/// Null where the version, an extension or the caller's table leaves one out.
struct Functions {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr;
  PFN_vkGetPhysicalDeviceProperties get_properties;
  PFN_vkGetPhysicalDeviceMemoryProperties get_memory_properties;
  PFN_vkVoidFunction get_budget;
  PFN_vkAllocateMemory allocate_memory;
  PFN_vkFreeMemory free_memory;
  PFN_vkMapMemory map_memory;
  PFN_vkUnmapMemory unmap_memory;
  PFN_vkFlushMappedMemoryRanges flush;
  PFN_vkInvalidateMappedMemoryRanges invalidate;
  PFN_vkCreateBuffer create_buffer;
  PFN_vkDestroyBuffer destroy_buffer;
  PFN_vkGetBufferMemoryRequirements buffer_needs;
  PFN_vkVoidFunction buffer_needs2;
  PFN_vkVoidFunction buffer_info_needs;
  PFN_vkBindBufferMemory bind_buffer;
  PFN_vkVoidFunction bind_buffer2;
  PFN_vkCreateImage create_image;
  PFN_vkDestroyImage destroy_image;
  PFN_vkGetImageMemoryRequirements image_needs;
  PFN_vkVoidFunction image_needs2;
  PFN_vkVoidFunction image_info_needs;
  PFN_vkBindImageMemory bind_image;
  PFN_vkVoidFunction bind_image2;
  PFN_vkVoidFunction get_shared_handle;
};

using BlockListener = void(VKAPI_PTR*)(AllocatorHandle, uint32_t, VkDeviceMemory, VkDeviceSize, void*);

/// A `VmaAllocatorCreateInfo` and VMA's macros, resolved.
struct Setup {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  uint32_t api_version;
  Functions functions;
  bool has_device_addresses;
  bool has_priorities;
  bool has_amd_coherent_memory;

  /// Each may be null, and none is kept.
  const VkAllocationCallbacks* host_callbacks;
  const VkAllocationCallbacks* driver_callbacks;
  const VkDeviceSize* heap_limits;
  const VkFlags* export_types;

  BlockListener on_allocate;
  BlockListener on_free;
  void* listener_user;
  MisuseListener on_misuse;
  void (*close_shared_handle)(void* handle);

  /// What VMA would use for the blocks of a heap that is not small.
  uint64_t large_block;
  uint64_t small_heap;
  uint64_t min_alignment;
  uint64_t min_granularity;
  uint64_t margin;
  bool checks_margins;
  bool fills;
  bool always_dedicated;
};

/// What an `AllocatorHandle` points to.
struct Device {
  Setup setup;
  VkPhysicalDeviceProperties properties;
  /// With the caller's limits as the heaps' sizes.
  VkPhysicalDeviceMemoryProperties memory;
};
inline const Device& device_of(AllocatorHandle allocator) {
  return *reinterpret_cast<const Device*>(allocator);
}

struct Info {
  VkDeviceMemory memory;
  uint64_t offset;
  uint64_t size;
  uint64_t block_size;
  void* data;
  void* user;
  const char* name;
  uint32_t type;
  bool is_dedicated;
};

VkResult create_allocator(const Setup& setup, AllocatorHandle* allocator);
/// Tells `leaked` of each allocation that is live, frees those, and returns their number.
size_t destroy_allocator(AllocatorHandle allocator, void (*leaked)(const Info&));
void refresh_budgets(AllocatorHandle allocator);

// Allocations

/// These have the values of `VmaAllocationCreateFlagBits`.
namespace flag {
constexpr uint32_t dedicated = 0x1, never_allocate = 0x2, mapped = 0x4, user_is_name = 0x20,
                   upper_address = 0x40, do_not_bind = 0x80, within_budget = 0x100, can_alias = 0x200,
                   sequential_write = 0x400, random_access = 0x800, min_offset = 0x40000;
}

/// A `VmaAllocationCreateInfo`, with its usage turned into properties, and a host access flag if that allows
/// mapping.
struct Wish {
  uint32_t flags;
  VkMemoryPropertyFlags required;
  VkMemoryPropertyFlags preferred;
  VkMemoryPropertyFlags avoided;
  uint32_t type_bits;
  float priority;
  PoolHandle pool;
  void* user;
};

uint64_t usage_of(const VkBufferCreateInfo& info);

VkResult find_type(AllocatorHandle allocator, uint32_t type_bits, const Wish& wish, uint32_t* type);
VkResult find_type(AllocatorHandle allocator, const VkBufferCreateInfo& info, const Wish& wish,
                   uint32_t* type);
VkResult find_type(AllocatorHandle allocator, const VkImageCreateInfo& info, const Wish& wish,
                   uint32_t* type);

// These leave their handles alone if they fail.
VkResult allocate(AllocatorHandle allocator, const VkMemoryRequirements& needs, const Wish& wish,
                  AllocationHandle* allocation);
VkResult allocate_many(AllocatorHandle allocator, const VkMemoryRequirements& needs, const Wish& wish,
                       size_t count, AllocationHandle* allocations);
VkResult allocate_for_buffer(AllocatorHandle allocator, VkBuffer buffer, const Wish& wish,
                             AllocationHandle* allocation);
VkResult allocate_for_image(AllocatorHandle allocator, VkImage image, const Wish& wish,
                            AllocationHandle* allocation);
VkResult create(AllocatorHandle allocator, const VkBufferCreateInfo& info, const Wish& wish,
                uint64_t alignment, VkBuffer* buffer, AllocationHandle* allocation);
VkResult create(AllocatorHandle allocator, const VkImageCreateInfo& info, const Wish& wish,
                uint64_t alignment, VkImage* image, AllocationHandle* allocation);
VkResult create_alias(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset,
                      const VkBufferCreateInfo& info, VkBuffer* buffer);
VkResult create_alias(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset,
                      const VkImageCreateInfo& info, VkImage* image);

VkResult bind_buffer(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, VkBuffer buffer,
                     const void* next);
VkResult bind_image(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, VkImage image,
                    const void* next);

void release(AllocatorHandle allocator, AllocationHandle allocation);
/// Either handle may be null.
void destroy_buffer(AllocatorHandle allocator, VkBuffer buffer, AllocationHandle allocation);
void destroy_image(AllocatorHandle allocator, VkImage image, AllocationHandle allocation);

Info info_of(AllocatorHandle allocator, AllocationHandle allocation);
/// Of one that is known to be live.
Info info_of(AllocationHandle allocation);
void set_user(AllocatorHandle allocator, AllocationHandle allocation, void* user);
void set_name(AllocatorHandle allocator, AllocationHandle allocation, const char* name);
/// The handle that `create` has made for the allocation's block, which is called once for each.
VkResult shared_handle(AllocatorHandle allocator, AllocationHandle allocation,
                       VkResult (*create)(const Device&, VkDeviceMemory, void** handle), void** handle);

// Host access

enum class Cache { flush, invalidate };

VkResult map(AllocatorHandle allocator, AllocationHandle allocation, void** data);
void unmap(AllocatorHandle allocator, AllocationHandle allocation);
/// Null offsets are 0, and null sizes the rest.
VkResult sync(AllocatorHandle allocator, Cache action, uint32_t count, const AllocationHandle* allocations,
              const VkDeviceSize* offsets, const VkDeviceSize* sizes);
VkResult write(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, const void* bytes,
               uint64_t size);
VkResult read(AllocatorHandle allocator, AllocationHandle allocation, uint64_t offset, void* bytes,
              uint64_t size);
/// Of one pool, or with none, of all memory of those types.
VkResult check_margins(AllocatorHandle allocator, PoolHandle pool, uint32_t type_bits);

// Custom pools

struct PoolSetup {
  uint32_t type;
  bool is_linear;
  bool ignores_granularity;
  uint64_t block_size;
  size_t min_blocks;
  size_t max_blocks;  // 0 for any number
  float priority;
  uint64_t min_alignment;
  const void* allocate_next;
};

VkResult create_pool(AllocatorHandle allocator, const PoolSetup& setup, PoolHandle* created);
void destroy_pool(AllocatorHandle allocator, PoolHandle handle);
const char* name_of(PoolHandle pool);
void set_name(AllocatorHandle allocator, PoolHandle pool, const char* name);

// Statistics

struct Sizes {
  uint32_t count = 0;
  uint64_t bytes = 0;
  /// Only detailed totals have these two.
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
};
/// Only detailed ones have holes.
struct Totals {
  Sizes blocks, allocations, holes;
};
struct AllTotals {
  Totals types[VK_MAX_MEMORY_TYPES];
  Totals heaps[VK_MAX_MEMORY_HEAPS];
  Totals all;
};
struct Budget {
  Totals totals;
  uint64_t usage = 0;
  uint64_t budget = 0;
};
enum class Detail { brief, full };

void read_budgets(AllocatorHandle allocator, Budget (&heaps)[VK_MAX_MEMORY_HEAPS]);
AllTotals detailed_totals(AllocatorHandle allocator);
Totals totals_of(AllocatorHandle allocator, PoolHandle handle, Detail detail);
/// Null if there is no host memory.
char* to_json(AllocatorHandle allocator, Detail detail);
void free_json(AllocatorHandle allocator, char* json);

// Defragmentation

struct DefragmentationSetup {
  PoolHandle pool;
  /// How often each pool is planned afresh, to use the holes that earlier moves have left.
  uint32_t rounds;
  uint64_t max_bytes;
  uint32_t max_moves;
  VkBool32(VKAPI_PTR* should_stop)(void* user);
  void* user;
};

/// Laid out as a `VmaDefragmentationMove`.
struct Move {
  enum Operation : int32_t { copy, ignore, destroy };

  Operation operation;
  AllocationHandle source;
  AllocationHandle target;
};

struct Progress {
  uint64_t moved_bytes;
  uint64_t freed_bytes;
  uint32_t moves;
  uint32_t freed_blocks;
};

VkResult begin_defragmentation(AllocatorHandle allocator, const DefragmentationSetup& setup,
                               DefragmentationHandle* created);
VkResult begin_pass(DefragmentationHandle handle, uint32_t* count, Move** moves);
/// The moves may be a copy, and in any order. Any that are left out are ignored.
VkResult end_pass(DefragmentationHandle handle, uint32_t count, const Move* moves);
Progress end_defragmentation(DefragmentationHandle handle);

// Virtual blocks. A range is named by a number that is never 0.

struct RangeInfo {
  uint64_t offset;
  uint64_t size;
  void* user;
};

VkResult create_block(uint64_t size, bool is_linear, const VkAllocationCallbacks* host_callbacks,
                      MisuseListener on_misuse, BlockHandle* created);
/// Tells `leaked` of each range that is live, and returns their number.
size_t destroy_block(BlockHandle handle, void (*leaked)(const RangeInfo&));
struct VirtualRange {
  uint64_t handle;
  uint64_t offset;
};
/// Writes `range` only if it succeeds.
VkResult allocate_range(BlockHandle block, uint64_t size, uint64_t alignment, uint32_t flags, void* user,
                        VirtualRange& range);
void free_range(BlockHandle block, uint64_t range);
void clear(BlockHandle block);
RangeInfo info_of(BlockHandle block, uint64_t range);
void set_user(BlockHandle block, uint64_t range, void* user);
Totals totals_of(BlockHandle handle, Detail detail);
char* to_json(BlockHandle handle, Detail detail);
void free_json(BlockHandle block, char* json);

}  // namespace vma
}  // namespace pave
