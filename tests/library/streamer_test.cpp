#include <numeric>
#include <random>
#include <set>

#include "library/devices.h"
#include "library/streaming.h"

namespace pave::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<uint32_t> pages_of(const std::vector<PageLoad>& loads) {
  std::vector<uint32_t> pages;
  std::ranges::transform(loads, std::back_inserter(pages), &PageLoad::page);
  return pages;
}

struct Streamer : testing::Test {
  /// Long enough for an evicted granule to come back, and be used.
  static constexpr int turnover = 12;
  Rig rig{{.options = {.real_bytes = true}}};
};

TEST_F(Streamer, APageShowsOnlyOnceItAndItsAncestorsHaveCome) {
  Streaming s(rig, {.layout = tree_layout(15, 2, 1000), .budget = 1_MiB, .category = 3});
  ASSERT_OK(s.streamer.request(9));
  EXPECT_FALSE(s.streamer.next_load());
  s.idle();
  const std::vector<PageLoad> loads = s.take_loads();
  ASSERT_THAT(pages_of(loads), ElementsAre(0, 1, 4, 9));

  for (const size_t i : {3u, 2u, 0u}) EXPECT_TRUE(s.supply(loads[i]).value());
  EXPECT_THAT(s.resident(), IsEmpty());
  s.idle(40);
  EXPECT_THAT(s.resident(), ElementsAre(0));
  EXPECT_TRUE(s.supply(loads[1]).value());
  EXPECT_FALSE(s.supply(loads[1]).value());
  s.idle();
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 4, 9));
  EXPECT_EQ(s.streamer.statistics().loading_bytes, 0u);
  EXPECT_EQ(s.streamer.statistics().resident_pages, 4u);
  EXPECT_EQ(rig.pave.breakdown().categories[3].count, 3u);
}

TEST_F(Streamer, HigherPrioritiesComeFirstAndStay) {
  Streaming s(rig, {.layout = flat_layout(6), .budget = 192_KiB});
  for (uint16_t page = 0; page < 6; ++page) ASSERT_OK(s.streamer.request(page, page));
  s.idle();
  const std::vector<PageLoad> loads = s.take_loads();
  EXPECT_THAT(pages_of(loads), ElementsAre(5, 4, 3));
  EXPECT_EQ(s.streamer.statistics().waiting_pages, 3u);
  for (const PageLoad& load : loads) ASSERT_OK(s.supply(load));
  s.run(30);
  EXPECT_THAT(s.resident(), ElementsAre(3, 4, 5));
  EXPECT_EQ(s.streamer.statistics().evicted_pages, 0u);
}

TEST_F(Streamer, WhatWasUsedLongestAgoGoesFirst) {
  Streaming s(rig, {.layout = flat_layout(6), .budget = 192_KiB});
  s.run(2, {0, 1, 2}, 100);
  s.run(2, {0, 2}, 100);
  s.run(5, {0}, 100);
  s.run(turnover, {0, 3});
  EXPECT_THAT(s.resident(), ElementsAre(0, 2, 3));
}

TEST_F(Streamer, WhatIsInUseYieldsOnlyToAHigherPriority) {
  Streaming s(rig, {.layout = flat_layout(4), .budget = 128_KiB});
  const auto run = [&](uint16_t priority) {
    for (int frame = 0; frame < turnover; ++frame) {
      ASSERT_OK(s.streamer.request(0, 9));
      ASSERT_OK(s.streamer.request(1, 5));
      s.run(1, {2}, priority);
    }
  };
  run(5);
  EXPECT_THAT(s.resident(), ElementsAre(0, 1));
  run(6);
  EXPECT_THAT(s.resident(), ElementsAre(0, 2));
  EXPECT_EQ(s.streamer.statistics().evicted_pages, 1u);
}

TEST_F(Streamer, ARequestKeepsItsPriorityHoweverLateItsLoadIs) {
  Streaming s(rig, {.layout = flat_layout(8), .budget = 128_KiB});
  s.run(2, {0, 1}, 1);
  ASSERT_OK(s.streamer.request(7, 9));
  s.idle();
  const PageLoad late = s.streamer.next_load().value();
  s.run(30, {0, 1}, 1);
  EXPECT_TRUE(s.supply(late).value());
  s.run(3, {0, 1}, 1);
  EXPECT_TRUE(s.streamer.is_resident(7));
}

