#include <deque>

#include "vma/books.h"

namespace pave::test {
namespace {

TEST(Pool, KeepsItsBlockCountBetweenTheBounds) {
  for (const VmaPoolCreateFlags flags : {0U, linear}) {
    VmaRig rig;
    VmaPool pool = rig.pool({.memoryTypeIndex = host_type,
                             .flags = flags,
                             .blockSize = mib,
                             .minBlockCount = 2,
                             .maxBlockCount = 3});
    EXPECT_EQ(text(rig.statistics(pool)), text(VmaStatistics{2, 0, 2 * mib, 0}));
    EXPECT_EQ(rig.gpu.allocated_bytes(1), 2 * mib);
    std::vector<Made> made;
    while (made.size() < 20 && made.emplace_back(rig.buffer(mib / 2, in_pool(pool))).result == VK_SUCCESS) {
    }
    EXPECT_EQ(made.back().result, out_of_memory);
    EXPECT_GE(made.size(), flags ? 5U : 7U);
    EXPECT_EQ(rig.statistics(pool).blockBytes, 3 * mib);
    expect_books_balance(rig);
    for (const Made& one : made) rig.destroy(one);
    EXPECT_GE(rig.statistics(pool).blockCount, 2U);
    rig.destroy(pool);
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0U);
  }
}

TEST(Pool, StartsEmptyAndGivesEmptyBlocksBack) {
  VmaRig rig;
  VmaPool pool = rig.pool({.blockSize = mib});
  EXPECT_EQ(rig.gpu.live_memory_count(), 0U);
  std::vector<Made> made(10);
  for (Made& one : made) one = rig.buffer(mib, in_pool(pool));
  EXPECT_EQ(text(rig.statistics(pool)), text(VmaStatistics{10, 10, 10 * mib, 10 * mib}));
  for (const Made& one : made) rig.destroy(one);
  EXPECT_LE(rig.gpu.live_memory_count(), 1U);
}

TEST(Pool, PreallocatesBlocksOfItsOwnChoosing) {
  VmaRig rig;
  VmaPool pool = rig.pool({.minBlockCount = 2});
  EXPECT_EQ(rig.statistics(pool).blockCount, 2U);
  EXPECT_EQ(rig.buffer(kib, in_pool(pool, never_allocate)).result, VK_SUCCESS);
}

TEST(Pool, AFailedPreallocationLeavesNothing) {
  VmaRig rig;
  const VmaPoolCreateInfo info{.blockSize = mib, .minBlockCount = 4};
  VmaPool pool = nullptr;
  rig.gpu.fail_call(3, out_of_memory, UINT64_MAX);
  EXPECT_EQ(vmaCreatePool(rig, &info, &pool), out_of_memory);
  EXPECT_EQ(pool, nullptr);
  EXPECT_EQ(rig.gpu.live_memory_count(), 0U);
}

TEST(Pool, OverridesTheRequestsChoiceOfTypeAndNeverLeavesIt) {
  VmaRig rig;
  VmaPool pool = rig.pool({.memoryTypeIndex = cached_type, .blockSize = mib});
  const Made made = rig.buffer(mib, {.flags = mapped,
                                     .usage = VMA_MEMORY_USAGE_GPU_ONLY,
                                     .requiredFlags = local,
                                     .preferredFlags = lazy,
                                     .memoryTypeBits = 1,
                                     .pool = pool});
  EXPECT_EQ(made.info.memoryType, cached_type);
  EXPECT_NE(made.info.pMappedData, nullptr);
  rig.gpu.refuse_heap(1, true);
  EXPECT_EQ(rig.buffer(kib, in_pool(pool)).result, out_of_memory);
}

TEST(Pool, SharesNoBlockWithOthers) {
  VmaRig rig;
  const Made inside = rig.buffer(kib, in_pool(rig.pool({})));
  EXPECT_EQ(rig.buffer(kib, of_type(device_type, never_allocate)).result, out_of_memory);
  EXPECT_NE(rig.buffer(kib, in_pool(rig.pool({}))).info.deviceMemory, inside.info.deviceMemory);
}

TEST(Pool, HoldsDedicatedAndHugeAllocationsWithoutABlockSize) {
  VmaRig rig;
  VmaPool pool = rig.pool({.memoryTypeIndex = host_type});
  const Made made = rig.buffer(kib, in_pool(pool, dedicated));
  EXPECT_TRUE(rig.gpu.memory_info(made.info.deviceMemory)->dedicated);
  EXPECT_EQ(rig.buffer(gib, in_pool(pool)).info.memoryType, host_type);
  VmaDetailedStatistics expected = no_blocks;
  for (const VkDeviceSize size : {kib, gib}) add_block(expected, size, {{0, size}});
  VmaDetailedStatistics found{};
  vmaCalculatePoolStatistics(rig, pool, &found);
  EXPECT_EQ(text(found), text(expected));
  EXPECT_EQ(text(rig.statistics(pool)), text(expected.statistics));
}

TEST(Pool, AlignsToTheLargerOfItsMinimumAndTheRequests) {
  for (const VmaPoolCreateFlags flags : {0U, linear}) {
    VmaRig rig;
    VmaPool pool = rig.pool({.flags = flags, .blockSize = mib, .minAllocationAlignment = 4 * kib});
    for (int i = 0; i < 4; ++i) {
      EXPECT_EQ(rig.buffer(100, in_pool(pool)).info.offset % (4 * kib), 0U);
      EXPECT_EQ(rig.memory(1, in_pool(pool), 64 * kib).info.offset % (64 * kib), 0U);
    }
  }
}

TEST(Pool, AttachesItsChainBesideTheAllocatorsOwn) {
  constexpr VkExternalMemoryHandleTypeFlags fd = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, fd};
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                  nullptr, fd};
  VkBufferCreateInfo info = buffer_info(kib, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
  info.pNext = &external;
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT |
                       VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT});
  VmaPool pool = rig.pool({.priority = 0.75F, .pMemoryAllocateNext = &exported});
  for (const VmaAllocationCreateFlags flags : {0U, dedicated}) {
    const auto memory = rig.gpu.memory_info(rig.buffer(info, in_pool(pool, flags)).info.deviceMemory);
    ASSERT_TRUE(memory);
    EXPECT_EQ(memory->export_types, fd);
    EXPECT_EQ(memory->priority, 0.75F);
    EXPECT_EQ(memory->dedicated, flags == dedicated);
  }
  EXPECT_EQ(exported.pNext, nullptr);
}

