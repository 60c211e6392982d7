// A library in C++14 that was written for VMA, and knows nothing of Pave.

#include "engine.h"

#include <vk_mem_alloc.h>

#include <stdexcept>

#if defined(STAYS_CXX14) && __cplusplus > 201402L
#error "pave::vma has raised the language level of its user"
#endif

Engine::Engine(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device, uint32_t api_version) {
  VmaAllocatorCreateInfo info{};
  info.instance = instance;
  info.physicalDevice = physical_device;
  info.device = device;
  info.vulkanApiVersion = api_version;
  if (vmaCreateAllocator(&info, &allocator_) != VK_SUCCESS)
    throw std::runtime_error("vmaCreateAllocator failed");

  VkBufferCreateInfo buffer{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO};
  buffer.size = buffer_bytes;
  buffer.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  VmaAllocationCreateInfo memory{};
  memory.usage = VMA_MEMORY_USAGE_AUTO;
  if (vmaCreateBuffer(allocator_, &buffer, &memory, &buffer_, &allocation_, nullptr) != VK_SUCCESS) {
    throw std::runtime_error("vmaCreateBuffer failed");
  }
}

Engine::~Engine() {
  vmaDestroyBuffer(allocator_, buffer_, allocation_);
  vmaDestroyAllocator(allocator_);
}
