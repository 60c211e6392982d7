#include "gpu/vulkan/frame_loop.h"

#include <algorithm>

namespace pave::tool::vulkan {

FrameLoop::FrameLoop(const Device& device)
    : device_(device), timeline_(device, vkDestroySemaphore), pool_(device, vkDestroyCommandPool) {
  if (!device.allocator_desc().enabled.timeline_semaphore) {
    throw std::runtime_error(device.adapter().name() +
                             " has no timeline semaphores, which this program needs");
  }
  const Adapter& adapter = device.adapter();
  const bool promoted =
      std::min(adapter.advice.features.api_version, adapter.properties.apiVersion) >= VK_API_VERSION_1_2;
  wait_semaphores_ = reinterpret_cast<PFN_vkWaitSemaphores>(
      vkGetDeviceProcAddr(device.handle(), promoted ? "vkWaitSemaphores" : "vkWaitSemaphoresKHR"));

  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  check(vkCreateSemaphore(device.handle(), &semaphore, nullptr, timeline_.out()), "vkCreateSemaphore");
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, device.family()};
  check(vkCreateCommandPool(device.handle(), &pool, nullptr, pool_.out()), "vkCreateCommandPool");
  const VkCommandBufferAllocateInfo buffers{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                            pool_.get(), VK_COMMAND_BUFFER_LEVEL_PRIMARY, frames_in_flight};
  check(vkAllocateCommandBuffers(device.handle(), &buffers, commands_), "vkAllocateCommandBuffers");
}

VkCommandBuffer FrameLoop::begin() {
  if (++frame_ > frames_in_flight) wait({timeline_.get(), frame_ - frames_in_flight});
  VkCommandBuffer commands = commands_[frame_ % frames_in_flight];
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                      VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vkBeginCommandBuffer(commands, &info), "vkBeginCommandBuffer");
  return commands;
}

void FrameLoop::submit(const vk::Point& ready) {
  VkCommandBuffer commands = commands_[frame_ % frames_in_flight];
  const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &to_host, 0, nullptr, 0, nullptr);
  check(vkEndCommandBuffer(commands), "vkEndCommandBuffer");

  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &ready.value, 1, &frame_};
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkSubmitInfo info{
      VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &ready.timeline, &stage, 1, &commands, 1, &timeline_.get()};
  check(vkQueueSubmit(device_.queue(), 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
}

void FrameLoop::wait(const vk::Point& point) const {
  const VkSemaphoreWaitInfo info{
      VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.timeline, &point.value};
  check(wait_semaphores_(device_.handle(), &info, UINT64_MAX), "vkWaitSemaphores");
}

void full_barrier(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
                       &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace pave::tool::vulkan
