#include <gtest/gtest.h>
#include <pave/range_allocator.h>
#include <pave/units.h>
#include <rapidcheck.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>
#include <vector>

#include "algorithms/segregated_fit.h"
#include "support/counting_host.h"
#include "support/results.h"

namespace pave::test {
namespace {

using core::SegregatedFit;

RangeAllocator make(uint64_t capacity, const HostAllocator& host = {}) {
  return RangeAllocator::create({.capacity = capacity, .host = host}).value();
}

void release(SegregatedFit& fit, SegregatedFit::Handle range) {
  if (fit.free(range)) fit.merge_batch();
}

/// Slow and obviously right: the live ranges of one region, in order.
class Model {
 public:
  explicit Model(uint64_t capacity) : capacity_(capacity) {}

  std::vector<ByteRange> holes() const {
    std::vector<ByteRange> found;
    uint64_t begin = 0;
    for (const auto& [offset, size] : live_) {
      if (offset != begin) found.push_back({begin, offset - begin});
      begin = offset + size;
    }
    if (begin != capacity_) found.push_back({begin, capacity_ - begin});
    return found;
  }

  /// The largest request that fits.
  uint64_t room(uint64_t alignment) const {
    uint64_t most = 0;
    for (const ByteRange& hole : holes()) {
      const uint64_t padding = (alignment - hole.offset % alignment) % alignment;
      if (padding < hole.size) most = std::max(most, hole.size - padding);
    }
    return most;
  }

  /// False if the range is not wholly within a hole.
  bool add(uint64_t offset, uint64_t size) {
    const bool is_free = std::ranges::any_of(holes(), [&](const ByteRange& hole) {
      return hole.offset <= offset && offset < hole.end() && size <= hole.end() - offset;
    });
    live_[offset] = size;
    return is_free;
  }
  void remove(uint64_t offset) { live_.erase(offset); }

  uint64_t count() const { return live_.size(); }
  uint64_t bytes() const {
    uint64_t sum = 0;
    for (const auto& [offset, size] : live_) sum += size;
    return sum;
  }

