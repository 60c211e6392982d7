#include "library/rig.h"

namespace pave::test {
namespace {

TEST(Budget, ACommitIsAllOrNothing) {
  const uint64_t limit[] = {64_MiB};
  Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limit; }});
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 40_MiB));
  EXPECT_TRUE(
      fails(buffer.commit(30_MiB, 40_MiB), ErrorCode::out_of_device_memory, {"heap 0", "limit of 67108864"}));
  EXPECT_FALSE(buffer.is_committed(40_MiB, 1));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 40_MiB);
  EXPECT_OK(buffer.commit(40_MiB, 24_MiB));
}

TEST(Budget, SparseBackingSpillsOnlyWhenAllowed) {
  Rig rig;
  rig.gpu.set_budget(0, 16_MiB);
  if (dynamic_heap != 0) rig.gpu.set_budget(dynamic_heap, 1);  // or it would be the next choice
  EXPECT_EQ(rig.pave.budgets().heaps[0].budget, 16_MiB);
  const auto create = [&](bool no_spill, bool within_budget) {
    return rig.pave
        .create_sparse_buffer(
            {.size = 1_GiB, .usage = storage, .no_spill = no_spill, .within_budget = within_budget})
        .value();
  };

  auto strict = create(true, true);
  ASSERT_OK(strict.commit(0, 16_MiB));
  EXPECT_TRUE(fails(strict.commit(16_MiB, 1), ErrorCode::out_of_device_memory, {"budget of 16777216"}));

  auto spilling = create(false, false);
  ASSERT_OK(spilling.commit(0, 8_MiB));
  EXPECT_EQ(rig.gpu.allocated_bytes(1), 8_MiB);

  auto by_default = rig.sparse_buffer();
  ASSERT_OK(by_default.commit(0, 8_MiB));
  EXPECT_EQ(rig.gpu.allocated_bytes(0), 24_MiB) << "it goes past the budget rather than out of device memory";
  EXPECT_EQ(rig.pave.budgets().heaps[0].held_bytes, 24_MiB);
  EXPECT_EQ(rig.pave.budgets().heaps[1].usage, 8_MiB);
}

TEST(Budget, FollowsTheDriverWithinAFewFrames) {
  Rig rig;
  auto buffer =
      rig.pave.create_sparse_buffer({.size = 1_GiB, .usage = storage, .within_budget = true}).value();
  rig.gpu.set_budget(0, 1_MiB);
  rig.end_frame(32);
  EXPECT_TRUE(fails(buffer.commit(0, 1), ErrorCode::out_of_device_memory, {"budget of 1048576"}));
  rig.gpu.set_budget(0, 1_GiB);
  EXPECT_OK(buffer.commit(0, 1));
}

TEST(Budget, IsSaneWhateverTheDriverReports) {
  Rig rig;
  rig.gpu.set_budget(0, 0);
  rig.gpu.set_budget(1, UINT64_MAX);
  EXPECT_EQ(rig.pave.budgets().heaps[0].budget, 8_GiB / 5 * 4);
  EXPECT_EQ(rig.pave.budgets().heaps[1].budget, 16_GiB);

  Rig silent({.has_budgets = false});
  const auto arena = silent.arena(Backing::fixed, 1_MiB);
  EXPECT_EQ(silent.pave.budgets().heaps[0].budget, 8_GiB / 5 * 4);
  EXPECT_EQ(silent.pave.budgets().heaps[0].usage, 1_MiB);
}

TEST(Budget, PressureTakesEmptyBlocksAndChunksFromOtherResources) {
  const uint64_t limit[] = {64_MiB};
  Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limit; }});
  auto blocks = rig.arena(Backing::blocks);
  ASSERT_OK(blocks.free_now(blocks.allocate(24_MiB).value()));
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 40_MiB));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 64_MiB);
  ASSERT_OK(buffer.commit(40_MiB, 24_MiB));
  EXPECT_EQ(blocks.statistics().held_bytes, 0u);

  ASSERT_OK(buffer.decommit_now(0, 64_MiB));
  ASSERT_OK(rig.pave.submit_binds());
  EXPECT_GT(rig.pave.statistics().spare_bytes, 0u);
  EXPECT_OK(blocks.allocate(64_MiB));
}

TEST(Budget, TrimGivesBackAllThatIsNotLive) {
  Rig rig;
  auto arena = rig.arena(Backing::sparse, 1_GiB);
  ASSERT_OK(arena.free(arena.allocate(500_MiB).value()));
  rig.end_frame();
  rig.wait_for_frame(1);
  ASSERT_OK(rig.pave.trim());
  EXPECT_EQ(rig.gpu.pending_binds(), 1u) << "trim waits for nothing";
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(Budget, TheCallersLimitsOnAllocationsAndAddressSpaceHold) {
  Rig rig({.adjust = [](api::AllocatorDesc& desc) {
    desc.limits = {.block_count = 1, .reserved_bytes = 1_GiB};
  }});
  const auto arena = rig.arena(Backing::fixed, 1_MiB);
  auto buffer = rig.sparse_buffer(1_GiB);
  EXPECT_TRUE(fails(buffer.commit(0, 1), ErrorCode::limit_exceeded, {"all 1 driver allocations"}));
  EXPECT_TRUE(fails(rig.pave.create_sparse_buffer({.size = 1, .usage = storage}), ErrorCode::limit_exceeded));
}

}  // namespace
}  // namespace pave::test
