#include "gpu/kernel.h"

#include "gpu/frame_loop.h"
#include "gpu/shader.h"

namespace pave::tool {

Kernel::Kernel(const Device& device, std::span<const uint32_t> spirv)
    : device_(device.handle()),
      set_layout_(device, vkDestroyDescriptorSetLayout),
      layout_(device, vkDestroyPipelineLayout),
      pipeline_(device, vkDestroyPipeline),
      pool_(device, vkDestroyDescriptorPool) {
  if (!device.allocator_desc().enabled.buffer_device_address) {
    throw std::runtime_error(device.adapter().name() +
                             " has no buffer device addresses, which this program needs");
  }
  const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                             VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                            1, &binding};
  check(vkCreateDescriptorSetLayout(device_, &set, nullptr, set_layout_.out()),
        "vkCreateDescriptorSetLayout");
  const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, max_argument_bytes};
  const VkPipelineLayoutCreateInfo layout{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_.get(), 1, &constants};
  check(vkCreatePipelineLayout(device_, &layout, nullptr, layout_.out()), "vkCreatePipelineLayout");

  const Owned<VkShaderModule> shader = create_shader(device, spirv);
  const VkComputePipelineCreateInfo pipeline{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, VK_SHADER_STAGE_COMPUTE_BIT,
                shader.get(), "main"},
      .layout = layout_.get()};
  check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &pipeline, nullptr, pipeline_.out()),
        "vkCreateComputePipelines");

  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
  const VkDescriptorPoolCreateInfo pool{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
  check(vkCreateDescriptorPool(device_, &pool, nullptr, pool_.out()), "vkCreateDescriptorPool");
}

void Kernel::bind(VkBuffer buffer, uint64_t offset, uint64_t size) {
  if (!set_) {
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                           pool_.get(), 1, &set_layout_.get()};
    check(vkAllocateDescriptorSets(device_, &info, &set_), "vkAllocateDescriptorSets");
  }
  const VkDescriptorBufferInfo range{buffer, offset, size};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set_,
                                   .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = &range};
  vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
}

void Kernel::dispatch(VkCommandBuffer commands, uint32_t groups, const void* arguments, uint32_t size) const {
  full_barrier(commands);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
  if (set_)
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set_, 0, nullptr);
  vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, size, arguments);
  vkCmdDispatch(commands, groups, 1, 1);
}

}  // namespace pave::tool
