// Usages, flags, and the ways to allocate and bind.

#include <array>

#include "vma/books.h"

namespace pave::test {
namespace {

TEST(Usage, PicksTheDocumentedKindOfMemory) {
  VmaRig rig;
  const auto flags = [&](VmaMemoryUsage usage, VmaAllocationCreateFlags access = 0,
                         VkBufferUsageFlags use = storage) {
    const Made made = rig.buffer(kib, {.flags = access, .usage = usage}, use);
    EXPECT_EQ(made.result, VK_SUCCESS);
    VkMemoryPropertyFlags found = 0;
    vmaGetAllocationMemoryProperties(rig, made.allocation, &found);
    EXPECT_EQ(found, rig.flags_of(made.info.memoryType));
    return found;
  };
  constexpr VkMemoryPropertyFlags host = visible | coherent;
  EXPECT_TRUE(flags(VMA_MEMORY_USAGE_GPU_ONLY) & local);
  EXPECT_EQ(flags(VMA_MEMORY_USAGE_CPU_ONLY) & host, host);
  EXPECT_EQ(flags(VMA_MEMORY_USAGE_CPU_TO_GPU), local | host);
  EXPECT_EQ(flags(VMA_MEMORY_USAGE_GPU_TO_CPU), host | cached);
  EXPECT_FALSE(flags(VMA_MEMORY_USAGE_CPU_COPY) & local);
  EXPECT_TRUE(flags(VMA_MEMORY_USAGE_AUTO) & local);
  EXPECT_TRUE(flags(VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE, sequential, transfers) & local);
  EXPECT_FALSE(flags(VMA_MEMORY_USAGE_AUTO_PREFER_HOST) & local);
  EXPECT_EQ(flags(VMA_MEMORY_USAGE_AUTO, sequential, VK_BUFFER_USAGE_TRANSFER_SRC_BIT), host);
  EXPECT_EQ(flags(VMA_MEMORY_USAGE_AUTO, random_access), host | cached);
  EXPECT_EQ(flags(VMA_MEMORY_USAGE_AUTO, sequential | or_transfer), local | host);
}

TEST(Usage, TransferInsteadTakesDeviceMemoryThatCannotBeMapped) {
  VmaSetup setup;
  setup.profile.buffer_type_bits = ~(1U << bar_type);
  VmaRig rig(setup);
  const Made made = rig.buffer(kib, automatic(sequential | or_transfer | mapped));
  EXPECT_EQ(made.info.memoryType, device_type);
  EXPECT_EQ(made.info.pMappedData, nullptr);
  EXPECT_EQ(rig.buffer(kib, automatic(sequential)).info.memoryType, host_type);
}

TEST(Usage, LazyMemoryIsDedicatedOrRefused) {
  const VmaAllocationCreateInfo create{.usage = VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED};
  VmaRig phone({.profile = fake::phone()});
  const Made made = phone.image(image_info(8, 8, transient), create);
  ASSERT_EQ(made.result, VK_SUCCESS);
  EXPECT_TRUE(phone.flags_of(made.info.memoryType) & lazy);
  EXPECT_TRUE(phone.info2(made.allocation).dedicatedMemory);
  EXPECT_EQ(VmaRig().image(image_info(8, 8, transient), create).result, not_present);
}

TEST(Usage, FindingATypeHonoursBitsThenRequiredThenPreferredFlags) {
  VmaRig rig;
  const auto find = [&](uint32_t bits, const VmaAllocationCreateInfo& create) {
    uint32_t type = 0;
    const VkResult result = vmaFindMemoryTypeIndex(rig, bits, &create, &type);
    return result == VK_SUCCESS ? int64_t{type} : int64_t{result};
  };
  EXPECT_EQ(find(1U << bar_type, {}), bar_type);
  EXPECT_EQ(find(UINT32_MAX, of_type(cached_type)), cached_type);
  EXPECT_EQ(find(UINT32_MAX, {.requiredFlags = visible, .preferredFlags = local}), bar_type);
  EXPECT_EQ(find(UINT32_MAX, {.preferredFlags = visible | cached | lazy}), cached_type);
  EXPECT_EQ(find(1U << device_type, {.preferredFlags = visible}), device_type);
  EXPECT_EQ(find(1U << device_type, {.requiredFlags = visible}), not_present);
  EXPECT_EQ(find(1U << device_type, of_type(host_type)), not_present);
  EXPECT_EQ(find(0, {}), not_present);
}

TEST(Usage, FindingATypeForAResourceLeavesNothingBehind) {
  for (const uint32_t version : {VK_API_VERSION_1_0, VK_API_VERSION_1_3}) {
    VmaSetup setup{.options = {.api_version = version}};
    setup.profile.buffer_type_bits = 1U << cached_type;
    setup.profile.image_type_bits = 1U << bar_type;
    VmaRig rig(setup);
    const VkBufferCreateInfo buffer = buffer_info(kib);
    const VkImageCreateInfo image = image_info(4, 4);
    const VmaAllocationCreateInfo create = automatic();
    uint32_t type = 0;
    EXPECT_EQ(vmaFindMemoryTypeIndexForBufferInfo(rig, &buffer, &create, &type), VK_SUCCESS);
    EXPECT_EQ(type, cached_type);
    EXPECT_EQ(vmaFindMemoryTypeIndexForImageInfo(rig, &image, &create, &type), VK_SUCCESS);
    EXPECT_EQ(type, bar_type);
    EXPECT_EQ(rig.gpu.live_buffer_count() + rig.gpu.live_image_count() + rig.gpu.live_memory_count(), 0U);
  }
}

TEST(Allocation, SmallOnesShareMemory) {
  VmaRig rig;
  for (int i = 0; i < 500; ++i) EXPECT_FALSE(rig.info2(rig.buffer(kib).allocation).dedicatedMemory);
  EXPECT_LE(rig.gpu.live_memory_count(), 2U);
  expect_books_balance(rig);
}

TEST(Allocation, InfoIsOptional) {
  VmaRig rig;
  const VkBufferCreateInfo buffer = buffer_info(kib);
  const VkImageCreateInfo image = image_info(16, 16);
  const VkMemoryRequirements needs{kib, 1, UINT32_MAX};
  const VmaAllocationCreateInfo create{};
  std::array<Made, 6> made{{{}, {}, {}, {}, {.buffer = rig.unbound(buffer)}, {.image = rig.unbound(image)}}};
  EXPECT_EQ(vmaCreateBuffer(rig, &buffer, &create, &made[0].buffer, &made[0].allocation, nullptr),
            VK_SUCCESS);
  EXPECT_EQ(
      vmaCreateBufferWithAlignment(rig, &buffer, &create, 4, &made[1].buffer, &made[1].allocation, nullptr),
      VK_SUCCESS);
  EXPECT_EQ(vmaCreateImage(rig, &image, &create, &made[2].image, &made[2].allocation, nullptr), VK_SUCCESS);
  EXPECT_EQ(vmaAllocateMemory(rig, &needs, &create, &made[3].allocation, nullptr), VK_SUCCESS);
  EXPECT_EQ(vmaAllocateMemoryForBuffer(rig, made[4].buffer, &create, &made[4].allocation, nullptr),
            VK_SUCCESS);
  EXPECT_EQ(vmaAllocateMemoryForImage(rig, made[5].image, &create, &made[5].allocation, nullptr), VK_SUCCESS);
  for (const Made& one : made) EXPECT_GE(rig.info(rig.keep(one).allocation).size, kib);
}

TEST(Allocation, DedicatedMemoryIsTiedToItsResourceAndFreedAtOnce) {
  VmaRig rig;
  for (const Made& made :
       {rig.buffer(1000, automatic(dedicated)), rig.image(image_info(10, 10), automatic(dedicated))}) {
    const VmaAllocationInfo2 info = rig.info2(made.allocation);
    EXPECT_TRUE(info.dedicatedMemory);
    EXPECT_EQ(info.blockSize, made.info.size);
    EXPECT_EQ(made.info.offset, 0U);
    EXPECT_TRUE(rig.gpu.memory_info(made.info.deviceMemory)->dedicated);
    rig.destroy(made);
    EXPECT_FALSE(rig.gpu.memory_info(made.info.deviceMemory));
  }
}

TEST(Allocation, FollowsTheDriversWishForDedicatedMemory) {
  for (const auto wish : {&fake::Profile::prefers_dedicated, &fake::Profile::requires_dedicated}) {
    VmaSetup setup;
    setup.profile.*wish = true;
    VmaRig rig(setup);
    Made separate{.image = rig.unbound(image_info(4, 4))};
    const VmaAllocationCreateInfo create{};
    ASSERT_EQ(vmaAllocateMemoryForImage(rig, separate.image, &create, &separate.allocation, &separate.info),
              VK_SUCCESS);
    for (const Made& made : {rig.buffer(kib), rig.image(image_info(4, 4)), rig.keep(separate),
                             rig.buffer(kib, in_pool(rig.pool({})))})
      EXPECT_TRUE(rig.gpu.memory_info(made.info.deviceMemory)->dedicated);
  }
}

TEST(Allocation, APreferenceForDedicatedMemoryYieldsWhereThatIsImpossible) {
  VmaSetup setup;
  setup.profile.prefers_dedicated = true;
  VmaRig rig(setup);
  const Made first = rig.memory(kib, of_type(device_type));
  EXPECT_EQ(rig.buffer(kib, of_type(device_type, never_allocate)).info.deviceMemory, first.info.deviceMemory);
  EXPECT_EQ(rig.info2(rig.buffer(kib, in_pool(rig.pool({.blockSize = mib}))).allocation).blockSize, mib);
}

TEST(Allocation, NeverAllocateUsesOnlyExistingBlocks) {
  VmaRig rig;
  EXPECT_EQ(rig.buffer(kib, automatic(never_allocate)).result, out_of_memory);
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 0U);
  const Made first = rig.buffer(kib, of_type(host_type));
  EXPECT_EQ(rig.buffer(kib, automatic(never_allocate)).info.deviceMemory, first.info.deviceMemory);
  EXPECT_EQ(rig.buffer(gib, automatic(never_allocate)).result, out_of_memory);
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 1U);
}

