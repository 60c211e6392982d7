#include "fake/profile.h"

namespace pave::fake {

Profile no_sparse() {
  constexpr uint64_t mib = uint64_t{1} << 20;
  constexpr uint64_t gib = uint64_t{1} << 30;
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags host =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryHeapFlags local_heap = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
  constexpr VkQueueFlags compute = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
  return {
      .id = "no-sparse",
      .memory = {.memoryTypeCount = 4,
                 .memoryTypes = {{local, 0},
                                 {host, 1},
                                 {host | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1},
                                 {local | host, 2}},
                 .memoryHeapCount = 3,
                 .memoryHeaps = {{8 * gib, local_heap}, {16 * gib, 0}, {256 * mib, local_heap}}},
      .queue_families = {VK_QUEUE_GRAPHICS_BIT | compute, compute, VK_QUEUE_TRANSFER_BIT},
      .max_memory_allocation_size = 4 * gib,
      .max_buffer_size = 1024 * gib,
  };
}

Profile discrete() {
  Profile profile = no_sparse();
  profile.id = "discrete";
  profile.sparse_binding = profile.sparse_residency_buffer = profile.non_resident_strict = true;
  profile.sparse_address_space_size = profile.max_buffer_size;
  for (VkQueueFlags& family : profile.queue_families) family |= VK_QUEUE_SPARSE_BINDING_BIT;
  return profile;
}

}  // namespace pave::fake
