// Timeline semaphores: what the entry points and the application's side share.

#pragma once

#include <span>

#include "fake/gpu.h"

namespace pave::fake {

Semaphore& create_timeline(Gpu& gpu, uint64_t value, const VkAllocationCallbacks* callbacks);
void destroy_timeline(Gpu& gpu, VkSemaphore handle, const VkAllocationCallbacks* callbacks);

/// Reads a timeline's value, as the host.
uint64_t poll(Gpu& gpu, VkSemaphore handle);

/// Adds a point to a list, unless its handle is a breach.
void add_point(Gpu& gpu, std::vector<TimelinePoint>& points, VkSemaphore handle, uint64_t value);

/// Waits for all of the points, or for any. A timeout of 0 only polls.
VkResult wait_for(Gpu& gpu, std::span<const TimelinePoint> points, bool any = false,
                  uint64_t timeout_ns = UINT64_MAX);

}  // namespace pave::fake