TEST_F(Streamer, APriorityOutlastsAFrameThatSkipsIt) {
  Streaming s(rig, {.layout = flat_layout(4, 32_KiB), .budget = 64_KiB});
  for (int frame = 0; frame < 20; ++frame) {
    if (frame % 2 == 0) ASSERT_OK(s.streamer.request(0, 100));
    ASSERT_OK(s.streamer.request(1, 1));
    s.run(1, {2}, 50);
  }
  EXPECT_THAT(s.resident(), ElementsAre(0, 1));
  EXPECT_EQ(s.streamer.statistics().uploaded_bytes, 64_KiB);
}

TEST_F(Streamer, AnIdleTreeLosesItsLeavesFirst) {
  // Its 85 pages have a granule each, or share them by fives.
  for (const uint64_t sharing : {1u, 5u}) {
    const auto parents = [](uint32_t page) { return std::vector<uint32_t>(page > 1, (page + 2) / 4); };
    std::vector<uint64_t> sizes(86, 64_KiB / sharing / 256 * 256);
    sizes[0] = 64_KiB;
    Streaming s(rig, {.layout = layout_of(sizes, parents), .budget = 85 / sharing * 64_KiB});
    std::vector<uint32_t> leaves(64);
    std::iota(leaves.begin(), leaves.end(), 22);
    s.run(1, leaves);
    s.idle(8);
    ASSERT_EQ(s.resident().size(), 85u);
    s.run(turnover, {0});
    EXPECT_TRUE(s.streamer.is_resident(0));
    EXPECT_EQ(s.streamer.statistics().evicted_pages, sharing);
  }
}

TEST_F(Streamer, DescendantsGoFirstWhateverTheirPriorities) {
  // 3 and 4 share a granule, and are the children of 1 and 2.
  const auto parents = [](uint32_t page) { return std::vector<uint32_t>(page > 2, page - 2); };
  Streaming s(rig,
              {.layout = layout_of({64_KiB, 64_KiB, 64_KiB, 32_KiB, 32_KiB}, parents), .budget = 192_KiB});
  ASSERT_OK(s.streamer.request(3, 9));
  s.run(1, {4});
  s.idle(8);
  s.run(turnover, {0});
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 2));
}

TEST_F(Streamer, ARequestThatFindsNoRoomLapsesAndOneThatWillIsServed) {
  const auto parents = [](uint32_t page) { return std::vector<uint32_t>(page % 4 > 0, page - 1); };
  Streaming s(rig, {.layout = layout_of(std::vector<uint64_t>(5, 64_KiB), parents), .budget = 192_KiB});
  s.run(1, {3});
  s.idle(5);
  EXPECT_EQ(s.streamer.statistics().waiting_pages, 0u);
  s.run(3, {2});
  s.run(1, {4});
  s.run(turnover);
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 4));
}

