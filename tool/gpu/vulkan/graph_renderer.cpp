#include "gpu/vulkan/graph_renderer.h"

#include "gpu/vulkan/infos.h"
#include "gpu/vulkan/shader_module.h"

namespace pave::tool::vulkan {
namespace {

using graph::Format;
using graph::Graph;
using graph::Pass;
using graph::Role;

constexpr VkShaderStageFlags any_stage = VK_SHADER_STAGE_ALL;

struct Meaning {
  vk::Use use;
  VkImageLayout layout;
  VkImageUsageFlags usage;
};

Meaning meaning_of(Role role) {
  switch (role) {
    case Role::colour_target:
      return {{VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT},
              VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
              VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
    case Role::depth_target:
      return {{VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT,
               VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT},
              VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
              VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT};
    case Role::compute_write:
      return {{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT},
              VK_IMAGE_LAYOUT_GENERAL,
              VK_IMAGE_USAGE_STORAGE_BIT};
    case Role::compute_read:
      return {{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT},
              VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
              VK_IMAGE_USAGE_SAMPLED_BIT};
    case Role::pixel_read:
      return {{VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT},
              VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
              VK_IMAGE_USAGE_SAMPLED_BIT};
    case Role::copy_source: break;
  }
  return {{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT},
          VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
          VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
}

VkFormat format_of(const Graph& graph, uint32_t resource) {
  switch (graph.resources[resource].format) {
    case Format::rgba8: return VK_FORMAT_R8G8B8A8_UNORM;
    case Format::rgba16f: return VK_FORMAT_R16G16B16A16_SFLOAT;
    case Format::r32f: return VK_FORMAT_R32_SFLOAT;
    case Format::d32f: return VK_FORMAT_D32_SFLOAT;
    case Format::words: break;
  }
  return VK_FORMAT_UNDEFINED;
}

VkImageSubresourceRange all_of(const Graph& graph, uint32_t resource) {
  const VkImageAspectFlags aspect =
      graph.is_depth(resource) ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
  return {aspect, 0, 1, 0, 1};
}

template <class T>
uint32_t count_of(const std::vector<T>& items) {
  return static_cast<uint32_t>(items.size());
}

struct Descriptor {
  uint32_t resource;
  VkDescriptorType type;
  VkImageLayout layout;
};

/// In the order of their bindings.
std::vector<Descriptor> descriptors_of(const Graph& graph, const Pass& pass) {
  std::vector<Descriptor> found;
  const auto add = [&](const std::vector<uint32_t>& resources, VkDescriptorType image_type, Role role) {
    for (const uint32_t resource : resources) {
      const VkDescriptorType type =
          graph.is_buffer(resource) ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : image_type;
      found.push_back({resource, type, meaning_of(role).layout});
    }
  };
  add(pass.reads, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, Role::pixel_read);
  if (pass.work.compute) add(pass.writes, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, Role::compute_write);
  return found;
}

/// It changes no layout and has no dependency, so it cannot hide a missing barrier.
void create_render_pass(const Device& device, const Graph& graph, const Pass& pass, VkRenderPass* result) {
  const bool has_depth = graph.has_depth(pass);
  std::vector<VkAttachmentDescription> attachments;
  std::vector<VkAttachmentReference> references;
  for (const uint32_t resource : pass.writes) {
    const VkImageLayout layout =
        meaning_of(graph.is_depth(resource) ? Role::depth_target : Role::colour_target).layout;
    references.push_back({count_of(attachments), layout});
    attachments.push_back(
        {.format = format_of(graph, resource),
         .samples = VK_SAMPLE_COUNT_1_BIT,
         .loadOp = has_depth ? VK_ATTACHMENT_LOAD_OP_CLEAR : VK_ATTACHMENT_LOAD_OP_DONT_CARE,
         .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
         .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
         .stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
         .initialLayout = layout,
         .finalLayout = layout});
  }
  const VkSubpassDescription subpass{.pipelineBindPoint = VK_PIPELINE_BIND_POINT_GRAPHICS,
                                     .colorAttachmentCount = count_of(references) - (has_depth ? 1 : 0),
                                     .pColorAttachments = references.data(),
                                     .pDepthStencilAttachment = has_depth ? &references.back() : nullptr};
  const VkRenderPassCreateInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                    .attachmentCount = count_of(attachments),
                                    .pAttachments = attachments.data(),
                                    .subpassCount = 1,
                                    .pSubpasses = &subpass};
  check(vkCreateRenderPass(device.handle(), &info, nullptr, result), "vkCreateRenderPass");
}

VkPipelineShaderStageCreateInfo stage_info(VkShaderStageFlagBits stage, const Owned<VkShaderModule>& code) {
  return {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, stage, code.get(), "main"};
}

void create_draw_pipeline(const Device& device, const Graph& graph, const Pass& pass, VkPipelineLayout layout,
                          VkRenderPass render_pass, VkPipeline* result) {
  std::vector<Owned<VkShaderModule>> modules;
  std::vector<VkPipelineShaderStageCreateInfo> stages;
  const auto add_stage = [&](VkShaderStageFlagBits stage, const Shader* shader) {
    if (shader)
      stages.push_back(stage_info(stage, modules.emplace_back(create_shader(device, shader->spirv))));
  };
  add_stage(VK_SHADER_STAGE_VERTEX_BIT, pass.work.vertex);
  add_stage(VK_SHADER_STAGE_FRAGMENT_BIT, pass.work.pixel);

  const VkPipelineVertexInputStateCreateInfo input{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP};
  const VkPipelineViewportStateCreateInfo viewports{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const bool has_depth = graph.has_depth(pass);
  const VkPipelineDepthStencilStateCreateInfo depth{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      .depthTestEnable = has_depth,
      .depthWriteEnable = has_depth,
      .depthCompareOp = VK_COMPARE_OP_LESS};
  const VkPipelineColorBlendAttachmentState overwrite{
      .colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT | VK_COLOR_COMPONENT_B_BIT |
                        VK_COLOR_COMPONENT_A_BIT};
  const std::vector colours(pass.writes.size() - (has_depth ? 1 : 0), overwrite);
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = count_of(colours),
      .pAttachments = colours.data()};
  const VkDynamicState states[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
  const VkPipelineDynamicStateCreateInfo dynamic{VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                                 nullptr, 0, 2, states};
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .stageCount = count_of(stages),
                                          .pStages = stages.data(),
                                          .pVertexInputState = &input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewports,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &samples,
                                          .pDepthStencilState = &depth,
                                          .pColorBlendState = &blend,
                                          .pDynamicState = &dynamic,
                                          .layout = layout,
                                          .renderPass = render_pass};
  check(vkCreateGraphicsPipelines(device.handle(), VK_NULL_HANDLE, 1, &info, nullptr, result),
        "vkCreateGraphicsPipelines");
}

void create_dispatch_pipeline(const Device& device, const Shader& shader, VkPipelineLayout layout,
                              VkPipeline* result) {
  const Owned<VkShaderModule> code = create_shader(device, shader.spirv);
  const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = stage_info(VK_SHADER_STAGE_COMPUTE_BIT, code),
                                         .layout = layout};
  check(vkCreateComputePipelines(device.handle(), VK_NULL_HANDLE, 1, &info, nullptr, result),
        "vkCreateComputePipelines");
}

}  // namespace

GraphRenderer::GraphRenderer(const Device& device, const Graph& graph, graph::Barriers /*barriers*/)
    : device_(device), graph_(graph), sampler_(device, vkDestroySampler) {
  if (!device.has_graphics())
    throw std::runtime_error(device.adapter().name() + " has no graphics queue, which this program needs");
  constexpr VkSamplerAddressMode clamp = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
  const VkSamplerCreateInfo nearest{
      .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .addressModeU = clamp, .addressModeV = clamp};
  check(vkCreateSampler(device.handle(), &nearest, nullptr, sampler_.out()), "vkCreateSampler");
  for (const Pass& pass : graph.passes) programs_.push_back(create_program(pass));
}

GraphRenderer::Program GraphRenderer::create_program(const Pass& pass) const {
  Program program{{device_, vkDestroyDescriptorSetLayout},
                  {device_, vkDestroyPipelineLayout},
                  {device_, vkDestroyRenderPass},
                  {device_, vkDestroyPipeline}};
  if (pass.work.is_copy()) return program;

  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (const Descriptor& descriptor : descriptors_of(graph_, pass))
    bindings.push_back({count_of(bindings), descriptor.type, 1, any_stage});
  const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                            count_of(bindings), bindings.data()};
  check(vkCreateDescriptorSetLayout(device_.handle(), &set, nullptr, program.set_layout.out()),
        "vkCreateDescriptorSetLayout");
  const VkPushConstantRange constants{any_stage, 0, sizeof(graph::Constants)};
  const VkPipelineLayoutCreateInfo info{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &program.set_layout.get(), 1, &constants};
  check(vkCreatePipelineLayout(device_.handle(), &info, nullptr, program.layout.out()),
        "vkCreatePipelineLayout");

