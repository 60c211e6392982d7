#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <set>
#include <utility>

#include "d3d12/missing.h"
#include "fake/d3d12/device.h"

namespace pave::fake::d3d12 {

using pave::d3d12::buffer_desc;
using pave::d3d12::returned;

constexpr uint64_t tile = 65536;
constexpr uint64_t mib = uint64_t{1} << 20;
constexpr uint64_t gib = uint64_t{1} << 30;

constexpr D3D12_HEAP_PROPERTIES default_heap{D3D12_HEAP_TYPE_DEFAULT};
constexpr D3D12_HEAP_PROPERTIES upload_heap{D3D12_HEAP_TYPE_UPLOAD};
constexpr D3D12_HEAP_PROPERTIES readback_heap{D3D12_HEAP_TYPE_READBACK};
constexpr auto only_buffers = D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS;
constexpr auto common = D3D12_RESOURCE_STATE_COMMON;
constexpr auto copy_source = D3D12_RESOURCE_STATE_COPY_SOURCE;
constexpr auto copy_dest = D3D12_RESOURCE_STATE_COPY_DEST;
constexpr auto rgba = DXGI_FORMAT_R8G8B8A8_UNORM;
constexpr auto render_target = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
constexpr D3D12_RANGE nothing{0, 0};

constexpr D3D12_RESOURCE_DESC texture_desc(UINT side = 64, D3D12_RESOURCE_FLAGS flags = {},
                                           DXGI_FORMAT format = rgba, UINT16 mips = 1, UINT16 layers = 1) {
  return {D3D12_RESOURCE_DIMENSION_TEXTURE2D, 0, side, side, layers, mips, format, {1, 0}, {}, flags};
}

inline D3D12_RESOURCE_DESC1 widen(const D3D12_RESOURCE_DESC& desc) {
  D3D12_RESOURCE_DESC1 wide{};
  std::memcpy(&wide, &desc, offsetof(D3D12_RESOURCE_DESC1, SamplerFeedbackMipRegion));
  return wide;
}

inline std::vector<std::byte> random_bytes(uint64_t size) {
  std::mt19937 random(1);
  std::vector<std::byte> bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// A device that collects its breaches, with short forms of the calls. A test must claim every breach.
class D3d12Rig : public testing::Test {
 protected:
  D3d12Rig() { restart(discrete()); }
  void TearDown() override { EXPECT_EQ(broken(), ""); }

  void restart(const Profile& profile, Options options = {}) {
    if (gpu) EXPECT_EQ(broken(), "");
    options.collect_breaches = true;
    options.patience = std::chrono::milliseconds(20);
    gpu = std::make_unique<Device>(profile, options);
    claimed_ = 0;
    // Not asked for, so that a test can call what a profile lacks.
    device = static_cast<pave::d3d12::Device12*>(gpu->device());
    direct = gpu->queue(0);
    compute = gpu->queue(1);
    copier = gpu->queue(2);
    fence = gpu->create_timeline();
    cmd = gpu->begin();
  }

  /// Finishes the work, and lists the rules broken since the last call: sorted, each once.
  std::string broken() {
    gpu->idle();
    const std::vector<Breach> breaches = gpu->breaches();
    std::set<std::string> rules;
    for (; claimed_ < breaches.size(); ++claimed_) rules.insert(breaches[claimed_].rule);
    std::string list;
    for (const std::string& rule : rules) list += (list.empty() ? "" : " ") + rule;
    return list;
  }

  /// Submits `cmd`, and begins another.
  Submission submit(ID3D12CommandQueue* queue, const std::vector<Wait>& waits = {},
                    const std::vector<Wait>& signals = {}) {
    return gpu->submit(queue, std::exchange(cmd, gpu->begin()), waits, signals);
  }

  /// Executes `cmd`, and lists the rules broken.
  std::string run(ID3D12CommandQueue* queue = nullptr) {
    submit(queue ? queue : direct);
    return broken();
  }

  ID3D12Heap* heap(uint64_t size, D3D12_HEAP_PROPERTIES properties = default_heap,
                   D3D12_HEAP_FLAGS flags = {}, uint64_t alignment = 0) {
    const D3D12_HEAP_DESC desc{size, properties, alignment, flags};
    ID3D12Heap* made = nullptr;
    result = device->CreateHeap(&desc, IID_PPV_ARGS(&made));
    return made;
  }

  ID3D12Resource* place(ID3D12Heap* in, uint64_t offset, const D3D12_RESOURCE_DESC& desc,
                        D3D12_RESOURCE_STATES state = common) {
    ID3D12Resource* made = nullptr;
    result = device->CreatePlacedResource(in, offset, &desc, state, nullptr, IID_PPV_ARGS(&made));
    return made;
  }

  ID3D12Resource* commit(const D3D12_RESOURCE_DESC& desc, D3D12_RESOURCE_STATES state = common,
                         D3D12_HEAP_PROPERTIES properties = default_heap, D3D12_HEAP_FLAGS flags = {}) {
    ID3D12Resource* made = nullptr;
    result = device->CreateCommittedResource(&properties, flags, &desc, state, nullptr, IID_PPV_ARGS(&made));
    return made;
  }

  ID3D12Resource* commit(const D3D12_RESOURCE_DESC& desc, D3D12_BARRIER_LAYOUT layout,
                         std::vector<DXGI_FORMAT> formats = {}) {
    const D3D12_RESOURCE_DESC1 wide = widen(desc);
    ID3D12Resource* made = nullptr;
    result = device->CreateCommittedResource3(&default_heap, {}, &wide, layout, nullptr, nullptr,
                                              static_cast<UINT32>(formats.size()), formats.data(),
                                              IID_PPV_ARGS(&made));
    return made;
  }

  ID3D12Resource* reserve(const D3D12_RESOURCE_DESC& desc) {
    ID3D12Resource* made = nullptr;
    result = device->CreateReservedResource(&desc, common, nullptr, IID_PPV_ARGS(&made));
    return made;
  }

  ID3D12Resource* buffer(uint64_t size = tile) { return commit(buffer_desc(size)); }
  ID3D12Resource* upload_buffer() {
    return commit(buffer_desc(tile), D3D12_RESOURCE_STATE_GENERIC_READ, upload_heap);
  }
  ID3D12Resource* readback_buffer() { return commit(buffer_desc(tile), copy_dest, readback_heap); }

  std::byte* map(ID3D12Resource* resource, D3D12_RANGE read = nothing) {
    void* data = nullptr;
    result = resource->Map(0, &read, &data);
    return static_cast<std::byte*>(data);
  }

  /// Maps tiles to `to`, or to NULL if that is null.
  static void map_tiles(ID3D12CommandQueue* queue, ID3D12Resource* resource, UINT first, UINT count,
                        ID3D12Heap* to, UINT heap_tile = 0) {
    const D3D12_TILED_RESOURCE_COORDINATE at{first};
    const D3D12_TILE_REGION_SIZE size{count};
    const D3D12_TILE_RANGE_FLAGS flags = to ? D3D12_TILE_RANGE_FLAG_NONE : D3D12_TILE_RANGE_FLAG_NULL;
    queue->UpdateTileMappings(resource, 1, &at, &size, to, 1, &flags, &heap_tile, &count, {});
  }

  void transition(ID3D12Resource* resource, D3D12_RESOURCE_STATES before, D3D12_RESOURCE_STATES after,
                  UINT subresource = D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES) {
    D3D12_RESOURCE_BARRIER barrier{};
    barrier.Transition = {resource, subresource, before, after};
    cmd->ResourceBarrier(1, &barrier);
  }

  std::unique_ptr<Device> gpu;
  pave::d3d12::Device12* device = nullptr;
  ID3D12CommandQueue* direct = nullptr;
  ID3D12CommandQueue* compute = nullptr;
  ID3D12CommandQueue* copier = nullptr;
  ID3D12Fence* fence = nullptr;
  ID3D12GraphicsCommandList* cmd = nullptr;
  HRESULT result = S_OK;  ///< Of the last short form.

 private:
  size_t claimed_ = 0;
};

}  // namespace pave::fake::d3d12
