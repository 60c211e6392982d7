#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

namespace pave::tool {

enum class GraphicsApi { vulkan, d3d12 };

/// Which device to open, and how.
struct DeviceOptions {
  GraphicsApi api = GraphicsApi::vulkan;
  /// Its number, as `pave info` lists them. By default the best.
  std::optional<uint32_t> index;
  /// Runs under the API's validation or debug layer.
  bool validate = false;
  /// What to take as the size of each kind of memory, where Direct3D 12 has no DXGI to ask.
  uint64_t memory_mib = 4096;
};

[[noreturn]] inline void throw_not_built(GraphicsApi api) {
  throw std::runtime_error(api == GraphicsApi::vulkan
                               ? "this build has no Vulkan: configure it with PAVE_VULKAN=ON"
                               : "this build has no Direct3D 12: configure it with PAVE_D3D12=ON and a "
                                 "PAVE_D3D12_LIBRARY, such as vkd3d's (libvkd3d-dev)");
}

}  // namespace pave::tool
