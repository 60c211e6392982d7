#include "fake/d3d12/passes.h"

#include "fake/d3d12/execution.h"
#include "fake/d3d12/lists.h"
#include "fake/d3d12/scopes.h"
#include "fake/d3d12/states.h"
#include "fake/d3d12/textures.h"

namespace pave::fake::d3d12 {
namespace {

void write_or_expect(Execution& execution, const Slice& slice, const PassUse& use) {
  const Scope scope{static_cast<UINT>(use.sync), static_cast<UINT>(use.access)};
  if (use.writes)
    execution.write(slice, use.tag, scope);
  else
    execution.expect(slice, use.tag, scope);
}

void use_buffer_in_state(Gpu& gpu, List& list, const Resource& buffer, UINT wanted) {
  const UINT state = state_of(list, buffer);
  if (state == D3D12_RESOURCE_STATE_COMMON)
    list.buffer_states[&buffer] = {wanted, true};
  else
    gpu.require((wanted & ~state) == 0, "state", "a pass needs {} in state {}, but it is in {}", buffer,
                wanted, state);
}

}  // namespace

void use_in_pass(Gpu& gpu, List& list, const PassUse& use) {
  Resource* resource = use_resource(gpu, list, use.resource);
  if (!resource || !check_scope(gpu, {static_cast<UINT>(use.sync), static_cast<UINT>(use.access)}, list.type))
    return;
  const Shape& shape = resource->shape;
  const auto* state = std::get_if<D3D12_RESOURCE_STATES>(&use.state);
  if (state && !check_state(gpu, shape, *state, list.type)) return;

  if (shape.is_buffer()) {
    if (state) use_buffer_in_state(gpu, list, *resource, *state);
    list.commands.emplace_back([resource, use](Execution& execution) {
      write_or_expect(execution, {resource, {0, resource->shape.desc.Width}}, use);
    });
    return;
  }
  if (!state && !check_layout(gpu, shape, std::get<D3D12_BARRIER_LAYOUT>(use.state), list.type)) return;
  for (uint32_t index = 0; index < shape.subresources(); ++index)
    list.commands.emplace_back([resource, index, use](Execution& execution) {
      use_texture_for_pass(execution, *resource, index, use.state);
      write_or_expect(execution, {resource, resource->shape.range_of(index)}, use);
    });
}

void aliasing_barrier(Gpu& gpu, List& list, const D3D12_RESOURCE_ALIASING_BARRIER& barrier) {
  const auto find = [&](ID3D12Resource* handle) {
    Resource* resource = handle ? use_resource(gpu, list, handle) : nullptr;
    if (resource)
      gpu.require(resource->info.kind != ResourceInfo::committed, "usage",
                  "an aliasing barrier names {}, which is committed", *resource);
    return resource;
  };
  const Resource* before = find(barrier.pResourceBefore);
  Resource* after = find(barrier.pResourceAfter);
  list.commands.emplace_back([=](Execution& execution) { execution.aliasing.legacy_barrier(before, after); });
}

void buffer_barrier(Gpu& gpu, List& list, const D3D12_BUFFER_BARRIER& barrier) {
  const Scope before{static_cast<UINT>(barrier.SyncBefore), static_cast<UINT>(barrier.AccessBefore)};
  const Scope after{static_cast<UINT>(barrier.SyncAfter), static_cast<UINT>(barrier.AccessAfter)};
  Resource* buffer = use_resource(gpu, list, barrier.pResource);
  if (!buffer ||
      !gpu.require(buffer->shape.is_buffer(), "usage", "{} is a texture, where a buffer belongs", *buffer) ||
      !gpu.require(
          barrier.Offset == 0 && (barrier.Size == UINT64_MAX || barrier.Size == buffer->shape.desc.Width),
          "bounds", "a barrier must cover all of {}", *buffer) ||
      !check_scope(gpu, before, list.type) || !check_scope(gpu, after, list.type))
    return;
  list.commands.emplace_back([=](Execution& execution) {
    execution.aliasing.enhanced_barrier(*buffer, before, after, false, true);
  });
}

}  // namespace pave::fake::d3d12
