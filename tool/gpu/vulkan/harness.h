#pragma once

#include <functional>

#include "gpu/options.h"
#include "gpu/vulkan/frame_loop.h"
#include "gpu/vulkan/graph_renderer.h"
#include "gpu/vulkan/infos.h"
#include "gpu/vulkan/kernel.h"
#include "gpu/vulkan/painter.h"

namespace pave::tool::vulkan {

/// A Vulkan device, for code that is written once for both APIs.
class Harness : public Device {
 public:
  using Api = vk::Api;
  using Allocator = vk::Allocator;
  using ArenaDesc = vk::ArenaDesc;
  using MemoryDesc = vk::MemoryDesc;
  using Buffer = vk::Buffer;
  using Image = vk::Image;
  using Slice = vk::Slice;
  using Transfer = vk::Transfer;

  using FrameLoop = vulkan::FrameLoop;
  using Kernel = vulkan::Kernel;
  using Canvas = vulkan::Canvas;
  using Painter = vulkan::Painter;
  using GraphRenderer = vulkan::GraphRenderer;

  using Device::Device;

  /// Opens a device, and calls `body`. Throws if validation found a fault meanwhile.
  static void run(const DeviceOptions& options, const std::function<void(const Harness&)>& body);

  /// The usages of buffers that shaders only read, also write, and take their constants from.
  static constexpr VkBufferUsageFlags readable =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  static constexpr VkBufferUsageFlags writable = readable;
  static constexpr VkBufferUsageFlags constants = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  /// Whether even the smallest buffer of its own takes 64 KiB.
  static constexpr bool pads_buffers = false;

  /// The states of an image that has just been created, and of one that shaders read.
  static constexpr VkImageLayout fresh = VK_IMAGE_LAYOUT_UNDEFINED;
  static constexpr VkImageLayout sampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

  static VkBufferCreateInfo buffer_info(uint64_t size, VkBufferUsageFlags usage) {
    return vulkan::buffer_info(size, usage);
  }
  /// Square RGBA8 images that can be copied: one to sample, and one for a `Canvas`.
  static VkImageCreateInfo texture_info(uint32_t side, uint32_t mips) {
    return image_info(VK_FORMAT_R8G8B8A8_UNORM, {side, side}, copyable | VK_IMAGE_USAGE_SAMPLED_BIT, mips);
  }
  static VkImageCreateInfo target_info(uint32_t side) {
    return image_info(VK_FORMAT_R8G8B8A8_UNORM, {side, side}, copyable | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
  }
  static vk::PoolDesc buffer_pool(uint64_t block_size) { return {.block_size = block_size}; }

  /// The driver allocation that a buffer lies in.
  static VkDeviceMemory block_of(const Buffer& buffer) { return buffer.memory(); }
  /// Orders what kernels and transfers with barriers have written before all later work.
  static void barrier(VkCommandBuffer commands) { full_barrier(commands); }

 private:
  static constexpr VkImageUsageFlags copyable =
      VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
};

}  // namespace pave::tool::vulkan
