#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "gpu/device.h"
#include "text.h"

namespace pave::tool {
namespace {

using Json = nlohmann::ordered_json;

constexpr uint64_t sample_capacity = 2_GiB;
constexpr VkBufferUsageFlags sample_usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;

Json describe_heaps(const vk::Allocator& allocator) {
  Json heaps = Json::array();
  for (const HeapBudget& heap : allocator.budgets()) {
    heaps.push_back({{"size", heap.size},
                     {"budget", heap.budget},
                     {"usage", heap.usage},
                     {"device_local", heap.device_local}});
  }
  return heaps;
}

Json describe_types(const Adapter& adapter) {
  constexpr const char* flag_names[] = {"device_local",    "host_visible",     "host_coherent",
                                        "host_cached",     "lazily_allocated", "protected",
                                        "device_coherent", "device_uncached",  "rdma_capable"};
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(adapter.handle, &memory);
  Json types = Json::array();
  for (const VkMemoryType& type : std::span(memory.memoryTypes, memory.memoryTypeCount)) {
    Json flags = Json::array();
    for (size_t bit = 0; bit < std::size(flag_names); ++bit) {
      if (type.propertyFlags >> bit & 1) flags.push_back(flag_names[bit]);
    }
    types.push_back({{"heap", type.heapIndex}, {"flags", flags}});
  }
  return types;
}

Json describe_intents(const vk::Allocator& allocator) {
  Json intents = Json::object();
  for (const Intent intent :
       {Intent::device, Intent::upload, Intent::readback, Intent::dynamic, Intent::transient}) {
    const Result<TypeChoice> choice = allocator.memory_type_for({.intent = intent});
    intents[to_string(intent)] = choice ? Json{{"type", choice->type}, {"reason", choice->reason}}
                                        : Json{{"type", nullptr}, {"reason", choice.error().message()}};
  }
  return intents;
}

Json describe_limits(const Adapter& adapter) {
  VkPhysicalDeviceMaintenance4Properties buffers{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocations{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &allocations};
  if (adapter.properties.apiVersion >= VK_API_VERSION_1_3) allocations.pNext = &buffers;
  if (adapter.properties.apiVersion >= VK_API_VERSION_1_1)
    vkGetPhysicalDeviceProperties2(adapter.handle, &properties);

  const auto if_stated = [](uint64_t limit) { return limit > 0 ? Json(limit) : Json(); };
  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  return {{"maxMemoryAllocationCount", limits.maxMemoryAllocationCount},
          {"maxMemoryAllocationSize", if_stated(allocations.maxMemoryAllocationSize)},
          {"maxBufferSize", if_stated(buffers.maxBufferSize)},
          {"maxStorageBufferRange", limits.maxStorageBufferRange},
          {"maxUniformBufferRange", limits.maxUniformBufferRange},
          {"minStorageBufferOffsetAlignment", limits.minStorageBufferOffsetAlignment},
          {"minUniformBufferOffsetAlignment", limits.minUniformBufferOffsetAlignment},
          {"bufferImageGranularity", limits.bufferImageGranularity},
          {"nonCoherentAtomSize", limits.nonCoherentAtomSize}};
}

Json describe_sparse(const Device& device, vk::Allocator& allocator) {
  // The smallest granule there is, is the device's page.
  Result<vk::SparseBuffer> probe =
      allocator.create_sparse_buffer({.size = 1, .usage = sample_usage, .granule = 1});
  if (!probe) return {{"supported", false}, {"reason", probe.error().message()}};
  const uint64_t page_size = probe->granule();
  probe->reset_now();
  const VkPhysicalDeviceProperties& properties = device.adapter().properties;
  return {{"supported", true},
          {"page_size", page_size},
          {"address_space", properties.limits.sparseAddressSpaceSize},
          {"descriptor_reach", properties.limits.maxStorageBufferRange},
          {"unbound_reads_zero", properties.sparseProperties.residencyNonResidentStrict != 0},
          {"queue_family", device.allocator_desc().sparse_queue.family},
          {"own_queue", device.binds_have_own_queue()}};
}

Json describe_arena(const vk::Allocator& allocator) {
  const Result<Backing> backing = allocator.backing_for({.capacity = sample_capacity, .usage = sample_usage});
  if (backing) return {{"capacity", sample_capacity}, {"backing", to_string(*backing)}};
  return {{"capacity", sample_capacity}, {"backing", nullptr}, {"reason", backing.error().message()}};
}

Json describe(const Instance& instance, const Adapter& adapter) {
  const Device device(instance, adapter);
  vk::Allocator allocator = device.create_allocator();
  Json devices = Json::array();
  for (const Adapter& each : instance.adapters()) devices.push_back(each.name());
  const uint32_t version = adapter.properties.apiVersion;
  return {{"device", adapter.name()},
          {"device_index", adapter.index},
          {"devices", devices},
          {"api_version", fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(version),
                                      VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version))},
          {"budget_from_driver", adapter.advice.features.memory_budget},
          {"heaps", describe_heaps(allocator)},
          {"types", describe_types(adapter)},
          {"intents", describe_intents(allocator)},
          {"limits", describe_limits(adapter)},
          {"sparse", describe_sparse(device, allocator)},
          {"default_arena", describe_arena(allocator)}};
}

void print(const Json& info) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const auto bytes = [](const Json& value) { return bytes_text(value.get<uint64_t>()); };

