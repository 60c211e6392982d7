// What the statistics should be, worked out from the memory objects and where the allocations lie in them.

#pragma once

#include <string>

#include "vma/rig.h"

namespace pave::test {

/// Sizes by offset.
using Ranges = std::map<VkDeviceSize, VkDeviceSize>;

constexpr VmaDetailedStatistics no_blocks{.allocationSizeMin = VK_WHOLE_SIZE,
                                          .unusedRangeSizeMin = VK_WHOLE_SIZE};

/// Fails the test if the ranges overlap, or pass the block's end.
void add_block(VmaDetailedStatistics& sum, VkDeviceSize size, const Ranges& ranges);

// For comparing and printing.
[[nodiscard]] std::string text(const VmaStatistics& statistics);
[[nodiscard]] std::string text(const VmaDetailedStatistics& statistics);

/// Checks the allocator's statistics and budgets against the rig's live allocations, which must be all.
void expect_books_balance(const VmaRig& rig);

}  // namespace pave::test
