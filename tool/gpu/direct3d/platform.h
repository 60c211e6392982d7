#pragma once

// The calls that differ between Windows, vkd3d and vkd3d-proton, once a program has the headers.

#include <string>
#include <vector>

#include "gpu/direct3d/com.h"

namespace pave::tool::direct3d {

struct Adapter {
  uint32_t index = 0;
  /// Null without DXGI. The runtime then picks the device.
  Com<IUnknown> handle;
  std::string description;
  bool software = false;

  [[nodiscard]] bool is_cpu() const { return software; }
  [[nodiscard]] const std::string& name() const { return description; }
};

/// DXGI's adapters, in its order, or the one that stands for the runtime's choice.
std::vector<Adapter> list_adapters();

/// Blocks until the fence has reached `value`.
void wait_for_fence(ID3D12Fence* fence, uint64_t value);

}  // namespace pave::tool::direct3d