  if (pass.work.compute) {
    create_dispatch_pipeline(device_, *pass.work.compute, program.layout.get(), program.pipeline.out());
  } else {
    create_render_pass(device_, graph_, pass, program.render_pass.out());
    create_draw_pipeline(device_, graph_, pass, program.layout.get(), program.render_pass.get(),
                         program.pipeline.out());
  }
  return program;
}

vk::ResourceInfo GraphRenderer::info(uint32_t resource, graph::Size window) const {
  const auto [width, height] = graph_.resources[resource].size(window);
  if (graph_.is_buffer(resource))
    return buffer_info(sizeof(uint32_t) * width * height, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
  VkImageUsageFlags usage = 0;
  for (const graph::Use& each : graph_.uses(resource)) usage |= meaning_of(each.role).usage;
  return image_info(format_of(graph_, resource), {width, height}, usage);
}

vk::Use GraphRenderer::use(Role role) { return meaning_of(role).use; }

VkImageLayout GraphRenderer::layout(Role role) { return meaning_of(role).layout; }

void GraphRenderer::attach(const vk::TransientSet& set, graph::Size window) {
  Views views{&set, window, {device_, vkDestroyDescriptorPool}};
  for (uint32_t resource = 0; resource < graph_.resources.size(); ++resource) {
    Owned<VkImageView>& view = views.of_resources.emplace_back(device_, vkDestroyImageView);
    if (graph_.is_buffer(resource)) continue;
    const VkImageViewCreateInfo whole{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                      .image = set.image(resource),
                                      .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                      .format = format_of(graph_, resource),
                                      .subresourceRange = all_of(graph_, resource)};
    check(vkCreateImageView(device_.handle(), &whole, nullptr, view.out()), "vkCreateImageView");
  }

  std::vector<VkDescriptorPoolSize> sizes;
  for (const Pass& pass : graph_.passes) {
    for (const Descriptor& descriptor : descriptors_of(graph_, pass)) sizes.push_back({descriptor.type, 1});
  }
  const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = count_of(graph_.passes),
                                        .poolSizeCount = count_of(sizes),
                                        .pPoolSizes = sizes.data()};
  check(vkCreateDescriptorPool(device_.handle(), &pool, nullptr, views.pool.out()), "vkCreateDescriptorPool");
  for (uint32_t pass = 0; pass < graph_.passes.size(); ++pass)
    views.of_passes.push_back(create_bindings(views, pass));
  views_.push_back(std::move(views));
}

