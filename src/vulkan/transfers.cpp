// Uploads and readbacks: the checks and translation of what they name.

#include <pave/vulkan.h>

#include "vulkan/backend.h"
#include "vulkan/formats.h"

namespace pave::vk {
namespace {

Result<core::ImageUse> translate(const ImageRange& range) {
  const VkImageAspectFlags aspects = aspects_of(range.format);
  const VkImageAspectFlags aspect = range.aspect != 0 ? range.aspect : aspects;
  if (!core::is_power_of_two(aspect) || !(aspect & aspects)) {
    return Error(ErrorCode::invalid_argument, "a transfer moves one of the format's aspects ({x}), not {x}",
                 aspects, aspect);
  }
  const TexelBlock block = texel_block(range.format, aspect);
  if (block.bytes == 0)
    return Error(ErrorCode::unsupported, "transfers do not know the format {}",
                 static_cast<uint32_t>(range.format));

  const auto [width, height, depth] = range.extent;
  if (std::min({width, height, depth}) == 0 || range.mip_levels > 32 ||
      (depth > 1 && range.array_layers > 1)) {
    return Error(ErrorCode::invalid_argument, "no image is {} x {} x {} with {} mip(s) and {} layer(s)",
                 width, height, depth, range.mip_levels, range.array_layers);
  }
  core::TexelSelection selection{range.first_mip, range.mip_count, range.first_layer, range.layer_count};
  if (range.box) {
    // A negative offset wraps round, and so lies outside.
    const auto [offset, extent] = *range.box;
    selection.box = {0,
                     0,
                     1,
                     static_cast<uint32_t>(offset.x),
                     static_cast<uint32_t>(offset.y),
                     static_cast<uint32_t>(offset.z),
                     extent.width,
                     extent.height,
                     extent.depth};
  }
  const core::TexelLayout all{
      block, {0, 0, range.array_layers, 0, 0, 0, width, height, depth}, range.mip_levels};
  const Result<core::TexelLayout> texels = all.select(selection);
  PAVE_TRY(texels);
  return core::ImageUse{core::to_handle(range.image),
                        *texels,
                        aspect,
                        aspects,
                        static_cast<uint32_t>(range.old_layout),
                        static_cast<uint32_t>(range.new_layout)};
}

}  // namespace

Result<uint64_t> ImageRange::size() const {
  return translate(*this).transform([](const core::ImageUse& use) { return use.texels.size(); });
}

}  // namespace pave::vk

namespace pave::core {

Result<> Translation<vk::Api>::check_copy(const vk::Buffer& buffer, Direction direction) {
  const VkBufferUsageFlags needed =
      direction == Direction::to_device ? VK_BUFFER_USAGE_TRANSFER_DST_BIT : VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  if (buffer.usage() & needed) return {};
  return Error(ErrorCode::invalid_argument,
               "the buffer lacks the usage {x}, which Pave cannot add to a VkBufferUsageFlags2CreateInfo",
               needed);
}

Result<ImageUse> Translation<vk::Api>::image_use(const Context& /*context*/, const vk::ImageRange& range,
                                                 Direction direction) {
  if (!range.image) return Error(ErrorCode::invalid_argument, "the image of a transfer is empty");
  Result<ImageUse> image = vk::translate(range);
  PAVE_TRY(image);
  const bool uploads = direction == Direction::to_device;
  if (!(range.usage & (uploads ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT))) {
    return Error(ErrorCode::invalid_argument, "the image needs one sample and the usage {text}",
                 uploads ? "TRANSFER_DST" : "TRANSFER_SRC");
  }
  if (range.old_layout == VK_IMAGE_LAYOUT_MAX_ENUM ||
      (!uploads && range.old_layout == VK_IMAGE_LAYOUT_UNDEFINED)) {
    return Error(ErrorCode::invalid_argument,
                 "old_layout must be set, and for a readback not to undefined, which discards the texels");
  }
  if (range.new_layout == VK_IMAGE_LAYOUT_MAX_ENUM || range.new_layout == VK_IMAGE_LAYOUT_UNDEFINED ||
      range.new_layout == VK_IMAGE_LAYOUT_PREINITIALIZED) {
    return Error(ErrorCode::invalid_argument,
                 "new_layout must be set, to neither undefined nor preinitialized");
  }
  return image;
}

}  // namespace pave::core
