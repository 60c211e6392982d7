#include "engine.h"

#include <vk_mem_alloc.h>

#include "round_trip.h"

Engine::Engine(const pave::vk::AllocatorDesc& device) {
  const VmaAllocatorCreateInfo info{.physicalDevice = device.physical_device,
                                    .device = device.device,
                                    .instance = device.instance,
                                    .vulkanApiVersion = device.enabled.api_version};
  expect(vmaCreateAllocator(&info, &allocator_) == VK_SUCCESS, "vmaCreateAllocator succeeds");

  const VkBufferCreateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = buffer_bytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  const VmaAllocationCreateInfo memory{.usage = VMA_MEMORY_USAGE_AUTO};
  expect(vmaCreateBuffer(allocator_, &buffer, &memory, &buffer_, &allocation_, nullptr) == VK_SUCCESS,
         "vmaCreateBuffer succeeds");
}

Engine::~Engine() {
  vmaDestroyBuffer(allocator_, buffer_, allocation_);
  vmaDestroyAllocator(allocator_);
}
