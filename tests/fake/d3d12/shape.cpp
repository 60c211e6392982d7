#include "fake/d3d12/shape.h"

#include <bit>
#include <cstring>

#include "d3d12/missing.h"

namespace pave::fake::d3d12 {
namespace {

constexpr UINT render_target = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
constexpr UINT depth_stencil = D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL;
constexpr UINT unordered_flag = D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
constexpr UINT simultaneous_access = D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS;

/// The least that the specification allows, so that nobody can count on more.
constexpr uint64_t tight_buffer_alignment = 8;

/// The one begins with the other.
D3D12_RESOURCE_DESC narrow(const D3D12_RESOURCE_DESC1& wide) {
  D3D12_RESOURCE_DESC desc;
  std::memcpy(&desc, &wide, sizeof desc);
  return desc;
}

UINT16 most_mips(const Shape& shape) {
  const D3D12_RESOURCE_DESC& desc = shape.desc;
  const UINT64 depth = shape.is_volume() ? desc.DepthOrArraySize : 1;
  return static_cast<UINT16>(std::bit_width(std::max<UINT64>({desc.Width, desc.Height, depth})));
}

bool is_for_depth(DXGI_FORMAT format) {
  return format == DXGI_FORMAT_D32_FLOAT || format == DXGI_FORMAT_R32_TYPELESS ||
         format == DXGI_FORMAT_D16_UNORM || format == DXGI_FORMAT_R16_TYPELESS;
}

std::string_view buffer_flaw(const Shape& shape) {
  const D3D12_RESOURCE_DESC& desc = shape.desc;
  if (desc.Width == 0 || desc.Width > UINT64_MAX / 2) return "its size is out of range";
  if (desc.Height != 1 || desc.DepthOrArraySize != 1 || desc.MipLevels != 1 ||
      desc.Format != DXGI_FORMAT_UNKNOWN || desc.SampleDesc.Count != 1 || desc.SampleDesc.Quality != 0 ||
      desc.Layout != D3D12_TEXTURE_LAYOUT_ROW_MAJOR)
    return "a buffer is one row, with no format";
  if (shape.has(render_target | depth_stencil | simultaneous_access))
    return "it has a flag that is for textures";
  return {};
}

std::string_view texture_flaw(const Shape& shape) {
  const D3D12_RESOURCE_DESC& desc = shape.desc;
  const bool is_line = desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE1D;
  const bool is_flat = desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE2D;
  const uint64_t side =
      shape.is_volume() ? D3D12_REQ_TEXTURE3D_U_V_OR_W_DIMENSION : D3D12_REQ_TEXTURE2D_U_OR_V_DIMENSION;
  if (!is_line && !is_flat && !shape.is_volume()) return "it has no dimension";
  if (shape.format.bytes == 0) return "its format is not supported";
  if (!fits(0, desc.Width, side) || !fits(0, desc.Height, is_line ? 1 : side) ||
      !fits(0, desc.DepthOrArraySize, D3D12_REQ_TEXTURE2D_ARRAY_AXIS_DIMENSION))
    return "its size is out of range";
  if (desc.Width % shape.format.block != 0 || desc.Height % shape.format.block != 0)
    return "its top mip is not whole blocks";
  if (desc.MipLevels > most_mips(shape)) return "it has too many mips";
  if (desc.Layout != D3D12_TEXTURE_LAYOUT_UNKNOWN &&
      desc.Layout != D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE)
    return "its layout is not supported";
  if (!std::has_single_bit(desc.SampleDesc.Count) || desc.SampleDesc.Count > 8)
    return "its sample count is not supported";
  if (shape.is_multisampled() &&
      (!is_flat || desc.MipLevels != 1 || !shape.is_target() || shape.has(unordered_flag)))
    return "only a 2D target with one mip and no unordered access can be multisampled";
  if (shape.has(depth_stencil) &&
      (shape.has(render_target | unordered_flag | simultaneous_access) || shape.is_volume() ||
       (shape.format.planes == 1 && !is_for_depth(desc.Format))))
    return "it cannot be a depth-stencil";
  if (shape.has(render_target) && (shape.format.block > 1 || shape.format.planes > 1))
    return "its format cannot be rendered to";
  if (shape.has(D3D12_RESOURCE_FLAG_RAYTRACING_ACCELERATION_STRUCTURE))
    return "it has a flag that is for buffers";
  return {};
}

/// Of a mip, over all samples.
uint64_t blocks_in(const Shape& shape, uint32_t mip) {
  const Extent extent = shape.extent_of(mip);
  return extent.width * extent.height * extent.depth * shape.desc.SampleDesc.Count;
}

uint64_t usual_alignment(const Shape& shape) {
  return shape.is_multisampled() ? multisampled_alignment : default_alignment;
}

uint64_t smallest_alignment(const Shape& shape, const Profile& profile) {
  if (shape.is_buffer()) return shape.is_tight() ? tight_buffer_alignment : default_alignment;
  const uint64_t usual = usual_alignment(shape);
  if (shape.desc.Layout != D3D12_TEXTURE_LAYOUT_UNKNOWN || shape.range_of(0).size() > usual) return usual;
  if (shape.is_multisampled()) return profile.small_multisampled_alignment ? default_alignment : usual;
  return shape.is_target() ? usual : D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT;
}

}  // namespace

Shape::Shape(const D3D12_RESOURCE_DESC& given)
    : desc(given), format(find_format(given.Format).value_or(Format{})) {
  std::memcpy(&flags, &given.Flags, sizeof flags);
  if (desc.MipLevels == 0 && !is_buffer()) desc.MipLevels = most_mips(*this);
}

Shape::Shape(const D3D12_RESOURCE_DESC1& given) : Shape(narrow(given)) {}

bool Shape::is_target() const { return has(render_target | depth_stencil); }
bool Shape::is_tight() const { return has(pave::d3d12::tight_alignment_flag); }
std::string_view Shape::flaw() const { return is_buffer() ? buffer_flaw(*this) : texture_flaw(*this); }

Extent Shape::extent_of(uint32_t index) const {
  const auto blocks = [mip = index % desc.MipLevels](uint64_t texels, uint64_t block) {
    return round_up(std::max<uint64_t>(texels >> mip, 1), block) / block;
  };
  return {blocks(desc.Width, format.block), blocks(desc.Height, format.block),
          is_volume() ? blocks(desc.DepthOrArraySize, 1) : 1};
}

Range Shape::range_of(uint32_t index) const {
  const uint32_t mip = index % desc.MipLevels;
  const uint32_t layer = index / desc.MipLevels % layers();
  const uint32_t plane = plane_of(index);
  uint64_t per_layer = 0;
  uint64_t before = 0;
  for (uint32_t other = 0; other < desc.MipLevels; ++other) {
    if (other == mip) before = per_layer;
    per_layer += blocks_in(*this, other);
  }
  const uint64_t begin =
      per_layer * layers() * plane * format.bytes + (per_layer * layer + before) * format.block_bytes(plane);
  return {begin, begin + blocks_in(*this, mip) * format.block_bytes(plane)};
}

D3D12_RESOURCE_ALLOCATION_INFO Shape::needs(const Profile& profile, bool has_castable_formats) const {
  const uint64_t usual = usual_alignment(*this);
  const uint64_t smallest = smallest_alignment(*this, profile);
  if (desc.Alignment != 0 && desc.Alignment != usual && desc.Alignment != smallest)
    return {UINT64_MAX, usual};
  const uint64_t alignment = is_tight() || desc.Alignment == smallest ? smallest : usual;
  const uint64_t bytes = is_buffer() ? desc.Width : range_of(subresources() - 1).end;
  // Where the query can be told of castable formats, they cost room, so that leaving them out shows.
  const uint64_t extra = has_castable_formats && profile.device_version >= 12 ? alignment : 0;
  return {round_up(bytes, alignment) + extra, alignment};
}

}  // namespace pave::fake::d3d12
