#include "algorithms/lowest_fit.h"

#include <map>

#include "algorithms/arithmetic.h"
#include "support/property.h"

namespace pave::core {
namespace {

/// The ranges of each region in a sorted map, searched from the bottom every time.
struct Model {
  struct Region {
    uint64_t size;
    std::map<uint64_t, uint64_t> taken;
  };
  struct Fit {
    LowestFit::Extent extent;
    int misaligned_before;
  };

  std::vector<Fit> fits(uint64_t size, uint64_t alignment) const {
    std::vector<Fit> all;
    int misaligned = 0;
    for (auto [index, region] : regions) {
      region.taken[region.size] = 0;
      uint64_t begin = 0;
      for (const auto& [end, taken] : region.taken) {
        const uint64_t offset = round_up(begin, alignment);
        if (offset <= end && size <= end - offset) {
          all.push_back({{index, offset, size}, misaligned});
        } else {
          misaligned += size <= end - begin;
        }
        begin = end + taken;
      }
    }
    return all;
  }

  std::map<uint32_t, Region> regions;
};

TEST(LowestFit, TakesTheLowestHoleAndRefusesOnlyWhenNoneFits) {
  test::property([](test::Dice& dice) {
    LowestFit ranges{Host()};
    Model model;
    std::vector<LowestFit::Id> live;
    const uint64_t scale = dice.roll(4) == 0 ? UINT64_MAX / 3000 : 1;
    const bool any_alignment = dice.roll(3) == 0;
    const auto release = [&](LowestFit::Id id) {
      model.regions.at(ranges.extent(id).region).taken.erase(ranges.extent(id).offset);
      ranges.free(id);
    };

    for (uint64_t frame = 1; dice.more(); frame += dice.roll(2)) {
      RC_ASSERT(ranges.prepare().has_value());
      const uint64_t action = dice.roll(20);
      const auto region = static_cast<uint32_t>(dice.roll(3));
      if (!model.regions.contains(region)) {
        ranges.add_region(region, (model.regions[region] = {(1 + dice.roll(3000)) * scale, {}}).size);
      } else if (action == 0 && model.regions[region].taken.empty()) {
        ranges.remove_region(region);
        model.regions.erase(region);
      } else if (action == 1) {
        while (const LowestFit::Id id = ranges.next_retired(frame - 1)) release(id);
      } else if (action < 9 && !live.empty()) {
        std::swap(live[dice.roll(live.size())], live.back());
        const uint32_t stamp = ranges.stamp(live.back());
        RC_ASSERT(ranges.is_live(live.back(), stamp));
        action % 2 ? release(live.back()) : ranges.free_after(live.back(), frame);
        RC_ASSERT(!ranges.is_live(live.back(), stamp));
        live.pop_back();
      } else {
        const uint64_t alignments[] = {1, 1, 12, 16, 64, 100 * scale, UINT64_MAX};
        const uint64_t size = (1 + dice.roll(dice.roll(2) ? 20 : 200)) * scale;
        const uint64_t alignment =
            any_alignment ? 1 + dice.roll(100) : alignments[dice.roll(std::size(alignments))];
        const std::vector<Model::Fit> fits = model.fits(size, alignment);
        const LowestFit::Id id = ranges.allocate(size, alignment);
        RC_ASSERT((id == LowestFit::none) == fits.empty());
        if (fits.empty()) continue;
        const LowestFit::Extent got = ranges.extent(id);
        const auto match = std::ranges::find_if(fits, [&](const Model::Fit& fit) {
          return fit.extent.region == got.region && fit.extent.offset == got.offset;
        });
        RC_ASSERT(match != fits.end() && got.size == size);
        RC_ASSERT(match == fits.begin() || (any_alignment && fits.front().misaligned_before >= 8));
        model.regions[got.region].taken[got.offset] = size;
        live.push_back(id);
      }
      if (const uint64_t largest = ranges.largest_hole()) RC_ASSERT(!model.fits(largest, 1).empty());
      RC_ASSERT(model.fits(ranges.largest_hole() + 1, 1).empty());
    }
  });
}

TEST(LowestFit, FindsAFitBehindAnyNumberOfMisalignedHoles) {
  LowestFit ranges{Host()};
  ranges.prepare().value();
  ranges.add_region(0, 30'000 * uint64_t{256} + 64);
  for (uint64_t i = 0; i <= 30'000; ++i) {
    ranges.prepare().value();
    const LowestFit::Id id = ranges.allocate(64, 256);
    ASSERT_NE(id, LowestFit::none);
    ASSERT_EQ(ranges.extent(id).offset, i * 256);
  }
  EXPECT_EQ(ranges.trailing_hole(), 0u);
}

}  // namespace
}  // namespace pave::core