GraphRenderer::Bindings GraphRenderer::create_bindings(const Views& views, uint32_t index) const {
  const Pass& pass = graph_.passes[index];
  const Program& program = programs_[index];
  Bindings bindings{VK_NULL_HANDLE, {device_, vkDestroyFramebuffer}};
  if (pass.work.is_copy()) return bindings;

  const VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                        views.pool.get(), 1, &program.set_layout.get()};
  check(vkAllocateDescriptorSets(device_.handle(), &set, &bindings.set), "vkAllocateDescriptorSets");
  for (uint32_t binding = 0; const Descriptor& descriptor : descriptors_of(graph_, pass)) {
    // The type says which of the two is read.
    const VkDescriptorImageInfo image{sampler_.get(), views.of_resources[descriptor.resource].get(),
                                      descriptor.layout};
    const VkDescriptorBufferInfo buffer{views.set->buffer(descriptor.resource), 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = bindings.set,
                                     .dstBinding = binding++,
                                     .descriptorCount = 1,
                                     .descriptorType = descriptor.type,
                                     .pImageInfo = &image,
                                     .pBufferInfo = &buffer};
    vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
  }
  if (pass.work.compute) return bindings;

  std::vector<VkImageView> targets;
  targets.reserve(pass.writes.size());
  for (const uint32_t resource : pass.writes) targets.push_back(views.of_resources[resource].get());
  const graph::Size size = graph_.size(pass, views.window);
  const VkFramebufferCreateInfo framebuffer{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                            .renderPass = program.render_pass.get(),
                                            .attachmentCount = count_of(targets),
                                            .pAttachments = targets.data(),
                                            .width = size.width,
                                            .height = size.height,
                                            .layers = 1};
  check(vkCreateFramebuffer(device_.handle(), &framebuffer, nullptr, bindings.framebuffer.out()),
        "vkCreateFramebuffer");
  return bindings;
}

