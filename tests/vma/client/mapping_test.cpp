// Mapping, flushing and copying.

#include <cstring>

#include "fake/common/bytes.h"
#include "vma/rig.h"

namespace pave::test {
namespace {

using MappedRanges = std::vector<fake::MappedRange>;

TEST(Mapping, IsCountedAndPointsAtTheAllocation) {
  VmaRig rig;
  const Made neighbour = rig.buffer(kib, of_type(host_type));
  for (const VmaAllocationCreateFlags flags : {0U, dedicated, mapped, mapped | dedicated}) {
    const Made made = rig.buffer(kib, of_type(host_type, flags));
    EXPECT_EQ(made.info.pMappedData != nullptr, (flags & mapped) != 0);
    void* first = nullptr;
    void* second = nullptr;
    ASSERT_EQ(vmaMapMemory(rig, made.allocation, &first), VK_SUCCESS);
    ASSERT_EQ(vmaMapMemory(rig, made.allocation, &second), VK_SUCCESS);
    EXPECT_EQ(first, second);
    EXPECT_EQ(rig.info(neighbour.allocation).pMappedData, nullptr);
    vmaUnmapMemory(rig, made.allocation);
    EXPECT_EQ(rig.info(made.allocation).pMappedData, first);
    EXPECT_EQ(rig.gpu.mapping(made.info.deviceMemory) + made.info.offset, first);
    vmaUnmapMemory(rig, made.allocation);
    EXPECT_EQ(rig.info(made.allocation).pMappedData, made.info.pMappedData);
    if (flags & mapped) EXPECT_EQ(rig.gpu.mapping(made.info.deviceMemory) + made.info.offset, first);
  }
}

TEST(Mapping, TouchesNoMemoryThatNobodyMaps) {
  VmaRig rig;
  rig.buffer(kib, automatic(random_access));
  rig.buffer(kib, of_type(bar_type, dedicated));
  rig.buffer(kib, in_pool(rig.pool({.memoryTypeIndex = host_type})));
  EXPECT_EQ(rig.buffer(kib, of_type(device_type, mapped)).info.pMappedData, nullptr);
  EXPECT_EQ(rig.gpu.calls("vkMapMemory"), 0U);
}

TEST(Mapping, LeavesTheCallerFreeToMapItsOwnMemory) {
  VmaRig rig;
  const Made made = rig.buffer(kib, of_type(host_type, dedicated));
  void* data = nullptr;
  ASSERT_EQ(vmaMapMemory(rig, made.allocation, &data), VK_SUCCESS);
  vmaUnmapMemory(rig, made.allocation);
  EXPECT_EQ(PAVE_VK(rig.gpu, vkMapMemory)(rig.gpu.device(), made.info.deviceMemory, 0, kib, 0, &data),
            VK_SUCCESS);
}

TEST(Mapping, AFailureIsPassedOnAndNotCounted) {
  for (const VmaAllocationCreateFlags flags : {0U, dedicated}) {
    VmaRig rig;
    const Made made = rig.buffer(kib, of_type(host_type, flags));
    void* data = nullptr;
    char byte = 0;
    rig.gpu.fail_call(1, VK_ERROR_MEMORY_MAP_FAILED, 3);
    EXPECT_EQ(vmaMapMemory(rig, made.allocation, &data), VK_ERROR_MEMORY_MAP_FAILED);
    EXPECT_EQ(vmaCopyMemoryToAllocation(rig, &byte, made.allocation, 0, 1), VK_ERROR_MEMORY_MAP_FAILED);
    EXPECT_EQ(vmaCopyAllocationToMemory(rig, made.allocation, 0, &byte, 1), VK_ERROR_MEMORY_MAP_FAILED);
    EXPECT_EQ(rig.info(made.allocation).pMappedData, nullptr);
    ASSERT_EQ(vmaMapMemory(rig, made.allocation, &data), VK_SUCCESS);
    vmaUnmapMemory(rig, made.allocation);
    EXPECT_EQ(rig.info(made.allocation).pMappedData, nullptr);
  }
}

TEST(Flushing, RoundsToAtomsFromTheStartOfTheAllocation) {
  VmaRig rig({.profile = fake::phone()});
  rig.buffer(16, of_type(incoherent_type, mapped));
  const Made made = rig.buffer(1008, of_type(incoherent_type, mapped));
  const auto expect_range = [&](VkDeviceSize offset, VkDeviceSize size, VkDeviceSize begin,
                                VkDeviceSize end) {
    const MappedRanges expected{{made.info.deviceMemory, made.info.offset + begin, end - begin}};
    EXPECT_EQ(vmaFlushAllocation(rig, made.allocation, offset, size), VK_SUCCESS);
    EXPECT_EQ(rig.gpu.last_flush(), expected) << size << " bytes at " << offset;
    EXPECT_EQ(vmaInvalidateAllocation(rig, made.allocation, offset, size), VK_SUCCESS);
    EXPECT_EQ(rig.gpu.last_invalidate(), expected) << size << " bytes at " << offset;
  };
  expect_range(0, VK_WHOLE_SIZE, 0, 1024);
  expect_range(130, VK_WHOLE_SIZE, 128, 1024);
  expect_range(63, 2, 0, 128);
  expect_range(64, 64, 64, 128);
  expect_range(1007, 1, 960, 1024);

  rig.gpu.fail_call(1, VK_ERROR_OUT_OF_HOST_MEMORY, 2);
  EXPECT_EQ(vmaFlushAllocation(rig, made.allocation, 0, 1), VK_ERROR_OUT_OF_HOST_MEMORY);
  EXPECT_EQ(vmaInvalidateAllocation(rig, made.allocation, 0, 1), VK_ERROR_OUT_OF_HOST_MEMORY);
}

TEST(Flushing, IsIgnoredWhereThereIsNothingToDo) {
  VmaRig phone({.profile = fake::phone()});
  VmaRig card;
  const auto expect_ignored = [](VmaRig& rig, uint32_t type, VkDeviceSize size) {
    VmaAllocation allocation = rig.buffer(kib, of_type(type)).allocation;
    EXPECT_EQ(vmaFlushAllocation(rig, allocation, 1, size), VK_SUCCESS);
    EXPECT_EQ(vmaInvalidateAllocation(rig, allocation, 1, size), VK_SUCCESS);
    EXPECT_EQ(vmaFlushAllocations(rig, 1, &allocation, nullptr, &size), VK_SUCCESS);
    EXPECT_EQ(vmaInvalidateAllocations(rig, 1, &allocation, nullptr, &size), VK_SUCCESS);
    EXPECT_EQ(rig.gpu.calls("vkFlushMappedMemoryRanges") + rig.gpu.calls("vkInvalidateMappedMemoryRanges"),
              0U);
  };
  expect_ignored(phone, incoherent_type, 0);
  expect_ignored(card, host_type, VK_WHOLE_SIZE);
  expect_ignored(card, device_type, VK_WHOLE_SIZE);
}

TEST(Flushing, ManyAllocationsReachTheDeviceAndBack) {
  VmaRig rig({.profile = fake::phone()});
  std::vector<Made> buffers;
  std::vector<VmaAllocation> allocations;
  for (uint32_t i = 0; i < 100; ++i) {
    buffers.push_back(
        rig.buffer(256, of_type(i % 5 ? incoherent_type : 0, mapped | (i % 7 ? 0 : dedicated))));
    allocations.push_back(buffers.back().allocation);
    std::memcpy(buffers.back().info.pMappedData, fake::repeat(i, 256).data(), 256);
  }
  EXPECT_EQ(vmaFlushAllocations(rig, 100, allocations.data(), nullptr, nullptr), VK_SUCCESS);
  VkCommandBuffer cmd = rig.gpu.begin();
  for (uint32_t i = 0; i < 100; ++i)
    rig.gpu.cmd_expect_bytes(cmd, {buffers[i].buffer, 0}, fake::repeat(i, 256));
  rig.run(cmd);

  cmd = rig.gpu.begin();
  for (uint32_t i = 0; i < 100; ++i) rig.gpu.cmd_write(cmd, {buffers[i].buffer, 136}, 8, 1000 + i);
  rig.run(cmd);
  const std::vector<VkDeviceSize> offsets(100, 136);
  const std::vector<VkDeviceSize> sizes(100, 8);
  EXPECT_EQ(vmaInvalidateAllocations(rig, 100, allocations.data(), offsets.data(), sizes.data()), VK_SUCCESS);
  for (uint32_t i = 0; i < 100; ++i)
    EXPECT_EQ(static_cast<uint32_t*>(buffers[i].info.pMappedData)[34], 1000 + i);
  for (const fake::MappedRange& range : rig.gpu.last_invalidate()) EXPECT_EQ(range.size, 64U);
}

TEST(Copying, MapsFlushesAndInvalidatesAsNeeded) {
  VmaRig rig({.profile = fake::phone()});
  for (const auto& create : {of_type(0), of_type(0, dedicated), of_type(incoherent_type, mapped)}) {
    const Made made = rig.buffer(kib, create);
    const std::vector<std::byte> bytes = fake::repeat(0x01020304, 100);
    EXPECT_EQ(vmaCopyMemoryToAllocation(rig, bytes.data(), made.allocation, 924, 100), VK_SUCCESS);
    EXPECT_EQ(vmaCopyMemoryToAllocation(rig, bytes.data(), made.allocation, 0, 0), VK_SUCCESS);
    VkCommandBuffer cmd = rig.gpu.begin();
    rig.gpu.cmd_expect_bytes(cmd, {made.buffer, 924}, bytes);
    rig.gpu.cmd_write(cmd, {made.buffer, 60}, 8, 77);
    rig.run(cmd);
    uint32_t words[3] = {0, 0, 5};
    EXPECT_EQ(vmaCopyAllocationToMemory(rig, made.allocation, 60, words, 8), VK_SUCCESS);
    EXPECT_EQ(vmaCopyAllocationToMemory(rig, made.allocation, 0, words, 0), VK_SUCCESS);
    EXPECT_TRUE(words[0] == 77 && words[1] == 77 && words[2] == 5);
    EXPECT_EQ(rig.info(made.allocation).pMappedData, made.info.pMappedData);
  }
}

}  // namespace
}  // namespace pave::test
