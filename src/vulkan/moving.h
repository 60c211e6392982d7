#pragma once

#include "memory/move_handles.h"
#include "vulkan/backend.h"

namespace pave::vk {

/// A create info, and the parts of its chain that Pave knows, with no pointer to the caller's memory.
template <class Info>
struct Recipe {
  static constexpr uint32_t max_view_formats = 8;

  Info info;
  uint64_t families = 0;
  /// A buffer's whole usage, or 0 if it has none in its chain.
  uint64_t chained_usage = 0;
  uint32_t view_format_count = 0;
  VkFormat view_formats[max_view_formats] = {};
};

/// Each refuses a chain that it cannot keep. An image gains the transfer usages.
[[nodiscard]] Result<Recipe<VkBufferCreateInfo>> recipe_of(const VkBufferCreateInfo& info);
[[nodiscard]] Result<Recipe<VkImageCreateInfo>> recipe_of(const VkImageCreateInfo& info);

}  // namespace pave::vk

template <>
struct pave::core::Moving<pave::vk::Api> {
  static Result<Replacement> place_buffer(const Context& context, const Movable& movable, const Lease& place);
  static Result<Replacement> place_image(const Context& context, const Movable& movable, const Lease& place,
                                         std::optional<VkImageLayout> start);
  static vk::Buffer buffer_like(const vk::Buffer& old, const Lease& lease, uint64_t address);
  static vk::Image image_like(const Movable& movable, const Lease& lease, bool is_copied);

  static bool holds_structures(const vk::Buffer& buffer) {
    return buffer.usage() & VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
  }
  static bool has_contents(VkImageLayout layout) { return layout != VK_IMAGE_LAYOUT_UNDEFINED; }
  static Result<> check_image_copy(const Context& context, Commands commands, const vk::Image& image,
                                   VkImageLayout layout);
  static VkImageLayout copy_start(VkImageLayout /*layout*/) { return VK_IMAGE_LAYOUT_UNDEFINED; }
  static void record_image_copy(Context& context, Commands commands, const Movable& movable, Handle source,
                                Handle target, VkImageLayout layout);
};