TEST(Allocation, TriesSmallerBlocksThenItsOwnSizeThenAnotherType) {
  VmaRig rig;
  const Made most = rig.memory(4 * gib, of_type(device_type, dedicated));
  const Made rest = rig.memory(4 * gib - 3 * kib, of_type(device_type, dedicated));
  ASSERT_TRUE(most.allocation && rest.allocation);
  EXPECT_EQ(rig.buffer(3 * kib).info.memoryType, device_type);
  EXPECT_EQ(rig.buffer(kib).info.memoryType, bar_type);
  rig.gpu.refuse_heap(2, true);
  EXPECT_FALSE(rig.flags_of(rig.buffer(200 * mib).info.memoryType) & local);
  EXPECT_EQ(rig.buffer(200 * mib, {.requiredFlags = local}).result, out_of_memory);
}

TEST(Allocation, WhatNoHeapCanHoldNeverReachesTheDriver) {
  VmaRig rig({.profile = fake::phone()});
  for (const VkDeviceSize size : {5 * gib, UINT64_MAX - 1})
    for (const VmaAllocationCreateFlags flags : {0U, dedicated})
      EXPECT_EQ(rig.memory(size, {.flags = flags}, 256).result, out_of_memory) << size;
}

TEST(Allocation, StrategiesChooseAmongHoles) {
  VmaRig rig;
  VmaPool pool = rig.pool({.blockSize = mib, .maxBlockCount = 1});
  std::vector<Made> holes;
  for (const VkDeviceSize size : {64 * kib, 16 * kib, 128 * kib, 5 * kib}) {
    holes.push_back(rig.buffer(size, in_pool(pool, VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT)));
    rig.buffer(kib, in_pool(pool, VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT));
  }
  for (const Made& hole : holes) rig.destroy(hole);
  EXPECT_EQ(rig.buffer(15 * kib, in_pool(pool, VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT)).info.offset,
            holes[1].info.offset);
  EXPECT_EQ(rig.buffer(4 * kib, in_pool(pool, VMA_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT)).info.offset,
            0U);
  EXPECT_EQ(rig.buffer(4 * kib, in_pool(pool, VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT)).result,
            VK_SUCCESS);
}