TEST_F(Streamer, APinOvertakesLoadsThatNobodyHasStarted) {
  Streaming s(rig, {.layout = flat_layout(101, 1000), .budget = 1_MiB, .loading_limit = 50'000});
  for (uint32_t page = 0; page < 100; ++page) ASSERT_OK(s.streamer.request(page));
  s.idle();
  ASSERT_OK(s.streamer.pin(100));
  s.idle();
  EXPECT_EQ(s.streamer.next_load().value().page, 100u);
}

TEST_F(Streamer, MarksAreClearedWhenTheStampsRunOut) {
  Streaming s(rig, {.layout = flat_layout(1), .budget = 1_MiB, .feedback_capacity = 1});
  const BufferHandle feedback = s.streamer.feedback().buffer;
  constexpr uint64_t stamp_at = 8;
  constexpr uint64_t mark_at = 24;
  s.idle();
  rig.gpu.cmd_write(rig.cmd(), {feedback, mark_at}, 4, 77);
  rig.gpu.cmd_barrier(rig.cmd());
  for (int frame = 2; frame < 65'536; ++frame) {
    ASSERT_OK(s.streamer.update(rig.cmd()));
    rig.end_frame();
  }
  rig.gpu.cmd_expect(rig.cmd(), {feedback, mark_at}, 4, 77);
  rig.gpu.cmd_barrier(rig.cmd());
  ASSERT_OK(s.streamer.update(rig.cmd()));
  rig.gpu.cmd_expect_bytes(rig.cmd(), {feedback, mark_at}, std::vector<std::byte>(4));
  rig.gpu.cmd_expect_bytes(rig.cmd(), {feedback, stamp_at},
                           {std::byte{0}, std::byte{0}, std::byte{1}, std::byte{0}});
  rig.end_frame();
}

TEST_F(Streamer, AChainThatCanNeverFitHoldsUpNothingElse) {
  const auto parents = [](uint32_t page) { return std::vector<uint32_t>(page > 1, page - 1); };
  Streaming s(rig, {.layout = layout_of({64_KiB, 64_KiB, 192_KiB}, parents), .budget = 192_KiB});
  s.run(2, {0});
  for (int frame = 0; frame < turnover; ++frame) {
    ASSERT_OK(s.streamer.request(2, 9));
    s.run(1, {0});
  }
  EXPECT_THAT(s.resident(), ElementsAre(0, 1));
  EXPECT_EQ(s.streamer.statistics().evicted_pages, 0u);
}

TEST_F(Streamer, PinnedPagesAndTheirAncestorsStay) {
  Streaming s(rig, {.layout = tree_layout(15, 2), .budget = 256_KiB});
  ASSERT_OK(s.streamer.pin(3));
  EXPECT_TRUE(fails(s.streamer.pin(5), ErrorCode::limit_exceeded, {"pinned", "262144", "327680", "page 5"}));
  s.run(turnover, {13}, UINT16_MAX);
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 2, 3));
  ASSERT_OK(s.streamer.unpin(3));
  s.run(2 * turnover, {13});
  EXPECT_THAT(s.resident(), ElementsAre(0, 2, 6, 13));

  ASSERT_OK(s.streamer.pin(7));
  s.run(2 * turnover, {13}, UINT16_MAX);
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 3, 7));
}

TEST_F(Streamer, AFrameUploadsNoMoreThanItsLimit) {
  Streaming s(rig, {.layout = flat_layout(100, 1000), .budget = 1_MiB, .upload_limit = 3500});
  for (uint32_t page = 0; page < 100; ++page) ASSERT_OK(s.streamer.request(page));
  s.run(1);
  EXPECT_EQ(s.streamer.statistics().loading_bytes, 14'000u);
  for (uint64_t frame = 1; frame <= 33; ++frame) {
    ASSERT_OK(s.streamer.update(rig.cmd()));
    s.run(1);
    EXPECT_EQ(s.streamer.statistics().uploaded_bytes, frame * 3000);
  }
}

TEST_F(Streamer, AFailedLoadIsTriedAgainAfterTheDelay) {
  Streaming s(rig, {.layout = tree_layout(3, 1), .budget = 1_MiB, .retry_delay = 5});
  ASSERT_OK(s.streamer.request(2));
  s.idle();
  const std::vector<PageLoad> loads = s.take_loads();
  ASSERT_OK(s.supply(loads[0]));
  s.streamer.fail(loads[1]);
  EXPECT_FALSE(s.streamer.is_wanted(loads[2]));
  EXPECT_FALSE(s.supply(loads[2]).value());
  s.run(6);
  EXPECT_THAT(s.resident(), ElementsAre(0));
  s.streamer.fail(loads[1]);
  s.run(1);
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 2));
  EXPECT_EQ(s.streamer.statistics().failed_loads, 1u);
}

TEST_F(Streamer, ACancelledOrDisplacedLoadIsNoLongerWanted) {
  Streaming s(rig, {.layout = flat_layout(3), .budget = 64_KiB});
  ASSERT_OK(s.streamer.request(0));
  s.idle();
  const PageLoad first = s.streamer.next_load().value();
  EXPECT_TRUE(s.streamer.is_wanted(first));
  ASSERT_OK(s.streamer.cancel(0));
  s.idle();
  EXPECT_FALSE(s.streamer.next_load());

  ASSERT_OK(s.streamer.request(0));
  s.idle();
  const PageLoad second = s.streamer.next_load().value();
  EXPECT_FALSE(s.supply(first).value());
  s.run(2, {1}, 1);
  EXPECT_FALSE(s.supply(second).value());
  EXPECT_THAT(s.resident(), ElementsAre(1));
}

