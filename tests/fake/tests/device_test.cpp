// Profiles, versions, queries and injected faults.

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

using Versions = Rig;
using Faults = Rig;

TEST_F(Versions, EntryPointsFollowVersionAndExtensions) {
  const auto has = [&](const char* name) { return proc<PFN_vkVoidFunction>(name) != nullptr; };
  EXPECT_TRUE(has("vkWaitSemaphores"));
  EXPECT_FALSE(has("vkWaitSemaphoresKHR") || has("vkAllocateMemoryKHR") || has("vkCreateFence"));
  EXPECT_TRUE(VK(vkGetDeviceProcAddr)(gpu->device(), "vkAllocateMemory"));
  EXPECT_FALSE(VK(vkGetDeviceProcAddr)(gpu->device(), "vkGetPhysicalDeviceProperties"));

  restart(discrete(), {.api_version = VK_API_VERSION_1_1, .disabled = {.buffer_device_address = true}});
  EXPECT_TRUE(has("vkWaitSemaphoresKHR") && has("vkGetBufferMemoryRequirements2"));
  EXPECT_FALSE(has("vkWaitSemaphores") || has("vkGetBufferDeviceAddress") ||
               has("vkGetBufferDeviceAddressKHR"));

  restart(discrete(), {.api_version = VK_API_VERSION_1_0});
  EXPECT_FALSE(has("vkGetPhysicalDeviceProperties2") || has("vkWaitSemaphoresKHR"));
}

TEST_F(Versions, QueriesAnswerFromTheProfile) {
  VkPhysicalDeviceMaintenance4Properties maintenance4{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties maintenance3{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, &maintenance4};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &maintenance3};
  VkPhysicalDeviceVulkan12Features vulkan12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &vulkan12};
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &budget};
  gpu->set_budget(0, gib);
  allocate(2 * gib);
  VK(vkGetPhysicalDeviceProperties2)(gpu->physical_device(), &properties);
  VK(vkGetPhysicalDeviceFeatures2)(gpu->physical_device(), &features);
  VK(vkGetPhysicalDeviceMemoryProperties2)(gpu->physical_device(), &memory);
  EXPECT_STREQ(properties.properties.deviceName, "discrete");
  EXPECT_EQ(maintenance3.maxMemoryAllocationSize, 4 * gib);
  EXPECT_EQ(maintenance4.maxBufferSize, 1024 * gib);
  EXPECT_TRUE(features.features.sparseResidencyBuffer && vulkan12.timelineSemaphore);
  EXPECT_EQ(budget.heapBudget[0], gib);
  EXPECT_EQ(budget.heapUsage[0], 2 * gib);

  uint32_t count = 0;
  VK(vkGetPhysicalDeviceQueueFamilyProperties)(gpu->physical_device(), &count, nullptr);
  EXPECT_EQ(count, 3U);
  VkExtensionProperties extension{};
  count = 1;
  EXPECT_EQ(VK(vkEnumerateDeviceExtensionProperties)(gpu->physical_device(), nullptr, &count, &extension),
            VK_INCOMPLETE);
  EXPECT_EQ(broken(), "");

  Profile older = discrete();
  older.api_version = VK_API_VERSION_1_1;
  restart(older, {.disabled = {.memory_budget = true}});
  VK(vkGetPhysicalDeviceProperties2)(gpu->physical_device(), &properties);
  EXPECT_EQ(broken(), "feature");
  VK(vkGetPhysicalDeviceFeatures2)(gpu->physical_device(), &features);
  EXPECT_EQ(broken(), "feature");
  VK(vkGetPhysicalDeviceMemoryProperties2)(gpu->physical_device(), &memory);
  EXPECT_EQ(broken(), "feature");
}

TEST_F(Versions, Vulkan10HasNoTimelinesOrAllocationStructs) {
  restart(discrete(), {.api_version = VK_API_VERSION_1_0});
  frames = gpu->create_timeline();
  EXPECT_EQ(broken(), "feature");
  allocate_for(create(page), page);
  EXPECT_EQ(broken(), "feature");
}

TEST_F(Versions, EveryReportedDeviceWorks) {
  if (reported_profiles().empty()) GTEST_SKIP() << "devices.json is absent";
  for (const Profile& profile : reported_profiles()) {
    restart(profile);
    VkBuffer buffer = plain();
    gpu->submit(graphics, writing({buffer, 0}));
    gpu->submit(graphics, expecting({buffer, 0}));
    EXPECT_EQ(broken(), "") << profile.id;
  }
  const auto reported = [](const char* id) { return reported_profile(id).value_or(Profile{}); };
  EXPECT_EQ(reported("lavapipe-new").sparse_page_size, 4096U);
  EXPECT_EQ(reported("amd-apu-steamdeck-radv").sparse_address_space_size, 4 * gib - 4);
  EXPECT_EQ(reported("adreno-5xx").max_memory_allocation_size, gib);
  EXPECT_EQ(reported("mali-midgard").max_memory_allocation_size, UINT64_MAX);
  EXPECT_FALSE(reported_profile("no such device"));
}

TEST_F(Faults, TheNthCallFailsWithoutEffect) {
  gpu->fail_call(2, VK_ERROR_OUT_OF_HOST_MEMORY, 2);
  VkBuffer buffer = sparse();
  EXPECT_FALSE(allocate(page));
  bind(buffer, {{0, page}}, {}, {bound, 1});
  EXPECT_EQ(result, VK_ERROR_OUT_OF_HOST_MEMORY);
  EXPECT_EQ(gpu->pending_binds() + gpu->allocated_bytes(), 0U);
  bind(buffer, {{0, page}}, {}, {bound, 1});
  EXPECT_EQ(result, VK_SUCCESS);
  EXPECT_EQ(gpu->failures_injected(), 2U);
}

TEST_F(Faults, ACallReturnsOnlyWhatItMay) {
  VkDeviceMemory memory = allocate(page, host_type);
  gpu->fail_call(1, VK_ERROR_MEMORY_MAP_FAILED, UINT64_MAX);
  map(memory);
  EXPECT_EQ(result, VK_ERROR_MEMORY_MAP_FAILED);
  create(page);
  EXPECT_EQ(result, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  gpu->stop_failing();
  EXPECT_TRUE(map(memory));
}

TEST_F(Faults, ALostDeviceCanBeTornDown) {
  VkBuffer buffer = sparse();
  VkDeviceMemory memory = allocate(page);
  bind(buffer, {{0, page, memory}}, {}, {bound, 1});
  gpu->lose_device();
  uint64_t value = 0;
  EXPECT_EQ(VK(vkGetSemaphoreCounterValue)(gpu->device(), bound, &value), VK_ERROR_DEVICE_LOST);
  EXPECT_EQ(wait({bound, 1}), VK_ERROR_DEVICE_LOST);
  bind(buffer, {{0, page}});
  EXPECT_EQ(result, VK_ERROR_DEVICE_LOST);
  release(memory);
  destroy(buffer);
  VK(vkDestroySemaphore)(gpu->device(), bound, nullptr);
}

}  // namespace
}  // namespace pave::fake
