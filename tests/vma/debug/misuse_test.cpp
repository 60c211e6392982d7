// What VMA leaves undefined is reported through VMA_ASSERT, and corrupts nothing.

#include <algorithm>
#include <cstring>

#include "vma/virtual_rig.h"

/// The call must assert.
#define PAVE_EXPECT_REPORTED(call)             \
  do {                                         \
    Assertions assertions;                     \
    static_cast<void>(call);                   \
    EXPECT_NE(assertions.take(), "") << #call; \
  } while (false)

/// And give an error code.
#define PAVE_EXPECT_REFUSED(call) PAVE_EXPECT_REPORTED(expect_error(call, #call))

namespace pave::test {
namespace {

void expect_error(VkResult result, const char* call) { EXPECT_LT(result, VK_SUCCESS) << call; }

/// Converts to any pointer, out of sight of the compiler's checks for null.
struct Null {
  template <class T>
  operator T*() const {
    T* volatile pointer = nullptr;
    return pointer;
  }
};
constexpr Null null;

/// Afterwards a bystander is intact, the allocator works, and its counts are right.
class Misuse : public testing::Test {
 protected:
  Misuse() { std::memset(bystander.info.pMappedData, 'b', kib); }

  void TearDown() override {
    const auto* bytes = static_cast<const char*>(bystander.info.pMappedData);
    ASSERT_EQ(rig.info(bystander.allocation).pMappedData, bytes);
    ASSERT_NE(rig.gpu.mapping(bystander.info.deviceMemory), nullptr);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(rig.buffer(kib, of_type(host_type)).result, VK_SUCCESS);
    EXPECT_EQ(std::count(bytes, bytes + kib, 'b'), 1024);
    EXPECT_EQ(vmaCheckCorruption(rig, UINT32_MAX), VK_SUCCESS);
    VmaTotalStatistics statistics{};
    vmaCalculateStatistics(rig, &statistics);
    EXPECT_EQ(statistics.total.statistics.allocationCount, rig.live().size());
    EXPECT_EQ(statistics.total.statistics.blockBytes, rig.gpu.allocated_bytes());
  }

  VmaRig rig{{.flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT}};
  const Made victim = rig.buffer(kib, of_type(host_type));
  const Made bystander = rig.buffer(kib, of_type(host_type, mapped));