TEST(Allocation, AFailureAtAnyVulkanCallLeavesNothing) {
  for (const VmaAllocationCreateFlags flags : {0U, mapped, mapped | dedicated}) {
    for (uint64_t n = 1;; ++n) {
      VmaRig rig;
      rig.gpu.fail_call(n, out_of_memory, UINT64_MAX);
      const Made buffer = rig.buffer(kib, of_type(host_type, flags));
      const Made image = rig.image(image_info(4, 4), of_type(cached_type, flags));
      EXPECT_EQ(rig.gpu.live_buffer_count(), buffer.result == VK_SUCCESS ? 1U : 0U);
      EXPECT_EQ(rig.gpu.live_image_count(), image.result == VK_SUCCESS ? 1U : 0U);
      expect_books_balance(rig);
      if (rig.gpu.failures_injected() == 0) break;
      ASSERT_EQ(image.result, out_of_memory);
    }
  }
}

TEST(Allocation, AFailureNullsTheCallersHandles) {
  VmaRig rig;
  Made stale = rig.buffer(kib);
  Made other = rig.image(image_info(4, 4));
  const VkBufferCreateInfo buffer = buffer_info(kib);
  const VkImageCreateInfo image = image_info(4, 4);
  const VmaAllocationCreateInfo create{.requiredFlags = lazy};
  EXPECT_EQ(vmaCreateBuffer(rig, &buffer, &create, &stale.buffer, &stale.allocation, nullptr), not_present);
  EXPECT_EQ(vmaCreateImage(rig, &image, &create, &other.image, &other.allocation, nullptr), not_present);
  EXPECT_FALSE(stale.buffer || stale.allocation || other.image || other.allocation);
}

