// VMA's debugging and configuration macros.

#include <algorithm>

#include "vma/debug/settings.h"
#include "vma/virtual_rig.h"

namespace pave::test {
namespace {

bool is_filled(const void* data, VkDeviceSize size, uint8_t value) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  return std::all_of(bytes, bytes + size, [&](uint8_t byte) { return byte == value; });
}

uint8_t& byte_after(const Made& made, VkDeviceSize distance = 0) {
  return static_cast<uint8_t*>(made.info.pMappedData)[made.info.size + distance];
}

TEST(Filling, MarksNewAndFreedMemory) {
  VmaRig rig;
  rig.buffer(kib, of_type(host_type, mapped));
  for (int reuse = 0; reuse < 2; ++reuse) {
    const Made made = rig.buffer(kib, of_type(host_type, mapped));
    EXPECT_TRUE(is_filled(made.info.pMappedData, kib, 0xDC));
    rig.destroy(made);
    EXPECT_TRUE(is_filled(made.info.pMappedData, kib, 0xEF));
  }
}

TEST(Filling, ReachesTheDeviceInMemoryThatIsNotMappedOrCoherent) {
  VmaRig rig({.profile = fake::phone()});
  for (const auto& create :
       {of_type(0), of_type(0, dedicated), of_type(incoherent_type), of_type(incoherent_type, dedicated)}) {
    const Made made = rig.buffer(kib, create);
    EXPECT_EQ(made.info.pMappedData, nullptr);
    VkCommandBuffer cmd = rig.gpu.begin();
    rig.gpu.cmd_expect_bytes(cmd, {made.buffer, 0}, std::vector(kib, std::byte{0xDC}));
    rig.run(cmd);
  }
}

TEST(Margins, FollowEveryAllocationInABlockAndCountAsFree) {
  VmaRig rig;
  VmaPool stacks = rig.pool({.flags = linear, .blockSize = mib, .maxBlockCount = 1});
  for (const auto& create : {of_type(device_type), of_type(host_type), in_pool(rig.pool({})), in_pool(stacks),
                             in_pool(stacks, upper)})
    for (VkDeviceSize size = 1; size < 40; ++size) EXPECT_EQ(rig.memory(4 * size, create).result, VK_SUCCESS);
  for (const auto& [allocation, made] : rig.live()) {
    const VkDeviceSize end = made.info.offset + made.info.size;
    EXPECT_LE(end + margin, rig.info2(allocation).blockSize);
    for (const auto& [other, next] : rig.live())
      if (next.info.deviceMemory == made.info.deviceMemory && next.info.offset > made.info.offset)
        ASSERT_GE(next.info.offset, end + margin);
  }
  VmaStatistics statistics = rig.statistics(stacks);
  EXPECT_EQ(statistics.allocationBytes, 2 * 4 * (39 * 40 / 2U));
}

TEST(Margins, ApplyToNeitherDedicatedMemoryNorVirtualBlocks) {
  VmaRig rig;
  EXPECT_EQ(rig.info2(rig.buffer(kib, of_type(host_type, dedicated)).allocation).blockSize, kib);
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    VirtualRig block(100, algorithm);
    EXPECT_EQ(block.take(50).offset, 0U);
    EXPECT_EQ(block.take(50).offset, 50U);
  }
}

TEST(Corruption, IsFoundAtEitherEndOfAMarginByEachCheck) {
  VmaRig rig;
  for (VmaPool pool : {VmaPool{}, rig.pool({.memoryTypeIndex = host_type}),
                       rig.pool({.memoryTypeIndex = host_type, .flags = linear})}) {
    VmaPool clean = rig.pool({.memoryTypeIndex = host_type});
    rig.buffer(kib, in_pool(clean));
    rig.buffer(kib, of_type(cached_type));
    const Made made = rig.buffer(kib, {.flags = mapped, .memoryTypeBits = 1U << host_type, .pool = pool});
    for (const VkDeviceSize distance : {VkDeviceSize{0}, margin - 1}) {
      Assertions assertions;
      EXPECT_EQ(vmaCheckCorruption(rig, UINT32_MAX), VK_SUCCESS);
      byte_after(made, distance) ^= 1;
      EXPECT_EQ(vmaCheckCorruption(rig, 1U << cached_type), VK_SUCCESS);
      EXPECT_EQ(vmaCheckPoolCorruption(rig, clean), VK_SUCCESS);
      EXPECT_EQ(assertions.take(), "");
      EXPECT_EQ(vmaCheckCorruption(rig, UINT32_MAX), VK_ERROR_UNKNOWN);
      EXPECT_NE(assertions.take(), "");
      if (pool) {
        EXPECT_EQ(vmaCheckPoolCorruption(rig, pool), VK_ERROR_UNKNOWN);
        EXPECT_NE(assertions.take(), "");
      }
      byte_after(made, distance) ^= 1;
    }
  }
}

