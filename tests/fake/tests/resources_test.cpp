// Images, and the checks on what shares memory with what.

#include <cmath>
#include <thread>

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

using Resources = Rig;
using testing::FieldsAre;
using testing::Optional;

constexpr auto opaque_fd = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr auto dma_buf = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT;
constexpr auto host_pointer = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

VkMemoryDedicatedAllocateInfo dedicated_to(VkImage image) {
  return {VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, nullptr, image};
}

TEST_F(Resources, AnImagesSizeFollowsFromItsShape) {
  EXPECT_THAT(requirements_of(create_image(image_info(VK_FORMAT_R8G8B8A8_UNORM, 16, 17))),
              FieldsAre(1536, 512, 15));
  Profile profile = discrete();
  profile.image_alignment = 1;
  restart(profile);
  const auto size = [&](const VkImageCreateInfo& info) { return requirements_of(create_image(info)).size; };
  EXPECT_EQ(size(image_info(VK_FORMAT_R8G8B8_UNORM, 5, 3, 3, 2)), (15U + 2 + 1) * 3 * 2);
  EXPECT_EQ(size(image_info(VK_FORMAT_BC1_RGB_UNORM_BLOCK, 10, 4, 4)), (3U + 2 + 1 + 1) * 8);
  EXPECT_EQ(size(image_info(VK_FORMAT_ASTC_8x5_UNORM_BLOCK, 17, 10)), 3U * 2 * 16);
  VkImageCreateInfo info = image_info(VK_FORMAT_R32G32B32_SFLOAT, 16384, 16384);
  info.samples = VK_SAMPLE_COUNT_4_BIT;
  EXPECT_EQ(size(info), 12 * gib);
  info = image_info(VK_FORMAT_R8_UNORM, 2, 2, 3);
  info.imageType = VK_IMAGE_TYPE_3D;
  info.extent.depth = 4;
  EXPECT_EQ(size(info), 16U + 2 + 1);
}

TEST_F(Resources, ImagesMustBeWellFormedAndWithinLimits) {
  using Info = VkImageCreateInfo;
  const auto with = [&](void (*change)(Info&), Info info = image_info()) {
    change(info);
    const bool created = create_image(info) != VK_NULL_HANDLE;
    std::string rules = broken();
    EXPECT_EQ(created, rules.empty());
    return rules;
  };
  EXPECT_EQ(with([](Info& i) { i.extent.height = 0; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.extent.depth = 2; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.imageType = VK_IMAGE_TYPE_1D; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.mipLevels = 0; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.mipLevels = 5; }), "");
  EXPECT_EQ(with([](Info& i) { i.mipLevels = 6; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.arrayLayers = 0; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.samples = {}; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.usage = 0; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.usage |= VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.sharingMode = VK_SHARING_MODE_CONCURRENT; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.format = VK_FORMAT_UNDEFINED; }), "usage");
  EXPECT_EQ(with([](Info& i) { i.format = VK_FORMAT_R64_UINT; }), "unmodelled");
  EXPECT_EQ(with([](Info& i) { i.flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT; }), "unmodelled");
  EXPECT_EQ(with([](Info& i) { i.tiling = VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT; }), "unmodelled");
  EXPECT_EQ(with([](Info& i) { i.flags = VK_IMAGE_CREATE_PROTECTED_BIT; }), "V7");
  EXPECT_EQ(with([](Info& i) { i.initialLayout = VK_IMAGE_LAYOUT_GENERAL; }), "layout");
  EXPECT_EQ(with([](Info& i) { i.extent.width = 16384; }), "");
  EXPECT_EQ(with([](Info& i) { i.extent.width = 16385; }), "limit");
  EXPECT_EQ(with([](Info& i) { i.arrayLayers = 2049; }), "limit");
  EXPECT_EQ(with([](Info& i) { i.imageType = VK_IMAGE_TYPE_3D; }, image_info(VK_FORMAT_R8_UNORM, 2049)),
            "limit");
  const Info mipped = image_info(VK_FORMAT_R8_UNORM, 16, 16, 2);
  EXPECT_EQ(with([](Info& i) { i.samples = VK_SAMPLE_COUNT_4_BIT; }, mipped), "usage");
  EXPECT_EQ(with([](Info& i) { i.tiling = VK_IMAGE_TILING_LINEAR; }, mipped), "H5");
}

TEST_F(Resources, AnImageIsBoundOnceByItsRequirements) {
  Profile profile = discrete();
  profile.image_type_bits = 1;
  restart(profile);
  VkImage image = create_image(image_info());
  attach_image(image, allocate(1023));
  EXPECT_EQ(broken(), "V1");
  attach_image(image, allocate(page), 256);
  EXPECT_EQ(broken(), "V1");
  attach_image(image, allocate(page, host_type));
  EXPECT_EQ(broken(), "V1");
  attach_image(image, allocate(1024));
  EXPECT_EQ(broken(), "");
  attach_image(image, allocate(1024));
  EXPECT_EQ(broken(), "V1");
  EXPECT_TRUE(gpu->is_alive(image) && gpu->live_image_count() == 1);
  destroy_image(image);
  EXPECT_TRUE(!gpu->is_alive(image) && gpu->live_image_count() == 0);
}

