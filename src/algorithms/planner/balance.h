#pragma once

#include <array>
#include <utility>

#include "algorithms/arithmetic.h"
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
  /// With more terms there are too many ways to try, and too many of them work for anything to follow.
  static constexpr size_t max_solved = 14;
  /// Of a model, for the sums to fit.
  static constexpr uint64_t max_peak = INT64_MAX / 4;

  [[nodiscard]] bool is_exact() const { return least == most; }

  /// Calls `visit` with each set of terms that balances, as bits. Returns the steps that it took.
  template <class Visit>
  uint64_t solve(Visit visit) const {
    // Each total is one from the low terms and one from the high.
    const size_t low_count = terms.size() < half ? terms.size() : (terms.size() + 1) / 2;
    Totals low_totals, high_totals;
    const std::span<const int64_t> lows = tabulate(terms.first(low_count), low_totals);
    const std::span<const int64_t> highs = tabulate(terms.subspan(low_count), high_totals);
    uint64_t steps = 40;
    const auto try_pair = [&](uint32_t low, uint32_t high) {
      if (static_cast<uint64_t>(lows[low] + highs[high] - least) > static_cast<uint64_t>(most - least))
        return;
      visit(high << low_count | low);
      steps += terms.size();
    };
    if (!is_exact() || highs.size() == 1) {
      for (uint32_t high = 0; high < highs.size(); ++high) {
        for (uint32_t low = 0; low < lows.size(); ++low) try_pair(low, high);
      }
      return steps + lows.size() * highs.size() / 2;
    }

    // Only one low total will do, so they are listed by a hash. A link is an index plus 1.
    const auto hash = [](int64_t total) { return hash_to_bits(static_cast<uint64_t>(total), 9); };
    std::array<uint8_t, 1 << 9> firsts{};
    std::array<uint8_t, 1 << half> nexts;
    for (uint32_t low = 0; low < lows.size(); ++low)
      nexts[low] = std::exchange(firsts[hash(lows[low])], static_cast<uint8_t>(low + 1));
    for (uint32_t high = 0; high < highs.size(); ++high) {
      for (uint32_t link = firsts[hash(least - highs[high])]; link != 0; link = nexts[link - 1])
        try_pair(link - 1, high);
    }
    return steps + 6 * lows.size();
  }

  /// For terms whose sizes add up to 0: gives each the first that no set which adds up to 0 parts it from.
  /// Returns the steps.
  uint64_t find_kin(std::span<uint32_t> kin) const {
    // What a solution leaves over is one too, so those without the last term tell all.
    uint32_t parted[max_solved] = {};
    const uint64_t steps = Balance{terms.first(terms.size() - 1), 0, 0}.solve([&](uint32_t holding) {
      for (size_t term = 0; term < terms.size(); ++term)
        parted[term] |= holding ^ (0 - (holding >> term & 1));
    });
    for (size_t term = 0; term < terms.size(); ++term)
      kin[term] = static_cast<uint32_t>(std::countr_one(parted[term]));
    return steps;
  }

  std::span<Term> terms;
  int64_t least;
  int64_t most;

 private:
  static constexpr size_t half = max_solved / 2;
  using Totals = std::array<int64_t, 1 << half>;

  /// The total of each set of these terms.
  static std::span<const int64_t> tabulate(std::span<const Term> some, Totals& totals) {
    totals[0] = 0;
    size_t known = 1;
    for (const Term& term : some) {
      for (size_t i = 0; i < known; ++i) totals[known + i] = totals[i] + term.size;
      known *= 2;
    }
    return {totals.data(), known};
  }
};

}  // namespace pave::core::planner
