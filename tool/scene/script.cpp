#include "scene/script.h"

#include <algorithm>
#include <deque>
#include <random>

namespace pave::tool {
namespace {

constexpr uint32_t streaming_frames = 100;
constexpr uint32_t peak_frames = 20;
constexpr uint32_t calm_frames = 150;
constexpr uint32_t stragglers = 4;
constexpr uint32_t smallest = 64;
constexpr uint32_t largest = 2048;

/// How many of `total` belong to the first `done` of `parts`.
uint32_t share(uint32_t total, uint32_t done, uint32_t parts) {
  return static_cast<uint32_t>(uint64_t{total} * std::min(done, parts) / parts);
}

}  // namespace

Script::Script(const SceneOptions& options) {
  const uint32_t base_count = options.instances > options.base ? options.base : (options.instances + 1) / 2;
  const uint32_t district_count = options.instances - base_count;
  const uint32_t replaced = std::max(base_count / 100, 1u);
  std::mt19937_64 random(options.seed);
  std::deque<uint32_t> base;
  std::vector<uint32_t> district;

  const auto next_id = [&] { return static_cast<uint32_t>(sizes.size()); };
  const auto arrive = [&](auto& group) {
    group.push_back(next_id());
    sizes.push_back(smallest +
                    alignment * static_cast<uint32_t>(random() % ((largest - smallest) / alignment + 1)));
  };
  const auto straggles = [&](uint32_t place) {
    for (uint32_t i = 0; i < stragglers; ++i) {
      if (place == share(district_count, 2 * i + 1, 2 * stragglers)) return true;
    }
    return false;
  };

  while (base.size() < base_count) arrive(base);
  frames.push_back({.end_arriving = base_count});

  constexpr uint32_t peak_end = streaming_frames + peak_frames;
  constexpr uint32_t last = peak_end + streaming_frames + calm_frames;
  peak_frame = peak_end;
  uint32_t gone = 0;
  for (uint32_t number = 1; number <= last; ++number) {
    Frame frame{.first_arriving = next_id(), .checks = number == peak_end || number == last};
    frame.leaving.assign(base.begin(), base.begin() + replaced);
    base.erase(base.begin(), base.begin() + replaced);
    for (; number > peak_end && gone < share(district_count, number - peak_end, streaming_frames); ++gone) {
      if (!straggles(gone)) frame.leaving.push_back(district[gone]);
    }

    // The new base instances are spread evenly among the district's.
    const auto before = static_cast<uint32_t>(district.size());
    const uint32_t arriving = share(district_count, number, streaming_frames) - before;
    for (uint32_t i = 1; i <= replaced; ++i) {
      arrive(base);
      while (district.size() < before + share(arriving, i, replaced)) arrive(district);
    }
    frame.end_arriving = next_id();
    frames.push_back(std::move(frame));
  }
}

}  // namespace pave::tool
