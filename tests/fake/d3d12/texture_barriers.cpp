// The states and layouts of textures: the barriers that change them, and the uses that need them.

#include "fake/d3d12/execution.h"
#include "fake/d3d12/lists.h"
#include "fake/d3d12/scopes.h"
#include "fake/d3d12/states.h"
#include "fake/d3d12/textures.h"

namespace pave::fake::d3d12 {
namespace {

constexpr auto undefined = D3D12_BARRIER_LAYOUT_UNDEFINED;

UINT number_of(const State& state) {
  return std::visit([](auto value) { return static_cast<UINT>(value); }, state);
}

/// Both kinds of barrier give it the same number.
bool is_common(const State& state) { return number_of(state) == 0; }

bool is_layout(const State& state) { return std::holds_alternative<D3D12_BARRIER_LAYOUT>(state); }

std::string_view rule_for(const State& state) { return is_layout(state) ? "layout" : "state"; }

UINT copy_access(bool writes) {
  return writes ? D3D12_BARRIER_ACCESS_COPY_DEST : D3D12_BARRIER_ACCESS_COPY_SOURCE;
}

bool waits_for_copies(Scope scope) {
  return (scope.sync & (UINT{D3D12_BARRIER_SYNC_ALL} | UINT{D3D12_BARRIER_SYNC_COPY})) != 0;
}

bool covers_copies(Scope scope, bool writes) {
  return waits_for_copies(scope) &&
         (scope.access == D3D12_BARRIER_ACCESS_COMMON || (scope.access & copy_access(writes)));
}

/// Empty after a breach.
std::vector<uint32_t> find_indices(Gpu& gpu, const Resource& texture,
                                   const D3D12_BARRIER_SUBRESOURCE_RANGE& range) {
  const Shape& shape = texture.shape;
  const UINT first = range.IndexOrFirstMipLevel;
  if (range.NumMipLevels == 0) {
    if (first == D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES)
      return find_indices(gpu, texture, {0, shape.desc.MipLevels, 0, shape.layers(), 0, shape.format.planes});
    return check_subresource(gpu, texture, first) ? std::vector{first} : std::vector<uint32_t>();
  }
  std::vector<uint32_t> indices;
  if (gpu.require(fits(first, range.NumMipLevels, shape.desc.MipLevels) &&
                      fits(range.FirstArraySlice, range.NumArraySlices, shape.layers()) &&
                      fits(range.FirstPlane, range.NumPlanes, shape.format.planes),
                  "bounds", "a barrier names mips, layers or planes that {} does not have", texture))
    for (uint32_t plane = 0; plane < range.NumPlanes; ++plane)
      for (uint32_t layer = 0; layer < range.NumArraySlices; ++layer)
        for (uint32_t mip = 0; mip < range.NumMipLevels; ++mip)
          indices.push_back(
              shape.index(first + mip, range.FirstArraySlice + layer, range.FirstPlane + plane));
  return indices;
}

bool check_side(Gpu& gpu, const List& list, const Resource& texture, D3D12_BARRIER_LAYOUT layout, Scope scope,
                bool changes_layout) {
  const auto suits = [&](bool writes) {
    return !(scope.access & copy_access(writes)) || allows_copy(layout, writes);
  };
  if (!check_scope(gpu, scope, list.type)) return false;
  if (layout == undefined)
    return gpu.require(scope.access == no_access || !changes_layout, "barrier",
                       "the undefined layout needs NO_ACCESS");
  return check_layout(gpu, texture.shape, layout, list.type) &&
         gpu.require(suits(false) && suits(true), "barrier", "layout {} does not allow access {}",
                     number_of(layout), scope.access);
}

void check_before(Gpu& gpu, const Resource& texture, uint32_t index, const Subresource& subresource,
                  const State& before) {
  const State& state = subresource.state;
  if (state == before || before == State(undefined)) return;
  if (is_layout(state) == is_layout(before) || is_common(state))
    gpu.require(is_common(state) && is_common(before), rule_for(before),
                "subresource {} of {} is in {} {}, but a barrier names {}", index, texture, rule_for(state),
                number_of(state), number_of(before));
  else  // For an enhanced barrier, a promotion has not changed the layout.
    gpu.require(subresource.in_list.promoted && is_common(before), "A4",
                "subresource {} of {} changes its kind of barrier in {} {}, and not in the common one", index,
                texture, rule_for(state), number_of(state));
}

struct Side {
  State state;
  Scope scope;
};

void pass_barrier(Execution& execution, Resource& texture, uint32_t index, const Side& before,
                  const Side& after, bool initializes) {
  Subresource* subresource = execution.use(texture, index, before.state != after.state);
  if (!subresource) return;
  check_before(execution.gpu, texture, index, *subresource, before.state);
  const Subresource::InList& since = subresource->in_list;
  execution.gpu.require(
      since.written ? covers_copies(before.scope, true) : !since.read || waits_for_copies(before.scope),
      "barrier", "a barrier on subresource {} of {} does not wait for the copy before it", index, texture);
  if (before.state == State(undefined) && after.state != before.state)
    execution.discard({&texture, texture.shape.range_of(index)});
  // With the undefined layout on both sides, a barrier concerns only memory.
  if (before.state != State(undefined) || after.state != State(undefined)) subresource->state = after.state;
  subresource->in_list = {.allowed = after.scope};
  if (initializes) subresource->needs_initializing = false;
}

bool allows_discard(const Shape& shape, const State& state, D3D12_COMMAND_LIST_TYPE type) {
  if (type == D3D12_COMMAND_LIST_TYPE_COMPUTE)
    return state == State(D3D12_RESOURCE_STATE_UNORDERED_ACCESS) ||
           state == State(D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS);
  if (shape.has(D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL))
    return state == State(D3D12_RESOURCE_STATE_DEPTH_WRITE) ||
           state == State(D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_WRITE);
  return !shape.is_target() || state == State(D3D12_RESOURCE_STATE_RENDER_TARGET) ||
         state == State(D3D12_BARRIER_LAYOUT_RENDER_TARGET);
}

}  // namespace

bool check_subresource(Gpu& gpu, const Resource& texture, uint32_t index) {
  return gpu.require(!texture.shape.is_buffer(), "usage", "{} is a buffer, where a texture belongs",
                     texture) &&
         gpu.require(index < texture.shape.subresources(), "bounds", "{} has no subresource {}", texture,
                     index);
}

void transition_texture(Gpu& gpu, List& list, Resource& texture,
                        const D3D12_RESOURCE_TRANSITION_BARRIER& barrier) {
  for (const uint32_t index : find_indices(gpu, texture, {barrier.Subresource}))
    list.commands.emplace_back([&texture, index, barrier](Execution& execution) {
      execution.aliasing.occupy(texture);
      pass_barrier(execution, texture, index, {barrier.StateBefore}, {barrier.StateAfter}, false);
    });
}

void texture_barrier(Gpu& gpu, List& list, const D3D12_TEXTURE_BARRIER& barrier) {
  const Side before{barrier.LayoutBefore,
                    {static_cast<UINT>(barrier.SyncBefore), static_cast<UINT>(barrier.AccessBefore)}};
  const Side after{barrier.LayoutAfter,
                   {static_cast<UINT>(barrier.SyncAfter), static_cast<UINT>(barrier.AccessAfter)}};
  const bool changes_layout = barrier.LayoutBefore != barrier.LayoutAfter;
  const bool discards = (barrier.Flags & D3D12_TEXTURE_BARRIER_FLAG_DISCARD) != 0;
  Resource* texture = use_resource(gpu, list, barrier.pResource);
  if (!texture || !check_subresource(gpu, *texture, 0) ||
      !check_side(gpu, list, *texture, barrier.LayoutBefore, before.scope, changes_layout) ||
      !check_side(gpu, list, *texture, barrier.LayoutAfter, after.scope, changes_layout) ||
      !gpu.require(!discards || barrier.LayoutBefore == undefined, "A3",
                   "a barrier discards only from the undefined layout"))
    return;
  const std::vector<uint32_t> indices = find_indices(gpu, *texture, barrier.Subresources);
  list.commands.emplace_back(
      [=, whole = indices.size() == texture->shape.subresources()](Execution& execution) {
        execution.aliasing.enhanced_barrier(*texture, before.scope, after.scope, changes_layout, whole);
      });
  for (const uint32_t index : indices)
    list.commands.emplace_back(
        [=](Execution& execution) { pass_barrier(execution, *texture, index, before, after, discards); });
}

void discard_texture(Gpu& gpu, List& list, ID3D12Resource* handle, const D3D12_DISCARD_REGION* region) {
  Resource* texture = use_resource(gpu, list, handle);
  if (!texture ||
      !gpu.require(list.type != D3D12_COMMAND_LIST_TYPE_COPY, "usage", "a copy list cannot discard") ||
      !gpu.require(!texture->shape.is_buffer() && (!region || region->NumRects == 0), "unmodelled",
                   "only whole subresources of textures are discarded"))
    return;
  const uint32_t first = region ? region->FirstSubresource : 0;
  const uint32_t count = region ? region->NumSubresources : texture->shape.subresources();
  if (!gpu.require(fits(first, count, texture->shape.subresources()), "bounds",
                   "{} does not have {} subresources from {}", *texture, count, first))
    return;
  for (uint32_t index = first; index < first + count; ++index)
    list.commands.emplace_back([texture, index, type = list.type](Execution& execution) {
      Subresource* subresource = execution.use(*texture, index, false);
      if (!subresource) return;
      execution.aliasing.occupy(*texture);
      const State& state = subresource->state;
      execution.gpu.require(allows_discard(texture->shape, state, type), rule_for(state),
                            "subresource {} of {} cannot be discarded in {} {}", index, *texture,
                            rule_for(state), number_of(state));
      subresource->needs_initializing = false;
      execution.discard({texture, texture->shape.range_of(index)});
    });
}

void use_texture_for_pass(Execution& execution, Resource& texture, uint32_t index, const State& wanted) {
  const Subresource* subresource = execution.use(texture, index, false);
  if (!subresource) return;
  execution.aliasing.occupy(texture);
  const State& state = subresource->state;
  execution.gpu.require(state == wanted, rule_for(wanted),
                        "subresource {} of {} is in {} {}, but a pass needs {}", index, texture,
                        rule_for(state), number_of(state), number_of(wanted));
  execution.gpu.require(!subresource->needs_initializing, "A1",
                        "a pass uses subresource {} of placed target {} before it is initialised", index,
                        texture);
}

void use_texture_for_copy(Execution& execution, Resource& texture, uint32_t index, bool writes, bool whole) {
  Gpu& gpu = execution.gpu;
  Subresource* subresource = execution.use(texture, index, false);
  if (!subresource) return;
  execution.aliasing.occupy(texture);
  State& state = subresource->state;
  Subresource::InList& in_list = subresource->in_list;
  if (state == State(D3D12_RESOURCE_STATE_COMMON)) {
    state = static_cast<D3D12_RESOURCE_STATES>(copy_state(writes));
    in_list.promoted = true;
  }
  const auto* layout = std::get_if<D3D12_BARRIER_LAYOUT>(&state);
  gpu.require(layout ? allows_copy(*layout, writes) : (number_of(state) & copy_state(writes)) != 0,
              rule_for(state), "subresource {} of {} is in {} {}, which does not allow this copy", index,
              texture, rule_for(state), number_of(state));
  gpu.require(
      covers_copies(in_list.allowed, writes) && !(layout && (writes ? in_list.read : in_list.written)),
      "barrier", "no barrier on subresource {} of {} makes this copy wait for what is before it", index,
      texture);
  gpu.require(!subresource->needs_initializing || (writes && whole), "A1",
              "subresource {} of placed target {} is used before a clear, a discard or a whole copy", index,
              texture);
  subresource->needs_initializing = false;
  (writes ? in_list.written : in_list.read) = true;
}

}  // namespace pave::fake::d3d12
