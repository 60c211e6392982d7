#pragma once

// Finding Vulkan's functions: the caller's table, then those that are linked, then those that can be loaded.

#include <pave/vma/config.h>

#include <type_traits>

namespace pave {
namespace vma {
namespace {

// The user's headers may be older than these.
constexpr uint32_t version_1_1 = VK_API_VERSION_1_0 | 1u << 12;
#if VMA_KHR_MAINTENANCE4 || VMA_VULKAN_VERSION >= 1003000
constexpr uint32_t version_1_3 = VK_API_VERSION_1_0 | 3u << 12;
#endif

inline uint32_t version_of(const VmaAllocatorCreateInfo& info) {
  return info.vulkanApiVersion != 0 ? info.vulkanApiVersion : VK_API_VERSION_1_0;
}

template <class Function>
PFN_vkVoidFunction untyped(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

enum class Level { instance, device };

/// Calls `visit(member, level, linked, name)` for each member of the table that the version and the flags
/// call for. `linked` is null unless it may be used. Those that Pave never calls are listed for the sake of
/// `vmaImportVulkanFunctionsFromVolk`.
template <class Visit>
void for_each_function(const VmaAllocatorCreateInfo& info, VmaVulkanFunctions& table, Visit visit) {
#if VMA_STATIC_VULKAN_FUNCTIONS == 1
#define PAVE_VMA_LINKED(name) untyped(name)
#else
#define PAVE_VMA_LINKED(name) nullptr
#endif
#define PAVE_VMA_CORE(level, name) visit(table.name, Level::level, PAVE_VMA_LINKED(name), #name)
  PAVE_VMA_CORE(instance, vkGetPhysicalDeviceProperties);
  PAVE_VMA_CORE(instance, vkGetPhysicalDeviceMemoryProperties);
  PAVE_VMA_CORE(device, vkAllocateMemory);
  PAVE_VMA_CORE(device, vkFreeMemory);
  PAVE_VMA_CORE(device, vkMapMemory);
  PAVE_VMA_CORE(device, vkUnmapMemory);
  PAVE_VMA_CORE(device, vkFlushMappedMemoryRanges);
  PAVE_VMA_CORE(device, vkInvalidateMappedMemoryRanges);
  PAVE_VMA_CORE(device, vkCreateBuffer);
  PAVE_VMA_CORE(device, vkDestroyBuffer);
  PAVE_VMA_CORE(device, vkGetBufferMemoryRequirements);
  PAVE_VMA_CORE(device, vkBindBufferMemory);
  PAVE_VMA_CORE(device, vkCreateImage);
  PAVE_VMA_CORE(device, vkDestroyImage);
  PAVE_VMA_CORE(device, vkGetImageMemoryRequirements);
  PAVE_VMA_CORE(device, vkBindImageMemory);
  PAVE_VMA_CORE(device, vkCmdCopyBuffer);
#undef PAVE_VMA_CORE

  // A function that came from an extension. `since` is the version that has it, and `flag` says that the
  // extension is enabled.
  const auto promoted = [&](auto& member, Level level, PFN_vkVoidFunction linked, const char* name,
                            const char* old_name, uint32_t since, VmaAllocatorCreateFlags flag) {
    if (version_of(info) >= since) visit(member, level, linked, name);
    if (version_of(info) >= since || (info.flags & flag) != 0) {
      visit(member, level, nullptr, old_name);
    } else {
      member = nullptr;
    }
  };
  (void)promoted;
#if VMA_VULKAN_VERSION >= 1001000
#define PAVE_VMA_SINCE_1_1(member, level, name, flag) \
  promoted(table.member, Level::level, PAVE_VMA_LINKED(name), #name, #name "KHR", version_1_1, flag)
#else
#define PAVE_VMA_SINCE_1_1(member, level, name, flag) \
  promoted(table.member, Level::level, nullptr, #name, #name "KHR", version_1_1, flag)
#endif
#if VMA_VULKAN_VERSION >= 1003000
#define PAVE_VMA_SINCE_1_3(name, flag) \
  promoted(table.name, Level::device, PAVE_VMA_LINKED(name), #name, #name "KHR", version_1_3, flag)
#else
#define PAVE_VMA_SINCE_1_3(name, flag) \
  promoted(table.name, Level::device, nullptr, #name, #name "KHR", version_1_3, flag)
#endif

#if VMA_DEDICATED_ALLOCATION || VMA_VULKAN_VERSION >= 1001000
  PAVE_VMA_SINCE_1_1(vkGetBufferMemoryRequirements2KHR, device, vkGetBufferMemoryRequirements2,
                     VMA_ALLOCATOR_CREATE_KHR_DEDICATED_ALLOCATION_BIT);
  PAVE_VMA_SINCE_1_1(vkGetImageMemoryRequirements2KHR, device, vkGetImageMemoryRequirements2,
                     VMA_ALLOCATOR_CREATE_KHR_DEDICATED_ALLOCATION_BIT);
#endif
#if VMA_BIND_MEMORY2 || VMA_VULKAN_VERSION >= 1001000
  PAVE_VMA_SINCE_1_1(vkBindBufferMemory2KHR, device, vkBindBufferMemory2,
                     VMA_ALLOCATOR_CREATE_KHR_BIND_MEMORY2_BIT);
  PAVE_VMA_SINCE_1_1(vkBindImageMemory2KHR, device, vkBindImageMemory2,
                     VMA_ALLOCATOR_CREATE_KHR_BIND_MEMORY2_BIT);
#endif
#if VMA_MEMORY_BUDGET || VMA_VULKAN_VERSION >= 1001000
  PAVE_VMA_SINCE_1_1(vkGetPhysicalDeviceMemoryProperties2KHR, instance, vkGetPhysicalDeviceMemoryProperties2,
                     VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT);
  // The instance may be newer than the caller has said, and so do without the extension.
  if (info.flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT)
    visit(table.vkGetPhysicalDeviceMemoryProperties2KHR, Level::instance, nullptr,
          "vkGetPhysicalDeviceMemoryProperties2");
#endif
#if VMA_KHR_MAINTENANCE4 || VMA_VULKAN_VERSION >= 1003000
  PAVE_VMA_SINCE_1_3(vkGetDeviceBufferMemoryRequirements, VMA_ALLOCATOR_CREATE_KHR_MAINTENANCE4_BIT);
  PAVE_VMA_SINCE_1_3(vkGetDeviceImageMemoryRequirements, VMA_ALLOCATOR_CREATE_KHR_MAINTENANCE4_BIT);
#endif
#if VMA_EXTERNAL_MEMORY_WIN32
  if (info.flags & VMA_ALLOCATOR_CREATE_KHR_EXTERNAL_MEMORY_WIN32_BIT)
    visit(table.vkGetMemoryWin32HandleKHR, Level::device, nullptr, "vkGetMemoryWin32HandleKHR");
#endif
#undef PAVE_VMA_SINCE_1_1
#undef PAVE_VMA_SINCE_1_3
#undef PAVE_VMA_LINKED
}

/// Sets a member that is null, if the table has the function to load it with.
template <class Function>
void load(const VmaAllocatorCreateInfo& info, const VmaVulkanFunctions& table, Function& member, Level level,
          const char* name) {
  if (!member && level == Level::instance && table.vkGetInstanceProcAddr)
    member = reinterpret_cast<Function>(table.vkGetInstanceProcAddr(info.instance, name));
  if (!member && level == Level::device && table.vkGetDeviceProcAddr)
    member = reinterpret_cast<Function>(table.vkGetDeviceProcAddr(info.device, name));
}

inline VmaVulkanFunctions complete_table(const VmaAllocatorCreateInfo& info) {
  VmaVulkanFunctions table = info.pVulkanFunctions ? *info.pVulkanFunctions : VmaVulkanFunctions{};
#if VMA_STATIC_VULKAN_FUNCTIONS == 1
  if (!table.vkGetInstanceProcAddr) table.vkGetInstanceProcAddr = vkGetInstanceProcAddr;
  if (!table.vkGetDeviceProcAddr) table.vkGetDeviceProcAddr = vkGetDeviceProcAddr;
#endif
  for_each_function(info, table, [&](auto& member, Level level, PFN_vkVoidFunction linked, const char* name) {
    if (!member) member = reinterpret_cast<std::remove_reference_t<decltype(member)>>(linked);
    if (VMA_DYNAMIC_VULKAN_FUNCTIONS == 1) load(info, table, member, level, name);
  });
  return table;
}

inline Functions functions_of(const VmaAllocatorCreateInfo& info) {
  const VmaVulkanFunctions table = complete_table(info);
  Functions own{};
  own.get_instance_proc_addr = table.vkGetInstanceProcAddr;
  own.get_properties = table.vkGetPhysicalDeviceProperties;
  own.get_memory_properties = table.vkGetPhysicalDeviceMemoryProperties;
  own.allocate_memory = table.vkAllocateMemory;
  own.free_memory = table.vkFreeMemory;
  own.map_memory = table.vkMapMemory;
  own.unmap_memory = table.vkUnmapMemory;
  own.flush = table.vkFlushMappedMemoryRanges;
  own.invalidate = table.vkInvalidateMappedMemoryRanges;
  own.create_buffer = table.vkCreateBuffer;
  own.destroy_buffer = table.vkDestroyBuffer;
  own.buffer_needs = table.vkGetBufferMemoryRequirements;
  own.bind_buffer = table.vkBindBufferMemory;
  own.create_image = table.vkCreateImage;
  own.destroy_image = table.vkDestroyImage;
  own.image_needs = table.vkGetImageMemoryRequirements;
  own.bind_image = table.vkBindImageMemory;
#if VMA_DEDICATED_ALLOCATION || VMA_VULKAN_VERSION >= 1001000
  own.buffer_needs2 = untyped(table.vkGetBufferMemoryRequirements2KHR);
  own.image_needs2 = untyped(table.vkGetImageMemoryRequirements2KHR);
#endif
#if VMA_BIND_MEMORY2 || VMA_VULKAN_VERSION >= 1001000
  own.bind_buffer2 = untyped(table.vkBindBufferMemory2KHR);
  own.bind_image2 = untyped(table.vkBindImageMemory2KHR);
#endif
#if VMA_MEMORY_BUDGET
  if (info.flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT)
    own.get_budget = untyped(table.vkGetPhysicalDeviceMemoryProperties2KHR);
#endif
#if VMA_KHR_MAINTENANCE4 || VMA_VULKAN_VERSION >= 1003000
  own.buffer_info_needs = untyped(table.vkGetDeviceBufferMemoryRequirements);
  own.image_info_needs = untyped(table.vkGetDeviceImageMemoryRequirements);
#endif
#if VMA_EXTERNAL_MEMORY_WIN32
  own.get_shared_handle = untyped(table.vkGetMemoryWin32HandleKHR);
#endif
  return own;
}

inline bool has_needed_functions(const VmaAllocatorCreateInfo& info, const Functions& own) {
  const bool needs_dedication =
      version_of(info) >= version_1_1 || info.flags & VMA_ALLOCATOR_CREATE_KHR_DEDICATED_ALLOCATION_BIT;
  return given(own.get_properties, own.get_memory_properties, own.allocate_memory, own.free_memory,
               own.map_memory, own.unmap_memory, own.flush, own.invalidate, own.create_buffer,
               own.destroy_buffer, own.buffer_needs, own.bind_buffer, own.create_image, own.destroy_image,
               own.image_needs, own.bind_image) &&
         (!needs_dedication || given(own.buffer_needs2, own.image_needs2)) &&
         (!(info.flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT) || given(own.get_budget));
}

}  // namespace
}  // namespace vma
}  // namespace pave
