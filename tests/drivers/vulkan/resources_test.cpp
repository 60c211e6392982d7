#include <memory>

#include "drivers/rig.h"
#include "gpu/vulkan/canvas.h"

namespace pave::test::on_drivers {
namespace {

constexpr VkBufferUsageFlags usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

VkMemoryPropertyFlags flags_of(const Device& device, uint32_t type) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(device.adapter().handle, &memory);
  return memory.memoryTypes[type].propertyFlags;
}

template <class Function>
Function load(const Device& device, const char* name) {
  return reinterpret_cast<Function>(vkGetDeviceProcAddr(device.handle(), name));
}

class Resources : public OnDrivers {};

INSTANTIATE_TEST_SUITE_P(Drivers, Resources, testing::ValuesIn(whole_at_each_version), name_of);

TEST(Drivers, TheValidationLayerNoticesAMissingBarrier) {
  const auto race = [](const Harness& device) {
    Rig rig(device, Limits{}.staging_bytes);
    const vk::Buffer buffer = rig.pave.create_buffer(buffer_info(64, usage)).value();
    for (const uint32_t value : {1u, 2u}) vkCmdFillBuffer(rig.cmd, buffer.buffer(), 0, buffer.size(), value);
    rig.drain();
  };
  on_each_device(Needs::anything, race, {}, true);
}

// Pools, raw memory and kinds of memory

TEST_P(Resources, ACustomPoolKeepsToItsBlocks) {
  with_rig([](Rig& rig) {
    const uint32_t type = rig.pave.create_buffer(buffer_info(1, usage)).value().memory_type();
    const Pool pool =
        rig.pave.create_pool({.memory_type = type, .block_size = 1_MiB, .min_blocks = 1, .max_blocks = 2})
            .value();
    EXPECT_EQ(pool.block_count(), 1u);
    const auto create = [&] { return rig.pave.create_buffer(buffer_info(256_KiB, usage), {.pool = &pool}); };
    std::vector<vk::Buffer> buffers(8);
    for (uint32_t i = 0; i < buffers.size(); ++i) {
      buffers[i] = create().value();
      EXPECT_EQ(buffers[i].memory_type(), type);
      rig.upload(noise(256_KiB, i), buffers[i], 0u);
    }
    EXPECT_EQ(pool.block_count(), 2u);
    EXPECT_TRUE(fails(create(), ErrorCode::out_of_space));
    for (uint32_t i = 0; i < buffers.size(); ++i)
      EXPECT_TRUE(same(rig.readback(256_KiB, buffers[i], 0u), noise(256_KiB, i)));

    buffers.clear();
    EXPECT_TRUE(fails(create(), ErrorCode::out_of_space)) << "their frame has not retired";
    rig.drain();
    ASSERT_OK(rig.pave.trim());
    EXPECT_EQ(pool.block_count(), 1u);
    expect_round_trip(rig, create().value());
  });
}

TEST_P(Resources, ALinearPoolWrapsRoundBehindTheFramesInFlight) {
  with_rig([](Rig& rig) {
    const Pool pool = rig.pave.create_pool({.block_size = 256_KiB, .max_blocks = 1, .linear = true}).value();
    std::vector<Bytes> found(10, Bytes(64_KiB));
    std::vector<vk::Transfer> tickets;
    vk::Buffer previous;
    for (uint32_t frame = 0; frame < found.size(); ++frame) {
      vk::Buffer buffer = rig.pave.create_buffer(buffer_info(64_KiB, usage), {.pool = &pool}).value();
      EXPECT_EQ(buffer.memory_offset(), frame % 4 * 64_KiB);
      rig.upload(noise(64_KiB, frame), buffer, 0u);
      tickets.push_back(rig.pave.readback(rig.cmd, buffer, 0, found[frame]).value());
      previous = std::move(buffer);
      rig.end_frame();
    }
    rig.drain();
    for (uint32_t frame = 0; frame < found.size(); ++frame) {
      EXPECT_TRUE(tickets[frame].poll().value());
      EXPECT_TRUE(same(found[frame], noise(64_KiB, frame)));
    }
  });
}

TEST_P(Resources, TwoBuffersAliasRawMemory) {
  with_rig([](Rig& rig) {
    VkDevice device = rig.device.handle();
    const VkBufferCreateInfo info = buffer_info(10'000, usage);
    tool::vulkan::Owned<VkBuffer> first(rig.device, vkDestroyBuffer), second(rig.device, vkDestroyBuffer);
    for (auto* buffer : {&first, &second})
      ASSERT_EQ(vkCreateBuffer(device, &info, nullptr, buffer->out()), VK_SUCCESS);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, first.get(), &needs);
    const vk::Memory neighbour = rig.pave.allocate(needs).value();
    const vk::Memory memory = rig.pave.allocate(needs, {.min_alignment = 4_KiB}).value();
    EXPECT_EQ(memory.memory(), neighbour.memory());
    EXPECT_EQ(memory.memory_offset() % 4_KiB, 0u);
    for (const auto* buffer : {&first, &second})
      ASSERT_EQ(vkBindBufferMemory(device, buffer->get(), memory.memory(), memory.memory_offset()),
                VK_SUCCESS);

    const Bytes bytes = noise(info.size);
    rig.upload(bytes, vk::Slice{first.get(), 0, info.size}, 0u);
    EXPECT_TRUE(same(rig.readback(info.size, vk::Slice{second.get(), 0, info.size}, 0u), bytes));
  });
}

TEST_P(Resources, ATransientAttachmentCanBeRenderedTo) {
  with_rig([](Rig& rig) {
    const VkImageCreateInfo info = image_info(
        rgba, {256, 256}, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT);
    const vk::Image image = rig.pave.create_image(info, {.intent = Intent::transient}).value();
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(rig.device.handle(), image.image(), &needs);
    VkMemoryPropertyFlags offered = 0;
    for (uint32_t type = 0; type < VK_MAX_MEMORY_TYPES; ++type) {
      if (needs.memoryTypeBits >> type & 1) offered |= flags_of(rig.device, type);
    }
    constexpr VkMemoryPropertyFlags best =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
    EXPECT_EQ(flags_of(rig.device, image.memory_type()) & best, offered & best);

    const tool::vulkan::Canvas canvas(rig.device, image.image(), info);
    canvas.begin(rig.cmd);
    canvas.end(rig.cmd);
    rig.drain();
  });
}

TEST_P(Resources, PrioritiesShareNoBlockWhereTheDeviceHasThem) {
  with_rig([](Rig& rig) {
    const auto create = [&](const vk::MemoryDesc& desc) {
      return rig.pave.create_buffer(buffer_info(4_KiB, usage), desc).value();
    };
    const vk::Buffer low = create({.priority = 0}), high = create({.priority = 1}),
                     nearly = create({.priority = 0.95F});
    const vk::Buffer alone = create({.dedicated = true, .priority = 0.3F});
    EXPECT_EQ(low.memory() != high.memory(), rig.device.allocator_desc().enabled.memory_priority);
    EXPECT_EQ(high.memory(), nearly.memory());
    EXPECT_TRUE(alone.is_dedicated());
    for (const vk::Buffer* buffer : {&low, &high, &alone}) expect_round_trip(rig, *buffer);
  });
}

// External memory

bool can_share(const Device& device, const char* extension, VkExternalMemoryHandleTypeFlagBits type,
               VkExternalMemoryFeatureFlags wanted) {
  const VkPhysicalDeviceExternalBufferInfo query{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
                                                 nullptr, 0, usage, type};
  VkExternalBufferProperties answer{VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
  if (device.has_extension(extension))
    vkGetPhysicalDeviceExternalBufferProperties(device.adapter().handle, &query, &answer);
  const bool can = (answer.externalMemoryProperties.externalMemoryFeatures & wanted) == wanted;
  if (!can) leave_out(extension);
  return can;
}

TEST_P(Resources, ABufferIsExportedAndImportedThroughAFileDescriptor) {
  with_rig([](Rig& rig) {
    constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    if (!can_share(rig.device, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, type,
                   VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT))
      return;
    const VkExternalMemoryBufferCreateInfo declared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                    nullptr, type};
    VkBufferCreateInfo info = buffer_info(100'000, usage);
    info.pNext = &declared;
    vk::External external{.export_types = type};
    const vk::Buffer exported = rig.pave.create_buffer(info, {.external = &external}).value();
    EXPECT_TRUE(exported.is_dedicated());

    // The import takes the descriptor over, so there is none to close.
    const VkMemoryGetFdInfoKHR get{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, exported.memory(),
                                   type};
    VkImportMemoryFdInfoKHR source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, type};
    ASSERT_EQ(
        load<PFN_vkGetMemoryFdKHR>(rig.device, "vkGetMemoryFdKHR")(rig.device.handle(), &get, &source.fd),
        VK_SUCCESS);
    external = {.next = &source};
    const vk::Buffer imported =
        rig.pave.create_buffer(info, {.type_bits = 1u << exported.memory_type(), .external = &external})
            .value();
    EXPECT_NE(imported.memory(), exported.memory());

    const Bytes bytes = noise(info.size);
    rig.upload(bytes, exported, 0u);
    rig.drain();
    EXPECT_TRUE(same(rig.readback(info.size, imported, 0u), bytes));
  });
}

TEST_P(Resources, HostMemoryIsImportedByItsPointer) {
  with_rig([](Rig& rig) {
    constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    if (!can_share(rig.device, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME, type,
                   VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT))
      return;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT rule{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &rule};
    vkGetPhysicalDeviceProperties2(rig.device.adapter().handle, &properties);
    const size_t page = rule.minImportedHostPointerAlignment;
    Bytes storage = noise(5 * page);
    void* pointer = storage.data();
    size_t room = storage.size();
    ASSERT_TRUE(std::align(page, 4 * page, pointer, room));

    VkMemoryHostPointerPropertiesEXT allowed{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    const auto query =
        load<PFN_vkGetMemoryHostPointerPropertiesEXT>(rig.device, "vkGetMemoryHostPointerPropertiesEXT");
    ASSERT_EQ(query(rig.device.handle(), type, pointer, &allowed), VK_SUCCESS);
    const VkExternalMemoryBufferCreateInfo declared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                    nullptr, type};
    VkBufferCreateInfo info = buffer_info(4 * page - 100, usage);
    info.pNext = &declared;
    const VkImportMemoryHostPointerInfoEXT source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                                  nullptr, type, pointer};
    const vk::External external{.next = &source, .size = 4 * page};
    vk::Buffer buffer = rig.pave
                            .create_buffer(info, {.required = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                                  .type_bits = allowed.memoryTypeBits,
                                                  .external = &external})
                            .value();

    const std::span host(static_cast<const std::byte*>(pointer), info.size);
    EXPECT_TRUE(same(rig.readback(info.size, buffer, 0u), host));
    const Bytes bytes = noise(info.size, 2);
    rig.upload(bytes, buffer, 0u);
    rig.drain();
    EXPECT_TRUE(same(host, bytes));
    buffer.reset_now();  // before the storage goes
  });
}

}  // namespace
}  // namespace pave::test::on_drivers