  fmt::print("Devices\n");
  for (size_t i = 0; const Json& name : info["devices"]) {
    fmt::print("{} {}  {}\n", info["device_index"] == i ? '*' : ' ', i, text(name));
    ++i;
  }
  fmt::print("\nDevice {} has Vulkan {}.\n", info["device_index"].dump(), text(info["api_version"]));

  fmt::print("\nHeaps, with budgets {}\n",
             info["budget_from_driver"] ? "from the driver" : "of 80% of their size");
  for (size_t i = 0; const Json& heap : info["heaps"]) {
    fmt::print("  {}  {:6}  {:>9}  budget {:>9}  in use {:>9}\n", i++,
               heap["device_local"] ? "device" : "host", bytes(heap["size"]), bytes(heap["budget"]),
               bytes(heap["usage"]));
  }
  fmt::print("\nMemory types\n");
  for (size_t i = 0; const Json& type : info["types"]) {
    fmt::print("  {}  heap {}  {}\n", i++, type["heap"].dump(),
               fmt::join(type["flags"].get<std::vector<std::string>>(), " "));
  }
  fmt::print("\nThe first choice for each intent\n");
  for (const auto& [intent, choice] : info["intents"].items()) {
    fmt::print("  {:9}  {:7}  {}\n", intent,
               choice["type"].is_null() ? "none" : "type " + choice["type"].dump(), text(choice["reason"]));
  }
  fmt::print("\nLimits\n");
  for (const auto& [name, value] : info["limits"].items()) {
    fmt::print("  {:32} {}\n", name,
               value.is_null()           ? "not stated"
               : name.ends_with("Count") ? value.dump()
                                         : bytes(value));
  }

  fmt::print("\nSparse buffers\n");
  if (const Json& sparse = info["sparse"]; sparse["supported"]) {
    fmt::print("  pages of {}, in {} of address space\n", bytes(sparse["page_size"]),
               bytes(sparse["address_space"]));
    fmt::print("  one descriptor reaches {}\n", bytes(sparse["descriptor_reach"]));
    fmt::print("  unbound pages read {}\n", sparse["unbound_reads_zero"] ? "zero" : "undefined bytes");
    fmt::print("  binds go to {} of family {}\n",
               sparse["own_queue"] ? "a queue of their own," : "the shared queue",
               sparse["queue_family"].dump());
  } else {
    fmt::print("  {}\n", text(sparse["reason"]));
  }

  const Json& arena = info["default_arena"];
  fmt::print(
      "\nAn arena of {} with the default promises\n  {}\n", bytes(arena["capacity"]),
      arena["backing"].is_null() ? "is refused: " + text(arena["reason"]) : "is " + text(arena["backing"]));
}

}  // namespace

int info(const CommonOptions& common) {
  const Instance instance;
  const Json description = describe(instance, instance.choose(common.device));
  if (common.json) {
    fmt::print("{}\n", description.dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    print(description);
  }
  return 0;
}

}  // namespace pave::tool
