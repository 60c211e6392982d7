#pragma once

#include <pave/d3d12.h>

#include "fake/d3d12/device.h"

namespace pave::test {

namespace api = d3d12;
namespace fake = pave::fake::d3d12;

using Commands = ID3D12GraphicsCommandList*;
using Queue = ID3D12CommandQueue*;
using Usage = D3D12_RESOURCE_FLAGS;
using BufferInfo = D3D12_RESOURCE_DESC;
using ImageInfo = D3D12_RESOURCE_DESC;
using DriverResult = HRESULT;

/// Every buffer can be read by shaders, and has an address.
inline constexpr Usage storage = D3D12_RESOURCE_FLAG_NONE;
inline constexpr Usage addressed = D3D12_RESOURCE_FLAG_NONE;
inline constexpr Usage uniform = D3D12_RESOURCE_FLAG_NONE;
inline constexpr Usage shader_writes = D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
inline constexpr Usage acceleration_structures = D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE;

/// What `first_range` and `later_range` leave an image in.
inline constexpr api::ImageState resting_state = D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE;

/// As near to readback memory as dynamic data can get. It is cached on cache-coherent UMA.
inline constexpr api::MemoryDesc cached_dynamic{.intent = Intent::dynamic};

inline constexpr uint64_t page_sizes[] = {64_KiB};
/// On the discrete card: what a buffer's own memory is rounded up to, and the heap for `Intent::dynamic`.
inline constexpr uint64_t memory_multiple = 64_KiB;
inline constexpr uint64_t customary_block = 64_MiB;  // D3D12MA's
inline constexpr uint32_t dynamic_heap = 0;

inline constexpr DriverResult out_of_memory_result = E_OUTOFMEMORY;
inline constexpr DriverResult device_lost_result = DXGI_ERROR_DEVICE_REMOVED;
/// A failure that is neither of those, and Pave's code for it.
inline constexpr DriverResult other_result = E_FAIL;
inline constexpr ErrorCode other_error = ErrorCode::driver_failure;

/// The slow calls in the life of a large buffer that the fake device can hold up.
inline constexpr const char* slow_calls[] = {"CreateHeap", "CreatePlacedResource"};
/// What the refusal of a sparse buffer names on `fake::no_sparse()`.
inline constexpr const char* sparse_feature = "tiled";

}  // namespace pave::test
