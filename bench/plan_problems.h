#pragma once

// Seeded planning problems. They use none of the standard distributions, whose results differ between
// libraries.

#include <pave/planner.h>
#include <pave/units.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

namespace pave::bench {

struct Problem {
  [[nodiscard]] PlanProblem view() const { return {items, apart}; }

  std::vector<PlanItem> items;
  std::vector<PlanPair> apart;
};

/// Render targets at several resolutions, some multisampled and aligned to 4 MiB, and buffers aligned to 256
/// B. Most are read within a few passes, and some much later.
inline Problem render_graph(size_t resources, uint64_t seed) {
  std::mt19937_64 random(seed);
  const uint64_t passes = resources / 2;
  Problem problem;
  while (problem.items.size() < resources) {
    PlanItem item{.begin = random() % passes};
    const uint64_t reach = random() % 4 == 0 ? passes / 2 : 6;
    item.end = std::min(passes, item.begin + 1 + random() % reach);
    const uint64_t kind = random() % 10;
    if (kind < 3) {
      item.alignment = 256;
      item.size = uint64_t{256} << random() % 15;
      item.size += random() % item.size;
    } else {
      const uint64_t texel = uint64_t{1} << random() % 5;
      const uint64_t texels = uint64_t{2560} * 1440 >> 2 * (random() % 3);
      item.alignment = kind == 9 ? 4_MiB : 64_KiB;
      item.size = (texels * texel * (kind == 9 ? 4 : 1) + 64_KiB - 1) / 64_KiB * 64_KiB;
    }
    problem.items.push_back(item);
  }
  return problem;
}

/// The same, with a third of the resources on a compute queue that meets the other only three times a frame.
/// In between, nothing orders the resources of one queue against those of the other.
inline Problem async_graph(size_t resources, uint64_t seed) {
  Problem problem = render_graph(resources, seed);
  const uint64_t stretch = resources / 2 / 3 + 1;
  for (uint32_t a = 0; a < resources; a += 3) {
    for (uint32_t b = 0; b < resources; ++b) {
      const PlanItem& compute = problem.items[a];
      const PlanItem& graphics = problem.items[b];
      if (b % 3 != 0 && compute.begin / stretch <= (graphics.end - 1) / stretch &&
          graphics.begin / stretch <= (compute.end - 1) / stretch)
        problem.apart.push_back({a, b});
    }
  }
  return problem;
}

/// A long program's buffers: sizes from 256 B to 2 MiB and lifetimes up to `longest`, both about log-uniform.
inline Problem buffer_trace(size_t buffers, uint64_t longest, uint64_t seed) {
  std::mt19937_64 random(seed);
  Problem problem;
  while (problem.items.size() < buffers) {
    const uint64_t begin = random() % buffers;
    const uint64_t reach = std::max<uint64_t>(longest >> random() % 10, 1);
    const uint64_t units = uint64_t{1} << random() % 13;
    problem.items.push_back({(units + random() % units) * 256, 256, begin, begin + 1 + random() % reach});
  }
  return problem;
}

/// Boxes that are stacked, lowest gap first, until they fill a rectangle. So the bound can be reached, but
/// only with no waste at all.
inline Problem stacked_jigsaw(size_t times, std::mt19937_64& random) {
  constexpr uint64_t height = 1024;
  std::vector<uint64_t> skyline(times);
  Problem problem;
  for (auto gap = skyline.begin(); *gap < height; gap = std::ranges::min_element(skyline)) {
    const uint64_t level = *gap;
    const auto wall = std::find_if(gap, skyline.end(), [&](uint64_t other) { return other != level; });
    const auto width = static_cast<uint64_t>(wall - gap);
    const uint64_t length = random() % 3 == 0 ? width : 1 + random() % width;
    uint64_t top = std::min(height, level + 1 + random() % (16 + 1200 / (2 + length)));
    if (wall != skyline.end() && random() % 2 == 0) top = std::min(top, *wall);
    if (gap != skyline.begin() && random() % 2 == 0) top = std::min(top, gap[-1]);
    const auto begin = static_cast<uint64_t>(gap - skyline.begin());
    std::fill_n(gap, length, top);
    problem.items.push_back({(top - level) * 1_KiB, 1, begin, begin + length});
  }
  return problem;
}

/// The same, shuffled.
inline Problem jigsaw(size_t times, uint64_t seed) {
  std::mt19937_64 random(seed);
  Problem problem = stacked_jigsaw(times, random);
  for (size_t i = problem.items.size(); i > 1; --i)
    std::swap(problem.items[i - 1], problem.items[random() % i]);
  return problem;
}

/// The same with one box in 32 missing, which leaves some room at most times.
inline Problem gappy_jigsaw(size_t times, uint64_t seed) {
  Problem problem = jigsaw(times, seed);
  problem.items.resize(problem.items.size() - problem.items.size() / 32);
  return problem;
}

}  // namespace pave::bench
