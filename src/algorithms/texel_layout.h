#pragma once

#include <algorithm>
#include <cstdint>

#include "algorithms/arithmetic.h"

namespace pave::core {

/// A box of texels in some layers of one mip.
struct TexelBox {
  uint32_t mip = 0;
  uint32_t layer = 0, layers = 1;
  uint32_t x = 0, y = 0, z = 0;
  uint32_t width = 0, height = 0, depth = 0;
};

/// Tightly packed texels on the host, and how to cut them into pieces that one copy can move.
struct TexelLayout {
  struct Piece {
    TexelBox box;
    uint64_t size;
  };

  uint32_t block_width = 1, block_height = 1, block_bytes = 1;
  /// The part of the first mip. Each further mip is half of the one before.
  TexelBox first;
  uint32_t mip_count = 1;

  [[nodiscard]] TexelBox mip(uint32_t index) const {
    TexelBox box = first;
    box.mip += index;
    for (uint32_t* side : {&box.width, &box.height, &box.depth}) *side = std::max(*side >> index, 1u);
    return box;
  }
  [[nodiscard]] uint64_t row_size(const TexelBox& box) const {
    return divide_up(box.width, block_width) * block_bytes;
  }
  [[nodiscard]] uint64_t plane_size(const TexelBox& box) const {
    return saturating_multiply(row_size(box), divide_up(box.height, block_height));
  }
  [[nodiscard]] uint64_t size(const TexelBox& box) const {
    return saturating_multiply(plane_size(box), uint64_t{box.depth} * box.layers);
  }

  [[nodiscard]] uint64_t size() const {
    uint64_t total = 0;
    for (uint32_t index = 0; index < mip_count; ++index) total = saturating_add(total, size(mip(index)));
    return total;
  }

  /// The piece that starts at `offset`, where the one before ended: whole planes if one fits in `most` bytes,
  /// and else rows, at least one. A plane is a layer, or a slice of a volume.
  [[nodiscard]] Piece piece(uint64_t offset, uint64_t most) const {
    uint32_t index = 0;
    while (offset >= size(mip(index))) offset -= size(mip(index++));
    const TexelBox all = mip(index);
    const uint64_t plane = plane_size(all);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the mip has more than `offset` bytes.
    const auto first_plane = static_cast<uint32_t>(offset / plane);
    const bool is_volume = all.depth > 1;

    TexelBox box = all;
    (is_volume ? box.z : box.layer) += first_plane;
    uint32_t& planes = is_volume ? box.depth : box.layers;
    if (offset % plane == 0 && plane <= most) {
      planes = static_cast<uint32_t>(std::min<uint64_t>(planes - first_plane, most / plane));
    } else {
      planes = 1;
      const uint64_t done = offset % plane / row_size(all) * block_height;
      box.y += static_cast<uint32_t>(done);
      box.height = static_cast<uint32_t>(
          std::min(all.height - done, std::max<uint64_t>(most / row_size(all), 1) * block_height));
    }
    return {box, size(box)};
  }
};

}  // namespace pave::core