TEST(Pool, PacksAcrossGranularityOnlyWhenToldTo) {
  for (const VmaPoolCreateFlags algorithm : {0U, linear}) {
    VmaRig rig({.profile = fake::phone()});
    VmaPool packed = rig.pool({.flags = algorithm | VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT,
                               .blockSize = 4 * kib,
                               .maxBlockCount = 1});
    for (int i = 0; i < 16; ++i) EXPECT_EQ(rig.memory(256, in_pool(packed)).result, VK_SUCCESS);
    VmaPool careful = rig.pool({.flags = algorithm, .blockSize = 4 * kib, .maxBlockCount = 1});
    for (int i = 0; i < 8; ++i) EXPECT_EQ(rig.buffer(256, in_pool(careful)).result, VK_SUCCESS);
    EXPECT_EQ(rig.image(image_info(4, 4), in_pool(careful)).result, out_of_memory);
  }
}

TEST(Pool, PutsBuffersAndImagesInOneBlock) {
  VmaRig rig({.profile = fake::phone()});
  VmaPool pool = rig.pool({.blockSize = 64 * kib, .maxBlockCount = 1});
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(rig.buffer(4 * kib, in_pool(pool)).result, VK_SUCCESS);
    EXPECT_EQ(rig.image(image_info(32, 32), in_pool(pool)).result, VK_SUCCESS);
  }
}

TEST(Pool, KeepsACopyOfItsName) {
  VmaRig rig;
  VmaPool pool = rig.pool({});
  const auto name = [&] {
    const char* found = "unset";
    vmaGetPoolName(rig, pool, &found);
    return found;
  };
  EXPECT_EQ(name(), nullptr);
  char given[] = "terrain";
  vmaSetPoolName(rig, pool, given);
  given[0] = '?';
  EXPECT_STREQ(name(), "terrain");
  vmaSetPoolName(rig, pool, nullptr);
  EXPECT_EQ(name(), nullptr);
  vmaSetPoolName(rig, pool, "freed with the pool");
}

