#include "d3d12/device.h"

#include <algorithm>

#include "algorithms/host.h"
#include "d3d12/errors.h"

namespace pave::d3d12 {
namespace {

constexpr D3D12_RESIDENCY_PRIORITY levels[] = {D3D12_RESIDENCY_PRIORITY_MINIMUM, D3D12_RESIDENCY_PRIORITY_LOW,
                                               D3D12_RESIDENCY_PRIORITY_NORMAL, D3D12_RESIDENCY_PRIORITY_HIGH,
                                               D3D12_RESIDENCY_PRIORITY_MAXIMUM};
constexpr size_t top_level = std::size(levels) - 1;

/// Empty where the runtime is older than the question.
template <class Data>
std::optional<Data> ask(ID3D12Device* device, D3D12_FEATURE feature) {
  Data data{};
  if (FAILED(device->CheckFeatureSupport(feature, &data, sizeof data))) return std::nullopt;
  return data;
}

template <class Data>
Data ask_or_zero(ID3D12Device* device, D3D12_FEATURE feature) {
  return ask<Data>(device, feature).value_or(Data{});
}

Result<Features> read_features(const Device::Interfaces& com) {
  ID3D12Device* const device = com.base.get();
  D3D12_FEATURE_DATA_D3D12_OPTIONS options{};
  D3D12_FEATURE_DATA_ARCHITECTURE architecture{};
  D3D12_FEATURE_DATA_GPU_VIRTUAL_ADDRESS_SUPPORT addresses{};
  const auto require = [&](D3D12_FEATURE feature, auto& data) {
    return check("CheckFeatureSupport", device->CheckFeatureSupport(feature, &data, sizeof data));
  };
  PAVE_TRY(require(D3D12_FEATURE_D3D12_OPTIONS, options));
  PAVE_TRY(require(D3D12_FEATURE_ARCHITECTURE, architecture));
  PAVE_TRY(require(D3D12_FEATURE_GPU_VIRTUAL_ADDRESS_SUPPORT, addresses));
  const auto options4 = ask_or_zero<D3D12_FEATURE_DATA_D3D12_OPTIONS4>(device, D3D12_FEATURE_D3D12_OPTIONS4);
  const auto options12 =
      ask_or_zero<D3D12_FEATURE_DATA_D3D12_OPTIONS12>(device, D3D12_FEATURE_D3D12_OPTIONS12);
  return Features{
      .heap_tier = options.ResourceHeapTier,
      .tiled_tier = options.TiledResourcesTier,
      .uma = architecture.UMA != 0,
      .cache_coherent_uma = architecture.UMA && architecture.CacheCoherentUMA,
      .gpu_upload_heaps = ask_or_zero<Options16>(device, feature_options16).gpu_upload_heaps != 0,
      .tight_alignment = ask_or_zero<UINT>(device, feature_tight_alignment) != 0,
      .small_multisampled_alignment = options4.MSAA64KBAlignedTextureSupported != 0,
      // The flag has no capability of its own. It came with the runtime that knows this question.
      .unzeroed_heaps =
          ask<D3D12_FEATURE_DATA_D3D12_OPTIONS7>(device, D3D12_FEATURE_D3D12_OPTIONS7).has_value(),
      .residency_priority = com.v1 != nullptr,
      .enhanced_barriers = com.v10 && options12.EnhancedBarriersSupported,
      .castable_formats =
          com.v10 && options12.EnhancedBarriersSupported && options12.RelaxedFormatCastingSupported,
      .memory_budget = com.adapter != nullptr,
      .resource_address_bits = addresses.MaxGPUVirtualAddressBitsPerResource,
      .process_address_bits = addresses.MaxGPUVirtualAddressBitsPerProcess};
}

Result<MemorySizes> read_sizes(Adapter3* adapter, const MemorySizes& given, bool uma) {
  if (!adapter) {
    if (given.local > 0 && (uma || given.non_local > 0)) return given;
    return Error(ErrorCode::invalid_argument,
                 "an allocator needs the device's IDXGIAdapter3 as its adapter, or else {text} in memory",
                 uma ? "the local size" : "the local and non-local sizes");
  }
  Adapter3::Desc desc{};
  PAVE_TRY(check("IDXGIAdapter::GetDesc", adapter->get_desc(&desc)));
  const uint64_t system = uint64_t{desc.dedicated_system_memory} + desc.shared_system_memory;
  MemorySizes sizes{desc.dedicated_video_memory + (uma ? system : 0), uma ? 0 : system};
  // A 32-bit process sees those figures cut to 4 GiB, and a translation layer may leave one 0.
  for (UINT group = 0; group < (uma ? 1u : 2u); ++group) {
    Adapter3::MemoryInfo info{};
    uint64_t& size = group == 0 ? sizes.local : sizes.non_local;
    PAVE_TRY(check("QueryVideoMemoryInfo", adapter->query_video_memory_info(0, group, &info)));
    size = std::max<uint64_t>(size, info.budget);
    if (size == 0) size = sizes.local;
  }
  return sizes;
}

uint64_t space_of(uint32_t bits) { return bits < 64 ? uint64_t{1} << bits : UINT64_MAX; }

core::DeviceTraits traits_of(const Features& features, const MemorySizes& sizes) {
  const bool has_tiles = features.tiled_tier != D3D12_TILED_RESOURCES_TIER_NOT_SUPPORTED;
  return {.heaps = {{sizes.local, true}, {sizes.non_local, false}},
          .heap_count = features.uma ? 1u : 2u,
          // Tiles are counted in 32 bits.
          .max_buffer_size = std::min(space_of(features.resource_address_bits), tile_size * UINT32_MAX),
          .sparse_address_space = space_of(features.process_address_bits),
          // A committed resource takes whole pages, however tightly it could have been placed.
          .particular_unit = tile_size,
          .has_priorities = features.residency_priority,
          .has_timelines = true,
          .api = "d3d12",
          .has_clears = false,
          .copies_within_buffer = false,
          .maps_objects = true,
          .no_sparse_reason = has_tiles ? nullptr : "the device has no tiled resources",
          .stray_access_is_fatal = features.tiled_tier == D3D12_TILED_RESOURCES_TIER_1,
          .failed_binds_may_run = true,
          .destroy_orphan = [](core::Handle object) { core::from_handle<IUnknown*>(object)->Release(); }};
}

}  // namespace

Result<Device> Device::describe(const AllocatorDesc& desc) {
  Interfaces com{query<ID3D12Device>(desc.device),           query<ID3D12Device1>(desc.device),
                 query<ID3D12Device8>(desc.device),          query<ID3D12Device10>(desc.device),
                 query<Device12>(desc.device, Device12::id), query<Adapter3>(desc.adapter, Adapter3::id)};
  if (!com.base) return Error(ErrorCode::invalid_argument, "an allocator needs a device");
  const Result<Features> features = read_features(com);
  PAVE_TRY(features);
  const Result<MemorySizes> sizes = read_sizes(com.adapter.get(), desc.memory, features->uma);
  PAVE_TRY(sizes);
  core::DeviceTraits traits = traits_of(*features, *sizes);
  const HeapTypes types(*features, traits);
  return Device{std::move(com), *features, types, traits};
}

Result<core::BufferUse> Device::buffer_use(D3D12_RESOURCE_FLAGS usage) {
  constexpr UINT for_textures = UINT{D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET} |
                                UINT{D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL} |
                                UINT{D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS};
  const auto flags = static_cast<UINT>(usage);
  if (flags & for_textures)
    return refusal(ErrorCode::invalid_argument, "a buffer cannot have the flags {x}", flags & for_textures);
  const bool holds_structures = (flags & D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE) != 0;
  return core::BufferUse{.native_usage = flags,
                         // A raw view counts 32-bit words.
                         .descriptor_reach = uint64_t{4} << D3D12_REQ_BUFFER_RESOURCE_TEXEL_COUNT_2_TO_EXP,
                         .descriptor_alignment = D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT,
                         .holds_acceleration_structures = holds_structures,
                         .forbids_copies = holds_structures};
}

Result<> Device::check_layouts() const {
  if (features.enhanced_barriers) return {};
  return refusal(ErrorCode::unsupported, "layouts need enhanced barriers, which the device lacks");
}

D3D12_RESIDENCY_PRIORITY level_of(float priority) {
  return levels[static_cast<size_t>(priority * top_level)];
}

float priority_of(D3D12_RESIDENCY_PRIORITY level) {
  const auto number = [](D3D12_RESIDENCY_PRIORITY value) { return uint64_t{static_cast<uint32_t>(value)}; };
  size_t index = 0;
  while (index < top_level && number(level) * 2 > number(levels[index]) + number(levels[index + 1])) ++index;
  return static_cast<float>(index) / top_level;
}

}  // namespace pave::d3d12
