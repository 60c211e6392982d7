#include "vma/virtual_rig.h"

#include "vma/request.h"

namespace pave::test {

VirtualRig::VirtualRig(VkDeviceSize size, VmaVirtualBlockCreateFlags flags) : size_(size), flags_(flags) {
  const VkAllocationCallbacks callbacks = host.callbacks;
  const VmaVirtualBlockCreateInfo info{size, flags, &callbacks};
  EXPECT_EQ(vmaCreateVirtualBlock(&info, &block_), VK_SUCCESS);
}

VirtualRig::~VirtualRig() {
  vmaClearVirtualBlock(block_);
  vmaDestroyVirtualBlock(block_);
}

Span VirtualRig::take(VkDeviceSize size, VkDeviceSize alignment, VmaVirtualAllocationCreateFlags flags) {
  // In a linear block, VMA counts an allocation without user data as free space.
  const VmaVirtualAllocationCreateInfo create{size, alignment, flags,
                                              is_peer && flags_ == linear_block ? this : nullptr};
  Span span;
  span.result = vmaVirtualAllocate(block_, &create, &span.allocation, &span.offset);
  return span;
}

VmaVirtualAllocationInfo VirtualRig::info(const Span& span) const {
  VmaVirtualAllocationInfo info{};
  vmaGetVirtualAllocationInfo(block_, span.allocation, &info);
  return info;
}

void VirtualRig::expect_holds(const Ranges& ranges) const {
  VmaDetailedStatistics expected = no_blocks;
  add_block(expected, size_, ranges);
  VmaDetailedStatistics detailed{{1, 1, 1, 1}, 1, 1, 1, 1, 1};
  VmaStatistics brief{1, 1, 1, 1};
  vmaCalculateVirtualBlockStatistics(block_, &detailed);
  vmaGetVirtualBlockStatistics(block_, &brief);
  // There, its brief count can be wrong too.
  if (is_peer && flags_ == linear_block) brief.allocationCount = expected.statistics.allocationCount;
  EXPECT_EQ(text(detailed), text(expected));
  EXPECT_EQ(text(brief), text(expected.statistics));
  EXPECT_EQ(vmaIsVirtualBlockEmpty(block_), ranges.empty() ? VK_TRUE : VK_FALSE);
}

void VirtualRig::churn(VkDeviceSize unit) {
  Dice dice(unit + flags_);
  Ranges ranges;
  std::vector<Span> live;
  for (int step = 0; step < 2000 && !testing::Test::HasFailure(); ++step) {
    if (live.empty() || dice.below(100) < 55) {
      const VkDeviceSize size = dice.size(0, 11) * unit;
      const VkDeviceSize alignment = dice.one_in(3) ? 0 : unit << dice.below(9);
      const Span span = take(size, alignment,
                             dice.pick<VmaVirtualAllocationCreateFlags>(
                                 {0, VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT,
                                  VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT,
                                  VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT}));
      if (span.result != VK_SUCCESS) continue;
      EXPECT_EQ(span.offset % std::max<VkDeviceSize>(alignment, 1), 0U);
      ASSERT_TRUE(ranges.emplace(span.offset, size).second);
      live.push_back(span);
    } else {
      std::swap(live[dice.below(live.size())], live.back());
      const VmaVirtualAllocationInfo found = info(live.back());
      EXPECT_EQ(found.offset, live.back().offset);
      EXPECT_EQ(found.size, ranges.extract(live.back().offset).mapped());
      vmaVirtualFree(block_, live.back().allocation);
      live.pop_back();
    }
    expect_holds(ranges);
  }
}

}  // namespace pave::test
