#include "library/rig.h"

namespace pave::test {
namespace {

using testing::ElementsAre;
using testing::StrEq;

void use_every_backing(Rig& rig) {
  for (const Backing backing : all_backings) {
    if (backing == Backing::sparse && !rig.pave.sparse_support()) continue;
    auto arena = rig.pave.create_arena({.capacity = 16_MiB, .usage = storage, .backing = backing}).value();
    const vk::Slice slice = rig.allocate(arena, 3_MiB).value();
    rig.write(slice, 1);
    rig.end_frame();
    rig.expect(slice, 1);
  }
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(Allocator, WorksAtEveryApiVersion) {
  for (const uint32_t version :
       {VK_API_VERSION_1_0, VK_API_VERSION_1_1, VK_API_VERSION_1_2, VK_API_VERSION_1_3}) {
    Rig rig({.options = {.api_version = version}});
    EXPECT_EQ(rig.pave.sparse_support().has_value(), version > VK_API_VERSION_1_0);
    use_every_backing(rig);
  }
}

TEST(Allocator, WorksWhereBuffersMustBeDedicated) {
  fake::Profile profile = fake::discrete();
  profile.requires_dedicated = true;
  Rig rig({profile});
  use_every_backing(rig);
}

TEST(Allocator, BindsOnASharedQueueUnderTheCallersLock) {
  struct Lock {
    void lock() { held = true; }
    void unlock() { held = false; }
    bool held = false;
  } lock;
  Rig rig({.creates_allocator = false});
  rig.desc.sparse_queue = {rig.graphics, 0, QueueLock::of(lock)};
  rig.pave = vk::Allocator::create(rig.desc).value();
  rig.gpu.set_hook([&](std::string_view name) { EXPECT_EQ(lock.held, name == "vkQueueBindSparse") << name; });
  use_every_backing(rig);
  EXPECT_GT(rig.gpu.calls("vkQueueBindSparse"), 0u);
}

TEST(Allocator, TakesAFilledTableAndPassesTheDriversCallbacks) {
  Rig rig({.options = {.api_version = VK_API_VERSION_1_0}, .creates_allocator = false});
  vk::Functions& table = rig.desc.functions;
#define FILL(name) \
  table.name = reinterpret_cast<PFN_##name>(table.vkGetInstanceProcAddr(rig.desc.instance, #name))
  FILL(vkGetPhysicalDeviceProperties), FILL(vkGetPhysicalDeviceMemoryProperties);
  FILL(vkGetPhysicalDeviceQueueFamilyProperties), FILL(vkAllocateMemory), FILL(vkFreeMemory),
      FILL(vkMapMemory);
  FILL(vkCreateBuffer), FILL(vkDestroyBuffer), FILL(vkGetBufferMemoryRequirements), FILL(vkBindBufferMemory);
  FILL(vkCmdCopyBuffer), FILL(vkCmdFillBuffer), FILL(vkCmdPipelineBarrier);
  FILL(vkFlushMappedMemoryRanges), FILL(vkInvalidateMappedMemoryRanges), FILL(vkCreateImage),
      FILL(vkDestroyImage);
  FILL(vkGetImageMemoryRequirements), FILL(vkBindImageMemory), FILL(vkCmdCopyBufferToImage),
      FILL(vkCmdCopyImage);
  FILL(vkCmdCopyImageToBuffer);
  table.vkGetInstanceProcAddr = nullptr;
  const VkAllocationCallbacks callbacks{.pUserData = &rig};
  rig.desc.allocation_callbacks = &callbacks;
  rig.pave = vk::Allocator::create(rig.desc).value();
  use_every_backing(rig);

  table.vkMapMemory = nullptr;
  EXPECT_TRUE(fails(vk::Allocator::create(rig.desc), ErrorCode::unsupported,
                    {"vkMapMemory", "vkGetInstanceProcAddr"}));
}

TEST(Allocator, NamesTheMissingFeature) {
  const auto refusal = [](const Rig::Setup& setup) {
    Rig rig(setup);
    return rig.pave.create_sparse_buffer({.size = 1_MiB, .usage = addressed}).transform([](auto) {
      return 0;
    });
  };
  EXPECT_TRUE(fails(refusal({.options = {.disabled = {.sparse_residency_buffer = true}}}),
                    ErrorCode::unsupported, {"sparseResidencyBuffer"}));
  EXPECT_TRUE(fails(refusal({.options = {.disabled = {.timeline_semaphore = true}}}), ErrorCode::unsupported,
                    {"timelineSemaphore"}));
  EXPECT_TRUE(fails(refusal({.options = {.disabled = {.buffer_device_address = true}}}),
                    ErrorCode::unsupported, {"bufferDeviceAddress"}));
  EXPECT_TRUE(fails(refusal({.adjust = [](vk::AllocatorDesc& desc) { desc.sparse_queue = {}; }}),
                    ErrorCode::unsupported, {"sparse_queue"}));
}

TEST(Allocator, RefusesATimelineWhereTheyAreNotEnabled) {
  Rig rig({.options = {.disabled = {.timeline_semaphore = true}}});
  const auto stranger = reinterpret_cast<VkSemaphore>(uintptr_t{0x40});
  EXPECT_TRUE(fails(rig.pave.advance({stranger, 1}), ErrorCode::unsupported, {"0x40", "report_completed"}));
  vk::Recording recording = rig.pave.open_recording().value();
  EXPECT_TRUE(fails(recording.close({stranger, 1}), ErrorCode::unsupported));
  EXPECT_OK(recording.close({.value = 1}));
}

TEST(Allocator, GivesNoAddressUnlessTheUsageAsksForOne) {
  Rig rig;
  auto arena = rig.pave.create_arena({.capacity = 1_MiB, .usage = uniform}).value();
  auto ring = rig.pave.create_ring({.usage = uniform | storage}).value();
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(arena.allocate(1).value().address, 0u);
    EXPECT_EQ(ring.push(1).address, 0u);
  }
}

TEST(Allocator, RefusesABadDesc) {
  fake::Profile profile = fake::discrete();
  profile.queue_families[1] &= ~VkQueueFlags{VK_QUEUE_SPARSE_BINDING_BIT};
  Rig rig({.profile = profile, .creates_allocator = false});
  const auto refused = [&](const auto& spoil, const std::string& cause) {
    vk::AllocatorDesc desc = rig.desc;
    spoil(desc);
    return fails(vk::Allocator::create(desc), ErrorCode::invalid_argument, {cause});
  };
  EXPECT_TRUE(refused([](auto& desc) { desc.device = nullptr; }, "a device"));
  EXPECT_TRUE(refused([](auto& desc) { desc.host.free = nullptr; }, "HostAllocator"));
  EXPECT_TRUE(refused([](auto& desc) { desc.sparse_queue.family = 1; }, "family 1"));
  EXPECT_TRUE(refused([](auto& desc) { desc.sparse_queue.lock.lock = [](void*) {}; }, "QueueLock"));
  EXPECT_TRUE(fails(rig.pave.create_arena({.capacity = 1, .usage = storage}), ErrorCode::invalid_argument,
                    {"empty"}));
  EXPECT_TRUE(fails(rig.pave.advance(rig.point()), ErrorCode::invalid_argument, {"empty"}));
}

TEST(Allocator, RecommendsWhatTheVersionNeeds) {
  const fake::Device gpu(fake::discrete());
  const auto advice = [&](uint32_t version) {
    return vk::recommend(gpu.instance(), gpu.physical_device(), version, fake::Device::get_instance_proc_addr)
        .value();
  };
  const auto names = [](const vk::Recommendation& of) {
    return std::vector(of.extensions().begin(), of.extensions().end());
  };
  EXPECT_TRUE(advice(VK_API_VERSION_1_3).features.sparse_buffers);
  EXPECT_EQ(advice(VK_API_VERSION_1_3).sparse_family, 2u);
  EXPECT_THAT(names(advice(VK_API_VERSION_1_3)),
              ElementsAre(StrEq("VK_EXT_memory_budget"), StrEq("VK_EXT_memory_priority")));
  EXPECT_FALSE(advice(VK_API_VERSION_1_0).features.sparse_buffers);

  fake::Profile old = fake::discrete();
  old.api_version = VK_API_VERSION_1_1;
  const fake::Device older(old);
  EXPECT_THAT(names(vk::recommend(older.instance(), older.physical_device(), VK_API_VERSION_1_3,
                                  fake::Device::get_instance_proc_addr)
                        .value()),
              ElementsAre(StrEq("VK_KHR_timeline_semaphore"), StrEq("VK_KHR_buffer_device_address"),
                          StrEq("VK_EXT_memory_budget"), StrEq("VK_EXT_memory_priority")));
}

TEST(Allocator, ReadsFeaturesFromADeviceCreateInfo) {
  VkPhysicalDeviceVulkan12Features core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  core.timelineSemaphore = VK_TRUE;
  VkPhysicalDeviceFeatures2 base{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &core};
  base.features.sparseBinding = VK_TRUE;
  const char* const extension = VK_EXT_MEMORY_BUDGET_EXTENSION_NAME;
  const VkDeviceCreateInfo info{
      .pNext = &base, .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};

  const vk::Features features = vk::Features::from(info, VK_API_VERSION_1_2);
  EXPECT_TRUE(features.timeline_semaphore && features.memory_budget);
  EXPECT_FALSE(features.sparse_buffers || features.buffer_device_address);
  base.features.sparseResidencyBuffer = VK_TRUE;
  EXPECT_TRUE(vk::Features::from(info, VK_API_VERSION_1_2).sparse_buffers);
}

}  // namespace
}  // namespace pave::test
