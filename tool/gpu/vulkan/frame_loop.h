#pragma once

#include "gpu/vulkan/owned.h"

namespace pave::tool::vulkan {

/// What a renderer has of its own: a timeline, and a command buffer for each of two frames in flight.
class FrameLoop {
 public:
  static constexpr uint32_t frames_in_flight = 2;

  explicit FrameLoop(const Device& device);
  ~FrameLoop() { vkDeviceWaitIdle(device_.handle()); }

  /// Waits until the frame before last has completed, and starts the next.
  VkCommandBuffer begin();
  /// What the frame last begun signals.
  [[nodiscard]] vk::Point point() const { return {timeline_.get(), frame_}; }
  /// Submits the frame behind `ready`. What it writes is visible to the host once it has completed.
  void submit(const vk::Point& ready);
  void wait(const vk::Point& point) const;

 private:
  const Device& device_;
  Owned<VkSemaphore> timeline_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer commands_[frames_in_flight] = {};
  PFN_vkWaitSemaphores wait_semaphores_ = nullptr;
  uint64_t frame_ = 0;
};

/// Orders all later work in the queue after all earlier work.
void full_barrier(VkCommandBuffer commands);

}  // namespace pave::tool::vulkan
