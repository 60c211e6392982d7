// The commands on textures. Their states outlast a list, so they are checked when it executes.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

bool check_subresource(Gpu& gpu, const Resource& texture, uint32_t index);

/// Records a legacy transition whose states have passed their checks.
void transition_texture(Gpu& gpu, List& list, Resource& texture,
                        const D3D12_RESOURCE_TRANSITION_BARRIER& barrier);
void texture_barrier(Gpu& gpu, List& list, const D3D12_TEXTURE_BARRIER& barrier);
void discard_texture(Gpu& gpu, List& list, ID3D12Resource* handle, const D3D12_DISCARD_REGION* region);

/// What a copy does to a subresource's state as it executes. It may cover the `whole` of it.
void use_texture_for_copy(Execution& execution, Resource& texture, uint32_t index, bool writes, bool whole);

void use_texture_for_pass(Execution& execution, Resource& texture, uint32_t index, const State& wanted);

/// Where a copy starts in its destination, in texels.
struct Origin {
  UINT x = 0;
  UINT y = 0;
  UINT z = 0;
};

void copy_texture(Gpu& gpu, List& list, const D3D12_TEXTURE_COPY_LOCATION& to, Origin origin,
                  const D3D12_TEXTURE_COPY_LOCATION& from, const D3D12_BOX* box);
void copy_whole_texture(Gpu& gpu, List& list, ID3D12Resource* to, ID3D12Resource* from);

}  // namespace pave::fake::d3d12
