#pragma once

#include <pave/d3d12/resources.h>

namespace pave::d3d12 {

[[nodiscard]] inline bool is_layout(const ImageState& state) {
  return std::holds_alternative<D3D12_BARRIER_LAYOUT>(state);
}

[[nodiscard]] inline uint32_t number_of(const ImageState& state) {
  return std::visit([](auto value) { return static_cast<uint32_t>(value); }, state);
}

/// Refuses a state or a layout that a type of list cannot name in a barrier.
[[nodiscard]] Result<> check_state(D3D12_COMMAND_LIST_TYPE list, uint32_t state, bool is_layout);
/// The one access that a layout allows, or else that which stands for any.
[[nodiscard]] D3D12_BARRIER_ACCESS access_in(D3D12_BARRIER_LAYOUT layout);

[[nodiscard]] inline D3D12_RESOURCE_BARRIER transition(
    ID3D12Resource* resource, uint32_t from, uint32_t to,
    UINT subresource = D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES) {
  D3D12_RESOURCE_BARRIER barrier{D3D12_RESOURCE_BARRIER_TYPE_TRANSITION};
  barrier.Transition = {resource, subresource, static_cast<D3D12_RESOURCE_STATES>(from),
                        static_cast<D3D12_RESOURCE_STATES>(to)};
  return barrier;
}

}  // namespace pave::d3d12