TEST(Allocation, KeepsUserDataAndACopyOfItsName) {
  VmaRig rig;
  for (const VmaAllocationCreateFlags flags : {0U, dedicated}) {
    std::string name = "a name that is too long for any small string";
    const Made made = rig.buffer(kib, {.flags = flags, .pUserData = &name});
    EXPECT_EQ(made.info.pUserData, &name);
    EXPECT_EQ(made.info.pName, nullptr);
    vmaSetAllocationUserData(rig, made.allocation, &rig);
    vmaSetAllocationName(rig, made.allocation, name.c_str());
    name[0] = 'A';
    EXPECT_STREQ(rig.info(made.allocation).pName, "a name that is too long for any small string");
    vmaSetAllocationName(rig, made.allocation, "");
    EXPECT_STREQ(rig.info(made.allocation).pName, "");
    vmaSetAllocationName(rig, made.allocation, nullptr);
    EXPECT_EQ(rig.info(made.allocation).pName, nullptr);
    EXPECT_EQ(rig.info(made.allocation).pUserData, &rig);

    const Made named = rig.buffer(
        kib, {.flags = flags | VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT, .pUserData = name.data()});
    name[0] = '?';
    EXPECT_STREQ(named.info.pName, "A name that is too long for any small string");
    EXPECT_EQ(rig.buffer(kib, {.flags = flags | VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT}).info.pName,
              nullptr);
    rig.destroy(named);
    const VmaAllocationInfo fresh = rig.buffer(kib, {.flags = flags}).info;
    EXPECT_FALSE(fresh.pName || fresh.pUserData);
  }
}

