// Recording: commands are checked for form here, and for order and contents in execution.cpp.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

void record(Gpu& gpu, VkCommandBuffer handle, Command command);

/// Notes that the command buffer names the resource. False, and a breach, unless it can be recorded to.
bool use(Gpu& gpu, VkCommandBuffer handle, Resource& resource);

/// As `find_slice`, and notes that the command buffer names the buffer.
std::optional<Slice> use_slice(Gpu& gpu, VkCommandBuffer cmd, Target target, uint64_t size);

/// As `use_slice`, for a buffer that needs one of the two transfer usages.
std::optional<Slice> use_for_transfer(Gpu& gpu, VkCommandBuffer cmd, Target target, uint64_t size,
                                      VkBufferUsageFlags usage);

/// Adds an image's part to a barrier that is being recorded, unless it is a breach.
void add_image_barrier(Gpu& gpu, VkCommandBuffer cmd, const VkImageMemoryBarrier& info,
                       PipelineBarrier& barrier);

void record_use(Gpu& gpu, VkCommandBuffer cmd, const PassUse& pass);

/// Empties a command buffer for the batch that submits it, which gets the objects that it names.
std::vector<Command> take_commands(Gpu& gpu, VkCommandBuffer handle, Batch& batch);

}  // namespace pave::fake
