// Profiles of real devices, read from their reports.

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "fake/profile.h"

namespace pave::fake {
namespace {

using Json = nlohmann::json;

uint32_t parse_version(const std::string& text) {
  uint32_t major = 0, minor = 0, patch = 0;
  char dot = 0;
  std::istringstream(text) >> major >> dot >> minor >> dot >> patch;
  return VK_MAKE_API_VERSION(0, major, minor, patch);
}

VkPhysicalDeviceMemoryProperties parse_memory(const Json& report) {
  VkPhysicalDeviceMemoryProperties memory{};
  for (const Json& heap : report.at("heaps"))
    memory.memoryHeaps[memory.memoryHeapCount++] = {heap.at("size"), heap.at("flags")};
  for (const Json& type : report.at("types"))
    memory.memoryTypes[memory.memoryTypeCount++] = {type.at("propertyFlags"), type.at("heapIndex")};
  return memory;
}

Profile parse_profile(const Json& report) {
  const std::string id = report.at("id");
  const uint32_t version = parse_version(report.at("apiVersion"));
  // Where a report is silent about a limit that the device must have, only the minimum can be relied on.
  const auto size_limit = [&](const char* name, uint32_t since) -> uint64_t {
    if (!report.at(name).is_null()) return report.at(name);
    return version >= since ? uint64_t{1} << 30 : UINT64_MAX;
  };
  Profile profile{
      .id = id,
      .api_version = version,
      .type = report.at("deviceType"),
      .memory = parse_memory(report),
      .queue_families = report.at("queueFamilyFlags"),
      .max_memory_allocation_count = report.at("maxMemoryAllocationCount"),
      .max_memory_allocation_size = size_limit("maxMemoryAllocationSize", VK_API_VERSION_1_1),
      .max_buffer_size = size_limit("maxBufferSize", VK_API_VERSION_1_3),
      .sparse_address_space_size = report.at("sparseAddressSpaceSize"),
      .max_storage_buffer_range = report.at("maxStorageBufferRange"),
      .max_uniform_buffer_range = version >= VK_MAKE_API_VERSION(0, 1, 4, 0) ? 65536U : 16384U,
      .min_uniform_buffer_offset_alignment = report.at("minUniformBufferOffsetAlignment"),
      .min_storage_buffer_offset_alignment = report.at("minStorageBufferOffsetAlignment"),
      .buffer_image_granularity = report.at("bufferImageGranularity"),
      .non_coherent_atom_size = report.at("nonCoherentAtomSize"),
      .sparse_binding = report.at("sparseBinding"),
      .sparse_residency_buffer = report.at("sparseResidencyBuffer"),
      .non_resident_strict = report.at("residencyNonResidentStrict"),
      .timeline_semaphore = version >= VK_API_VERSION_1_2,
      .buffer_device_address = version >= VK_API_VERSION_1_2,
      .memory_budget = report.at("EXT_memory_budget"),
      .memory_priority = report.at("EXT_memory_priority"),
  };
  if (id.starts_with("lavapipe")) profile.sparse_page_size = 4096;  // It binds the host's pages.
  return profile;
}

std::vector<Profile> read_profiles() {
  std::ifstream file(PAVE_DEVICE_REPORTS);
  if (!file) return {};
  const Json reports = Json::parse(file);
  std::vector<Profile> profiles;
  for (const Json& report : reports.at("devices")) profiles.push_back(parse_profile(report));
  return profiles;
}

}  // namespace

std::vector<Profile> reported_profiles() {
  static const std::vector<Profile> profiles = read_profiles();
  return profiles;
}

std::optional<Profile> reported_profile(std::string_view id) {
  const std::vector<Profile> profiles = reported_profiles();
  const auto found = std::ranges::find(profiles, id, &Profile::id);
  if (found == profiles.end()) return std::nullopt;
  return *found;
}

}  // namespace pave::fake
