// The texture formats that the fake knows.

#pragma once

#include <pave/d3d12/native.h>

#include <cstdint>
#include <optional>

namespace pave::fake::d3d12 {

/// How a copy packs the texels of a format.
struct Format {
  /// Shared by all the formats that a copy does not tell apart.
  DXGI_FORMAT family = DXGI_FORMAT_UNKNOWN;
  /// Of a block in the first plane.
  uint32_t bytes = 0;
  /// The texels along each side of a block.
  uint32_t block = 1;
  /// The second is the stencil.
  uint32_t planes = 1;

  [[nodiscard]] uint32_t block_bytes(uint32_t plane) const { return plane == 0 ? bytes : 1; }
  /// The family of a footprint for this plane.
  [[nodiscard]] DXGI_FORMAT copy_family(uint32_t plane) const;
};

std::optional<Format> find_format(DXGI_FORMAT format);

}  // namespace pave::fake::d3d12
