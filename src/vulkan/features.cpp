#include <pave/vulkan/features.h>

#include <algorithm>
#include <bit>
#include <string_view>
#include <tuple>

#include "vulkan/dispatch.h"
#include "vulkan/extensions.h"

namespace pave::vk {
namespace {

bool has_sparse_buffers(const VkPhysicalDeviceFeatures& features) {
  return features.sparseBinding && features.sparseResidencyBuffer;
}

void read_chain(const void* chain_head, Features& features) {
  for (auto* item = static_cast<const VkBaseInStructure*>(chain_head); item; item = item->pNext) {
    const void* any = item;
    if (item->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2) {
      features.sparse_buffers =
          has_sparse_buffers(static_cast<const VkPhysicalDeviceFeatures2*>(any)->features);
    } else if (item->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES) {
      const auto* core = static_cast<const VkPhysicalDeviceVulkan12Features*>(any);
      features.timeline_semaphore = core->timelineSemaphore;
      features.buffer_device_address = core->bufferDeviceAddress;
    } else if (item->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES) {
      features.timeline_semaphore =
          static_cast<const VkPhysicalDeviceTimelineSemaphoreFeatures*>(any)->timelineSemaphore;
    } else if (item->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES) {
      features.buffer_device_address =
          static_cast<const VkPhysicalDeviceBufferDeviceAddressFeatures*>(any)->bufferDeviceAddress;
    } else if (item->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT) {
      features.memory_priority =
          static_cast<const VkPhysicalDeviceMemoryPriorityFeaturesEXT*>(any)->memoryPriority;
    }
  }
}

std::optional<uint32_t> best_sparse_family(std::span<const VkQueueFamilyProperties> families) {
  // Video and other special families rank behind transfer and compute ones, and graphics ranks last.
  const auto cost = [](VkQueueFlags flags) {
    constexpr VkQueueFlags plain = VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_TRANSFER_BIT | VK_QUEUE_COMPUTE_BIT;
    return std::tuple((flags & VK_QUEUE_GRAPHICS_BIT) != 0, (flags & ~plain) != 0, std::popcount(flags));
  };
  std::optional<uint32_t> best;
  for (uint32_t i = 0; i < families.size(); ++i) {
    const VkQueueFlags flags = families[i].queueFlags;
    if ((flags & VK_QUEUE_SPARSE_BINDING_BIT) && (!best || cost(flags) < cost(families[*best].queueFlags)))
      best = i;
  }
  return best;
}

}  // namespace

Features Features::from(const VkDeviceCreateInfo& info, uint32_t api_version) {
  Features features{.api_version = api_version};
  features.sparse_buffers = info.pEnabledFeatures && has_sparse_buffers(*info.pEnabledFeatures);
  read_chain(info.pNext, features);
  for (const std::string_view name : std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount)) {
    features.memory_budget |= name == VK_EXT_MEMORY_BUDGET_EXTENSION_NAME;
  }
  return features;
}

Result<Recommendation> recommend(VkInstance instance, VkPhysicalDevice physical_device, uint32_t api_version,
                                 PFN_vkGetInstanceProcAddr get_instance_proc_addr,
                                 const HostAllocator& host) {
  if (!instance || !physical_device || !get_instance_proc_addr) {
    return Error(ErrorCode::invalid_argument,
                 "recommend needs an instance, a physical device and vkGetInstanceProcAddr");
  }
  PAVE_TRY(core::Host::check(host));
#define PAVE_CALL(name) reinterpret_cast<PFN_##name>(get_instance_proc_addr(instance, #name))
  VkPhysicalDeviceProperties properties;
  PAVE_CALL(vkGetPhysicalDeviceProperties)(physical_device, &properties);
  const uint32_t version = without_patch(std::min(api_version, properties.apiVersion));
  Recommendation advice{.features = {.api_version = api_version}};
  if (version < VK_API_VERSION_1_1) return advice;

  Extensions extensions(host);
  PAVE_TRY(extensions.read(PAVE_CALL(vkEnumerateDeviceExtensionProperties), physical_device));

  const bool promoted = version >= VK_API_VERSION_1_2;
  VkPhysicalDeviceFeatures2 supported{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceTimelineSemaphoreFeatures timeline{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES};
  VkPhysicalDeviceBufferDeviceAddressFeatures address{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  if (promoted || extensions.has(VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME)) chain(supported, timeline);
  if (promoted || extensions.has(VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME)) chain(supported, address);
  VkPhysicalDeviceMemoryPriorityFeaturesEXT priority{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT};
  if (extensions.has(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME)) chain(supported, priority);
  PAVE_CALL(vkGetPhysicalDeviceFeatures2)(physical_device, &supported);
  Features& features = advice.features;
  read_chain(&supported, features);
  features.memory_budget = extensions.has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);

  VkQueueFamilyProperties families[max_queue_families];
  uint32_t family_count = max_queue_families;
  PAVE_CALL(vkGetPhysicalDeviceQueueFamilyProperties)(physical_device, &family_count, families);
  if (features.sparse_buffers && features.timeline_semaphore) {
    advice.sparse_family = best_sparse_family({families, family_count});
  }
  features.sparse_buffers = advice.sparse_family.has_value();

  const auto add = [&](const char* name) { advice.extension_names[advice.extension_count++] = name; };
  if (features.timeline_semaphore && !promoted) add(VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME);
  if (features.buffer_device_address && !promoted) add(VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME);
  if (features.memory_budget) add(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
  if (features.memory_priority) add(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME);
  return advice;
}

}  // namespace pave::vk
