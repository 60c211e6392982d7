// Queues and fences.

#pragma once

#include "fake/common/scheduler.h"
#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

Queue& create_queue(Gpu& gpu, D3D12_COMMAND_LIST_TYPE type);
Fence& create_fence(Gpu& gpu, uint64_t value);

/// Reads a fence's value, as the host.
uint64_t poll(Gpu& gpu, Fence& fence);
Outcome wait_until(Gpu& gpu, TimelinePoint point);

/// Enqueues the commands of `list`, which may be null.
Submission submit(Gpu& gpu, Queue& queue, List* list, std::vector<TimelinePoint> waits,
                  std::vector<TimelinePoint> signals);

}  // namespace pave::fake::d3d12