TEST_F(Resources, LinearAndOptimalShareNoPageWhileBothLive) {
  VkImageCreateInfo info = image_info(VK_FORMAT_R8G8B8A8_UNORM, 16, 24);
  VkDeviceMemory memory = allocate(page);
  VkImage image = attach_image(create_image(info), memory);
  attach(create(256), memory, 2048);
  destroy_image(attach_image(create_image(image_info(VK_FORMAT_R8_UNORM)), memory, 1536));
  EXPECT_EQ(broken(), "");
  destroy(attach(create(256), memory, 1792));
  EXPECT_EQ(broken(), "V2");
  destroy_image(image);
  attach(create(256), memory, 1792);
  EXPECT_EQ(broken(), "");
  destroy_image(attach_image(create_image(info), memory));
  EXPECT_EQ(broken(), "V2");
  info.tiling = VK_IMAGE_TILING_LINEAR;
  attach_image(create_image(info), memory);
}

TEST_F(Resources, OverlapNeedsPermission) {
  for (const bool allowed : {false, true}) {
    restart(discrete(), {.allow_aliasing = allowed});
    VkDeviceMemory memory = allocate(page);
    attach(create(page), memory);
    attach_image(create_image(image_info()), memory, 512);
    EXPECT_EQ(broken(), allowed ? "" : "O9");
  }
  VkDeviceMemory memory = allocate(page);
  VkBuffer first = attach(create(page), memory);
  destroy(attach(create(page), memory));
  gpu->submit(graphics, writing({first, 0}));
  gpu->step();
  release(memory);
  EXPECT_EQ(broken(), "O7");
}

TEST_F(Resources, DedicatedMemoryIsPreferredOrRequired) {
  for (const bool required : {false, true}) {
    Profile profile = discrete();
    (required ? profile.requires_dedicated : profile.prefers_dedicated) = true;
    restart(profile);
    VkImage image = create_image(image_info());
    const VkImageMemoryRequirementsInfo2 info{VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, nullptr,
                                              image};
    VkMemoryDedicatedRequirements answer{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
    VkMemoryRequirements2 requirements{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, &answer};
    VK(vkGetImageMemoryRequirements2)(gpu->device(), &info, &requirements);
    EXPECT_TRUE(answer.prefersDedicatedAllocation);
    EXPECT_EQ(answer.requiresDedicatedAllocation == VK_TRUE, required);
    bound_image();
    EXPECT_EQ(broken(), required ? "V5" : "");

    VkMemoryDedicatedAllocateInfo dedicated = dedicated_to(image);
    allocate(page, 0, &dedicated);
    EXPECT_EQ(broken(), "V5");
    VkDeviceMemory memory = allocate(1024, 0, &dedicated);
    EXPECT_THAT(gpu->memory_info(memory), Optional(FieldsAre(0, 1024, 0.5F, true, 0, 0)));
    attach_image(create_image(image_info()), memory);
    EXPECT_EQ(broken(), "V5");
    attach_image(image, memory);
    EXPECT_EQ(broken(), "");
    dedicated.buffer = create(1024);
    allocate(1024, 0, &dedicated);
    EXPECT_EQ(broken(), "V5");
  }
}

TEST_F(Resources, LazyMemoryIsForTransientAttachments) {
  constexpr uint32_t lazy_type = 2;
  restart(phone());
  VkImageCreateInfo info = image_info(VK_FORMAT_D32_SFLOAT);
  EXPECT_EQ(requirements_of(create_image(info)).memoryTypeBits, 3U);
  attach_image(create_image(info), allocate(page, lazy_type));
  EXPECT_EQ(broken(), "V8");
  info.usage = VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
  EXPECT_EQ(requirements_of(create_image(info)).memoryTypeBits, 7U);
  attach_image(create_image(info), allocate(page, lazy_type));
}

TEST_F(Resources, HandleTypesAreDeclaredOnBothSides) {
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                  nullptr, opaque_fd};
  const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, 0, page, transfers};
  const auto bind_to = [&](const void* next) {
    VkBuffer buffer = VK_NULL_HANDLE;
    VK(vkCreateBuffer)(gpu->device(), &info, nullptr, &buffer);
    attach(buffer, allocate(page, 0, next));
    return broken();
  };
  VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, opaque_fd};
  VkImportMemoryFdInfoKHR imported{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, opaque_fd, 7};
  EXPECT_EQ(bind_to(&exported), "");
  EXPECT_EQ(bind_to(&imported), "");
  EXPECT_EQ(bind_to(nullptr), "V9");
  attach(create(page), allocate(page, 0, &exported));
  EXPECT_EQ(broken(), "V9");
  exported.handleTypes = imported.handleType = dma_buf;
  EXPECT_EQ(bind_to(&exported), "V9");
  EXPECT_EQ(bind_to(&imported), "V9");
  imported.fd = -1;
  allocate(page, 0, &imported);
  EXPECT_EQ(broken(), "V9");
}

