#pragma once

#include <functional>

#include "gpu/direct3d/frame_loop.h"
#include "gpu/direct3d/graph_renderer.h"
#include "gpu/direct3d/kernel.h"
#include "gpu/direct3d/painter.h"

namespace pave::tool::direct3d {

/// A 2D texture with one layer.
inline D3D12_RESOURCE_DESC image_info(DXGI_FORMAT format, uint32_t width, uint32_t height, uint32_t mips = 1,
                                      D3D12_RESOURCE_FLAGS flags = D3D12_RESOURCE_FLAG_NONE) {
  return {.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
          .Width = width,
          .Height = height,
          .DepthOrArraySize = 1,
          .MipLevels = static_cast<UINT16>(mips),
          .Format = format,
          .SampleDesc = {1, 0},
          .Flags = flags};
}

/// A Direct3D 12 device, for code that is written once for both APIs. `vulkan::Harness` describes the
/// members.
class Harness : public Device {
 public:
  using Api = d3d12::Api;
  using Allocator = d3d12::Allocator;
  using ArenaDesc = d3d12::ArenaDesc;
  using MemoryDesc = d3d12::MemoryDesc;
  using Buffer = d3d12::Buffer;
  using Image = d3d12::Image;
  using Slice = d3d12::Slice;
  using Transfer = d3d12::Transfer;

  using FrameLoop = direct3d::FrameLoop;
  using Kernel = direct3d::Kernel;
  using Canvas = direct3d::Canvas;
  using Painter = direct3d::Painter;
  using GraphRenderer = direct3d::GraphRenderer;

  using Device::Device;

  static void run(const DeviceOptions& options, const std::function<void(const Harness&)>& body);

  static constexpr D3D12_RESOURCE_FLAGS readable = D3D12_RESOURCE_FLAG_NONE;
  static constexpr D3D12_RESOURCE_FLAGS writable = D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
  static constexpr D3D12_RESOURCE_FLAGS constants = D3D12_RESOURCE_FLAG_NONE;
  static constexpr bool pads_buffers = true;

  static constexpr D3D12_RESOURCE_STATES fresh = D3D12_RESOURCE_STATE_COMMON;
  static constexpr D3D12_RESOURCE_STATES sampled = D3D12_RESOURCE_STATE_ALL_SHADER_RESOURCE;

  static D3D12_RESOURCE_DESC buffer_info(uint64_t size, D3D12_RESOURCE_FLAGS usage) {
    return d3d12::buffer_desc(size, usage);
  }
  static D3D12_RESOURCE_DESC texture_info(uint32_t side, uint32_t mips) {
    return image_info(DXGI_FORMAT_R8G8B8A8_UNORM, side, side, mips);
  }
  static D3D12_RESOURCE_DESC target_info(uint32_t side) {
    return image_info(DXGI_FORMAT_R8G8B8A8_UNORM, side, side, 1, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
  }
  static d3d12::PoolDesc buffer_pool(uint64_t block_size) {
    return {.contents = d3d12::Contents::buffers, .block_size = block_size};
  }

  static ID3D12Heap* block_of(const Buffer& buffer) { return buffer.heap(); }
  /// Kernels and transfers end with barriers of their own here.
  static void barrier(d3d12::CommandList /*commands*/) {}
};

}  // namespace pave::tool::direct3d
