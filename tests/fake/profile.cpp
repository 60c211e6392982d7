#include "fake/profile.h"

namespace pave::fake {
namespace {

constexpr uint64_t mib = uint64_t{1} << 20;
constexpr uint64_t gib = uint64_t{1} << 30;
constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags host =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryHeapFlags local_heap = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
constexpr VkQueueFlags compute = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;

}  // namespace

Profile no_sparse() {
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

Profile phone() {
  constexpr VkMemoryPropertyFlags cached =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  return {
      .id = "phone",
      .api_version = VK_API_VERSION_1_1,
      .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
      .memory = {.memoryTypeCount = 3,
                 .memoryTypes = {{local | host, 0},
                                 {local | cached, 0},
                                 {local | VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT, 0}},
                 .memoryHeapCount = 1,
                 .memoryHeaps = {{4 * gib, local_heap}}},
      .queue_families = {VK_QUEUE_GRAPHICS_BIT | compute},
      .max_memory_allocation_size = gib,
      .max_storage_buffer_range = 128 * mib,
      .max_uniform_buffer_range = 16384,
      .min_uniform_buffer_offset_alignment = 16,
      .buffer_image_granularity = 4096,
      .max_image_dimension_1d = 4096,
      .max_image_dimension_2d = 4096,
      .max_image_dimension_3d = 256,
      .max_image_dimension_cube = 4096,
      .max_image_array_layers = 256,
      .memory_priority = false,
      .buffer_alignment = 16,
  };
}

}  // namespace pave::fake
