// Recording: commands are checked for form here, and for order and contents in execution.cpp.

#pragma once

#include "fake/gpu.h"

namespace pave::fake {

void record(Gpu& gpu, VkCommandBuffer handle, Command command);

/// As `find_slice`, and notes that the command buffer names the buffer.
std::optional<Slice> use_slice(Gpu& gpu, VkCommandBuffer handle, Target target, uint64_t size);

/// Moves a command buffer's contents into the batch that submits it.
void take_commands(Gpu& gpu, VkCommandBuffer handle, Batch& batch);

}  // namespace pave::fake
