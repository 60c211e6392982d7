#include "fake/gpu.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace pave::fake {
namespace {

/// One fault tends to cause thousands of breaches, and the first ones say it all.
constexpr size_t max_test_failures = 10;

uint32_t usable_version(const Profile& profile, const Options& options) {
  const uint32_t version =
      std::min(profile.api_version, options.api_version ? options.api_version : UINT32_MAX);
  return version - VK_API_VERSION_PATCH(version);
}

Features enabled_features(const Profile& profile, const Features& disabled, uint32_t version) {
  const bool extensions = version >= VK_API_VERSION_1_1;
  const bool sparse = profile.sparse_binding && !disabled.sparse_binding;
  return {
      .sparse_binding = sparse,
      .sparse_residency_buffer =
          sparse && profile.sparse_residency_buffer && !disabled.sparse_residency_buffer,
      .timeline_semaphore = extensions && profile.timeline_semaphore && !disabled.timeline_semaphore,
      .buffer_device_address = extensions && profile.buffer_device_address && !disabled.buffer_device_address,
      .memory_budget = extensions && profile.memory_budget && !disabled.memory_budget,
      .memory_priority = extensions && profile.memory_priority && !disabled.memory_priority,
  };
}

}  // namespace

VkResult Faults::next(VkResult also_legal) {
  if (calls_to_fail == 0) return VK_SUCCESS;
  if (calls_to_pass > 0) {
    --calls_to_pass;
    return VK_SUCCESS;
  }
  --calls_to_fail;
  ++injected;
  return result == VK_ERROR_OUT_OF_HOST_MEMORY || result == also_legal ? result
                                                                       : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

Gpu::Gpu(Profile device_profile, const Options& device_options)
    : Dispatchable{this},
      profile(std::move(device_profile)),
      options(device_options),
      api_version(usable_version(profile, options)),
      enabled(enabled_features(profile, options.disabled, api_version)),
      queues(profile.queue_families.size() * queues_per_family),
      random(options.seed) {
  for (uint32_t heap = 0; heap < profile.memory.memoryHeapCount; ++heap)
    heap_budget[heap] = profile.memory.memoryHeaps[heap].size;
  for (size_t i = 0; i < queues.size(); ++i) {
    queues[i].gpu = this;
    queues[i].flags = profile.queue_families[i / queues_per_family];
    queues[i].lane = host_lane + 1 + i;
  }
}

void Gpu::report(std::string_view rule, std::string_view message, std::initializer_list<Argument> arguments) {
  std::string text(message);
  for (const Argument& argument : arguments) text.replace(text.find("{}"), 2, argument.text);
  if (!options.collect_breaches && breaches.size() < max_test_failures)
    ADD_FAILURE() << "Breach on " << profile.id << ", seed " << options.seed << " [" << rule << "]: " << text;
  breaches.push_back({std::string(rule), std::move(text)});
}

void Gpu::check_struct(const void* head, VkStructureType type, std::initializer_list<VkStructureType> known) {
  VkBaseOutStructure header = header_of(head);
  require(header.sType == type, "usage", "a struct has sType {} where {} belongs", int{header.sType},
          int{type});
  while (header.pNext) {
    header = header_of(header.pNext);
    require(std::ranges::find(known, header.sType) != known.end(), "unmodelled",
            "a struct of type {} is not modelled in the chain of type {}", int{header.sType}, int{type});
  }
}

void Gpu::check_callbacks(const Object& object, const VkAllocationCallbacks* callbacks) {
  const VkAllocationCallbacks given = callbacks ? *callbacks : VkAllocationCallbacks{};
  require(given.pUserData == object.callbacks.pUserData && given.pfnFree == object.callbacks.pfnFree,
          "callbacks", "{} must be destroyed with the allocation callbacks that it was created with", object);
}

Call::Call(Gpu& gpu, std::string_view name) : gpu_(gpu), lock_(gpu.mutex) {
  ++gpu.calls[name];
  if (const auto hook = gpu.hook) {
    lock_.unlock();
    (*hook)(name);
    lock_.lock();
  }
}

}  // namespace pave::fake
