#pragma once

#include "vma/books.h"

namespace pave::test {

constexpr VmaVirtualBlockCreateFlags linear_block = VMA_VIRTUAL_BLOCK_CREATE_LINEAR_ALGORITHM_BIT;

struct Span {
  VkResult result = VK_SUCCESS;
  VmaVirtualAllocation allocation = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
};

/// A virtual block on counted host memory.
class VirtualRig {
 public:
  explicit VirtualRig(VkDeviceSize size, VmaVirtualBlockCreateFlags flags = 0);
  ~VirtualRig();
  VirtualRig(const VirtualRig&) = delete;
  VirtualRig& operator=(const VirtualRig&) = delete;

  operator VmaVirtualBlock() const { return block_; }

  Span take(VkDeviceSize size, VkDeviceSize alignment = 0, VmaVirtualAllocationCreateFlags flags = 0);
  [[nodiscard]] VmaVirtualAllocationInfo info(const Span& span) const;
  /// Checks every kind of statistics.
  void expect_holds(const Ranges& ranges) const;
  /// From empty, takes and frees seeded multiples of `unit` with every strategy, against a model.
  void churn(VkDeviceSize unit);

  VulkanHost host;

 private:
  VkDeviceSize size_;
  VmaVirtualBlockCreateFlags flags_;
  VmaVirtualBlock block_ = nullptr;
};

}  // namespace pave::test