  // Valid arguments, to go beside a wrong one.
  const VkBufferCreateInfo buffer = buffer_info(kib);
  const VkImageCreateInfo image = image_info(4, 4);
  const VkMemoryRequirements needs{kib, 1, UINT32_MAX};
  const VmaAllocationCreateInfo create{};
  Made out;
  void* data = nullptr;
  uint32_t type = 0;
};

TEST_F(Misuse, ANullAllocator) {
  VmaAllocatorInfo info{};
  VmaTotalStatistics statistics{};
  VmaBudget budgets[VK_MAX_MEMORY_HEAPS];
  const VmaPoolCreateInfo pool_info{};
  VmaPool pool = nullptr;
  char* json = nullptr;
  PAVE_EXPECT_REPORTED(vmaGetAllocatorInfo(null, &info));
  PAVE_EXPECT_REPORTED(vmaSetCurrentFrameIndex(null, 1));
  PAVE_EXPECT_REPORTED(vmaCalculateStatistics(null, &statistics));
  PAVE_EXPECT_REPORTED(vmaGetHeapBudgets(null, budgets));
  PAVE_EXPECT_REPORTED(vmaBuildStatsString(null, &json, VK_TRUE));
  PAVE_EXPECT_REPORTED(vmaFreeMemory(null, victim.allocation));
  PAVE_EXPECT_REPORTED(vmaDestroyBuffer(null, victim.buffer, victim.allocation));
  PAVE_EXPECT_REFUSED(vmaFindMemoryTypeIndex(null, 1, &create, &type));
  PAVE_EXPECT_REFUSED(vmaCreatePool(null, &pool_info, &pool));
  PAVE_EXPECT_REFUSED(vmaAllocateMemory(null, &needs, &create, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateBuffer(null, &buffer, &create, &out.buffer, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateImage(null, &image, &create, &out.image, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaMapMemory(null, victim.allocation, &data));
  PAVE_EXPECT_REFUSED(vmaCheckCorruption(null, 1));
}

TEST_F(Misuse, NullInputs) {
  VmaAllocator allocator = nullptr;
  const VmaAllocatorCreateInfo no_device{};
  VmaPool pool = nullptr;
  VmaStatistics statistics{};
  VmaDefragmentationContext context = nullptr;
  VmaDefragmentationPassMoveInfo pass{};
  PAVE_EXPECT_REFUSED(vmaCreateAllocator(null, &allocator));
  PAVE_EXPECT_REFUSED(vmaCreateAllocator(&no_device, &allocator));
  PAVE_EXPECT_REFUSED(vmaCreatePool(rig, null, &pool));
  PAVE_EXPECT_REFUSED(vmaFindMemoryTypeIndex(rig, 1, null, &type));
  PAVE_EXPECT_REFUSED(vmaFindMemoryTypeIndexForBufferInfo(rig, null, &create, &type));
  PAVE_EXPECT_REFUSED(vmaFindMemoryTypeIndexForImageInfo(rig, null, &create, &type));
  PAVE_EXPECT_REFUSED(vmaAllocateMemory(rig, null, &create, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaAllocateMemory(rig, &needs, null, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaAllocateMemoryForBuffer(rig, out.buffer, &create, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaAllocateMemoryForImage(rig, out.image, &create, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateBuffer(rig, null, &create, &out.buffer, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateBuffer(rig, &buffer, null, &out.buffer, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateImage(rig, null, &create, &out.image, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateAliasingBuffer(rig, null, &buffer, &out.buffer));
  PAVE_EXPECT_REFUSED(vmaCreateAliasingImage(rig, victim.allocation, null, &out.image));
  PAVE_EXPECT_REFUSED(vmaBindBufferMemory(rig, victim.allocation, out.buffer));
  PAVE_EXPECT_REFUSED(vmaBindImageMemory(rig, victim.allocation, out.image));
  PAVE_EXPECT_REFUSED(vmaMapMemory(rig, null, &data));
  PAVE_EXPECT_REPORTED(vmaFlushAllocation(rig, null, 0, 1));
  PAVE_EXPECT_REFUSED(vmaInvalidateAllocations(rig, 1, null, nullptr, nullptr));
  PAVE_EXPECT_REFUSED(vmaCopyMemoryToAllocation(rig, null, victim.allocation, 0, 1));
  PAVE_EXPECT_REFUSED(vmaCheckPoolCorruption(rig, null));
  PAVE_EXPECT_REFUSED(vmaBeginDefragmentation(rig, null, &context));
  PAVE_EXPECT_REFUSED(vmaBeginDefragmentationPass(rig, null, &pass));
  PAVE_EXPECT_REPORTED(vmaEndDefragmentation(rig, null, nullptr));
  PAVE_EXPECT_REPORTED(vmaUnmapMemory(rig, null));
  PAVE_EXPECT_REPORTED(vmaGetAllocationInfo(rig, null, &out.info));
  PAVE_EXPECT_REPORTED(vmaSetAllocationName(rig, null, "name"));
  PAVE_EXPECT_REPORTED(vmaSetAllocationUserData(rig, null, &out));
  PAVE_EXPECT_REPORTED(vmaFreeMemoryPages(rig, 1, null));
  PAVE_EXPECT_REPORTED(vmaSetPoolName(rig, null, "name"));
  PAVE_EXPECT_REPORTED(vmaGetPoolStatistics(rig, null, &statistics));
}

TEST_F(Misuse, NullOutputs) {
  const VmaPoolCreateInfo pool_info{};
  const VmaDefragmentationInfo defragment{};
  VmaPool pool = rig.pool({});
  PAVE_EXPECT_REFUSED(vmaCreatePool(rig, &pool_info, null));
  PAVE_EXPECT_REFUSED(vmaFindMemoryTypeIndex(rig, 1, &create, null));
  PAVE_EXPECT_REFUSED(vmaAllocateMemory(rig, &needs, &create, null, nullptr));
  PAVE_EXPECT_REFUSED(vmaAllocateMemoryPages(rig, &needs, &create, 2, null, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateBuffer(rig, &buffer, &create, null, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateBuffer(rig, &buffer, &create, &out.buffer, null, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateImage(rig, &image, &create, null, &out.allocation, nullptr));
  PAVE_EXPECT_REFUSED(vmaCreateAliasingBuffer(rig, victim.allocation, &buffer, null));
  PAVE_EXPECT_REFUSED(vmaMapMemory(rig, victim.allocation, null));
  PAVE_EXPECT_REFUSED(vmaCopyAllocationToMemory(rig, victim.allocation, 0, null, 1));
  PAVE_EXPECT_REFUSED(vmaBeginDefragmentation(rig, &defragment, null));
  PAVE_EXPECT_REPORTED(vmaGetAllocatorInfo(rig, null));
  PAVE_EXPECT_REPORTED(vmaGetPhysicalDeviceProperties(rig, null));
  PAVE_EXPECT_REPORTED(vmaGetMemoryProperties(rig, null));
  PAVE_EXPECT_REPORTED(vmaGetMemoryTypeProperties(rig, 0, null));
  PAVE_EXPECT_REPORTED(vmaCalculateStatistics(rig, null));
  PAVE_EXPECT_REPORTED(vmaGetHeapBudgets(rig, null));
  PAVE_EXPECT_REPORTED(vmaBuildStatsString(rig, null, VK_FALSE));
  PAVE_EXPECT_REPORTED(vmaGetAllocationInfo(rig, victim.allocation, null));
  PAVE_EXPECT_REPORTED(vmaGetAllocationInfo2(rig, victim.allocation, null));
  PAVE_EXPECT_REPORTED(vmaGetAllocationMemoryProperties(rig, victim.allocation, null));
  PAVE_EXPECT_REPORTED(vmaGetPoolName(rig, pool, null));
  PAVE_EXPECT_REPORTED(vmaCalculatePoolStatistics(rig, pool, null));
}

TEST_F(Misuse, FreeingTwiceOrUsingWhatIsFreed) {
  for (const auto& from :
       {of_type(host_type), of_type(host_type, dedicated), in_pool(rig.pool({.memoryTypeIndex = host_type})),
        in_pool(rig.pool({.memoryTypeIndex = host_type, .flags = linear}))}) {
    const Made made = rig.memory(kib, from);
    rig.destroy(made);
    PAVE_EXPECT_REPORTED(vmaFreeMemory(rig, made.allocation));
    PAVE_EXPECT_REPORTED(vmaFreeMemoryPages(rig, 1, &made.allocation));
    PAVE_EXPECT_REPORTED(vmaSetAllocationName(rig, made.allocation, "late"));
    PAVE_EXPECT_REFUSED(vmaMapMemory(rig, made.allocation, &data));
    PAVE_EXPECT_REFUSED(vmaCreateAliasingBuffer(rig, made.allocation, &buffer, &out.buffer));
    EXPECT_NE(rig.memory(kib, from).place(), rig.memory(kib, from).place());
  }
}

TEST_F(Misuse, FreeingThroughAnotherAllocator) {
  VmaRig other;
  PAVE_EXPECT_REPORTED(vmaFreeMemory(other, victim.allocation));
  expect_books_balance(other);
}

TEST_F(Misuse, UnmappingWhatIsNotMapped) {
  PAVE_EXPECT_REPORTED(vmaUnmapMemory(rig, victim.allocation));
  PAVE_EXPECT_REPORTED(vmaUnmapMemory(rig, bystander.allocation));
  PAVE_EXPECT_REPORTED(vmaUnmapMemory(rig, rig.buffer(kib, of_type(host_type, dedicated)).allocation));
  ASSERT_EQ(vmaMapMemory(rig, victim.allocation, &data), VK_SUCCESS);
  vmaUnmapMemory(rig, victim.allocation);
  EXPECT_EQ(rig.info(victim.allocation).pMappedData, nullptr);
}

TEST_F(Misuse, FreeingWhatIsStillMapped) {
  ASSERT_EQ(vmaMapMemory(rig, victim.allocation, &data), VK_SUCCESS);
  PAVE_EXPECT_REPORTED(rig.destroy(victim));
  EXPECT_EQ(rig.buffer(kib, of_type(host_type)).info.pMappedData, nullptr);
}

TEST_F(Misuse, MappingWhatMayNotBeMapped) {
  VmaAllocation hidden = rig.buffer(kib, of_type(device_type)).allocation;
  // These are documented to fail, so they need no assertion. They must not reach the driver.
  EXPECT_LT(vmaMapMemory(rig, hidden, &data), VK_SUCCESS);
  EXPECT_LT(vmaCopyMemoryToAllocation(rig, &type, hidden, 0, sizeof type), VK_SUCCESS);
  EXPECT_LT(vmaCopyAllocationToMemory(rig, hidden, 0, &type, sizeof type), VK_SUCCESS);

  VmaAllocation undeclared =
      rig.buffer(kib, {.usage = VMA_MEMORY_USAGE_AUTO, .requiredFlags = visible}).allocation;
  PAVE_EXPECT_REPORTED(out.result = vmaMapMemory(rig, undeclared, &data));
  if (out.result == VK_SUCCESS) vmaUnmapMemory(rig, undeclared);
}

TEST_F(Misuse, RangesPastTheAllocation) {
  VmaRig phone({.profile = fake::phone()});
  VmaAllocation allocation = phone.buffer(kib, of_type(incoherent_type, mapped)).allocation;
  const uint64_t flushes = phone.gpu.calls("vkFlushMappedMemoryRanges");
  std::vector<char> bytes(4 * kib, 'x');
  for (const auto& range :
       {std::pair<VkDeviceSize, VkDeviceSize>{0, 4 * kib}, {kib - 1, 2}, {2 * kib, 1}, {UINT64_MAX - 1, 4}}) {
    const VkDeviceSize offset = range.first;
    const VkDeviceSize size = range.second;
    PAVE_EXPECT_REPORTED(vmaFlushAllocation(phone, allocation, offset, size));
    PAVE_EXPECT_REPORTED(vmaInvalidateAllocation(phone, allocation, offset, size));
    PAVE_EXPECT_REPORTED(vmaFlushAllocations(phone, 1, &allocation, &offset, &size));
    PAVE_EXPECT_REFUSED(vmaCopyMemoryToAllocation(rig, bytes.data(), victim.allocation, offset, size));
    PAVE_EXPECT_REFUSED(vmaCopyAllocationToMemory(rig, victim.allocation, offset, bytes.data(), size));
    // Flushing the part that is inside would do no harm.
    if (phone.gpu.calls("vkFlushMappedMemoryRanges") == flushes) continue;
    for (const fake::MappedRange& flushed : phone.gpu.last_flush())
      EXPECT_LE(flushed.offset + flushed.size, phone.info(allocation).offset + kib);
  }
}

TEST_F(Misuse, BindingPastTheAllocation) {
  VmaAllocation memory = rig.memory(4 * kib, {}, kib).allocation;
  const VkBufferCreateInfo large = buffer_info(8 * kib);
  PAVE_EXPECT_REFUSED(vmaCreateAliasingBuffer(rig, memory, &large, &out.buffer));
  PAVE_EXPECT_REFUSED(vmaCreateAliasingBuffer2(rig, memory, 4 * kib, &buffer, &out.buffer));
  PAVE_EXPECT_REFUSED(vmaCreateAliasingImage2(rig, memory, 4 * kib, &image, &out.image));
  VkBuffer unbound = rig.unbound(buffer);
  PAVE_EXPECT_REFUSED(vmaBindBufferMemory2(rig, memory, 4 * kib, unbound, nullptr));
  vmaDestroyBuffer(rig, unbound, nullptr);
}

TEST_F(Misuse, ContradictoryFlags) {
  PAVE_EXPECT_REFUSED(rig.buffer(kib, automatic(dedicated | never_allocate)).result);
  PAVE_EXPECT_REFUSED(rig.memory(kib, automatic()).result);
  PAVE_EXPECT_REPORTED(rig.buffer(kib, automatic(sequential | random_access)));
  PAVE_EXPECT_REPORTED(rig.buffer(kib, automatic(or_transfer)));
  PAVE_EXPECT_REPORTED(rig.buffer(kib, automatic(mapped)));
  PAVE_EXPECT_REPORTED(rig.buffer(kib, automatic(upper)));
  PAVE_EXPECT_REPORTED(rig.buffer(kib, {.usage = static_cast<VmaMemoryUsage>(77)}));
}

TEST_F(Misuse, NumbersOutOfRange) {
  VkMemoryPropertyFlags flags = 0;
  VmaPool pool = nullptr;
  const VmaPoolCreateInfo odd{.minAllocationAlignment = 24};
  PAVE_EXPECT_REPORTED(vmaGetMemoryTypeProperties(rig, 1000, &flags));
  PAVE_EXPECT_REPORTED(rig.buffer(kib, {.flags = dedicated, .priority = 2}));
  PAVE_EXPECT_REPORTED(rig.aligned_buffer(buffer, create, 24));
  PAVE_EXPECT_REPORTED(vmaCreatePool(rig, &odd, &pool));
  vmaDestroyPool(rig, pool);
}

TEST_F(Misuse, APoolOfATypeThatTheResourceCannotUse) {
  VmaSetup setup;
  setup.profile.image_type_bits = 1U << device_type;
  VmaRig picky(setup);
  PAVE_EXPECT_REFUSED(picky.image(image, in_pool(picky.pool({.memoryTypeIndex = host_type}))).result);
}

TEST_F(Misuse, AnotherAllocatorsPool) {
  VmaRig other;
  VmaPool pool = other.pool({});
  other.buffer(kib, in_pool(pool));
  PAVE_EXPECT_REFUSED(rig.buffer(kib, in_pool(pool)).result);
  EXPECT_EQ(other.statistics(pool).allocationCount, 1U);
}

TEST_F(Misuse, DestroyingAPoolThatIsBeingDefragmented) {
  const VmaDefragmentationInfo info{.pool = rig.pool({})};
  VmaDefragmentationContext context = nullptr;
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  PAVE_EXPECT_REPORTED(vmaDestroyPool(rig, info.pool));
  VmaDefragmentationPassMoveInfo pass{};
  EXPECT_EQ(vmaBeginDefragmentationPass(rig, context, &pass), VK_SUCCESS);
  vmaEndDefragmentation(rig, context, nullptr);
}

TEST_F(Misuse, MappingTooOften) {
  for (int i = 0; i < 255; ++i) ASSERT_EQ(vmaMapMemory(rig, victim.allocation, &data), VK_SUCCESS);
  void* again = nullptr;
  PAVE_EXPECT_REPORTED(vmaMapMemory(rig, victim.allocation, &again));
  EXPECT_EQ(again, data);
  for (int i = 0; i < 255; ++i) vmaUnmapMemory(rig, victim.allocation);
}

TEST_F(Misuse, DestroyingAPoolThatIsInUse) {
  for (const VmaAllocationCreateFlags flags : {mapped, mapped | dedicated}) {
    const Assertions later;  // Whether the pool or its allocation outlives the mistake is left open.
    VmaRig other;
    VmaPool pool = other.pool({.memoryTypeIndex = host_type});
    const Made made = other.memory(kib, in_pool(pool, flags));
    PAVE_EXPECT_REPORTED(other.destroy(pool));
    const Made next = other.memory(kib, of_type(host_type, mapped));
    other.destroy(made);
    EXPECT_EQ(other.info(next.allocation).pMappedData,
              other.gpu.mapping(next.info.deviceMemory) + next.info.offset);
  }
}

TEST_F(Misuse, DefragmentingOutOfTurn) {
  const VmaDefragmentationInfo info{.pool = rig.pool({.blockSize = 8 * kib})};
  std::vector<Made> made(40);
  for (Made& one : made) one = rig.memory(kib, in_pool(info.pool));
  for (size_t i = 0; i < made.size(); i += 2) rig.destroy(made[i]);
  VmaDefragmentationContext context = nullptr;
  ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
  VmaDefragmentationPassMoveInfo pass{};
  ASSERT_EQ(vmaBeginDefragmentationPass(rig, context, &pass), VK_INCOMPLETE);
  VmaDefragmentationPassMoveInfo second{};
  PAVE_EXPECT_REPORTED(vmaBeginDefragmentationPass(rig, context, &second));
  VmaAllocation source = pass.pMoves[0].srcAllocation;
  PAVE_EXPECT_REPORTED(vmaFreeMemory(rig, source));
  PAVE_EXPECT_REPORTED(vmaFreeMemory(rig, pass.pMoves[0].dstTmpAllocation));
  PAVE_EXPECT_REPORTED(vmaEndDefragmentation(rig, context, nullptr));
  // The early free may be dropped, or put off until the pass is over.
  if (rig.statistics(info.pool).allocationCount == 19) rig.forget(source);
}

TEST_F(Misuse, OfVirtualBlocks) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    VirtualRig block(1000, algorithm);
    const Span spans[] = {block.take(100), block.take(100), block.take(100)};
    vmaVirtualFree(block, spans[1].allocation);
    PAVE_EXPECT_REPORTED(vmaVirtualFree(block, spans[1].allocation));
    PAVE_EXPECT_REPORTED(block.info(spans[1]));
    PAVE_EXPECT_REPORTED(block.info({}));
    PAVE_EXPECT_REPORTED(vmaSetVirtualAllocationUserData(block, spans[1].allocation, &block));
    PAVE_EXPECT_REFUSED(block.take(0).result);
    if (algorithm == 0) PAVE_EXPECT_REFUSED(block.take(1, 0, upper).result);
    Span span;
    const VmaVirtualAllocationCreateInfo one{.size = 1};
    PAVE_EXPECT_REFUSED(vmaVirtualAllocate(null, &one, &span.allocation, nullptr));
    PAVE_EXPECT_REFUSED(vmaVirtualAllocate(block, null, &span.allocation, nullptr));
    PAVE_EXPECT_REFUSED(vmaVirtualAllocate(block, &one, null, nullptr));
    PAVE_EXPECT_REPORTED(vmaVirtualFree(null, spans[0].allocation));
    PAVE_EXPECT_REPORTED(vmaClearVirtualBlock(null));
    PAVE_EXPECT_REPORTED(vmaIsVirtualBlockEmpty(null));
    PAVE_EXPECT_REPORTED(vmaGetVirtualBlockStatistics(block, null));
    PAVE_EXPECT_REPORTED(vmaCalculateVirtualBlockStatistics(block, null));
    PAVE_EXPECT_REPORTED(vmaBuildVirtualBlockStatsString(block, null, VK_TRUE));
    block.expect_holds({{0, 100}, {200, 100}});

    vmaClearVirtualBlock(block);
    PAVE_EXPECT_REPORTED(vmaVirtualFree(block, spans[2].allocation));
    block.expect_holds({});
  }
}

TEST_F(Misuse, OfAVirtualBlockOfManyRanges) {
  constexpr VkDeviceSize count = 1000;
  VirtualRig block(count);
  std::vector<Span> spans(count);
  for (Span& span : spans) span = block.take(1);
  std::ranges::sort(spans, {}, &Span::offset);
  Ranges rest;
  for (const Span& span : spans) rest.insert(rest.end(), {span.offset, 1});
  rest.erase(rest.begin());

  for (int round = 0; round < 2; ++round) {
    vmaVirtualFree(block, spans[0].allocation);
    PAVE_EXPECT_REPORTED(vmaVirtualFree(block, spans[0].allocation));
    block.expect_holds(rest);
    spans[0] = block.take(1);
    EXPECT_EQ(spans[0].offset, 0U);
  }
  vmaVirtualFree(block, spans[0].allocation);
  vmaClearVirtualBlock(block);
  EXPECT_EQ(block.take(count).result, VK_SUCCESS);
}

TEST_F(Misuse, AVirtualAlignmentThatIsAStrideIsMetOrReported) {
  for (const VmaVirtualBlockCreateFlags algorithm : {0U, linear_block}) {
    VirtualRig block(1000, algorithm);
    for (const VkDeviceSize stride : {12U, 20U, 36U}) {
      block.take(1);
      Assertions assertions;
      const Span span = block.take(stride, stride);
      EXPECT_TRUE(span.result == VK_SUCCESS ? span.offset % stride == 0 : !assertions.take().empty());
    }
  }
}

TEST_F(Misuse, AVirtualBlockOfNoSizeOrDestroyedInUse) {
  VulkanHost host;
  VmaVirtualBlockCreateInfo info{.pAllocationCallbacks = &host.callbacks};
  VmaVirtualBlock block = nullptr;
  PAVE_EXPECT_REFUSED(vmaCreateVirtualBlock(null, &block));
  PAVE_EXPECT_REFUSED(vmaCreateVirtualBlock(&info, &block));
  info.size = 100;
  ASSERT_EQ(vmaCreateVirtualBlock(&info, &block), VK_SUCCESS);
  const VmaVirtualAllocationCreateInfo one{.size = 1};
  Span span;
  ASSERT_EQ(vmaVirtualAllocate(block, &one, &span.allocation, nullptr), VK_SUCCESS);
  PAVE_EXPECT_REPORTED(vmaDestroyVirtualBlock(block));
}

}  // namespace
}  // namespace pave::test
