#include "fake/formats.h"

namespace pave::fake {

VkImageAspectFlags Format::aspects() const {
  VkImageAspectFlags all = 0;
  for (const VkImageAspectFlags aspect :
       {VK_IMAGE_ASPECT_COLOR_BIT, VK_IMAGE_ASPECT_DEPTH_BIT, VK_IMAGE_ASPECT_STENCIL_BIT})
    if (block_bytes(aspect) > 0) all |= aspect;
  return all;
}

uint32_t Format::block_bytes(VkImageAspectFlags of) const {
  return (of & VK_IMAGE_ASPECT_COLOR_BIT ? color : 0) + (of & VK_IMAGE_ASPECT_DEPTH_BIT ? depth : 0) +
         (of & VK_IMAGE_ASPECT_STENCIL_BIT ? stencil : 0);
}

VkExtent3D Format::blocks(VkExtent3D texels) const {
  const auto cover = [](uint32_t length, uint32_t block) {
    return length / block + (length % block ? 1 : 0);
  };
  return {cover(texels.width, block_width), cover(texels.height, block_height), texels.depth};
}

std::optional<Format> find_format(VkFormat format) {
  switch (format) {
    case VK_FORMAT_R8_UNORM:
    case VK_FORMAT_R8_UINT: return Format{.color = 1};
    case VK_FORMAT_R8G8_UNORM:
    case VK_FORMAT_R16_UINT:
    case VK_FORMAT_R16_SFLOAT:
    case VK_FORMAT_R5G6B5_UNORM_PACK16: return Format{.color = 2};
    case VK_FORMAT_R8G8B8_UNORM:
    case VK_FORMAT_R8G8B8_SRGB: return Format{.color = 3};
    case VK_FORMAT_R8G8B8A8_UNORM:
    case VK_FORMAT_R8G8B8A8_SRGB:
    case VK_FORMAT_R8G8B8A8_UINT:
    case VK_FORMAT_B8G8R8A8_UNORM:
    case VK_FORMAT_B8G8R8A8_SRGB:
    case VK_FORMAT_A2B10G10R10_UNORM_PACK32:
    case VK_FORMAT_B10G11R11_UFLOAT_PACK32:
    case VK_FORMAT_R16G16_SFLOAT:
    case VK_FORMAT_R32_UINT:
    case VK_FORMAT_R32_SFLOAT: return Format{.color = 4};
    case VK_FORMAT_R16G16B16_SFLOAT: return Format{.color = 6};
    case VK_FORMAT_R16G16B16A16_SFLOAT:
    case VK_FORMAT_R32G32_SFLOAT: return Format{.color = 8};
    case VK_FORMAT_R32G32B32_SFLOAT: return Format{.color = 12};
    case VK_FORMAT_R32G32B32A32_SFLOAT: return Format{.color = 16};
    case VK_FORMAT_D16_UNORM: return Format{.depth = 2};
    case VK_FORMAT_D32_SFLOAT:
    case VK_FORMAT_X8_D24_UNORM_PACK32: return Format{.depth = 4};
    case VK_FORMAT_S8_UINT: return Format{.stencil = 1};
    case VK_FORMAT_D24_UNORM_S8_UINT:
    case VK_FORMAT_D32_SFLOAT_S8_UINT: return Format{.depth = 4, .stencil = 1};
    case VK_FORMAT_BC1_RGB_UNORM_BLOCK:
    case VK_FORMAT_BC1_RGB_SRGB_BLOCK:
    case VK_FORMAT_BC1_RGBA_UNORM_BLOCK:
    case VK_FORMAT_BC1_RGBA_SRGB_BLOCK:
    case VK_FORMAT_BC4_UNORM_BLOCK:
    case VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK:
    case VK_FORMAT_ETC2_R8G8B8_SRGB_BLOCK: return Format{.color = 8, .block_width = 4, .block_height = 4};
    case VK_FORMAT_BC3_UNORM_BLOCK:
    case VK_FORMAT_BC5_UNORM_BLOCK:
    case VK_FORMAT_BC6H_UFLOAT_BLOCK:
    case VK_FORMAT_BC7_UNORM_BLOCK:
    case VK_FORMAT_BC7_SRGB_BLOCK:
    case VK_FORMAT_ETC2_R8G8B8A8_UNORM_BLOCK:
    case VK_FORMAT_ASTC_4x4_UNORM_BLOCK: return Format{.color = 16, .block_width = 4, .block_height = 4};
    case VK_FORMAT_ASTC_8x5_UNORM_BLOCK:
    case VK_FORMAT_ASTC_8x5_SRGB_BLOCK: return Format{.color = 16, .block_width = 8, .block_height = 5};
    case VK_FORMAT_ASTC_12x12_UNORM_BLOCK: return Format{.color = 16, .block_width = 12, .block_height = 12};
    default: return std::nullopt;
  }
}

}  // namespace pave::fake
