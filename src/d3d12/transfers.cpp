// Uploads and readbacks: the checks and translation of what they name.

#include <numeric>

#include "d3d12/backend.h"
#include "d3d12/errors.h"
#include "d3d12/formats.h"
#include "d3d12/states.h"

namespace pave::d3d12 {
namespace {

/// One that cannot be cut is staged whole, in one block of a pool.
constexpr uint64_t largest_indivisible = 1_GiB;

core::TexelBox box_of(const D3D12_BOX& box) {
  // One that is inside out wraps round, and so does not fit.
  return {0,
          0,
          1,
          box.left,
          box.top,
          box.front,
          box.right - box.left,
          box.bottom - box.top,
          box.back - box.front};
}

Result<core::TexelLayout> texels_of(const ImageRange& range) {
  if (!range.image) return Error(ErrorCode::invalid_argument, "the image of a transfer is empty");
  const D3D12_RESOURCE_DESC desc = desc_of(range.image);
  if (desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER || desc.SampleDesc.Count > 1)
    return refusal(ErrorCode::invalid_argument, "the image of a transfer must be a texture with one sample");
  if (range.plane >= plane_count(desc.Format)) {
    return Error(ErrorCode::invalid_argument, "there is no plane {}: the format has {}", range.plane,
                 plane_count(desc.Format));
  }
  const core::TexelBlock block = texel_block(plane_format(desc.Format, range.plane));
  if (block.bytes == 0)
    return Error(ErrorCode::unsupported, "transfers do not know the format {}",
                 static_cast<uint32_t>(desc.Format));
  const bool is_depth_stencil = flags_of(desc) & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL;
  if (is_depth_stencil && range.box)
    return refusal(ErrorCode::invalid_argument,
                   "a depth-stencil is copied in whole subresources, with no box");

  const bool is_volume = desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D;
  const core::TexelLayout all{
      .block = block,
      .first = {.layers = is_volume ? 1u : desc.DepthOrArraySize,
                .width = static_cast<uint32_t>(desc.Width),
                .height = desc.Height,
                .depth = is_volume ? desc.DepthOrArraySize : 1u},
      .mip_count = desc.MipLevels,
      .row_alignment = std::lcm(uint32_t{D3D12_TEXTURE_DATA_PITCH_ALIGNMENT}, block.bytes),
      .layer_alignment = std::lcm(uint32_t{D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT}, block.bytes),
      // Only a copy over a whole subresource stands for a render target's first clear.
      .is_indivisible = is_depth_stencil || (flags_of(desc) & D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET)};
  core::TexelSelection selection{range.first_mip, range.mip_count, range.first_layer, range.layer_count};
  if (range.box) selection.box = box_of(*range.box);
  return all.select(selection);
}

}  // namespace

Result<uint64_t> ImageRange::size() const {
  return texels_of(*this).transform([](const core::TexelLayout& texels) { return texels.size(); });
}

}  // namespace pave::d3d12

namespace pave::core {

Result<> Translation<d3d12::Api>::check_copy(const d3d12::Buffer& buffer, Direction /*direction*/) {
  if (!(buffer.usage() & D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE)) return {};
  return cannot_copy_structures();
}

Result<ImageUse> Translation<d3d12::Api>::image_use(const Context& context, const d3d12::ImageRange& range,
                                                    Direction direction) {
  Result<TexelLayout> texels = d3d12::texels_of(range);
  PAVE_TRY(texels);
  const bool has_layouts = d3d12::is_layout(range.old_state);
  const d3d12::ImageState undefined = D3D12_BARRIER_LAYOUT_UNDEFINED;
  if (range.old_state.index() != range.new_state.index())
    return Error(ErrorCode::invalid_argument, "old_state and new_state must both be states, or both layouts");
  if (has_layouts) PAVE_TRY(d3d12::device_of(context).check_layouts());
  if (range.new_state == undefined || (range.old_state == undefined && direction == Direction::to_host)) {
    return Error(ErrorCode::invalid_argument,
                 "the undefined layout discards the texels, so it can only be the old_state of an upload");
  }
  if (const uint64_t size = texels->layer_pitch(texels->first);
      texels->is_indivisible && size > d3d12::largest_indivisible) {
    return Error(ErrorCode::limit_exceeded,
                 "a target's subresource is staged whole, so it cannot be {size}, past {size}", size,
                 d3d12::largest_indivisible);
  }
  return ImageUse{.image = to_handle(range.image),
                  .texels = *texels,
                  .copied_aspect = range.plane,
                  .state_before = d3d12::number_of(range.old_state),
                  .state_after = d3d12::number_of(range.new_state),
                  .has_layouts = has_layouts};
}

}  // namespace pave::core
