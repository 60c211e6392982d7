// The commands that the back end records.

#include <algorithm>

#include "vulkan/backend.h"

namespace pave::vk {
namespace {

using core::Direction;
using core::from_handle;
using core::Handle;

constexpr VkAccessFlags copy_access = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

struct Scope {
  VkPipelineStageFlags stages;
  VkAccessFlags access;
};

constexpr Scope earlier_work{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT};
constexpr Scope coming_copies{VK_PIPELINE_STAGE_TRANSFER_BIT, copy_access};
constexpr Scope earlier_copies{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Scope later_work{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, any_access};
constexpr Scope host_reads{VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT};

VkImageLayout layout_for(Direction direction) {
  return direction == Direction::to_device ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
                                           : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
}

void barrier(const Functions& vk, Handle commands, Scope from, Scope to) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, from.access, to.access};
  vk.vkCmdPipelineBarrier(from_handle<VkCommandBuffer>(commands), from.stages, to.stages, 0, 1, &memory, 0,
                          nullptr, 0, nullptr);
}

void transition(const Functions& vk, Handle commands, const core::ImageUse& use, Scope from,
                VkImageLayout old_layout, Scope to, VkImageLayout new_layout) {
  const core::TexelBox& first = use.texels.first;
  const VkImageMemoryBarrier image{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = from.access,
      .dstAccessMask = to.access,
      .oldLayout = old_layout,
      .newLayout = new_layout,
      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .image = from_handle<VkImage>(use.image),
      .subresourceRange = {use.all_aspects, first.mip, use.texels.mip_count, first.layer, first.layers}};
  vk.vkCmdPipelineBarrier(from_handle<VkCommandBuffer>(commands), from.stages, to.stages, 0, 0, nullptr, 0,
                          nullptr, 1, &image);
}

}  // namespace

void Backend::record_barrier_before_copies(core::Commands commands, const core::Copies& /*copies*/) {
  barrier(vk_, commands.list, earlier_work, coming_copies);
}
void Backend::record_barrier_after_copies(core::Commands commands, const core::Copies& /*copies*/) {
  barrier(vk_, commands.list, earlier_copies, later_work);
}
void Backend::record_barrier_to_host(Handle commands) { barrier(vk_, commands, earlier_work, host_reads); }

void Backend::record_copies(Handle commands, Handle source, Handle target,
                            std::span<const core::CopyRegion> regions) {
  VkBufferCopy batch[256];
  while (!regions.empty()) {
    const size_t count = std::min(regions.size(), std::size(batch));
    std::ranges::transform(regions.first(count), batch, [](const core::CopyRegion& region) {
      return VkBufferCopy{region.source_offset, region.target_offset, region.size};
    });
    vk_.vkCmdCopyBuffer(from_handle<VkCommandBuffer>(commands), from_handle<VkBuffer>(source),
                        from_handle<VkBuffer>(target), static_cast<uint32_t>(count), batch);
    regions = regions.subspan(count);
  }
}

void Backend::record_clear(Handle commands, Handle buffer, ByteRange range) {
  vk_.vkCmdFillBuffer(from_handle<VkCommandBuffer>(commands), from_handle<VkBuffer>(buffer), range.offset,
                      range.size, 0);
}

// Between parts, an image stays in its transfer layout.
void Backend::record_image_before_copies(Handle commands, const core::ImageUse& image, Direction direction,
                                         bool is_first) {
  if (!is_first) return;
  transition(vk_, commands, image, earlier_work, static_cast<VkImageLayout>(image.state_before),
             coming_copies, layout_for(direction));
}

void Backend::record_image_after_copies(Handle commands, const core::ImageUse& image, Direction direction,
                                        bool is_last) {
  if (!is_last) return;
  transition(vk_, commands, image, earlier_copies, layout_for(direction), later_work,
             static_cast<VkImageLayout>(image.state_after));
}

void Backend::record_image_copy(Handle commands, const core::ImageUse& image, const core::TexelBox& box,
                                Handle buffer, uint64_t offset, Direction direction) {
  const VkBufferImageCopy region{
      .bufferOffset = offset,
      .imageSubresource = {image.copied_aspect, box.mip, box.layer, box.layers},
      .imageOffset = {static_cast<int32_t>(box.x), static_cast<int32_t>(box.y), static_cast<int32_t>(box.z)},
      .imageExtent = {box.width, box.height, box.depth}};
  const auto list = from_handle<VkCommandBuffer>(commands);
  const auto staging = from_handle<VkBuffer>(buffer);
  const auto texels = from_handle<VkImage>(image.image);
  if (direction == Direction::to_device) {
    vk_.vkCmdCopyBufferToImage(list, staging, texels, layout_for(direction), 1, &region);
  } else {
    vk_.vkCmdCopyImageToBuffer(list, texels, layout_for(direction), staging, 1, &region);
  }
}

}  // namespace pave::vk
