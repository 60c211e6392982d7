#include "fake/stages.h"

#include <algorithm>
#include <ranges>

namespace pave::fake {
namespace {

constexpr VkPipelineStageFlags graphics_pipeline[] = {VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT,
                                                      VK_PIPELINE_STAGE_VERTEX_INPUT_BIT,
                                                      VK_PIPELINE_STAGE_VERTEX_SHADER_BIT,
                                                      VK_PIPELINE_STAGE_TESSELLATION_CONTROL_SHADER_BIT,
                                                      VK_PIPELINE_STAGE_TESSELLATION_EVALUATION_SHADER_BIT,
                                                      VK_PIPELINE_STAGE_GEOMETRY_SHADER_BIT,
                                                      VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT,
                                                      VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT,
                                                      VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT,
                                                      VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT};
constexpr VkPipelineStageFlags compute_pipeline[] = {VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT,
                                                     VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT};

/// The stages of a pipeline from the first one that is in `mask`.
constexpr VkPipelineStageFlags onward(VkPipelineStageFlags mask, auto&& pipeline) {
  VkPipelineStageFlags stages = 0;
  for (const VkPipelineStageFlags stage : pipeline)
    if (stages || (mask & stage)) stages |= stage;
  return stages;
}

constexpr VkPipelineStageFlags graphics_stages = onward(~0U, graphics_pipeline);
constexpr VkPipelineStageFlags compute_stages = onward(~0U, compute_pipeline);
constexpr VkPipelineStageFlags every_stage =
    graphics_stages | compute_stages | VK_PIPELINE_STAGE_TRANSFER_BIT;

struct Makers {
  VkAccessFlags access;
  VkPipelineStageFlags stages;
};
constexpr Makers access_makers[] = {
    {VK_ACCESS_INDIRECT_COMMAND_READ_BIT, VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT},
    {VK_ACCESS_INDEX_READ_BIT | VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT, VK_PIPELINE_STAGE_VERTEX_INPUT_BIT},
    {VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
     VK_PIPELINE_STAGE_VERTEX_SHADER_BIT | VK_PIPELINE_STAGE_TESSELLATION_CONTROL_SHADER_BIT |
         VK_PIPELINE_STAGE_TESSELLATION_EVALUATION_SHADER_BIT | VK_PIPELINE_STAGE_GEOMETRY_SHADER_BIT |
         VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT},
    {VK_ACCESS_INPUT_ATTACHMENT_READ_BIT, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT},
    {VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
     VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT},
    {VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT,
     VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT},
    {VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT},
};

}  // namespace

VkPipelineStageFlags named_stages(VkPipelineStageFlags mask) {
  if (mask & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT) return every_stage;
  return (mask & every_stage) | (mask & VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT ? graphics_stages : 0);
}

VkPipelineStageFlags awaited_stages(VkPipelineStageFlags mask) {
  if (mask & VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT) return every_stage;
  const VkPipelineStageFlags named = named_stages(mask);
  return named | onward(named, std::views::reverse(graphics_pipeline)) |
         onward(named, std::views::reverse(compute_pipeline));
}

VkPipelineStageFlags blocked_stages(VkPipelineStageFlags mask) {
  if (mask & VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT) return every_stage;
  const VkPipelineStageFlags named = named_stages(mask);
  return named | onward(named, graphics_pipeline) | onward(named, compute_pipeline);
}

VkAccessFlags writes_of(VkAccessFlags access) {
  return access & (VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT |
                   VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT |
                   VK_ACCESS_HOST_WRITE_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
}

bool covers(VkAccessFlags mask, VkAccessFlags access) {
  if (mask & VK_ACCESS_MEMORY_WRITE_BIT) mask |= writes_of(~0U);
  if (mask & VK_ACCESS_MEMORY_READ_BIT) mask |= ~writes_of(~0U);
  return (access & ~mask) == 0;
}

bool suits_stages(VkAccessFlags access, VkPipelineStageFlags stages) {
  return std::ranges::all_of(access_makers, [&](const Makers& makers) {
    return !(access & makers.access) || (named_stages(stages) & makers.stages);
  });
}

bool suits_queue(VkPipelineStageFlags stages, VkQueueFlags queue) {
  VkPipelineStageFlags lacking = graphics_stages | compute_stages | VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT;
  if (queue & VK_QUEUE_GRAPHICS_BIT) lacking &= ~(graphics_stages | VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT);
  if (queue & VK_QUEUE_COMPUTE_BIT) lacking &= ~compute_stages;
  return (stages & lacking) == 0;
}

}  // namespace pave::fake
