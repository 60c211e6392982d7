// Commits and checks a sparse buffer on Vulkan.

#include "vulkan_device.h"

int main() {
  Device device;
  auto gpu = pave::vk::Allocator::create(device.desc()).value();
  check_sparse_buffer(gpu, device, VkBufferUsageFlags{VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
}
