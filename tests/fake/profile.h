#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pave::fake {

/// What a fake device supports. Start from one of the functions below and change what the test is about.
struct Profile {
  std::string id;
  uint32_t api_version = VK_API_VERSION_1_3;
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkQueueFlags> queue_families;

  uint32_t max_memory_allocation_count = 4096;
  uint64_t max_memory_allocation_size = UINT64_MAX;
  uint64_t max_buffer_size = UINT64_MAX;
  uint64_t sparse_address_space_size = 0;
  uint32_t max_storage_buffer_range = UINT32_MAX;
  uint32_t max_uniform_buffer_range = 65536;
  uint64_t min_uniform_buffer_offset_alignment = 64;
  uint64_t min_storage_buffer_offset_alignment = 16;
  uint64_t buffer_image_granularity = 1024;
  uint64_t non_coherent_atom_size = 64;
  uint64_t min_imported_host_pointer_alignment = 4096;
  uint32_t max_image_dimension_1d = 16384;
  uint32_t max_image_dimension_2d = 16384;
  uint32_t max_image_dimension_3d = 2048;
  uint32_t max_image_dimension_cube = 16384;
  uint32_t max_image_array_layers = 2048;

  bool sparse_binding = false;
  bool sparse_residency_buffer = false;
  bool non_resident_strict = false;
  bool timeline_semaphore = true;     ///< Before Vulkan 1.2, as VK_KHR_timeline_semaphore.
  bool buffer_device_address = true;  ///< Before Vulkan 1.2, as VK_KHR_buffer_device_address.
  bool memory_budget = true;
  bool memory_priority = true;

  // What the requirements queries answer. Device reports do not record these.
  uint64_t sparse_page_size = 65536;
  uint64_t buffer_alignment = 256;  ///< The required size is rounded up to it too.
  uint32_t buffer_type_bits = ~0U;  ///< Protected and lazily allocated types are always left out.
  uint32_t sparse_type_bits = ~0U;  ///< Likewise.
  uint64_t image_alignment = 512;   ///< The required size is rounded up to it too.
  uint32_t image_type_bits = ~0U;  ///< As for buffers, but transient attachments keep lazily allocated types.
  bool requires_dedicated = false;           ///< For every image, and every buffer that is not sparse.
  bool prefers_dedicated = false;            ///< Likewise.
  bool external_requires_dedicated = false;  ///< For every handle type but host pointers.
};

/// A Vulkan 1.3 card with sparse buffers.
///   heaps:    0 device (8 GiB), 1 host (16 GiB), 2 BAR (256 MiB)
///   types:    0 device, 1 host coherent, 2 host cached, 3 BAR
///   families: 0 graphics, 1 compute, 2 transfer; all three bind sparse memory
[[nodiscard]] Profile discrete();

/// The same card without sparse support.
[[nodiscard]] Profile no_sparse();

/// A Vulkan 1.1 phone without sparse buffers or priorities. Its buffers are aligned to 16 bytes, which is
/// less than an atom (64), and its buffer-image granularity is 4096.
///   heaps:    0 unified (4 GiB)
///   types:    0 coherent, 1 cached and not coherent, 2 lazily allocated; all three are device-local
///   families: 0 graphics
[[nodiscard]] Profile phone();

/// The real devices of devices.json, or none where that file is absent.
[[nodiscard]] std::vector<Profile> reported_profiles();
[[nodiscard]] std::optional<Profile> reported_profile(std::string_view id);

}  // namespace pave::fake