TEST_F(Streamer, ALoadWhoseParentIsLateHoldsNoMemory) {
  // The loads are 0, 1 and 2, and 2 has two parents. 1 and 2 lie together.
  const auto parents = [](uint32_t page) {
    return page == 2 ? std::vector<uint32_t>{0, 1} : std::vector<uint32_t>();
  };
  Streaming s(
      rig,
      {.layout = layout_of(std::vector<uint64_t>(3, 2_MiB), parents), .budget = 6_MiB, .granule = 2_MiB});
  ASSERT_OK(s.streamer.request(2));
  s.idle();
  for (const PageLoad& load : s.take_loads()) {
    if (load.page != 0) ASSERT_TRUE(s.supply(load).value());
  }
  s.idle();
  EXPECT_THAT(s.resident(), ElementsAre(1));
  EXPECT_EQ(s.streamer.statistics().held_bytes, 2_MiB);
  ASSERT_OK(s.streamer.cancel(2));
  ASSERT_OK(s.streamer.cancel(0));
  s.idle(turnover);
  EXPECT_EQ(s.streamer.statistics().held_bytes, 2_MiB);
  EXPECT_EQ(s.streamer.statistics().loading_bytes, 0u);
}

TEST_F(Streamer, LateLoadsOutlastAnyNumberOfOthersAndCostNoMemory) {
  Streaming s(rig, {.layout = flat_layout(60, 1000), .budget = 1_MiB});
  std::vector<PageLoad> late;
  uint64_t host_bytes = 0;
  for (uint32_t frame = 0; frame < 200; ++frame) {
    if (frame == 100) host_bytes = rig.host.bytes();
    for (uint32_t page = 10 - std::min(frame + 1, 10u); page < 60; ++page)
      ASSERT_OK(s.streamer.request(page));
    s.idle();
    for (const PageLoad& load : s.take_loads()) {
      load.page < 10 ? late.push_back(load) : s.streamer.cancel(load.page).value();
      EXPECT_EQ(s.streamer.is_wanted(load), load.page < 10);
    }
  }
  EXPECT_LE(rig.host.bytes(), host_bytes);
  ASSERT_THAT(pages_of(late), ElementsAre(9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
  ASSERT_OK(s.streamer.cancel(5));
  for (const PageLoad& load : late) EXPECT_EQ(s.supply(load).value(), load.page != 5);
  s.idle();
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 2, 3, 4, 6, 7, 8, 9));
}

TEST_F(Streamer, ALoadThatWasNeverHandedOutIsNotWanted) {
  Streaming s(rig, {.layout = flat_layout(2), .budget = 1_MiB});
  EXPECT_FALSE(s.streamer.is_wanted({}));
  ASSERT_OK(s.streamer.request(0));
  s.idle();
  const PageLoad load = s.streamer.next_load().value();
  for (const PageLoad& other :
       {PageLoad{}, PageLoad{1, load.size, load.ticket}, PageLoad{UINT32_MAX, 1, load.ticket}}) {
    EXPECT_FALSE(s.streamer.is_wanted(other));
    s.streamer.fail(other);
  }
  EXPECT_TRUE(s.streamer.is_wanted(load));
}

TEST_F(Streamer, ARequestThatWasServedDoesNotComeBack) {
  // 0 is asked for, served and evicted. Then it is pinned for a moment, or loaded as the parent of 2.
  const auto parents = [](uint32_t page) { return std::vector<uint32_t>(page == 2, 0); };
  for (const bool is_pinned : {true, false}) {
    Streaming s(rig, {.layout = layout_of({64_KiB, 128_KiB, 64_KiB}, parents), .budget = 128_KiB});
    s.run(1, {0}, 9);
    s.idle(5);
    s.run(1, {1});
    s.idle(turnover);
    ASSERT_THAT(s.resident(), ElementsAre(1));
    ASSERT_OK(is_pinned ? s.streamer.pin(0) : s.streamer.request(2));
    if (!is_pinned) s.idle();
    ASSERT_OK(is_pinned ? s.streamer.unpin(0) : s.streamer.cancel(2));
    s.idle();
    EXPECT_FALSE(s.streamer.next_load());
  }
}

