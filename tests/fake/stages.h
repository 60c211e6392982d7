// What the masks of a pipeline barrier stand for, stage by stage.

#pragma once

#include <vulkan/vulkan_core.h>

namespace pave::fake {

/// The stages that a mask names, which are those whose accesses it covers.
VkPipelineStageFlags named_stages(VkPipelineStageFlags mask);
/// Those that a barrier waits for, and those that it holds back, with the earlier or later ones of a
/// pipeline.
VkPipelineStageFlags awaited_stages(VkPipelineStageFlags mask);
VkPipelineStageFlags blocked_stages(VkPipelineStageFlags mask);

VkAccessFlags writes_of(VkAccessFlags access);
bool covers(VkAccessFlags mask, VkAccessFlags access);

/// Whether each access is one that some of these stages make.
bool suits_stages(VkAccessFlags access, VkPipelineStageFlags stages);
bool suits_queue(VkPipelineStageFlags stages, VkQueueFlags queue);

}  // namespace pave::fake
