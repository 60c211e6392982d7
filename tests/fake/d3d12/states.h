// Which states and layouts a resource can be in, and the states of buffers along a command list.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

bool check_state(Gpu& gpu, const Shape& shape, UINT state, D3D12_COMMAND_LIST_TYPE type);
/// `type` is that of the list whose barrier names the layout, if one does.
bool check_layout(Gpu& gpu, const Shape& shape, D3D12_BARRIER_LAYOUT layout,
                  std::optional<D3D12_COMMAND_LIST_TYPE> type);
bool allows_copy(D3D12_BARRIER_LAYOUT layout, bool writes);

constexpr UINT copy_state(bool writes) {
  return writes ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_COPY_SOURCE;
}

UINT state_of(const List& list, const Resource& buffer);
void transition_buffer(Gpu& gpu, List& list, const Resource& buffer, UINT before, UINT after);
/// Promotes the buffer, if it is in the common state.
void use_buffer_for_copy(Gpu& gpu, List& list, const Resource& buffer, bool writes);
void use_buffer_for_shader(Gpu& gpu, const List& list, const Resource& buffer, bool writes);

}  // namespace pave::fake::d3d12