class LinearPool : public testing::Test {
 protected:
  Made take(VkDeviceSize kibs, VmaAllocationCreateFlags flags = 0) {
    return rig.buffer(kibs * kib, in_pool(pool, flags));
  }
  /// In KiB, or the error.
  static int64_t at(const Made& made) {
    return made.result == VK_SUCCESS ? static_cast<int64_t>(made.info.offset / kib) : int64_t{made.result};
  }
  void TearDown() override { expect_books_balance(rig); }

  VmaRig rig;
  VmaPool pool = rig.pool({.flags = linear, .blockSize = 100 * kib, .maxBlockCount = 1});
};

TEST_F(LinearPool, ReusesNothingInTheMiddleUntilAllIsFree) {
  const Made made[] = {take(30), take(30), take(30)};
  rig.destroy(made[1]);
  EXPECT_EQ(at(take(20)), out_of_memory);
  const Made last = take(10);
  EXPECT_EQ(at(last), 90);
  expect_books_balance(rig);
  for (const Made& one : {made[2], made[0], last}) rig.destroy(one);
  EXPECT_EQ(at(take(100)), 0);
}

TEST_F(LinearPool, IsAStack) {
  const Made made[] = {take(10), take(20), take(30)};
  rig.destroy(made[2]);
  const Made again = take(5);
  EXPECT_EQ(at(again), 30);
  rig.destroy(made[1]);
  rig.destroy(again);
  EXPECT_EQ(at(take(5)), 10);
}

TEST_F(LinearPool, IsADoubleStack) {
  EXPECT_EQ(at(take(10, upper)), 90);
  EXPECT_EQ(at(take(30)), 0);
  const Made top = take(50, upper);
  EXPECT_EQ(at(top), 40);
  EXPECT_EQ(at(take(11)), out_of_memory);
  EXPECT_EQ(at(take(11, upper)), out_of_memory);
  expect_books_balance(rig);
  rig.destroy(top);
  EXPECT_EQ(at(take(20, upper)), 70);
  EXPECT_EQ(at(take(40)), 30);
}

TEST_F(LinearPool, IsARing) {
  std::deque<Made> ring{take(30), take(30), take(30)};
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(at(take(30)), out_of_memory);
    rig.destroy(ring.front());
    ring.pop_front();
    EXPECT_EQ(at(ring.emplace_back(take(30))), i % 3 * 30);
    expect_books_balance(rig);
  }
}

TEST_F(LinearPool, KeepsImagesAndBuffersApart) {
  // The device reports a shared page.
  for (const VmaAllocationCreateFlags flags : {0U, 0U, upper}) {
    EXPECT_EQ(rig.image(image_info(4, 4), in_pool(pool, flags)).result, VK_SUCCESS);
    EXPECT_EQ(rig.buffer(256, in_pool(pool)).result, VK_SUCCESS);
  }
  while (rig.buffer(256, in_pool(pool)).result == VK_SUCCESS) {
  }
}

TEST_F(LinearPool, IsAStackOverManyBlocks) {
  pool = rig.pool({.flags = linear, .blockSize = 100 * kib});
  std::vector<Made> stack(7);
  for (size_t i = 0; i < stack.size(); ++i) EXPECT_EQ(at(stack[i] = take(40)), i % 2 ? 40 : 0);
  EXPECT_EQ(rig.statistics(pool).blockCount, 4U);
  for (size_t i = stack.size(); i-- > 1;) rig.destroy(stack[i]);
  EXPECT_LE(rig.statistics(pool).blockCount, 2U);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(take(40).result, VK_SUCCESS);
  EXPECT_LE(rig.statistics(pool).blockCount, 4U);
}

TEST_F(LinearPool, GivesUpABlockThatTheStackHasLeftFarBehind) {
  // With no size, the second block is twice the first.
  for (const VkDeviceSize block_size : {32 * mib, VkDeviceSize{0}}) {
    pool = rig.pool({.flags = linear, .blockSize = block_size});
    std::vector<Made> stack(34);
    for (Made& one : stack) one = take(1024);
    for (size_t i = stack.size(); i-- > 32;) rig.destroy(stack[i]);
    EXPECT_EQ(rig.statistics(pool).blockCount, 2U);
    for (size_t i = 32; i-- > 20;) rig.destroy(stack[i]);
    EXPECT_EQ(rig.statistics(pool).blockCount, 1U);
  }
}

}  // namespace
}  // namespace pave::test
