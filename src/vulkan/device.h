#pragma once

#include <algorithm>

#include "memory/backend.h"
#include "vulkan/dispatch.h"

namespace pave::vk {

/// Every buffer has these, which cost nothing on any driver.
inline constexpr VkBufferUsageFlags copy_usage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/// A Vulkan device as Pave knows it: the caller's handles and functions, and what they report.
struct Device {
  [[nodiscard]] static Result<Device> describe(const AllocatorDesc& desc);
  /// Enough to allocate memory. It loads no function, and calls only Vulkan 1.0's two queries of properties.
  [[nodiscard]] static Device describe_memory(const AllocatorDesc& desc);

  /// Checks a desc's usage and sharing, and translates them.
  [[nodiscard]] Result<core::BufferUse> buffer_use(VkBufferUsageFlags usage,
                                                   std::span<const uint32_t> families) const;

  [[nodiscard]] Result<> check_usage(uint64_t usage) const {
    if (usage == 0) return Error(ErrorCode::invalid_argument, "a buffer's usage cannot be 0");
    if (!(usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) || features.buffer_device_address) return {};
    return Error(ErrorCode::unsupported,
                 "the usage asks for a device address, but bufferDeviceAddress is not enabled");
  }

  [[nodiscard]] core::BufferUse exclusive_use(VkBufferUsageFlags usage) const {
    const auto alignment_for = [&](VkBufferUsageFlags bits, uint64_t alignment) {
      return usage & bits ? alignment : 1;
    };
    const bool only_uniform =
        (usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT) && !(usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    const bool holds_structures = usage & VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
    return {.native_usage = usage | copy_usage,
            .descriptor_reach = only_uniform ? limits.maxUniformBufferRange : limits.maxStorageBufferRange,
            .descriptor_alignment = std::max(
                {alignment_for(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, limits.minStorageBufferOffsetAlignment),
                 alignment_for(VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, limits.minUniformBufferOffsetAlignment),
                 alignment_for(
                     VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT,
                     limits.minTexelBufferOffsetAlignment),
                 alignment_for(VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR, 256)}),
            .holds_acceleration_structures = holds_structures,
            // Structures may not lie in a buffer that has sparse residency.
            .needs_every_page = holds_structures};
  }

  /// 0 unless the usage asks for one.
  [[nodiscard]] uint64_t address_of(VkBuffer buffer, uint64_t usage) const {
    if (!(usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)) return 0;
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
    return vk.vkGetBufferDeviceAddress(handle, &info);
  }

  VkPhysicalDevice physical;
  VkDevice handle;
  Functions vk;
  Features features;
  SparseQueue sparse_queue;
  VkPhysicalDeviceLimits limits;
  uint32_t family_count;
  /// Whether memory can name the one resource that it is for.
  bool can_dedicate;
  core::DeviceTraits traits;
};

}  // namespace pave::vk
