#include "algorithms/range_cache.h"

#include <gtest/gtest.h>
#include <pave/units.h>

#include <map>
#include <random>

#include "memory/pool_ranges.h"

namespace pave::core {
namespace {

TEST(RangeCache, AClassIsAtMostASixteenthLargerAndIsItsOwnClass) {
  for (uint64_t size = 1; size <= RangeCache::largest_size; size += 1 + size / 1000) {
    const uint64_t rounded = RangeCache::class_size(size);
    ASSERT_GE(rounded, size);
    ASSERT_LT(rounded - size, std::max<uint64_t>(size / 16, 16));
    ASSERT_EQ(RangeCache::class_size(rounded), rounded);
  }
}

TEST(RangeCache, KeepsNothingUntilItIsPreparedAndSized) {
  const auto never = [](RangeCache::Range, uint64_t) { ADD_FAILURE(); };
  RangeCache cache{Host()};
  cache.resize(1_GiB, never);
  EXPECT_FALSE(cache.offer({}, 256));
  cache.prepare().value();
  EXPECT_FALSE(cache.offer({}, 256));
  cache.resize(1_GiB, never);
  EXPECT_TRUE(cache.offer({}, 256));
  EXPECT_FALSE(cache.offer({}, 257)) << "that is no class's size";
  EXPECT_FALSE(cache.offer({}, 2 * RangeCache::largest_size));
}

TEST(RangeCache, GivesBackEachRangeOnceAndKeepsAtMostASixthOfWhatIsLive) {
  std::mt19937_64 random(1);
  RangeCache cache{Host()};
  cache.prepare().value();
  std::map<uint32_t, uint64_t> kept;  // the size of each node
  uint64_t bytes = 0;
  uint64_t live = 0;
  uint64_t hits = 0;
  const auto release = [&](RangeCache::Range range, uint64_t size) {
    ASSERT_EQ(kept.at(range.node), size);
    kept.erase(range.node);
    bytes -= size;
  };
  for (uint32_t node = 0; node < 100'000; ++node) {
    if (node % 10'000 == 0) cache.resize(live = 1_MiB << random() % 13, release);
    const uint64_t size = 1 + random() % (RangeCache::largest_size >> random() % 12);
    const uint64_t alignment = uint64_t{16} << random() % 2;
    if (random() % 3 != 0) {
      const uint64_t whole = RangeCache::class_size(size);
      if (cache.offer({node * 16, node, 0}, whole)) bytes += kept[node] = whole;
    } else if (const RangeCache::Range* range = cache.serves(size) ? cache.take(size, alignment) : nullptr) {
      ASSERT_EQ(range->offset % alignment, 0u);
      release(*range, RangeCache::class_size(size));
      ++hits;
    }
    ASSERT_EQ(cache.bytes(), bytes);
    ASSERT_LE(bytes, live / 6);
  }
  EXPECT_GT(hits, 5'000u);
  cache.clear(release);
  EXPECT_TRUE(kept.empty());
}

TEST(RangeCache, ShrinksInStepWithAPoolThatEmpties) {
  std::mt19937_64 random(1);
  PoolRanges ranges(Host(), 2_GiB);
  ranges.add_region(2_GiB, 0).value();
  std::vector<std::pair<PoolRanges::Placement, uint64_t>> live(10'000);
  for (auto& [place, size] : live) {
    size = RangeCache::class_size(1 + random() % (256_KiB >> random() % 10));
    place = ranges.allocate(size, 16, Spot::best).value().value();
  }
  live.emplace_back(ranges.allocate(1_GiB, 16, Spot::best).value().value(), 1_GiB);
  uint64_t most_kept = 0;
  for (const auto& [place, size] : live) {
    ranges.free(place, size);
    ASSERT_LE(ranges.cache().bytes(), ranges.used_bytes() / 5);
    most_kept = std::max(most_kept, ranges.cache().bytes());
  }
  EXPECT_GT(most_kept, 10_MiB);
}

}  // namespace
}  // namespace pave::core
