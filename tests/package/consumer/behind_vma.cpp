// Checks a buffer from VMA's functions, and a sparse buffer from the Pave allocator behind them.

#include <pave/vma.h>

#include "engine.h"
#include "vulkan_device.h"

int main() {
  Device device;
  const pave::vk::AllocatorDesc& desc = device.desc();
  const Engine engine(desc.instance, desc.physical_device, desc.device, Device::api_version);
  pave::vk::Allocator& gpu = *pave::vma::allocator_of(engine.allocator(), {.enabled = desc.enabled,
                                                                           .sparse_queue = desc.sparse_queue})
                                  .value();
  expect(gpu.statistics().held_bytes >= Engine::buffer_bytes, "VMA's buffer is in Pave's memory");
  check_both_ends(gpu, device, pave::vk::Slice{engine.buffer(), 0, Engine::buffer_bytes},
                  Engine::buffer_bytes);
  check_sparse_buffer(gpu, device, VkBufferUsageFlags{VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
}
