#pragma once

#include <array>

#include "algorithms/planner/bits.h"

namespace pave::core::planner {

/// That one box is under another. Flipping its lowest bit gives the opposite.
using Claim = uint32_t;

/// The sizes of the claims that hold must add up to something from `least` to `most`.
struct Balance {
  struct Term {
    Claim claim;
    int64_t size;

    friend bool operator==(const Term&, const Term&) = default;
  };
  /// With more, there are too many ways to try, and too many of them work for anything to follow.
  static constexpr size_t max_solved = 12;

  /// Calls `visit` with each set of terms that balances, as bits. Returns the steps that it took.
  template <class Visit>
  uint64_t solve(Visit visit) const {
    // Each total is one from the low terms and one from the high.
    constexpr size_t half = max_solved / 2;
    const size_t low_count = std::min(terms.size(), half);
    std::array<int64_t, 1 << half> lows, highs;
    const auto tabulate = [](std::span<const Term> some, std::span<int64_t> totals) {
      totals[0] = 0;
      for (size_t known = 1; const Term& term : some) {
        for (size_t i = 0; i < known; ++i) totals[known + i] = totals[i] + term.size;
        known *= 2;
      }
    };
    tabulate(terms.first(low_count), lows);
    tabulate(terms.subspan(low_count), highs);
    for (uint32_t high = 0; high < 1u << (terms.size() - low_count); ++high) {
      for (uint32_t low = 0; low < 1u << low_count; ++low) {
        if (static_cast<uint64_t>(lows[low] + highs[high] - least) <= static_cast<uint64_t>(most - least))
          visit(high << low_count | low);
      }
    }
    return 40 + (uint64_t{1} << terms.size()) / 2;
  }

  std::span<Term> terms;
  int64_t least;
  int64_t most;
};

}  // namespace pave::core::planner