 private:
  uint64_t capacity_;
  std::map<uint64_t, uint64_t> live_;
};

TEST(RangeAllocator, MergesEverythingBack) {
  constexpr uint64_t capacity = 50'331'648;
  auto ranges = make(capacity);
  Model model(capacity);
  const Range first = ranges.allocate(576, 2).value();
  const Range second = ranges.allocate(648, 2).value();
  ASSERT_OK(ranges.free(first));
  const Range third = ranges.allocate(720, 2).value();
  EXPECT_TRUE(model.add(second.offset(), 648));
  EXPECT_TRUE(model.add(third.offset(), 720));
  ASSERT_OK(ranges.free(second));
  ASSERT_OK(ranges.free(third));
  EXPECT_EQ(ranges.allocate(capacity).value().offset(), 0u);
}

TEST(RangeAllocator, TakesRequestsThatOnlyJustFit) {
  EXPECT_OK(make(699'050).allocate(664'908));
  EXPECT_OK(make(513).allocate(513));
  EXPECT_OK(make(1).allocate(1));
  auto ranges = make(324);
  EXPECT_OK(ranges.allocate(255));
  EXPECT_OK(ranges.allocate(67));
}

TEST(RangeAllocator, FillsAnExactHoleAndLeavesNothing) {
  constexpr uint64_t size = 63'797'504;
  auto ranges = make(size + 512);
  ASSERT_OK(ranges.allocate(256, 256));
  const Range middle = ranges.allocate(size, 256).value();
  ASSERT_OK(ranges.allocate(256, 256));
  ASSERT_OK(ranges.free(middle));
  EXPECT_EQ(ranges.allocate(size, 256).value().offset(), 256u);
  EXPECT_TRUE(fails(ranges.allocate(1), ErrorCode::out_of_space, {" 0 bytes of"}));
}

TEST(RangeAllocator, AlignsToVertexStrides) {
  auto ranges = make(1_MiB);
  for (uint64_t i = 1; i < 100; ++i) {
    for (const uint64_t stride : {12u, 20u, 36u}) {
      EXPECT_EQ(ranges.allocate(i, stride).value().offset() % stride, 0u);
    }
  }
}

TEST(RangeAllocator, FillsFromZeroAndKeepsPaddingFree) {
  auto ranges = make(512);
  EXPECT_EQ(ranges.allocate(1).value().offset(), 0u);
  EXPECT_EQ(ranges.allocate(256, 256).value().offset(), 256u);
  EXPECT_EQ(ranges.allocate(255).value().offset(), 1u);
}

TEST(RangeAllocator, AFinerAlignmentFindsOldPadding) {
  auto ranges = make(512);
  ASSERT_OK(ranges.allocate(64, 256));
  ASSERT_OK(ranges.allocate(65, 256));
  EXPECT_EQ(ranges.allocate(192, 64).value().offset(), 64u);
  EXPECT_EQ(ranges.allocate(191).value().offset(), 321u);
}

TEST(RangeAllocator, ReachesTheLastOffset) {
  auto ranges = make(UINT64_MAX);
  ASSERT_OK(ranges.free(ranges.allocate(UINT64_MAX, UINT64_MAX).value()));
  ASSERT_OK(ranges.allocate(1));
  EXPECT_TRUE(fails(ranges.allocate(UINT64_MAX), ErrorCode::out_of_space));
  EXPECT_TRUE(fails(ranges.allocate(1, UINT64_MAX), ErrorCode::out_of_space));
  EXPECT_TRUE(fails(ranges.allocate(uint64_t{1} << 63, uint64_t{1} << 63), ErrorCode::out_of_space));
  EXPECT_EQ(ranges.allocate(1, UINT64_MAX - 1).value().offset(), UINT64_MAX - 1);
  EXPECT_EQ(ranges.allocate(UINT64_MAX - 2).value().offset(), 1u);
  EXPECT_EQ(ranges.statistics().live_bytes, UINT64_MAX);
}

TEST(RangeAllocator, RefusesBadInputWithItsNumbers) {
  EXPECT_TRUE(fails(RangeAllocator::create({}), ErrorCode::invalid_argument, {"capacity is 0"}));
  CountingHost host;
  EXPECT_TRUE(fails(RangeAllocator::create({.capacity = 1, .host = {.allocate = host.hooks().allocate}}),
                    ErrorCode::invalid_argument));

  auto ranges = make(1000);
  ASSERT_OK(ranges.allocate(300));
  EXPECT_TRUE(fails(ranges.allocate(0, 16), ErrorCode::invalid_argument, {"size 0", "alignment 16"}));
  EXPECT_TRUE(fails(ranges.allocate(16, 0), ErrorCode::invalid_argument, {"size 16", "alignment 0"}));
  EXPECT_TRUE(fails(ranges.allocate(UINT64_MAX, 2), ErrorCode::out_of_space));
  EXPECT_TRUE(fails(ranges.allocate(690, 64), ErrorCode::out_of_space,
                    {"690 bytes", "alignment 64", "700 bytes of 1000 bytes"}));
  EXPECT_OK(ranges.allocate(700));
}

TEST(RangeAllocator, RefusesHandlesThatAreNotLive) {
  // With many ranges a free waits in a batch, and with few it does not.
  for (const uint64_t others : {1u, 2000u}) {
    auto ranges = make(1_MiB);
    auto twin = make(1_MiB);
    EXPECT_TRUE(fails(ranges.free({}), ErrorCode::not_allocated));
    for (RangeAllocator* each : {&ranges, &twin}) {
      for (uint64_t i = 0; i < others; ++i) ASSERT_OK(each->allocate(100));
    }
    const Range stale = ranges.allocate(100).value();
    const Range foreign = twin.allocate(100).value();
    ASSERT_EQ(stale.offset(), foreign.offset());
    EXPECT_TRUE(fails(ranges.free(foreign), ErrorCode::not_allocated));

    ASSERT_OK(ranges.free(stale));
    EXPECT_TRUE(fails(ranges.free(stale), ErrorCode::not_allocated, {std::to_string(stale.offset())}));
    const Range successor = ranges.allocate(1_MiB - 100 * others).value();
    ASSERT_EQ(successor.offset(), stale.offset());
    EXPECT_TRUE(fails(ranges.free(stale), ErrorCode::not_allocated));
    EXPECT_TRUE(fails(make(1).free(stale), ErrorCode::not_allocated));

    EXPECT_EQ(ranges.statistics().live_bytes, 1_MiB);
    EXPECT_OK(ranges.free(successor));
  }
}

TEST(RangeAllocator, RefusesHandlesOfItsPredecessor) {
  const Range old = make(100).allocate(10).value();
  auto ranges = make(100);
  ASSERT_OK(ranges.allocate(10));
  EXPECT_TRUE(fails(ranges.free(old), ErrorCode::not_allocated));
}

TEST(RangeAllocator, RangesFollowAMove) {
  CountingHost host;
  auto source = make(100);
  auto target = make(5, host.hooks());
  const Range range = source.allocate(10).value();
  target = std::move(source);
  EXPECT_EQ(host.bytes(), 0u);
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_TRUE(fails(source.allocate(1), ErrorCode::invalid_argument, {"moved"}));
  EXPECT_TRUE(fails(source.free(range), ErrorCode::not_allocated));
  EXPECT_EQ(source.statistics().capacity, 0u);
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_OK(target.free(range));
}

TEST(RangeAllocator, TakesLittleHostMemoryAndNoneToFree) {
  constexpr uint64_t count = 100'000;
  CountingHost host;
  auto ranges = make(1_GiB, host.hooks());
  std::vector<Range> live(count);
  for (Range& range : live) range = ranges.allocate(100, 256).value();
  EXPECT_LE(host.bytes(), 70 * count);
  EXPECT_LE(host.bytes() - ranges.statistics().host_bytes, host.bytes() / 500);

  for (Range& range : live) {
    ASSERT_OK(ranges.free(range));
    range = ranges.allocate(50).value();
  }
  EXPECT_LE(host.bytes(), 70 * (count + 32'768)) << "only parked ranges may add to it";
  const uint64_t calls = host.calls();
  for (const Range& range : live) ASSERT_OK(ranges.free(range));
  EXPECT_EQ(host.calls(), calls);
}

TEST(RangeAllocator, SurvivesEveryRefusedHostAllocation) {
  constexpr uint64_t count = 3000;
  for (uint64_t n = 1;; ++n) {
    CountingHost host;
    host.fail(n);
    if (auto ranges = RangeAllocator::create({.capacity = count * 8, .host = host.hooks()})) {
      for (uint64_t i = 0; i < count; ++i) {
        const uint64_t refusals = host.refusals();
        auto range = ranges->allocate(8, 8);
        if (host.refusals() != refusals) {
          ASSERT_TRUE(fails(range, ErrorCode::out_of_host_memory));
          ASSERT_EQ(ranges->statistics().live_bytes, i * 8);
          range = ranges->allocate(8, 8);
        }
        ASSERT_EQ(range.value().offset(), i * 8);
      }
    } else {
      ASSERT_TRUE(fails(ranges, ErrorCode::out_of_host_memory));
    }
    ASSERT_EQ(host.bytes(), 0u);
    if (host.refusals() == 0) break;
  }
}

// Costs, as the number of holes looked at in vain.

class SearchCost : public testing::Test {
 protected:
  static constexpr uint64_t many = 50'000;

  /// Leaves holes of these sizes and no others, each between live ranges of `wall`, and the last the newest.
  void make_holes(const std::vector<uint64_t>& sizes, uint64_t wall, uint64_t alignment = 1) {
    uint64_t capacity = wall;
    for (const uint64_t size : sizes) capacity += size + wall;
    ASSERT_OK(fit.add_region(capacity, 0));
    std::vector<SegregatedFit::Handle> holes;
    ASSERT_OK(fit.allocate(wall, alignment));
    for (const uint64_t size : sizes) {
      holes.push_back(fit.allocate(size, alignment).value().handle);
      ASSERT_OK(fit.allocate(wall, alignment));
    }
    for (const auto& hole : holes) release(fit, hole);
  }

  SegregatedFit fit{core::Host(), 1_GiB};
};

TEST_F(SearchCost, ARefusalPassesOverSmallHoles) {
  make_holes(std::vector<uint64_t>(many, 256), 256, 256);
  EXPECT_TRUE(fails(fit.allocate(4096, 256), ErrorCode::out_of_space));
  EXPECT_TRUE(fails(fit.allocate(4096, 1), ErrorCode::out_of_space));
  EXPECT_EQ(fit.misses(), 0u);
}

TEST_F(SearchCost, PaddingDoesNotSlowLaterRequests) {
  ASSERT_OK(fit.add_region(1_GiB, 0));
  for (uint64_t i = 0; i < 30'000; ++i) ASSERT_EQ(fit.allocate(64, 256).value().offset, i * 256);
  EXPECT_EQ(fit.misses(), 0u);
}

TEST_F(SearchCost, NorDoesItAfterACoarserRequestOrAtAStride) {
  ASSERT_OK(fit.add_region(1_GiB, 0));
  ASSERT_OK(fit.allocate(64_KiB, 64_KiB));
  for (const uint64_t alignment : {256u, 300u}) {
    for (uint64_t i = 0; i < 30'000; ++i) {
      const uint64_t before = fit.misses();
      ASSERT_OK(fit.allocate(64, alignment));
      ASSERT_LE(fit.misses() - before, 1u);
    }
  }
}

TEST_F(SearchCost, NearMissesAreWalkedOnce) {
  make_holes(std::vector<uint64_t>(many, 4096), 64);
  for (uint64_t size = 4120; size > 4096; --size) {
    for (const uint64_t alignment : {1u, 4u, 12u}) ASSERT_FALSE(fit.allocate(size, alignment));
  }
  EXPECT_LE(fit.misses(), 3 * many + 1000);
}

TEST_F(SearchCost, MisalignedHolesAreWalkedOnce) {
  make_holes(std::vector<uint64_t>(many, 384), 128);
  for (int i = 0; i < 100; ++i) ASSERT_FALSE(fit.allocate(300, 256));
  EXPECT_LE(fit.misses(), many + 1000);
  EXPECT_OK(fit.allocate(256, 256));
}

TEST_F(SearchCost, FreesBetweenRefusalsDoNotRestartTheWalk) {
  std::vector<uint64_t> sizes(many, 4096);
  sizes.front() = 4100;
  make_holes(sizes, 64);
  for (int i = 0; i < 100; ++i) {
    const auto only = fit.allocate(4100, 1);
    ASSERT_OK(only);
    ASSERT_FALSE(fit.allocate(4100, 1));
    release(fit, only->handle);
  }
  EXPECT_LE(fit.misses(), many + 1000);
}

TEST_F(SearchCost, AHoleThatAWalkSkippedIsStillFound) {
  make_holes({4110}, 64);
  for (int walk = 0; walk < 2; ++walk) {
    for (uint32_t region = 1; region <= 100; ++region) ASSERT_OK(fit.add_region(4096, region));
    ASSERT_FALSE(fit.allocate(4120, 1));
  }
  EXPECT_OK(fit.allocate(4110, 1));
}

TEST_F(SearchCost, FitsBehindNearMissesAreFoundTogether) {
  std::vector<uint64_t> sizes(many, 4096);
  std::fill_n(sizes.begin(), many * 4 / 5, 4100);
  make_holes(sizes, 64);
  for (uint64_t i = 0; i < many * 4 / 5; ++i) ASSERT_OK(fit.allocate(4100, 1));
  EXPECT_FALSE(fit.allocate(4100, 1));
  EXPECT_LE(fit.misses(), 2 * many);
}

// Regions

TEST(Regions, ShareOneIndexAndNeverMerge) {
  SegregatedFit fit(core::Host(), 1000);
  EXPECT_TRUE(fails(fit.allocate(1, 1), ErrorCode::out_of_space));
  ASSERT_OK(fit.add_region(1000, 7));
  const auto small = fit.add_region(100, 9).value();
  EXPECT_FALSE(fit.is_live({}));

  const auto first = fit.allocate(60, 1).value();
  const auto second = fit.allocate(40, 1).value();
  const auto third = fit.allocate(10, 1).value();
  EXPECT_EQ(first.region, 9u);
  EXPECT_EQ(second.region, 9u);
  EXPECT_EQ(third.region, 7u);
  EXPECT_EQ(third.offset, 0u);

  release(fit, first.handle);
  release(fit, second.handle);
  EXPECT_FALSE(fit.allocate(991, 1));

  fit.remove_region(small);
  EXPECT_EQ(fit.capacity(), 1000u);
  EXPECT_EQ(fit.allocate(100, 1).value().region, 7u);
}

// Properties. CTest fixes their seed through RC_PARAMS.

/// Requests in proportion to a capacity, many of them on the edge of what fits.
class Requests {
 public:
  Requests(uint64_t seed, int capacity_bits) : random_(seed), bits_(capacity_bits) {
    for (uint64_t& alignment : alignments_) {
      const int bits = static_cast<int>(below(8) == 0 ? 64 : below(static_cast<uint64_t>(bits_)) + 1);
      alignment = below(3) == 0 ? up_to(bits) : std::bit_floor(up_to(bits));
    }
    typical_ = up_to(bits_ - 8) + (uint64_t{1} << std::max(bits_ - 9, 0));
  }

  uint64_t below(uint64_t count) { return random_() % count; }
  uint64_t capacity() { return below(4) == 0 ? UINT64_MAX >> (64 - bits_) : random_() >> (64 - bits_) | 1; }
  uint64_t alignment() {
    // New alignments appear as the run goes on.
    const uint64_t known = std::min<uint64_t>(++calls_ / 100 + 1, std::size(alignments_));
    return calls_ > 400 && below(3) == 0 ? 1 : alignments_[below(known)];
  }

  /// Most are much alike, so that bins grow long.
  uint64_t size(uint64_t room) {
    switch (below(16)) {
      case 0: return std::max<uint64_t>(room + 1, 1);
      case 1: return std::max<uint64_t>(room <= 2 * typical_ ? room : 0, 1);
      case 2: return up_to(bits_ - 4);
      default: return typical_ + below(typical_ / 64 + 2);
    }
  }

 private:
  /// Log-uniform, and at least 1.
  uint64_t up_to(int bits) {
    const uint64_t shift = 63 - below(static_cast<uint64_t>(std::max(bits, 1)));
    return std::max<uint64_t>(random_() >> shift, 1);
  }

  std::mt19937_64 random_;
  int bits_;
  uint64_t alignments_[3] = {};
  uint64_t typical_ = 0;
  uint64_t calls_ = 0;
};

rc::Gen<int> capacity_bits() {
  return rc::gen::resize(100, rc::gen::oneOf(rc::gen::inRange(1, 65), rc::gen::element(16, 53, 64)));
}

template <class T>
T take_random(std::vector<T>& items, Requests& requests) {
  std::swap(items[requests.below(items.size())], items.back());
  const T item = items.back();
  items.pop_back();
  return item;
}

TEST(RangeProperties, AgreesWithTheModelAndRefusesOnlyIfNoHoleFits) {
  EXPECT_TRUE(rc::check([] {
    const int bits = *capacity_bits();
    Requests requests(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()), bits);
    const int steps = *rc::gen::inRange(0, 6000);
    const uint64_t capacity = requests.capacity();
    auto ranges = make(capacity);
    Model model(capacity);
    std::vector<std::pair<Range, uint64_t>> live;
    Range stale;

    for (int step = 0; step < steps; ++step) {
      const bool draining = step % 1000 >= 800;
      if (!live.empty() && requests.below(8) < (draining ? 6u : 1u)) {
        const auto [range, size] = take_random(live, requests);
        RC_ASSERT(!ranges.free(stale));
        RC_ASSERT(range.size() == size);
        RC_ASSERT(ranges.free(range).has_value());
        model.remove(range.offset());
        stale = range;
      } else {
        const uint64_t alignment = requests.alignment();
        const uint64_t room = model.room(alignment);
        const uint64_t size = requests.size(room);
        const auto range = ranges.allocate(size, alignment);
        RC_ASSERT(range.has_value() == (size <= room));
        if (!range) continue;
        RC_ASSERT(range->offset() % alignment == 0u);
        RC_ASSERT(model.add(range->offset(), size));
        live.emplace_back(*range, size);
      }
      RC_ASSERT(ranges.statistics().live_bytes == model.bytes());
      RC_ASSERT(ranges.statistics().live_ranges == model.count());
    }
    for (const auto& [range, size] : live) RC_ASSERT(ranges.free(range).has_value());
    RC_ASSERT(ranges.allocate(capacity).has_value());
  }));
}

// Crowded bins and requests that nearly fit, which is where searches are cut short by earlier ones.
TEST(RangeProperties, ForgetsNoHoleAmongNearMisses) {
  EXPECT_TRUE(rc::check([] {
    std::mt19937_64 random(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
    constexpr uint64_t capacity = 200 * 4200ull;
    auto ranges = make(capacity);
    Model model(capacity);
    std::vector<Range> live;
    for (uint64_t size = 4000; const auto range = ranges.allocate(size); size = 4000 + random() % 100) {
      const auto wall = ranges.allocate(100);
      if (wall) model.add(wall->offset(), 100);
      live.push_back(*range);
    }
    for (const Range& range : live) RC_ASSERT(ranges.free(range).has_value());
    live.clear();

    for (int step = 0; step < 400; ++step) {
      if (!live.empty() && random() % 4 == 0) {
        std::swap(live[random() % live.size()], live.back());
        RC_ASSERT(ranges.free(live.back()).has_value());
        model.remove(live.back().offset());
        live.pop_back();
      }
      const uint64_t alignment = 1 + random() % 12 * 8;
      const uint64_t room = model.room(alignment);
      const uint64_t size = room + 10 - random() % 13;
      const auto range = ranges.allocate(size, alignment);
      RC_ASSERT(range.has_value() == (size <= room));
      if (!range) continue;
      RC_ASSERT(model.add(range->offset(), size));
      live.push_back(*range);
    }
  }));
}

TEST(RangeProperties, RegionsAgreeWithAModelEach) {
  EXPECT_TRUE(rc::check([] {
    const int bits = std::min(*capacity_bits(), 60);
    Requests requests(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()), bits);
    const int steps = *rc::gen::inRange(0, 3000);
    SegregatedFit fit(core::Host(), UINT64_MAX >> (64 - bits));
    std::map<uint32_t, std::pair<SegregatedFit::RegionHandle, Model>> regions;
    std::vector<SegregatedFit::Placement> live;

    for (int step = 0; step < steps; ++step) {
      const bool draining = step % 500 >= 300;
      if (!live.empty() && requests.below(8) < (draining ? 7u : 1u)) {
        const auto range = take_random(live, requests);
        auto& [region, model] = regions.at(range.region);
        RC_ASSERT(fit.bounds(range.handle).offset == range.offset);
        model.remove(range.offset);
        release(fit, range.handle);
        RC_ASSERT(!fit.is_live(range.handle));
        if (model.count() == 0 && requests.below(2) == 0) {
          fit.remove_region(region);
          regions.erase(range.region);
        }
      } else if (regions.size() < 6 && requests.below(32) == 0) {
        const auto name = static_cast<uint32_t>(step);
        const uint64_t size = requests.capacity() / 16 + 1;
        regions.try_emplace(name, fit.add_region(size, name).value(), Model(size));
      } else {
        const uint64_t alignment = requests.alignment();
        uint64_t room = 0;
        for (const auto& [name, region] : regions) room = std::max(room, region.second.room(alignment));
        const uint64_t size = requests.size(room);
        const auto range = fit.allocate(size, alignment);
        RC_ASSERT(range.has_value() == (size <= room));
        if (!range) continue;
        RC_ASSERT(range->offset % alignment == 0u);
        RC_ASSERT(regions.at(range->region).second.add(range->offset, size));
        live.push_back(*range);
      }
    }
  }));
}

}  // namespace
}  // namespace pave::test
