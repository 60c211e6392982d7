// Budgets, and the JSON that tools read.

#include <nlohmann/json.hpp>

#include "vma/books.h"

namespace pave::test {
namespace {

using Json = nlohmann::json;

std::string stats_string(const VmaRig& rig, VkBool32 detailed) {
  char* text = nullptr;
  vmaBuildStatsString(rig, &text, detailed);
  const std::string copy = text;
  vmaFreeStatsString(rig, text);
  return copy;
}

/// The least and the most are given only where there are two or more.
void expect_json_holds(Json& json, const VmaDetailedStatistics& expected) {
  Json wanted{{"BlockCount", expected.statistics.blockCount},
              {"BlockBytes", expected.statistics.blockBytes},
              {"AllocationCount", expected.statistics.allocationCount},
              {"AllocationBytes", expected.statistics.allocationBytes},
              {"UnusedRangeCount", expected.unusedRangeCount}};
  if (expected.statistics.allocationCount > 1)
    wanted.update({{"AllocationSizeMin", expected.allocationSizeMin},
                   {"AllocationSizeMax", expected.allocationSizeMax}});
  if (expected.unusedRangeCount > 1)
    wanted.update({{"UnusedRangeSizeMin", expected.unusedRangeSizeMin},
                   {"UnusedRangeSizeMax", expected.unusedRangeSizeMax}});
  for (const auto& entry : wanted.items())
    EXPECT_EQ(json[entry.key()].dump(), entry.value().dump()) << entry.key();
}

TEST(Budget, IsEstimatedWithoutTheExtension) {
  VmaRig rig;
  rig.gpu.set_budget(0, mib);
  rig.buffer(10 * mib);
  vmaSetCurrentFrameIndex(rig, 1);
  EXPECT_GT(rig.budget(0).budget, 4 * gib);
  expect_books_balance(rig);
}

TEST(Budget, ComesFromTheDriverEachFrameAndCountsOthersMemory) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  EXPECT_EQ(rig.budget(2).budget, 256 * mib);
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 100 * mib, device_type};
  VkDeviceMemory foreign = VK_NULL_HANDLE;
  ASSERT_EQ(PAVE_VK(rig.gpu, vkAllocateMemory)(rig.gpu.device(), &info, nullptr, &foreign), VK_SUCCESS);
  rig.gpu.set_budget(0, 150 * mib);
  vmaSetCurrentFrameIndex(rig, 1);
  EXPECT_EQ(rig.budget(0).budget, 150 * mib);
  EXPECT_EQ(rig.budget(0).usage, 100 * mib);

  EXPECT_EQ(rig.buffer(51 * mib, of_type(device_type, within_budget | dedicated)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(50 * mib, of_type(device_type, within_budget | dedicated)).result, VK_SUCCESS);
  EXPECT_EQ(rig.budget(0).usage, 150 * mib);
  EXPECT_EQ(rig.budget(0).statistics.blockBytes, 50 * mib);
  PAVE_VK(rig.gpu, vkFreeMemory)(rig.gpu.device(), foreign, nullptr);
}

TEST(Budget, ShrinksNewBlocksAndIsPassedOnlyWithoutTheFlag) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  rig.gpu.set_budget(0, 3 * mib);
  vmaSetCurrentFrameIndex(rig, 1);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(rig.buffer(mib).info.memoryType, device_type);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 3 * mib);

  EXPECT_EQ(rig.buffer(mib, of_type(device_type, within_budget | dedicated)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(mib, in_pool(rig.pool({}), within_budget | dedicated)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(mib, automatic(within_budget | dedicated)).info.memoryType, bar_type);
  EXPECT_EQ(rig.buffer(mib).info.memoryType, device_type);
  EXPECT_EQ(rig.statistics(rig.pool({.blockSize = mib, .minBlockCount = 1})).blockCount, 1U);
}

TEST(Budget, DoesNotStopWhatNeedsNoMoreMemory) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  const Made first = rig.buffer(kib);
  rig.gpu.set_budget(0, rig.gpu.allocated_bytes());
  vmaSetCurrentFrameIndex(rig, 1);
  EXPECT_EQ(rig.buffer(kib, automatic(within_budget)).info.deviceMemory, first.info.deviceMemory);
}

