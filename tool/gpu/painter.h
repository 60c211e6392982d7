#pragma once

#include <span>

#include "gpu/canvas.h"

namespace pave::tool {

/// A graphics pipeline that draws triangle strips on a canvas. It has no vertex input; its shaders have one
/// dynamic uniform buffer, at binding 0.
class Painter {
 public:
  static constexpr uint32_t max_sets = 64;

  Painter(const Device& device, const Canvas& canvas, std::span<const uint32_t> vertex_spirv,
          std::span<const uint32_t> fragment_spirv);

  /// A new descriptor set for `range` bytes at any dynamic offset of `buffer`. It lasts as long as the
  /// painter.
  [[nodiscard]] VkDescriptorSet describe(VkBuffer buffer, uint64_t range);

  void bind(VkCommandBuffer commands) const;
  void draw(VkCommandBuffer commands, VkDescriptorSet set, uint32_t dynamic_offset, uint32_t vertices) const;

 private:
  VkDevice device_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  Owned<VkDescriptorPool> pool_;
};

}  // namespace pave::tool