TEST_F(Resources, ExportMayForceDedicatedMemory) {
  Profile profile = discrete();
  profile.external_requires_dedicated = true;
  restart(profile);
  const VkExternalMemoryImageCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, nullptr,
                                                 opaque_fd};
  VkImageCreateInfo info = image_info();
  info.pNext = &external;
  VkImage image = create_image(info);
  VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, opaque_fd};
  allocate(1024, 0, &exported);
  EXPECT_EQ(broken(), "V9");
  const VkMemoryDedicatedAllocateInfo dedicated = dedicated_to(image);
  exported.pNext = &dedicated;
  VkDeviceMemory memory = allocate(1024, 0, &exported);
  attach_image(image, memory);
  EXPECT_THAT(gpu->memory_info(memory), Optional(FieldsAre(0, 1024, 0.5F, true, opaque_fd, 0)));
  EXPECT_EQ(broken(), "");
  info.initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED;
  create_image(info);
  EXPECT_EQ(broken(), "V9");
}

TEST_F(Resources, AnImportedHostPointerIsAlignedAndNeverDedicated) {
  alignas(4096) static char bytes[4096];
  const auto with = [&](const void* next, auto type, void* pointer, uint64_t size = 4096) {
    const VkImportMemoryHostPointerInfoEXT info{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, next,
                                                type, pointer};
    allocate(size, host_type, &info);
    return broken();
  };
  const VkMemoryDedicatedAllocateInfo dedicated =
      dedicated_to(create_image(image_info(VK_FORMAT_R8_UNORM, 64, 64)));
  const VkImportMemoryFdInfoKHR fd{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, opaque_fd, 7};
  EXPECT_EQ(with(nullptr, host_pointer, bytes), "");
  EXPECT_EQ(with(&dedicated, host_pointer, bytes), "V9");
  EXPECT_EQ(with(&fd, host_pointer, bytes), "V9");
  EXPECT_EQ(with(nullptr, opaque_fd, bytes), "V9");
  EXPECT_EQ(with(nullptr, host_pointer, bytes + 64), "V9");
  EXPECT_EQ(with(nullptr, host_pointer, bytes, 64), "V9");
}

TEST_F(Resources, APriorityNeedsItsFeatureAndRange) {
  VkPhysicalDeviceMemoryPriorityFeaturesEXT feature{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &feature};
  VK(vkGetPhysicalDeviceFeatures2)(gpu->physical_device(), &features);
  EXPECT_TRUE(feature.memoryPriority);
  const auto with = [&](float priority) {
    const VkMemoryPriorityAllocateInfoEXT info{VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT, nullptr,
                                               priority};
    return gpu->memory_info(allocate(page, host_type, &info));
  };
  EXPECT_THAT(with(1), Optional(FieldsAre(host_type, page, 1.0F, false, 0, 0)));
  for (const float priority : {-0.1F, 1.1F, std::nanf("")}) {
    EXPECT_FALSE(with(priority));
    EXPECT_EQ(broken(), "V10");
  }
  restart(discrete(), {.disabled = {.memory_priority = true}});
  with(1);
  EXPECT_EQ(broken(), "feature");
}

TEST_F(Resources, OneHeapCanRefuse) {
  gpu->refuse_heap(2, true);
  allocate(page, bar_type);
  EXPECT_EQ(result, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  EXPECT_TRUE(allocate(page, host_type));
  gpu->refuse_heap(2, false);
  EXPECT_TRUE(allocate(page, bar_type));
}

TEST_F(Resources, ManyBuffersAreCheap) {
  constexpr uint64_t per_thread = 50'000, stride = 64;
  restart(phone(), {.real_bytes = true});
  VkDeviceMemory memory = allocate(2 * per_thread * stride + page, 1);
  attach_image(create_image(image_info()), memory);
  const auto create_buffer = VK(vkCreateBuffer);
  const auto bind_buffer = VK(vkBindBufferMemory);
  const auto destroy_buffer = VK(vkDestroyBuffer);
  const auto churn = [&](uint64_t side) {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, 48, transfers};
    std::vector<VkBuffer> buffers(per_thread);
    for (uint64_t i = 0; i < per_thread * 3 / 2; ++i) {
      VkBuffer& buffer = buffers[i % per_thread];
      destroy_buffer(gpu->device(), buffer, nullptr);
      create_buffer(gpu->device(), &info, nullptr, &buffer);
      bind_buffer(gpu->device(), buffer, memory, page + (i % per_thread * 2 + side) * stride);
    }
  };
  std::thread other(churn, 1U);
  churn(0);
  other.join();
  EXPECT_EQ(gpu->live_buffer_count(), 2 * per_thread);
}

}  // namespace
}  // namespace pave::fake
