#pragma once

#include "gpu/vulkan/owned.h"

namespace pave::tool::vulkan {

/// An off-screen render pass over one colour image, which must outlive it.
class Canvas {
 public:
  /// The image's layout after each pass.
  static constexpr VkImageLayout layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;

  Canvas(const Device& device, VkImage image, const VkImageCreateInfo& info);

  /// Starts the pass after all earlier work, and clears the image to zero.
  void begin(VkCommandBuffer commands) const;
  void end(VkCommandBuffer commands) const { vkCmdEndRenderPass(commands); }

  [[nodiscard]] VkRenderPass pass() const { return pass_.get(); }
  [[nodiscard]] VkRect2D area() const { return area_; }

 private:
  VkRect2D area_;
  Owned<VkImageView> view_;
  Owned<VkRenderPass> pass_;
  Owned<VkFramebuffer> framebuffer_;
};

}  // namespace pave::tool::vulkan
