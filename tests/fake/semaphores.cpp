#include "fake/semaphores.h"

#include <algorithm>

#include "fake/entry_points.h"
#include "fake/queues.h"

namespace pave::fake {
namespace {

VKAPI_ATTR VkResult VKAPI_CALL create_semaphore(VkDevice device, const VkSemaphoreCreateInfo* info,
                                                const VkAllocationCallbacks* callbacks, VkSemaphore* out) {
  constexpr auto type_info = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO;
  const Call gpu(device, "vkCreateSemaphore");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, {type_info});
  const auto* type = find_next<VkSemaphoreTypeCreateInfo>(info, type_info);
  if (!gpu->require(type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE, "unmodelled",
                    "binary semaphores are not modelled"))
    return refused;
  if (const VkResult fault = gpu->fault()) return fault;
  *out = handle_of(create_timeline(*gpu, type->initialValue, callbacks));
  return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL destroy_semaphore(VkDevice device, VkSemaphore handle,
                                             const VkAllocationCallbacks* callbacks) {
  const Call gpu(device, "vkDestroySemaphore");
  destroy_timeline(*gpu, handle, callbacks);
}

VKAPI_ATTR VkResult VKAPI_CALL get_counter_value(VkDevice device, VkSemaphore handle, uint64_t* out) {
  const Call gpu(device, "vkGetSemaphoreCounterValue");
  if (!gpu->find(gpu->semaphores, handle)) return refused;
  if (gpu->lost) return VK_ERROR_DEVICE_LOST;
  if (const VkResult fault = gpu->fault(VK_ERROR_DEVICE_LOST)) return fault;
  *out = poll(*gpu, handle);
  return VK_SUCCESS;
}

VKAPI_ATTR VkResult VKAPI_CALL wait_semaphores(VkDevice device, const VkSemaphoreWaitInfo* info,
                                               uint64_t timeout_ns) {
  const Call gpu(device, "vkWaitSemaphores");
  gpu->check_struct(info, VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO);
  std::vector<TimelinePoint> points;
  for (uint32_t i = 0; i < info->semaphoreCount; ++i)
    add_point(*gpu, points, info->pSemaphores[i], info->pValues[i]);
  if (points.size() < info->semaphoreCount ||
      !gpu->require(!points.empty(), "usage", "a wait needs a semaphore"))
    return refused;
  if (const VkResult fault = gpu->fault(VK_ERROR_DEVICE_LOST)) return fault;
  return wait_for(*gpu, points, info->flags & VK_SEMAPHORE_WAIT_ANY_BIT, timeout_ns);
}

}  // namespace

Semaphore& create_timeline(Gpu& gpu, uint64_t value, const VkAllocationCallbacks* callbacks) {
  gpu.require_enabled(gpu.enabled.timeline_semaphore, "timelineSemaphore");
  Semaphore& semaphore = gpu.semaphores.create(callbacks);
  semaphore.start_at(value);
  return semaphore;
}

void destroy_timeline(Gpu& gpu, VkSemaphore handle, const VkAllocationCallbacks* callbacks) {
  if (const Semaphore* semaphore = gpu.destroy(gpu.semaphores, handle, callbacks))
    gpu.require(gpu.is_idle(*semaphore), "lifetime",
                "{} is destroyed before the host has seen the batches that name it finish", *semaphore);
}

uint64_t poll(Gpu& gpu, VkSemaphore handle) {
  Semaphore* semaphore = gpu.find(gpu.semaphores, handle);
  if (!semaphore) return 0;
  observe(gpu, {semaphore, semaphore->value});
  return semaphore->value;
}

void add_point(Gpu& gpu, std::vector<TimelinePoint>& points, VkSemaphore handle, uint64_t value) {
  if (Semaphore* semaphore = gpu.find(gpu.semaphores, handle)) points.push_back({semaphore, value});
}

VkResult wait_for(Gpu& gpu, std::span<const TimelinePoint> points, bool any, uint64_t timeout_ns) {
  const auto arrives = [&](TimelinePoint point) {
    const bool reached = timeout_ns == 0 ? point.reached() : reach(gpu, point);
    if (reached) observe(gpu, point);
    return reached;
  };
  const auto attempt = [&] {
    return any ? std::ranges::any_of(points, arrives) : std::ranges::all_of(points, arrives);
  };
  const Outcome outcome = await(gpu, attempt, timeout_ns);
  if (outcome == Outcome::lost) return VK_ERROR_DEVICE_LOST;
  return outcome == Outcome::done ? VK_SUCCESS : VK_TIMEOUT;
}

std::vector<EntryPoint> semaphore_entry_points() {
  constexpr auto extension = &Features::timeline_semaphore;
  return {
      {PAVE_FAKE_ENTRY(vkCreateSemaphore, create_semaphore)},
      {PAVE_FAKE_ENTRY(vkDestroySemaphore, destroy_semaphore)},
      {PAVE_FAKE_ENTRY(vkGetSemaphoreCounterValue, get_counter_value), VK_API_VERSION_1_2, extension},
      {PAVE_FAKE_ENTRY(vkWaitSemaphores, wait_semaphores), VK_API_VERSION_1_2, extension},
  };
}

}  // namespace pave::fake
