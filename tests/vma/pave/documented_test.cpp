// What VMA's documentation promises, and VMA 3.3.0 does not do.

#include <nlohmann/json.hpp>

#include "fake/common/bytes.h"
#include "vma/virtual_rig.h"

namespace pave::test {
namespace {

TEST(AsDocumented, AnImageKeepsOutOfABuffersPageAtBothEndsOfAHole) {
  VmaRig rig;
  VmaPool pool = rig.pool({.blockSize = 2 * kib, .maxBlockCount = 1});
  rig.buffer(256, in_pool(pool));
  const Made hole = rig.buffer(1280, in_pool(pool));
  rig.buffer(512, in_pool(pool));
  rig.destroy(hole);
  EXPECT_EQ(rig.image(image_info(4, 4), in_pool(pool)).result, out_of_memory);
}

TEST(AsDocumented, TheExtensiveAlgorithmWorksInEveryDefaultPool) {
  VmaRig rig({.adjust = [](auto& create, auto&) { create.preferredLargeHeapBlockSize = 64 * kib; }});
  std::vector<Made> made(256);
  for (size_t i = 0; i < made.size(); ++i)
    made[i] = rig.memory(4 * kib, of_type(i / 128 ? host_type : cached_type));
  for (size_t i = 0; i < made.size(); i += 2) rig.destroy(made[i]);
  const VmaDefragmentationInfo info{.flags = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_EXTENSIVE_BIT};
  VmaDefragmentationContext context = nullptr;
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  VmaDefragmentationPassMoveInfo pass{};
  for (int i = 0; i < 100 && vmaBeginDefragmentationPass(rig, context, &pass) == VK_INCOMPLETE; ++i)
    if (vmaEndDefragmentationPass(rig, context, &pass) != VK_INCOMPLETE) break;
  vmaEndDefragmentation(rig, context, nullptr);
  EXPECT_LE(rig.gpu.allocated_bytes(), 768 * kib);
  expect_books_balance(rig);
}

TEST(AsDocumented, ACopyFlushesWhileItsMemoryIsMapped) {
  VmaRig rig({.profile = fake::phone()});
  for (const VmaAllocationCreateFlags flags : {0U, dedicated}) {
    const Made made = rig.buffer(kib, of_type(incoherent_type, flags));
    const std::vector<std::byte> bytes = fake::repeat(7, 100);
    EXPECT_EQ(vmaCopyMemoryToAllocation(rig, bytes.data(), made.allocation, 4, 100), VK_SUCCESS);
    VkCommandBuffer cmd = rig.gpu.begin();
    rig.gpu.cmd_expect_bytes(cmd, {made.buffer, 4}, bytes);
    rig.run(cmd);
  }
}

TEST(AsDocumented, AFlushMayFollowTheUnmap) {
  VmaRig rig({.profile = fake::phone()});
  const Made made = rig.buffer(kib, of_type(incoherent_type));
  void* data = nullptr;
  ASSERT_EQ(vmaMapMemory(rig, made.allocation, &data), VK_SUCCESS);
  *static_cast<uint32_t*>(data) = 7;
  vmaUnmapMemory(rig, made.allocation);
  EXPECT_EQ(vmaFlushAllocation(rig, made.allocation, 0, 4), VK_SUCCESS);
  VkCommandBuffer cmd = rig.gpu.begin();
  rig.gpu.cmd_expect_bytes(cmd, {made.buffer, 0}, fake::repeat(7, 4));
  rig.run(cmd);
}

TEST(AsDocumented, WithinBudgetHoldsForWhatIsNotDedicated) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  rig.gpu.set_budget(0, 10 * mib);
  vmaSetCurrentFrameIndex(rig, 1);
  for (int i = 0; i < 10; ++i)
    EXPECT_EQ(rig.buffer(mib, of_type(device_type, within_budget)).result, VK_SUCCESS);
  EXPECT_EQ(rig.buffer(mib, of_type(device_type, within_budget)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(mib, in_pool(rig.pool({}), within_budget)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(mib, automatic(within_budget)).info.memoryType, bar_type);
  EXPECT_EQ(rig.gpu.allocated_bytes(0), 10 * mib);
}

TEST(AsDocumented, TheUpperStackRespectsGranularity) {
  VmaRig rig;
  VmaPool pool = rig.pool({.flags = linear, .blockSize = 100 * kib, .maxBlockCount = 1});
  // The device reports a shared page.
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(rig.buffer(256, in_pool(pool, upper)).result, VK_SUCCESS);
    EXPECT_EQ(rig.image(image_info(4, 4), in_pool(pool, upper)).result, VK_SUCCESS);
  }
}

TEST(AsDocumented, LinearBlocksCountEveryAllocation) {
  VmaRig rig;
  VmaPool pool = rig.pool({.flags = linear, .blockSize = mib});
  const Made made[] = {rig.buffer(kib, in_pool(pool)), rig.buffer(kib, in_pool(pool)),
                       rig.buffer(kib, in_pool(pool))};
  rig.destroy(made[0]);
  EXPECT_EQ(rig.statistics(pool).allocationCount, 2U);

  VirtualRig block(100, linear_block);
  vmaSetVirtualAllocationUserData(block, block.take(10).allocation, nullptr);
  block.expect_holds({{0, 10}});
}

TEST(AsDocumented, TheJsonIsCorrectWhateverTheName) {
  VmaRig rig;
  vmaSetAllocationName(rig, rig.buffer(kib, automatic(dedicated)).allocation, "bell\a escape\x1B");
  char* text = nullptr;
  vmaBuildStatsString(rig, &text, VK_TRUE);
  auto json = nlohmann::json::parse(text);
  vmaFreeStatsString(rig, text);
  EXPECT_EQ(json["DefaultPools"]["Type 0"]["DedicatedAllocations"][0]["Name"], "bell\a escape\x1B");
}

TEST(AsDocumented, APoolOfEmptyBlocksCanBeDefragmented) {
  VmaRig rig;
  const VmaDefragmentationInfo info{.pool = rig.pool({.blockSize = mib, .minBlockCount = 2})};
  VmaDefragmentationContext context = nullptr;
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  VmaDefragmentationPassMoveInfo pass{};
  EXPECT_EQ(vmaBeginDefragmentationPass(rig, context, &pass), VK_SUCCESS);
  vmaEndDefragmentation(rig, context, nullptr);
}

}  // namespace
}  // namespace pave::test
