// What an application gets only by asking for it, and the later forms of requirements and binds.

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

using Extensions = Rig;

TEST_F(Extensions, TheirFunctionsExistOnlyOnRequest) {
  const std::pair<const char*, bool Features::*> functions[] = {
      {"vkGetBufferMemoryRequirements2KHR", &Features::dedicated_allocation},
      {"vkGetImageMemoryRequirements2KHR", &Features::dedicated_allocation},
      {"vkBindBufferMemory2KHR", &Features::bind_memory2},
      {"vkBindImageMemory2KHR", &Features::bind_memory2},
      {"vkGetPhysicalDeviceMemoryProperties2KHR", &Features::properties2},
      {"vkGetDeviceBufferMemoryRequirementsKHR", &Features::maintenance4},
      {"vkGetDeviceImageMemoryRequirementsKHR", &Features::maintenance4}};
  for (const auto& [name, extension] : functions) {
    Options options{.api_version =
                        extension == &Features::maintenance4 ? VK_API_VERSION_1_1 : VK_API_VERSION_1_0};
    restart(discrete(), options);
    EXPECT_FALSE(proc<PFN_vkVoidFunction>(name)) << name;
    options.requested.*extension = true;
    restart(discrete(), options);
    EXPECT_TRUE(proc<PFN_vkVoidFunction>(name)) << name;
  }
}

TEST_F(Extensions, EachAllowsOnlyItsOwnStructOnVulkan10) {
  const VkMemoryPriorityAllocateInfoEXT priority{VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT};
  const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO};
  restart(discrete(), {.api_version = VK_API_VERSION_1_0, .requested = {.dedicated_allocation = true}});
  allocate_for(create(page), page);
  EXPECT_EQ(broken(), "");
  allocate(page, 0, &priority);
  EXPECT_EQ(broken(), "feature");
  allocate(page, 0, &exported);
  EXPECT_EQ(broken(), "feature");

  restart(discrete(), {.api_version = VK_API_VERSION_1_0, .requested = {.properties2 = true}});
  allocate(page, 0, &priority);
  EXPECT_EQ(broken(), "");
  allocate_for(create(page), page);
  EXPECT_EQ(broken(), "feature");
}

TEST_F(Extensions, DeviceCoherentMemoryNeedsItsFeature) {
  Profile profile = discrete();
  profile.memory.memoryTypes[0].propertyFlags |= VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  restart(profile);
  allocate(page);
  EXPECT_EQ(broken(), "V7");
  restart(profile, {.requested = {.device_coherent_memory = true}});
  EXPECT_TRUE(allocate(page));
}

TEST_F(Extensions, AChainHoldsEachStructOnce) {
  VkMemoryAllocateFlagsInfo again = address_flag;
  again.pNext = &address_flag;
  allocate(page, 0, &again);
  EXPECT_EQ(broken(), "usage");
}

TEST_F(Extensions, TheSecondFormOfBindIsCheckedLikeTheFirst) {
  VkDeviceMemory memory = allocate(4 * page);
  VkBindBufferMemoryInfo buffer{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, nullptr, create(page), memory, 1};
  VkBindImageMemoryInfo image{VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, nullptr, create_image(image_info()),
                              memory, 1};
  VK(vkBindBufferMemory2)(gpu->device(), 1, &buffer);
  EXPECT_EQ(broken(), "V1");
  VK(vkBindImageMemory2)(gpu->device(), 1, &image);
  EXPECT_EQ(broken(), "V1");
  VK(vkBindBufferMemory2)(gpu->device(), 0, &buffer);
  EXPECT_EQ(broken(), "unmodelled");
  VK(vkBindImageMemory2)(gpu->device(), 0, &image);
  EXPECT_EQ(broken(), "unmodelled");
  EXPECT_EQ(gpu->place(buffer.buffer), Place{});

  buffer.memoryOffset = page;
  image.memoryOffset = 2 * page;
  VK(vkBindBufferMemory2)(gpu->device(), 1, &buffer);
  VK(vkBindImageMemory2)(gpu->device(), 1, &image);
  EXPECT_EQ(gpu->place(buffer.buffer), (Place{memory, page}));
  EXPECT_EQ(gpu->place(image.image), (Place{memory, 2 * page}));
}

TEST_F(Extensions, RequirementsNeedNoResourceButAValidOne) {
  VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 1000, .usage = transfers};
  VkImageCreateInfo image = image_info();
  const VkDeviceBufferMemoryRequirements of_buffer{VK_STRUCTURE_TYPE_DEVICE_BUFFER_MEMORY_REQUIREMENTS,
                                                   nullptr, &buffer};
  const VkDeviceImageMemoryRequirements of_image{VK_STRUCTURE_TYPE_DEVICE_IMAGE_MEMORY_REQUIREMENTS, nullptr,
                                                 &image};
  VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
  VK(vkGetDeviceBufferMemoryRequirements)(gpu->device(), &of_buffer, &needs);
  EXPECT_EQ(needs.memoryRequirements.size, 1024U);
  VK(vkGetDeviceImageMemoryRequirements)(gpu->device(), &of_image, &needs);
  EXPECT_EQ(needs.memoryRequirements.alignment, 512U);
  EXPECT_EQ(gpu->live_buffer_count() + gpu->live_image_count(), 0U);
  EXPECT_EQ(broken(), "");

  buffer.usage = image.usage = 0;
  VK(vkGetDeviceBufferMemoryRequirements)(gpu->device(), &of_buffer, &needs);
  EXPECT_EQ(broken(), "usage");
  VK(vkGetDeviceImageMemoryRequirements)(gpu->device(), &of_image, &needs);
  EXPECT_EQ(broken(), "usage");
}

TEST_F(Extensions, AMappingShowsUntilItIsUndone) {
  VkDeviceMemory memory = allocate(page, host_type);
  const void* pointer = map(memory);
  EXPECT_EQ(gpu->mapping(memory), pointer);
  VK(vkUnmapMemory)(gpu->device(), memory);
  EXPECT_EQ(gpu->mapping(memory), nullptr);
}

}  // namespace
}  // namespace pave::fake
