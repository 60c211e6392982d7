#include "fake/d3d12/states.h"

#include <bit>

namespace pave::fake::d3d12 {
namespace {

constexpr UINT any_of(std::same_as<D3D12_RESOURCE_STATES> auto... states) {
  return (... | static_cast<UINT>(states));
}

constexpr UINT common = D3D12_RESOURCE_STATE_COMMON;
constexpr UINT unordered_access = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;
constexpr UINT structure = D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE;
constexpr UINT depth_states = any_of(D3D12_RESOURCE_STATE_DEPTH_WRITE, D3D12_RESOURCE_STATE_DEPTH_READ);
constexpr UINT write_states = unordered_access | structure |
                              any_of(D3D12_RESOURCE_STATE_RENDER_TARGET, D3D12_RESOURCE_STATE_DEPTH_WRITE,
                                     D3D12_RESOURCE_STATE_STREAM_OUT, D3D12_RESOURCE_STATE_COPY_DEST,
                                     D3D12_RESOURCE_STATE_RESOLVE_DEST);
constexpr UINT copy_states = copy_state(false) | copy_state(true);
constexpr UINT compute_states =
    copy_states | unordered_access | structure |
    any_of(D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER, D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE,
           D3D12_RESOURCE_STATE_INDIRECT_ARGUMENT);

bool has_flags_for(const Shape& shape, UINT state) {
  return (!(state & D3D12_RESOURCE_STATE_RENDER_TARGET) ||
          shape.has(D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET)) &&
         (!(state & depth_states) || shape.has(D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL)) &&
         (!(state & unordered_access) || shape.has(UINT{D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS})) &&
         (!(state & structure) ||
          (shape.is_buffer() && shape.has(UINT{D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS} |
                                          UINT{D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE})));
}

/// The layout of the same meaning that any queue can use.
D3D12_BARRIER_LAYOUT generic(D3D12_BARRIER_LAYOUT layout) {
  constexpr D3D12_BARRIER_LAYOUT of_each_queue[] = {
      D3D12_BARRIER_LAYOUT_COMMON,           D3D12_BARRIER_LAYOUT_GENERIC_READ,
      D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS, D3D12_BARRIER_LAYOUT_SHADER_RESOURCE,
      D3D12_BARRIER_LAYOUT_COPY_SOURCE,      D3D12_BARRIER_LAYOUT_COPY_DEST};
  const UINT index = static_cast<UINT>(layout) - UINT{D3D12_BARRIER_LAYOUT_DIRECT_QUEUE_COMMON};
  return index < 2 * std::size(of_each_queue) ? of_each_queue[index % std::size(of_each_queue)] : layout;
}

/// As far as the flags and the queues that it needs go.
UINT state_like(D3D12_BARRIER_LAYOUT layout) {
  switch (generic(layout)) {
    case D3D12_BARRIER_LAYOUT_RENDER_TARGET: return D3D12_RESOURCE_STATE_RENDER_TARGET;
    case D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS: return unordered_access;
    case D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_WRITE:
    case D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_READ: return D3D12_RESOURCE_STATE_DEPTH_READ;
    case D3D12_BARRIER_LAYOUT_RESOLVE_SOURCE:
    case D3D12_BARRIER_LAYOUT_RESOLVE_DEST: return D3D12_RESOURCE_STATE_RESOLVE_SOURCE;
    default: return common;
  }
}

bool suits(D3D12_BARRIER_LAYOUT layout, D3D12_COMMAND_LIST_TYPE type) {
  if (type == D3D12_COMMAND_LIST_TYPE_COPY) return layout == D3D12_BARRIER_LAYOUT_COMMON;
  const bool is_compute = type == D3D12_COMMAND_LIST_TYPE_COMPUTE;
  if (generic(layout) != layout) return is_compute == (layout >= D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_COMMON);
  return !is_compute || !(state_like(layout) & ~compute_states);
}

}  // namespace

bool check_state(Gpu& gpu, const Shape& shape, UINT state, D3D12_COMMAND_LIST_TYPE type) {
  const UINT usable = type == D3D12_COMMAND_LIST_TYPE_COPY      ? copy_states
                      : type == D3D12_COMMAND_LIST_TYPE_COMPUTE ? compute_states
                                                                : ~0U;
  return gpu.require(!(state & write_states) || std::has_single_bit(state), "state",
                     "state {} combines a write with something else", state) &&
         gpu.require(has_flags_for(shape, state), "state", "the resource flags {} do not allow state {}",
                     shape.flags, state) &&
         gpu.require(!(state & ~usable), "state", "a command list of type {} cannot name state {}",
                     static_cast<int>(type), state);
}

bool check_layout(Gpu& gpu, const Shape& shape, D3D12_BARRIER_LAYOUT layout,
                  std::optional<D3D12_COMMAND_LIST_TYPE> type) {
  const auto number = static_cast<UINT>(layout);
  return gpu.require(has_flags_for(shape, state_like(layout)), "layout",
                     "the resource flags {} do not allow layout {}", shape.flags, number) &&
         (!type ||
          gpu.require(suits(layout, *type), "layout", "a command list of type {} cannot name layout {}",
                      static_cast<int>(*type), number));
}

bool allows_copy(D3D12_BARRIER_LAYOUT layout, bool writes) {
  switch (generic(layout)) {
    case D3D12_BARRIER_LAYOUT_COMMON: return true;
    case D3D12_BARRIER_LAYOUT_COPY_DEST: return writes;
    case D3D12_BARRIER_LAYOUT_COPY_SOURCE:
    case D3D12_BARRIER_LAYOUT_GENERIC_READ: return !writes;
    default: return false;
  }
}

UINT state_of(const List& list, const Resource& buffer) {
  if (buffer.fixed_state) return *buffer.fixed_state;
  const auto found = list.buffer_states.find(&buffer);
  return found == list.buffer_states.end() ? common : found->second.state;
}

void transition_buffer(Gpu& gpu, List& list, const Resource& buffer, UINT before, UINT after) {
  const UINT state = state_of(list, buffer);
  if (!gpu.require(!buffer.fixed_state, state == structure ? "state" : "D6", "{} is in state {} for life",
                   buffer, state) ||
      !gpu.require(after != structure, "state", "{} can be an acceleration structure only from its creation",
                   buffer))
    return;
  // A barrier promotes a buffer as any other use does.
  gpu.require(state == before || state == common, "state", "{} is in state {}, but a barrier names {}",
              buffer, state, before);
  list.buffer_states[&buffer] = {after};
}

void use_buffer_for_copy(Gpu& gpu, List& list, const Resource& buffer, bool writes) {
  const UINT state = state_of(list, buffer);
  if (state == common)
    list.buffer_states[&buffer] = {copy_state(writes), true};
  else
    gpu.require(state & copy_state(writes), buffer.fixed_state && state != structure ? "D6" : "state",
                "a copy needs {} in state {}, but it is in {}", buffer, copy_state(writes), state);
}

void use_buffer_for_shader(Gpu& gpu, const List& list, const Resource& buffer, bool writes) {
  const auto found = list.buffer_states.find(&buffer);
  if (found == list.buffer_states.end()) return;
  const auto [state, promoted] = found->second;
  const bool promotes_further = promoted && !writes && state == copy_state(false);
  gpu.require(state == common || (state & ~copy_states) || promotes_further, "state",
              "a shader uses {}, which has been left in state {}", buffer, state);
}

}  // namespace pave::fake::d3d12
