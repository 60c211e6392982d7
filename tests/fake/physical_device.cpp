// Queries, answered from the profile.

#include <algorithm>

#include "fake/entry_points.h"
#include "fake/gpu.h"

namespace pave::fake {
namespace {

/// Vulkan's two-call idiom.
template <class T>
VkResult enumerate(const std::vector<T>& items, uint32_t* count, T* out) {
  const auto available = static_cast<uint32_t>(items.size());
  *count = out ? std::min(*count, available) : available;
  if (out) std::copy_n(items.begin(), *count, out);
  return *count < available ? VK_INCOMPLETE : VK_SUCCESS;
}

/// The struct of this type in the chain, if it is there and may be.
template <class T>
T* requested(Gpu& gpu, const void* head, VkStructureType type, bool allowed) {
  T* next = find_next<T>(head, type);
  gpu.require(!next || allowed, "feature", "a struct of type {} needs a later version or an extension",
              int{type});
  return allowed ? next : nullptr;
}

VkPhysicalDeviceProperties properties_of(const Profile& profile) {
  VkPhysicalDeviceProperties properties{
      .apiVersion = profile.api_version,
      .deviceType = profile.type,
      .limits = {.maxImageDimension1D = profile.max_image_dimension_1d,
                 .maxImageDimension2D = profile.max_image_dimension_2d,
                 .maxImageDimension3D = profile.max_image_dimension_3d,
                 .maxImageDimensionCube = profile.max_image_dimension_cube,
                 .maxImageArrayLayers = profile.max_image_array_layers,
                 .maxUniformBufferRange = profile.max_uniform_buffer_range,
                 .maxStorageBufferRange = profile.max_storage_buffer_range,
                 .maxMemoryAllocationCount = profile.max_memory_allocation_count,
                 .bufferImageGranularity = profile.buffer_image_granularity,
                 .sparseAddressSpaceSize = profile.sparse_address_space_size,
                 .minMemoryMapAlignment = alignof(Memory::Line),
                 .minTexelBufferOffsetAlignment = profile.min_storage_buffer_offset_alignment,
                 .minUniformBufferOffsetAlignment = profile.min_uniform_buffer_offset_alignment,
                 .minStorageBufferOffsetAlignment = profile.min_storage_buffer_offset_alignment,
                 .optimalBufferCopyOffsetAlignment = 1,
                 .optimalBufferCopyRowPitchAlignment = 1,
                 .nonCoherentAtomSize = profile.non_coherent_atom_size},
      .sparseProperties = {.residencyNonResidentStrict = profile.non_resident_strict},
  };
  profile.id.copy(properties.deviceName, VK_MAX_PHYSICAL_DEVICE_NAME_SIZE - 1);
  return properties;
}

VkPhysicalDeviceFeatures features_of(const Profile& profile) {
  return {.sparseBinding = profile.sparse_binding, .sparseResidencyBuffer = profile.sparse_residency_buffer};
}

VKAPI_ATTR void VKAPI_CALL get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* out) {
  const Call gpu(device, "vkGetPhysicalDeviceProperties");
  *out = properties_of(gpu->profile);
}

VKAPI_ATTR void VKAPI_CALL get_properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2* out) {
  constexpr auto maintenance3 = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES;
  constexpr auto maintenance4 = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES;
  constexpr auto host_pointers = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT;
  const Call gpu(device, "vkGetPhysicalDeviceProperties2");
  gpu->check_struct(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                    {maintenance3, maintenance4, host_pointers});
  const bool has_maintenance4 = gpu->profile.api_version >= VK_API_VERSION_1_3;  // at least as an extension
  out->properties = properties_of(gpu->profile);
  if (auto* next = find_next<VkPhysicalDeviceMaintenance3Properties>(out, maintenance3))
    next->maxMemoryAllocationSize = gpu->profile.max_memory_allocation_size;
  if (auto* next =
          requested<VkPhysicalDeviceMaintenance4Properties>(*gpu, out, maintenance4, has_maintenance4))
    next->maxBufferSize = gpu->profile.max_buffer_size;
  if (auto* next = find_next<VkPhysicalDeviceExternalMemoryHostPropertiesEXT>(out, host_pointers))
    next->minImportedHostPointerAlignment = gpu->profile.min_imported_host_pointer_alignment;
}

VKAPI_ATTR void VKAPI_CALL get_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures* out) {
  const Call gpu(device, "vkGetPhysicalDeviceFeatures");
  *out = features_of(gpu->profile);
}

