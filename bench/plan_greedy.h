#pragma once

#include <pave/planner.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace pave::bench {

/// Greedy by size, as render graphs do it: the largest item first, each at the lowest offset that is free.
/// What is placed stays sorted by offset, so an item needs one scan, which stops at the first gap that it
/// fits. Alignments are powers of two. Returns the height.
inline uint64_t greedy_by_size(const PlanProblem& problem, std::span<uint64_t> offsets) {
  const auto items = problem.items;
  const size_t count = items.size();
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](uint32_t a, uint32_t b) {
    return items[a].size != items[b].size ? items[a].size > items[b].size : a < b;
  });
  std::vector<uint8_t> apart(problem.apart.empty() ? 0 : count * count);
  for (const auto [a, b] : problem.apart) apart[a * count + b] = apart[b * count + a] = 1;

  struct Placed {
    uint64_t offset, top, begin, end;
    uint32_t index;
  };
  std::vector<Placed> placed;
  placed.reserve(count);
  uint64_t height = 0;
  for (const uint32_t index : order) {
    const auto [size, alignment, begin, end] = items[index];
    uint64_t offset = 0;
    for (const Placed& other : placed) {
      if (other.offset >= offset + size) break;
      if ((other.begin < end && begin < other.end) || (!apart.empty() && apart[index * count + other.index]))
        offset = std::max(offset, (other.top + alignment - 1) & ~(alignment - 1));
    }
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Placed::offset),
                  {offset, offset + size, begin, end, index});
    offsets[index] = offset;
    height = std::max(height, offset + size);
  }
  return height;
}

}  // namespace pave::bench
