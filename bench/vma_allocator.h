#pragma once

#include <memory>

#include "gpu/vulkan/device.h"
#include "vma_calls.h"

namespace pave::bench {

struct DestroyVma {
  void operator()(VmaAllocator allocator) const { calls->vmaDestroyAllocator(allocator); }
  const VmaCalls* calls;
};
using Vma = std::unique_ptr<VmaAllocator_T, DestroyVma>;

/// Without the budget extension, with which VMA would ask the driver after every 30 calls, and be slower.
inline Vma create_vma(const VmaCalls& calls, const tool::vulkan::Device& device,
                      const VkAllocationCallbacks* callbacks = nullptr) {
  const vk::AllocatorDesc& desc = device.allocator_desc();
  const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = vkGetInstanceProcAddr,
                                     .vkGetDeviceProcAddr = vkGetDeviceProcAddr};
  VmaAllocatorCreateInfo info{.physicalDevice = desc.physical_device,
                              .device = desc.device,
                              .pAllocationCallbacks = callbacks,
                              .pVulkanFunctions = &functions,
                              .instance = desc.instance,
                              .vulkanApiVersion = VK_API_VERSION_1_2};
  if (desc.enabled.buffer_device_address) info.flags |= VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  VmaAllocator allocator = nullptr;
  tool::vulkan::check(calls.vmaCreateAllocator(&info, &allocator), "vmaCreateAllocator");
  return {allocator, {&calls}};
}

}  // namespace pave::bench
