#include <atomic>
#include <iostream>
#include <map>
#include <random>
#include <thread>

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

void expect_every_byte_explained(const Rig& rig) {
  const AllocatorStatistics all = rig.pave.statistics();
  EXPECT_LE(all.free_bytes, all.held_bytes);
  EXPECT_EQ(all.live_bytes + all.padding_bytes + all.free_bytes + all.retiring_bytes + all.lingering_bytes +
                all.spare_bytes,
            all.held_bytes);
  uint64_t spare = 0;
  const Breakdown breakdown = rig.pave.breakdown();
  for (const HeapStatistics& heap : breakdown.heaps) spare += heap.spare_bytes;
  EXPECT_EQ(spare, all.spare_bytes);
}

/// Ends the frame that has the copy out, and finishes in the next.
void finish_step(Rig& rig, api::Compaction& step) {
  const api::Point copied_out = rig.point();
  rig.end_frame();
  expect_every_byte_explained(rig);
  ASSERT_OK(step.finish(rig.cmd(), copied_out));
  expect_every_byte_explained(rig);
}

/// Returns the bytes moved.
template <class Sparse>
uint64_t compact_fully(Rig& rig, Sparse& sparse, const MoveLimits& limits = {}) {
  uint64_t bytes = 0;
  while (api::Compaction step = sparse.begin_compaction(rig.cmd(), limits).value()) {
    EXPECT_LE(step.size(), limits.max_bytes);
    bytes += step.size();
    finish_step(rig, step);
  }
  return bytes;
}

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

/// Runs `scenario(rig, arm)` once for each driver call and host allocation after its `arm()`, which then
/// fails.
template <class Scenario>
void sweep_moves(Scenario scenario) {
  uint64_t failures = 0;
  for (const bool on_host : {false, true}) {
    for (uint64_t n = 1;; ++n) {
      SCOPED_TRACE(testing::Message() << (on_host ? "allocation " : "call ") << n);
      Rig rig;
      scenario(rig, [&] { on_host ? rig.host.fail(n) : rig.gpu.fail_call(n, out_of_memory_result); });
      if (testing::Test::HasFailure()) return;
      if (rig.host.refusals() + rig.gpu.failures_injected() > 0) continue;
      failures += n - 1;
      break;
    }
  }
  EXPECT_GT(failures, 0u);
}

/// One failure is injected, so a second try must succeed.
template <class Attempt>
auto twice(Attempt attempt) {
  auto result = attempt();
  return result ? std::move(result) : attempt();
}

