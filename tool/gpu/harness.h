#pragma once

// A harness is a device, with the types and the few helpers that code written once for both APIs needs. Each
// API's has the same members; gpu/vulkan/harness.h describes them.

#include "gpu/options.h"

#if PAVE_HAS_VULKAN
#include "gpu/vulkan/harness.h"
#endif
#if PAVE_HAS_D3D12
#include "gpu/direct3d/harness.h"
#endif

namespace pave::tool {

/// Opens a device, and calls `body` with its harness. Throws if validation found a fault meanwhile.
template <class Body>
void with_harness(const DeviceOptions& options, const Body& body) {
#if PAVE_HAS_VULKAN
  if (options.api == GraphicsApi::vulkan) return vulkan::Harness::run(options, body);
#endif
#if PAVE_HAS_D3D12
  if (options.api == GraphicsApi::d3d12) return direct3d::Harness::run(options, body);
#endif
  throw_not_built(options.api);
}

}  // namespace pave::tool
