#include "fake/gpu.h"

#include <algorithm>

namespace pave::fake {
namespace {

uint32_t usable_version(const Profile& profile, const Options& options) {
  const uint32_t version =
      std::min(profile.api_version, options.api_version ? options.api_version : UINT32_MAX);
  return version - VK_API_VERSION_PATCH(version);
}

Features enabled_features(const Profile& profile, const Options& options, uint32_t version) {
  const Features& disabled = options.disabled;
  const Features& requested = options.requested;
  const bool extensions = version >= VK_API_VERSION_1_1;
  const bool properties2 = extensions || requested.properties2;
  const bool sparse = profile.sparse_binding && !disabled.sparse_binding;
  return {
      .sparse_binding = sparse,
      .sparse_residency_buffer =
          sparse && profile.sparse_residency_buffer && !disabled.sparse_residency_buffer,
      .timeline_semaphore = extensions && profile.timeline_semaphore && !disabled.timeline_semaphore,
      .buffer_device_address = extensions && profile.buffer_device_address && !disabled.buffer_device_address,
      .memory_budget = properties2 && profile.memory_budget && !disabled.memory_budget,
      .memory_priority = properties2 && profile.memory_priority && !disabled.memory_priority,
      .dedicated_allocation = requested.dedicated_allocation,
      .bind_memory2 = requested.bind_memory2,
      .properties2 = requested.properties2,
      .maintenance4 = extensions && requested.maintenance4,
      .device_coherent_memory = requested.device_coherent_memory,
  };
}

}  // namespace

Gpu::Gpu(Profile device_profile, const Options& device_options)
    : Dispatchable{this},
      Machine(device_profile.id, device_options),
      profile(std::move(device_profile)),
      options(device_options),
      api_version(usable_version(profile, options)),
      enabled(enabled_features(profile, options, api_version)),
      queues(profile.queue_families.size() * queues_per_family) {
  for (uint32_t heap = 0; heap < profile.memory.memoryHeapCount; ++heap)
    heap_budget[heap] = profile.memory.memoryHeaps[heap].size;
  for (size_t i = 0; i < queues.size(); ++i) {
    queues[i].gpu = this;
    queues[i].flags = profile.queue_families[i / queues_per_family];
    add_queue(queues[i]);
  }
}

VkResult Gpu::fault(VkResult also_legal) {
  const auto result = static_cast<VkResult>(faults.next());
  return result == VK_SUCCESS || result == VK_ERROR_OUT_OF_HOST_MEMORY || result == also_legal
             ? result
             : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

void Gpu::check_struct(const void* head, VkStructureType type, std::initializer_list<VkStructureType> known) {
  VkBaseOutStructure header = header_of(head);
  require(header.sType == type, "usage", "a struct has sType {} where {} belongs", int{header.sType},
          int{type});
  while (const void* next = header.pNext) {
    header = header_of(next);
    if (!require(!find_next<void>(next, header.sType), "usage", "a chain holds two structs of type {}",
                 int{header.sType}))
      return;
    require(std::ranges::find(known, header.sType) != known.end(), "unmodelled",
            "a struct of type {} is not modelled in the chain of type {}", int{header.sType}, int{type});
  }
}

void Gpu::check_callbacks(const Object& object, const VkAllocationCallbacks& created_with,
                          const VkAllocationCallbacks* callbacks) {
  const VkAllocationCallbacks given = callbacks ? *callbacks : VkAllocationCallbacks{};
  require(given.pUserData == created_with.pUserData && given.pfnFree == created_with.pfnFree, "callbacks",
          "{} must be destroyed with the allocation callbacks that it was created with", object);
}

}  // namespace pave::fake