VKAPI_ATTR void VKAPI_CALL get_features2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* out) {
  constexpr auto timeline = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES;
  constexpr auto address = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES;
  constexpr auto vulkan12 = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  constexpr auto priority = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT;
  const Call gpu(device, "vkGetPhysicalDeviceFeatures2");
  gpu->check_struct(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                    {timeline, address, vulkan12, priority});
  const Profile& profile = gpu->profile;
  const bool core = gpu->api_version >= VK_API_VERSION_1_2;
  out->features = features_of(profile);
  if (auto* next = requested<VkPhysicalDeviceTimelineSemaphoreFeatures>(*gpu, out, timeline,
                                                                        core || profile.timeline_semaphore))
    next->timelineSemaphore = profile.timeline_semaphore;
  if (auto* next = requested<VkPhysicalDeviceBufferDeviceAddressFeatures>(
          *gpu, out, address, core || profile.buffer_device_address))
    *next = {.sType = address, .pNext = next->pNext, .bufferDeviceAddress = profile.buffer_device_address};
  if (auto* next = requested<VkPhysicalDeviceVulkan12Features>(*gpu, out, vulkan12, core))
    *next = {.sType = vulkan12,
             .pNext = next->pNext,
             .timelineSemaphore = profile.timeline_semaphore,
             .bufferDeviceAddress = profile.buffer_device_address};
  if (auto* next =
          requested<VkPhysicalDeviceMemoryPriorityFeaturesEXT>(*gpu, out, priority, profile.memory_priority))
    next->memoryPriority = VK_TRUE;
}

VKAPI_ATTR void VKAPI_CALL get_memory_properties(VkPhysicalDevice device,
                                                 VkPhysicalDeviceMemoryProperties* out) {
  const Call gpu(device, "vkGetPhysicalDeviceMemoryProperties");
  *out = gpu->profile.memory;
}

VKAPI_ATTR void VKAPI_CALL get_memory_properties2(VkPhysicalDevice device,
                                                  VkPhysicalDeviceMemoryProperties2* out) {
  constexpr auto budget = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT;
  const Call gpu(device, "vkGetPhysicalDeviceMemoryProperties2");
  gpu->check_struct(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, {budget});
  out->memoryProperties = gpu->profile.memory;
  if (auto* next = requested<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(*gpu, out, budget,
                                                                        gpu->enabled.memory_budget)) {
    std::ranges::copy(gpu->heap_budget, next->heapBudget);
    std::ranges::copy(gpu->heap_usage, next->heapUsage);
  }
}

VKAPI_ATTR void VKAPI_CALL get_queue_families(VkPhysicalDevice device, uint32_t* count,
                                              VkQueueFamilyProperties* out) {
  const Call gpu(device, "vkGetPhysicalDeviceQueueFamilyProperties");
  std::vector<VkQueueFamilyProperties> families;
  families.reserve(gpu->profile.queue_families.size());
  for (const VkQueueFlags flags : gpu->profile.queue_families)
    families.push_back(
        {.queueFlags = flags, .queueCount = queues_per_family, .minImageTransferGranularity = {1, 1, 1}});
  enumerate(families, count, out);
}

VKAPI_ATTR VkResult VKAPI_CALL enumerate_extensions(VkPhysicalDevice device, const char* layer,
                                                    uint32_t* count, VkExtensionProperties* out) {
  const Call gpu(device, "vkEnumerateDeviceExtensionProperties");
  if (layer) return VK_ERROR_LAYER_NOT_PRESENT;
  if (const VkResult fault = gpu->fault()) return fault;
  std::vector<VkExtensionProperties> extensions;
  if (gpu->profile.timeline_semaphore) extensions.push_back({VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME, 1});
  if (gpu->profile.buffer_device_address)
    extensions.push_back({VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME, 1});
  if (gpu->profile.memory_budget) extensions.push_back({VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1});
  if (gpu->profile.memory_priority) extensions.push_back({VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME, 1});
  if (gpu->profile.api_version >= VK_API_VERSION_1_3)
    extensions.push_back({VK_KHR_MAINTENANCE_4_EXTENSION_NAME, 1});
  return enumerate(extensions, count, out);
}

}  // namespace

std::vector<EntryPoint> physical_device_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkGetPhysicalDeviceProperties, get_properties)},
      {PAVE_FAKE_ENTRY(vkGetPhysicalDeviceProperties2, get_properties2), VK_API_VERSION_1_1,
       &Features::properties2},
      {PAVE_FAKE_ENTRY(vkGetPhysicalDeviceFeatures, get_features)},
      {PAVE_FAKE_ENTRY(vkGetPhysicalDeviceFeatures2, get_features2), VK_API_VERSION_1_1,
       &Features::properties2},
      {PAVE_FAKE_ENTRY(vkGetPhysicalDeviceMemoryProperties, get_memory_properties)},
      {PAVE_FAKE_ENTRY(vkGetPhysicalDeviceMemoryProperties2, get_memory_properties2), VK_API_VERSION_1_1,
       &Features::properties2},
      {PAVE_FAKE_ENTRY(vkGetPhysicalDeviceQueueFamilyProperties, get_queue_families)},
      {PAVE_FAKE_ENTRY(vkEnumerateDeviceExtensionProperties, enumerate_extensions)},
  };
}

}  // namespace pave::fake
