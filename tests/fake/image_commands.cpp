// Recording the commands that name images. A copy becomes one between byte ranges, a row of blocks each.

#include <cstring>
#include <span>

#include "fake/commands.h"
#include "fake/entry_points.h"
#include "fake/images.h"

namespace pave::fake {
namespace {

struct Direction {
  bool to_image;
  VkBufferUsageFlags buffer_usage;
  VkImageUsageFlags image_usage;
  VkImageLayout layout;
};
constexpr Direction upload{true, VK_BUFFER_USAGE_TRANSFER_SRC_BIT, VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                           VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL};
constexpr Direction readback{false, VK_BUFFER_USAGE_TRANSFER_DST_BIT, VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
                             VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};

bool check_axis(Gpu& gpu, const Image& image, int32_t offset, uint32_t length, uint32_t side,
                uint32_t block) {
  const auto begin = static_cast<uint32_t>(offset);
  return gpu.require(offset >= 0 && fits(begin, length, side), "bounds",
                     "{} texels from {} must be non-empty and inside a side of {} of {}", length, offset,
                     side, image) &&
         gpu.require(begin % block == 0 && (length % block == 0 || begin + length == side), "usage",
                     "{} texels from {} of {} must be whole blocks of {}, up to the edge at {}", length,
                     offset, image, block, side);
}

bool check_pitch(Gpu& gpu, uint32_t pitch, uint32_t length, uint32_t block) {
  return gpu.require(pitch == 0 || (pitch >= length && pitch % block == 0), "usage",
                     "a buffer row length or image height of {} must be whole blocks of {}, and at least {}",
                     pitch, block, length);
}

bool check_region(Gpu& gpu, const Image& image, const VkBufferImageCopy& region) {
  const auto [aspect, mip, layer, layers] = region.imageSubresource;
  if (!check_one_aspect(gpu, image, aspect) || !check_subresources(gpu, image, mip, 1, layer, layers))
    return false;
  const Format& format = image.format;
  const VkExtent3D whole = mip_extent(image, mip);
  const auto [x, y, z] = region.imageOffset;
  const auto [width, height, depth] = region.imageExtent;
  return check_axis(gpu, image, x, width, whole.width, format.block_width) &&
         check_axis(gpu, image, y, height, whole.height, format.block_height) &&
         check_axis(gpu, image, z, depth, whole.depth, 1) &&
         check_pitch(gpu, region.bufferRowLength, width, format.block_width) &&
         check_pitch(gpu, region.bufferImageHeight, height, format.block_height) &&
         gpu.require(region.bufferOffset % format.block_bytes(aspect) == 0 && region.bufferOffset % 4 == 0,
                     "usage", "buffer offset {} must be a multiple of 4 and of the {} bytes of a block of {}",
                     region.bufferOffset, format.block_bytes(aspect), image);
}

/// Where the rows of blocks lie, on one side of a copy.
struct Pitches {
  Pitches(VkExtent3D blocks, uint64_t block_bytes)
      : row(blocks.width * block_bytes), plane(blocks.height * row) {}

  [[nodiscard]] uint64_t at(uint64_t y, uint64_t z) const { return y * row + z * plane; }

