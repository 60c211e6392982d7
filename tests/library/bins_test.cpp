#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test::bins_scenarios {
namespace {

using Counts = std::vector<uint64_t>;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint32_t item = 16;
constexpr Backing backings[] = {Backing::sparse, Backing::fixed, Backing::relocating};

/// A report that owns its figures.
struct Outcome {
  uint64_t pass = 0;
  uint64_t pass_count = 1;
  Counts counts;
  Counts dropped;

  friend bool operator==(const Outcome&, const Outcome&) = default;
  friend void PrintTo(const Outcome& outcome, std::ostream* out) {
    *out << outcome.pass_count << " pass(es) up to " << outcome.pass << " counted "
         << testing::PrintToString(outcome.counts) << " and dropped "
         << testing::PrintToString(outcome.dropped);
  }
};

/// As in pave/shaders/bins.glsl.
uint64_t word_of(uint64_t bin, uint64_t row) { return bin / 32 * 128 + row * 32 + bin % 32; }

uint64_t sum(const Counts& counts) { return std::accumulate(counts.begin(), counts.end(), uint64_t{0}); }

Outcome outcome_of(const BinsReport& report) {
  Outcome outcome{report.pass,
                  report.pass_count,
                  {report.counts.begin(), report.counts.end()},
                  {report.dropped.begin(), report.dropped.end()}};
  EXPECT_EQ(report.total_dropped, sum(outcome.dropped));
  return outcome;
}

/// Bins on a fake device, and what stands for their shaders.
struct Binner : Rig {
  explicit Binner(RigSetup setup = {}) : Rig((setup.options.real_bytes = true, setup)) {}
  ~Binner() { bins.reset(); }

  /// Four bins of up to a million items, where the desc leaves that open.
  Result<api::Bins> create(api::BinsDesc wanted) {
    if (wanted.bin_count == 0) wanted.bin_count = 4;
    if (wanted.item_size == 0) wanted.item_size = item;
    if (wanted.max_items == 0 && wanted.max_items_by_bin.empty()) wanted.max_items = 1'000'000;
    if (!wanted.reach) wanted.reach = whole;
    wanted.usage = usual_usage(gpu);
    wanted.safe_stray_access = allows_stray_access(gpu.profile());
    item_size = wanted.item_size;
    return pave.create_bins(wanted);
  }
  void open(const api::BinsDesc& wanted) { bins = create(wanted).value(); }

  [[nodiscard]] uint64_t capacity(uint32_t bin) const { return bins.bin(bin).size / item_size; }

  /// Expects a fresh table, writes across all the room that it gives, and leaves the counts in it.
  Outcome append(uint64_t number, const Counts& counts) {
    Outcome outcome{number, 1, counts, {}};
    std::vector<uint32_t> words(bins.table().size / 4);
    uint64_t end = 0;
    for (uint32_t bin = 0; bin < bins.bin_count(); ++bin) {
      const api::Slice room = bins.bin(bin);
      EXPECT_EQ(room.offset % item_size, 0u);
      EXPECT_LE(std::exchange(end, room.offset + room.size), room.offset) << "bins overlap";
      words.at(word_of(bin, 2)) = static_cast<uint32_t>(room.offset / item_size);
      words.at(word_of(bin, 3)) = static_cast<uint32_t>(capacity(bin));
      outcome.dropped.push_back(counts[bin] - std::min(counts[bin], capacity(bin)));
      if (!touches_items) continue;
      for (uint64_t at = 0; at < room.size; at += 64_KiB)
        gpu.cmd_write(cmd(), {room.buffer, room.offset + at}, 1, 1);
      gpu.cmd_write(cmd(), {room.buffer, end - 1}, 1, 1);
    }
    EXPECT_LE(end, bins.items().size);
    const auto bytes = std::as_bytes(std::span(words));
    gpu.cmd_expect_bytes(cmd(), {bins.table().buffer, 0}, {bytes.begin(), bytes.end()});
    for (uint32_t bin = 0; bin < bins.bin_count(); ++bin) {
      gpu.cmd_write(cmd(), {bins.table().buffer, 4 * word_of(bin, 0)}, 4, counts[bin] & UINT32_MAX);
      if (counts[bin] >> 32)
        gpu.cmd_write(cmd(), {bins.table().buffer, 4 * word_of(bin, 1)}, 4, counts[bin] >> 32);
    }
    return outcome;
  }

  /// A frame with one pass, and what its report should be.
  Outcome pass(const Counts& counts) {
    Outcome outcome = append(bins.update(cmd()).value(), counts);
    EXPECT_OK(bins.finish(cmd()));
    end_frame();
    return outcome;
  }

