#pragma once

#include <vulkan/vulkan_core.h>

namespace pave::tool::vulkan {

inline VkBufferCreateInfo buffer_info(VkDeviceSize size, VkBufferUsageFlags usage) {
  return {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
}

/// An optimal 2D image with one layer.
inline VkImageCreateInfo image_info(VkFormat format, VkExtent2D extent, VkImageUsageFlags usage,
                                    uint32_t mips = 1) {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
          .imageType = VK_IMAGE_TYPE_2D,
          .format = format,
          .extent = {extent.width, extent.height, 1},
          .mipLevels = mips,
          .arrayLayers = 1,
          .samples = VK_SAMPLE_COUNT_1_BIT,
          .tiling = VK_IMAGE_TILING_OPTIMAL,
          .usage = usage};
}

}  // namespace pave::tool::vulkan
