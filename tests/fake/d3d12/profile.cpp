#include "fake/d3d12/profile.h"

namespace pave::fake::d3d12 {
namespace {

constexpr uint64_t gib = uint64_t{1} << 30;

}  // namespace

Profile discrete() { return {.id = "discrete"}; }

Profile no_sparse() { return {.id = "no_sparse", .tiled_tier = D3D12_TILED_RESOURCES_TIER_NOT_SUPPORTED}; }

Profile old_discrete() {
  return {
      .id = "old_discrete",
      .device_version = 0,
      .heap_tier = D3D12_RESOURCE_HEAP_TIER_1,
      .tiled_tier = D3D12_TILED_RESOURCES_TIER_1,
      .gpu_upload_heaps = false,
      .tight_alignment = false,
      .small_multisampled_alignment = false,
      .unzeroed_heaps = false,
      .enhanced_barriers = false,
      .castable_formats = false,
      .resource_address_bits = 32,
      .process_address_bits = 40,
      .local_bytes = 2 * gib,
      .non_local_bytes = 4 * gib,
  };
}

Profile uma() {
  return {
      .id = "uma",
      .device_version = 8,
      .tiled_tier = D3D12_TILED_RESOURCES_TIER_2,
      .uma = true,
      .gpu_upload_heaps = false,
      .tight_alignment = false,
      .enhanced_barriers = false,
      .castable_formats = false,
      .local_bytes = 4 * gib,
      .non_local_bytes = 0,
  };
}

Profile coherent_uma() {
  return {
      .id = "coherent_uma",
      .device_version = 10,
      .tiled_tier = D3D12_TILED_RESOURCES_TIER_3,
      .uma = true,
      .cache_coherent_uma = true,
      .tight_alignment = false,
      .non_local_bytes = 0,
  };
}

}  // namespace pave::fake::d3d12
