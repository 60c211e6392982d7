#pragma once

// Between VMA's structs and the library's.

#include <pave/vma/config.h>
#include <pave/vma/loading.h>

#include <cstddef>
#include <cstring>

namespace pave {
namespace vma {
namespace {

static_assert(flag::dedicated == VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT &&
                  flag::never_allocate == VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT &&
                  flag::mapped == VMA_ALLOCATION_CREATE_MAPPED_BIT &&
                  flag::user_is_name == VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT &&
                  flag::upper_address == VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT &&
                  flag::do_not_bind == VMA_ALLOCATION_CREATE_DONT_BIND_BIT &&
                  flag::within_budget == VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT &&
                  flag::can_alias == VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT &&
                  flag::sequential_write == VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT &&
                  flag::random_access == VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT &&
                  flag::min_offset == VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT &&
                  sizeof(Move) == sizeof(VmaDefragmentationMove) &&
                  offsetof(Move, source) == offsetof(VmaDefragmentationMove, srcAllocation) &&
                  offsetof(Move, target) == offsetof(VmaDefragmentationMove, dstTmpAllocation) &&
                  Move::ignore == int{VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE} &&
                  Move::destroy == int{VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY},
              "pave::vma is written for version 3.3.0 of vk_mem_alloc.h");
static_assert(VMA_MIN_ALIGNMENT > 0 && (VMA_MIN_ALIGNMENT & (VMA_MIN_ALIGNMENT - 1)) == 0,  // NOLINT
              "VMA_MIN_ALIGNMENT is a power of two");
static_assert(VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY > 0 &&  // NOLINTNEXTLINE
                  (VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY & (VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY - 1)) ==
                      0,
              "VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY is a power of two");

inline Setup setup_of(const VmaAllocatorCreateInfo& info) {
  Setup setup{};
  setup.instance = info.instance;
  setup.physical_device = info.physicalDevice;
  setup.device = info.device;
  setup.api_version = version_of(info);
  setup.functions = functions_of(info);
  setup.has_device_addresses = (info.flags & VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT) != 0;
  setup.has_priorities = (info.flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT) != 0;
  setup.has_amd_coherent_memory = (info.flags & VMA_ALLOCATOR_CREATE_AMD_DEVICE_COHERENT_MEMORY_BIT) != 0;
  setup.host_callbacks = host_callbacks(info.pAllocationCallbacks);
  setup.driver_callbacks = info.pAllocationCallbacks;
  setup.heap_limits = info.pHeapSizeLimit;
#if VMA_EXTERNAL_MEMORY
  setup.export_types = info.pTypeExternalMemoryHandleTypes;
#endif
  if (info.pDeviceMemoryCallbacks) {
    setup.on_allocate = info.pDeviceMemoryCallbacks->pfnAllocate;
    setup.on_free = info.pDeviceMemoryCallbacks->pfnFree;
    setup.listener_user = info.pDeviceMemoryCallbacks->pUserData;
  }
  setup.on_misuse = report;
#if VMA_EXTERNAL_MEMORY_WIN32
  setup.close_shared_handle = [](void* handle) { CloseHandle(handle); };
#endif
  setup.large_block = info.preferredLargeHeapBlockSize != 0 ? info.preferredLargeHeapBlockSize
                                                            : VMA_DEFAULT_LARGE_HEAP_BLOCK_SIZE;
  setup.small_heap = VMA_SMALL_HEAP_MAX_SIZE;
  setup.min_alignment = VMA_MIN_ALIGNMENT;
  setup.min_granularity = VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY;
  setup.margin = VMA_DEBUG_MARGIN;
  setup.checks_margins = VMA_DEBUG_DETECT_CORRUPTION != 0 && setup.margin > 0;
  setup.fills = VMA_DEBUG_INITIALIZE_ALLOCATIONS != 0;
  setup.always_dedicated = VMA_DEBUG_ALWAYS_DEDICATED_MEMORY != 0;
  return setup;
}

/// How the device will use the memory, as far as the call tells.
enum class Use { unknown, copies, more };

inline Use use_of(const VkBufferCreateInfo& info) {
  constexpr uint64_t copies = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  return (info.pNext ? usage_of(info) : info.usage) & ~copies ? Use::more : Use::copies;
}
inline Use use_of(const VkImageCreateInfo& info) {
  constexpr uint64_t copies = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  return info.usage & ~copies ? Use::more : Use::copies;
}

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags amd_coherent = 0x40;
constexpr VkMemoryPropertyFlags amd_uncached = 0x80;
constexpr uint32_t host_access = flag::sequential_write | flag::random_access;

inline void add_automatic(Wish& wish, VmaMemoryUsage usage, Use use, bool is_integrated) {
  const bool wants_host = usage == VMA_MEMORY_USAGE_AUTO_PREFER_HOST;
  const bool wants_device = usage == VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE;
  if (!(wish.flags & host_access)) {
    (wants_host ? wish.avoided : wish.preferred) |= local;
    return;
  }

  const bool is_read = (wish.flags & flag::random_access) != 0;
  (is_read ? wish.preferred : wish.avoided) |= cached;
  // Copies pay only where shaders would otherwise reach across a bus.
  if (wish.flags & VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT && use == Use::more &&
      !is_integrated && !wants_host) {
    wish.preferred |= is_read ? local : local | visible;
    return;
  }
  wish.required |= visible;
  if (!is_read) ((use == Use::more ? !wants_host : wants_device) ? wish.preferred : wish.avoided) |= local;
}

/// Returns false, having reported it, if the usage cannot be served.
inline bool translate(VmaAllocator allocator, const VmaAllocationCreateInfo& info, Use use, Wish& wish) {
  wish = {info.flags,
          info.requiredFlags,
          info.preferredFlags,
          0,
          info.memoryTypeBits != 0 ? info.memoryTypeBits : UINT32_MAX,
          info.priority,
          info.pool,
          info.pUserData};
  if (info.flags & (host_access | VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT)) {
    const uint32_t access = info.flags & host_access;
    if (access == 0 || access == host_access) report(Misuse::contradictory_flags);
  }
  if (!((wish.required | wish.preferred) & (amd_coherent | amd_uncached))) wish.avoided = amd_uncached;

  const bool is_integrated =
      device_of(allocator).properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  // All of an integrated part's memory is near, so there a wish to map it counts for more.
  const VkMemoryPropertyFlags near_memory = is_integrated && wish.preferred & visible ? 0 : local;
  switch (info.pool ? VMA_MEMORY_USAGE_UNKNOWN : info.usage) {
    case VMA_MEMORY_USAGE_UNKNOWN: break;
    case VMA_MEMORY_USAGE_GPU_ONLY: wish.preferred |= near_memory; break;
    case VMA_MEMORY_USAGE_CPU_ONLY: wish.required |= visible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT; break;
    case VMA_MEMORY_USAGE_CPU_TO_GPU:
      wish.required |= visible;
      wish.preferred |= near_memory;
      break;
    case VMA_MEMORY_USAGE_GPU_TO_CPU:
      wish.required |= visible;
      wish.preferred |= cached;
      break;
    case VMA_MEMORY_USAGE_CPU_COPY: wish.avoided |= local; break;
    case VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED:
      wish.required |= VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
      wish.flags |= flag::dedicated;
      break;
    case VMA_MEMORY_USAGE_AUTO:
    case VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE:
    case VMA_MEMORY_USAGE_AUTO_PREFER_HOST:
      // NOLINTNEXTLINE(readability-simplify-boolean-expr)
      PAVE_VMA_REQUIRE(use != Use::unknown && "A usage of AUTO needs a buffer's or an image's create info.",
                       false);
      if (info.flags & flag::mapped && !(info.flags & host_access))
        report(Misuse::mapped_without_host_access);
      add_automatic(wish, info.usage, use, is_integrated);
      return true;
    default: return report(Misuse::contradictory_flags), false;
  }
  wish.flags |= flag::random_access;
  return true;
}

inline void store(const Info& from, VmaAllocationInfo& to) {
  to = {from.type, from.memory, from.offset, from.size, from.data, from.user, from.name};
}

inline void store(const Totals& from, VmaStatistics& to) {
  to = {from.blocks.count, from.allocations.count, from.blocks.bytes, from.allocations.bytes};
}

inline void store(const Totals& from, VmaDetailedStatistics& to) {
  to = {
      {}, from.holes.count, from.allocations.least, from.allocations.most, from.holes.least, from.holes.most};
  store(from, to.statistics);
}

// A virtual allocation's handle is a pointer on some targets, and a number on others.
inline uint64_t number_of(VmaVirtualAllocation allocation) {
  uint64_t number = 0;
  std::memcpy(&number, &allocation, sizeof number);
  return number;
}
inline VmaVirtualAllocation handle_for(uint64_t number) {
  VmaVirtualAllocation allocation;
  std::memcpy(&allocation, &number, sizeof number);
  return allocation;
}

}  // namespace
}  // namespace vma
}  // namespace pave
