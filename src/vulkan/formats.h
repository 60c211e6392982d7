#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace pave::vk {

/// The unit in which texels are copied. `bytes` is 0 for a format that transfers do not know.
struct TexelBlock {
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t bytes = 0;
};

[[nodiscard]] VkImageAspectFlags aspects_of(VkFormat format);
/// `aspect` is one of the format's.
[[nodiscard]] TexelBlock texel_block(VkFormat format, VkImageAspectFlags aspect);

}  // namespace pave::vk
