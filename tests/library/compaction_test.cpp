#include <atomic>
#include <iostream>
#include <map>
#include <random>
#include <thread>

#include "library/compaction.h"
#include "library/devices.h"
#include "library/limited_rig.h"

namespace pave::test {
namespace {

/// The granules of a sparse buffer, each of which holds its own tag.
struct Granules {
  static constexpr uint64_t size = 256_KiB;

  explicit Granules(Rig& on, uint64_t first_tag = 1)
      : rig(on), buffer(on.sparse_buffer(256_MiB, size)), next_tag(first_tag) {}

  void commit(uint64_t index) {
    ASSERT_OK(buffer.commit(index * size, size));
    rig.write(buffer, index * size, size, tags[index] = next_tag++);
  }
  void decommit(uint64_t index) {
    tags.erase(index);
    ASSERT_OK(buffer.decommit(index * size, size));
  }
  /// Commits `count`, and leaves one in `stride`.
  void thin_out(uint64_t count, uint64_t stride) {
    for (uint64_t index = 0; index < count; ++index) commit(index);
    rig.end_frame();
    for (uint64_t index = 0; index < count; ++index) {
      if (index % stride != 0) decommit(index);
    }
    rig.settle();
  }
  void check() const {
    for (const auto& [index, tag] : tags) rig.expect(buffer, index * size, size, tag);
  }
  [[nodiscard]] uint64_t live() const { return tags.size() * size; }

