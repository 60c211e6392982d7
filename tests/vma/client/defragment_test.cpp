#include <span>

#include "vma/books.h"

namespace pave::test {
namespace {

/// Eight blocks of mapped memory, in each of which every fourth slot is left. A slot holds its own handle.
class Defragmenting : public testing::Test {
 protected:
  static constexpr VkDeviceSize slot = 16 * kib;
  static constexpr VkDeviceSize block = 16 * slot;
  using Decide = std::function<void(VmaDefragmentationMove&)>;

  void scatter(const VmaAllocationCreateInfo& create, size_t count = 128) {
    std::vector<Made> all(count);
    for (Made& made : all) {
      made = rig.memory(slot, create, 4 * kib);
      ASSERT_NE(made.info.pMappedData, nullptr);
      *static_cast<VmaAllocation*>(made.info.pMappedData) = made.allocation;
    }
    for (size_t i = 0; i < count; ++i)
      if (i % 4 != 3) rig.destroy(all[i]);
  }

  VmaPool scattered_pool(size_t least_blocks = 0) {
    VmaPool pool =
        rig.pool({.memoryTypeIndex = cached_type, .blockSize = block, .minBlockCount = least_blocks});
    scatter(in_pool(pool, mapped));
    return pool;
  }

  /// Runs every pass, and checks that the statistics describe them.
  VmaDefragmentationStats defragment(const VmaDefragmentationInfo& info, const Decide& decide = {}) {
    VmaDefragmentationContext context = nullptr;
    EXPECT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
    moved = 0;
    passes.clear();
    for (VmaDefragmentationPassMoveInfo pass{}; passes.size() < 500;) {
      if (vmaBeginDefragmentationPass(rig, context, &pass) == VK_SUCCESS) break;
      passes.push_back(pass.moveCount);
      std::map<VmaAllocation, fake::Place> places;
      for (VmaDefragmentationMove& move : std::span(pass.pMoves, pass.moveCount)) {
        EXPECT_EQ(move.operation, VMA_DEFRAGMENTATION_MOVE_OPERATION_COPY);
        if (decide) decide(move);
        carry_out(move, places);
      }
      const VkResult result = vmaEndDefragmentationPass(rig, context, &pass);
      for (const auto& [allocation, place] : places)
        EXPECT_EQ(Made{.info = rig.info(allocation)}.place(), place);
      expect_books_balance(rig);
      if (result == VK_SUCCESS) break;
      EXPECT_EQ(result, VK_INCOMPLETE);
    }
    EXPECT_LT(passes.size(), 500U) << "it does not end";
    VmaDefragmentationStats stats{};
    vmaEndDefragmentation(rig, context, &stats);
    EXPECT_EQ(stats.allocationsMoved, moved);
    EXPECT_EQ(stats.bytesMoved, moved * slot);
    for (const auto& [allocation, made] : rig.live())
      if (made.info.pMappedData)
        EXPECT_EQ(*static_cast<VmaAllocation*>(rig.info(allocation).pMappedData), allocation);
    return stats;
  }

  /// Notes where the allocation must be after the pass.
  void carry_out(const VmaDefragmentationMove& move, std::map<VmaAllocation, fake::Place>& places) {
    if (move.operation == VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY) return rig.forget(move.srcAllocation);
    const Made from{.info = rig.info(move.srcAllocation)};
    const Made to{.info = rig.info(move.dstTmpAllocation)};
    EXPECT_EQ(to.info.memoryType, from.info.memoryType);
    EXPECT_EQ(to.info.offset % (4 * kib), 0U);
    const bool copies = move.operation == VMA_DEFRAGMENTATION_MOVE_OPERATION_COPY;
    EXPECT_TRUE(places.emplace(move.srcAllocation, (copies ? to : from).place()).second);
    if (!copies) return;
    ++moved;
    EXPECT_EQ(vmaCopyMemoryToAllocation(rig, from.info.pMappedData, move.dstTmpAllocation, 0, slot),
              VK_SUCCESS);
  }