// Each barrier names its own resource and stages, since a wider one could stand in for an activation.
void GraphRenderer::record_transitions(VkCommandBuffer commands, uint32_t pass, bool has_history) const {
  const vk::TransientSet& set = *views_.back().set;
  VkPipelineStageFlags source = 0;
  VkPipelineStageFlags destination = 0;
  std::vector<VkBufferMemoryBarrier> buffers;
  std::vector<VkImageMemoryBarrier> images;
  for (const graph::Transition& transition : graph_.transitions(pass)) {
    const Meaning from = meaning_of(transition.from);
    const Meaning to = meaning_of(transition.to);
    source |= from.use.stages;
    destination |= to.use.stages;
    constexpr uint32_t family = VK_QUEUE_FAMILY_IGNORED;
    if (graph_.is_buffer(transition.resource)) {
      buffers.push_back({VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, nullptr, from.use.access, to.use.access,
                         family, family, set.buffer(transition.resource), 0, VK_WHOLE_SIZE});
    } else {
      const VkImageLayout old = transition.wraps && !has_history ? VK_IMAGE_LAYOUT_UNDEFINED : from.layout;
      images.push_back({VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, nullptr, from.use.access, to.use.access, old,
                        to.layout, family, family, set.image(transition.resource),
                        all_of(graph_, transition.resource)});
    }
  }
  if (destination == 0) return;
  vkCmdPipelineBarrier(commands, source, destination, 0, 0, nullptr, count_of(buffers), buffers.data(),
                       count_of(images), images.data());
}

void GraphRenderer::record(VkCommandBuffer commands, uint32_t index, float time, bool has_history) const {
  record_transitions(commands, index, has_history);
  const Pass& pass = graph_.passes[index];
  if (pass.work.is_copy()) return;

  const Program& program = programs_[index];
  const Bindings& bindings = views_.back().of_passes[index];
  const graph::Size size = graph_.size(pass, views_.back().window);
  const graph::Constants constants{size, time, has_history};
  const VkPipelineBindPoint point =
      pass.work.compute ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_GRAPHICS;
  vkCmdBindPipeline(commands, point, program.pipeline.get());
  vkCmdBindDescriptorSets(commands, point, program.layout.get(), 0, 1, &bindings.set, 0, nullptr);
  vkCmdPushConstants(commands, program.layout.get(), any_stage, 0, sizeof constants, &constants);
  if (pass.work.compute) {
    vkCmdDispatch(commands, graph::groups_for(size.width), graph::groups_for(size.height), 1);
    return;
  }

  std::vector<VkClearValue> clears(pass.writes.size());
  if (graph_.has_depth(pass)) clears.back().depthStencil = {1, 0};
  const VkRenderPassBeginInfo begin{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                    .renderPass = program.render_pass.get(),
                                    .framebuffer = bindings.framebuffer.get(),
                                    .renderArea = {{}, {size.width, size.height}},
                                    .clearValueCount = count_of(clears),
                                    .pClearValues = clears.data()};
  const VkViewport viewport{0, 0, static_cast<float>(size.width), static_cast<float>(size.height), 0, 1};
  vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
  vkCmdSetViewport(commands, 0, 1, &viewport);
  vkCmdSetScissor(commands, 0, 1, &begin.renderArea);
  vkCmdDraw(commands, 4, pass.work.quads, 0, 0);
  vkCmdEndRenderPass(commands);
}

vk::ImageRange GraphRenderer::copy_source(uint32_t resource) const {
  const auto image = std::get<VkImageCreateInfo>(info(resource, views_.back().window));
  return {.image = views_.back().set->image(resource),
          .format = image.format,
          .extent = image.extent,
          .usage = image.usage,
          .old_layout = layout(Role::copy_source),
          .new_layout = layout(Role::copy_source)};
}

}  // namespace pave::tool::vulkan
