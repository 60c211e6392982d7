#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>

#include "vma/virtual_rig.h"

namespace pave::test {
namespace {

TEST(VirtualBlock, MatchesAModelWithEveryFlag) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    for (const VkDeviceSize unit : {VkDeviceSize{1}, VkDeviceSize{1} << 36}) {
      VirtualRig block(30011 * unit, algorithm);
      block.churn(unit);
    }
  }
}

TEST(VirtualBlock, ARefusalNullsItsOutputs) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    VirtualRig block(1000, algorithm);
    Span span = block.take(600);
    const VmaVirtualAllocationCreateInfo create{.size = 401};
    EXPECT_EQ(vmaVirtualAllocate(block, &create, &span.allocation, &span.offset), out_of_memory);
    EXPECT_EQ(span.allocation, VK_NULL_HANDLE);
    EXPECT_EQ(span.offset, UINT64_MAX);
    EXPECT_EQ(vmaVirtualAllocate(block, &create, &span.allocation, nullptr), out_of_memory);
    EXPECT_EQ(block.take(1, 1024).result, out_of_memory);
    EXPECT_EQ(block.take(400).offset, 600U);
  }
}

TEST(VirtualBlock, RefusesSizesThatWouldOverflow) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    VirtualRig block(1000, algorithm);
    block.take(10);
    EXPECT_EQ(block.take(UINT64_MAX).result, out_of_memory);
    EXPECT_EQ(block.take(UINT64_MAX - 5, 16).result, out_of_memory);
    EXPECT_EQ(block.take(1, VkDeviceSize{1} << 63).result, out_of_memory);
    block.expect_holds({{0, 10}});
  }
}

TEST(VirtualBlock, KeepsUserDataAndNeedsNoOffsetOrCallbacks) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    const VmaVirtualBlockCreateInfo info{.size = 1, .flags = algorithm};
    VmaVirtualBlock block = nullptr;
    ASSERT_EQ(vmaCreateVirtualBlock(&info, &block), VK_SUCCESS);
    const VmaVirtualAllocationCreateInfo create{.size = 1, .pUserData = &block};
    VmaVirtualAllocation allocation = VK_NULL_HANDLE;
    ASSERT_EQ(vmaVirtualAllocate(block, &create, &allocation, nullptr), VK_SUCCESS);
    EXPECT_NE(allocation, VK_NULL_HANDLE);
    VmaVirtualAllocationInfo found{};
    vmaGetVirtualAllocationInfo(block, allocation, &found);
    EXPECT_EQ(found.pUserData, &block);
    vmaSetVirtualAllocationUserData(block, allocation, &found);
    vmaVirtualFree(block, VK_NULL_HANDLE);
    vmaGetVirtualAllocationInfo(block, allocation, &found);
    EXPECT_EQ(found.pUserData, &found);
    vmaVirtualFree(block, allocation);
    vmaDestroyVirtualBlock(block);
  }
}

TEST(VirtualBlock, IsWholeAgainOnceCleared) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    VirtualRig block(4096, algorithm);
    EXPECT_GT(block.host.bytes(), 0U);
    int stale = 0;
    for (int i = 0; i < 300; ++i) vmaSetVirtualAllocationUserData(block, block.take(7, 4).allocation, &stale);
    vmaClearVirtualBlock(block);
    block.expect_holds({});

    const Span all = block.take(4096);
    ASSERT_EQ(all.offset, 0U);
    EXPECT_NE(block.info(all).pUserData, &stale);
  }
}

TEST(VirtualBlock, FillsToTheLastByteOnceAllIsFreed) {
  VirtualRig block(64 * mib);
  std::vector<Span> spans(1000);
  for (Span& span : spans) span = block.take(mib / 16);
  std::ranges::shuffle(spans, std::mt19937_64(1));
  for (const Span& span : spans) vmaVirtualFree(block, span.allocation);
  Ranges sixteenths;
  for (int i = 0; i < 16; ++i) sixteenths[block.take(4 * mib).offset] = 4 * mib;
  block.expect_holds(sixteenths);
  vmaClearVirtualBlock(block);
}

TEST(VirtualBlock, StrategiesChooseAmongHoles) {
  VirtualRig block(mib);
  std::vector<Span> holes;
  for (const VkDeviceSize size : {64 * kib, 16 * kib, 128 * kib, 5 * kib}) {
    holes.push_back(block.take(size));
    block.take(1);
  }
  for (const Span& hole : holes) vmaVirtualFree(block, hole.allocation);
  EXPECT_EQ(block.take(15 * kib, 0, VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT).offset,
            holes[1].offset);
  EXPECT_EQ(block.take(4 * kib, 0, VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT).offset, 0U);
  EXPECT_EQ(block.take(61 * kib, 0, VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT).offset,
            holes[2].offset);
}

TEST(VirtualBlock, GrowsAnUpperStackDownwards) {
  VirtualRig block(1000, linear_block);
  EXPECT_EQ(block.take(100, 64, VMA_VIRTUAL_ALLOCATION_CREATE_UPPER_ADDRESS_BIT).offset, 896U);
  EXPECT_EQ(block.take(96, 0, upper).offset, 800U);
  EXPECT_EQ(block.take(790).offset, 0U);
  EXPECT_EQ(block.take(11, 0, upper).result, out_of_memory);
  EXPECT_EQ(block.take(10, 0, upper).offset, 790U);
  block.expect_holds({{0, 790}, {790, 10}, {800, 96}, {896, 100}});
}

TEST(VirtualBlock, DescribesItselfInJson) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    VirtualRig block(1000, algorithm);
    const Span spans[] = {block.take(100), block.take(200), block.take(300)};
    for (const Span& span : spans) vmaSetVirtualAllocationUserData(block, span.allocation, &block);
    vmaVirtualFree(block, spans[1].allocation);
    for (const VkBool32 detailed : {VK_FALSE, VK_TRUE}) {
      char* text = nullptr;
      vmaBuildVirtualBlockStatsString(block, &text, detailed);
      auto json = nlohmann::json::parse(text);
      vmaFreeVirtualBlockStatsString(block, text);
      EXPECT_EQ(json["Stats"]["AllocationCount"], 2);
      EXPECT_EQ(json["Stats"]["AllocationBytes"], 400);
      EXPECT_EQ(json["Stats"]["BlockBytes"], 1000);
      EXPECT_EQ(json["Stats"]["UnusedRangeCount"], 2);
      std::string map;
      for (auto& part : json["Details"]["Suballocations"])
        map += part["Offset"].dump() + "+" + part["Size"].dump() +
               (part.contains("CustomData") ? " " : " free ");
      EXPECT_EQ(map, detailed ? "0+100 100+200 free 300+300 600+400 free " : "");
    }
    vmaFreeVirtualBlockStatsString(block, nullptr);
  }
}

}  // namespace
}  // namespace pave::test
