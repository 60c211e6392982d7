// The resources of transient sets and of aliases by hand.

#include "d3d12/aliasing.h"

#include <bit>

#include "d3d12/backend.h"
#include "d3d12/states.h"
#include "memory/placing.h"

namespace pave::d3d12 {

Result<> BlueprintMaker::measure(size_t index, const Transient& resource, core::AliasMember& member) {
  // It starts as each frame will leave it, so that the first activation is like all the others.
  const bool has_layouts = is_layout(resource.first_use.state);
  const ImageState initial = resource.persistent ? resource.first_use.state
                             : has_layouts       ? ImageState(D3D12_BARRIER_LAYOUT_UNDEFINED)
                                                 : resource.last_use.state;
  return measure(index, resource.info, {initial, resource.clear_value ? &*resource.clear_value : nullptr},
                 resource.name, member);
}

Result<> BlueprintMaker::measure(size_t index, const Alias& alias, core::AliasMember& member) {
  return measure(index, alias.info, alias.options, nullptr, member);
}

Result<> BlueprintMaker::measure(size_t index, const D3D12_RESOURCE_DESC& info, const ImageOptions& options,
                                 const char* name, core::AliasMember& member) {
  const Device& device = device_of(context_);
  const bool is_buffer = info.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER;
  if (is_buffer) {
    PAVE_TRY(core::check_buffer_desc(context_, info.Width, MemoryDesc{}, false));
    PAVE_TRY(Device::buffer_use(usage_of(info)));
  }
  PAVE_TRY(made_.reserve(count_, "a set of aliases"));
  Blueprint& blueprint =
      made_
          .push_back({index,
                      {device, convert<D3D12_RESOURCE_DESC1>(info), is_buffer ? ImageOptions{} : options},
                      name})
          .blueprint;
  PAVE_TRY(blueprint.check_support());
  const Result<D3D12_RESOURCE_ALLOCATION_INFO> measured = blueprint.measure(!member.is_persistent);
  PAVE_TRY(measured);

  // Using an alias disturbs others in units of its alignment, so it takes whole ones.
  const uint64_t alignment =
      std::max<uint64_t>(measured->Alignment, D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT);
  member.needs = {
      core::round_up(measured->SizeInBytes, alignment), alignment,
      is_buffer ? device.types.bits_for_buffer(usage_of(info)) : device.types.bits_for(blueprint.contents())};
  member.must_be_alone = !blueprint.is_measurable();
  if (member.is_persistent) member.particulars = {&blueprint};
  return {};
}

Result<> BlueprintMaker::place(size_t index, core::AliasMember& member, const core::Block& block) {
  const Made& made = *std::ranges::lower_bound(made_, index, {}, &Made::index);
  auto resource =
      member.is_persistent
          ? query<ID3D12Resource>(core::from_handle<IUnknown*>(block.memory.handle))
          : made.blueprint.place(core::from_handle<ID3D12Heap*>(block.memory.handle),
                                 device_of(context_).types[block.type].properties.Type, member.offset);
  PAVE_TRY(resource);
  const bool is_buffer = made.blueprint.is_buffer();
  if (made.name) give_name(resource->get(), made.name);
  if (is_buffer) member.address = (*resource)->GetGPUVirtualAddress();
  member.object = {core::to_handle(resource->release()),
                   is_buffer ? core::ObjectKind::buffer : core::ObjectKind::image};
  return {};
}

}  // namespace pave::d3d12

namespace pave::core {

void Aliasing<d3d12::Api>::identify(const d3d12::Transient& resource, DeclarationKey& key) {
  const D3D12_RESOURCE_DESC& info = resource.info;
  const d3d12::ImageState start =
      info.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER ? d3d12::ImageState() : resource.first_use.state;
  key.add(info.Dimension, info.Alignment, info.Width, info.Height, info.DepthOrArraySize, info.MipLevels,
          info.Format, info.SampleDesc.Count, info.SampleDesc.Quality, info.Layout, d3d12::flags_of(info),
          start.index(), d3d12::number_of(start), resource.clear_value.has_value());
  if (!resource.clear_value) return;
  const D3D12_CLEAR_VALUE& clear = *resource.clear_value;
  key.add(clear.Format);
  if (d3d12::usage_of(info) & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL)
    return key.add(std::bit_cast<uint32_t>(clear.DepthStencil.Depth), clear.DepthStencil.Stencil);
  for (const float channel : clear.Color) key.add(std::bit_cast<uint32_t>(channel));
}

void Aliasing<d3d12::Api>::describe_uses(const d3d12::Transient& resource, DeclarationKey& key) {
  for (const d3d12::Use& use : {resource.first_use, resource.last_use})
    key.add(use.state.index(), d3d12::number_of(use.state), use.sync, use.access);
}

}  // namespace pave::core
