#include <fmt/core.h>

#include <algorithm>

#include "gpu/direct3d/device.h"
#include "survey.h"

namespace pave::tool {
namespace {

const char* name_of(D3D12_HEAP_TYPE type) {
  if (type == d3d12::heap_type_gpu_upload) return "gpu_upload";
  constexpr const char* names[] = {"", "default", "upload", "readback", "custom"};
  return names[type];
}

std::vector<std::string> flags_of(const d3d12::MemoryType& type) {
  std::vector<std::string> flags{name_of(type.properties.Type)};
  if (type.properties.Type == D3D12_HEAP_TYPE_CUSTOM) {
    constexpr const char* pages[] = {"", "not_available", "write_combine", "write_back"};
    flags.emplace_back(pages[type.properties.CPUPageProperty]);
    flags.emplace_back(type.properties.MemoryPoolPreference == D3D12_MEMORY_POOL_L1 ? "L1" : "L0");
  }
  if (!(type.flags & D3D12_HEAP_FLAG_DENY_BUFFERS)) flags.emplace_back("buffers");
  if (!(type.flags & D3D12_HEAP_FLAG_DENY_NON_RT_DS_TEXTURES)) flags.emplace_back("images");
  if (!(type.flags & D3D12_HEAP_FLAG_DENY_RT_DS_TEXTURES)) {
    flags.emplace_back("targets");
    if (type.alignment == D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT) flags.emplace_back("multisampled");
  }
  return flags;
}

std::string feature_level_of(ID3D12Device* device) {
  constexpr D3D_FEATURE_LEVEL known[] = {D3D_FEATURE_LEVEL_11_0, D3D_FEATURE_LEVEL_11_1,
                                         D3D_FEATURE_LEVEL_12_0, D3D_FEATURE_LEVEL_12_1,
                                         D3D_FEATURE_LEVEL_12_2};
  // An older runtime refuses a list with a level that it does not know.
  D3D12_FEATURE_DATA_FEATURE_LEVELS levels{static_cast<UINT>(std::size(known)), known, known[0]};
  while (FAILED(device->CheckFeatureSupport(D3D12_FEATURE_FEATURE_LEVELS, &levels, sizeof levels)) &&
         levels.NumFeatureLevels > 1)
    --levels.NumFeatureLevels;
  const auto level = static_cast<uint32_t>(levels.MaxSupportedFeatureLevel);
  return fmt::format("12, feature level {}_{}", level >> 12, level >> 8 & 0xF);
}

std::vector<Survey::Limit> limits_of(const d3d12::Features& features) {
  return {{"heap_tier", static_cast<uint32_t>(features.heap_tier)},
          {"tiled_tier", static_cast<uint32_t>(features.tiled_tier)},
          {"resource_address_bits", features.resource_address_bits},
          {"process_address_bits", features.process_address_bits},
          {"uma", features.uma},
          {"cache_coherent_uma", features.cache_coherent_uma},
          {"gpu_upload_heaps", features.gpu_upload_heaps},
          {"tight_alignment", features.tight_alignment},
          {"small_multisampled_alignment", features.small_multisampled_alignment},
          {"unzeroed_heaps", features.unzeroed_heaps},
          {"residency_priority", features.residency_priority},
          {"enhanced_barriers", features.enhanced_barriers},
          {"castable_formats", features.castable_formats}};
}

Result<Survey::Sparse> sparse_of(d3d12::Allocator& allocator) {
  // It is larger than any descriptor, and the smallest granule there is, is a tile.
  Result<d3d12::SparseBuffer> probe =
      allocator.create_sparse_buffer({.size = 1_GiB, .granule = 1, .safe_stray_access = false});
  if (!probe) return probe.error();
  const d3d12::Features features = allocator.features();
  const bool strict = features.tiled_tier >= D3D12_TILED_RESOURCES_TIER_2;
  const Survey::Sparse sparse{.page_size = probe->granule(),
                              .address_space = uint64_t{1} << std::min(features.process_address_bits, 63u),
                              .descriptor_reach = probe->descriptor_reach(),
                              .unbound_reads_zero = strict,
                              .safe_stray_access = strict};
  probe->reset_now();
  return sparse;
}

}  // namespace

Survey survey_direct3d(const DeviceOptions& options) {
  const direct3d::Device device(options);
  d3d12::Allocator allocator = device.create_allocator();
  Survey survey{.device_index = device.adapter().index,
                .api = "Direct3D",
                .api_version = feature_level_of(device.handle()),
                .budget_from_driver = allocator.features().memory_budget,
                .sizes_assumed = !device.adapter().handle,
                .limits = limits_of(allocator.features()),
                .sparse = sparse_of(allocator)};
  for (const direct3d::Adapter& each : direct3d::list_adapters()) survey.devices.push_back(each.name());
  for (const d3d12::MemoryType& type : allocator.memory_types())
    survey.types.push_back({type.heap, flags_of(type)});
  survey.ask(allocator, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
  return survey;
}

}  // namespace pave::tool
