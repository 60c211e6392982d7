#include "gpu/vulkan/kernel.h"

#include "gpu/vulkan/frame_loop.h"
#include "gpu/vulkan/shader_module.h"

namespace pave::tool::vulkan {

Kernel::Kernel(const Device& device, const Shader& shader)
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
  constexpr uint32_t address_bytes = (Operands::max_reads + Operands::max_writes) * sizeof(uint64_t);
  const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                      address_bytes + Operands::max_argument_bytes};
  const VkPipelineLayoutCreateInfo layout{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_.get(), 1, &constants};
  check(vkCreatePipelineLayout(device_, &layout, nullptr, layout_.out()), "vkCreatePipelineLayout");

  const Owned<VkShaderModule> code = create_shader(device, shader.spirv);
  const VkComputePipelineCreateInfo pipeline{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, VK_SHADER_STAGE_COMPUTE_BIT,
                code.get(), "main"},
      .layout = layout_.get()};
  check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &pipeline, nullptr, pipeline_.out()),
        "vkCreateComputePipelines");

  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, max_bindings};
  const VkDescriptorPoolCreateInfo pool{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, max_bindings, 1, &size};
  check(vkCreateDescriptorPool(device_, &pool, nullptr, pool_.out()), "vkCreateDescriptorPool");
}

void Kernel::bind(VkBuffer buffer, uint64_t offset, uint64_t size) {
  current_ = (current_ + 1) % max_bindings;
  VkDescriptorSet& set = sets_[current_];
  if (!set) {
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                           pool_.get(), 1, &set_layout_.get()};
    check(vkAllocateDescriptorSets(device_, &info, &set), "vkAllocateDescriptorSets");
  }
  const VkDescriptorBufferInfo range{buffer, offset, size};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = &range};
  vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
}

void Kernel::record(VkCommandBuffer commands, uint32_t groups, std::span<const std::byte> arguments,
                    const Operands& operands) const {
  full_barrier(commands);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
  if (VkDescriptorSet set = sets_[current_])
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0, nullptr);
  uint32_t offset = 0;
  const auto push = [&](const void* bytes, uint32_t size) {
    vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, offset, size, bytes);
    offset += size;
  };
  for (const vk::Slice& slice : operands.reads) push(&slice.address, sizeof slice.address);
  for (const vk::Slice& slice : operands.writes) push(&slice.address, sizeof slice.address);
  push(arguments.data(), static_cast<uint32_t>(arguments.size()));
  vkCmdDispatch(commands, groups, 1, 1);
}

}  // namespace pave::tool::vulkan