  uint64_t row;
  uint64_t plane;
};

/// Rows that follow each other on both sides become one region.
void add_row(Copy& copy, const Slice& from, const Slice& to) {
  const auto continues = [](const Slice& last, const Slice& next) {
    return last.range.end == next.range.begin && last.subresource == next.subresource;
  };
  if (!copy.regions.empty() && continues(copy.regions.back().from, from) &&
      continues(copy.regions.back().to, to)) {
    copy.regions.back().from.range.end = from.range.end;
    copy.regions.back().to.range.end = to.range.end;
  } else {
    copy.regions.push_back({from, to});
  }
}

void add_region(Gpu& gpu, VkCommandBuffer cmd, const Direction& direction, VkBuffer buffer, Image& image,
                const VkBufferImageCopy& region, Copy& copy) {
  const auto [aspect, mip, first_layer, layers] = region.imageSubresource;
  const Format& format = image.format;
  const uint64_t block_bytes = format.block_bytes(aspect);
  const VkExtent3D blocks = format.blocks(region.imageExtent);
  const uint64_t row_bytes = blocks.width * block_bytes;
  const Pitches in_image(format.blocks(mip_extent(image, mip)), block_bytes);
  const Pitches in_buffer(format.blocks({std::max(region.bufferRowLength, region.imageExtent.width),
                                         std::max(region.bufferImageHeight, region.imageExtent.height), 1}),
                          block_bytes);
  const uint64_t size = in_buffer.at(blocks.height - 1, uint64_t{layers} * blocks.depth - 1) + row_bytes;
  const auto packed = use_for_transfer(gpu, cmd, {buffer, region.bufferOffset}, size, direction.buffer_usage);
  if (!packed) return;

  const auto [x, y, z] = region.imageOffset;
  const VkExtent3D first =
      format.blocks({static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)});
  for (uint32_t layer = 0; layer < layers; ++layer) {
    const Slice whole = slice_of(image, {mip, first_layer + layer}, aspect);
    const uint64_t corner =
        whole.range.begin + in_image.at(first.height, first.depth) + first.width * block_bytes;
    for (uint64_t plane = 0; plane < blocks.depth; ++plane)
      for (uint64_t row = 0; row < blocks.height; ++row) {
        const Range bytes{0, row_bytes};
        const Slice texels{&image, bytes.shifted(corner + in_image.at(row, plane)), whole.subresource};
        const Slice staged{packed->resource,
                           bytes.shifted(region.bufferOffset + in_buffer.at(row, layer + plane))};
        add_row(copy, direction.to_image ? staged : texels, direction.to_image ? texels : staged);
      }
  }
}

void record_copy(Gpu& gpu, VkCommandBuffer cmd, const Direction& direction, VkBuffer buffer, VkImage handle,
                 VkImageLayout layout, std::span<const VkBufferImageCopy> regions) {
  Image* image = find_bound_image(gpu, handle);
  if (!image || !use(gpu, cmd, *image) || !gpu.require(!regions.empty(), "usage", "a copy needs a region") ||
      !gpu.require(image->usage & direction.image_usage, "usage", "{} needs transfer {} usage", *image,
                   std::string_view(direction.to_image ? "destination" : "source")) ||
      !gpu.require(image->samples == 1, "usage", "multisampled {} cannot be copied to or from a buffer",
                   *image) ||
      !gpu.require(layout == direction.layout || layout == VK_IMAGE_LAYOUT_GENERAL, "layout",
                   "this copy needs {} in layout {} or the general one, not {}", *image,
                   int{direction.layout}, int{layout}))
    return;
  Copy copy;
  for (const VkBufferImageCopy& region : regions) {
    if (!check_region(gpu, *image, region)) continue;
    const VkImageSubresourceLayers& part = region.imageSubresource;
    for (uint32_t layer = 0; layer < part.layerCount; ++layer)
      record(gpu, cmd, ExpectLayout{image, {part.mipLevel, part.baseArrayLayer + layer}, layout});
    add_region(gpu, cmd, direction, buffer, *image, region, copy);
  }
  record(gpu, cmd, std::move(copy));
}

VKAPI_ATTR void VKAPI_CALL copy_buffer_to_image(VkCommandBuffer cmd, VkBuffer buffer, VkImage image,
                                                VkImageLayout layout, uint32_t count,
                                                const VkBufferImageCopy* regions) {
  const Call gpu(cmd, "vkCmdCopyBufferToImage");
  record_copy(*gpu, cmd, upload, buffer, image, layout, {regions, count});
}

VKAPI_ATTR void VKAPI_CALL copy_image_to_buffer(VkCommandBuffer cmd, VkImage image, VkImageLayout layout,
                                                VkBuffer buffer, uint32_t count,
                                                const VkBufferImageCopy* regions) {
  const Call gpu(cmd, "vkCmdCopyImageToBuffer");
  record_copy(*gpu, cmd, readback, buffer, image, layout, {regions, count});
}

/// Only whole mips of images that are alike are modelled.
VKAPI_ATTR void VKAPI_CALL copy_image(VkCommandBuffer cmd, VkImage source, VkImageLayout source_layout,
                                      VkImage target, VkImageLayout target_layout, uint32_t count,
                                      const VkImageCopy* regions) {
  const Call gpu(cmd, "vkCmdCopyImage");
  Image* from = find_bound_image(*gpu, source);
  Image* to = find_bound_image(*gpu, target);
  if (!from || !to || !use(*gpu, cmd, *from) || !use(*gpu, cmd, *to) ||
      !gpu->require((from->usage & readback.image_usage) && (to->usage & upload.image_usage), "M2",
                    "{} and {} need the transfer usages", *from, *to) ||
      !gpu->require(source_layout == readback.layout && target_layout == upload.layout, "layout",
                    "a copy between images needs the transfer layouts"))
    return;
  Copy copy;
  for (const VkImageCopy& region : std::span(regions, count)) {
    const auto [aspects, mip, first_layer, layers] = region.srcSubresource;
    if (!check_subresources(*gpu, *from, mip, 1, first_layer, layers) ||
        !check_subresources(*gpu, *to, mip, 1, first_layer, layers))
      return;
    const auto is_whole = [&](VkExtent3D side) {
      return std::memcmp(&side, &region.extent, sizeof side) == 0;
    };
    if (!gpu->require(is_whole(mip_extent(*from, mip)) && is_whole(mip_extent(*to, mip)) &&
                          region.dstSubresource.mipLevel == mip && aspects == from->format.aspects(),
                      "unmodelled", "only copies of whole mips are modelled"))
      return;
    for (uint32_t layer = first_layer; layer < first_layer + layers; ++layer) {
      record(*gpu, cmd, ExpectLayout{from, {mip, layer}, source_layout});
      record(*gpu, cmd, ExpectLayout{to, {mip, layer}, target_layout});
      for (VkImageAspectFlags left = aspects; left != 0; left &= left - 1)
        copy.regions.push_back({slice_of(*from, {mip, layer}, left & (0 - left)),
                                slice_of(*to, {mip, layer}, left & (0 - left))});
    }
  }
  record(*gpu, cmd, std::move(copy));
}

/// An image in this layout needs one of these usages.
VkImageUsageFlags usages_for(VkImageLayout layout) {
  switch (layout) {
    case VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL: return VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    case VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL: return VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    case VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL:
      return VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
    case VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL: return VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    case VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL: return VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    default: return ~0U;
  }
}

bool check_layouts(Gpu& gpu, const Image& image, VkImageLayout from, VkImageLayout to) {
  return gpu.require(to != VK_IMAGE_LAYOUT_UNDEFINED && to != VK_IMAGE_LAYOUT_PREINITIALIZED, "layout",
                     "{} cannot return to layout {}", image, int{to}) &&
         gpu.require((image.usage & usages_for(from)) && (image.usage & usages_for(to)), "usage",
                     "{} lacks the usage for layout {} or {}", image, int{from}, int{to});
}

}  // namespace

