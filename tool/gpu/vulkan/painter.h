#pragma once

#include <optional>

#include "gpu/shader.h"
#include "gpu/vulkan/canvas.h"

namespace pave::tool::vulkan {

/// A graphics pipeline that draws triangle strips on a canvas. It has no vertex input; its shaders have one
/// dynamic uniform buffer, at binding 0.
class Painter {
 public:
  Painter(const Device& device, const Canvas& canvas, const Shader& vertex, const Shader& fragment);

  void bind(VkCommandBuffer commands) const;
  /// All the slices must be of one ring, and of one size.
  void draw(VkCommandBuffer commands, const vk::RingSlice& constants, uint32_t vertices);

 private:
  static constexpr uint32_t max_sets = 64;

  /// A new descriptor set for `range` bytes at any dynamic offset of `buffer`.
  [[nodiscard]] VkDescriptorSet describe(VkBuffer buffer, uint64_t range);

  VkDevice device_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  Owned<VkDescriptorPool> pool_;
  VkDescriptorSet set_ = VK_NULL_HANDLE;
  std::optional<uint32_t> generation_;
};

}  // namespace pave::tool::vulkan