  Rig& rig;
  api::SparseBuffer buffer;
  std::map<uint64_t, uint64_t> tags;
  uint64_t next_tag;
};

class Compaction : public testing::TestWithParam<Device> {
 protected:
  Rig rig{{.profile = GetParam().profile}};
};
PAVE_RUN_ON(Compaction, sparse_devices());

TEST_P(Compaction, GivesBackHalfEmptyChunksAndKeepsEveryByte) {
  Granules granules(rig);
  for (uint64_t index = 0; index < 1024; ++index) granules.commit(index);
  rig.end_frame();
  std::mt19937 random(1);
  for (uint64_t index = 0; index < 1024; ++index) {
    if (random() % 4 != 0) granules.decommit(index);
  }
  rig.settle();
  const uint64_t before = rig.gpu.allocated_bytes();

  const uint64_t moved = compact_fully(rig, granules.buffer, {.max_bytes = 4_MiB});
  granules.check();
  rig.settle();
  const uint64_t after = rig.gpu.allocated_bytes();
  std::cout << "  live " << granules.live() << ", held " << before << " then " << after << ", moved " << moved
            << '\n';
  EXPECT_GT(before, 3 * granules.live());
  EXPECT_LT(after, granules.live() + 8_MiB);
  EXPECT_LT(moved, granules.live());
  EXPECT_EQ(granules.buffer.statistics().copied_bytes, moved);
  EXPECT_EQ(granules.buffer.statistics().held_bytes, granules.live()) << "the scratch has gone";
}

TEST_P(Compaction, ServesASparseArenaWithNoSliceMoving) {
  api::Arena arena = rig.arena(Backing::sparse);
  std::vector<api::Slice> slices;
  for (uint64_t i = 0; i < 64; ++i) rig.write(slices.emplace_back(arena.allocate(2_MiB).value()), i + 1);
  for (uint64_t i = 0; i < 64; ++i) {
    if (i % 4 != 0) ASSERT_OK(arena.free(slices[i]));
  }
  rig.settle();
  ASSERT_GT(rig.gpu.allocated_bytes(), 100_MiB);
  compact_fully(rig, arena);
  for (uint64_t i = 0; i < 64; i += 4) rig.expect(slices[i], i + 1);
  rig.settle();
  EXPECT_LT(rig.gpu.allocated_bytes(), 40_MiB);
}

TEST(CompactionSteps, EmptyTheCheapestChunkFirst) {
  Rig rig;
  Granules granules(rig);
  ASSERT_OK(granules.buffer.prepare(24_MiB));  // three chunks of 32
  for (uint64_t index = 0; index < 96; ++index) granules.commit(index);
  for (uint64_t index = 0; index < 96; ++index) {
    if (index % 32 >= (index / 32 == 1 ? 2 : 20)) granules.decommit(index);
  }
  rig.settle();
  ASSERT_EQ(rig.gpu.allocated_bytes(), 24_MiB);
  EXPECT_EQ(compact_fully(rig, granules.buffer, {.max_moves = 1}), 2 * Granules::size);
  granules.check();
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 16_MiB);
}

TEST(CompactionSteps, AreEmptyAndRecordNothingWhereNothingWouldBeFreed) {
  Rig rig;
  Granules granules(rig);
  ASSERT_OK(granules.buffer.prepare(16_MiB));
  for (uint64_t index = 0; index < 64; ++index) granules.commit(index);
  for (uint64_t index = 0; index < 64; index += 4) granules.decommit(index);
  api::Arena blocks = rig.arena(Backing::blocks);
  rig.settle();
  const Commands cmd = rig.cmd();
  const uint64_t calls = rig.calls(Call::barrier) + rig.calls(Call::allocate);
  EXPECT_FALSE(granules.buffer.begin_compaction(cmd).value());
  EXPECT_FALSE(blocks.begin_compaction(cmd).value());
  EXPECT_EQ(rig.calls(Call::barrier) + rig.calls(Call::allocate), calls);
}

TEST(CompactionSteps, EmptyASharedChunkOnlyIfAllItsBuffersTakePart) {
  Rig rig;
  Granules one(rig), other(rig, 1000);
  for (uint64_t index = 0; index < 128; ++index) one.commit(index), other.commit(index);
  for (uint64_t index = 0; index < 128; ++index) {
    if (index % 4 != 0) one.decommit(index), other.decommit(index);
  }
  rig.settle();
  EXPECT_EQ(compact_fully(rig, one.buffer), 0u);

  uint64_t moved = 0;
  for (int round = 0; round < 3; ++round) {
    api::Compaction first = one.buffer.begin_compaction(rig.cmd()).value();
    api::Compaction second = other.buffer.begin_compaction(rig.cmd()).value();
    moved += first.size() + second.size();
    const api::Point copied_out = rig.point();
    rig.end_frame();
    for (api::Compaction* step : {&first, &second}) {
      if (*step) ASSERT_OK(step->finish(rig.cmd(), copied_out));
    }
  }
  one.check(), other.check();
  rig.settle();
  EXPECT_LT(rig.gpu.allocated_bytes(), one.live() + other.live() + 8_MiB);
  EXPECT_LE(moved, one.live() + other.live());
}

TEST(CompactionSteps, LeaveLingeringGranulesToGoByThemselves) {
  Rig rig;
  Granules granules(rig);
  granules.thin_out(128, 4);
  for (uint64_t index = 0; index < 128; index += 4) granules.decommit(index);
  rig.end_frame(3);
  ASSERT_EQ(granules.buffer.statistics().lingering_bytes, 32 * Granules::size);
  EXPECT_FALSE(granules.buffer.begin_compaction(rig.cmd()).value());
}

TEST(CompactionSteps, WorkInAHeapThatIsFull) {
  LimitedRig rig(32_MiB);
  Granules granules(rig);
  granules.thin_out(128, 4);
  ASSERT_EQ(rig.pave.budgets().heaps[0].held_bytes, 32_MiB);
  compact_fully(rig, granules.buffer);
  granules.check();
  rig.settle();
  EXPECT_LT(rig.gpu.allocated_bytes(), 16_MiB);
}

TEST(CompactionSteps, MoveNoPageIntoMemoryThatHasSpilled) {
  LimitedRig rig(16_MiB);
  Granules granules(rig);
  granules.buffer = rig.create_sparse_buffer(
                           {.size = 256_MiB, .usage = storage, .granule = Granules::size, .no_spill = false})
                        .value();
  for (uint64_t index = 0; index < 128; ++index) granules.commit(index);
  rig.end_frame();
  ASSERT_EQ(rig.pave.budgets().heaps[0].held_bytes, 16_MiB);
  for (uint64_t index = 0; index < 128; ++index) {
    if (index < 64 ? index % 16 != 0 : index % 4 == 0) granules.decommit(index);
  }
  rig.settle();
  compact_fully(rig, granules.buffer);
  granules.check();
  rig.settle();
  EXPECT_EQ(rig.pave.breakdown().heaps[0].live_bytes, 4 * Granules::size);
}

TEST(CompactionSteps, ShrinkToTheScratchThatThereIsRoomFor) {
  const uint64_t limit[] = {32_MiB + 300_KiB, 1, 1};
  Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limit; }});
  Granules granules(rig);
  granules.thin_out(128, 4);
  EXPECT_EQ(granules.buffer.begin_compaction(rig.cmd()).value().size(), Granules::size);
  compact_fully(rig, granules.buffer);
  granules.check();
  rig.settle();
  EXPECT_LT(rig.gpu.allocated_bytes(), 16_MiB);
}

