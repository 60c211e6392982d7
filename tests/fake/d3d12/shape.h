// What follows from a resource's desc: whether it is valid, its subresources, and the memory that it needs.

#pragma once

#include <string_view>

#include "fake/common/interval_map.h"
#include "fake/d3d12/formats.h"
#include "fake/d3d12/profile.h"

namespace pave::fake::d3d12 {

constexpr uint64_t tile_size = D3D12_TILED_RESOURCE_TILE_SIZE_IN_BYTES;
constexpr uint64_t default_alignment = D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT;
constexpr uint64_t multisampled_alignment = D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT;

/// In texel blocks.
struct Extent {
  uint64_t width = 0;
  uint64_t height = 0;
  uint64_t depth = 0;

  bool operator==(const Extent&) const = default;
};

/// A desc. In memory, a texture is its subresources in the order of their indices, each tightly packed.
struct Shape {
  Shape() = default;
  explicit Shape(const D3D12_RESOURCE_DESC& given);
  explicit Shape(const D3D12_RESOURCE_DESC1& given);

  [[nodiscard]] bool is_buffer() const { return desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER; }
  [[nodiscard]] bool is_volume() const { return desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D; }
  [[nodiscard]] bool is_multisampled() const { return desc.SampleDesc.Count > 1; }
  [[nodiscard]] bool has(UINT any_flag) const { return (flags & any_flag) != 0; }
  /// A render target or a depth-stencil.
  [[nodiscard]] bool is_target() const;
  [[nodiscard]] bool is_tight() const;

  /// Why a device rejects it, its alignment apart. Empty if it does not; only then do the rest apply.
  [[nodiscard]] std::string_view flaw() const;

  [[nodiscard]] uint32_t layers() const { return is_volume() ? 1 : desc.DepthOrArraySize; }
  [[nodiscard]] uint32_t subresources() const { return desc.MipLevels * layers() * format.planes; }
  [[nodiscard]] uint32_t index(uint32_t mip, uint32_t layer, uint32_t plane) const {
    return mip + desc.MipLevels * (layer + layers() * plane);
  }
  [[nodiscard]] uint32_t plane_of(uint32_t index) const { return index / (desc.MipLevels * layers()); }
  [[nodiscard]] Extent extent_of(uint32_t index) const;
  [[nodiscard]] Range range_of(uint32_t index) const;

  /// The size is `UINT64_MAX` if the desc asks for an alignment that it cannot have.
  [[nodiscard]] D3D12_RESOURCE_ALLOCATION_INFO needs(const Profile& profile, bool has_castable_formats) const;

  /// With a mip count of 0 resolved.
  D3D12_RESOURCE_DESC desc{};
  /// As a number, since the headers' enum may have no room for the newest.
  UINT flags = 0;
  Format format;
};

}  // namespace pave::fake::d3d12
