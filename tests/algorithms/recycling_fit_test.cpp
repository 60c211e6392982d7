#include "algorithms/recycling_fit.h"

#include <map>
#include <random>

#include "support/results.h"

namespace pave::core {
namespace {

struct Live {
  RecyclingFit::Placement placed;
  uint64_t size;
};

/// Keeps a fit beside a sorted map of its ranges.
class Checked {
 public:
  explicit Checked(uint64_t capacity) : fit(Host(), capacity), capacity_(capacity) { fit.open().value(); }

  bool allocate(uint64_t size, uint64_t alignment) {
    auto placed = fit.try_reuse(size, alignment);
    reused += placed.has_value();
    if (!placed) placed = fit.try_split(size, alignment);
    if (!placed) {
      const auto slow = fit.allocate(size, alignment);
      if (!slow) return false;
      placed = *slow;
    }
    const auto [at, is_new] = ends_.emplace(placed->offset, placed->offset + size);
    EXPECT_TRUE(is_new && placed->offset % alignment == 0);
    EXPECT_LE(at->second, std::next(at) == ends_.end() ? capacity_ : std::next(at)->first);
    if (at != ends_.begin()) EXPECT_LE(std::prev(at)->second, at->first);
    live.push_back({*placed, size});
    return true;
  }

  void free(size_t index) {
    std::swap(live[index], live.back());
    const auto [placed, size] = live.back();
    ASSERT_TRUE(fit.is_live(placed.handle));
    ASSERT_EQ(fit.fit().bounds(placed.handle), (ByteRange{placed.offset, size}));
    fit.free(placed.handle, {placed.offset, size});
    ASSERT_FALSE(fit.is_live(placed.handle));
    ends_.erase(placed.offset);
    live.pop_back();
  }

  uint64_t largest_hole() const {
    uint64_t largest = 0;
    uint64_t begin = 0;
    for (const auto& [offset, end] : ends_) largest = std::max(largest, offset - std::exchange(begin, end));
    return std::max(largest, capacity_ - begin);
  }

  RecyclingFit fit;
  std::vector<Live> live;
  uint64_t reused = 0;

 private:
  uint64_t capacity_;
  std::map<uint64_t, uint64_t> ends_;
};

TEST(RecyclingFit, ReusesRangesWithoutOverlapAndStillRefusesOnlyWhatCannotFit) {
  for (uint64_t seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    std::mt19937_64 random(seed);
    const uint64_t capacity = 4_MiB + random() % 1000;
    Checked ranges(capacity);
    for (uint64_t step = 0; step < 12'000; ++step) {
      // Finer alignments turn up as the run goes on.
      const uint64_t alignments[] = {64, 256, 96, 16, 1};
      if (ranges.live.size() > 700) ranges.free(random() % ranges.live.size());
      ASSERT_TRUE(ranges.allocate(1 + random() % 500, alignments[random() % (2 + step / 3000)]));
      if (step % 4000 != 3999) continue;
      const uint64_t room = ranges.largest_hole();
      ASSERT_FALSE(ranges.allocate(room + 1, 1));
      ASSERT_EQ(ranges.fit.parked_bytes(), 0u);
    }
    EXPECT_GT(ranges.reused, 2000u);
    EXPECT_EQ(ranges.fit.live_ranges(), ranges.live.size());
    while (!ranges.live.empty()) ranges.free(0);
    EXPECT_EQ(ranges.fit.live_bytes(), 0u);
    EXPECT_TRUE(ranges.allocate(capacity, 1));
  }
}

TEST(RecyclingFit, OnceEmptiedItFillsToTheLastByte) {
  for (const size_t count : {size_t{10}, size_t{300}, size_t{3000}}) {
    std::mt19937_64 random(count);
    Checked ranges(64_MiB);
    for (size_t step = 0; step < 5 * count; ++step) {
      if (ranges.live.size() == count) ranges.free(random() % count);
      ASSERT_TRUE(ranges.allocate(256 * (1 + random() % 60), 256));
    }
    while (!ranges.live.empty()) ranges.free(random() % ranges.live.size());
    while (ranges.allocate(1_MiB, 256)) continue;
    EXPECT_EQ(ranges.live.size(), 64u) << count;
  }
}

TEST(RecyclingFit, ARangeAtAnOddEndIsNotReusedForMoreThanFits) {
  Checked ranges(4096 * uint64_t{64} + 10);
  while (ranges.allocate(10, 64)) continue;
  // All but the last range go, most of them merged, and then that one too.
  while (ranges.live.size() > 1)
    ranges.free(ranges.live.back().placed.offset == 4096 * uint64_t{64} ? 0 : ranges.live.size() - 1);
  ASSERT_GT(ranges.fit.parked_bytes(), 0u);
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(ranges.allocate(64, 64));
  ranges.free(0);
  while (ranges.allocate(64, 64)) continue;
  EXPECT_EQ(ranges.live.size(), 4096u);
}

TEST(RecyclingFit, ParksNothingWhenNearlyFullAndLetsStaleSizesGo) {
  std::mt19937_64 random(1);
  Checked ranges(64_MiB);
  const auto churn = [&](size_t count, uint64_t least, int steps) {
    for (; steps > 0; --steps) {
      if (ranges.live.size() >= count) ranges.free(random() % ranges.live.size());
      ASSERT_TRUE(ranges.allocate(least + random() % least, 256));
    }
  };
  churn(1000, 4_KiB, 20'000);
  ASSERT_GT(ranges.fit.parked_bytes(), 0u);
  while (ranges.live.size() > 100) ranges.free(0);
  churn(100, 200_KiB, 200'000);
  EXPECT_EQ(ranges.fit.parked_bytes(), 0u);
  while (!ranges.live.empty()) ranges.free(0);
  churn(9000, 4_KiB, 40'000);
  EXPECT_EQ(ranges.fit.parked_bytes(), 0u);
}

}  // namespace
}  // namespace pave::core
