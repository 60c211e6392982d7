#pragma once

#include <cstdint>
#include <span>

#include "algorithms/host.h"

namespace pave::core {

struct PackedRange {
  struct Position {
    uint32_t region = 0;
    uint64_t offset = 0;

    friend auto operator<=>(const Position&, const Position&) = default;
  };

  Position at;
  uint64_t size = 0;
  uint64_t alignment = 1;
  bool may_move = true;
};

/// Moves each range, from the last back, to the lowest hole before it that holds it; a lower region counts as
/// lower. No range goes where another was, so the moves can be made in any order, or only some of them.
///
/// The ranges are in order of position, and lie in regions of the given sizes. O(n log n).
[[nodiscard]] Result<> pack_down(const Host& host, std::span<const uint64_t> regions,
                                 std::span<PackedRange> ranges);

}  // namespace pave::core