TEST_F(Streamer, ALatePageKeepsStagingInProportionToTheLastRound) {
  for (const auto& [pages, piece] : {std::pair{10u, 256_KiB}, {600u, 512_KiB}, {3000u, 1_MiB}}) {
    Streaming s(rig, {.layout = flat_layout(1, 4_KiB), .budget = 1_MiB, .feedback_capacity = 0});
    for (uint32_t i = 0; i < pages; ++i) ASSERT_OK(s.streamer.stage({}));
    s.idle(1);
    PageStaging late = s.streamer.stage({}).value();
    s.idle(turnover);
    const uint64_t with_it = rig.pave.statistics().live_bytes;
    late = {};
    s.idle(turnover);
    EXPECT_EQ(with_it - rig.pave.statistics().live_bytes, piece);
  }
}

TEST_F(Streamer, ManyLatePagesKeepNoMoreThanTwiceTheLoadingLimitBesideTheirOwn) {
  std::vector<PageStaging> late;  // it outlives the streamer
  Streaming s(
      rig,
      {.layout = flat_layout(1, 4_KiB), .budget = 1_MiB, .loading_limit = 1_MiB, .feedback_capacity = 0});
  s.idle(turnover);
  const uint64_t at_rest = rig.pave.statistics().live_bytes;
  for (const uint64_t count : {40u, 8u}) {
    for (late.clear(); late.size() < count; s.idle()) late.push_back(s.streamer.stage({}).value());
    EXPECT_EQ(rig.pave.statistics().live_bytes - at_rest, 2_MiB + (count - 8) * 4_KiB);
  }
}

TEST_F(Streamer, ThousandsOfPagesComeAndGoInOneFrame) {
  // Every other pair of granules is left out, so that there are many runs to commit and to decommit.
  constexpr uint32_t count = 2048;
  Streaming s(rig, {.layout = flat_layout(2 * count, 8_KiB), .budget = 16_MiB, .upload_limit = 16_MiB});
  for (const uint32_t half : {0u, 1u}) {
    std::vector<uint32_t> pages;
    for (uint32_t page = 0; page < 2 * count; ++page) {
      if (page / 16 % 2 == half) pages.push_back(page);
    }
    s.run(1, pages, static_cast<uint16_t>(half));
    s.idle(half == 0 ? 1 : turnover);
    EXPECT_EQ(s.resident(), pages);
  }
  EXPECT_EQ(s.streamer.statistics().evicted_pages, count);
}

TEST_F(Streamer, ManyRequestsAreCancelledInOrder) {
  Streaming s(rig, {.layout = flat_layout(700, 256), .budget = 1_MiB});
  for (uint32_t page = 0; page < 700; ++page) ASSERT_OK(s.streamer.request(page));
  ASSERT_OK(s.streamer.cancel(698));
  ASSERT_OK(s.streamer.cancel(699));
  s.run(1, {699});
  s.idle();
  EXPECT_EQ(s.resident().size(), 699u);
  EXPECT_FALSE(s.streamer.is_resident(698));
}

TEST_F(Streamer, ShadersAskThroughTheFeedback) {
  Streaming s(rig, {.layout = tree_layout(15, 2), .budget = 256_KiB, .feedback_capacity = 2});
  s.seen = {7};
  s.run(turnover);
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 3, 7));
  s.seen = {5, 6, 1};
  s.run(2 * turnover);
  EXPECT_THAT(s.resident(), testing::IsSupersetOf({0, 2, 5, 6}));
  EXPECT_GT(s.streamer.statistics().dropped_requests, 10u);
}

TEST_F(Streamer, ALoadThatNobodyTookLapsesWithItsFeedback) {
  Streaming s(rig, {.layout = flat_layout(2), .budget = 1_MiB});
  s.seen = {1};
  s.idle(6);
  EXPECT_EQ(s.streamer.statistics().loading_bytes, 64_KiB);
  s.seen = {};
  s.idle(6);
  EXPECT_FALSE(s.streamer.next_load());
}

