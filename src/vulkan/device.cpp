#include "vulkan/device.h"

#include <algorithm>
#include <bit>

#include "vulkan/extensions.h"

namespace pave::vk {
namespace {

/// `VK_MEMORY_HEAP_TILE_MEMORY_BIT_QCOM`, which older headers lack.
constexpr VkMemoryHeapFlags tile_memory_heap = 0x8;
/// Vulkan has no such flag of a type. With this one, only a pool that names the type gets it.
constexpr uint32_t tile_memory_type = 1u << 31;

void read_memory(Device& device) {
  constexpr VkMemoryPropertyFlags ordinary =
      VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT |
      VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  device.vk.vkGetPhysicalDeviceMemoryProperties(device.physical, &memory);
  core::DeviceTraits& traits = device.traits;
  traits.api = "vulkan";
  traits.blocks_cost_time = true;
  traits.heap_count = memory.memoryHeapCount;
  for (uint32_t i = 0; i < memory.memoryHeapCount; ++i) {
    const auto [size, flags] = memory.memoryHeaps[i];
    traits.heaps[i] = {size, (flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0};
  }
  traits.type_count = memory.memoryTypeCount;
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    const auto [flags, heap] = memory.memoryTypes[i];
    const uint32_t tile = memory.memoryHeaps[heap].flags & tile_memory_heap ? tile_memory_type : 0;
    traits.types[i] = {.heap = heap,
                       .device_local = (flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0,
                       .mappable = (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0,
                       .coherent = (flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0,
                       .cached = (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0,
                       .lazy = (flags & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT) != 0,
                       .native_flags = flags | tile,
                       .special_flags = (flags | tile) & ~ordinary};
  }
}

void read_limits(Device& device) {
  VkPhysicalDeviceProperties properties;
  device.vk.vkGetPhysicalDeviceProperties(device.physical, &properties);
  device.limits = properties.limits;
  core::DeviceTraits& traits = device.traits;
  traits.max_allocation_count = properties.limits.maxMemoryAllocationCount;
  traits.granularity = std::bit_ceil(properties.limits.bufferImageGranularity);
  traits.atom = std::bit_ceil(properties.limits.nonCoherentAtomSize);
  traits.sparse_address_space = properties.limits.sparseAddressSpaceSize;
}

Result<> read_size_limits(Device& device, const HostAllocator& host) {
  if (device.features.api_version < VK_API_VERSION_1_1) return {};
  core::DeviceTraits& traits = device.traits;
  VkPhysicalDeviceProperties2 more{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceMaintenance3Properties allocations{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  chain(more, allocations);
  // The limit on a buffer's size holds whether or not the application has enabled what reports it.
  const bool promoted = device.features.api_version >= VK_API_VERSION_1_3;
  Extensions extensions(host);
  if (!promoted) PAVE_TRY(extensions.read(device.vk.vkEnumerateDeviceExtensionProperties, device.physical));
  if (promoted || extensions.has(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) chain(more, buffers);
  device.vk.vkGetPhysicalDeviceProperties2(device.physical, &more);
  if (allocations.maxMemoryAllocationSize > 0)
    traits.max_allocation_size = allocations.maxMemoryAllocationSize;
  if (buffers.maxBufferSize > 0) traits.max_buffer_size = buffers.maxBufferSize;
  return {};
}

Result<> read_queues(Device& device) {
  VkQueueFamilyProperties families[max_queue_families];
  device.family_count = max_queue_families;
  device.vk.vkGetPhysicalDeviceQueueFamilyProperties(device.physical, &device.family_count, families);

  auto [queue, family, lock] = device.sparse_queue;
  if ((lock.lock == nullptr) != (lock.unlock == nullptr)) {
    return Error(ErrorCode::invalid_argument, "a QueueLock needs both lock and unlock, or neither");
  }
  if (!device.features.sparse_buffers) {
    device.traits.no_sparse_reason =
        "the features sparseBinding and sparseResidencyBuffer are not both enabled";
  } else if (!device.features.timeline_semaphore) {
    device.traits.no_sparse_reason = "the feature timelineSemaphore is not enabled";
  } else if (!queue) {
    device.traits.no_sparse_reason = "the allocator was given no sparse_queue";
  } else if (family >= device.family_count || !(families[family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT)) {
    return Error(ErrorCode::invalid_argument,
                 "the sparse_queue is of family {}, which cannot bind sparse memory", family);
  }
  return {};
}

}  // namespace

Device Device::describe_memory(const AllocatorDesc& desc) {
  Device device{desc.physical_device, desc.device, desc.functions, desc.enabled, desc.sparse_queue};
  device.can_dedicate = desc.enabled.api_version >= VK_API_VERSION_1_1;
  device.traits.has_timelines = desc.enabled.timeline_semaphore;
  device.traits.has_priorities = desc.enabled.memory_priority;
  read_memory(device);
  read_limits(device);
  return device;
}

Result<Device> Device::describe(const AllocatorDesc& desc) {
  if (!desc.physical_device || !desc.device) {
    return Error(ErrorCode::invalid_argument, "an allocator needs a physical_device and a device");
  }
  AllocatorDesc loaded = desc;
  const Result<Functions> functions = load_functions(desc, loaded.enabled);
  PAVE_TRY(functions);
  loaded.functions = *functions;
  Device device = describe_memory(loaded);
  PAVE_TRY(read_size_limits(device, desc.host));
  PAVE_TRY(read_queues(device));
  return device;
}

Result<core::BufferUse> Device::buffer_use(VkBufferUsageFlags usage,
                                           std::span<const uint32_t> families) const {
  PAVE_TRY(check_usage(usage));
  core::BufferUse use = exclusive_use(usage);
  for (const uint32_t family : families) {
    if (family >= family_count) {
      return Error(ErrorCode::invalid_argument, "there is no queue family {}: the device has {}", family,
                   family_count);
    }
    use.native_sharing |= uint64_t{1} << family;
  }

  return use;
}

}  // namespace pave::vk
