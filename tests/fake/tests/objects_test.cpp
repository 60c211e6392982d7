// The checks on creating, binding, mapping and destroying.

#include <gtest/gtest-spi.h>

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

using Objects = Rig;

Profile with_type(VkMemoryPropertyFlags flags) {
  Profile profile = discrete();
  profile.memory.memoryTypes[profile.memory.memoryTypeCount++] = {flags, 0};
  return profile;
}
constexpr uint32_t added_type = 4;

TEST_F(Objects, AllocationsKeepToTheirLimits) {
  Profile profile = discrete();
  profile.max_memory_allocation_count = 1;
  restart(profile);
  allocate(0);
  EXPECT_EQ(broken(), "V3");
  allocate(profile.max_memory_allocation_size + 1);
  EXPECT_EQ(broken(), "V3");
  allocate(gib, bar_type);
  EXPECT_EQ(broken(), "V3");
  allocate(page, added_type);
  EXPECT_EQ(broken(), "V3");
  allocate(profile.max_memory_allocation_size);
  EXPECT_EQ(broken(), "");
  allocate(page);
  EXPECT_EQ(broken(), "V3");
}

TEST_F(Objects, AFullHeapIsAnErrorButNoBreach) {
  VkDeviceMemory all = allocate(gib / 4, bar_type);
  allocate(1, bar_type);
  EXPECT_EQ(result, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  EXPECT_EQ(gpu->allocated_bytes(2), gib / 4);
  release(all);
  EXPECT_EQ(gpu->allocated_bytes(), 0U);
  EXPECT_EQ(gpu->calls("vkAllocateMemory"), 2U);
}

TEST_F(Objects, SpecialTypesAreOutOfReach) {
  for (const auto flag : {VK_MEMORY_PROPERTY_PROTECTED_BIT, VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD}) {
    restart(with_type(flag));
    allocate(page, added_type);
    EXPECT_EQ(broken(), "V7");
  }
  create(page, VK_BUFFER_CREATE_PROTECTED_BIT);
  EXPECT_EQ(broken(), "V7");
  restart(with_type(VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT));
  attach(create(page), allocate(page, added_type));
  EXPECT_EQ(broken(), "V8");
}

TEST_F(Objects, BindingFollowsTheRequirements) {
  Profile profile = discrete();
  profile.buffer_type_bits = 1;
  restart(profile);
  VkBuffer buffer = create(63'797'448);
  VkMemoryRequirements requirements{};
  VK(vkGetBufferMemoryRequirements)(gpu->device(), buffer, &requirements);
  EXPECT_THAT(requirements, testing::FieldsAre(63'797'504, 256, 1));

  attach(buffer, allocate(63'797'448));
  EXPECT_EQ(broken(), "V1");
  attach(buffer, allocate(gib), 128);
  EXPECT_EQ(broken(), "V1");
  attach(buffer, allocate(gib, host_type));
  EXPECT_EQ(broken(), "V1");
  writing({buffer, 0});
  EXPECT_EQ(broken(), "V1");
  attach(buffer, allocate(requirements.size));
  EXPECT_EQ(broken(), "");
  EXPECT_EQ(gpu->memory_type(buffer, 0), 0U);
  attach(buffer, allocate(requirements.size));
  EXPECT_EQ(broken(), "V1");
}

TEST_F(Objects, AddressesNeedTheirFlagUsageAndFeature) {
  attach(create(page, 0, addressed), allocate(page));
  EXPECT_EQ(broken(), "V4");
  bind(create(page, resident, addressed), {{0, page, allocate(page)}});
  EXPECT_EQ(broken(), "V4");
  address_of(plain());
  EXPECT_EQ(broken(), "usage");

  restart(discrete(), {.disabled = {.buffer_device_address = true}});
  allocate(page, 0, &address_flag);
  EXPECT_EQ(broken(), "V4");
  create(page, 0, addressed);
  EXPECT_EQ(broken(), "feature");
  address_of(plain());
  EXPECT_EQ(broken(), "feature");
}

TEST_F(Objects, DedicatedMemoryServesItsOneBuffer) {
  attach(create(page), allocate_for(create(page), page));
  EXPECT_EQ(broken(), "V5");
  allocate_for(create(page), 2 * page);
  EXPECT_EQ(broken(), "V5");

  Profile profile = discrete();
  profile.requires_dedicated = true;
  restart(profile);
  VkBuffer buffer = create(page);
  const VkBufferMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                             buffer};
  VkMemoryDedicatedRequirements dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
  VkMemoryRequirements2 requirements{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &dedicated};
  VK(vkGetBufferMemoryRequirements2)(gpu->device(), &info, &requirements);
  EXPECT_TRUE(dedicated.requiresDedicatedAllocation);
  attach(buffer, allocate(page));
  EXPECT_EQ(broken(), "V5");
  attach(buffer, allocate_for(buffer, page));
}

TEST_F(Objects, MemoryHasOneMappingAtATime) {
  map(allocate(page));
  EXPECT_EQ(broken(), "H1");
  VkDeviceMemory memory = allocate(page, host_type);
  VK(vkUnmapMemory)(gpu->device(), memory);
  EXPECT_EQ(broken(), "H1");
  map(memory, page);
  EXPECT_EQ(broken(), "bounds");
  static_cast<char*>(map(memory))[100] = 'x';
  map(memory);
  EXPECT_EQ(broken(), "H1");
  VK(vkUnmapMemory)(gpu->device(), memory);
  EXPECT_EQ(*static_cast<char*>(map(memory, 100)), 'x');
}

