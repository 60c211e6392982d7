// The image formats that the fake knows.

#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <optional>

namespace pave::fake {

/// The bytes of a texel block in each aspect, as a copy packs them, and the texels that the block covers.
struct Format {
  uint32_t color = 0;
  uint32_t depth = 0;
  uint32_t stencil = 0;
  uint32_t block_width = 1;
  uint32_t block_height = 1;

  [[nodiscard]] VkImageAspectFlags aspects() const;
  /// Summed over these aspects.
  [[nodiscard]] uint32_t block_bytes(VkImageAspectFlags of) const;
  /// The blocks that it takes to cover so many texels.
  [[nodiscard]] VkExtent3D blocks(VkExtent3D texels) const;
};

std::optional<Format> find_format(VkFormat format);

}  // namespace pave::fake
