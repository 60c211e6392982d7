#pragma once

#include <pave/d3d12/native.h>

#include <cstdint>
#include <string>

namespace pave::fake::d3d12 {

/// What a fake device supports. Start from one of the functions below and change what the test is about.
struct Profile {
  std::string id;
  /// The n of the newest `ID3D12Device`n that it has, or 0.
  uint32_t device_version = 12;
  D3D12_RESOURCE_HEAP_TIER heap_tier = D3D12_RESOURCE_HEAP_TIER_2;
  D3D12_TILED_RESOURCES_TIER tiled_tier = D3D12_TILED_RESOURCES_TIER_4;
  bool uma = false;
  bool cache_coherent_uma = false;

  bool gpu_upload_heaps = true;
  bool tight_alignment = true;
  bool small_multisampled_alignment = true;
  bool unzeroed_heaps = true;
  bool enhanced_barriers = true;
  bool castable_formats = true;

  uint32_t resource_address_bits = 40;
  uint32_t process_address_bits = 44;
  /// The sizes of the two segment groups, which `Device` calls heaps 0 and 1. With UMA all memory is local.
  uint64_t local_bytes = uint64_t{8} << 30;
  uint64_t non_local_bytes = uint64_t{16} << 30;
};

/// A card with every feature, 8 GiB of its own and 16 GiB of the host's.
[[nodiscard]] Profile discrete();

/// The same card with tiled tier 0.
[[nodiscard]] Profile no_sparse();

/// A card of heap tier 1 and tiled tier 1 with `ID3D12Device` alone and no optional feature. It has 2 GiB and
/// 4 GiB, and 32 address bits for a resource.
[[nodiscard]] Profile old_discrete();

/// 4 GiB of unified memory whose CPU caches the GPU does not snoop. It has tiled tier 2 and `ID3D12Device8`,
/// and no GPU upload heaps, tight alignment, enhanced barriers or castable formats.
[[nodiscard]] Profile uma();

/// 8 GiB of cache-coherent unified memory. It has tiled tier 3 and `ID3D12Device10`, and no tight alignment.
[[nodiscard]] Profile coherent_uma();

}  // namespace pave::fake::d3d12