  std::vector<Outcome> read() {
    std::vector<Outcome> outcomes;
    while (const auto report = bins.next_report().value()) outcomes.push_back(outcome_of(*report));
    return outcomes;
  }

  /// So many frames, with their reports read. Returns what they dropped.
  uint64_t run(int frames, const Counts& counts) {
    uint64_t dropped = 0;
    for (; frames > 0; --frames, read()) dropped += sum(pass(counts).dropped);
    return dropped;
  }

  api::Bins bins;
  uint32_t item_size = item;
  bool touches_items = true;
};

struct Setting {
  Device device;
  Backing backing;

  friend void PrintTo(const Setting& setting, std::ostream* out) {
    *out << setting.device.name() << "_" << to_string(setting.backing);
  }
};

std::vector<Setting> settings(bool with_fixed) {
  std::vector<Setting> all;
  for (const Device& device : devices()) {
    for (const Backing backing : backings) {
      if (backing == Backing::fixed ? with_fixed
                                    : backing != Backing::sparse || has_sparse_buffers(device.profile))
        all.push_back({device, backing});
    }
  }
  return all;
}

struct AnyBins : testing::TestWithParam<Setting> {
  void open(api::BinsDesc wanted) {
    wanted.backing = GetParam().backing;
    rig.open(wanted);
  }
  Binner rig{{.profile = GetParam().device.profile}};
};
struct GrowingBins : AnyBins {};
struct LargeBins : testing::TestWithParam<Backing> {};

PAVE_RUN_ON(AnyBins, settings(true));
PAVE_RUN_ON(GrowingBins, settings(false));
PAVE_RUN_ON(LargeBins, std::vector({Backing::sparse, Backing::relocating}));

// Reports.

TEST_P(AnyBins, AReportComesOnceItsFrameHasRetired) {
  open({});
  EXPECT_EQ(rig.bins.backing(), GetParam().backing);
  const Outcome first = rig.pass({1, 0, 30, 400});
  EXPECT_EQ(first, (Outcome{1, 1, {1, 0, 30, 400}, {0, 0, 0, 0}}));
  EXPECT_THAT(rig.read(), ElementsAre()) << "the GPU has not run it, and nothing may wait for that";
  rig.end_frame();
  EXPECT_THAT(rig.read(), ElementsAre(first));
  EXPECT_THAT(rig.read(), ElementsAre());
}

TEST_P(AnyBins, UpdateFinishesTheLastPassAlsoInOneFrame) {
  open({});
  const Outcome first = rig.append(rig.bins.update(rig.cmd()).value(), {1, 2, 3, 4});
  const Outcome second = rig.append(rig.bins.update(rig.cmd()).value(), {5, 6, 7, 8});
  rig.end_frame(3);
  EXPECT_THAT(rig.read(), ElementsAre(first));
  ASSERT_OK(rig.bins.update(rig.cmd()));
  rig.end_frame(2);
  EXPECT_THAT(rig.read(), ElementsAre(second));
}

TEST_P(AnyBins, EachStopsAtItsOwnMaximum) {
  const uint32_t maxima[] = {1, 5000, 70'000, 100'000};
  open({.max_items_by_bin = maxima});
  const Counts counts = {3, 5000, 70'001, (uint64_t{5} << 32) + 2};
  rig.run(4, counts);
  const Outcome last = rig.pass(counts);
  EXPECT_THAT(last.dropped, ElementsAre(2, 0, 1, counts[3] - 100'000));
  rig.end_frame();
  EXPECT_EQ(rig.read().back(), last);
  EXPECT_TRUE(
      fails(rig.bins.commit(Counts{1, 1, 70'001, 1}), ErrorCode::out_of_space, {"bin 2", "70001", "70000"}));
}

TEST_P(AnyBins, ItemsOfAnySizeStartWhereADescriptorCan) {
  for (const uint32_t size : {1u, 12u, 100u, 70'000u}) {
    const uint32_t most = 700'000 / size;
    open({.item_size = size, .max_items = most});
    ASSERT_OK(rig.bins.commit(Counts{most, 1, most / 2, most}));
    EXPECT_EQ(sum(rig.pass({most, 1, most / 2, most}).dropped), 0u);
    for (uint32_t bin = 0; bin < 4; ++bin) {
      const api::Slice room = rig.bins.bin(bin);
      EXPECT_EQ(room.offset % 16, 0u);
      EXPECT_LE(rig.capacity(bin), most);
      EXPECT_EQ(room.address, rig.bins.items().address != 0 ? rig.bins.items().address + room.offset : 0);
    }
  }
}

TEST(Bins, LateReportsAreMergedAndTheirOverflowIsReported) {
  Binner rig;
  rig.open({.bin_count = 2, .max_items = 100, .max_reports = 2});
  rig.pass({90, 103});
  rig.pass({100, 0});
  rig.pass({105, 104});
  const Outcome last = rig.pass({0, 101});
  rig.end_frame(2);
  ASSERT_OK(rig.bins.update(rig.cmd()));
  EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("3 item(s) in pass 1, 3 of them in bin 1")));
  EXPECT_THAT(rig.read(), ElementsAre(Outcome{3, 3, {105, 104}, {5, 7}}, last));
}

TEST(Bins, ACallerWhoReadsEachFrameSeesEveryPassApart) {
  for (const int reads_before : {0, 2, 5}) {
    Binner rig;
    rig.open({.bin_count = 1, .max_items = 100, .max_reports = 2});
    std::vector<Outcome> expected, found;
    for (int frame = 0; frame < 5; ++frame, rig.end_frame()) {
      for (int pass = 0; pass <= 5; ++pass) {
        if (pass == reads_before) {
          std::ranges::copy(rig.read(), std::back_inserter(found));
          rig.gpu.idle();  // so the last frame retires just too late to be read
        }
        if (pass == 5) break;
        expected.push_back(rig.append(rig.bins.update(rig.cmd()).value(), {101 + expected.size()}));
        ASSERT_OK(rig.bins.finish(rig.cmd()));
      }
    }
    rig.end_frame();
    std::ranges::copy(rig.read(), std::back_inserter(found));
    EXPECT_EQ(found, expected);
  }
}

TEST(Bins, ReadingMergesNothingHoweverManyHaveRetired) {
  Binner rig;
  rig.open({.bin_count = 1, .max_items = 100, .max_reports = 1});
  std::vector<Outcome> expected;
  for (uint64_t count = 101; count < 130; ++count)
    expected.push_back(rig.append(rig.bins.update(rig.cmd()).value(), {count}));
  ASSERT_OK(rig.bins.finish(rig.cmd()));
  rig.end_frame(2);
  EXPECT_EQ(rig.read(), expected);
}

TEST(Bins, AnUnreadOverflowIsReportedWhenTheyAreDropped) {
  for (const bool now : {false, true}) {
    Binner rig;
    rig.open({.bin_count = 2, .max_items = 100});
    rig.pass({1, 2});
    rig.pass({107, 102});
    now ? rig.gpu.idle() : rig.end_frame(2);
    now ? rig.bins.reset_now() : rig.bins.reset();
    EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("9 item(s) in pass 2, 7 of them in bin 0")));
  }
}

TEST(Bins, WorkWithPlainFences) {
  Binner rig(oldest());
  rig.open({});
  EXPECT_GT(rig.run(3, {0, 50'000, 0, 9}), 0u);
  EXPECT_EQ(rig.run(3, {0, 50'000, 0, 9}), 0u);
}

// Capacities.

TEST_P(GrowingBins, AnOverflowIsExactAndASecondRunGetsEverything) {
  open({.lull_passes = 0});
  const Counts counts = {500'000, 4096, 4097, 0};
  rig.pass(counts);
  // Smaller counts are on their way back meanwhile.
  rig.pass({0, 0, 0, 0});
  const BinsReport report = rig.bins.next_report().value().value();
  EXPECT_THAT(outcome_of(report).dropped, ElementsAre(500'000 - 4096, 0, 1, 0));
  rig.pass({0, 0, 0, 0});
  rig.pass({0, 0, 0, 0});

  const api::Slice before = rig.bins.bin(0);
  ASSERT_OK(rig.bins.commit(report.counts));
  EXPECT_EQ(rig.bins.bin(0).size, before.size) << "the pass under way keeps its room";
  EXPECT_EQ(rig.bins.items().buffer, before.buffer);
  EXPECT_EQ(sum(rig.pass(counts).dropped), 0u);
  rig.end_frame();
  rig.read();
}

TEST_P(GrowingBins, StayAheadOfASteadyRise) {
  open({.min_items = 40'000});
  for (uint64_t count = 20'000; count < 200'000; count += count / 12)
    EXPECT_EQ(rig.run(1, {count, 40'000, count / 8, 0}), 0u) << count;
}

TEST_P(GrowingBins, DoNotTakeAJumpForATrend) {
  open({});
  rig.run(3, {100, 0, 0, 0});
  rig.run(5, {200'000, 0, 0, 0});
  EXPECT_GE(rig.capacity(0), 200'000u);
  EXPECT_LE(rig.capacity(0), 240'000u);
}

TEST_P(GrowingBins, DoNotTakeThePassesOfAFrameForATrendOrALull) {
  open({.lull_passes = 2});
  rig.touches_items = false;
  for (int frame = 0; frame < 12; ++frame, rig.end_frame(), rig.read()) {
    for (uint64_t pass = 1; pass <= 5; ++pass) {
      const Counts counts = {pass * 40'000, pass == 2 ? 200'000u : 0, 0, 0};
      const Outcome outcome = rig.append(rig.bins.update(rig.cmd()).value(), counts);
      if (frame < 6) continue;
      ASSERT_EQ(sum(outcome.dropped), 0u);
      ASSERT_LE(rig.capacity(0), 240'000u);
    }
  }
}

TEST_P(GrowingBins, ShrinkOnlyAfterALullAndToItsPeak) {
  open({.min_items = 10'000, .lull_passes = 10});
  rig.run(4, {300'000, 300'000, 300'000, 0});
  const uint64_t grown = rig.capacity(0);
  const uint64_t live = rig.bins.statistics().live_bytes;
  rig.run(4, {0, 0, 0, 0});
  rig.run(1, {0, 100'000, 300'000, 0});
  rig.run(5, {0, 0, 0, 0});
  EXPECT_EQ(rig.capacity(0), grown);
  rig.run(4, {0, 0, 0, 0});
  EXPECT_THAT(rig.capacity(0), testing::AllOf(testing::Ge(10'000u), testing::Le(20'000u)));
  EXPECT_THAT(rig.capacity(1), testing::AllOf(testing::Ge(100'000u), testing::Le(120'000u)));
  EXPECT_EQ(rig.capacity(2), grown);
  rig.run(12, {0, 0, 0, 0});
  EXPECT_EQ(rig.capacity(1), rig.capacity(3));
  EXPECT_EQ(rig.capacity(2), rig.capacity(3));
  EXPECT_LT(rig.bins.statistics().live_bytes, live / 10);
}

TEST_P(GrowingBins, NoiseCostsNoDriverCalls) {
  open({.lull_passes = 4});
  const auto run = [&](int frames) {
    uint64_t dropped = 0;
    for (uint64_t i = 0; frames-- > 0; ++i)
      dropped += rig.run(1, {100'000 + i % 3 * 700, 5000 + i % 2 * 200, i % 4, 0});
    return dropped;
  };
  run(24);
  const uint64_t calls = rig.calls(Call::allocate) + rig.calls(Call::bind_batch);
  EXPECT_EQ(run(24), 0u);
  EXPECT_EQ(rig.calls(Call::allocate) + rig.calls(Call::bind_batch), calls);
}

TEST_P(AnyBins, GiveAllTheirMemoryBack) {
  open({});
  rig.run(4, {300'000, 0, 7, 0});
  ASSERT_OK(rig.bins.commit(Counts{0, 900'000, 0, 0}));
  EXPECT_GE(rig.bins.statistics().live_bytes, 1'200'000u * item);
  EXPECT_GE(rig.bins.statistics().held_bytes, rig.bins.statistics().live_bytes);
  rig.append(rig.bins.update(rig.cmd()).value(), {0, 0, 0, 0});
  rig.bins.reset();
  rig.settle();
  ASSERT_OK(rig.pave.trim());
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

/// 16 million items, most of them of the kinds from `commonest` on.
Counts skewed(uint32_t kinds, uint32_t commonest) {
  Counts counts(kinds);
  const auto below = [&](uint32_t rank) {
    return static_cast<uint64_t>(0x1p24 * std::cbrt(1.0 * rank / kinds));
  };
  for (uint32_t rank = 0; rank < kinds; ++rank)
    counts[(commonest + rank) % kinds] = below(rank + 1) - below(rank);
  return counts;
}

TEST_P(LargeBins, HoldAQuarterMoreThanTheyBinAtMost) {
  for (const uint32_t kinds : {16u, 256u}) {
    Binner rig;
    rig.touches_items = false;
    rig.open({.bin_count = kinds, .max_items = 7'000'000, .lull_passes = 4, .backing = GetParam()});
    const api::Slice items = rig.bins.items();
    Counts fallen = skewed(kinds, 3);
    for (uint64_t& count : fallen) count = count * 2 / 3;
    for (const Counts& counts : {skewed(kinds, 0), skewed(kinds, kinds / 2), skewed(kinds, 3), fallen}) {
      rig.run(3, counts);
      EXPECT_EQ(rig.run(40, counts), 0u);
      EXPECT_LE(rig.gpu.allocated_bytes(), sum(counts) * item * 5 / 4 + kinds * 128_KiB) << kinds << " kinds";
    }
    EXPECT_EQ(rig.bins.items().buffer == items.buffer, GetParam() == Backing::sparse);
  }
}

TEST(Bins, RepackToGiveBackTheHolesUnlessThatIsOff) {
  for (const bool repack : {true, false}) {
    Binner rig;
    rig.open({.bin_count = 33, .max_items = 65'536, .lull_passes = 3, .repack = repack});
    const api::Slice before = rig.bins.bin(5);
    rig.run(4, Counts(33, 65'536));
    rig.run(30, Counts(33, 7000));
    EXPECT_EQ(rig.bins.statistics().live_bytes, 33 * 192_KiB);
    EXPECT_EQ(rig.bins.bin(5).buffer, before.buffer);
    EXPECT_EQ(rig.bins.bin(5).offset != before.offset, repack);
    EXPECT_EQ(rig.bins.statistics().spare_bytes <= 8_MiB, repack);
    EXPECT_EQ(rig.pave.statistics().reserved_bytes, repack ? 66_MiB : 33_MiB);
  }
}

TEST(Bins, RunOnPagesOfAnySize) {
  for (const uint64_t page : page_sizes) {
    Binner rig({.profile = with_page_size(fake::discrete(), page)});
    rig.open({.max_items = 100'000, .lull_passes = 1, .granule = 4_KiB});
    rig.run(3, {90'000, 1, 70'000, 2});
    EXPECT_EQ(rig.run(2, {90'000, 1, 70'000, 2}), 0u);
    EXPECT_EQ(rig.run(12, {1, 1, 70'000, 2}), 0u);
    EXPECT_EQ(rig.bins.bin(0).size, 4_KiB);
  }
}

// Shortages.

RigSetup with_heap_limit(const uint64_t& limit) {
  return {.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = {&limit, 1}; }};
}

TEST_P(LargeBins, ACommitThatDoesNotFitChangesNothing) {
  const uint64_t limit = 24_MiB;
  Binner rig(with_heap_limit(limit));
  rig.open({.backing = GetParam()});
  const uint64_t live = rig.bins.statistics().live_bytes;
  EXPECT_TRUE(fails(rig.bins.commit(Counts{900'000, 900'000, 0, 0}), ErrorCode::out_of_device_memory));
  EXPECT_EQ(rig.bins.statistics().live_bytes, live);
  EXPECT_EQ(rig.run(2, {10, 10, 10, 10}), 0u);
  EXPECT_EQ(rig.capacity(0), 4096u);

  // There is room for these, though not for the usual margin.
  ASSERT_OK(rig.bins.commit(Counts{700'000, 700'000, 0, 0}));
  EXPECT_EQ(rig.run(1, {700'000, 700'000, 0, 0}), 0u);
  EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("cannot grow")));
}

TEST_P(LargeBins, AShortageIsReportedOnceAndTheOtherBinsStillGrow) {
  const uint64_t limit = 24_MiB;
  Binner rig(with_heap_limit(limit));
  rig.touches_items = false;
  rig.open({.max_items = 4'000'000, .backing = GetParam()});
  rig.run(20, {4'000'000, 50'000, 0, 0});
  EXPECT_THAT(rig.pass({4'000'000, 50'000, 0, 0}).dropped, ElementsAre(testing::Gt(0u), 0, 0, 0));
  EXPECT_GT(rig.capacity(0), 400'000u);
  EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("cannot grow")));

  // Memory passes from one bin to another without waiting for a lull.
  rig.run(30, {0, 50'000, 500'000, 0});
  EXPECT_EQ(rig.run(1, {0, 50'000, 500'000, 0}), 0u);
  rig.take_reports();
}

TEST(Bins, ThatFillUnifiedMemoryStillReadTheirCountsBack) {
  const uint64_t limit = 24_MiB;
  RigSetup setup = with_heap_limit(limit);
  setup.profile = unified();
  Binner rig(setup);
  rig.touches_items = false;
  rig.open({.max_items = 4'000'000});
  for (int frame = 0; frame < 60; ++frame) {
    rig.append(rig.bins.update(rig.cmd()).value(), {4'000'000, 0, 0, 0});
    ASSERT_OK(rig.bins.finish(rig.cmd())) << "in frame " << frame;
    // With no readback in flight, a shortage gives their staging memory back to the heap.
    rig.end_frame();
    rig.gpu.idle();
    ASSERT_EQ(rig.read().size(), 1u);
  }
  EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("cannot grow")));
}

// Backings, and bad input.

TEST(Bins, RelocateWhereTheyCannotBeSparse) {
  const api::BinsDesc wanted{.bin_count = 256, .item_size = item, .max_items = 1'000'000, .reach = whole};
  for (const auto& [profile, code] : {std::pair(fake::no_sparse(), ErrorCode::unsupported),
                                      std::pair(with_address_space(2_GiB), ErrorCode::limit_exceeded)}) {
    Rig rig({.profile = profile});
    EXPECT_EQ(rig.pave.create_bins(wanted).value().backing(), Backing::relocating);
    api::BinsDesc named = wanted;
    named.backing = Backing::sparse;
    EXPECT_TRUE(fails(rig.pave.create_bins(named), code));
  }
  for (const Device& device : sparse_devices()) {
    Rig rig({.profile = device.profile});
    EXPECT_EQ(rig.pave.create_bins({.bin_count = 4, .item_size = item, .max_items = 100}).value().backing(),
              allows_stray_access(device.profile) ? Backing::sparse : Backing::relocating);
  }
}

TEST(Bins, ThatOverflowTheReservationAreRefused) {
  Binner rig;
  rig.open({});
  rig.run(4, {50'000, 0, 0, 0});
  const auto limit = ErrorCode::limit_exceeded;
  EXPECT_TRUE(fails(rig.create({.max_items = 1 << 20, .reach = 32_MiB, .repack = false}), limit,
                    {"4 bins span", "64 MiB", "reach", "32 MiB", "lower their max_items, or name"}));
  EXPECT_TRUE(
      fails(rig.create({.max_items = 1 << 20, .reach = 64_MiB}), limit, {"128 MiB", "turn off repack"}));
  EXPECT_OK(rig.create({.max_items = 1 << 20, .reach = 64_MiB, .repack = false}));
  EXPECT_TRUE(
      fails(rig.create({.max_items = 1 << 30, .repack = false}), limit, {"4294967296 items", "32 bits"}));
  EXPECT_TRUE(fails(rig.create({.item_size = UINT32_MAX, .max_items = UINT32_MAX}), limit));
  EXPECT_TRUE(fails(rig.pave.create_bins({.bin_count = 16, .item_size = item, .max_items = 1 << 24}), limit,
                    {"reach"}));
  rig.item_size = item;
  EXPECT_EQ(rig.run(2, {50'000, 0, 0, 0}), 0u);
}

TEST(Bins, ThatRelocateStayWithinReach) {
  Binner rig;
  rig.open({.reach = 4_MiB, .backing = Backing::relocating});
  EXPECT_TRUE(
      fails(rig.bins.commit(Counts{300'000, 0, 0, 0}), ErrorCode::limit_exceeded, {"reach is 4194304"}));
  rig.run(20, {300'000, 0, 0, 0});
  EXPECT_GT(rig.capacity(0), 200'000u);
  EXPECT_LE(rig.bins.items().size, 4_MiB);
  EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("reach is 4194304")));
}

TEST(Bins, ThatRelocateGiveACommitTheRoomThatOthersNoLongerNeed) {
  Binner rig;
  rig.open({.reach = 4_MiB, .backing = Backing::relocating});
  rig.run(4, {200'000, 0, 0, 0});
  const Counts jumped = {0, 200'000, 0, 0};
  rig.run(1, jumped);
  rig.end_frame();
  const BinsReport report = rig.bins.next_report().value().value();
  ASSERT_GT(report.total_dropped, 0u);

  ASSERT_OK(rig.bins.commit(Counts{0, 0, 20'000, 0}));
  ASSERT_OK(rig.bins.commit(report.counts));
  EXPECT_TRUE(fails(rig.bins.commit(Counts{200'000, 0, 0, 0}), ErrorCode::limit_exceeded))
      << "what was committed for the next pass stays";
  EXPECT_EQ(rig.run(1, {0, 200'000, 20'000, 0}), 0u);
  rig.take_reports();
}

TEST(Bins, RefuseBadDescs) {
  Rig rig;
  const uint32_t maxima[] = {5, 0};
  const auto refuses = [&](const api::BinsDesc& wanted, const char* part) {
    return fails(rig.pave.create_bins(wanted), ErrorCode::invalid_argument, {part});
  };
  EXPECT_TRUE(refuses({.item_size = 4, .max_items = 1}, "not 0"));
  EXPECT_TRUE(refuses({.bin_count = max_bins + 1, .item_size = 4, .max_items = 1}, "not 1048577"));
  EXPECT_TRUE(refuses({.bin_count = 2, .max_items = 1}, "item_size"));
  EXPECT_TRUE(refuses({.bin_count = 2, .item_size = 4}, "max_items"));
  EXPECT_TRUE(
      refuses({.bin_count = 2, .item_size = 4, .max_items = 1, .max_items_by_bin = maxima}, "either"));
  EXPECT_TRUE(refuses({.bin_count = 3, .item_size = 4, .max_items_by_bin = maxima}, "2 figures for 3 bins"));
  EXPECT_TRUE(refuses({.bin_count = 2, .item_size = 4, .max_items_by_bin = maxima}, "bin 1"));
  EXPECT_TRUE(refuses({.bin_count = 2, .item_size = 4, .max_items = 1, .max_reports = 0}, "max_reports"));
  EXPECT_TRUE(refuses({.bin_count = 2, .item_size = 4, .max_items = 1, .granule = 3}, "power of two"));
  EXPECT_TRUE(refuses({.bin_count = 2, .item_size = 4, .max_items = 1, .usage = acceleration_structures},
                      "acceleration"));
  EXPECT_TRUE(fails(
      rig.pave.create_bins({.bin_count = 2, .item_size = 4, .max_items = 1, .backing = Backing::blocks}),
      ErrorCode::unsupported, {"blocks"}));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(Bins, RefuseBadCalls) {
  Binner rig;
  rig.open({});
  const auto invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(rig.bins.finish(rig.cmd()), invalid, {"no pass"}));
  EXPECT_TRUE(fails(rig.bins.update({}), invalid, {"command list"}));
  EXPECT_TRUE(fails(rig.bins.commit(Counts{1, 2}), invalid, {"2 counts for 4 bins"}));
  EXPECT_EQ(rig.bins.bin(4).size, 0u);
  EXPECT_EQ(rig.calls(Call::copy), 0u);
  EXPECT_EQ(rig.pass({1, 2, 3, 4}).pass, 1u);
  EXPECT_TRUE(fails(rig.bins.finish(rig.cmd()), invalid, {"no pass"}));
}

TEST_P(AnyBins, FailCleanlyWhenEmptyOrOrphaned) {
  const auto expect_failures = [&](ErrorCode code) {
    EXPECT_TRUE(fails(rig.bins.update(rig.cmd()), code));
    EXPECT_TRUE(fails(rig.bins.finish(rig.cmd()), code));
    EXPECT_TRUE(fails(rig.bins.next_report(), code));
    EXPECT_TRUE(fails(rig.bins.commit(Counts(4)), code));
    EXPECT_EQ(rig.bins.items().size + rig.bins.table().size + rig.bins.bin(0).size, 0u);
    EXPECT_EQ(rig.bins.statistics().held_bytes, 0u);
  };
  expect_failures(ErrorCode::invalid_argument);
  open({});
  rig.pass({1, 2, 3, 4});
  rig.gpu.idle();
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), testing::Contains(HasSubstr("outlived")));
  expect_failures(ErrorCode::shut_down);
  EXPECT_TRUE(fails(rig.create({}), ErrorCode::invalid_argument, {"allocator"}));
}

// Faults, and any schedule.

/// Grows, commits, shrinks and repacks. A call that fails must record nothing, leave the pass as it was, and
/// succeed later; and every report must still be right. Returns how many calls failed.
int tour(Binner& rig, Backing backing) {
  int refusals = 0;
  const auto insist = [&](const auto& step) {
    for (int attempt = 0;; ++attempt) {
      const uint64_t recorded = rig.calls(Call::copy) + rig.calls(Call::barrier);
      const api::Slice room = rig.bins.bin(1);
      auto result = step();
      if (result || attempt == 10) return std::move(result).value();
      ++refusals;
      EXPECT_EQ(rig.calls(Call::copy) + rig.calls(Call::barrier), recorded);
      const api::Slice after = rig.bins.bin(1);
      EXPECT_EQ(std::tie(after.buffer, after.offset, after.size),
                std::tie(room.buffer, room.offset, room.size));
    }
  };
  rig.touches_items = false;
  rig.bins = insist([&] {
    return rig.create({.bin_count = 6, .max_items = 200'000, .lull_passes = 0, .backing = backing});
  });
  insist([&] { return rig.bins.commit(Counts(6, 200'000)); });

  std::deque<Outcome> expected;
  for (uint64_t pass = 1; pass <= 13; ++pass) {
    const Commands cmd = rig.cmd();
    expected.push_back(
        rig.append(insist([&] { return rig.bins.update(cmd); }), {pass, pass > 9 ? 9000 : 1u, 0, 0, 0, 0}));
    for (uint32_t bin = 0; bin < 6; ++bin) {
      const api::Slice room = rig.bins.bin(bin);
      rig.gpu.cmd_write(cmd, {room.buffer, room.offset + room.size - 4}, 4, 1);
    }
    if (pass % 2 == 0) insist([&] { return rig.bins.finish(cmd); });
    rig.submit(insist([&] { return rig.pave.advance(rig.point()); }));
    while (const auto report = insist([&] { return rig.bins.next_report(); })) {
      EXPECT_EQ(outcome_of(*report), expected.front());
      expected.pop_front();
    }
  }
  EXPECT_LE(expected.size(), 2u);
  rig.gpu.stop_failing();
  rig.host.stop_failing();
  EXPECT_OK(rig.bins.update(rig.cmd()));
  EXPECT_LE(rig.bins.statistics().live_bytes, 1_MiB) << "a commit has leaked";
  rig.read();
  rig.take_reports();
  return refusals;
}

TEST_P(LargeBins, SurviveAFaultAtEachDriverCallAndHostAllocation) {
  enum Fault { device_memory, driver, host_memory };
  for (const Fault fault : {device_memory, driver, host_memory}) {
    int refusals = 0;
    for (uint64_t n = 1; !HasFailure(); ++n) {
      SCOPED_TRACE("fault " + std::to_string(fault) + " is at call " + std::to_string(n));
      Binner rig;
      if (fault == host_memory) rig.host.fail(n);
      if (fault == driver) rig.gpu.fail_call(n, other_result);
      if (fault == device_memory) rig.gpu.fail_call(n, out_of_memory_result, 7);
      refusals += tour(rig, GetParam());
      if (rig.gpu.failures_injected() + rig.host.refusals() > 0) continue;
      // Without a fault, the tour has come as far as a repack.
      EXPECT_EQ(rig.bins.bin(0).offset > 0, GetParam() == Backing::sparse);
      break;
    }
    EXPECT_GT(refusals, 10);
  }
}

TEST_P(AnyBins, AgreeWithAModelOnAnySchedule) {
  std::minstd_rand random(7);
  const auto roll = [&](uint32_t sides) { return static_cast<uint32_t>(random() % sides); };
  for (int round = 0; round < 4; ++round) {
    std::vector<uint32_t> maxima(1 + roll(5));
    for (uint32_t& most : maxima) most = 1 + roll(40'000);
    const auto bin_count = static_cast<uint32_t>(maxima.size());
    open({.bin_count = bin_count,
          .item_size = 4 + 4 * roll(6),
          .max_items_by_bin = maxima,
          .lull_passes = roll(4),
          .max_reports = 1 + roll(4)});

    std::deque<Outcome> unread;
    uint64_t unread_overflows = 0;
    const auto read = [&] {
      for (const Outcome& found : rig.read()) {
        Outcome merged{0, 0, Counts(bin_count), Counts(bin_count)};
        for (; merged.pass_count < found.pass_count; ++merged.pass_count, unread.pop_front()) {
          ASSERT_FALSE(unread.empty());
          const Outcome& one = unread.front();
          merged.pass = one.pass;
          unread_overflows += one.pass != found.pass && sum(one.dropped) > 0;
          for (uint32_t bin = 0; bin < bin_count; ++bin) {
            merged.counts[bin] = std::max(merged.counts[bin], one.counts[bin]);
            merged.dropped[bin] += one.dropped[bin];
          }
        }
        EXPECT_EQ(found, merged);
      }
    };

    Counts counts(bin_count), promised(bin_count);
    for (int step = 0; step < 60; ++step) {
      const uint32_t bin = roll(bin_count);
      counts[bin] = roll(2) == 0 ? roll(100) : roll(maxima[bin] + 5000);
      if (roll(5) == 0) {
        promised[bin] = roll(maxima[bin] + 1);
        ASSERT_OK(rig.bins.commit(promised));
      }
      unread.push_back(rig.append(rig.bins.update(rig.cmd()).value(), counts));
      for (uint32_t each = 0; each < bin_count; ++each) {
        EXPECT_GE(rig.capacity(each), std::exchange(promised[each], 0));
        EXPECT_LE(rig.capacity(each), maxima[each]);
      }
      if (roll(2) == 0 || step == 59) ASSERT_OK(rig.bins.finish(rig.cmd()));
      rig.end_frame(static_cast<int>(roll(3)));
      if (roll(4) == 0) read();
    }
    rig.end_frame(2);
    read();
    EXPECT_THAT(unread, testing::IsEmpty());
    EXPECT_EQ(rig.take_reports().size(), unread_overflows);
  }
}

}  // namespace
}  // namespace pave::test::bins_scenarios