void add_image_barrier(Gpu& gpu, VkCommandBuffer cmd, const VkImageMemoryBarrier& info,
                       PipelineBarrier& barrier) {
  gpu.check_struct(&info, VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER);
  Image* image = find_bound_image(gpu, info.image);
  if (!image || !use(gpu, cmd, *image)) return;
  auto [aspects, first_mip, mips, first_layer, layers] = info.subresourceRange;
  if (mips == VK_REMAINING_MIP_LEVELS) mips = image->mips - first_mip;
  if (layers == VK_REMAINING_ARRAY_LAYERS) layers = image->layers - first_layer;
  if (!check_subresources(gpu, *image, first_mip, mips, first_layer, layers) ||
      !check_layouts(gpu, *image, info.oldLayout, info.newLayout) ||
      !gpu.require(aspects == image->format.aspects(), "usage",
                   "a barrier must name all the aspects of {}, mask {}, not {}", *image,
                   image->format.aspects(), aspects) ||
      !gpu.require(info.srcQueueFamilyIndex == info.dstQueueFamilyIndex, "unmodelled",
                   "ownership transfers are not modelled"))
    return;
  if (info.oldLayout != info.newLayout) barrier.global.transitions = true;
  for (uint32_t mip = first_mip; mip < first_mip + mips; ++mip)
    for (uint32_t layer = first_layer; layer < first_layer + layers; ++layer)
      barrier.images.push_back(
          {image, {mip, layer}, info.srcAccessMask, info.dstAccessMask, info.oldLayout, info.newLayout});
}

std::vector<EntryPoint> image_command_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkCmdCopyBufferToImage, copy_buffer_to_image)},
      {PAVE_FAKE_ENTRY(vkCmdCopyImage, copy_image)},
      {PAVE_FAKE_ENTRY(vkCmdCopyImageToBuffer, copy_image_to_buffer)},
  };
}

}  // namespace pave::fake
