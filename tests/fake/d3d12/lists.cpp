#include "fake/d3d12/lists.h"

#include "fake/d3d12/execution.h"
#include "fake/d3d12/passes.h"
#include "fake/d3d12/states.h"
#include "fake/d3d12/textures.h"
#include "fake/d3d12/unmodelled_list.h"

namespace pave::fake::d3d12 {
namespace {

bool check_open(Gpu& gpu, const List& list) {
  return gpu.require(!list.submitted, "usage", "{} is used after it was submitted", list);
}

/// Turns an address into a buffer and an offset, and leaves it as it is if there is none.
Target resolve(const Gpu& gpu, Target target) {
  const auto after = gpu.live_buffers.upper_bound(target.offset);
  if (target.buffer || after == gpu.live_buffers.begin()) return target;
  const Resource& buffer = *std::prev(after)->second;
  const uint64_t offset = target.offset - buffer.address;
  return offset < buffer.shape.desc.Width ? Target(buffer.as<ID3D12Resource>(), offset) : target;
}

void copy_buffer(Gpu& gpu, List& list, Target destination, Target source, uint64_t size) {
  if (!gpu.require(destination.buffer && source.buffer, "handle", "a copy names a null buffer")) return;
  const std::optional<Slice> from = use_slice(gpu, list, source, size);
  const std::optional<Slice> to = use_slice(gpu, list, destination, size);
  if (!from || !to) return;
  use_buffer_for_copy(gpu, list, *from->resource, false);
  use_buffer_for_copy(gpu, list, *to->resource, true);
  list.commands.emplace_back(
      [region = CopyRegion{*from, *to}](Execution& execution) { execution.copy({region}); });
}

void resource_barrier(Gpu& gpu, List& list, const D3D12_RESOURCE_BARRIER& any) {
  if (!gpu.require(
          any.Type != D3D12_RESOURCE_BARRIER_TYPE_UAV && any.Flags == D3D12_RESOURCE_BARRIER_FLAG_NONE,
          "unmodelled", "split barriers, and those for unordered access, are not modelled"))
    return;
  if (any.Type == D3D12_RESOURCE_BARRIER_TYPE_ALIASING) return aliasing_barrier(gpu, list, any.Aliasing);
  const D3D12_RESOURCE_TRANSITION_BARRIER& barrier = any.Transition;
  Resource* resource = use_resource(gpu, list, barrier.pResource);
  if (!resource || !check_state(gpu, resource->shape, barrier.StateBefore, list.type) ||
      !check_state(gpu, resource->shape, barrier.StateAfter, list.type) ||
      !gpu.require(barrier.StateBefore != barrier.StateAfter, "state",
                   "a transition of {} must change its state", *resource))
    return;
  if (!resource->shape.is_buffer())
    transition_texture(gpu, list, *resource, barrier);
  else if (gpu.require(
               barrier.Subresource == 0 || barrier.Subresource == D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
               "bounds", "{} has no subresource {}", *resource, barrier.Subresource))
    transition_buffer(gpu, list, *resource, barrier.StateBefore, barrier.StateAfter);
}

void barrier_group(Gpu& gpu, List& list, const D3D12_BARRIER_GROUP& group) {
  if (group.Type == D3D12_BARRIER_TYPE_TEXTURE)
    for (const D3D12_TEXTURE_BARRIER& barrier : std::span(group.pTextureBarriers, group.NumBarriers))
      texture_barrier(gpu, list, barrier);
  else if (gpu.require(group.Type == D3D12_BARRIER_TYPE_BUFFER, "unmodelled",
                       "global barriers are not modelled"))
    for (const D3D12_BUFFER_BARRIER& barrier : std::span(group.pBufferBarriers, group.NumBarriers))
      buffer_barrier(gpu, list, barrier);
}

class ComList final : public UnmodelledList {
 public:
  D3D12_COMMAND_LIST_TYPE STDMETHODCALLTYPE GetType() override {
    const Call call = enter(__func__);
    return type;
  }

