// Compaction and the moves of slices, with a shader that checks every word. The same on both APIs.

#include <deque>

#include "drivers/rig.h"
#include "gpu/checker.h"

namespace pave::test::on_drivers {
namespace {

class Moves : public OnDrivers {};

INSTANTIATE_TEST_SUITE_P(Drivers, Moves, testing::Values(Setting{}), name_of);

uint64_t held_once_settled(Rig& rig) {
  for (int frame = 0; frame < 24; ++frame) rig.drain();
  return rig.pave.statistics().held_bytes;
}

TEST_P(Moves, CompactionGivesBackChunksAndKeepsEveryWord) {
  const auto body = [](Rig& rig) {
    constexpr uint64_t granule = 512_KiB;
    constexpr uint32_t count = 64;
    tool::Checker shader(rig.device);
    auto buffer = tool::unwrap(rig.pave.create_sparse_buffer({.size = count * granule,
                                                              .usage = Harness::writable,
                                                              .granule = granule,
                                                              .safe_stray_access = false}));
    const auto range = [&](uint32_t index) {
      return tool::Checker<Harness>::Range{buffer.buffer(), index * granule, granule};
    };
    ASSERT_OK(buffer.commit(0, buffer.size()));
    std::vector<uint32_t> kept;
    for (uint32_t index = 0; index < count; ++index) {
      if (index % 10 < 2) {
        kept.push_back(index);
      } else {
        ASSERT_OK(buffer.decommit(index * granule, granule));
      }
    }
    const uint64_t before = held_once_settled(rig);

    // Each step comes straight after the writes and before the checks, with no wait on the host.
    for (uint32_t seed = 0;; seed += count) {
      for (const uint32_t index : kept) shader.write(rig.cmd, range(index), seed + index);
      auto step = tool::unwrap(buffer.begin_compaction(rig.cmd, {.max_bytes = 3 * granule}));
      if (!step) break;
      const auto copied_out = rig.frames.point();
      rig.end_frame();
      ASSERT_OK(step.finish(rig.cmd, copied_out));
      for (const uint32_t index : kept) shader.check(rig.cmd, range(index), seed + index);
      Harness::barrier(rig.cmd);
    }
    const uint64_t after = held_once_settled(rig);
    std::cout << "  live " << kept.size() * granule << ", held " << before << " then " << after << '\n';
    EXPECT_EQ(shader.wrong_words(), 0u);
    EXPECT_EQ(before, 32_MiB);
    EXPECT_LT(after, kept.size() * granule + 8_MiB);
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Moves, SlicesMoveDownAndKeepEveryWord) {
  with_rig([](Rig& rig) {
    tool::Checker shader(rig.device);
    for (const Backing backing : {Backing::sparse, Backing::relocating, Backing::blocks}) {
      SCOPED_TRACE(to_string(backing));
      if (backing == Backing::sparse && !rig.pave.sparse_support()) {
        leave_out("the sparse backing");
        continue;
      }
      auto arena = tool::unwrap(rig.pave.create_arena({.capacity = 256_MiB,
                                                       .usage = Harness::writable,
                                                       .promises = {.safe_stray_access = false},
                                                       .backing = backing}));
      const auto range = [&](const Slice& slice) {
        const Slice now = arena.locate(slice).value();
        return tool::Checker<Harness>::Range{now.buffer, now.offset, now.size};
      };
      std::mt19937 random(1);
      std::deque<Slice> slices(300);
      for (Slice& slice : slices) {
        const uint64_t size = 4 * (1 + random() % 80'000);
        Result<Slice> taken = arena.allocate_movable(size, &slice);
        if (!taken && arena.resize(rig.cmd).value()) taken = arena.allocate_movable(size, &slice);
        slice = tool::unwrap(std::move(taken));
      }
      for (size_t i = 0; i < slices.size(); ++i) {
        if (i % 10 != 9) ASSERT_OK(arena.free(slices[i]));
      }
      const uint64_t before = held_once_settled(rig);

      for (uint32_t i = 9; i < slices.size(); i += 10) shader.write(rig.cmd, range(slices[i]), i);
      for (int frame = 0; frame < 12; ++frame) {
        while (auto move = tool::unwrap(arena.next_move({.max_moves = 8})))
          ASSERT_OK(move.apply(rig.cmd, *static_cast<Slice*>(move.user())));
        ASSERT_OK(arena.resize(rig.cmd));
        for (uint32_t i = 9; i < slices.size(); i += 10) shader.check(rig.cmd, range(slices[i]), i);
        rig.drain();  // the checker has only so many descriptors
      }
      const uint64_t after = held_once_settled(rig);
      std::cout << "  " << to_string(backing) << ": live " << arena.statistics().live_bytes << ", held "
                << before << " then " << after << '\n';
      EXPECT_EQ(shader.wrong_words(), 0u);
      EXPECT_LE(after, before / 2);
    }
  });
}

}  // namespace
}  // namespace pave::test::on_drivers
