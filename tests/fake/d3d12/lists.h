// Recording: commands are checked for form here, and for order and contents when they execute.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

List& create_list(Gpu& gpu);

/// Null, and a breach, unless it can be recorded to.
List* find_open(Gpu& gpu, ID3D12GraphicsCommandList* handle);

/// As `Gpu::find`, and notes that the list names the resource.
Resource* use_resource(Gpu& gpu, List& list, ID3D12Resource* handle);
/// The same for part of a buffer.
std::optional<Slice> use_slice(Gpu& gpu, List& list, Target target, uint64_t size);

}  // namespace pave::fake::d3d12
