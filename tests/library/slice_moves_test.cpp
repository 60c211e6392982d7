// Moves of an arena's slices.

#include <iostream>
#include <map>
#include <random>

#include "library/compaction.h"
#include "library/devices.h"

namespace pave::test {
namespace {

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
