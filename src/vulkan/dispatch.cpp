#include "vulkan/dispatch.h"

#include <algorithm>

#include "algorithms/host.h"

namespace pave::vk {
namespace {

class Loader {
 public:
  explicit Loader(const AllocatorDesc& desc)
      : instance_(desc.instance), device_(desc.device), from_instance_(desc.functions.vkGetInstanceProcAddr) {
    if (!instance_) from_instance_ = nullptr;
    if (from_instance_) {
      from_device_ =
          reinterpret_cast<PFN_vkGetDeviceProcAddr>(from_instance_(instance_, "vkGetDeviceProcAddr"));
    }
  }

  template <class Function>
  void instance(Function& function, const char* name) {
    if (!function && from_instance_) function = reinterpret_cast<Function>(from_instance_(instance_, name));
    if (!function && !missing_) missing_ = name;
  }

  template <class Function>
  void device(Function& function, const char* name) {
    if (!function && from_device_) function = reinterpret_cast<Function>(from_device_(device_, name));
    if (!function && !missing_) missing_ = name;
  }

  [[nodiscard]] Result<> finish() const {
    if (!missing_) return {};
    return Error(ErrorCode::unsupported, "{text} is not in the function table, and {text}", missing_,
                 from_instance_ ? "the driver does not have it: is its version or extension enabled?"
                                : "there is no instance or no vkGetInstanceProcAddr to load it with");
  }

 private:
  VkInstance instance_;
  VkDevice device_;
  PFN_vkGetInstanceProcAddr from_instance_;
  PFN_vkGetDeviceProcAddr from_device_ = nullptr;
  const char* missing_ = nullptr;
};

}  // namespace

#define PAVE_LOAD(level, name) load.level(table.name, #name)
#define PAVE_LOAD_PROMOTED(level, name, version) \
  load.level(table.name, features.api_version >= (version) ? #name : #name "KHR")

Result<Functions> load_functions(const AllocatorDesc& desc, Features& features) {
  Functions table = desc.functions;
  Loader load(desc);
  PAVE_LOAD(instance, vkGetPhysicalDeviceProperties);
  PAVE_TRY(load.finish());
  VkPhysicalDeviceProperties properties;
  table.vkGetPhysicalDeviceProperties(desc.physical_device, &properties);
  features.api_version = without_patch(std::min(features.api_version, properties.apiVersion));

  PAVE_LOAD(instance, vkGetPhysicalDeviceMemoryProperties);
  PAVE_LOAD(instance, vkGetPhysicalDeviceQueueFamilyProperties);
  PAVE_LOAD(device, vkAllocateMemory);
  PAVE_LOAD(device, vkFreeMemory);
  PAVE_LOAD(device, vkMapMemory);
  PAVE_LOAD(device, vkFlushMappedMemoryRanges);
  PAVE_LOAD(device, vkInvalidateMappedMemoryRanges);
  PAVE_LOAD(device, vkCreateBuffer);
  PAVE_LOAD(device, vkDestroyBuffer);
  PAVE_LOAD(device, vkGetBufferMemoryRequirements);
  PAVE_LOAD(device, vkBindBufferMemory);
  PAVE_LOAD(device, vkCreateImage);
  PAVE_LOAD(device, vkDestroyImage);
  PAVE_LOAD(device, vkGetImageMemoryRequirements);
  PAVE_LOAD(device, vkBindImageMemory);
  PAVE_LOAD(device, vkCmdCopyBuffer);
  PAVE_LOAD(device, vkCmdCopyBufferToImage);
  PAVE_LOAD(device, vkCmdCopyImage);
  PAVE_LOAD(device, vkCmdCopyImageToBuffer);
  PAVE_LOAD(device, vkCmdFillBuffer);
  PAVE_LOAD(device, vkCmdPipelineBarrier);
  if (features.api_version >= VK_API_VERSION_1_1) {
    PAVE_LOAD(instance, vkGetPhysicalDeviceProperties2);
    PAVE_LOAD(instance, vkEnumerateDeviceExtensionProperties);
    PAVE_LOAD(device, vkGetBufferMemoryRequirements2);
    PAVE_LOAD(device, vkGetImageMemoryRequirements2);
  } else {
    table.vkGetBufferMemoryRequirements2 = nullptr;
    table.vkGetImageMemoryRequirements2 = nullptr;
  }
  if (features.memory_budget)
    PAVE_LOAD_PROMOTED(instance, vkGetPhysicalDeviceMemoryProperties2, VK_API_VERSION_1_1);
  if (features.buffer_device_address)
    PAVE_LOAD_PROMOTED(device, vkGetBufferDeviceAddress, VK_API_VERSION_1_2);
  if (features.timeline_semaphore) {
    PAVE_LOAD(device, vkCreateSemaphore);
    PAVE_LOAD(device, vkDestroySemaphore);
    PAVE_LOAD_PROMOTED(device, vkGetSemaphoreCounterValue, VK_API_VERSION_1_2);
    PAVE_LOAD_PROMOTED(device, vkWaitSemaphores, VK_API_VERSION_1_2);
    if (features.sparse_buffers) PAVE_LOAD(device, vkQueueBindSparse);
  }
  PAVE_TRY(load.finish());
  return table;
}

Error driver_error(const char* function, VkResult result) {
  const auto error = [&](ErrorCode code, const char* text) {
    return Error(code, text, function).with_native(result);
  };
  switch (result) {
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return error(ErrorCode::out_of_device_memory, "{text} ran out of device memory");
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return error(ErrorCode::out_of_host_memory, "{text} ran out of host memory");
    case VK_ERROR_MEMORY_MAP_FAILED:
      return error(ErrorCode::out_of_host_memory, "{text} ran out of host address space");
    case VK_ERROR_TOO_MANY_OBJECTS:
      return error(ErrorCode::limit_exceeded, "{text} reported too many objects");
    case VK_ERROR_DEVICE_LOST:
      return error(ErrorCode::device_lost, "{text} reported that the device is lost");
    default: break;
  }
  const int64_t value = result;
  return Error(ErrorCode::driver_failure, "{text} failed with VkResult {text}{}", function,
               value < 0 ? "-" : "", value < 0 ? -value : value)
      .with_native(result);
}

}  // namespace pave::vk