TEST(CompactionSteps, KeepABuffersOwnBudgetAndItsShortLastGranule) {
  Rig rig;
  constexpr uint64_t size = 32_MiB - 192_KiB;
  auto buffer = rig.create_sparse_buffer(
                       {.size = size, .usage = shader_writes, .granule = 256_KiB, .max_held_bytes = 32_MiB})
                    .value();
  ASSERT_OK(buffer.commit(0, size));
  rig.write(buffer, 0, size, 1);
  ASSERT_OK(buffer.decommit(1_MiB, 31_MiB - 256_KiB));
  rig.settle();
  api::Compaction step = buffer.begin_compaction(rig.cmd()).value();
  EXPECT_EQ(step.size(), 64_KiB);
  EXPECT_EQ(buffer.statistics().held_bytes, rig.gpu.allocated_bytes());
  finish_step(rig, step);
  rig.expect(buffer, size - 64_KiB, 64_KiB, 1);
  rig.settle();
  EXPECT_EQ(buffer.statistics().held_bytes, 2_MiB);
}

TEST(CompactionSteps, ChangeNothingIfDropped) {
  Rig rig;
  Granules granules(rig);
  granules.thin_out(128, 4);
  const AllocatorStatistics before = rig.pave.statistics();
  for (const int frames : {0, 1, 20}) {
    api::Compaction step = granules.buffer.begin_compaction(rig.cmd()).value();
    ASSERT_TRUE(step);
    rig.end_frame(frames);
    step = {};
    granules.check();
    rig.settle();
    EXPECT_EQ(rig.pave.statistics().held_bytes, before.held_bytes);
    EXPECT_EQ(rig.pave.statistics().spare_bytes, before.spare_bytes);
    EXPECT_EQ(rig.pave.statistics().bind_batches, before.bind_batches);
  }
}

TEST(CompactionSteps, KeepTheirGranulesBoundWhateverIsDecommitted) {
  Rig rig;
  Granules granules(rig);
  granules.thin_out(128, 4);
  api::Compaction step = granules.buffer.begin_compaction(rig.cmd()).value();
  for (const auto& [index, tag] : std::exchange(granules.tags, {}))
    ASSERT_OK(granules.buffer.decommit_now(index * Granules::size, Granules::size));
  ASSERT_OK(rig.pave.trim());
  finish_step(rig, step);
  ASSERT_OK(rig.pave.trim());
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(CompactionSteps, OutliveTheirBuffer) {
  for (const bool finishes : {false, true}) {
    Rig rig;
    Granules granules(rig);
    granules.thin_out(128, 4);
    const api::Point copied_out = rig.point();
    api::Compaction step = granules.buffer.begin_compaction(rig.cmd()).value();
    granules.buffer.reset();
    rig.settle();
    if (finishes) ASSERT_OK(step.finish(rig.cmd(), copied_out));
    step = {};
    rig.settle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  }
}

TEST(CompactionSteps, FailCleanlyAfterTheirAllocator) {
  Rig rig;
  Granules granules(rig);
  granules.thin_out(128, 4);
  api::Compaction step = granules.buffer.begin_compaction(rig.cmd()).value();
  granules.buffer.reset();
  rig.end_frame();
  rig.gpu.idle();
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), testing::ElementsAre(testing::HasSubstr("outlived")));
  EXPECT_TRUE(fails(step.finish(rig.cmd(), rig.point()), ErrorCode::shut_down));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(CompactionSteps, RefuseBadInputAndPointsThatCouldHangOrLoseBytes) {
  Rig rig;
  Granules granules(rig);
  granules.thin_out(128, 4);
  api::SparseBuffer& buffer = granules.buffer;
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(fails(api::SparseBuffer().begin_compaction(rig.cmd()), invalid, {"empty"}));
  EXPECT_TRUE(fails(api::Compaction().finish(rig.cmd(), rig.point()), invalid, {"empty"}));
  EXPECT_TRUE(fails(buffer.begin_compaction(Commands{}), invalid, {"command list"}));
  EXPECT_TRUE(fails(buffer.begin_compaction(rig.cmd(), {.max_bytes = 1_KiB}), invalid, {"262144"}));
  EXPECT_TRUE(fails(buffer.begin_compaction(rig.cmd(), {.max_moves = 0}), invalid));
  auto structures = rig.create_sparse_buffer({.size = 16_MiB, .usage = acceleration_structures}).value();
  EXPECT_TRUE(fails(structures.begin_compaction(rig.cmd()), invalid, {"acceleration"}));

  api::Compaction step = buffer.begin_compaction(rig.cmd()).value();
  const api::Point copied_out = rig.point();
  EXPECT_TRUE(fails(buffer.begin_compaction(rig.cmd()), ErrorCode::busy));
  EXPECT_TRUE(fails(step.finish(rig.cmd(), copied_out), invalid, {"advance"}));
  EXPECT_TRUE(fails(step.finish(rig.cmd(), {rig.timeline, rig.frame - 1}), invalid, {"does not cover"}));
  rig.end_frame();
  EXPECT_TRUE(fails(step.finish(rig.cmd(), rig.point()), invalid, {"advance"}));
  EXPECT_TRUE(fails(step.finish(rig.cmd(), {}), invalid));
  EXPECT_TRUE(fails(step.finish(rig.cmd(), rig.pave.submit_binds().value()), invalid));
  EXPECT_TRUE(fails(step.finish(rig.cmd(), {{}, 1}), ErrorCode::busy, {"report_completed"}));
  EXPECT_TRUE(fails(step.finish(Commands{}, copied_out), invalid, {"command list"}));
  ASSERT_OK(step.finish(rig.cmd(), copied_out));
  EXPECT_FALSE(step);
  granules.check();
  rig.end_frame();
}

