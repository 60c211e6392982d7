#include "d3d12/moving.h"

#include "d3d12/blueprint.h"
#include "d3d12/formats.h"
#include "d3d12/mapping.h"
#include "d3d12/states.h"

template class pave::BasicMove<pave::d3d12::Api>;

namespace pave::d3d12 {
namespace {

Result<Reference<ID3D12Resource>> place_again(const Device& device, const Recipe& recipe,
                                              const core::Lease& place) {
  Blueprint blueprint(device, recipe.desc,
                      {recipe.initial, recipe.clear_value ? &*recipe.clear_value : nullptr,
                       std::span(recipe.castable_formats, recipe.castable_count)});
  PAVE_TRY(blueprint.check_support());
  // That gives it the alignment that it had.
  PAVE_TRY(blueprint.measure(true));
  const core::Block& block = place.block->block;
  return blueprint.place(core::from_handle<ID3D12Heap*>(block.memory.handle),
                         device.types[block.type].properties.Type, place.offset);
}

}  // namespace

Result<Recipe> Recipe::of(const D3D12_RESOURCE_DESC1& desc, const ImageOptions& options) {
  if (options.castable_formats.size() > max_castable_formats) {
    return Error(ErrorCode::limit_exceeded, "a movable image has at most {} castable formats, not {}",
                 max_castable_formats, options.castable_formats.size());
  }
  Recipe recipe{desc, options.initial, {}, static_cast<uint32_t>(options.castable_formats.size())};
  if (options.clear_value) recipe.clear_value = *options.clear_value;
  std::ranges::copy(options.castable_formats, recipe.castable_formats);
  return recipe;
}

}  // namespace pave::d3d12

namespace pave::core {

using DirectMoving = Moving<d3d12::Api>;

Result<Replacement> DirectMoving::place_buffer(const Context& context, const Movable& movable,
                                               const Lease& place) {
  auto buffer = d3d12::place_again(d3d12::device_of(context), movable.recipe<d3d12::Recipe>(), place);
  PAVE_TRY(buffer);
  const Result<std::byte*> data =
      context.device.types[place.block->block.type].mappable ? d3d12::map(buffer->get()) : nullptr;
  PAVE_TRY(data);
  const uint64_t address = (*buffer)->GetGPUVirtualAddress();
  return Replacement{{to_handle(buffer->release()), ObjectKind::buffer}, address, *data};
}

Result<Replacement> DirectMoving::place_image(const Context& context, const Movable& movable,
                                              const Lease& place, std::optional<d3d12::ImageState> start) {
  auto recipe = movable.recipe<d3d12::Recipe>();
  recipe.initial = start.value_or(recipe.initial);
  auto image = d3d12::place_again(d3d12::device_of(context), recipe, place);
  PAVE_TRY(image);
  return Replacement{{to_handle(image->release()), ObjectKind::image}};
}

d3d12::Image DirectMoving::image_like(const Movable& movable, const Lease& lease, bool is_copied) {
  const d3d12::Blueprint blueprint(d3d12::device_of(lease.block->supplier->context()),
                                   movable.recipe<d3d12::Recipe>().desc);
  return {lease, blueprint.is_target() && !is_copied};
}

Result<> DirectMoving::check_image_copy(const Context& context, Commands commands, const d3d12::Image& image,
                                        d3d12::ImageState state) {
  if (image.needs_discard()) {
    return Error(
        ErrorCode::invalid_argument,
        "the target may never have been initialised: call mark_initialized if it has, or else use replace");
  }
  const DXGI_FORMAT format = d3d12::desc_of(image.image()).Format;
  if (d3d12::texel_block(d3d12::plane_format(format, 0)).bytes == 0) {
    return Error(ErrorCode::unsupported, "moves do not know the format {}: use replace, and copy it yourself",
                 static_cast<uint32_t>(format));
  }
  const uint32_t number = d3d12::number_of(state);
  const ImageUse use{.state_before = number, .state_after = number, .has_layouts = d3d12::is_layout(state)};
  return context.backend.check_states(commands, &use);
}

d3d12::ImageState DirectMoving::copy_start(d3d12::ImageState state) {
  if (d3d12::is_layout(state)) return D3D12_BARRIER_LAYOUT_COMMON;
  return D3D12_RESOURCE_STATE_COMMON;
}

void DirectMoving::record_image_copy(Context& context, Commands commands, const Movable& /*movable*/,
                                     Handle source, Handle target, d3d12::ImageState state) {
  const D3D12_RESOURCE_DESC desc = d3d12::desc_of(from_handle<ID3D12Resource*>(source));
  const uint32_t layers = desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D ? 1 : desc.DepthOrArraySize;
  const auto use_of = [&](Handle image, uint32_t plane) {
    return ImageUse{.image = image,
                    .texels = {.first = {.layers = layers}, .mip_count = desc.MipLevels},
                    .copied_aspect = plane,
                    .state_before = d3d12::number_of(image == source ? state : copy_start(state)),
                    .state_after = d3d12::number_of(state),
                    .has_layouts = d3d12::is_layout(state)};
  };
  Backend& backend = context.backend;
  for (uint32_t plane = 0; plane < d3d12::plane_count(desc.Format); ++plane) {
    backend.record_image_before_copies(commands.list, use_of(source, plane), Direction::to_host, true);
    backend.record_image_before_copies(commands.list, use_of(target, plane), Direction::to_device, true);
  }
  from_handle<ID3D12GraphicsCommandList*>(commands.list)
      ->CopyResource(from_handle<ID3D12Resource*>(target), from_handle<ID3D12Resource*>(source));
  for (uint32_t plane = 0; plane < d3d12::plane_count(desc.Format); ++plane)
    backend.record_image_after_copies(commands.list, use_of(target, plane), Direction::to_device, true);
}

}  // namespace pave::core
