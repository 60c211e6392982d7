#include <atomic>
#include <deque>
#include <thread>

#include "vma/books.h"
#include "vma/request.h"

namespace pave::test {
namespace {

/// Buffers are filled by one thread, and checked and destroyed by whichever takes them from the queue.
class Exchange {
 public:
  explicit Exchange(VmaRig& rig) : rig_(rig) {}

  void work(uint32_t seed, VmaPool pool) {
    Dice dice(seed);
    for (int i = 0; i < 1500; ++i) {
      const VkBufferCreateInfo info = buffer_info(dice.size(6, 15));
      VmaAllocationCreateInfo create = of_type(host_type, dice.pick({0U, 0U, mapped, dedicated}));
      if (dice.one_in(3)) create.pool = pool;
      Made made;
      ASSERT_EQ(vmaCreateBuffer(rig_, &info, &create, &made.buffer, &made.allocation, &made.info),
                VK_SUCCESS);
      vmaSetAllocationName(rig_, made.allocation, "shared");
      for (const VkDeviceSize offset : {VkDeviceSize{0}, made.info.size - sizeof(VkBuffer)})
        EXPECT_EQ(vmaCopyMemoryToAllocation(rig_, &made.buffer, made.allocation, offset, sizeof(VkBuffer)),
                  VK_SUCCESS);
      {
        const std::lock_guard lock(mutex_);
        queue_.push_back(made);
      }
      drain_to(50);
    }
  }

  void drain_to(size_t count) {
    for (std::unique_lock lock(mutex_); queue_.size() > count; lock.lock()) {
      const Made made = queue_.front();
      queue_.pop_front();
      lock.unlock();
      for (const VkDeviceSize offset : {VkDeviceSize{0}, made.info.size - sizeof(VkBuffer)}) {
        VkBuffer found = VK_NULL_HANDLE;
        EXPECT_EQ(vmaCopyAllocationToMemory(rig_, made.allocation, offset, &found, sizeof(VkBuffer)),
                  VK_SUCCESS);
        EXPECT_EQ(found, made.buffer);
      }
      vmaDestroyBuffer(rig_, made.buffer, made.allocation);
    }
  }

 private:
  VmaRig& rig_;
  std::mutex mutex_;
  std::deque<Made> queue_;
};

TEST(Threads, ShareAnAllocatorAndAPoolWhileAnotherWatches) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  VmaPool pool = rig.pool({.memoryTypeIndex = host_type});
  Exchange exchange(rig);
  std::atomic<int> working = 3;
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (uint32_t seed = 0; seed < 3; ++seed) {
    threads.emplace_back([&, seed] {
      exchange.work(seed, pool);
      --working;
    });
  }
  for (uint32_t frame = 0; working > 0; ++frame) {
    vmaSetCurrentFrameIndex(rig, frame);
    VmaTotalStatistics statistics{};
    vmaCalculateStatistics(rig, &statistics);
    EXPECT_LE(statistics.total.statistics.allocationBytes, statistics.total.statistics.blockBytes);
    EXPECT_LE(rig.budget(1).usage, gib);
    rig.destroy(rig.pool({.blockSize = mib, .minBlockCount = 1}));
    std::this_thread::yield();
  }
  for (std::thread& thread : threads) thread.join();
  exchange.drain_to(0);
  vmaSetCurrentFrameIndex(rig, 0);
  expect_books_balance(rig);
}

TEST(Threads, AllocateInAPoolWhileItIsDefragmented) {
  VmaRig rig;
  const VmaDefragmentationInfo info{.pool = rig.pool({.blockSize = 64 * kib}), .maxAllocationsPerPass = 8};
  std::vector<Made> made(2000);
  for (Made& one : made) one = rig.memory(kib, in_pool(info.pool));
  for (size_t i = 0; i < made.size(); i += 2) rig.destroy(made[i]);
  std::vector<VmaAllocation> added(500);
  std::thread other([&] {
    const VkMemoryRequirements needs{kib, 1, UINT32_MAX};
    const VmaAllocationCreateInfo create = in_pool(info.pool);
    for (VmaAllocation& allocation : added) {
      EXPECT_EQ(vmaAllocateMemory(rig, &needs, &create, &allocation, nullptr), VK_SUCCESS);
      std::this_thread::yield();
    }
  });
  VmaDefragmentationContext context = nullptr;
  EXPECT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  for (VmaDefragmentationPassMoveInfo pass{};
       vmaBeginDefragmentationPass(rig, context, &pass) == VK_INCOMPLETE;) {
    std::this_thread::yield();
    if (vmaEndDefragmentationPass(rig, context, &pass) != VK_INCOMPLETE) break;
  }
  vmaEndDefragmentation(rig, context, nullptr);
  other.join();
  for (VmaAllocation allocation : added) rig.keep({.allocation = allocation});
  expect_books_balance(rig);
}

TEST(Threads, DestroyPoolsAtOnceAndLeaveNoMemory) {
  VmaRig rig({.options = {}});
  const auto work = [&] {
    const VmaPoolCreateInfo info{.blockSize = mib, .minBlockCount = 1};
    for (int i = 0; i < 2000; ++i) {
      VmaPool pool = nullptr;
      ASSERT_EQ(vmaCreatePool(rig, &info, &pool), VK_SUCCESS);
      vmaDestroyPool(rig, pool);
    }
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0U);
}

TEST(Threads, RaceForALimitedHeapWithoutPassingIt) {
  VmaRig rig({.heap_limits = {32 * mib}});
  std::vector<VmaAllocation> taken[3];
  std::vector<std::thread> threads;
  for (auto& own : taken) {
    threads.emplace_back([&] {
      const VkMemoryRequirements needs{256 * kib, 1, 1U << device_type};
      for (VmaAllocation allocation = nullptr;; own.push_back(allocation)) {
        const VmaAllocationCreateInfo create{.flags = own.size() % 2 ? dedicated : 0};
        if (vmaAllocateMemory(rig, &needs, &create, &allocation, nullptr) != VK_SUCCESS) return;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_LE(rig.gpu.allocated_bytes(), 32 * mib);
  for (const auto& own : taken)
    for (VmaAllocation allocation : own) rig.keep({.allocation = allocation});
  EXPECT_GE(rig.live().size(), 64U);
  expect_books_balance(rig);
}

}  // namespace
}  // namespace pave::test