TEST(StatsString, HoldsTheStatisticsOfEveryHeapAndType) {
  VmaRig rig;
  for (const bool is_empty : {true, false}) {
    if (!is_empty)
      for (const auto& create : {automatic(), automatic(dedicated), automatic(sequential),
                                 of_type(cached_type), in_pool(rig.pool({}))})
        for (const VkDeviceSize size : {kib, 70 * kib}) rig.buffer(size, create);
    VmaTotalStatistics expected{};
    vmaCalculateStatistics(rig, &expected);
    for (const VkBool32 detailed : {VK_FALSE, VK_TRUE}) {
      Json json = Json::parse(stats_string(rig, detailed));
      EXPECT_EQ(json["General"]["API"], "Vulkan");
      EXPECT_EQ(json["General"]["GPU"], "discrete");
      EXPECT_EQ(json["General"]["memoryTypeCount"], 4);
      EXPECT_EQ(json.contains("DefaultPools"), detailed == VK_TRUE);
      expect_json_holds(json["Total"], expected.total);
      const VkPhysicalDeviceMemoryProperties& table = rig.gpu.profile().memory;
      for (uint32_t type = 0; type < table.memoryTypeCount; ++type) {
        const uint32_t index = table.memoryTypes[type].heapIndex;
        Json& heap = json["MemoryInfo"]["Heap " + std::to_string(index)];
        EXPECT_EQ(heap["Size"], table.memoryHeaps[index].size);
        EXPECT_EQ(heap["Budget"]["BudgetBytes"], rig.budget(index).budget);
        EXPECT_EQ(heap["Budget"]["UsageBytes"], rig.budget(index).usage);
        expect_json_holds(heap["Stats"], expected.memoryHeap[index]);
        expect_json_holds(heap["MemoryPools"]["Type " + std::to_string(type)]["Stats"],
                          expected.memoryType[type]);
      }
    }
  }
}

TEST(StatsString, MapsEveryByteOfEveryBlock) {
  VmaRig rig;
  VmaPool pool =
      rig.pool({.memoryTypeIndex = host_type, .flags = linear, .blockSize = 64 * kib, .maxBlockCount = 1});
  vmaSetPoolName(rig, pool, "staging");
  const Made buffer = rig.buffer(kib, {.pUserData = reinterpret_cast<void*>(uintptr_t{0xABC123})});
  vmaSetAllocationName(rig, buffer.allocation, "mesh");
  rig.image(image_info(32, 32), automatic(dedicated));
  rig.image(image_info(32, 32, sampled, VK_IMAGE_TILING_LINEAR), in_pool(pool));
  rig.memory(2 * kib, in_pool(pool, upper));

  Json json = Json::parse(stats_string(rig, VK_TRUE));
  const auto parts_of = [](Json& owner) {
    EXPECT_EQ(owner["Blocks"].size(), 1U);
    Json& block = owner["Blocks"].front();
    uint64_t end = 0;
    Json used = Json::array();
    for (Json& part : block["Suballocations"]) {
      EXPECT_EQ(part["Offset"], end);
      end += part["Size"].get<uint64_t>();
      if (part["Type"] != "FREE") used.push_back(part);
    }
    EXPECT_EQ(block["TotalBytes"], end);
    EXPECT_EQ(block["Allocations"], used.size());
    return used;
  };
  Json mesh = parts_of(json["DefaultPools"]["Type 0"]).at(0);
  EXPECT_EQ(mesh["Type"], "BUFFER");
  EXPECT_EQ(mesh["Usage"], storage);
  EXPECT_EQ(mesh["Name"], "mesh");
  EXPECT_EQ(std::stoull(mesh["CustomData"].get<std::string>(), nullptr, 16), 0xABC123U);
  Json target = json["DefaultPools"]["Type 0"]["DedicatedAllocations"].at(0);
  EXPECT_EQ(target["Type"], "IMAGE_OPTIMAL");
  EXPECT_EQ(target["Size"], 4 * kib);
  Json& custom = json["CustomPools"]["Type 1"].at(0);
  EXPECT_TRUE(custom["Name"].get<std::string>().ends_with("staging"));
  Json staged = parts_of(custom);
  EXPECT_EQ(staged.at(0)["Type"], "IMAGE_LINEAR");
  EXPECT_EQ(staged.at(1)["Type"], "UNKNOWN");
  EXPECT_EQ(staged.at(1)["Offset"], 62 * kib);
}

TEST(StatsString, EscapesNamesAndLeavesTheirEncodingAlone) {
  VmaRig rig;
  const std::string name = "\"quoted\" back\\slash\ttab\nline\r\b\f caf\xC3\xA9";
  VmaAllocation allocation = rig.buffer(kib, automatic(dedicated)).allocation;
  vmaSetAllocationName(rig, allocation, name.c_str());
  vmaSetPoolName(rig, rig.pool({}), name.c_str());
  EXPECT_EQ(
      Json::parse(stats_string(rig, VK_TRUE))["DefaultPools"]["Type 0"]["DedicatedAllocations"][0]["Name"],
      name);
  vmaSetAllocationName(rig, allocation, "Latin-1 caf\xE9!");
  EXPECT_NE(stats_string(rig, VK_TRUE).find("Latin-1 caf\xE9!"), std::string::npos);
}

}  // namespace
}  // namespace pave::test
