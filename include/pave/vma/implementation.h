#pragma once

// Every function of VMA 3.3.0, on Pave. Link the target pave::vma, which compiles this for you. Or, if you
// set VMA's macros in a source file, include this there in place of VMA_IMPLEMENTATION, and link
// pave::vulkan.
//
// Each function checks its pointers, translates its structs, and calls the library.

#include <pave/vma/translation.h>

// NOLINTBEGIN(misc-definitions-in-headers,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

namespace pave {
namespace vma {
namespace {

constexpr VkResult invalid = VK_ERROR_INITIALIZATION_FAILED;

/// Returns `make(wish)`, which sets the allocation, and then describes that.
template <class Make>
inline VkResult allocate_with(VmaAllocator allocator, const VmaAllocationCreateInfo* create_info, Use use,
                              VmaAllocation* allocation, VmaAllocationInfo* info, Make make) {
  PAVE_VMA_REQUIRE(given(allocation), invalid);
  *allocation = nullptr;
  PAVE_VMA_REQUIRE(given(allocator, create_info), invalid);
  Wish wish;
  if (!translate(allocator, *create_info, use, wish)) return VK_ERROR_FEATURE_NOT_PRESENT;
  const VkResult result = make(wish);
  if (info && result == VK_SUCCESS) store(info_of(*allocation), *info);
  return result;
}

template <class CreateInfo, class Native>
inline VkResult create_bound(VmaAllocator allocator, const CreateInfo* native_info,
                             const VmaAllocationCreateInfo* create_info, VkDeviceSize alignment,
                             Native* object, VmaAllocation* allocation, VmaAllocationInfo* info) {
  PAVE_VMA_REQUIRE(given(native_info, object), invalid);
  *object = VK_NULL_HANDLE;
  return allocate_with(allocator, create_info, use_of(*native_info), allocation, info, [&](const Wish& wish) {
    return create(allocator, *native_info, wish, alignment, object, allocation);
  });
}

template <class CreateInfo, class Native>
VkResult create_aliasing(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize offset,
                         const CreateInfo* native_info, Native* object) {
  PAVE_VMA_REQUIRE(given(allocator, native_info, object), invalid);
  *object = VK_NULL_HANDLE;
  return create_alias(allocator, allocation, offset, *native_info, object);
}

/// `what` is a mask of types, or a create info.
template <class What>
VkResult find_type_with(VmaAllocator allocator, const What& what, Use use,
                        const VmaAllocationCreateInfo* create_info, uint32_t* type) {
  PAVE_VMA_REQUIRE(given(allocator, create_info, type), invalid);
  VmaAllocationCreateInfo without_pool = *create_info;
  without_pool.pool = nullptr;
  Wish wish;
  if (!translate(allocator, without_pool, use, wish)) return VK_ERROR_FEATURE_NOT_PRESENT;
  return find_type(allocator, what, wish, type);
}

inline void log_leak(const Info& leak) {
#ifdef VMA_LEAK_LOG_FORMAT
  VMA_LEAK_LOG_FORMAT("Leaked: %llu bytes at %llu in memory of type %u, named \"%s\", with the user data %p",
                      static_cast<unsigned long long>(leak.size),
                      static_cast<unsigned long long>(leak.offset), leak.type, leak.name ? leak.name : "",
                      leak.user);
#endif
  (void)leak;
}

inline void log_leaked_range(const RangeInfo& leak) {
#ifdef VMA_LEAK_LOG_FORMAT
  VMA_LEAK_LOG_FORMAT("Leaked: %llu at %llu in a virtual block, with the user data %p",
                      static_cast<unsigned long long>(leak.size),
                      static_cast<unsigned long long>(leak.offset), leak.user);
#endif
  (void)leak;
}

}  // namespace
}  // namespace vma
}  // namespace pave

/// Requires that none of the arguments is null, in a function that returns a result, and in one that does
/// not.
#define PAVE_VMA_NEED(...) PAVE_VMA_REQUIRE(pave::vma::given(__VA_ARGS__), pave::vma::invalid)
#define PAVE_VMA_WANT(...) PAVE_VMA_REQUIRE(pave::vma::given(__VA_ARGS__), void())