TEST(Corruption, IsFoundOnFreeing) {
  VmaRig rig;
  const Made made = rig.buffer(kib, of_type(host_type, mapped));
  byte_after(made) ^= 1;
  {
    Assertions assertions;
    rig.destroy(made);
    EXPECT_NE(assertions.take(), "");
  }
  rig.buffer(kib, of_type(host_type));
  EXPECT_EQ(vmaCheckCorruption(rig, UINT32_MAX), VK_SUCCESS);
  EXPECT_EQ(rig.budget(1).statistics.allocationCount, 1U);
}

TEST(Corruption, IsCheckedOnlyInCoherentMappableMemory) {
  VmaRig rig({.profile = fake::phone()});
  rig.buffer(kib, of_type(incoherent_type));
  EXPECT_EQ(vmaCheckCorruption(rig, ~1U), not_present);
  EXPECT_EQ(vmaCheckCorruption(rig, 1), VK_SUCCESS);
  EXPECT_EQ(vmaCheckPoolCorruption(rig, rig.pool({.memoryTypeIndex = incoherent_type})), not_present);
}

TEST(Corruption, IsNotCausedByOddSizesOrByMoving) {
  VmaRig rig;
  const VmaDefragmentationInfo info{.pool = rig.pool({.memoryTypeIndex = host_type, .blockSize = 8 * kib})};
  std::vector<Made> made(200);
  for (size_t i = 0; i < made.size(); ++i) made[i] = rig.memory(201 + i, in_pool(info.pool));
  for (size_t i = 0; i < made.size(); i += 2) rig.destroy(made[i]);
  VmaDefragmentationContext context = nullptr;
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  VmaDefragmentationPassMoveInfo pass{};
  ASSERT_EQ(vmaBeginDefragmentationPass(rig, context, &pass), VK_INCOMPLETE);
  const std::vector<char> bytes(kib, 'x');
  for (uint32_t i = 0; i < pass.moveCount; ++i) {
    VmaAllocation to = pass.pMoves[i].dstTmpAllocation;
    EXPECT_EQ(vmaCopyMemoryToAllocation(rig, bytes.data(), to, 0, rig.info(to).size), VK_SUCCESS);
  }
  VmaAllocation moved = pass.pMoves[0].srcAllocation;
  vmaEndDefragmentationPass(rig, context, &pass);
  vmaEndDefragmentation(rig, context, nullptr);
  EXPECT_EQ(vmaCheckPoolCorruption(rig, info.pool), VK_SUCCESS);
  char first = 0;
  EXPECT_EQ(vmaCopyAllocationToMemory(rig, moved, 0, &first, 1), VK_SUCCESS);
  EXPECT_EQ(first, 'x');
}

TEST(Leaks, AreAssertedAndLoggedByName) {
  // What becomes of the memory is left open, so nothing here watches it.
  VmaRig rig({.options = {.collect_breaches = true}, .adjust = [](auto& create, auto&) {
                create.pAllocationCallbacks = nullptr;
                create.pDeviceMemoryCallbacks = nullptr;
              }});
  VmaAllocation allocation = rig.memory(kib, {}).allocation;
  vmaSetAllocationName(rig, allocation, "forgotten");
  rig.forget(allocation);
  Assertions assertions;
  vmaDestroyAllocator(std::exchange(rig.allocator, nullptr));
  EXPECT_NE(assertions.take(), "");
  EXPECT_NE(leak_log.find("forgotten"), std::string::npos) << leak_log;
  EXPECT_TRUE(rig.gpu.breaches().empty());
}

TEST(Loading, TheCallersTableIsEnoughOnVulkan10) {
  VmaRig rig({.options = {.api_version = VK_API_VERSION_1_0}, .adjust = [](auto&, auto& functions) {
                functions.vkGetInstanceProcAddr = nullptr;
                functions.vkGetDeviceProcAddr = nullptr;
              }});
  ASSERT_EQ(rig.created, VK_SUCCESS);
  EXPECT_EQ(rig.buffer(kib, automatic(sequential | mapped)).result, VK_SUCCESS);
  EXPECT_EQ(rig.image(image_info(8, 8), automatic(dedicated)).result, VK_SUCCESS);
}

TEST(Loading, AMissingFunctionIsReportedAndNotFetched) {
  Assertions assertions;
  const VmaRig rig({.adjust = [](auto&, auto& functions) { functions.vkAllocateMemory = nullptr; }});
  EXPECT_NE(assertions.take(), "");
  EXPECT_LT(rig.created, VK_SUCCESS);
}

}  // namespace
}  // namespace pave::test
