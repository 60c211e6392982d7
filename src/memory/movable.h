#pragma once

#include <pave/move.h>

#include <array>
#include <bit>
#include <cstring>

#include "memory/pool_ranges.h"
#include "memory/supplier.h"

namespace pave::core {

/// What it takes to place an allocation again. The back end's recipe for its object follows it in memory.
struct Movable {
  uint64_t serial = 0;
  Demand demand;
  /// Kept for it while its block is being emptied.
  std::optional<PoolRanges::Placement> place;
  size_t recipe_size = 0;

  template <class Recipe>
  [[nodiscard]] Recipe recipe() const {
    std::array<std::byte, sizeof(Recipe)> bytes;
    std::memcpy(bytes.data(), static_cast<const void*>(this + 1), bytes.size());
    return std::bit_cast<Recipe>(bytes);
  }
};

/// For a new lease that has a label. It does nothing for one that no move could help.
[[nodiscard]] Result<> make_movable(const Lease& lease, const Demand& demand,
                                    std::span<const std::byte> recipe);

/// The native side of a replacement. A slice of a shared buffer, or raw memory, has none.
struct Replacement {
  Object object;
  uint64_t address = 0;
  std::byte* data = nullptr;
};

/// Refuses a handle that is not the one on offer.
[[nodiscard]] Result<> check_offer(const Offer& offer, const Allocation& allocation);
/// Returns the offer's place as a lease that has the object, and all that made `old` movable. If it fails, it
/// destroys the object.
[[nodiscard]] Result<Lease> take_offer(Offer& offer, const Lease& old, const Replacement& replacement);

}  // namespace pave::core
