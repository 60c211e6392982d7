#include <fmt/core.h>

#include "gpu/vulkan/device.h"
#include "survey.h"

namespace pave::tool {
namespace {

using vulkan::Adapter;
using vulkan::Device;

std::vector<Survey::MemoryType> types_of(const Adapter& adapter) {
  constexpr const char* flag_names[] = {"device_local",    "host_visible",     "host_coherent",
                                        "host_cached",     "lazily_allocated", "protected",
                                        "device_coherent", "device_uncached",  "rdma_capable"};
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(adapter.handle, &memory);
  std::vector<Survey::MemoryType> types;
  for (const VkMemoryType& type : std::span(memory.memoryTypes, memory.memoryTypeCount)) {
    types.push_back({type.heapIndex});
    for (size_t bit = 0; bit < std::size(flag_names); ++bit) {
      if (type.propertyFlags >> bit & 1) types.back().flags.emplace_back(flag_names[bit]);
    }
  }
  return types;
}

std::vector<Survey::Limit> limits_of(const Adapter& adapter) {
  VkPhysicalDeviceMaintenance4Properties buffers{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocations{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &allocations};
  if (adapter.properties.apiVersion >= VK_API_VERSION_1_3) allocations.pNext = &buffers;
  if (adapter.properties.apiVersion >= VK_API_VERSION_1_1)
    vkGetPhysicalDeviceProperties2(adapter.handle, &properties);

  const auto bytes = [](const char* name, uint64_t count) {
    return count > 0 ? Survey::Limit{name, Survey::Bytes{count}} : Survey::Limit{name};
  };
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  return {{"maxMemoryAllocationCount", limits.maxMemoryAllocationCount},
          bytes("maxMemoryAllocationSize", allocations.maxMemoryAllocationSize),
          bytes("maxBufferSize", buffers.maxBufferSize),
          bytes("maxStorageBufferRange", limits.maxStorageBufferRange),
          bytes("maxUniformBufferRange", limits.maxUniformBufferRange),
          bytes("minStorageBufferOffsetAlignment", limits.minStorageBufferOffsetAlignment),
          bytes("minUniformBufferOffsetAlignment", limits.minUniformBufferOffsetAlignment),
          bytes("bufferImageGranularity", limits.bufferImageGranularity),
          bytes("nonCoherentAtomSize", limits.nonCoherentAtomSize)};
}

Result<Survey::Sparse> sparse_of(const Device& device, vk::Allocator& allocator) {
  // The smallest granule there is, is the device's page.
  Result<vk::SparseBuffer> probe =
      allocator.create_sparse_buffer({.size = 1, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, .granule = 1});
  if (!probe) return probe.error();
  const uint64_t page_size = probe->granule();
  probe->reset_now();
  const VkPhysicalDeviceProperties& properties = device.adapter().properties;
  return Survey::Sparse{.page_size = page_size,
                        .address_space = properties.limits.sparseAddressSpaceSize,
                        .descriptor_reach = properties.limits.maxStorageBufferRange,
                        .unbound_reads_zero = properties.sparseProperties.residencyNonResidentStrict != 0,
                        .own_queue = device.binds_have_own_queue(),
                        .queue_family = device.allocator_desc().sparse_queue.family};
}

}  // namespace

Survey survey_vulkan(const DeviceOptions& options) {
  const vulkan::Instance instance({.validate = options.validate});
  const Adapter& adapter = instance.choose(options.index);
  const Device device(instance, adapter);
  vk::Allocator allocator = device.create_allocator();
  const uint32_t version = adapter.properties.apiVersion;
  Survey survey{.device_index = adapter.index,
                .api = "Vulkan",
                .api_version = fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(version),
                                           VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version)),
                .budget_from_driver = adapter.advice.features.memory_budget,
                .types = types_of(adapter),
                .limits = limits_of(adapter),
                .sparse = sparse_of(device, allocator)};
  for (const Adapter& each : instance.adapters()) survey.devices.push_back(each.name());
  survey.ask(allocator, VkBufferUsageFlags{VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
  return survey;
}

}  // namespace pave::tool
