#include "vma/books.h"

#include <algorithm>
#include <cstring>

namespace pave::test {

void add_block(VmaDetailedStatistics& sum, VkDeviceSize size, const Ranges& ranges) {
  VkDeviceSize end = 0;
  const auto add_gap = [&](VkDeviceSize until) {
    if (until <= end) {
      if (until < end) ADD_FAILURE() << "an allocation ends at " << end << ", past " << until;
      return;
    }
    ++sum.unusedRangeCount;
    sum.unusedRangeSizeMin = std::min(sum.unusedRangeSizeMin, until - end);
    sum.unusedRangeSizeMax = std::max(sum.unusedRangeSizeMax, until - end);
  };
  ++sum.statistics.blockCount;
  sum.statistics.blockBytes += size;
  for (const auto& [offset, length] : ranges) {
    add_gap(offset);
    ++sum.statistics.allocationCount;
    sum.statistics.allocationBytes += length;
    sum.allocationSizeMin = std::min(sum.allocationSizeMin, length);
    sum.allocationSizeMax = std::max(sum.allocationSizeMax, length);
    end = offset + length;
  }
  add_gap(size);
}

std::string text(const VmaStatistics& statistics) {
  using std::to_string;
  return to_string(statistics.blockCount) + " blocks of " + to_string(statistics.blockBytes) + ", " +
         to_string(statistics.allocationCount) + " allocations of " + to_string(statistics.allocationBytes);
}

std::string text(const VmaDetailedStatistics& statistics) {
  const auto span = [](VkDeviceSize least, VkDeviceSize most) {
    return " (" + std::to_string(least) + " to " + std::to_string(most) + ")";
  };
  return text(statistics.statistics) + span(statistics.allocationSizeMin, statistics.allocationSizeMax) +
         ", " + std::to_string(statistics.unusedRangeCount) + " gaps" +
         span(statistics.unusedRangeSizeMin, statistics.unusedRangeSizeMax);
}

void expect_books_balance(const VmaRig& rig) {
  const VkPhysicalDeviceMemoryProperties& table = rig.gpu.profile().memory;
  VmaTotalStatistics found;
  std::memset(&found, 1, sizeof found);
  vmaCalculateStatistics(rig, &found);

  std::map<VkDeviceMemory, Ranges> taken;
  for (const auto& [allocation, made] : rig.live()) {
    const VmaAllocationInfo info = rig.info(allocation);
    EXPECT_TRUE(taken[info.deviceMemory].emplace(info.offset, info.size).second);
  }
  std::vector types(table.memoryTypeCount, no_blocks);
  std::vector heaps(table.memoryHeapCount, no_blocks);
  VmaDetailedStatistics total = no_blocks;
  for (const auto& [memory, block] : rig.blocks())
    for (auto* sum : {&types[block.type], &heaps[table.memoryTypes[block.type].heapIndex], &total})
      add_block(*sum, block.size, taken[memory]);

  EXPECT_EQ(total.statistics.allocationCount, rig.live().size()) << "an allocation lies in no live memory";
  EXPECT_EQ(total.statistics.blockCount, rig.gpu.live_memory_count());
  EXPECT_EQ(text(found.total), text(total));
  for (uint32_t type = 0; type < types.size(); ++type)
    EXPECT_EQ(text(found.memoryType[type]), text(types[type])) << "type " << type;
  for (uint32_t heap = 0; heap < heaps.size(); ++heap) {
    const VmaBudget budget = rig.budget(heap);
    EXPECT_EQ(text(found.memoryHeap[heap]), text(heaps[heap])) << "heap " << heap;
    EXPECT_EQ(text(budget.statistics), text(heaps[heap].statistics)) << "heap " << heap;
    EXPECT_EQ(budget.usage, rig.gpu.allocated_bytes(heap)) << "heap " << heap;
    EXPECT_TRUE(budget.budget > 0 && budget.budget <= table.memoryHeaps[heap].size) << "heap " << heap;
  }
}

}  // namespace pave::test
