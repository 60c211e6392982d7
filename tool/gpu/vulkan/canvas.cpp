#include "gpu/vulkan/canvas.h"

namespace pave::tool::vulkan {

Canvas::Canvas(const Device& device, VkImage image, const VkImageCreateInfo& info)
    : area_{{}, {info.extent.width, info.extent.height}},
      view_(device, vkDestroyImageView),
      pass_(device, vkDestroyRenderPass),
      framebuffer_(device, vkDestroyFramebuffer) {
  if (!device.has_graphics())
    throw std::runtime_error(device.adapter().name() + " has no graphics queue, which this program needs");
  const VkImageViewCreateInfo view{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .image = image,
                                   .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                   .format = info.format,
                                   .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  check(vkCreateImageView(device.handle(), &view, nullptr, view_.out()), "vkCreateImageView");

  const bool is_transient = (info.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) != 0;
  const VkAttachmentDescription attachment{
      .format = info.format,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
      .storeOp = is_transient ? VK_ATTACHMENT_STORE_OP_DONT_CARE : VK_ATTACHMENT_STORE_OP_STORE,
      .initialLayout = VK_IMAGE_LAYOUT_UNDEFINED,
      .finalLayout = layout};
  const VkAttachmentReference colour{0, layout};
  const VkSubpassDescription subpass{.pipelineBindPoint = VK_PIPELINE_BIND_POINT_GRAPHICS,
                                     .colorAttachmentCount = 1,
                                     .pColorAttachments = &colour};
  const VkSubpassDependency after_earlier_work{
      .srcSubpass = VK_SUBPASS_EXTERNAL,
      .srcStageMask = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
      .dstStageMask = VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  const VkRenderPassCreateInfo pass{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                    nullptr,
                                    0,
                                    1,
                                    &attachment,
                                    1,
                                    &subpass,
                                    1,
                                    &after_earlier_work};
  check(vkCreateRenderPass(device.handle(), &pass, nullptr, pass_.out()), "vkCreateRenderPass");

  const VkFramebufferCreateInfo framebuffer{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                            .renderPass = pass_.get(),
                                            .attachmentCount = 1,
                                            .pAttachments = &view_.get(),
                                            .width = info.extent.width,
                                            .height = info.extent.height,
                                            .layers = 1};
  check(vkCreateFramebuffer(device.handle(), &framebuffer, nullptr, framebuffer_.out()),
        "vkCreateFramebuffer");
}

void Canvas::begin(VkCommandBuffer commands) const {
  const VkClearValue zero{};
  const VkRenderPassBeginInfo info{
      VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, pass_.get(), framebuffer_.get(), area_, 1, &zero};
  vkCmdBeginRenderPass(commands, &info, VK_SUBPASS_CONTENTS_INLINE);
}

}  // namespace pave::tool::vulkan