TEST(CompactionSteps, HoldATimelineUntilTheirRebindHasCompleted) {
  Rig rig;
  Granules granules(rig);
  granules.thin_out(128, 4);
  const api::Point copied_out{rig.gpu.create_timeline(), 1};
  api::Recording recording = rig.pave.open_recording().value();
  api::Compaction step = granules.buffer.begin_compaction(rig.cmd()).value();
  rig.end_frame();
  const auto submission = rig.gpu.submit(rig.graphics, {}, {}, {{copied_out.timeline, 1}});
  ASSERT_OK(recording.close(copied_out));
  ASSERT_OK(step.finish(rig.cmd(), copied_out));
  ASSERT_OK(rig.pave.submit_binds());
  rig.gpu.wait(submission);
  EXPECT_TRUE(fails(rig.pave.forget(copied_out.timeline), ErrorCode::busy, {"rebind"}));
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_OK(rig.pave.forget(copied_out.timeline));
  granules.check();
  rig.end_frame();
}

TEST(CompactionSteps, LetOtherThreadsCommitAndSubmitBinds) {
  Rig rig;
  Granules granules(rig);
  granules.thin_out(256, 4);
  std::atomic<bool> is_over = false;
  std::thread other([&] {
    for (uint64_t i = 0; !is_over; ++i) {
      const uint64_t offset = (512 + i % 8) * Granules::size;
      EXPECT_OK(granules.buffer.commit(offset, 1));
      EXPECT_OK(rig.pave.submit_binds());
      EXPECT_OK(granules.buffer.decommit(offset, 1));
    }
  });
  for (int i = 0; i < 40; ++i) {
    api::Compaction step = granules.buffer.begin_compaction(rig.cmd(), {.max_moves = 2}).value();
    const api::Point copied_out = rig.point();
    rig.end_frame();
    if (step) EXPECT_OK(step.finish(rig.cmd(), copied_out));
  }
  is_over = true;
  other.join();
  granules.check();
  rig.settle();
  EXPECT_LT(rig.gpu.allocated_bytes(), 40_MiB);
}

TEST(CompactionSteps, LoseNoByteWhicheverCallFails) {
  sweep_moves([](Rig& rig, auto arm) {
    Granules granules(rig);
    granules.thin_out(32, 4);
    arm();
    while (auto step =
               twice([&] { return granules.buffer.begin_compaction(rig.cmd(), {.max_moves = 3}); }).value()) {
      const api::Point copied_out = rig.point();
      end_frame_anyway(rig);
      ASSERT_OK(twice([&] { return step.finish(rig.cmd(), copied_out); }));
    }
    granules.check();
    end_frame_anyway(rig);
    rig.gpu.stop_failing(), rig.host.stop_failing();
    rig.settle();
    EXPECT_LE(rig.gpu.allocated_bytes(), 4_MiB);
  });
}

TEST_P(Compaction, KeepsEveryByteOfTwoBuffersInARandomSchedule) {
  std::mt19937 random(7);
  Granules both[] = {Granules(rig), Granules(rig, 1'000'000)};
  for (int frame = 0; frame < 300; ++frame) {
    Granules& granules = both[random() % 2];
    const bool grows = frame / 30 % 2 == 0;
    for (int i = 0; i < 24; ++i) {
      const uint64_t index = random() % 128;
      if (grows && !granules.tags.contains(index)) granules.commit(index);
      if (!grows && granules.tags.contains(index)) granules.decommit(index);
    }
    const api::Point copied_out = rig.point();
    auto step =
        granules.buffer.begin_compaction(rig.cmd(), {.max_moves = static_cast<uint32_t>(1 + frame % 9)})
            .value();
    if (!granules.tags.empty()) granules.decommit(granules.tags.begin()->first);
    if (random() % 8 == 0) ASSERT_OK(rig.pave.trim());
    rig.end_frame(1 + static_cast<int>(random() % 4 / 3));
    rig.gpu.step(random() % 3);
    if (step && random() % 8 != 0) ASSERT_OK(step.finish(rig.cmd(), copied_out));
    granules.check();
  }
  EXPECT_GT(both[0].buffer.statistics().copied_bytes, 0u);
  for (Granules& granules : both) granules.buffer.reset();
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

}  // namespace
}  // namespace pave::test
