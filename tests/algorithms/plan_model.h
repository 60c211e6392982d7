#pragma once

// Random planning problems, and slow, obviously right answers about them.

#include <pave/planner.h>

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

namespace pave::test::planning {

using Offsets = std::vector<uint64_t>;

struct Problem {
  operator PlanProblem() const { return {items, apart}; }

  std::vector<PlanItem> items;
  std::vector<PlanPair> apart;
};

/// Dice that never run out.
struct SeededDice {
  explicit SeededDice(uint64_t seed) : random(seed) {}
  uint64_t roll(uint64_t sides) { return random() % sides; }

  std::mt19937_64 random;
};

/// Of any style: tiny numbers or very unequal ones, odd alignments, and now and then no size or no lifetime.
Problem random_problem(auto& dice, uint64_t count, uint64_t pairs) {
  const bool is_unequal = dice.roll(2) == 1;
  const uint64_t unit = 1 + dice.roll(3);
  const uint64_t alignments = 1 + dice.roll(is_unequal ? 16 : 5);
  const uint64_t times = 2 + dice.roll(count + 1);
  const uint64_t longest = 3 + dice.roll(30);
  Problem problem;
  for (uint64_t i = 0; i < count; ++i) {
    PlanItem& item = problem.items.emplace_back();
    item.size = dice.roll(is_unequal ? uint64_t{16} << dice.roll(16) : 16);
    item.alignment = unit * (is_unequal ? uint64_t{1} << dice.roll(alignments) : 1 + dice.roll(alignments));
    item.begin = dice.roll(times);
    item.end = item.begin + dice.roll(longest);
  }
  for (uint64_t i = 0; count > 1 && i < pairs; ++i) {
    const uint64_t first = dice.roll(count);
    const uint64_t second = (first + 1 + dice.roll(count - 1)) % count;
    problem.apart.push_back({static_cast<uint32_t>(first), static_cast<uint32_t>(second)});
  }
  return problem;
}

inline Problem seeded_problem(uint64_t seed, uint64_t count, uint64_t pairs) {
  SeededDice dice(seed);
  return random_problem(dice, count, pairs);
}

inline bool live_together(const PlanItem& a, const PlanItem& b) {
  return std::max(a.begin, b.begin) < std::min(a.end, b.end);
}

/// Nothing, if the plan is not valid.
inline std::optional<uint64_t> checked_height(const Problem& problem, const Offsets& offsets) {
  const PlanItem* items = problem.items.data();
  const auto top = [&](size_t i) { return offsets[i] + items[i].size; };
  const auto overlap = [&](size_t a, size_t b) {
    return std::max(offsets[a], offsets[b]) < std::min(top(a), top(b));
  };
  uint64_t height = 0;
  for (size_t a = 0; a < offsets.size(); ++a) {
    if (offsets[a] % items[a].alignment != 0) return {};
    height = std::max(height, top(a));
    for (size_t b = 0; b < a; ++b) {
      if (live_together(items[a], items[b]) && overlap(a, b)) return {};
    }
  }
  for (const auto [a, b] : problem.apart) {
    if (overlap(a, b)) return {};
  }
  return height;
}

inline uint64_t most_live(const Problem& problem) {
  uint64_t most = 0;
  for (const PlanItem& starting : problem.items) {
    uint64_t live = 0;
    for (const PlanItem& item : problem.items)
      live += item.begin <= starting.begin && starting.begin < item.end ? item.size : 0;
    most = std::max(most, live);
  }
  return most;
}

/// Drops the items onto each other in every order. That of the best plan's offsets is among them.
inline uint64_t brute_force(const Problem& problem) {
  constexpr size_t most = 8;
  const auto& items = problem.items;
  bool paired[most][most] = {};
  for (const auto [a, b] : problem.apart) paired[a][b] = paired[b][a] = true;
  std::vector<size_t> order;
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].size != 0) order.push_back(i);
  }
  uint64_t best = UINT64_MAX;
  do {
    uint64_t tops[most] = {};
    for (const size_t i : order) {
      uint64_t floor = 0;
      for (const size_t other : order) {
        if (paired[i][other] || live_together(items[i], items[other])) floor = std::max(floor, tops[other]);
      }
      tops[i] = (floor + items[i].alignment - 1) / items[i].alignment * items[i].alignment + items[i].size;
    }
    best = std::min(best, std::ranges::max(tops));
  } while (std::ranges::next_permutation(order).found);
  return best;
}

}  // namespace pave::test::planning