  VmaRig rig{{.adjust = [](auto& create, auto&) { create.preferredLargeHeapBlockSize = block; }}};
  uint32_t moved = 0;
  std::vector<uint32_t> passes;  ///< How many moves each offered.
};

TEST_F(Defragmenting, EveryAlgorithmGivesBlocksBack) {
  for (const VmaDefragmentationFlags flags : std::initializer_list<VmaDefragmentationFlags>{
           0, VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FAST_BIT, VMA_DEFRAGMENTATION_FLAG_ALGORITHM_BALANCED_BIT,
           VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT, VMA_DEFRAGMENTATION_FLAG_ALGORITHM_EXTENSIVE_BIT}) {
    SCOPED_TRACE(flags);
    VmaPool pool = scattered_pool();
    const VmaDefragmentationStats stats = defragment({.flags = flags, .pool = pool});
    // Two hold everything, and one may stay empty.
    const uint32_t left = rig.statistics(pool).blockCount;
    EXPECT_LE(left, 3U);
    EXPECT_EQ(stats.deviceMemoryBlocksFreed, 8 - left);
    EXPECT_EQ(stats.bytesFreed, (8 - left) * block);
  }
}

TEST_F(Defragmenting, MakesRoomInsideASingleBlock) {
  VmaPool pool = rig.pool({.memoryTypeIndex = cached_type, .blockSize = block, .maxBlockCount = 1});
  scatter(in_pool(pool, mapped), 16);
  EXPECT_EQ(rig.memory(block / 2, in_pool(pool)).result, out_of_memory);
  defragment({.flags = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT, .pool = pool});
  EXPECT_EQ(rig.memory(block / 4 * 3, in_pool(pool)).result, VK_SUCCESS);
}

TEST_F(Defragmenting, WithoutAPoolMovesOnlyWithinTheDefaultOnes) {
  VmaPool pool = scattered_pool();
  const Made alone = rig.memory(slot, of_type(cached_type, dedicated));
  for (const uint32_t type : {host_type, cached_type}) scatter(of_type(type, mapped));
  const size_t before = rig.gpu.live_memory_count();
  const VmaDefragmentationStats stats =
      defragment({}, [&](const auto& move) { EXPECT_NE(move.srcAllocation, alone.allocation); });
  EXPECT_GE(stats.deviceMemoryBlocksFreed, 8U);
  EXPECT_EQ(rig.gpu.live_memory_count(), before - stats.deviceMemoryBlocksFreed);
  EXPECT_EQ(rig.statistics(pool).blockCount, 8U);
}

TEST_F(Defragmenting, KeepsThePoolsLeastNumberOfBlocks) {
  VmaPool pool = scattered_pool(6);
  defragment({.pool = pool});
  EXPECT_EQ(rig.statistics(pool).blockCount, 6U);
}

TEST_F(Defragmenting, KeepsEachPassWithinItsLimits) {
  for (const auto& [bytes, count, most] :
       {std::tuple{0 * slot, 3U, 3U}, {2 * slot + 1, 0U, 2U}, {slot, 5U, 1U}}) {
    VmaPool pool = scattered_pool();
    defragment({.pool = pool, .maxBytesPerPass = bytes, .maxAllocationsPerPass = count});
    for (const uint32_t moves : passes) EXPECT_LE(moves, most);
    EXPECT_LE(rig.statistics(pool).blockCount, 3U);
  }
  EXPECT_EQ(defragment({.pool = scattered_pool(), .maxBytesPerPass = slot - 1}).allocationsMoved, 0U);
}

TEST_F(Defragmenting, TheBreakCallbackEndsAPassEarly) {
  defragment({.pool = scattered_pool()});
  const uint32_t unbroken = passes.at(0);
  int calls = 0;
  defragment({.pool = scattered_pool(),
              .pfnBreakCallback = [](void* user) -> VkBool32 { return ++*static_cast<int*>(user) % 4 == 0; },
              .pBreakCallbackUserData = &calls});
  EXPECT_GT(calls, 0);
  for (const uint32_t moves : passes) EXPECT_LT(moves, unbroken);
}

TEST_F(Defragmenting, EndsEvenIfEveryMoveIsIgnored) {
  VmaPool pool = scattered_pool();
  defragment({.pool = pool}, [](auto& move) { move.operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE; });
  EXPECT_FALSE(passes.empty());
  EXPECT_EQ(text(rig.statistics(pool)), text(VmaStatistics{8, 32, 8 * block, 32 * slot}));
}

TEST_F(Defragmenting, DestroysWhatTheCallerAbandons) {
  VmaPool pool = scattered_pool();
  for (const auto& [allocation, made] : rig.live()) vmaSetAllocationName(rig, allocation, "freed with it");
  uint32_t seen = 0;
  defragment({.pool = pool}, [&](auto& move) {
    if (++seen % 2) move.operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY;
  });
  EXPECT_GT(seen, 0U);
  EXPECT_EQ(rig.statistics(pool).allocationCount, 32 - (seen + 1) / 2);
}

TEST_F(Defragmenting, KeepsMapCountsNamesAndUserData) {
  VmaPool pool = scattered_pool();
  for (const auto& [allocation, made] : rig.live()) {
    void* data = nullptr;
    ASSERT_EQ(vmaMapMemory(rig, allocation, &data), VK_SUCCESS);
    vmaSetAllocationName(rig, allocation, "kept");
    vmaSetAllocationUserData(rig, allocation, allocation);
  }
  defragment({.pool = pool}, [&](const auto& move) {
    EXPECT_EQ(rig.info(move.srcAllocation).pUserData, move.srcAllocation);
  });
  EXPECT_GT(moved, 0U);
  for (const auto& [allocation, made] : rig.live()) {
    vmaUnmapMemory(rig, allocation);
    const VmaAllocationInfo info = rig.info(allocation);
    EXPECT_STREQ(info.pName, "kept");
    EXPECT_EQ(info.pUserData, allocation);
    EXPECT_EQ(info.pMappedData, rig.gpu.mapping(info.deviceMemory) + info.offset);
  }
}

TEST_F(Defragmenting, AllowsOtherAllocationsDuringAPass) {
  VmaPool pool = scattered_pool();
  Made passing;
  defragment({.pool = pool, .maxAllocationsPerPass = 4}, [&](const auto& move) {
    passing = rig.memory(slot, in_pool(pool), 4 * kib);
    EXPECT_NE(passing.place(), Made{.info = rig.info(move.dstTmpAllocation)}.place());
    EXPECT_NE(passing.place(), Made{.info = rig.info(move.srcAllocation)}.place());
    rig.destroy(passing);
  });
  EXPECT_GT(moved, 0U);
}

TEST_F(Defragmenting, HasNothingToDoInAnEmptyAllocatorAndNeedsNoStatistics) {
  const VmaDefragmentationInfo info{};
  VmaDefragmentationContext context = nullptr;
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  VmaDefragmentationPassMoveInfo pass{.moveCount = 9};
  EXPECT_EQ(vmaBeginDefragmentationPass(rig, context, &pass), VK_SUCCESS);
  EXPECT_EQ(pass.moveCount, 0U);
  vmaEndDefragmentation(rig, context, nullptr);
}

}  // namespace
}  // namespace pave::test