/// VMA does not document these, but programs call them in the file that has its implementation.
struct VmaAllocation_T {
  VkDeviceMemory GetMemory() { return pave::vma::info_of(this).memory; }
  VkDeviceSize GetOffset() { return pave::vma::info_of(this).offset; }
  VkDeviceSize GetSize() { return pave::vma::info_of(this).size; }
  uint32_t GetMemoryTypeIndex() { return pave::vma::info_of(this).type; }
  void* GetMappedData() { return pave::vma::info_of(this).data; }
  void* GetUserData() { return pave::vma::info_of(this).user; }
  const char* GetName() { return pave::vma::info_of(this).name; }
};

// Allocators

#ifdef VOLK_HEADER_VERSION
VMA_CALL_PRE VkResult VMA_CALL_POST vmaImportVulkanFunctionsFromVolk(const VmaAllocatorCreateInfo* info,
                                                                     VmaVulkanFunctions* table) {
  PAVE_VMA_NEED(info, table);
  PAVE_VMA_NEED(info->instance, info->device);
  *table = {};
  table->vkGetInstanceProcAddr = vkGetInstanceProcAddr;
  table->vkGetDeviceProcAddr = vkGetDeviceProcAddr;
  pave::vma::for_each_function(
      *info, *table, [&](auto& member, pave::vma::Level level, PFN_vkVoidFunction, const char* name) {
        pave::vma::load(*info, *table, member, level, name);
      });
  return VK_SUCCESS;
}
#endif

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateAllocator(const VmaAllocatorCreateInfo* info,
                                                       VmaAllocator* allocator) {
  PAVE_VMA_NEED(info, allocator);
  *allocator = nullptr;
  PAVE_VMA_NEED(info->instance, info->physicalDevice, info->device);
  const pave::vma::Setup setup = pave::vma::setup_of(*info);
  PAVE_VMA_REQUIRE(pave::vma::has_needed_functions(*info, setup.functions), pave::vma::invalid);
  return pave::vma::create_allocator(setup, allocator);
}

