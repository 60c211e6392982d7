#pragma once

#include <functional>

#include "d3d12/missing.h"
#include "drivers/needs.h"
#include "gpu/direct3d/harness.h"

namespace pave::test::on_drivers {

using d3d12::buffer_desc;
using tool::direct3d::Harness;
using tool::direct3d::image_info;
using tool::direct3d::transition;
using Commands = ID3D12GraphicsCommandList*;

constexpr DXGI_FORMAT rgba = DXGI_FORMAT_R8G8B8A8_UNORM;
constexpr D3D12_RESOURCE_STATES common = D3D12_RESOURCE_STATE_COMMON;

struct Setting {
  uint64_t staging_bytes = Limits{}.staging_bytes;
};

inline std::string name_of(const testing::TestParamInfo<Setting>& info) {
  const uint64_t bytes = info.param.staging_bytes;
  return bytes < Limits{}.staging_bytes ? "InPartsOf" + std::to_string(bytes) : "Whole";
}

/// Runs `body` on each device that can, under the debug layer where there is one. With no device at all the
/// test is skipped, or fails if PAVE_REQUIRE_DRIVERS is set. It is always skipped where none has what it
/// needs, since some runtimes have no tiles on any device.
void on_each_device(Needs needs, const std::function<void(const Harness&)>& body,
                    const Setting& setting = {});

/// As the device itself says. A runtime at tier 0 may still accept reserved resources, and ignore their
/// mappings.
D3D12_TILED_RESOURCES_TIER tiled_tier(const Harness& device);
inline bool has_sparse_buffers(const Harness& device) {
  return tiled_tier(device) >= D3D12_TILED_RESOURCES_TIER_1;
}

/// With tight alignment, `GetDesc` gives the flag and the alignment that came of it, a pair that vkd3d-proton
/// refuses in `GetCopyableFootprints` and `GetResourceAllocationInfo`.
inline D3D12_RESOURCE_DESC desc_as_created(ID3D12Resource* resource) {
  D3D12_RESOURCE_DESC desc = d3d12::desc_of(resource);
  if (static_cast<UINT>(desc.Flags) & d3d12::tight_alignment_flag) desc.Alignment = 0;
  return desc;
}

/// Whether the GPU can copy from a buffer with this intent. A readback heap can only be copied to.
inline bool can_be_copied(Intent intent) { return intent != Intent::readback; }
inline void record_copy(Commands commands, ID3D12Resource* target, ID3D12Resource* source, uint64_t offset,
                        uint64_t size) {
  commands->CopyBufferRegion(target, 0, source, offset, size);
}

}  // namespace pave::test::on_drivers
