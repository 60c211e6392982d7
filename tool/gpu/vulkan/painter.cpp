#include "gpu/vulkan/painter.h"

#include "gpu/vulkan/shader_module.h"

namespace pave::tool::vulkan {
namespace {

constexpr VkDescriptorType descriptor_type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;

void create_pipeline(VkDevice device, const Canvas& canvas, VkPipelineLayout layout, VkShaderModule vertex,
                     VkShaderModule fragment, VkPipeline* pipeline) {
  constexpr VkStructureType stage = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  const VkPipelineShaderStageCreateInfo stages[] = {
      {stage, nullptr, 0, VK_SHADER_STAGE_VERTEX_BIT, vertex, "main"},
      {stage, nullptr, 0, VK_SHADER_STAGE_FRAGMENT_BIT, fragment, "main"}};
  const VkPipelineVertexInputStateCreateInfo input{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP};
  const VkRect2D area = canvas.area();
  const VkViewport viewport{
      0, 0, static_cast<float>(area.extent.width), static_cast<float>(area.extent.height), 0, 1};
  const VkPipelineViewportStateCreateInfo viewports{
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &area};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineColorBlendAttachmentState overwrite{
      .colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT | VK_COLOR_COMPONENT_B_BIT |
                        VK_COLOR_COMPONENT_A_BIT};
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = 1,
      .pAttachments = &overwrite};
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .stageCount = 2,
                                          .pStages = stages,
                                          .pVertexInputState = &input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewports,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &samples,
                                          .pColorBlendState = &blend,
                                          .layout = layout,
                                          .renderPass = canvas.pass()};
  check(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, pipeline),
        "vkCreateGraphicsPipelines");
}

}  // namespace

Painter::Painter(const Device& device, const Canvas& canvas, const Shader& vertex, const Shader& fragment)
    : device_(device.handle()),
      set_layout_(device, vkDestroyDescriptorSetLayout),
      layout_(device, vkDestroyPipelineLayout),
      pipeline_(device, vkDestroyPipeline),
      pool_(device, vkDestroyDescriptorPool) {
  const VkDescriptorSetLayoutBinding binding{0, descriptor_type, 1,
                                             VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT};
  const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                            1, &binding};
  check(vkCreateDescriptorSetLayout(device_, &set, nullptr, set_layout_.out()),
        "vkCreateDescriptorSetLayout");
  const VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1,
                                          &set_layout_.get()};
  check(vkCreatePipelineLayout(device_, &layout, nullptr, layout_.out()), "vkCreatePipelineLayout");
  create_pipeline(device_, canvas, layout_.get(), create_shader(device, vertex.spirv).get(),
                  create_shader(device, fragment.spirv).get(), pipeline_.out());

  const VkDescriptorPoolSize size{descriptor_type, max_sets};
  const VkDescriptorPoolCreateInfo pool{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, max_sets, 1, &size};
  check(vkCreateDescriptorPool(device_, &pool, nullptr, pool_.out()), "vkCreateDescriptorPool");
}

VkDescriptorSet Painter::describe(VkBuffer buffer, uint64_t range) {
  const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool_.get(),
                                         1, &set_layout_.get()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vkAllocateDescriptorSets(device_, &info, &set), "vkAllocateDescriptorSets");
  const VkDescriptorBufferInfo window{buffer, 0, range};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .descriptorCount = 1,
                                   .descriptorType = descriptor_type,
                                   .pBufferInfo = &window};
  vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
  return set;
}

void Painter::bind(VkCommandBuffer commands) const {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline_.get());
}

void Painter::draw(VkCommandBuffer commands, const vk::RingSlice& constants, uint32_t vertices) {
  // One descriptor serves every draw, until the ring moves to another buffer.
  if (constants.generation != generation_) set_ = describe(constants.buffer, constants.size);
  generation_ = constants.generation;
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout_.get(), 0, 1, &set_, 1,
                          &constants.offset);
  vkCmdDraw(commands, vertices, 1, 0, 0);
}

}  // namespace pave::tool::vulkan
