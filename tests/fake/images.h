// Images. In memory an image is its mips in order, each its layers, each its aspects, all tightly packed.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

/// Null, and a breach, unless the image is alive and bound.
Image* find_bound_image(Gpu& gpu, VkImage handle);

// Each of these is a breach where it is false.
bool check_subresources(Gpu& gpu, const Image& image, uint32_t mip, uint32_t mips, uint32_t layer,
                        uint32_t layers);
bool check_one_aspect(Gpu& gpu, const Image& image, VkImageAspectFlags aspect);

/// In texels.
VkExtent3D mip_extent(const Image& image, uint32_t mip);

/// Where one aspect of a subresource lies, or all of them.
Slice slice_of(Image& image, Subresource subresource, VkImageAspectFlags aspects);

}  // namespace pave::fake