TEST_F(Objects, MemoryBacksOnePlainBufferAtATime) {
  VkDeviceMemory memory = allocate(2 * page);
  destroy(attach(create(page), memory));
  attach(create(page), memory);
  attach(create(page), memory, page);
  EXPECT_EQ(broken(), "");
  attach(create(256), memory, 512);
  EXPECT_EQ(broken(), "O9");
}

TEST_F(Objects, NothingIsDestroyedUntilTheHostHasSeenItsWorkFinish) {
  for (const size_t steps : {0U, 1U}) {
    VkBuffer buffer = plain();
    gpu->submit(graphics, writing({buffer, 0}));
    gpu->step(steps);
    destroy(buffer);
    EXPECT_EQ(broken(), "lifetime");

    VkSemaphore timeline = gpu->create_timeline();
    gpu->submit(graphics, nullptr, {}, {{timeline, 1}});
    gpu->step(steps);
    gpu->destroy_timeline(timeline);
    EXPECT_EQ(broken(), "lifetime");
  }
  VkBuffer buffer = sparse();
  bind(buffer, {{0, page}});
  destroy(buffer);
  EXPECT_EQ(broken(), "lifetime");

  buffer = plain();
  gpu->wait(gpu->submit(graphics, writing({buffer, 0})));
  destroy(buffer);
}

TEST_F(Objects, MemoryOutlivesTheWorkOnItsBuffers) {
  VkDeviceMemory memory = allocate(page);
  gpu->submit(graphics, writing({attach(create(page), memory), 0}));
  gpu->step();
  release(memory);
  EXPECT_EQ(broken(), "O7");

  memory = allocate(page);
  VkBuffer buffer = attach(create(page), memory);
  release(memory);
  EXPECT_EQ(broken(), "");
  gpu->submit(graphics, writing({buffer, 0}));
  EXPECT_EQ(broken(), "O7");
}

TEST_F(Objects, ABufferOutlivesTheRecordingsThatNameIt) {
  VkBuffer buffer = plain();
  VkCommandBuffer cmd = writing({buffer, 0});
  destroy(buffer);
  EXPECT_FALSE(gpu->is_alive(buffer));
  EXPECT_EQ(broken(), "");
  gpu->submit(graphics, cmd);
  EXPECT_EQ(broken(), "lifetime");
}

TEST_F(Objects, HandlesMustBeAliveAndTheDevicesOwn) {
  gpu->destroy_timeline(frames);
  wait({frames, 0});
  EXPECT_EQ(broken(), "handle");

  VkBuffer buffer = attach(create(page, 0, addressed), allocate(page, 0, &address_flag));
  const VkDeviceAddress address = address_of(buffer);
  destroy(buffer);
  destroy(buffer);
  EXPECT_EQ(broken(), "handle");
  writing(address);
  EXPECT_EQ(broken(), "handle");

  VkCommandBuffer cmd = gpu->begin();
  gpu->submit(graphics, cmd);
  gpu->submit(graphics, cmd);
  EXPECT_EQ(broken(), "handle");

  Device other(discrete());
  wait({other.create_timeline(), 0});
  EXPECT_EQ(broken(), "handle");
  gpu->wait(Submission{99});
  EXPECT_EQ(broken(), "handle");
  EXPECT_FALSE(gpu->queue(0, 2));
  EXPECT_EQ(broken(), "handle");

  destroy(VK_NULL_HANDLE);
  release(VK_NULL_HANDLE);
}

TEST_F(Objects, CallbacksMustMatch) {
  const VkAllocationCallbacks callbacks{.pUserData = this};
  VK(vkDestroyBuffer)(gpu->device(), create(page), &callbacks);
  EXPECT_EQ(broken(), "callbacks");
}

TEST_F(Objects, CreateInfosMustBeWellFormed) {
  create(page, 0, 0);
  EXPECT_EQ(broken(), "usage");

  const uint32_t families[] = {1, 1};
  VkBufferCreateInfo info{
      .size = page, .usage = transfers, .queueFamilyIndexCount = 2, .pQueueFamilyIndices = families};
  VkBuffer buffer = VK_NULL_HANDLE;
  VK(vkCreateBuffer)(gpu->device(), &info, nullptr, &buffer);
  EXPECT_EQ(broken(), "usage");
  info.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
  info.sharingMode = VK_SHARING_MODE_CONCURRENT;
  VK(vkCreateBuffer)(gpu->device(), &info, nullptr, &buffer);
  EXPECT_EQ(broken(), "usage");

  const VkDedicatedAllocationMemoryAllocateInfoNV unknown{
      VK_STRUCTURE_TYPE_DEDICATED_ALLOCATION_MEMORY_ALLOCATE_INFO_NV};
  allocate(page, 0, &unknown);
  EXPECT_EQ(broken(), "unmodelled");
}

TEST_F(Objects, ALeakFailsTheTest) {
  gpu = std::make_unique<Device>(discrete());
  allocate(page);
  EXPECT_NONFATAL_FAILURE(restart(discrete()), "[leak]: memory object #1 outlives its device");

  gpu = std::make_unique<Device>(discrete());
  create(page);
  EXPECT_NONFATAL_FAILURE(restart(discrete()), "[leak]: buffer #1");

  gpu = std::make_unique<Device>(discrete());
  create_image(image_info());
  EXPECT_NONFATAL_FAILURE(restart(discrete()), "[leak]: image #1");

  gpu = std::make_unique<Device>(discrete());
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 7};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  VK(vkCreateSemaphore)(gpu->device(), &info, nullptr, &frames);
  EXPECT_EQ(gpu->value(frames), 7U);
  EXPECT_NONFATAL_FAILURE(restart(discrete()), "[leak]: semaphore #1");
}

}  // namespace
}  // namespace pave::fake
