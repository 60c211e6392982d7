#pragma once

#include <pave/transient.h>
#include <vulkan/vulkan_core.h>

#include <span>
#include <variant>

namespace pave::vk {

using ResourceInfo = std::variant<VkBufferCreateInfo, VkImageCreateInfo>;

/// How some commands use a resource. The defaults are right for any, and wait for more than most need.
struct Use {
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkAccessFlags access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
};

/// A resource of a `TransientSet`.
struct Transient {
  /// Its `pNext` may hold a format list, a stencil usage or a buffer's second usage flags.
  ResourceInfo info;
  Passes passes = {};
  /// The layout that an image's first pass needs.
  VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
  Use first_use = {};
  /// All that uses it after your last barrier on it.
  Use last_use = {};
  /// Its contents outlive the frame, so it shares nothing and is never activated, and the four fields above
  /// are not read. A changed declaration keeps it if it has one with the same info and name.
  bool persistent = false;
  const char* name = nullptr;
};

/// The arguments of one `vkCmdPipelineBarrier`, which has `memory` as its one global barrier.
struct Activation {
  VkPipelineStageFlags source_stages = 0;
  VkPipelineStageFlags destination_stages = 0;
  VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER};
  std::span<const VkImageMemoryBarrier> images = {};

  [[nodiscard]] bool empty() const { return destination_stages == 0; }
};

/// A resource at an offset of the caller's choice. See `Allocator::create_aliases`.
struct Alias {
  ResourceInfo info;
  uint64_t offset = 0;
};

}  // namespace pave::vk
