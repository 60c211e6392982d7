// `CopyTextureRegion`, between a subresource and a footprint in a buffer, and `CopyResource`.

#include "fake/d3d12/execution.h"
#include "fake/d3d12/lists.h"
#include "fake/d3d12/states.h"
#include "fake/d3d12/textures.h"

namespace pave::fake::d3d12 {
namespace {

/// One side of a copy: rows of texel blocks in a resource.
struct Grid {
  Resource* resource = nullptr;
  uint64_t offset = 0;
  uint64_t pitch = 0;
  Extent extent;

  [[nodiscard]] bool holds(Extent first, Extent size) const {
    return fits(first.width, size.width, extent.width) && fits(first.height, size.height, extent.height) &&
           fits(first.depth, size.depth, extent.depth);
  }

  /// `bytes` of the row that is `y` rows and `z` slices on from `first`.
  [[nodiscard]] Slice row(Extent first, uint64_t y, uint64_t z, uint64_t block_bytes, uint64_t bytes) const {
    const uint64_t begin =
        offset + ((first.depth + z) * extent.height + first.height + y) * pitch + first.width * block_bytes;
    return {resource, {begin, begin + bytes}};
  }
};

/// Empty, and a breach, unless that is on the edges of blocks.
std::optional<Extent> to_blocks(Gpu& gpu, const Format& format, UINT x, UINT y, UINT z) {
  if (!gpu.require(x % format.block == 0 && y % format.block == 0, "usage",
                   "a copy names {} by {} texels, which are not whole blocks", x, y))
    return std::nullopt;
  return Extent{x / format.block, y / format.block, z};
}

std::optional<Grid> find_footprint(Gpu& gpu, List& list, const D3D12_TEXTURE_COPY_LOCATION& location,
                                   const Resource& texture, uint32_t plane) {
  const auto& [offset, footprint] = location.PlacedFootprint;
  const Format& format = texture.shape.format;
  const std::optional<Extent> extent =
      to_blocks(gpu, format, footprint.Width, footprint.Height, footprint.Depth);
  if (!extent) return std::nullopt;
  const uint64_t row_bytes = extent->width * format.block_bytes(plane);
  const uint64_t rows = extent->height * extent->depth;
  if (!gpu.require(find_format(footprint.Format).value_or(Format{}).family == format.copy_family(plane),
                   "usage", "a footprint of format {} does not suit plane {} of {}",
                   static_cast<UINT>(footprint.Format), plane, texture) ||
      !gpu.require(offset % D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT == 0 &&
                       footprint.RowPitch % D3D12_TEXTURE_DATA_PITCH_ALIGNMENT == 0,
                   "C5", "a footprint's offset, {}, must be a multiple of 512, and its row pitch, {}, of 256",
                   offset, footprint.RowPitch) ||
      !gpu.require(rows > 0 && fits(0, row_bytes, footprint.RowPitch), "bounds",
                   "a footprint has {} rows of {} bytes at a pitch of {}", rows, row_bytes,
                   footprint.RowPitch))
    return std::nullopt;
  const auto slice =
      use_slice(gpu, list, {location.pResource, offset}, (rows - 1) * footprint.RowPitch + row_bytes);
  return slice ? std::optional(Grid{slice->resource, offset, footprint.RowPitch, *extent}) : std::nullopt;
}

}  // namespace

void copy_texture(Gpu& gpu, List& list, const D3D12_TEXTURE_COPY_LOCATION& to, Origin origin,
                  const D3D12_TEXTURE_COPY_LOCATION& from, const D3D12_BOX* box) {
  if (!gpu.require(to.Type != from.Type, "unmodelled",
                   "only copies between a texture and a buffer are modelled"))
    return;
  const bool uploads = to.Type == D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX;
  const uint32_t index = (uploads ? to : from).SubresourceIndex;
  Resource* texture = use_resource(gpu, list, (uploads ? to : from).pResource);
  if (!texture || !check_subresource(gpu, *texture, index)) return;
  const Shape& shape = texture->shape;
  const uint32_t plane = shape.plane_of(index);
  const uint64_t block_bytes = shape.format.block_bytes(plane);
  const Extent extent = shape.extent_of(index);
  const Grid in_texture{texture, shape.range_of(index).begin, extent.width * block_bytes, extent};
  const std::optional<Grid> in_buffer = find_footprint(gpu, list, uploads ? from : to, *texture, plane);
  if (!in_buffer) return;

  const Grid& source = uploads ? *in_buffer : in_texture;
  const Grid& destination = uploads ? in_texture : *in_buffer;
  const auto first = box ? to_blocks(gpu, shape.format, box->left, box->top, box->front) : Extent{};
  const auto end = box ? to_blocks(gpu, shape.format, box->right, box->bottom, box->back) : source.extent;
  const auto place = to_blocks(gpu, shape.format, origin.x, origin.y, origin.z);
  if (!first || !end || !place) return;
  const Extent size{end->width - first->width, end->height - first->height, end->depth - first->depth};
  const bool whole = size == extent;
  if (!gpu.require(source.holds(*first, size) && destination.holds(*place, size), "bounds",
                   "a copy must be non-empty, and inside both its footprint and subresource {} of {}", index,
                   *texture) ||
      !gpu.require(!shape.is_multisampled(), "usage", "multisampled {} cannot be copied to or from a buffer",
                   *texture) ||
      !gpu.require(whole || !shape.has(D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL), "usage",
                   "a subresource of depth-stencil {} is copied only whole", *texture))
    return;

  use_buffer_for_copy(gpu, list, *in_buffer->resource, !uploads);
  std::vector<CopyRegion> regions;
  const uint64_t row_bytes = size.width * block_bytes;
  for (uint64_t z = 0; z < size.depth; ++z)
    for (uint64_t y = 0; y < size.height; ++y)
      regions.push_back({source.row(*first, y, z, block_bytes, row_bytes),
                         destination.row(*place, y, z, block_bytes, row_bytes)});
  list.commands.emplace_back([=, regions = std::move(regions)](Execution& execution) {
    use_texture_for_copy(execution, *texture, index, uploads, whole);
    execution.copy(regions);
  });
}

void copy_whole_texture(Gpu& gpu, List& list, ID3D12Resource* to, ID3D12Resource* from) {
  Resource* target = use_resource(gpu, list, to);
  Resource* source = use_resource(gpu, list, from);
  if (!target || !source ||
      !gpu.require(!source->shape.is_buffer(), "unmodelled", "CopyResource of a buffer is not modelled") ||
      !gpu.require(target != source && target->shape.subresources() == source->shape.subresources() &&
                       target->shape.extent_of(0) == source->shape.extent_of(0),
                   "usage", "{} and {} must be two textures of one shape", *source, *target))
    return;
  list.commands.emplace_back([=](Execution& execution) {
    for (uint32_t index = 0; index < source->shape.subresources(); ++index) {
      use_texture_for_copy(execution, *source, index, false, true);
      use_texture_for_copy(execution, *target, index, true, true);
      execution.copy({{{source, source->shape.range_of(index)}, {target, target->shape.range_of(index)}}});
    }
  });
}

}  // namespace pave::fake::d3d12