VMA_CALL_PRE void VMA_CALL_POST vmaDestroyAllocator(VmaAllocator allocator) {
  if (allocator && pave::vma::destroy_allocator(allocator, pave::vma::log_leak) > 0) {
    VMA_ASSERT_LEAK(false && "Allocations have outlived their allocator.");  // NOLINT
  }
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetAllocatorInfo(VmaAllocator allocator, VmaAllocatorInfo* info) {
  PAVE_VMA_WANT(allocator, info);
  const pave::vma::Setup& setup = pave::vma::device_of(allocator).setup;
  *info = {setup.instance, setup.physical_device, setup.device};
}

VMA_CALL_PRE void VMA_CALL_POST
vmaGetPhysicalDeviceProperties(VmaAllocator allocator, const VkPhysicalDeviceProperties** properties) {
  PAVE_VMA_WANT(allocator, properties);
  *properties = &pave::vma::device_of(allocator).properties;
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetMemoryProperties(VmaAllocator allocator,
                                                       const VkPhysicalDeviceMemoryProperties** properties) {
  PAVE_VMA_WANT(allocator, properties);
  *properties = &pave::vma::device_of(allocator).memory;
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetMemoryTypeProperties(VmaAllocator allocator, uint32_t type,
                                                           VkMemoryPropertyFlags* flags) {
  PAVE_VMA_WANT(allocator, flags);
  const VkPhysicalDeviceMemoryProperties& memory = pave::vma::device_of(allocator).memory;
  *flags = 0;
  PAVE_VMA_REQUIRE(type < memory.memoryTypeCount, void());
  *flags = memory.memoryTypes[type].propertyFlags;
}

VMA_CALL_PRE void VMA_CALL_POST vmaSetCurrentFrameIndex(VmaAllocator allocator, uint32_t /*frame*/) {
  PAVE_VMA_WANT(allocator);
  pave::vma::refresh_budgets(allocator);
}

// Memory types

VMA_CALL_PRE VkResult VMA_CALL_POST vmaFindMemoryTypeIndex(VmaAllocator allocator, uint32_t type_bits,
                                                           const VmaAllocationCreateInfo* create_info,
                                                           uint32_t* type) {
  return pave::vma::find_type_with(allocator, type_bits, pave::vma::Use::unknown, create_info, type);
}

VMA_CALL_PRE VkResult VMA_CALL_POST
vmaFindMemoryTypeIndexForBufferInfo(VmaAllocator allocator, const VkBufferCreateInfo* buffer,
                                    const VmaAllocationCreateInfo* create_info, uint32_t* type) {
  PAVE_VMA_NEED(buffer);
  return pave::vma::find_type_with(allocator, *buffer, pave::vma::use_of(*buffer), create_info, type);
}

VMA_CALL_PRE VkResult VMA_CALL_POST
vmaFindMemoryTypeIndexForImageInfo(VmaAllocator allocator, const VkImageCreateInfo* image,
                                   const VmaAllocationCreateInfo* create_info, uint32_t* type) {
  PAVE_VMA_NEED(image);
  return pave::vma::find_type_with(allocator, *image, pave::vma::use_of(*image), create_info, type);
}

// Custom pools

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreatePool(VmaAllocator allocator, const VmaPoolCreateInfo* info,
                                                  VmaPool* pool) {
  PAVE_VMA_NEED(allocator, info, pool);
  *pool = nullptr;
  return pave::vma::create_pool(
      allocator,
      {info->memoryTypeIndex, (info->flags & VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT) != 0,
       (info->flags & VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT) != 0, info->blockSize,
       info->minBlockCount, info->maxBlockCount, info->priority, info->minAllocationAlignment,
       info->pMemoryAllocateNext},
      pool);
}

VMA_CALL_PRE void VMA_CALL_POST vmaDestroyPool(VmaAllocator allocator, VmaPool pool) {
  PAVE_VMA_WANT(allocator);
  if (pool) pave::vma::destroy_pool(allocator, pool);
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetPoolName(VmaAllocator /*allocator*/, VmaPool pool, const char** name) {
  PAVE_VMA_WANT(pool, name);
  *name = pave::vma::name_of(pool);
}

VMA_CALL_PRE void VMA_CALL_POST vmaSetPoolName(VmaAllocator allocator, VmaPool pool, const char* name) {
  PAVE_VMA_WANT(allocator, pool);
  pave::vma::set_name(allocator, pool, name);
}

// Allocations

VMA_CALL_PRE VkResult VMA_CALL_POST vmaAllocateMemory(VmaAllocator allocator,
                                                      const VkMemoryRequirements* needs,
                                                      const VmaAllocationCreateInfo* create_info,
                                                      VmaAllocation* allocation, VmaAllocationInfo* info) {
  PAVE_VMA_NEED(needs);
  return pave::vma::allocate_with(
      allocator, create_info, pave::vma::Use::unknown, allocation, info,
      [&](const pave::vma::Wish& wish) { return pave::vma::allocate(allocator, *needs, wish, allocation); });
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaAllocateMemoryPages(VmaAllocator allocator,
                                                           const VkMemoryRequirements* needs,
                                                           const VmaAllocationCreateInfo* create_info,
                                                           size_t count, VmaAllocation* allocations,
                                                           VmaAllocationInfo* infos) {
  if (count == 0) return VK_SUCCESS;
  PAVE_VMA_NEED(needs, allocations);
  for (size_t i = 0; i < count; ++i) allocations[i] = nullptr;
  const VkResult result =
      pave::vma::allocate_with(allocator, create_info, pave::vma::Use::unknown, allocations, nullptr,
                               [&](const pave::vma::Wish& wish) {
                                 return pave::vma::allocate_many(allocator, *needs, wish, count, allocations);
                               });
  for (size_t i = 0; infos && result == VK_SUCCESS && i < count; ++i)
    pave::vma::store(pave::vma::info_of(allocator, allocations[i]), infos[i]);
  return result;
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaAllocateMemoryForBuffer(VmaAllocator allocator, VkBuffer buffer,
                                                               const VmaAllocationCreateInfo* create_info,
                                                               VmaAllocation* allocation,
                                                               VmaAllocationInfo* info) {
  PAVE_VMA_NEED(buffer);
  return pave::vma::allocate_with(
      allocator, create_info, pave::vma::Use::unknown, allocation, info, [&](const pave::vma::Wish& wish) {
        return pave::vma::allocate_for_buffer(allocator, buffer, wish, allocation);
      });
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaAllocateMemoryForImage(VmaAllocator allocator, VkImage image,
                                                              const VmaAllocationCreateInfo* create_info,
                                                              VmaAllocation* allocation,
                                                              VmaAllocationInfo* info) {
  PAVE_VMA_NEED(image);
  return pave::vma::allocate_with(allocator, create_info, pave::vma::Use::unknown, allocation, info,
                                  [&](const pave::vma::Wish& wish) {
                                    return pave::vma::allocate_for_image(allocator, image, wish, allocation);
                                  });
}

VMA_CALL_PRE void VMA_CALL_POST vmaFreeMemory(VmaAllocator allocator, VmaAllocation allocation) {
  PAVE_VMA_WANT(allocator);
  if (allocation) pave::vma::release(allocator, allocation);
}

VMA_CALL_PRE void VMA_CALL_POST vmaFreeMemoryPages(VmaAllocator allocator, size_t count,
                                                   const VmaAllocation* allocations) {
  if (count == 0) return;
  PAVE_VMA_WANT(allocations);
  while (count-- > 0) vmaFreeMemory(allocator, allocations[count]);
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetAllocationInfo(VmaAllocator allocator, VmaAllocation allocation,
                                                     VmaAllocationInfo* info) {
  PAVE_VMA_WANT(allocator, info);
  pave::vma::store(pave::vma::info_of(allocator, allocation), *info);
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetAllocationInfo2(VmaAllocator allocator, VmaAllocation allocation,
                                                      VmaAllocationInfo2* info) {
  PAVE_VMA_WANT(allocator, info);
  const pave::vma::Info own = pave::vma::info_of(allocator, allocation);
  pave::vma::store(own, info->allocationInfo);
  info->blockSize = own.block_size;
  info->dedicatedMemory = own.is_dedicated ? VK_TRUE : VK_FALSE;
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetAllocationMemoryProperties(VmaAllocator allocator,
                                                                 VmaAllocation allocation,
                                                                 VkMemoryPropertyFlags* flags) {
  PAVE_VMA_WANT(allocator);
  vmaGetMemoryTypeProperties(allocator, pave::vma::info_of(allocator, allocation).type, flags);
}

VMA_CALL_PRE void VMA_CALL_POST vmaSetAllocationUserData(VmaAllocator allocator, VmaAllocation allocation,
                                                         void* user) {
  PAVE_VMA_WANT(allocator);
  pave::vma::set_user(allocator, allocation, user);
}

VMA_CALL_PRE void VMA_CALL_POST vmaSetAllocationName(VmaAllocator allocator, VmaAllocation allocation,
                                                     const char* name) {
  PAVE_VMA_WANT(allocator);
  pave::vma::set_name(allocator, allocation, name);
}

#if VMA_EXTERNAL_MEMORY_WIN32
VMA_CALL_PRE VkResult VMA_CALL_POST vmaGetMemoryWin32Handle(VmaAllocator allocator, VmaAllocation allocation,
                                                            HANDLE process, HANDLE* handle) {
  PAVE_VMA_NEED(allocator, handle);
  *handle = nullptr;
  // Vulkan gives each block's handle only once, so callers get duplicates of it.
  const auto create = [](const pave::vma::Device& device, VkDeviceMemory memory, void** created) {
    const auto get =
        reinterpret_cast<PFN_vkGetMemoryWin32HandleKHR>(device.setup.functions.get_shared_handle);
    const VkMemoryGetWin32HandleInfoKHR info{VK_STRUCTURE_TYPE_MEMORY_GET_WIN32_HANDLE_INFO_KHR, nullptr,
                                             memory, VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT};
    return get ? get(device.setup.device, &info, created) : VK_ERROR_FEATURE_NOT_PRESENT;
  };
  void* shared = nullptr;
  const VkResult result = pave::vma::shared_handle(allocator, allocation, create, &shared);
  if (result != VK_SUCCESS) return result;
  const HANDLE self = GetCurrentProcess();
  const bool duplicated =
      DuplicateHandle(self, shared, process ? process : self, handle, 0, FALSE, DUPLICATE_SAME_ACCESS) != 0;
  return duplicated ? VK_SUCCESS : VK_ERROR_INVALID_EXTERNAL_HANDLE;
}
#endif

// Host access

VMA_CALL_PRE VkResult VMA_CALL_POST vmaMapMemory(VmaAllocator allocator, VmaAllocation allocation,
                                                 void** data) {
  PAVE_VMA_NEED(allocator, data);
  return pave::vma::map(allocator, allocation, data);
}

VMA_CALL_PRE void VMA_CALL_POST vmaUnmapMemory(VmaAllocator allocator, VmaAllocation allocation) {
  PAVE_VMA_WANT(allocator);
  pave::vma::unmap(allocator, allocation);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaFlushAllocations(VmaAllocator allocator, uint32_t count,
                                                        const VmaAllocation* allocations,
                                                        const VkDeviceSize* offsets,
                                                        const VkDeviceSize* sizes) {
  PAVE_VMA_NEED(allocator, count == 0 || allocations);
  return pave::vma::sync(allocator, pave::vma::Cache::flush, count, allocations, offsets, sizes);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaInvalidateAllocations(VmaAllocator allocator, uint32_t count,
                                                             const VmaAllocation* allocations,
                                                             const VkDeviceSize* offsets,
                                                             const VkDeviceSize* sizes) {
  PAVE_VMA_NEED(allocator, count == 0 || allocations);
  return pave::vma::sync(allocator, pave::vma::Cache::invalidate, count, allocations, offsets, sizes);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaFlushAllocation(VmaAllocator allocator, VmaAllocation allocation,
                                                       VkDeviceSize offset, VkDeviceSize size) {
  return vmaFlushAllocations(allocator, 1, &allocation, &offset, &size);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaInvalidateAllocation(VmaAllocator allocator, VmaAllocation allocation,
                                                            VkDeviceSize offset, VkDeviceSize size) {
  return vmaInvalidateAllocations(allocator, 1, &allocation, &offset, &size);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCopyMemoryToAllocation(VmaAllocator allocator, const void* bytes,
                                                              VmaAllocation allocation, VkDeviceSize offset,
                                                              VkDeviceSize size) {
  PAVE_VMA_NEED(allocator, bytes);
  return pave::vma::write(allocator, allocation, offset, bytes, size);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCopyAllocationToMemory(VmaAllocator allocator,
                                                              VmaAllocation allocation, VkDeviceSize offset,
                                                              void* bytes, VkDeviceSize size) {
  PAVE_VMA_NEED(allocator, bytes);
  return pave::vma::read(allocator, allocation, offset, bytes, size);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCheckCorruption(VmaAllocator allocator, uint32_t type_bits) {
  PAVE_VMA_NEED(allocator);
  return pave::vma::check_margins(allocator, nullptr, type_bits);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCheckPoolCorruption(VmaAllocator allocator, VmaPool pool) {
  PAVE_VMA_NEED(allocator, pool);
  return pave::vma::check_margins(allocator, pool, 0);
}

// Buffers and images

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateBuffer(VmaAllocator allocator,
                                                    const VkBufferCreateInfo* buffer_info,
                                                    const VmaAllocationCreateInfo* create_info,
                                                    VkBuffer* buffer, VmaAllocation* allocation,
                                                    VmaAllocationInfo* info) {
  return pave::vma::create_bound(allocator, buffer_info, create_info, 1, buffer, allocation, info);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateBufferWithAlignment(
    VmaAllocator allocator, const VkBufferCreateInfo* buffer_info, const VmaAllocationCreateInfo* create_info,
    VkDeviceSize alignment, VkBuffer* buffer, VmaAllocation* allocation, VmaAllocationInfo* info) {
  return pave::vma::create_bound(allocator, buffer_info, create_info, alignment != 0 ? alignment : 1, buffer,
                                 allocation, info);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateImage(VmaAllocator allocator,
                                                   const VkImageCreateInfo* image_info,
                                                   const VmaAllocationCreateInfo* create_info, VkImage* image,
                                                   VmaAllocation* allocation, VmaAllocationInfo* info) {
  return pave::vma::create_bound(allocator, image_info, create_info, 1, image, allocation, info);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateAliasingBuffer(VmaAllocator allocator, VmaAllocation allocation,
                                                            const VkBufferCreateInfo* info,
                                                            VkBuffer* buffer) {
  return pave::vma::create_aliasing(allocator, allocation, 0, info, buffer);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateAliasingBuffer2(VmaAllocator allocator, VmaAllocation allocation,
                                                             VkDeviceSize offset,
                                                             const VkBufferCreateInfo* info,
                                                             VkBuffer* buffer) {
  return pave::vma::create_aliasing(allocator, allocation, offset, info, buffer);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateAliasingImage(VmaAllocator allocator, VmaAllocation allocation,
                                                           const VkImageCreateInfo* info, VkImage* image) {
  return pave::vma::create_aliasing(allocator, allocation, 0, info, image);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateAliasingImage2(VmaAllocator allocator, VmaAllocation allocation,
                                                            VkDeviceSize offset,
                                                            const VkImageCreateInfo* info, VkImage* image) {
  return pave::vma::create_aliasing(allocator, allocation, offset, info, image);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaBindBufferMemory2(VmaAllocator allocator, VmaAllocation allocation,
                                                         VkDeviceSize offset, VkBuffer buffer,
                                                         const void* next) {
  PAVE_VMA_NEED(allocator, buffer);
  return pave::vma::bind_buffer(allocator, allocation, offset, buffer, next);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaBindImageMemory2(VmaAllocator allocator, VmaAllocation allocation,
                                                        VkDeviceSize offset, VkImage image,
                                                        const void* next) {
  PAVE_VMA_NEED(allocator, image);
  return pave::vma::bind_image(allocator, allocation, offset, image, next);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaBindBufferMemory(VmaAllocator allocator, VmaAllocation allocation,
                                                        VkBuffer buffer) {
  return vmaBindBufferMemory2(allocator, allocation, 0, buffer, nullptr);
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaBindImageMemory(VmaAllocator allocator, VmaAllocation allocation,
                                                       VkImage image) {
  return vmaBindImageMemory2(allocator, allocation, 0, image, nullptr);
}

VMA_CALL_PRE void VMA_CALL_POST vmaDestroyBuffer(VmaAllocator allocator, VkBuffer buffer,
                                                 VmaAllocation allocation) {
  PAVE_VMA_WANT(allocator);
  pave::vma::destroy_buffer(allocator, buffer, allocation);
}

VMA_CALL_PRE void VMA_CALL_POST vmaDestroyImage(VmaAllocator allocator, VkImage image,
                                                VmaAllocation allocation) {
  PAVE_VMA_WANT(allocator);
  pave::vma::destroy_image(allocator, image, allocation);
}

// Defragmentation

VMA_CALL_PRE VkResult VMA_CALL_POST vmaBeginDefragmentation(VmaAllocator allocator,
                                                            const VmaDefragmentationInfo* info,
                                                            VmaDefragmentationContext* context) {
  PAVE_VMA_NEED(allocator, info, context);
  *context = nullptr;
  constexpr uint32_t thorough =
      VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT | VMA_DEFRAGMENTATION_FLAG_ALGORITHM_EXTENSIVE_BIT;
  const uint32_t rounds = info->flags & thorough                                      ? 64
                          : info->flags & VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FAST_BIT ? 2
                                                                                      : 8;
  return pave::vma::begin_defragmentation(
      allocator,
      {info->pool, rounds, info->maxBytesPerPass != 0 ? info->maxBytesPerPass : UINT64_MAX,
       info->maxAllocationsPerPass != 0 ? info->maxAllocationsPerPass : UINT32_MAX, info->pfnBreakCallback,
       info->pBreakCallbackUserData},
      context);
}

VMA_CALL_PRE void VMA_CALL_POST vmaEndDefragmentation(VmaAllocator /*allocator*/,
                                                      VmaDefragmentationContext context,
                                                      VmaDefragmentationStats* statistics) {
  PAVE_VMA_WANT(context);
  const pave::vma::Progress progress = pave::vma::end_defragmentation(context);
  if (statistics)
    *statistics = {progress.moved_bytes, progress.freed_bytes, progress.moves, progress.freed_blocks};
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaBeginDefragmentationPass(VmaAllocator /*allocator*/,
                                                                VmaDefragmentationContext context,
                                                                VmaDefragmentationPassMoveInfo* pass) {
  PAVE_VMA_NEED(context, pass);
  uint32_t count = 0;
  pave::vma::Move* moves = nullptr;
  const VkResult result = pave::vma::begin_pass(context, &count, &moves);
  *pass = {count, reinterpret_cast<VmaDefragmentationMove*>(moves)};
  return result;
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaEndDefragmentationPass(VmaAllocator /*allocator*/,
                                                              VmaDefragmentationContext context,
                                                              VmaDefragmentationPassMoveInfo* pass) {
  PAVE_VMA_NEED(context, pass);
  const VmaDefragmentationPassMoveInfo ended = *pass;
  *pass = {};
  return pave::vma::end_pass(context, ended.moveCount,
                             reinterpret_cast<const pave::vma::Move*>(ended.pMoves));
}

// Statistics

VMA_CALL_PRE void VMA_CALL_POST vmaGetHeapBudgets(VmaAllocator allocator, VmaBudget* budgets) {
  PAVE_VMA_WANT(allocator, budgets);
  pave::vma::Budget heaps[VK_MAX_MEMORY_HEAPS];
  pave::vma::read_budgets(allocator, heaps);
  for (uint32_t i = 0; i < pave::vma::device_of(allocator).memory.memoryHeapCount; ++i) {
    budgets[i] = {{}, heaps[i].usage, heaps[i].budget};
    pave::vma::store(heaps[i].totals, budgets[i].statistics);
  }
}

VMA_CALL_PRE void VMA_CALL_POST vmaCalculateStatistics(VmaAllocator allocator,
                                                       VmaTotalStatistics* statistics) {
  PAVE_VMA_WANT(allocator, statistics);
  const pave::vma::AllTotals totals = pave::vma::detailed_totals(allocator);
  for (uint32_t i = 0; i < VK_MAX_MEMORY_TYPES; ++i)
    pave::vma::store(totals.types[i], statistics->memoryType[i]);
  for (uint32_t i = 0; i < VK_MAX_MEMORY_HEAPS; ++i)
    pave::vma::store(totals.heaps[i], statistics->memoryHeap[i]);
  pave::vma::store(totals.all, statistics->total);
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetPoolStatistics(VmaAllocator allocator, VmaPool pool,
                                                     VmaStatistics* statistics) {
  PAVE_VMA_WANT(allocator, pool, statistics);
  pave::vma::store(pave::vma::totals_of(allocator, pool, pave::vma::Detail::brief), *statistics);
}

VMA_CALL_PRE void VMA_CALL_POST vmaCalculatePoolStatistics(VmaAllocator allocator, VmaPool pool,
                                                           VmaDetailedStatistics* statistics) {
  PAVE_VMA_WANT(allocator, pool, statistics);
  pave::vma::store(pave::vma::totals_of(allocator, pool, pave::vma::Detail::full), *statistics);
}

#if VMA_STATS_STRING_ENABLED
VMA_CALL_PRE void VMA_CALL_POST vmaBuildStatsString(VmaAllocator allocator, char** json, VkBool32 detailed) {
  PAVE_VMA_WANT(allocator, json);
  *json = pave::vma::to_json(allocator, detailed ? pave::vma::Detail::full : pave::vma::Detail::brief);
}

VMA_CALL_PRE void VMA_CALL_POST vmaFreeStatsString(VmaAllocator allocator, char* json) {
  if (!json) return;
  PAVE_VMA_WANT(allocator);
  pave::vma::free_json(allocator, json);
}

VMA_CALL_PRE void VMA_CALL_POST vmaBuildVirtualBlockStatsString(VmaVirtualBlock block, char** json,
                                                                VkBool32 detailed) {
  PAVE_VMA_WANT(block, json);
  *json = pave::vma::to_json(block, detailed ? pave::vma::Detail::full : pave::vma::Detail::brief);
}

VMA_CALL_PRE void VMA_CALL_POST vmaFreeVirtualBlockStatsString(VmaVirtualBlock block, char* json) {
  if (!json) return;
  PAVE_VMA_WANT(block);
  pave::vma::free_json(block, json);
}
#endif

// Virtual blocks

VMA_CALL_PRE VkResult VMA_CALL_POST vmaCreateVirtualBlock(const VmaVirtualBlockCreateInfo* info,
                                                          VmaVirtualBlock* block) {
  PAVE_VMA_NEED(info, block);
  *block = nullptr;
  PAVE_VMA_REQUIRE(info->size > 0, pave::vma::invalid);
  return pave::vma::create_block(
      info->size, (info->flags & VMA_VIRTUAL_BLOCK_CREATE_LINEAR_ALGORITHM_BIT) != 0,
      pave::vma::host_callbacks(info->pAllocationCallbacks), pave::vma::report, block);
}

VMA_CALL_PRE void VMA_CALL_POST vmaDestroyVirtualBlock(VmaVirtualBlock block) {
  if (block && pave::vma::destroy_block(block, pave::vma::log_leaked_range) > 0) {
    VMA_ASSERT_LEAK(false && "Virtual allocations have outlived their block.");  // NOLINT
  }
}

VMA_CALL_PRE VkResult VMA_CALL_POST vmaVirtualAllocate(VmaVirtualBlock block,
                                                       const VmaVirtualAllocationCreateInfo* info,
                                                       VmaVirtualAllocation* allocation,
                                                       VkDeviceSize* offset) {
  PAVE_VMA_NEED(block, info, allocation);
  pave::vma::VirtualRange range = {0, UINT64_MAX};
  const VkResult result =
      pave::vma::allocate_range(block, info->size, info->alignment, info->flags, info->pUserData, range);
  *allocation = pave::vma::handle_for(range.handle);
  if (offset) *offset = range.offset;
  return result;
}

VMA_CALL_PRE void VMA_CALL_POST vmaVirtualFree(VmaVirtualBlock block, VmaVirtualAllocation allocation) {
  if (!allocation) return;
  PAVE_VMA_WANT(block);
  pave::vma::free_range(block, pave::vma::number_of(allocation));
}

VMA_CALL_PRE void VMA_CALL_POST vmaClearVirtualBlock(VmaVirtualBlock block) {
  PAVE_VMA_WANT(block);
  pave::vma::clear(block);
}

VMA_CALL_PRE VkBool32 VMA_CALL_POST vmaIsVirtualBlockEmpty(VmaVirtualBlock block) {
  PAVE_VMA_REQUIRE(pave::vma::given(block), VK_TRUE);
  return pave::vma::totals_of(block, pave::vma::Detail::brief).allocations.count == 0 ? VK_TRUE : VK_FALSE;
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetVirtualAllocationInfo(VmaVirtualBlock block,
                                                            VmaVirtualAllocation allocation,
                                                            VmaVirtualAllocationInfo* info) {
  PAVE_VMA_WANT(block, info);
  const pave::vma::RangeInfo own = pave::vma::info_of(block, pave::vma::number_of(allocation));
  *info = {own.offset, own.size, own.user};
}

VMA_CALL_PRE void VMA_CALL_POST vmaSetVirtualAllocationUserData(VmaVirtualBlock block,
                                                                VmaVirtualAllocation allocation, void* user) {
  PAVE_VMA_WANT(block);
  pave::vma::set_user(block, pave::vma::number_of(allocation), user);
}

VMA_CALL_PRE void VMA_CALL_POST vmaGetVirtualBlockStatistics(VmaVirtualBlock block,
                                                             VmaStatistics* statistics) {
  PAVE_VMA_WANT(block, statistics);
  pave::vma::store(pave::vma::totals_of(block, pave::vma::Detail::brief), *statistics);
}

VMA_CALL_PRE void VMA_CALL_POST vmaCalculateVirtualBlockStatistics(VmaVirtualBlock block,
                                                                   VmaDetailedStatistics* statistics) {
  PAVE_VMA_WANT(block, statistics);
  pave::vma::store(pave::vma::totals_of(block, pave::vma::Detail::full), *statistics);
}

#undef PAVE_VMA_NEED
#undef PAVE_VMA_WANT

// NOLINTEND(misc-definitions-in-headers,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
