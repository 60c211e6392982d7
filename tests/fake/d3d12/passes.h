// Recording what a render graph does with whole resources: its passes, and the barriers on buffers and
// aliases.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

void use_in_pass(Gpu& gpu, List& list, const PassUse& use);
void aliasing_barrier(Gpu& gpu, List& list, const D3D12_RESOURCE_ALIASING_BARRIER& barrier);
void buffer_barrier(Gpu& gpu, List& list, const D3D12_BUFFER_BARRIER& barrier);

}  // namespace pave::fake::d3d12