TEST(Pages, AreOfOneTypeAndFreedTogetherWithAnyOthers) {
  for (const VmaAllocationCreateFlags flags : {mapped, mapped | dedicated}) {
    VmaRig rig;
    const VkMemoryRequirements needs{64 * kib, 64 * kib, UINT32_MAX};
    const VmaAllocationCreateInfo create{.flags = flags, .requiredFlags = visible, .pUserData = &rig};
    std::vector<VmaAllocation> pages(20);
    std::vector<VmaAllocationInfo> infos(pages.size());
    ASSERT_EQ(vmaAllocateMemoryPages(rig, &needs, &create, pages.size(), pages.data(), infos.data()),
              VK_SUCCESS);
    for (size_t i = 0; i < pages.size(); ++i) {
      rig.keep({.allocation = pages[i]});
      EXPECT_EQ(infos[i].memoryType, infos[0].memoryType);
      EXPECT_EQ(infos[i].offset % needs.alignment, 0U);
      EXPECT_EQ(infos[i].pMappedData, rig.gpu.mapping(infos[i].deviceMemory) + infos[i].offset);
      EXPECT_EQ(infos[i].pUserData, &rig);
    }
    expect_books_balance(rig);
    pages.insert(pages.begin() + 3, {nullptr, rig.memory(kib, in_pool(rig.pool({}))).allocation});
    vmaFreeMemoryPages(rig, pages.size(), pages.data());
    for (VmaAllocation page : pages) rig.forget(page);
    expect_books_balance(rig);
  }
}

TEST(Pages, AreAllOrNothing) {
  for (const VmaAllocationCreateFlags flags : {0U, dedicated}) {
    VmaRig rig({.heap_limits = {16 * mib}});
    const VkMemoryRequirements needs{mib, 1, UINT32_MAX};
    VmaAllocationCreateInfo create = of_type(device_type, flags);
    std::vector<VmaAllocation> pages(17, rig.memory(kib, of_type(host_type)).allocation);
    EXPECT_EQ(vmaAllocateMemoryPages(rig, &needs, &create, pages.size(), pages.data(), nullptr),
              out_of_memory);
    EXPECT_EQ(pages, std::vector<VmaAllocation>(17));
    expect_books_balance(rig);

    create.memoryTypeBits |= 1U << cached_type;
    ASSERT_EQ(vmaAllocateMemoryPages(rig, &needs, &create, pages.size(), pages.data(), nullptr), VK_SUCCESS);
    for (VmaAllocation page : pages) EXPECT_EQ(rig.info(page).memoryType, cached_type);
    vmaFreeMemoryPages(rig, pages.size(), pages.data());
    EXPECT_EQ(vmaAllocateMemoryPages(rig, &needs, &create, 0, pages.data(), nullptr), VK_SUCCESS);
  }
}

TEST(Binding, IsLeftToTheCallerOnRequest) {
  VmaRig rig;
  rig.buffer(kib);
  const Made buffer = rig.buffer(kib, automatic(VMA_ALLOCATION_CREATE_DONT_BIND_BIT));
  const Made aligned =
      rig.aligned_buffer(buffer_info(kib), automatic(VMA_ALLOCATION_CREATE_DONT_BIND_BIT), mib / 2);
  const Made image = rig.image(image_info(4, 4), automatic(VMA_ALLOCATION_CREATE_DONT_BIND_BIT));
  EXPECT_FALSE(rig.gpu.place(buffer.buffer).memory || rig.gpu.place(aligned.buffer).memory ||
               rig.gpu.place(image.image).memory);
  EXPECT_EQ(aligned.info.offset % (mib / 2), 0U);
  EXPECT_EQ(vmaBindBufferMemory(rig, buffer.allocation, buffer.buffer), VK_SUCCESS);
  EXPECT_EQ(vmaBindImageMemory(rig, image.allocation, image.image), VK_SUCCESS);
  EXPECT_EQ(rig.gpu.place(buffer.buffer), buffer.place());
  EXPECT_EQ(rig.gpu.place(image.image), image.place());
}