TEST_F(Streamer, AnUnknownPageInTheFeedbackIsNamedAndTheRestIsServed) {
  Streaming s(rig, {.layout = flat_layout(4), .budget = 1_MiB});
  s.run(2, {0});
  s.seen = {4, 2, UINT32_MAX};
  s.idle();
  s.seen = {};
  int failures = 0;
  for (int frame = 0; frame < 6; ++frame) {
    if (const Result<> updated = s.streamer.update(rig.cmd()); !updated) {
      EXPECT_TRUE(fails(updated, ErrorCode::out_of_bounds, {"page 4", "has 4 pages"}));
      ++failures;
    }
    s.run(1);
  }
  EXPECT_EQ(failures, 1);
  EXPECT_THAT(s.resident(), ElementsAre(0, 2));
}

TEST_F(Streamer, ALowerBudgetEvictsTheLeastUseful) {
  Streaming s(rig, {.layout = flat_layout(8, 2_MiB), .budget = 8_MiB, .granule = 2_MiB});
  ASSERT_OK(s.streamer.pin(0));
  ASSERT_OK(s.streamer.request(2, 9));
  s.run(2, {1, 3});
  ASSERT_OK(s.streamer.set_budget(4_MiB));
  s.run(turnover);
  EXPECT_THAT(s.resident(), ElementsAre(0, 2));
  EXPECT_EQ(s.streamer.statistics().held_bytes, 4_MiB);
  ASSERT_OK(s.streamer.pin(2));
  EXPECT_TRUE(fails(s.streamer.set_budget(2_MiB), ErrorCode::limit_exceeded, {"pinned"}));
  EXPECT_TRUE(fails(s.streamer.set_budget(9_MiB), ErrorCode::invalid_argument, {"created with"}));
}

TEST_F(Streamer, APageThatComesBeforeItsVictimIsDecommittedWaits) {
  Streaming s(rig, {.layout = flat_layout(4, 2_MiB), .budget = 6_MiB, .granule = 2_MiB});
  s.run(2, {0, 1});
  s.run(1, {2}, 5);
  PageStaging staging = s.streamer.stage({.page = 3}).value();
  std::ranges::copy(s.bytes_of(3), staging.bytes().begin());
  ASSERT_OK(s.streamer.request(3, 9));

  // As a loader thread could: it answers in the very update that evicts for it, while page 2 takes its
  // memory.
  bool is_supplied = false;
  rig.gpu.set_hook([&](std::string_view name) {
    if (!is(Call::allocate, name)) return;
    if (const auto load = s.streamer.next_load())
      is_supplied = s.streamer.supply(*load, std::move(staging)).value();
  });
  s.idle();
  rig.gpu.set_hook({});
  EXPECT_TRUE(is_supplied);
  EXPECT_FALSE(s.streamer.is_resident(3));
  s.idle(turnover);
  EXPECT_THAT(s.resident(), testing::IsSupersetOf({2, 3}));
}

TEST_F(Streamer, BadInputIsRefused) {
  const auto refusal = [&](const api::StreamerDesc& desc) { return Streaming::create(rig, desc); };
  const PageLayout layout = flat_layout(4, 100'000);
  constexpr auto limit = ErrorCode::limit_exceeded;
  EXPECT_TRUE(fails(refusal({.budget = 1_MiB}), ErrorCode::invalid_argument, {"layout is empty"}));
  EXPECT_TRUE(fails(refusal({.layout = layout}), ErrorCode::invalid_argument, {"needs a budget"}));
  EXPECT_TRUE(fails(refusal({.layout = layout, .budget = 64_KiB}), limit, {"page 0", "budget"}));
  EXPECT_TRUE(fails(refusal({.layout = layout, .budget = 128_KiB}), limit, {"page 1", "196608"}));
  EXPECT_TRUE(
      fails(refusal({.layout = layout, .budget = 1_MiB, .upload_limit = 9}), limit, {"upload_limit"}));
  EXPECT_TRUE(fails(refusal({.layout = layout, .budget = 1_MiB, .backing = Backing::blocks}),
                    ErrorCode::invalid_argument, {"not blocks"}));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);

  Streaming s(rig, {.layout = layout, .budget = 1_MiB, .feedback_capacity = 0});
  EXPECT_FALSE(s.streamer.feedback().buffer);
  for (const Result<>& each :
       {s.streamer.request(4), s.streamer.cancel(4), s.streamer.pin(4), s.streamer.unpin(4)})
    EXPECT_TRUE(fails(each, ErrorCode::out_of_bounds, {"no page 4"}));
  EXPECT_TRUE(fails(s.streamer.update({}), ErrorCode::invalid_argument, {"command list"}));
  ASSERT_OK(s.streamer.request(1));
  s.idle();
  const PageLoad load = s.streamer.next_load().value();
  EXPECT_TRUE(fails(s.streamer.supply(load, noise(5)), ErrorCode::invalid_argument, {"page 1", "5 bytes"}));
  EXPECT_TRUE(fails(s.streamer.supply(load, PageStaging()), ErrorCode::invalid_argument, {"0 bytes"}));
  PageStaging staging = s.streamer.stage(load).value();
  std::ranges::copy(s.bytes_of(1), staging.bytes().begin());
  EXPECT_TRUE(s.streamer.supply(load, std::move(staging)).value());
  s.idle();
  EXPECT_THAT(s.resident(), ElementsAre(1));
}

