#include "algorithms/commit_map.h"

#include <array>
#include <deque>

#include "support/counting_host.h"
#include "support/property.h"

namespace pave::core {
namespace {

using Counts = CommitMap::Counts;

std::vector<ByteRange> retire(CommitMap& map, uint64_t frame) {
  std::vector<ByteRange> all;
  ByteRange room[CommitMap::batch_size];
  for (std::span<const ByteRange> some; !(some = map.next_retired(frame, room)).empty();)
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

TEST(CommitMap, AgreesWithACountForEveryByte) {
  test::property([](test::Dice& dice) {
    const uint64_t size = dice.roll(2) == 0 ? 200 : 2048 + dice.roll(2);
    CommitMap map{Host()};
    map.set_size(size);
    std::vector<Counts> model(size);
    std::deque<std::pair<ByteRange, uint64_t>> waiting;
    const auto bytes = [&](ByteRange range) { return std::span(model).subspan(range.offset, range.size); };
    const auto is_dead = [](const Counts& counts) { return !counts.is_live(); };

    // Enough edges to be spread over many treaps, at once or soon, with empty stretches between them.
    for (uint64_t count = size > 200 ? 25 + dice.roll(20) : 0; count > 0; --count) {
      const ByteRange range{dice.roll(size - 2), 1 + dice.roll(3)};
      RC_ASSERT(map.prepare().has_value());
      map.commit(range);
      for (Counts& counts : bytes(range)) ++counts.commits;
    }
    for (uint64_t frame = 1; dice.more(); frame += dice.roll(2)) {
      const uint64_t offset = dice.roll(size);
      const ByteRange range{offset, 1 + dice.roll(std::min(size - offset, uint64_t{30}))};
      map.prefetch(std::array{range, ByteRange{size - 1 - offset, 1}});
      std::vector<ByteRange> dead, expected;
      map.for_each(range, is_dead, [&](ByteRange stretch) { return dead.push_back(stretch), true; });
      for (uint64_t at = range.offset; at < range.end(); ++at) {
        if (model[at].is_live()) continue;
        if (expected.empty() || expected.back().end() != at) expected.push_back({at, 0});
        ++expected.back().size;
      }
      RC_ASSERT(dead == expected);

      RC_ASSERT(map.prepare_to_wait().has_value());
      const uint64_t action = dice.roll(8);
      if (action == 0) {
        std::vector<ByteRange> due;
        for (; !waiting.empty() && waiting.front().second < frame; waiting.pop_front()) {
          due.push_back(waiting.front().first);
          for (Counts& counts : bytes(waiting.front().first)) --counts.retiring;
        }
        RC_ASSERT(retire(map, frame - 1) == due);
      } else if (action == 1 || !dead.empty()) {
        map.commit(range);
        for (Counts& counts : bytes(range)) ++counts.commits;
      } else if (action < 4) {
        map.decommit(range);
        for (Counts& counts : bytes(range)) --counts.commits;
      } else {
        map.decommit_after(range, frame);
        waiting.emplace_back(range, frame);
        for (Counts& counts : bytes(range)) --counts.commits, ++counts.retiring;
      }
      RC_ASSERT(map.live_bytes() == static_cast<uint64_t>(std::ranges::count_if(model, &Counts::is_live)));
      RC_ASSERT(map.retiring_bytes() ==
                static_cast<uint64_t>(std::ranges::count_if(model, &Counts::is_retiring)));
    }
  });
}

TEST(CommitMap, KeepsNothingForAdjacentCommitsOrRetiredDecommits) {
  test::CountingHost host;
  CommitMap map{Host(host.hooks())};
  for (uint64_t i = 0; i < 100'000; ++i) {
    map.prepare().value();
    map.commit({i * 10, 10});
    if (i % 2 == 0) continue;
    map.prepare_to_wait().value();
    map.decommit_after({i / 2 * 10, 10}, i);
    ASSERT_EQ(retire(map, i).size(), 1u);
  }
  EXPECT_EQ(map.live_bytes(), 500'000u);
  EXPECT_LT(host.bytes(), 1024u);
}

TEST(CommitMap, RetiresManyDecommitsInOrderAndNoneEarly) {
  CommitMap map{Host()};
  map.prepare().value();
  map.commit({0, 2000});
  std::vector<ByteRange> ranges;
  for (uint64_t i = 0; i < 100; ++i) {
    map.prepare_to_wait().value();
    map.decommit_after(ranges.emplace_back(ByteRange{i * 37 % 100 * 20, 10 + i % 2 * 10}), 1 + i / 70);
  }
  EXPECT_EQ(retire(map, 1), std::vector(ranges.begin(), ranges.begin() + 70));
  EXPECT_EQ(map.retiring_bytes(), 450u);
  EXPECT_EQ(retire(map, 2), std::vector(ranges.begin() + 70, ranges.end()));
  EXPECT_EQ(map.live_bytes(), 500u);
}

TEST(CommitMap, GivesItsEdgesBackOnceNothingIsCommitted) {
  test::CountingHost host;
  CommitMap map{Host(host.hooks())};
  for (int round = 0; round < 2; ++round) {
    for (const auto change : {&CommitMap::commit, &CommitMap::decommit}) {
      for (uint64_t i = 0; i < 10'000; ++i) {
        map.prepare().value();
        (map.*change)({i * 20, 10});
      }
    }
    EXPECT_LT(host.bytes(), 16_KiB);
  }
}

}  // namespace
}  // namespace pave::core
