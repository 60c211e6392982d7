#pragma once

#include <pave/d3d12.h>

#include "d3d12/heap_types.h"
#include "d3d12/missing.h"
#include "d3d12/reference.h"
#include "memory/backend.h"

namespace pave::d3d12 {

/// A device as Pave knows it: the interfaces that it has, and what they report. Immutable.
struct Device {
  [[nodiscard]] static Result<Device> describe(const AllocatorDesc& desc);

  /// Checks the flags of a buffer, and translates them.
  [[nodiscard]] static Result<core::BufferUse> buffer_use(D3D12_RESOURCE_FLAGS usage);

  /// Refuses a barrier layout, unless the device has enhanced barriers.
  [[nodiscard]] Result<> check_layouts() const;

  /// All but the first are null where the device lacks them.
  struct Interfaces {
    Reference<ID3D12Device> base;
    Reference<ID3D12Device1> v1;
    Reference<ID3D12Device8> v8;
    Reference<ID3D12Device10> v10;
    Reference<Device12> v12;
    Reference<Adapter3> adapter;
  };

  Interfaces com;
  Features features;
  HeapTypes types;
  core::DeviceTraits traits;
};

/// The level for one of the core's priorities, which run from 0 to 1, and the nearest priority for a level.
[[nodiscard]] D3D12_RESIDENCY_PRIORITY level_of(float priority);
[[nodiscard]] float priority_of(D3D12_RESIDENCY_PRIORITY level);

}  // namespace pave::d3d12
