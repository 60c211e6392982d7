// `Map` and `Unmap`, which are also all that keeps the CPU's caches right.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

HRESULT map(Gpu& gpu, Resource& buffer, UINT subresource, const D3D12_RANGE* read, void** out);
void unmap(Gpu& gpu, Resource& buffer, UINT subresource, const D3D12_RANGE* written);

}  // namespace pave::fake::d3d12
