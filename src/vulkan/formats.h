#pragma once

#include <vulkan/vulkan_core.h>

#include "algorithms/texel_layout.h"

namespace pave::vk {

using core::TexelBlock;

[[nodiscard]] VkImageAspectFlags aspects_of(VkFormat format);
/// `aspect` is one of the format's.
[[nodiscard]] TexelBlock texel_block(VkFormat format, VkImageAspectFlags aspect);

}  // namespace pave::vk
