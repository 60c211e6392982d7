#pragma once

#include "memory/backend.h"
#include "vulkan/dispatch.h"

namespace pave::vk {

/// A Vulkan device as Pave knows it: the caller's handles and functions, and what they report. Immutable.
struct Device {
  [[nodiscard]] static Result<Device> describe(const AllocatorDesc& desc);

  /// Checks a desc's usage and sharing, and translates them.
  [[nodiscard]] Result<core::BufferUse> buffer_use(VkBufferUsageFlags usage,
                                                   std::span<const uint32_t> families) const;

  VkPhysicalDevice physical;
  VkDevice handle;
  Functions vk;
  Features features;
  SparseQueue sparse_queue;
  VkPhysicalDeviceLimits limits;
  uint32_t family_count;
  core::DeviceTraits traits;
};

}  // namespace pave::vk
