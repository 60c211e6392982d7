#include "algorithms/packing.h"

#include "algorithms/arithmetic.h"
#include "support/property.h"

namespace pave::core {
namespace {

TEST(PackDown, MovesRangesOnlyDownAndOnlyToBytesThatWereFree) {
  test::property([](test::Dice& dice) {
    const uint64_t regions[] = {100 + dice.roll(200), 100 + dice.roll(200), 100 + dice.roll(200)};
    std::vector<std::vector<bool>> taken;
    std::vector<PackedRange> before;
    for (uint32_t region = 0; region < std::size(regions); ++region) {
      std::vector<bool>& bytes = taken.emplace_back(regions[region]);
      for (uint64_t end = 0; dice.more();) {
        const uint64_t alignment = uint64_t{1} << dice.roll(4);
        const uint64_t offset = round_up(end + dice.roll(30), alignment);
        end = offset + 1 + dice.roll(20);
        if (end > bytes.size()) break;
        before.push_back({{region, offset}, end - offset, alignment, dice.roll(5) != 0});
        for (uint64_t at = offset; at < end; ++at) bytes[at] = true;
      }
    }

    std::vector<PackedRange> after = before;
    RC_ASSERT(pack_down(Host(), regions, after).has_value());
    for (size_t i = 0; i < after.size(); ++i) {
      const auto [region, offset] = after[i].at;
      if (after[i].at == before[i].at) continue;
      const bool is_lower = after[i].at < before[i].at;
      RC_ASSERT(before[i].may_move && is_lower && offset % before[i].alignment == 0);
      RC_ASSERT(offset + before[i].size <= regions[region]);
      for (uint64_t at = offset; at < offset + before[i].size; ++at) {
        RC_ASSERT(!taken[region][at]);
        taken[region][at] = true;
      }
    }
  });
}

TEST(PackDown, GivesTheLowestHoleToTheLastRange) {
  const uint64_t regions[] = {32, 32};
  PackedRange ranges[] = {{{0, 8}, 8}, {{1, 0}, 16}, {{1, 24}, 8}};
  ASSERT_TRUE(pack_down(Host(), regions, ranges));
  EXPECT_TRUE((ranges[0].at == PackedRange::Position{0, 8}));
  EXPECT_TRUE((ranges[1].at == PackedRange::Position{0, 16}));
  EXPECT_TRUE((ranges[2].at == PackedRange::Position{0, 0}));
}

}  // namespace
}  // namespace pave::core