  void STDMETHODCALLTYPE CopyBufferRegion(ID3D12Resource* to, UINT64 to_offset, ID3D12Resource* from,
                                          UINT64 from_offset, UINT64 size) override {
    const Call call = enter(__func__);
    if (check_open(*call, *this)) copy_buffer(*call, *this, {to, to_offset}, {from, from_offset}, size);
  }

  void STDMETHODCALLTYPE CopyTextureRegion(const D3D12_TEXTURE_COPY_LOCATION* to, UINT x, UINT y, UINT z,
                                           const D3D12_TEXTURE_COPY_LOCATION* from,
                                           const D3D12_BOX* box) override {
    const Call call = enter(__func__);
    if (check_open(*call, *this)) copy_texture(*call, *this, *to, {x, y, z}, *from, box);
  }

  void STDMETHODCALLTYPE CopyResource(ID3D12Resource* to, ID3D12Resource* from) override {
    const Call call = enter(__func__);
    if (check_open(*call, *this)) copy_whole_texture(*call, *this, to, from);
  }

  void STDMETHODCALLTYPE DiscardResource(ID3D12Resource* resource,
                                         const D3D12_DISCARD_REGION* region) override {
    const Call call = enter(__func__);
    if (check_open(*call, *this)) discard_texture(*call, *this, resource, region);
  }

  void STDMETHODCALLTYPE ResourceBarrier(UINT count, const D3D12_RESOURCE_BARRIER* barriers) override {
    const Call call = enter(__func__);
    if (!check_open(*call, *this) || !call->require(count > 0, "usage", "ResourceBarrier needs a barrier"))
      return;
    for (const D3D12_RESOURCE_BARRIER& barrier : std::span(barriers, count))
      resource_barrier(*call, *this, barrier);
  }

  void STDMETHODCALLTYPE Barrier(UINT32 count, const D3D12_BARRIER_GROUP* groups) override {
    const Call call = enter(__func__);
    if (!check_open(*call, *this) ||
        !call->require_feature(call->profile.enhanced_barriers, "an enhanced barrier"))
      return;
    for (const D3D12_BARRIER_GROUP& group : std::span(groups, count)) barrier_group(*call, *this, group);
  }

 private:
  /// The newest list came with `ID3D12Device10`.
  [[nodiscard]] bool implements(REFIID id) const override {
    return is_one_of<ID3D12GraphicsCommandList7>(id) ? gpu->profile.device_version >= 10
                                                     : Child::implements(id);
  }
};

}  // namespace

List& create_list(Gpu& gpu) { return gpu.create<ComList>(); }

List* find_open(Gpu& gpu, ID3D12GraphicsCommandList* handle) {
  List* list = gpu.find<List>(handle);
  return list && check_open(gpu, *list) ? list : nullptr;
}

Resource* use_resource(Gpu& gpu, List& list, ID3D12Resource* handle) {
  auto* resource = gpu.find<Resource>(handle);
  if (resource && (list.resources.empty() || list.resources.back() != resource))
    list.resources.push_back(resource);
  return resource;
}

std::optional<Slice> use_slice(Gpu& gpu, List& list, Target target, uint64_t size) {
  const auto [handle, offset] = resolve(gpu, target);
  if (!gpu.require(handle, "bounds", "no buffer has the address {}", offset)) return std::nullopt;
  Resource* buffer = use_resource(gpu, list, handle);
  if (!buffer ||
      !gpu.require(buffer->shape.is_buffer(), "usage", "{} is a texture, where a buffer belongs", *buffer) ||
      !gpu.require(fits(offset, size, buffer->shape.desc.Width), "bounds",
                   "{} bytes at {} must be non-empty and inside {}, which has {}", size, offset, *buffer,
                   buffer->shape.desc.Width))
    return std::nullopt;
  return Slice{buffer, {offset, offset + size}};
}

}  // namespace pave::fake::d3d12
