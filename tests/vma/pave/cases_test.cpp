// Inputs that broke other allocators, as far as VMA's interface can state them.

#include <chrono>
#include <cstring>
#include <future>
#include <random>
#include <thread>

#include "vma/virtual_rig.h"

namespace pave::test {
namespace {

/// The least of several tries, which leaves out what else the machine was doing.
double seconds_for(const std::function<void()>& work) {
  double least = 1e9;
  for (int i = 0; i < 9; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

TEST(KnownCase, AFreedRangeIsNotReusedForALargerOne) {
  VirtualRig block(50'331'648);
  const Span first = block.take(576, 2);
  const Span second = block.take(648, 2);
  vmaVirtualFree(block, first.allocation);
  const Span third = block.take(720, 2);
  block.expect_holds({{second.offset, 648}, {third.offset, 720}});
  vmaVirtualFree(block, second.allocation);
  vmaVirtualFree(block, third.allocation);
  block.expect_holds({});
}

TEST(KnownCase, WhatFitsIsNeverRefused) {
  for (const VmaVirtualAllocationCreateFlags flags : {0U, 1U << 16, 1U << 17, 1U << 18}) {
    EXPECT_EQ(VirtualRig(699'050).take(664'908, 0, flags).result, VK_SUCCESS);
    EXPECT_EQ(VirtualRig(513).take(513, 0, flags).result, VK_SUCCESS);
    VirtualRig block(324);
    EXPECT_EQ(block.take(255, 0, flags).result, VK_SUCCESS);
    EXPECT_EQ(block.take(67, 0, flags).result, VK_SUCCESS);
  }
}

TEST(KnownCase, ARefusalDoesNotVisitEveryHole) {
  const auto seconds_among = [](size_t count) {
    VirtualRig block(count * 256);
    std::vector<Span> spans(count);
    for (Span& span : spans) span = block.take(256);
    for (size_t i = 0; i < count; i += 2) vmaVirtualFree(block, spans[i].allocation);
    return seconds_for([&] {
      for (int i = 0; i < 20; ++i) EXPECT_EQ(block.take(4096).result, out_of_memory);
    });
  };
  EXPECT_LT(seconds_among(100'000), 20 * seconds_among(100));
}

TEST(KnownCase, AlignmentPaddingDoesNotSlowLaterAllocations) {
  VirtualRig block(gib);
  const auto take_some = [&] {
    for (int i = 0; i < 10; ++i) EXPECT_EQ(block.take(64, 256).result, VK_SUCCESS);
  };
  const double first = seconds_for(take_some);
  for (int i = 0; i < 3000; ++i) take_some();
  EXPECT_LT(seconds_for(take_some), 20 * first);
}

TEST(KnownCase, ARingStaysUsableAfterRefusingTooMuch) {
  VmaRig rig;
  VmaPool ring = rig.pool({.flags = linear, .blockSize = 8 * mib, .maxBlockCount = 1});
  EXPECT_EQ(rig.buffer(10'000'000, in_pool(ring)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(80'000'000, in_pool(ring)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(8 * mib, in_pool(ring)).result, VK_SUCCESS);
}

TEST(KnownCase, AnEmptiedRingStartsOver) {
  VmaRig rig;
  VmaPool ring = rig.pool({.flags = linear, .blockSize = 3 * mib / 2, .maxBlockCount = 1});
  rig.destroy(rig.buffer(mib, in_pool(ring)));
  EXPECT_EQ(rig.buffer(mib, in_pool(ring)).result, VK_SUCCESS);
}

TEST(KnownCase, TheDriversSizeIsUsedAndFillsAHoleExactly) {
  VmaRig rig;
  VmaPool pool = rig.pool({.blockSize = 63'797'504 + 256, .maxBlockCount = 1});
  const Made first = rig.buffer(63'797'448, in_pool(pool));
  EXPECT_EQ(first.info.size, 63'797'504U);
  EXPECT_EQ(rig.buffer(256, in_pool(pool)).result, VK_SUCCESS);
  rig.destroy(first);
  EXPECT_EQ(rig.buffer(63'797'448, in_pool(pool)).result, VK_SUCCESS);
  expect_books_balance(rig);
}

TEST(KnownCase, AnImageAndABufferShareNoPage) {
  VmaRig rig;
  for (const auto& create : {automatic(), in_pool(rig.pool({.blockSize = mib}))}) {
    const VmaAllocationInfo image = rig.image(image_info(16, 24), create).info;
    const VmaAllocationInfo buffer = rig.buffer(256, create).info;
    EXPECT_TRUE(image.deviceMemory != buffer.deviceMemory ||
                buffer.offset / kib > (image.offset + 1535) / kib ||
                buffer.offset / kib < image.offset / kib);
  }
}

TEST(KnownCase, ASmallHeapSpillsInBlocksAndStaysInBudget) {
  VmaRig rig({.profile = fake::reported_profile("nvidia-turing-smallbar-win").value_or(fake::discrete()),
              .options = {},
              .flags = VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT});
  const VkBufferCreateInfo info = buffer_info(4 * kib, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT);
  VmaAllocationCreateInfo create = automatic(sequential | within_budget);
  uint32_t type = 0;
  ASSERT_EQ(vmaFindMemoryTypeIndexForBufferInfo(rig, &info, &create, &type), VK_SUCCESS);
  const uint32_t heap = rig.gpu.profile().memory.memoryTypes[type].heapIndex;
  rig.gpu.set_budget(heap, 150 * mib);
  vmaSetCurrentFrameIndex(rig, 1);
  std::vector<Made> made(100'000);
  for (Made& one : made) {
    one.result = vmaCreateBuffer(rig, &info, &create, &one.buffer, &one.allocation, nullptr);
    if (one.result != VK_SUCCESS || HasFailure()) break;
  }
  EXPECT_NE(made.back().allocation, nullptr);
  EXPECT_LE(rig.gpu.allocated_bytes(heap), 150 * mib);
  EXPECT_LT(rig.gpu.live_memory_count(), 100U);
  for (const Made& one : made) vmaDestroyBuffer(rig, one.buffer, one.allocation);
}

TEST(KnownCase, ASmallProgramHoldsNoMoreThanVmasFirstBlock) {
  VmaRig rig({.options = {}});
  for (const VkDeviceSize size : {kib, 3 * mib, 9 * mib}) rig.memory(size, of_type(device_type));
  EXPECT_LT(rig.budget(0).statistics.blockBytes, 32 * mib);
  rig.memory(15 * mib, of_type(host_type));
  EXPECT_EQ(rig.budget(1).statistics.blockBytes, 32 * mib);
}

TEST(KnownCase, ReadbackWorksWithoutCachedMemory) {
  fake::Profile uncached = fake::phone();
  uncached.memory.memoryTypeCount = 1;
  VmaRig rig({.profile = fake::reported_profile("broadcom-v3d-pi4").value_or(uncached)});
  EXPECT_EQ(rig.buffer(kib, automatic(random_access), VK_BUFFER_USAGE_TRANSFER_DST_BIT).result, VK_SUCCESS);
  EXPECT_EQ(rig.buffer(kib, {.usage = VMA_MEMORY_USAGE_GPU_TO_CPU}).result, VK_SUCCESS);
}

TEST(KnownCase, AHeapThatIsTooSmallIsSkippedWithoutACall) {
  VmaRig rig;
  EXPECT_EQ(rig.buffer(512 * mib, automatic(sequential)).info.memoryType, host_type);
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 1U);
}

TEST(KnownCase, APreferenceForDedicatedMemoryYieldsToTheAllocationCount) {
  VmaSetup setup;
  setup.profile.prefers_dedicated = true;
  VmaRig rig(setup);
  for (int i = 0; i < 4097; ++i) ASSERT_EQ(rig.buffer(kib).result, VK_SUCCESS) << i;
}

TEST(KnownCase, RequiredDedicatedMemoryStopsAtTheAllocationCount) {
  VmaSetup setup;
  setup.profile.requires_dedicated = true;
  VmaRig rig(setup);
  for (int i = 0; i < 4096; ++i) ASSERT_EQ(rig.buffer(kib).result, VK_SUCCESS) << i;
  EXPECT_LT(rig.buffer(kib).result, VK_SUCCESS);
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 4096U);
}

TEST(KnownCase, ARefusedFirstBlockMovesToHostMemory) {
  VmaRig rig;
  rig.gpu.refuse_heap(2, true);
  EXPECT_EQ(rig.buffer(4 * mib, automatic(sequential | mapped)).info.memoryType, host_type);
}

TEST(KnownCase, AFlushEndsWithItsMemory) {
  VmaRig rig({.profile = fake::phone()});
  VmaPool pool = rig.pool({.memoryTypeIndex = incoherent_type, .blockSize = 39'824});
  for (const auto& create : {of_type(incoherent_type, mapped | dedicated), in_pool(pool, mapped)}) {
    const Made made = rig.buffer(39'816, create);
    ASSERT_EQ(made.result, VK_SUCCESS);
    EXPECT_EQ(vmaFlushAllocation(rig, made.allocation, 0, 39'816), VK_SUCCESS);
    EXPECT_EQ(rig.gpu.last_flush(), (std::vector<fake::MappedRange>{{made.info.deviceMemory, 0, 39'824}}));
  }
}

TEST(KnownCase, TheCallersAlignmentHoldsOnEveryPath) {
  VmaSetup setup;
  setup.profile.buffer_alignment = 64;
  VmaRig rig(setup);
  VmaPool stacks = rig.pool({.flags = linear, .blockSize = mib, .maxBlockCount = 1});
  for (const auto& create :
       {automatic(), automatic(dedicated), automatic(VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT),
        in_pool(rig.pool({})), in_pool(stacks), in_pool(stacks, upper)}) {
    for (int i = 0; i < 4; ++i) {
      rig.buffer(64, create);
      // One that was freed a moment ago must not be handed out again regardless.
      rig.destroy(rig.buffer(64, create));
      const Made made = rig.aligned_buffer(buffer_info(64), create, 128);
      ASSERT_EQ(made.result, VK_SUCCESS);
      EXPECT_EQ(made.info.offset % 128, 0U);
    }
  }
}

TEST(KnownCase, TwoThreadsMapAndWriteAtOnce) {
  VmaRig rig({.options = {}});
  const auto work = [&](int value) {
    const VkBufferCreateInfo info = buffer_info(4 * kib);
    const VmaAllocationCreateInfo create = automatic(random_access);
    const std::vector<char> bytes(4 * kib, static_cast<char>(value));
    for (int i = 0; i < 20'000; ++i) {
      Made made;
      void* data = nullptr;
      ASSERT_EQ(vmaCreateBuffer(rig, &info, &create, &made.buffer, &made.allocation, nullptr), VK_SUCCESS);
      ASSERT_EQ(vmaMapMemory(rig, made.allocation, &data), VK_SUCCESS);
      std::memcpy(data, bytes.data(), bytes.size());
      ASSERT_NE(rig.gpu.mapping(rig.info(made.allocation).deviceMemory), nullptr);
      ASSERT_EQ(std::memcmp(data, bytes.data(), bytes.size()), 0);
      vmaUnmapMemory(rig, made.allocation);
      vmaDestroyBuffer(rig, made.buffer, made.allocation);
    }
  };
  std::thread other(work, 1);
  work(2);
  other.join();
}

TEST(KnownCase, ASlowDriverCallHoldsUpNobodyElse) {
  for (const bool is_in_pool : {false, true}) {
    VmaRig rig({.adjust = [](auto& create, auto&) { create.preferredLargeHeapBlockSize = 8 * mib; }});
    const VmaAllocationCreateInfo create =
        is_in_pool ? in_pool(rig.pool({.blockSize = 3 * mib})) : of_type(device_type);
    rig.memory(256, create);
    const VkMemoryRequirements small{256, 1, UINT32_MAX};
    Made made;
    std::future<VkResult> other;
    rig.gpu.set_hook([&](std::string_view name) {
      if (name != "vkAllocateMemory" || other.valid()) return;
      other = std::async(std::launch::async,
                         [&] { return vmaAllocateMemory(rig, &small, &create, &made.allocation, nullptr); });
      EXPECT_EQ(other.wait_for(std::chrono::seconds(5)), std::future_status::ready);
    });
    while (!other.valid()) ASSERT_EQ(rig.memory(3 * mib, create).result, VK_SUCCESS);
    EXPECT_EQ(other.get(), VK_SUCCESS);
    rig.keep(made);
  }
}

TEST(KnownCase, DefragmentingKeepsBlocksThatJustHoldWhatIsLeft) {
  constexpr VkDeviceSize size = 128 * kib;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    VmaRig rig({.options = {}});
    std::mt19937_64 random(seed);
    std::vector<Made> all(2000);
    for (Made& made : all) made = rig.memory(size, of_type(device_type));
    for (const Made& made : all) {
      if (random() % 20 != 0) rig.destroy(made);
    }
    const VmaDefragmentationInfo info{};
    VmaDefragmentationContext context = nullptr;
    ASSERT_EQ(vmaBeginDefragmentation(rig, &info, &context), VK_SUCCESS);
    VmaDefragmentationPassMoveInfo pass{};
    while (vmaBeginDefragmentationPass(rig, context, &pass) == VK_INCOMPLETE)
      vmaEndDefragmentationPass(rig, context, &pass);
    vmaEndDefragmentation(rig, context, nullptr);
    EXPECT_LT(rig.gpu.allocated_bytes(), rig.live().size() * size + 4 * mib) << "seed " << seed;
  }
}

TEST(KnownCase, NoEdgeThrashesInASmallHeap) {
  VmaSetup setup{.options = {}};
  setup.profile.memory.memoryHeaps[0].size = 1024 * mib;
  VmaRig rig(setup);
  for (int i = 0; i < 1000; ++i) {
    const Made made = rig.memory(256 * kib, of_type(device_type));
    const size_t blocks = rig.gpu.live_memory_count();
    rig.destroy(made);
    ASSERT_EQ(rig.gpu.live_memory_count(), blocks) << "beside " << i;
    rig.memory(256 * kib, of_type(device_type));
  }
}

}  // namespace
}  // namespace pave::test