TEST_F(Streamer, AnEmptyOrOrphanedOneFailsCleanly) {
  api::Streamer empty;
  EXPECT_TRUE(fails(empty.request(0), ErrorCode::invalid_argument, {"empty"}));
  EXPECT_FALSE(empty.next_load() || empty.pages().buffer);

  Streaming s(rig, {.layout = flat_layout(4), .budget = 1_MiB});
  s.run(3, {0});
  s.run(1, {1});
  rig.gpu.idle();
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), testing::Contains(testing::HasSubstr("outlived")));
  EXPECT_TRUE(fails(s.streamer.request(0), ErrorCode::shut_down));
  EXPECT_FALSE(s.streamer.pages().buffer || s.streamer.table().buffer || s.streamer.is_resident(0));
  EXPECT_EQ(s.streamer.statistics().held_bytes, 0u);
}

TEST(StreamerFallback, ItTakesAPlainBufferWhereTheLayoutFits) {
  Rig rig({.profile = fake::no_sparse(), .options = {.real_bytes = true}});
  const PageLayout layout = tree_layout(15, 2);
  EXPECT_TRUE(fails(Streaming::create(rig, {.layout = layout, .budget = 512_KiB}), ErrorCode::unsupported,
                    {"no sparse buffers", "983040", "524288"}));
  EXPECT_TRUE(fails(Streaming::create(rig, {.layout = layout, .budget = 1_MiB, .backing = Backing::sparse}),
                    ErrorCode::unsupported));
  Streaming s(rig, {.layout = layout, .budget = 960_KiB});
  EXPECT_EQ(s.streamer.backing(), Backing::fixed);
  s.run(2, {7, 14});
  EXPECT_THAT(s.resident(), ElementsAre(0, 1, 2, 3, 6, 7, 14));
}

struct StreamerOn : testing::TestWithParam<Device> {};
PAVE_RUN_ON(StreamerOn, sparse_devices());

