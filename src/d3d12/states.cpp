#include "d3d12/states.h"

#include "d3d12/errors.h"

namespace pave::d3d12 {
namespace {

constexpr uint32_t copy_states =
    uint32_t{D3D12_RESOURCE_STATE_COPY_DEST} | uint32_t{D3D12_RESOURCE_STATE_COPY_SOURCE};
constexpr uint32_t compute_states = copy_states | uint32_t{D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER} |
                                    uint32_t{D3D12_RESOURCE_STATE_UNORDERED_ACCESS} |
                                    uint32_t{D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE} |
                                    uint32_t{D3D12_RESOURCE_STATE_INDIRECT_ARGUMENT};

bool suits_compute(D3D12_BARRIER_LAYOUT layout) {
  switch (layout) {
    case D3D12_BARRIER_LAYOUT_UNDEFINED:
    case D3D12_BARRIER_LAYOUT_COMMON:
    case D3D12_BARRIER_LAYOUT_GENERIC_READ:
    case D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS:
    case D3D12_BARRIER_LAYOUT_SHADER_RESOURCE:
    case D3D12_BARRIER_LAYOUT_COPY_SOURCE:
    case D3D12_BARRIER_LAYOUT_COPY_DEST: return true;
    default:
      return layout >= D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_COMMON &&
             layout <= D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_COPY_DEST;
  }
}

}  // namespace

Result<> check_state(D3D12_COMMAND_LIST_TYPE list, uint32_t state, bool is_layout) {
  const bool copies = list == D3D12_COMMAND_LIST_TYPE_COPY;
  if (!copies && list != D3D12_COMMAND_LIST_TYPE_COMPUTE) return {};
  const auto layout = static_cast<D3D12_BARRIER_LAYOUT>(is_layout ? state : 0);
  const bool suits = !is_layout ? (state & ~(copies ? copy_states : compute_states)) == 0
                     : copies   ? layout == D3D12_BARRIER_LAYOUT_COMMON
                                : suits_compute(layout);
  if (suits) return {};
  return refusal(ErrorCode::invalid_argument,
                 "a {text} list cannot have a barrier with the {text} {x}: use the common one there",
                 copies ? "copy" : "compute", is_layout ? "layout" : "state", state);
}

D3D12_BARRIER_ACCESS access_in(D3D12_BARRIER_LAYOUT layout) {
  switch (layout) {
    case D3D12_BARRIER_LAYOUT_UNDEFINED: return D3D12_BARRIER_ACCESS_NO_ACCESS;
    case D3D12_BARRIER_LAYOUT_RENDER_TARGET: return D3D12_BARRIER_ACCESS_RENDER_TARGET;
    case D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS: return D3D12_BARRIER_ACCESS_UNORDERED_ACCESS;
    case D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_WRITE: return D3D12_BARRIER_ACCESS_DEPTH_STENCIL_WRITE;
    case D3D12_BARRIER_LAYOUT_SHADER_RESOURCE: return D3D12_BARRIER_ACCESS_SHADER_RESOURCE;
    case D3D12_BARRIER_LAYOUT_COPY_SOURCE: return D3D12_BARRIER_ACCESS_COPY_SOURCE;
    case D3D12_BARRIER_LAYOUT_COPY_DEST: return D3D12_BARRIER_ACCESS_COPY_DEST;
    default: return D3D12_BARRIER_ACCESS_COMMON;
  }
}

}  // namespace pave::d3d12
