// Creating an allocator: its functions, versions, extensions and limits.

#include "vma/books.h"

namespace pave::test {
namespace {

void make_a_bit_of_everything(VmaRig& rig) {
  const Made upload = rig.buffer(kib, automatic(sequential | mapped));
  EXPECT_NE(upload.info.pMappedData, nullptr);
  EXPECT_EQ(vmaFlushAllocation(rig, upload.allocation, 0, VK_WHOLE_SIZE), VK_SUCCESS);
  EXPECT_EQ(rig.buffer(kib, automatic(dedicated)).result, VK_SUCCESS);
  EXPECT_EQ(rig.image(image_info(64, 64)).result, VK_SUCCESS);
  EXPECT_EQ(rig.buffer(kib, in_pool(rig.pool({}))).result, VK_SUCCESS);
  const VkBufferCreateInfo buffer = buffer_info(kib);
  const VkImageCreateInfo image = image_info(4, 4);
  const VmaAllocationCreateInfo create = automatic();
  uint32_t type = 0;
  EXPECT_EQ(vmaFindMemoryTypeIndexForBufferInfo(rig, &buffer, &create, &type), VK_SUCCESS);
  EXPECT_EQ(vmaFindMemoryTypeIndexForImageInfo(rig, &image, &create, &type), VK_SUCCESS);
  vmaSetCurrentFrameIndex(rig, 1);
  expect_books_balance(rig);
}

TEST(Allocator, GivesBackItsHandlesAndProperties) {
  VmaRig rig({.profile = fake::phone()});
  VmaAllocatorInfo info{};
  vmaGetAllocatorInfo(rig, &info);
  EXPECT_EQ(info.instance, rig.gpu.instance());
  EXPECT_EQ(info.physicalDevice, rig.gpu.physical_device());
  EXPECT_EQ(info.device, rig.gpu.device());

  const VkPhysicalDeviceProperties* properties = nullptr;
  vmaGetPhysicalDeviceProperties(rig, &properties);
  EXPECT_STREQ(properties->deviceName, "phone");
  EXPECT_EQ(properties->limits.bufferImageGranularity, 4096U);
  const VkPhysicalDeviceMemoryProperties* memory = nullptr;
  vmaGetMemoryProperties(rig, &memory);
  ASSERT_EQ(memory->memoryTypeCount, 3U);
  EXPECT_EQ(memory->memoryHeaps[0].size, 4 * gib);
  for (uint32_t type = 0; type < 3; ++type) {
    VkMemoryPropertyFlags flags = 0;
    vmaGetMemoryTypeProperties(rig, type, &flags);
    EXPECT_EQ(flags, rig.flags_of(type));
    EXPECT_EQ(memory->memoryTypes[type].propertyFlags, flags);
  }
  EXPECT_EQ(rig.gpu.live_memory_count(), 0U);
}

TEST(Allocator, NullIsSafeWhereItIsAllowed) {
  VmaRig rig;
  const Made kept = rig.buffer(kib);
  vmaDestroyAllocator(nullptr);
  vmaDestroyPool(rig, nullptr);
  vmaDestroyVirtualBlock(nullptr);
  vmaFreeMemory(rig, nullptr);
  vmaDestroyBuffer(rig, VK_NULL_HANDLE, nullptr);
  vmaDestroyImage(rig, VK_NULL_HANDLE, nullptr);
  vmaFreeStatsString(rig, nullptr);
  EXPECT_EQ(vmaFlushAllocations(rig, 0, nullptr, nullptr, nullptr), VK_SUCCESS);
  EXPECT_EQ(vmaInvalidateAllocations(rig, 0, nullptr, nullptr, nullptr), VK_SUCCESS);
  EXPECT_TRUE(rig.gpu.is_alive(kept.buffer));
  expect_books_balance(rig);
}

TEST(Allocator, FetchesItsFunctionsOnEveryVersion) {
  for (const uint32_t version :
       {VK_API_VERSION_1_0, VK_API_VERSION_1_1, VK_API_VERSION_1_2, VK_API_VERSION_1_3}) {
    VmaRig rig({.options = {.api_version = version}, .adjust = [](auto& create, auto& functions) {
                  functions = {functions.vkGetInstanceProcAddr, functions.vkGetDeviceProcAddr};
                  create.vulkanApiVersion += 77;  // A patch number.
                }});
    ASSERT_EQ(rig.created, VK_SUCCESS);
    make_a_bit_of_everything(rig);
  }
}

TEST(Allocator, RunsOnVulkan10WithOnlyTheCallersFunctions) {
  VmaSetup setup{.profile = fake::phone(), .adjust = [](auto& create, auto& functions) {
                   functions.vkGetInstanceProcAddr = [](VkInstance, const char*) -> PFN_vkVoidFunction {
                     return nullptr;
                   };
                   functions.vkGetDeviceProcAddr = [](VkDevice, const char*) -> PFN_vkVoidFunction {
                     return nullptr;
                   };
                   create.vulkanApiVersion = 0;
                 }};
  setup.profile.api_version = VK_API_VERSION_1_0;
  VmaRig rig(setup);
  ASSERT_EQ(rig.created, VK_SUCCESS);
  make_a_bit_of_everything(rig);
}

TEST(Allocator, UsesNothingNewerThanTheVersionItIsTold) {
  VmaRig rig({.adjust = [](auto& create, auto&) { create.vulkanApiVersion = VK_API_VERSION_1_0; }});
  make_a_bit_of_everything(rig);
  for (const char* name :
       {"vkGetBufferMemoryRequirements2", "vkGetImageMemoryRequirements2", "vkBindBufferMemory2",
        "vkGetPhysicalDeviceProperties2", "vkGetPhysicalDeviceMemoryProperties2"})
    EXPECT_EQ(rig.gpu.calls(name), 0U) << name;
  for (const auto& [memory, block] : rig.blocks()) EXPECT_FALSE(rig.gpu.memory_info(memory)->dedicated);
}

TEST(Allocator, PrefersTheCallersFunctionsToFetchedOnes) {
  VmaRig rig({.adjust = [](auto&, auto& functions) {
    functions.vkAllocateMemory = [](VkDevice, const VkMemoryAllocateInfo*, const VkAllocationCallbacks*,
                                    VkDeviceMemory*) { return out_of_memory; };
  }});
  EXPECT_EQ(rig.buffer(kib).result, out_of_memory);
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 0U);
}

TEST(Allocator, UsesTheExtensionsOfVulkan10ThatItIsToldOf) {
  for (const bool fetches : {false, true}) {
    VmaSetup setup{
        .options = {.api_version = VK_API_VERSION_1_0,
                    .requested = {.dedicated_allocation = true, .bind_memory2 = true, .properties2 = true}},
        .flags = VMA_ALLOCATOR_CREATE_KHR_DEDICATED_ALLOCATION_BIT |
                 VMA_ALLOCATOR_CREATE_KHR_BIND_MEMORY2_BIT | VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT |
                 VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT};
    if (fetches)
      setup.adjust = [](auto&, auto& functions) {
        functions = {functions.vkGetInstanceProcAddr, functions.vkGetDeviceProcAddr};
      };
    setup.profile.prefers_dedicated = true;
    VmaRig rig(setup);
    ASSERT_EQ(rig.created, VK_SUCCESS);
    rig.gpu.set_budget(0, gib);
    make_a_bit_of_everything(rig);
    EXPECT_EQ(rig.budget(0).budget, gib);
    const auto memory = rig.gpu.memory_info(rig.buffer(kib, {.priority = 0.25F}).info.deviceMemory);
    EXPECT_TRUE(memory->dedicated);
    EXPECT_EQ(memory->priority, 0.25F);

    const VkBindBufferMemoryDeviceGroupInfo next{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_DEVICE_GROUP_INFO};
    Made made = rig.memory(kib, {}, kib);
    made.buffer = rig.unbound(buffer_info(kib));
    EXPECT_EQ(vmaBindBufferMemory2(rig, made.allocation, 0, made.buffer, &next), VK_SUCCESS);
    rig.keep(made);
  }
}

TEST(Allocator, RunsWithMaintenance4AsAnExtension) {
  VmaRig rig({.options = {.api_version = VK_API_VERSION_1_1, .requested = {.maintenance4 = true}},
              .flags = VMA_ALLOCATOR_CREATE_KHR_MAINTENANCE4_BIT});
  make_a_bit_of_everything(rig);
}

TEST(Allocator, NeedsNoCallbacks) {
  VmaRig rig({.adjust = [](auto& create, auto&) {
    create.pAllocationCallbacks = nullptr;
    create.pDeviceMemoryCallbacks = nullptr;
  }});
  EXPECT_EQ(rig.buffer(kib).result, VK_SUCCESS);
  EXPECT_EQ(rig.host.calls(), 0U);
}

TEST(Allocator, TakesEitherDeviceMemoryCallbackAlone) {
  const auto count = [](VmaAllocator, uint32_t, VkDeviceMemory, VkDeviceSize, void* user) {
    ++*static_cast<int*>(user);
  };
  for (const bool on_free : {false, true}) {
    int calls = 0;
    VmaDeviceMemoryCallbacks callbacks{.pUserData = &calls};
    (on_free ? callbacks.pfnFree : callbacks.pfnAllocate) = count;
    VmaRig rig({.adjust = [&](auto& create, auto&) { create.pDeviceMemoryCallbacks = &callbacks; }});
    const Made made = rig.buffer(kib, automatic(dedicated));
    EXPECT_EQ(calls, on_free ? 0 : 1);
    rig.destroy(made);
    EXPECT_EQ(calls, 1);
  }
}

TEST(Allocator, UsesTheHostCallbacksItselfAndPassesThemToVulkan) {
  VmaRig rig;
  EXPECT_GT(rig.host.bytes(), 0U);
  Made made = rig.buffer(kib);
  // The device checks that these are the callbacks that it was created with.
  PAVE_VK(rig.gpu, vkDestroyBuffer)(rig.gpu.device(), std::exchange(made.buffer, {}), &rig.host.callbacks);
  rig.keep(made);
}

TEST(Allocator, KeepsBlocksWithinThePreferredSize) {
  VmaRig rig({.adjust = [](auto& create, auto&) { create.preferredLargeHeapBlockSize = 2 * mib; }});
  for (int i = 0; i < 200; ++i) rig.buffer(100 * kib);
  VkDeviceSize largest = 0;
  for (const auto& [memory, block] : rig.blocks()) largest = std::max(largest, block.size);
  EXPECT_EQ(largest, 2 * mib);
  EXPECT_EQ(rig.buffer(3 * mib).result, VK_SUCCESS);
}

TEST(Allocator, ReportsAndEnforcesHeapLimits) {
  VmaRig rig({.heap_limits = {32 * mib, VK_WHOLE_SIZE, gib}});
  const VkPhysicalDeviceMemoryProperties* memory = nullptr;
  vmaGetMemoryProperties(rig, &memory);
  EXPECT_EQ(memory->memoryHeaps[0].size, 32 * mib);
  EXPECT_EQ(memory->memoryHeaps[1].size, 16 * gib);
  EXPECT_EQ(memory->memoryHeaps[2].size, 256 * mib);
  EXPECT_LE(rig.budget(0).budget, 32 * mib);

  VmaPool pool = rig.pool({.blockSize = 8 * mib, .minBlockCount = 1});
  const Made big = rig.buffer(24 * mib, of_type(device_type, dedicated));
  EXPECT_EQ(big.result, VK_SUCCESS);
  EXPECT_EQ(rig.buffer(256, of_type(device_type)).result, out_of_memory);
  EXPECT_EQ(rig.buffer(8 * mib, in_pool(pool)).result, VK_SUCCESS);
  EXPECT_EQ(rig.buffer(256, in_pool(pool)).result, out_of_memory);
  EXPECT_NE(rig.buffer(256).info.memoryType, device_type);
  rig.destroy(big);
  EXPECT_EQ(rig.buffer(256, of_type(device_type)).result, VK_SUCCESS);
}

TEST(Allocator, GivesAddressesWhereverABufferMayLand) {
  VmaRig rig({.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT});
  const VkBufferCreateInfo info = buffer_info(kib, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
  // The device refuses to bind such a buffer to memory that lacks the flag.
  for (const auto& create : {automatic(), automatic(dedicated), in_pool(rig.pool({}))})
    EXPECT_EQ(rig.buffer(info, create).result, VK_SUCCESS);
  for (const VmaAllocationCreateFlags flags : {0U, dedicated}) {
    Made made = rig.memory(kib, {.flags = flags}, kib);
    EXPECT_EQ(vmaCreateAliasingBuffer(rig, made.allocation, &info, &made.buffer), VK_SUCCESS);
    rig.keep(made);
  }
}

TEST(Allocator, PassesPrioritiesOnlyWhenAsked) {
  for (const bool asked : {false, true}) {
    VmaRig rig({.flags = asked ? VkFlags{VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT} : 0U});
    const auto priority = [&](const VmaAllocationCreateInfo& create) {
      return rig.gpu.memory_info(rig.buffer(kib, create).info.deviceMemory)->priority;
    };
    VmaPool pool = rig.pool({.priority = 0.125F});
    EXPECT_EQ(priority({.priority = 1}), 0.5F);
    EXPECT_EQ(priority({.flags = dedicated, .priority = 0.875F}), asked ? 0.875F : 0.5F);
    EXPECT_EQ(priority({.flags = dedicated, .priority = 0}), asked ? 0 : 0.5F);
    EXPECT_EQ(priority({.pool = pool, .priority = 1}), asked ? 0.125F : 0.5F);
    EXPECT_EQ(priority({.flags = dedicated, .pool = pool, .priority = 1}), asked ? 0.125F : 0.5F);
  }
}

TEST(Allocator, ExportsAllMemoryOfTheTypesThatItIsToldTo) {
  constexpr VkExternalMemoryHandleTypeFlags fd = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  VkExternalMemoryHandleTypeFlags types[] = {0, fd, 0, 0};
  VmaRig rig({.adjust = [&](auto& create, auto&) { create.pTypeExternalMemoryHandleTypes = types; }});
  types[host_type] = 0;
  for (const uint32_t type : {device_type, host_type}) {
    for (const auto& create :
         {of_type(type), of_type(type, dedicated), in_pool(rig.pool({.memoryTypeIndex = type}))})
      EXPECT_EQ(rig.gpu.memory_info(rig.memory(kib, create).info.deviceMemory)->export_types,
                type == host_type ? fd : 0);
  }
}

TEST(Allocator, UsesAmdCoherentMemoryOnlyWithItsFlagAndOnRequest) {
  VmaRig without({.profile = with_amd_coherent_memory()});
  EXPECT_EQ(without.buffer(kib, {.requiredFlags = amd_coherent}).result, not_present);
  EXPECT_NE(without.buffer(kib, {.preferredFlags = amd_coherent}).info.memoryType, amd_type);

  VmaRig rig({.profile = with_amd_coherent_memory(),
              .options = {.requested = {.device_coherent_memory = true}},
              .flags = VMA_ALLOCATOR_CREATE_AMD_DEVICE_COHERENT_MEMORY_BIT});
  for (const VmaAllocationCreateInfo& create : {{.requiredFlags = amd_coherent},
                                                {.preferredFlags = amd_coherent},
                                                of_type(amd_type),
                                                in_pool(rig.pool({.memoryTypeIndex = amd_type}))})
    EXPECT_EQ(rig.buffer(kib, create).info.memoryType, amd_type);
  EXPECT_EQ(rig.buffer(kib).info.memoryType, device_type);
}

}  // namespace
}  // namespace pave::test