TEST(Binding, AddsTheLocalOffsetAndPassesTheChainOn) {
  static const void* seen = nullptr;
  static VmaVulkanFunctions real{};
  VmaRig rig({.adjust = [](auto&, auto& functions) {
    real = functions;
    functions.vkBindBufferMemory2KHR = [](VkDevice device, uint32_t count,
                                          const VkBindBufferMemoryInfo* info) {
      seen = info->pNext;
      return real.vkBindBufferMemory2KHR(device, count, info);
    };
    functions.vkBindImageMemory2KHR = [](VkDevice device, uint32_t count, const VkBindImageMemoryInfo* info) {
      seen = info->pNext;
      return real.vkBindImageMemory2KHR(device, count, info);
    };
  }});
  const VkBindBufferMemoryDeviceGroupInfo for_buffer{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_DEVICE_GROUP_INFO};
  const VkBindImageMemoryDeviceGroupInfo for_image{VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_DEVICE_GROUP_INFO};
  for (const VmaAllocationCreateFlags flags : {0U, 0U, dedicated}) {
    const Made memory = rig.memory(16 * kib, {.flags = flags}, kib);
    VkBuffer buffer = rig.unbound(buffer_info(kib));
    VkImage image = rig.unbound(image_info(4, 4));
    EXPECT_EQ(vmaBindBufferMemory2(rig, memory.allocation, 2 * kib, buffer, &for_buffer), VK_SUCCESS);
    EXPECT_EQ(seen, &for_buffer);
    EXPECT_EQ(vmaBindImageMemory2(rig, memory.allocation, 8 * kib, image, &for_image), VK_SUCCESS);
    EXPECT_EQ(seen, &for_image);
    EXPECT_EQ(rig.gpu.place(buffer), (fake::Place{memory.info.deviceMemory, memory.info.offset + 2 * kib}));
    EXPECT_EQ(rig.gpu.place(image), (fake::Place{memory.info.deviceMemory, memory.info.offset + 8 * kib}));
    vmaDestroyBuffer(rig, buffer, nullptr);
    vmaDestroyImage(rig, image, nullptr);
  }
}

TEST(Aliasing, PutsNewResourcesInAnExistingAllocation) {
  for (const uint32_t version : {VK_API_VERSION_1_0, VK_API_VERSION_1_3}) {
    VmaRig rig({.options = {.api_version = version, .allow_aliasing = true}});
    const VkBufferCreateInfo buffer = buffer_info(kib);
    const VkImageCreateInfo image = image_info(16, 16);
    for (const VmaAllocationCreateFlags flags : {0U, can_alias, can_alias | dedicated}) {
      const Made owner = rig.image(image_info(64, 64), automatic(flags));
      const fake::Place further{owner.info.deviceMemory, owner.info.offset + 15 * kib};
      VkBuffer buffers[2]{};
      VkImage images[2]{};
      EXPECT_EQ(vmaCreateAliasingBuffer(rig, owner.allocation, &buffer, &buffers[0]), VK_SUCCESS);
      EXPECT_EQ(vmaCreateAliasingBuffer2(rig, owner.allocation, 15 * kib, &buffer, &buffers[1]), VK_SUCCESS);
      EXPECT_EQ(vmaCreateAliasingImage(rig, owner.allocation, &image, &images[0]), VK_SUCCESS);
      EXPECT_EQ(vmaCreateAliasingImage2(rig, owner.allocation, 15 * kib, &image, &images[1]), VK_SUCCESS);
      for (const int i : {0, 1}) {
        EXPECT_EQ(rig.gpu.place(buffers[i]), i ? further : owner.place());
        EXPECT_EQ(rig.gpu.place(images[i]), i ? further : owner.place());
        vmaDestroyBuffer(rig, buffers[i], nullptr);
        vmaDestroyImage(rig, images[i], nullptr);
      }
    }
    expect_books_balance(rig);
  }
}

TEST(Aliasing, AFailedBindLeavesNoResource) {
  VmaRig rig;
  VmaAllocation memory = rig.memory(kib, {}, kib).allocation;
  const VkBufferCreateInfo buffer = buffer_info(kib);
  const VkImageCreateInfo image = image_info(16, 16);
  Made made;
  rig.gpu.fail_call(2, out_of_memory);
  EXPECT_EQ(vmaCreateAliasingBuffer(rig, memory, &buffer, &made.buffer), out_of_memory);
  rig.gpu.fail_call(2, out_of_memory);
  EXPECT_EQ(vmaCreateAliasingImage(rig, memory, &image, &made.image), out_of_memory);
  EXPECT_EQ(rig.gpu.live_buffer_count() + rig.gpu.live_image_count(), 0U);
}

}  // namespace
}  // namespace pave::test