/// Random graphs, requests, pins and faults, with loads that come late and in any order.
void stream_at_random(const fake::Profile& profile, uint32_t seed, bool has_faults) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  std::mt19937 random(seed);
  const auto roll = [&](uint64_t sides) { return static_cast<uint32_t>(random() % sides); };
  Rig rig({.profile = profile, .options = {.seed = seed, .real_bytes = true}});
  std::vector<uint64_t> sizes(400);
  for (uint64_t& size : sizes) size = 32 + roll(roll(10) == 0 ? 200'000 : 40'000);
  const auto parents = [&](uint32_t page) {
    std::vector<uint32_t> some(page < 3 ? 0 : 1 + roll(5) / 4);
    for (uint32_t& parent : some) parent = roll(page / 3);
    return some;
  };
  Streaming s(rig, {.layout = layout_of(sizes, parents),
                    .budget = 4_MiB,
                    .upload_limit = 512_KiB,
                    .feedback_capacity = 8,
                    .retry_delay = 2,
                    .granule = 64_KiB << roll(3)});
  s.idle();

  std::vector<PageLoad> loads;
  std::set<uint32_t> pinned, pinned_and_resident;
  for (int frame = 0; frame < 120; ++frame) {
    for (uint32_t n = roll(12); n > 0; --n)
      ASSERT_OK(s.streamer.request(roll(400), static_cast<uint16_t>(roll(4))));
    ASSERT_OK(s.streamer.cancel(roll(400)));
    s.seen = {roll(400), roll(40)};
    if (const uint32_t page = roll(400); roll(8) == 0 && s.streamer.pin(page)) pinned.insert(page);
    if (pinned.size() > 2) {
      ASSERT_OK(s.streamer.unpin(*pinned.begin()));
      pinned_and_resident.erase(pinned.extract(pinned.begin()).value());
    }

    if (has_faults) roll(2) == 0 ? rig.host.fail(1 + roll(8)) : rig.gpu.fail_call(1 + roll(5), other_result);
    const Result<> updated = s.streamer.update(rig.cmd());
    std::ranges::copy(s.take_loads(), std::back_inserter(loads));
    std::erase_if(loads, [&](const PageLoad& load) {
      const uint32_t fate = roll(40);
      if (fate == 0) s.streamer.fail(load);
      return fate == 0 || (fate < 20 && s.supply(load).has_value());
    });
    rig.host.stop_failing();
    rig.gpu.stop_failing();
    // A patch that could not be flushed goes with the next update.
    if (!updated) ASSERT_OK(has_faults ? s.streamer.update(rig.cmd()) : updated);
    s.record_shaders();
    rig.end_frame();

    for (const uint32_t page : pinned_and_resident) EXPECT_TRUE(s.streamer.is_resident(page));
    std::ranges::copy_if(pinned, std::inserter(pinned_and_resident, pinned_and_resident.end()),
                         [&](uint32_t page) { return s.streamer.is_resident(page); });
  }
  EXPECT_GT(s.streamer.statistics().evicted_pages, 20u);

  // Whatever happened, it still serves a new wish.
  for (const PageLoad& load : loads) s.streamer.fail(load);
  for (uint32_t page = 0; page < 400; ++page) ASSERT_OK(s.streamer.cancel(page));
  s.seen = {};
  s.run(30, {20}, 100);
  EXPECT_TRUE(s.streamer.is_resident(20));
  for (const uint32_t page : pinned) EXPECT_TRUE(s.streamer.is_resident(page));

  if (has_faults) EXPECT_THAT(rig.take_reports(), testing::Each(testing::HasSubstr("no host memory")));
  s.streamer.reset();
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_P(StreamerOn, ShadersOnlyEverSeeWholeBoundPages) {
  for (uint32_t seed = 1; seed <= 2; ++seed) stream_at_random(GetParam().profile, seed, false);
}

TEST_P(StreamerOn, FailuresLeaveWhatIsResidentRight) { stream_at_random(GetParam().profile, 3, true); }

TEST_F(Streamer, OneLayoutServesEveryPageSize) {
  const PageLayout layout = tree_layout(341, 4, 20'000);
  for (const uint64_t page_size : page_sizes) {
    Rig other({.profile = with_page_size(fake::discrete(), page_size), .options = {.real_bytes = true}});
    Streaming s(other, {.layout = layout, .budget = 4_MiB});
    for (const uint32_t page : {100u, 200u, 300u, 340u}) {
      s.run(turnover, {page});
      EXPECT_TRUE(s.streamer.is_resident(page)) << page_size;
    }
  }
}

TEST_F(Streamer, EachStepOfItsCreationMayFail) {
  const api::StreamerDesc desc{.layout = flat_layout(4), .budget = 1_MiB};
  for (const bool of_host : {true, false}) {
    for (uint64_t n = 1;; ++n) {
      const uint64_t faults = rig.host.refusals() + rig.gpu.failures_injected();
      of_host ? rig.host.fail(n) : rig.gpu.fail_call(n, other_result);
      Result<api::Streamer> created = Streaming::create(rig, desc);
      rig.host.stop_failing();
      rig.gpu.stop_failing();
      if (created) created->reset_now();
      EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
      if (rig.host.refusals() + rig.gpu.failures_injected() > faults) continue;
      EXPECT_OK(created);
      EXPECT_GT(n, 3u);
      break;
    }
  }
}

}  // namespace
}  // namespace pave::test
