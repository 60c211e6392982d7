// What VMA's documentation leaves open, and programs count on all the same.

#include <algorithm>
#include <cstdio>
#include <set>
#include <span>

#include "vma/virtual_rig.h"

namespace pave::test {
namespace {

/// Two blocks of 16 allocations, of which every fourth is left.
void scatter(VmaRig& rig, const VmaAllocationCreateInfo& create) {
  std::vector<Made> made(32);
  for (Made& one : made) one = rig.memory(4 * kib, create);
  for (size_t i = 0; i < made.size(); ++i)
    if (i % 4 != 3) rig.destroy(made[i]);
}

TEST(Habit, ACallbackReadsTheBudgetsAsTheAllocatorGoes) {
  static int calls;
  calls = 0;
  static constexpr VmaDeviceMemoryCallbacks callbacks{
      .pfnFree = [](VmaAllocator from, uint32_t, VkDeviceMemory, VkDeviceSize, void*) {
        VmaBudget budgets[VK_MAX_MEMORY_HEAPS];
        vmaGetHeapBudgets(from, budgets);
        ++calls;
      }};
  {
    VmaRig rig({.adjust = [](auto& create, auto&) { create.pDeviceMemoryCallbacks = &callbacks; }});
    for (const uint32_t type : {device_type, host_type}) rig.buffer(kib, of_type(type));
  }
  EXPECT_EQ(calls, 2);
}

TEST(Habit, HostCallbacksAlignNoMoreThanMallocDoes) {
  // Each is at an odd multiple of 16.
  static constexpr VkAllocationCallbacks callbacks{
      .pfnAllocation = [](void*, size_t size, size_t, VkSystemAllocationScope) -> void* {
        return static_cast<char*>(::operator new(size + 16, std::align_val_t{64})) + 16;
      },
      .pfnReallocation = [](void*, void*, size_t, size_t, VkSystemAllocationScope) -> void* {
        return nullptr;
      },
      .pfnFree =
          [](void*, void* memory) {
            if (memory) ::operator delete(static_cast<char*>(memory) - 16, std::align_val_t{64});
          }};
  VmaRig rig({.adjust = [](auto& create, auto&) { create.pAllocationCallbacks = &callbacks; }});
  scatter(rig, of_type(device_type));
  expect_books_balance(rig);
}

TEST(Habit, BudgetsAreReadAgainWithNoFrameIndex) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  rig.buffer(kib);
  rig.gpu.set_budget(0, gib);
  for (int i = 0; i < 40; ++i) rig.buffer(kib);
  EXPECT_EQ(rig.budget(0).budget, gib);
}

TEST(Habit, AProgramFlushesWhatItHasMappedItself) {
  VmaRig rig({.profile = fake::phone()});
  const Made made = rig.buffer(kib, of_type(incoherent_type, dedicated));
  void* data = nullptr;
  ASSERT_EQ(
      PAVE_VK(rig.gpu, vkMapMemory)(rig.gpu.device(), made.info.deviceMemory, 0, VK_WHOLE_SIZE, 0, &data),
      VK_SUCCESS);
  EXPECT_EQ(vmaFlushAllocation(rig, made.allocation, 0, kib), VK_SUCCESS);
  EXPECT_EQ(rig.gpu.calls("vkMapMemory"), 1U);
}

TEST(Habit, APassHasMovesOfEveryMemoryType) {
  VmaRig rig({.adjust = [](auto& create, auto&) { create.preferredLargeHeapBlockSize = 64 * kib; }});
  for (const uint32_t type : {device_type, host_type}) scatter(rig, of_type(type));
  const VmaDefragmentationInfo info{};
  VmaDefragmentationContext context = nullptr;
  VmaDefragmentationPassMoveInfo pass{};
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  ASSERT_EQ(vmaBeginDefragmentationPass(rig, context, &pass), VK_INCOMPLETE);
  std::set<uint32_t> types;
  for (const VmaDefragmentationMove& move : std::span(pass.pMoves, pass.moveCount))
    types.insert(rig.info(move.srcAllocation).memoryType);
  EXPECT_EQ(types.size(), 2U);
  EXPECT_EQ(vmaEndDefragmentationPass(rig, context, &pass), VK_INCOMPLETE) << "since it has moved something";
  EXPECT_EQ(pass.moveCount, 0U);
  vmaEndDefragmentation(rig, context, nullptr);
}

TEST(Habit, MovesAreSortedBeforeTheyAreHandedBack) {
  VmaRig rig;
  const VmaDefragmentationInfo info{.pool = rig.pool({.blockSize = 64 * kib})};
  scatter(rig, in_pool(info.pool));
  VmaDefragmentationContext context = nullptr;
  VmaDefragmentationPassMoveInfo pass{};
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  ASSERT_EQ(vmaBeginDefragmentationPass(rig, context, &pass), VK_INCOMPLETE);
  const std::span moves(pass.pMoves, pass.moveCount);
  ASSERT_GE(moves.size(), 2U);
  std::ranges::reverse(moves);
  moves[0].operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
  const auto place_of = [&](VmaAllocation allocation) { return Made{.info = rig.info(allocation)}.place(); };
  const std::pair<VmaAllocation, fake::Place> expected[] = {
      {moves[0].srcAllocation, place_of(moves[0].srcAllocation)},
      {moves.back().srcAllocation, place_of(moves.back().dstTmpAllocation)}};
  vmaEndDefragmentationPass(rig, context, &pass);
  vmaEndDefragmentation(rig, context, nullptr);
  for (const auto& [allocation, place] : expected) EXPECT_EQ(place_of(allocation), place);
}

TEST(Habit, TheJsonIsSearchedAsText) {
  VirtualRig block(100, 0);
  vmaSetVirtualAllocationUserData(block, block.take(10).allocation, &block);
  char wanted[64];
  std::snprintf(wanted, sizeof wanted, R"("CustomData": "%p")", static_cast<void*>(&block));
  char* text = nullptr;
  vmaBuildVirtualBlockStatsString(block, &text, VK_TRUE);
  EXPECT_TRUE(std::string_view(text).find(wanted) != std::string_view::npos) << text;
  vmaFreeVirtualBlockStatsString(block, text);
}

}  // namespace
}  // namespace pave::test
