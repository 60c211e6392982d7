// Calls VMA's functions from C. A virtual block needs no device.

#include <vk_mem_alloc.h>

int main(void) {
  const VmaVirtualBlockCreateInfo info = {.size = 1000};
  const VmaVirtualAllocationCreateInfo most = {.size = 600};
  VmaVirtualBlock block;
  VmaVirtualAllocation first;
  VmaVirtualAllocation second;
  if (vmaCreateVirtualBlock(&info, &block) != VK_SUCCESS) return 1;
  if (vmaVirtualAllocate(block, &most, &first, NULL) != VK_SUCCESS) return 2;
  if (vmaVirtualAllocate(block, &most, &second, NULL) != VK_ERROR_OUT_OF_DEVICE_MEMORY) return 3;
  vmaVirtualFree(block, first);
  vmaDestroyVirtualBlock(block);
  return 0;
}
