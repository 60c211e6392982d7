#pragma once

#include <pave/host_allocator.h>
#include <pave/result.h>
#include <pave/vulkan/functions.h>

#include <optional>
#include <span>

namespace pave::vk {

/// What is enabled on the device. Pave uses nothing else.
struct Features {
  /// `VkApplicationInfo::apiVersion`. Pave uses the lower of this and the device's version.
  uint32_t api_version = VK_API_VERSION_1_0;
  /// Both `sparseBinding` and `sparseResidencyBuffer`.
  bool sparse_buffers = false;
  /// `timelineSemaphore`, from Vulkan 1.2 or its extension. Sparse buffers need it.
  bool timeline_semaphore = false;
  /// `bufferDeviceAddress`, from Vulkan 1.2 or its KHR extension.
  bool buffer_device_address = false;
  /// `VK_EXT_memory_budget`.
  bool memory_budget = false;
  /// `memoryPriority`, from `VK_EXT_memory_priority`.
  bool memory_priority = false;

  /// Reads them from the struct that the device was created with, and its `pNext` chain.
  [[nodiscard]] static Features from(const VkDeviceCreateInfo& info, uint32_t api_version);
};

/// What is worth enabling on one physical device.
struct Recommendation {
  /// Those that the device supports.
  Features features;
  /// The best family for binds: one with as little else to do as possible. Give Pave a queue of its own from
  /// it if the family has one to spare. Empty without sparse buffers.
  std::optional<uint32_t> sparse_family;

  /// The device extensions that `features` need at this API version.
  [[nodiscard]] std::span<const char* const> extensions() const { return {extension_names, extension_count}; }

  const char* extension_names[8] = {};
  uint32_t extension_count = 0;
};

/// Call it before creating the device. `api_version` is the instance's; below 1.1 it recommends nothing.
[[nodiscard]] Result<Recommendation> recommend(
    VkInstance instance, VkPhysicalDevice physical_device, uint32_t api_version,
    PFN_vkGetInstanceProcAddr get_instance_proc_addr = Functions{}.vkGetInstanceProcAddr,
    const HostAllocator& host = {});

}  // namespace pave::vk
