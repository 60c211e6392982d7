// Creating resources.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

/// What all the methods that create a resource are given.
struct Request {
  std::string_view method;
  Shape shape;
  State initial;
  const D3D12_CLEAR_VALUE* clear_value = nullptr;
  std::span<const DXGI_FORMAT> castable_formats;
};

/// The size is `UINT64_MAX` for a desc that the device rejects. Asking about one is no breach.
D3D12_RESOURCE_ALLOCATION_INFO query_needs(Gpu& gpu, const Shape& shape,
                                           std::span<const DXGI_FORMAT> castable_formats);

HRESULT create_placed(Gpu& gpu, ID3D12Heap* handle, uint64_t offset, const Request& request, REFIID id,
                      void** out);
HRESULT create_committed(Gpu& gpu, const D3D12_HEAP_PROPERTIES& properties, D3D12_HEAP_FLAGS flags,
                         const Request& request, REFIID id, void** out);
HRESULT create_reserved(Gpu& gpu, const Request& request, REFIID id, void** out);

}  // namespace pave::fake::d3d12
