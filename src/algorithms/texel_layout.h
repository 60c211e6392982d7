#pragma once

#include <pave/result.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "algorithms/arithmetic.h"

namespace pave::core {

/// The unit in which texels are copied. `bytes` is 0 for a format that transfers do not know.
struct TexelBlock {
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t bytes = 0;
};

/// A box of texels in some layers of one mip.
struct TexelBox {
  uint32_t mip = 0;
  uint32_t layer = 0, layers = 1;
  uint32_t x = 0, y = 0, z = 0;
  uint32_t width = 0, height = 0, depth = 0;
};

/// Some mips and layers of an image, where a count of `UINT32_MAX` is all the rest.
struct TexelSelection {
  uint32_t first_mip, mip_count;
  uint32_t first_layer, layer_count;
  /// Only its position and extent are read.
  std::optional<TexelBox> box;
};

/// Texels that are tightly packed on the host and perhaps padded in staging memory, and how to cut them into
/// pieces that are staged one at a time. A plane is a layer, or a slice of a volume.
struct TexelLayout {
  TexelBlock block;
  /// The part of the first mip. Each further mip is half of the one before.
  TexelBox first;
  uint32_t mip_count = 1;

  /// Of each row and each layer in staging memory.
  uint32_t row_alignment = 1;
  uint32_t layer_alignment = 1;
  /// Whether a layer or a volume must be copied in one piece.
  bool is_indivisible = false;

  /// Narrows the layout of a whole image.
  [[nodiscard]] Result<TexelLayout> select(const TexelSelection& selection) const;

  [[nodiscard]] TexelBox mip(uint32_t index) const;
  [[nodiscard]] uint64_t row_count(const TexelBox& box) const { return divide_up(box.height, block.height); }

  // On the host.
  [[nodiscard]] uint64_t row_size(const TexelBox& box) const {
    return divide_up(box.width, block.width) * block.bytes;
  }
  [[nodiscard]] uint64_t plane_size(const TexelBox& box) const {
    return saturating_multiply(row_size(box), row_count(box));
  }
  [[nodiscard]] uint64_t size(const TexelBox& box) const {
    return saturating_multiply(plane_size(box), uint64_t{box.depth} * box.layers);
  }
  [[nodiscard]] uint64_t size() const;

  // In staging memory.
  [[nodiscard]] uint64_t row_pitch(const TexelBox& box) const {
    return round_up(row_size(box), row_alignment);
  }
  [[nodiscard]] uint64_t layer_pitch(const TexelBox& box) const {
    return round_up(row_pitch(box) * row_count(box) * box.depth, layer_alignment);
  }
  [[nodiscard]] uint64_t staged_size(const TexelBox& box) const { return layer_pitch(box) * box.layers; }

  /// The piece that starts at `offset`, where the one before ended, and takes up to `most` bytes on the host
  /// and `most_staged` in staging memory: whole planes if one fits, and else rows. It is never empty.
  [[nodiscard]] TexelBox piece(uint64_t offset, uint64_t most, uint64_t most_staged) const;

  /// Calls `copy(host_offset, staged_offset, size)` for each run of a piece's bytes.
  template <class Copy>
  void for_each_run(const TexelBox& box, Copy copy) const {
    if (staged_size(box) == size(box)) return copy(0, 0, size(box));
    const uint64_t rows = row_count(box) * box.depth;
    const uint64_t bytes = row_size(box);
    const uint64_t pitch = row_pitch(box);
    for (uint64_t layer = 0; layer < box.layers; ++layer) {
      const uint64_t staged = layer * layer_pitch(box);
      for (uint64_t row = 0; row < rows; ++row)
        copy((layer * rows + row) * bytes, staged + row * pitch, bytes);
    }
  }
};

}  // namespace pave::core
