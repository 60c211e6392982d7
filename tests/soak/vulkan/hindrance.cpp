#include "soak/hindrance.h"

#include <map>
#include <string_view>

namespace pave::test::soak {
namespace {

/// Vulkan's functions take no user pointer, so there is one of these at a time.
struct Driver {
  Hindrance* hindrance = nullptr;
  VkPhysicalDeviceMemoryProperties memory = {};
  std::mutex mutex;
  std::map<VkDeviceMemory, std::pair<uint32_t, uint64_t>> blocks;  // the heap and the size
};
Driver* driver = nullptr;

/// The soak's host allocator fails at random, and how a driver takes that is not under test.
template <class Argument>
Argument without_callbacks(Argument argument) {
  return std::is_same_v<Argument, const VkAllocationCallbacks*> ? Argument() : argument;
}

template <auto Real>
struct Hindered;

template <class Returned, class... Arguments, Returned(VKAPI_PTR* Real)(Arguments...)>
struct Hindered<Real> {
  static VKAPI_ATTR Returned VKAPI_CALL call(Arguments... arguments) {
    if constexpr (std::is_same_v<Returned, VkResult>) {
      if (driver->hindrance->fails()) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    return Real(without_callbacks(arguments)...);
  }
};

VKAPI_ATTR VkResult VKAPI_CALL allocate_block(VkDevice device, const VkMemoryAllocateInfo* info,
                                              const VkAllocationCallbacks* callbacks, VkDeviceMemory* block) {
  const uint32_t heap = driver->memory.memoryTypes[info->memoryTypeIndex].heapIndex;
  if (driver->hindrance->heaps()[heap].refuses) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  const VkResult result = Hindered<vkAllocateMemory>::call(device, info, callbacks, block);
  if (result != VK_SUCCESS) return result;
  driver->hindrance->count(heap, info->allocationSize, 0);
  const std::scoped_lock lock(driver->mutex);
  driver->blocks[*block] = {heap, info->allocationSize};
  return result;
}

VKAPI_ATTR void VKAPI_CALL free_block(VkDevice device, VkDeviceMemory block,
                                      const VkAllocationCallbacks* /*callbacks*/) {
  {
    const std::scoped_lock lock(driver->mutex);
    const auto [heap, size] = driver->blocks.at(block);
    driver->blocks.erase(block);
    driver->hindrance->count(heap, 0, size);
  }
  vkFreeMemory(device, block, nullptr);
}

VKAPI_ATTR void VKAPI_CALL report_budgets(VkPhysicalDevice /*device*/,
                                          VkPhysicalDeviceMemoryProperties2* properties) {
  properties->memoryProperties = driver->memory;
  auto* const budgets = static_cast<VkPhysicalDeviceMemoryBudgetPropertiesEXT*>(properties->pNext);
  const auto heaps = driver->hindrance->heaps();
  for (uint32_t heap = 0; budgets && heap < driver->memory.memoryHeapCount; ++heap) {
    budgets->heapBudget[heap] = heaps[heap].budget;
    budgets->heapUsage[heap] = heaps[heap].usage;
  }
}

PFN_vkVoidFunction stand_in_for(std::string_view name);

template <auto Load, class Handle>
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL load(Handle handle, const char* name) {
  const PFN_vkVoidFunction stand_in = stand_in_for(name);
  return stand_in ? stand_in : Load(handle, name);
}

PFN_vkVoidFunction stand_in_for(std::string_view name) {
  const auto erased = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
#define PAVE_HINDERED(function) {#function, erased(&Hindered<function>::call)}
  const std::map<std::string_view, PFN_vkVoidFunction> table = {
      {"vkGetDeviceProcAddr", erased(&load<vkGetDeviceProcAddr, VkDevice>)},
      {"vkGetPhysicalDeviceMemoryProperties2", erased(&report_budgets)},
      {"vkAllocateMemory", erased(&allocate_block)},
      {"vkFreeMemory", erased(&free_block)},
      PAVE_HINDERED(vkMapMemory),
      PAVE_HINDERED(vkFlushMappedMemoryRanges),
      PAVE_HINDERED(vkInvalidateMappedMemoryRanges),
      PAVE_HINDERED(vkCreateBuffer),
      PAVE_HINDERED(vkDestroyBuffer),
      PAVE_HINDERED(vkBindBufferMemory),
      PAVE_HINDERED(vkCreateImage),
      PAVE_HINDERED(vkDestroyImage),
      PAVE_HINDERED(vkBindImageMemory),
      PAVE_HINDERED(vkCreateSemaphore),
      PAVE_HINDERED(vkDestroySemaphore),
      PAVE_HINDERED(vkGetSemaphoreCounterValue),
      PAVE_HINDERED(vkWaitSemaphores),
      PAVE_HINDERED(vkQueueBindSparse)};
#undef PAVE_HINDERED
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace

std::shared_ptr<void> hinder(api::AllocatorDesc& desc, Hindrance& hindrance) {
  auto state = std::make_shared<Driver>();
  driver = state.get();
  driver->hindrance = &hindrance;
  vkGetPhysicalDeviceMemoryProperties(desc.physical_device, &driver->memory);
  desc.functions = {.vkGetInstanceProcAddr = load<vkGetInstanceProcAddr, VkInstance>};
  desc.enabled.memory_budget = true;
  return state;
}

}  // namespace pave::test::soak
