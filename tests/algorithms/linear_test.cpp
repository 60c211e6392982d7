#include <deque>

#include "algorithms/linear_fit.h"
#include "algorithms/ring_space.h"
#include "support/property.h"

namespace pave::core {
namespace {

/// Marks bytes, and fails if any is marked already.
void mark(std::vector<bool>& bytes, ByteRange range, bool taken) {
  RC_ASSERT(range.end() <= bytes.size());
  for (uint64_t at = range.offset; at < range.end(); ++at) {
    RC_ASSERT(bytes[at] != taken);
    bytes[at] = taken;
  }
}

TEST(RingSpace, NeverGivesOutAByteInFlightAndRefusesOnlyWhenShortOfRoom) {
  test::property([](test::Dice& dice) {
    RingSpace ring{Host()};
    std::vector<bool> bytes(1 + dice.roll(200));
    ring.reset(bytes.size());
    std::deque<std::pair<ByteRange, uint64_t>> taken;
    for (uint64_t frame = 1; dice.more(); frame += dice.roll(2)) {
      const uint64_t retired = frame - 1 - dice.roll(std::min<uint64_t>(frame, 6));
      ring.retire(retired);
      for (; !taken.empty() && taken.front().second <= retired; taken.pop_front())
        mark(bytes, taken.front().first, false);
      RC_ASSERT((ring.used() == 0) == taken.empty());

      const uint64_t least = 1 + dice.roll(60);
      const uint64_t most = least + dice.roll(20);
      RC_ASSERT(ring.prepare().has_value());
      if (const auto range = ring.take(least, most, frame)) {
        RC_ASSERT(range->size >= least && range->size <= most);
        mark(bytes, *range, true);
        taken.emplace_back(*range, frame);
      } else {
        // The free bytes are in at most two pieces.
        RC_ASSERT(bytes.size() - ring.used() < (taken.empty() ? least : 2 * least));
      }
    }
  });
}

TEST(LinearFit, NeverOverlapsAndIsWholeAgainWhenEmpty) {
  test::property([](test::Dice& dice) {
    LinearFit ranges{Host()};
    std::vector<std::vector<bool>> regions;
    for (uint32_t region = 0; region < 2; ++region)
      RC_ASSERT(ranges.add_region(regions.emplace_back(300).size(), region).has_value());
    std::vector<std::pair<LinearFit::Placement, uint64_t>> live;
    const auto release = [&](size_t index) {
      const auto [placed, size] = live[index];
      mark(regions[ranges.region_of(placed.node)], {placed.offset, size}, false);
      ranges.free(placed.node);
      live.erase(live.begin() + static_cast<ptrdiff_t>(index));
    };
    while (dice.more()) {
      RC_ASSERT(ranges.prepare().has_value());
      const uint64_t size = 1 + dice.roll(50);
      const uint64_t alignment = 1 + dice.roll(16);
      if (const auto placed = ranges.allocate(size, alignment)) {
        RC_ASSERT(placed->offset % alignment == 0u);
        mark(regions[placed->region], {placed->offset, size}, true);
        live.emplace_back(*placed, size);
      }
      while (!live.empty() && dice.more() && dice.roll(2) == 0)
        release(dice.roll(2) ? 0 : dice.roll(live.size()));
    }
    while (!live.empty()) release(0);
    RC_ASSERT(ranges.live_bytes() == 0u && ranges.prepare().has_value() &&
              ranges.allocate(300, 1).has_value());
  });
}

}  // namespace
}  // namespace pave::core