void end_frame_anyway(Rig& rig) {
  rig.submit(twice([&] { return rig.pave.advance(rig.point()); }).value());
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

// Moves of an arena's slices.

/// The slices of an arena, each of which holds its own tag.
struct Meshes {
  struct Mesh {
    api::Slice slice;
    uint64_t alignment;
    uint64_t tag;
  };

  Meshes(Rig& on, Backing backing, uint64_t capacity = 256_MiB)
      : rig(on), arena(on.arena(backing, capacity)) {}

  void add(uint64_t size, uint64_t alignment = 16) {
    Mesh& mesh = all[next_tag];
    Result<api::Slice> slice = arena.allocate_movable(size, alignment, &mesh);
    if (!slice && arena.resize(rig.cmd()).value()) slice = arena.allocate_movable(size, alignment, &mesh);
    mesh = {slice.value(), alignment, next_tag++};
    rig.write(mesh.slice, mesh.tag);
  }
  template <class Goes>
  void free_if(Goes goes) {
    std::erase_if(all,
                  [&](const auto& entry) { return goes(entry.first) && arena.free(entry.second.slice); });
  }
  /// Adds `count` of 256 KiB, and leaves one in eight.
  void thin_out(uint64_t count) {
    while (all.size() < count) add(256_KiB);
    free_if([](uint64_t tag) { return tag % 8 != 1; });
    rig.settle();
  }
  static api::Slice& slice_of(const api::SliceMove& move) { return static_cast<Mesh*>(move.user())->slice; }
  void apply(api::SliceMove& move) {
    Mesh& mesh = *static_cast<Mesh*>(move.user());
    EXPECT_EQ(move.from().offset, mesh.slice.offset);
    EXPECT_TRUE(move.to().buffer != move.from().buffer ||
                move.to().offset + mesh.slice.size <= mesh.slice.offset);
    ASSERT_OK(twice([&] { return move.apply(rig.cmd(), mesh.slice); }));
    EXPECT_EQ(mesh.slice.offset % mesh.alignment, 0u);
    EXPECT_EQ(mesh.slice.address, arena.locate(mesh.slice).value().address);
  }
  /// Returns the bytes moved.
  uint64_t move_for(int frames, const MoveLimits& limits = {}) {
    uint64_t total = 0;
    for (; frames > 0; --frames) {
      uint64_t bytes = 0, count = 0;
      while (api::SliceMove move = twice([&] { return arena.next_move(limits); }).value()) {
        bytes += move.from().size, ++count;
        apply(move);
      }
      EXPECT_LE(bytes, limits.max_bytes);
      EXPECT_LE(count, limits.max_moves);
      total += bytes;
      expect_every_byte_explained(rig);
      EXPECT_OK(twice([&] { return arena.resize(rig.cmd()); }));
      end_frame_anyway(rig);
    }
    return total;
  }
  void check() const {
    for (const auto& [tag, mesh] : all) rig.expect(arena.locate(mesh.slice).value(), tag);
  }

  Rig& rig;
  api::Arena arena;
  std::map<uint64_t, Mesh> all;
  uint64_t next_tag = 1;
};

class SliceMoves : public testing::TestWithParam<Backing> {
 protected:
  Rig rig;
  Meshes meshes{rig, GetParam()};
};
PAVE_RUN_ON(SliceMoves, std::vector({Backing::sparse, Backing::relocating, Backing::blocks}));

TEST_P(SliceMoves, GiveBackMemoryAndKeepEveryByte) {
  std::mt19937 random(1);
  constexpr uint64_t alignments[] = {4, 36, 256};
  while (meshes.all.size() < 2000) meshes.add(4 * (1 + random() % 30'000), alignments[random() % 3]);
  meshes.free_if([&](uint64_t) { return random() % 10 != 0; });
  rig.settle();
  const uint64_t before = rig.gpu.allocated_bytes();

  const uint64_t moved = meshes.move_for(40, {.max_bytes = 1_MiB, .max_moves = 16});
  rig.settle();
  compact_fully(rig, meshes.arena);
  meshes.check();
  rig.settle();
  const uint64_t live = meshes.arena.statistics().live_bytes;
  const uint64_t after = rig.gpu.allocated_bytes();
  std::cout << "  live " << live << ", held " << before << " then " << after << ", moved " << moved << '\n';
  EXPECT_GT(before, 8 * live);
  EXPECT_LT(after, GetParam() == Backing::relocating ? live * 4 : live * 3 / 2);
  EXPECT_LE(moved, live * 12 / 10);
  EXPECT_EQ(meshes.arena.statistics().retiring_bytes, 0u) << "the scratch has gone";
}

TEST_P(SliceMoves, AreNotProposedWhereTheyWouldFreeNothing) {
  // Each granule and block, and the top, has a slice that did not opt in.
  while (meshes.all.size() < 64) {
    meshes.add(256_KiB);
    ASSERT_OK(rig.allocate(meshes.arena, 256_KiB - 64_KiB));
  }
  meshes.free_if([](uint64_t tag) { return tag % 2 == 0; });
  rig.settle();
  EXPECT_EQ(meshes.move_for(3), 0u);
}

TEST_P(SliceMoves, AreNotProposedWhereNoLowerHoleFitsOrTheLimitIsTooLow) {
  meshes.thin_out(128);
  EXPECT_EQ(meshes.move_for(2, {.max_bytes = 255_KiB}), 0u);
  Meshes aligned(rig, GetParam());
  while (aligned.all.size() < 8) aligned.add(1_KiB, 2_MiB);
  if (GetParam() != Backing::blocks) EXPECT_EQ(aligned.move_for(2), 0u);
}

TEST_P(SliceMoves, CanBeDeclinedAndComeBackLater) {
  meshes.thin_out(128);
  const uint64_t held = rig.gpu.allocated_bytes();
  std::map<void*, int> proposals;
  for (int frame = 0; frame < 10; ++frame, rig.end_frame()) {
    while (const api::SliceMove move = meshes.arena.next_move().value())
      EXPECT_EQ(++proposals[move.user()], 1);
  }
  EXPECT_FALSE(proposals.empty());
  meshes.check();
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), held);
  EXPECT_GT(meshes.move_for(140), 0u);
  meshes.check();
  rig.settle();
  EXPECT_LT(rig.gpu.allocated_bytes(), held);
}

TEST_P(SliceMoves, RefuseMisuseAndStayOpen) {
  meshes.thin_out(128);
  api::SliceMove move = meshes.arena.next_move().value();
  api::Slice& slice = Meshes::slice_of(move);
  EXPECT_TRUE(fails(api::Arena().next_move(), ErrorCode::invalid_argument, {"empty"}));
  EXPECT_TRUE(fails(api::SliceMove().replace(slice), ErrorCode::invalid_argument, {"empty"}));
  EXPECT_TRUE(fails(meshes.arena.allocate_movable(0, nullptr), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(meshes.arena.next_move(), ErrorCode::busy));
  EXPECT_TRUE(fails(move.apply(Commands{}, slice), ErrorCode::invalid_argument, {"command list"}));
  EXPECT_TRUE(
      fails(move.apply(rig.cmd(), meshes.all[1].slice), ErrorCode::invalid_argument, {"not the one"}));
  ASSERT_OK(meshes.arena.free(slice));
  EXPECT_TRUE(fails(move.apply(rig.cmd(), slice), ErrorCode::not_allocated, {"freed"}));
  EXPECT_TRUE(move);
}

TEST_P(SliceMoves, OutliveTheirArenaAndAllocator) {
  meshes.thin_out(128);
  api::SliceMove move = meshes.arena.next_move().value();
  meshes.arena.reset();
  rig.settle();
  ASSERT_OK(move.apply(rig.cmd(), Meshes::slice_of(move)));
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);

  Meshes late(rig, GetParam());
  late.thin_out(128);
  move = late.arena.next_move().value();
  rig.gpu.idle();
  rig.pave = {};
  EXPECT_EQ(rig.take_reports().size(), 1u);
  EXPECT_TRUE(fails(move.replace(Meshes::slice_of(move)), ErrorCode::shut_down));
}

TEST_P(SliceMoves, LoseNoByteWhicheverCallFails) {
  sweep_moves([](Rig& failing, auto arm) {
    Meshes few(failing, GetParam());
    few.thin_out(64);
    const uint64_t held = failing.gpu.allocated_bytes();
    arm();
    few.move_for(6, {.max_moves = 4});
    failing.gpu.stop_failing(), failing.host.stop_failing();
    few.move_for(80);
    few.check();
    failing.settle();
    EXPECT_LT(failing.gpu.allocated_bytes(), held);
  });
}

TEST_P(SliceMoves, KeepEveryByteInARandomSchedule) {
  std::mt19937 random(3);
  uint64_t moves = 0;
  for (int frame = 0; frame < 200; ++frame) {
    for (int i = frame % 50 < 10 ? 30 : 1; i > 0; --i)
      meshes.add(4 * (1 + random() % 50'000), 4 + 4 * (random() % 9));
    meshes.free_if([&](uint64_t) { return random() % 12 == 0; });
    while (api::SliceMove move = meshes.arena.next_move({.max_moves = 5}).value()) {
      if (random() % 40 != 0) meshes.apply(move), ++moves;
    }
    ASSERT_OK(meshes.arena.resize(rig.cmd()));
    meshes.check();
    api::Compaction step = meshes.arena.begin_compaction(rig.cmd()).value();
    step ? finish_step(rig, step) : rig.end_frame();
  }
  EXPECT_GT(moves, 0u);
  meshes.free_if([](uint64_t) { return true; });
  meshes.move_for(20);
  rig.settle();
  EXPECT_EQ(meshes.arena.statistics().live_bytes, 0u);
  EXPECT_EQ(rig.gpu.allocated_bytes(), GetParam() == Backing::relocating ? 2_MiB : 0);
}

TEST(SliceMoveTerms, AFixedArenaProposesNone) {
  Rig rig;
  Meshes meshes(rig, Backing::fixed, 32_MiB);
  meshes.thin_out(128);
  EXPECT_EQ(meshes.move_for(2), 0u);
}

TEST(SliceMoveTerms, PlannedTargetsGiveWayToAllocations) {
  Rig rig;
  Meshes meshes(rig, Backing::sparse, 128_KiB);
  while (meshes.all.size() < 8) meshes.add(16_KiB);
  meshes.free_if([](uint64_t tag) { return tag != 1 && tag != 7 && tag != 8; });
  rig.settle();
  EXPECT_EQ(meshes.move_for(1, {.max_moves = 1}), 16_KiB);
  rig.settle();
  for (int i = 0; i < 5; ++i) EXPECT_OK(meshes.arena.allocate(16_KiB));
}

TEST(SliceMoveTerms, NoSliceMovesDuringAStepOfCompaction) {
  Rig rig;
  Meshes meshes(rig, Backing::sparse);
  while (meshes.all.size() < 64) meshes.add(512_KiB);
  meshes.free_if([](uint64_t tag) { return tag % 16 != 1; });
  rig.settle();
  api::Compaction step = meshes.arena.begin_compaction(rig.cmd()).value();
  api::SliceMove move = meshes.arena.next_move().value();
  EXPECT_TRUE(fails(move.apply(rig.cmd(), Meshes::slice_of(move)), ErrorCode::busy, {"compaction"}));
  finish_step(rig, step);
  meshes.apply(move);
  meshes.check();
  rig.end_frame();
}

TEST(SliceMoveTerms, MappedSlicesAndStructuresAreCopiedByTheirOwner) {
  Rig rig;
  for (const bool is_mapped : {true, false}) {
    api::Arena arena = rig.create_arena({.capacity = 64_MiB,
                                         .usage = is_mapped ? storage : acceleration_structures,
                                         .intent = is_mapped ? Intent::upload : Intent::device,
                                         .backing = Backing::blocks})
                           .value();
    api::Slice slices[3];
    for (api::Slice& slice : slices) slice = arena.allocate_movable(1_MiB, &slice).value();
    ASSERT_OK(arena.free_now(slices[1]));
    api::SliceMove move = arena.next_move().value();
    ASSERT_EQ(move.user(), &slices[2]);
    EXPECT_TRUE(fails(move.apply(rig.cmd(), slices[2]),
                      is_mapped ? ErrorCode::unsupported : ErrorCode::invalid_argument, {"replace"}));
    ASSERT_OK(move.replace(slices[2]));
    EXPECT_EQ(slices[2].buffer, slices[0].buffer);
    EXPECT_EQ(slices[2].data, is_mapped ? slices[0].data + 1_MiB : nullptr);
    rig.settle();
    EXPECT_EQ(arena.statistics().held_bytes, 2_MiB);
  }
}

}  // namespace
}  // namespace pave::test
