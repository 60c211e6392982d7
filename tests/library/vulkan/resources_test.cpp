#include "library/rig.h"

namespace pave::test {
namespace {

fake::MemoryInfo info_of(Rig& rig, const vk::Memory& memory) {
  return rig.gpu.memory_info(memory.memory()).value();
}

TEST(Resources, SharedBuffersAreSlicesThatCostNoDriverCall) {
  Rig rig;
  const vk::Buffer first = rig.buffer(100, {.shared = true});
  const uint64_t created = rig.gpu.calls("vkCreateBuffer");
  const vk::Buffer second = rig.buffer(100, {.shared = true});
  EXPECT_EQ(rig.gpu.calls("vkCreateBuffer"), created);
  EXPECT_EQ(second.buffer(), first.buffer());
  EXPECT_EQ(second.offset(), 112u);
  EXPECT_EQ(second.address(), first.address() + 112);

  const vk::Buffer uniforms =
      rig.pave.create_buffer(buffer_info(100, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT), {.shared = true}).value();
  const vk::Buffer large = rig.buffer(2_MiB, {.shared = true});
  EXPECT_NE(uniforms.buffer(), first.buffer());
  EXPECT_EQ(uniforms.address(), 0u);
  EXPECT_NE(large.buffer(), first.buffer());
  EXPECT_EQ(large.offset(), 0u);
}

TEST(Resources, RawMemoryTakesAliasesThatTheCallerBinds) {
  Rig rig({.options = {.allow_aliasing = true}});
  const auto call = [&]<class Function>(const char* name) {
    return reinterpret_cast<Function>(fake::Device::get_instance_proc_addr(rig.gpu.instance(), name));
  };
  const vk::Buffer neighbour = rig.buffer(256);
  const vk::Memory memory = rig.pave.allocate({4096, 256, UINT32_MAX}).value();
  EXPECT_EQ(memory.memory(), neighbour.memory());
  const VkBufferCreateInfo info = buffer_info(4096, storage);
  VkBuffer aliases[2];
  for (VkBuffer& alias : aliases) {
    ASSERT_EQ(call.operator()<PFN_vkCreateBuffer>("vkCreateBuffer")(rig.gpu.device(), &info, nullptr, &alias),
              VK_SUCCESS);
    ASSERT_EQ(call.operator()<PFN_vkBindBufferMemory>("vkBindBufferMemory")(
                  rig.gpu.device(), alias, memory.memory(), memory.memory_offset()),
              VK_SUCCESS);
  }
  rig.gpu.cmd_write(rig.cmd(), {aliases[0], 0}, 4096, 7);
  rig.gpu.cmd_barrier(rig.cmd());
  rig.gpu.cmd_expect(rig.cmd(), {aliases[1], 0}, 4096, 7);
  rig.end_frame(2);
  for (VkBuffer alias : aliases)
    call.operator()<PFN_vkDestroyBuffer>("vkDestroyBuffer")(rig.gpu.device(), alias, nullptr);
}

TEST(Resources, LargeOnesAndThoseThatTheDriverAsksForAreDedicated) {
  Rig rig;
  EXPECT_FALSE(info_of(rig, rig.buffer(15_MiB)).dedicated);
  EXPECT_TRUE(info_of(rig, rig.buffer(16_MiB)).dedicated);
  EXPECT_TRUE(info_of(rig, rig.image(image_info({4096, 4096, 1}))).dedicated);
  for (bool fake::Profile::* wish : {&fake::Profile::prefers_dedicated, &fake::Profile::requires_dedicated}) {
    fake::Profile profile = fake::discrete();
    profile.*wish = true;
    Rig other({profile});
    EXPECT_TRUE(info_of(other, other.buffer(256)).dedicated);
    EXPECT_TRUE(info_of(other, other.image(image_info({4, 4, 1}))).dedicated);
  }
}

TEST(Resources, Case9_AnOptimalImageAndABufferShareNoPage) {
  for (const uint64_t granularity : {1u, 1024u, 4096u, 131'072u}) {
    fake::Profile profile = fake::discrete();
    profile.buffer_image_granularity = granularity;
    Rig rig({profile});
    const vk::Pool pool = rig.pave.create_pool({}).value();
    std::vector<vk::Memory> all;
    for (const vk::Pool* from : {static_cast<const vk::Pool*>(nullptr), &pool}) {
      for (int i = 0; i < 10; ++i) {
        vk::Image image = rig.image(image_info({24, 16, 1}), {.pool = from});
        vk::Buffer buffer = rig.buffer(256, {.pool = from});
        ASSERT_EQ(image.size(), 1536u);
        const auto page = [&](uint64_t offset) { return offset / granularity; };
        EXPECT_TRUE(image.memory() != buffer.memory() ||
                    page(image.memory_offset() + 1535) < page(buffer.memory_offset()) ||
                    page(buffer.memory_offset() + 255) < page(image.memory_offset()));
        all.push_back(std::move(image));
        all.push_back(std::move(buffer));
      }
    }
  }
}

TEST(Resources, Case13_DedicationThatIsOnlyPreferredGivesWayToTheAllocationCount) {
  fake::Profile profile = fake::discrete();
  profile.prefers_dedicated = true;
  Rig rig({profile});
  std::vector<vk::Buffer> buffers(4097);
  for (vk::Buffer& buffer : buffers) buffer = rig.buffer(4_KiB);
  EXPECT_TRUE(buffers.front().is_dedicated());
  EXPECT_FALSE(buffers.back().is_dedicated());

  while (rig.gpu.live_memory_count() < 4096) buffers.push_back(rig.buffer(4_KiB, {.dedicated = true}));
  const uint64_t calls = rig.gpu.calls("vkAllocateMemory");
  EXPECT_TRUE(fails(rig.pave.create_buffer(buffer_info(4_KiB), {.dedicated = true}),
                    ErrorCode::limit_exceeded, {"4096"}));
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), calls);
  EXPECT_EQ(rig.gpu.live_buffer_count(), buffers.size());
}

TEST(Resources, Case16_TheCallersAlignmentHoldsOnEveryPath) {
  fake::Profile profile = fake::discrete();
  profile.buffer_alignment = 64;
  profile.buffer_image_granularity = 1;
  Rig rig({profile});
  const vk::Pool general = rig.pave.create_pool({}).value();
  const vk::Pool linear = rig.pave.create_pool({.linear = true}).value();
  for (vk::MemoryDesc desc :
       {vk::MemoryDesc{}, {.shared = true}, {.dedicated = true}, {.pool = &general}, {.pool = &linear}}) {
    const vk::Buffer before = rig.buffer(64, desc);
    desc.min_alignment = 128;
    const vk::Buffer scratch = rig.buffer(64, desc);
    EXPECT_EQ(scratch.memory_offset() % 128, 0u);
    EXPECT_EQ(scratch.offset() % 128, 0u);
    desc.shared = false;
    EXPECT_EQ(rig.pave.allocate({64, 64, UINT32_MAX}, desc).value().memory_offset() % 128, 0u);
  }
  auto ring = rig.pave.create_ring({.usage = storage, .min_alignment = 128}).value();
  ASSERT_TRUE(ring.allocate(64));
  EXPECT_EQ(ring.allocate(64).offset, 128u);
}

TEST(Resources, PrioritiesReachTheDriverAndKeepBlocksApart) {
  Rig rig;
  const vk::Buffer usual = rig.buffer(256);
  EXPECT_EQ(info_of(rig, usual).priority, 0.5F);
  EXPECT_EQ(rig.buffer(256, {.priority = 0.55F}).memory(), usual.memory());
  EXPECT_EQ(info_of(rig, rig.buffer(256, {.priority = 0.9F})).priority, 1.0F);
  EXPECT_EQ(info_of(rig, rig.buffer(256, {.dedicated = true, .priority = 0.9F})).priority, 0.9F);

  Rig without({.options = {.disabled = {.memory_priority = true}}});
  EXPECT_EQ(without.buffer(256, {.priority = 0}).memory(), without.buffer(256, {.priority = 1}).memory());
}

TEST(Resources, TransientAttachmentsAreLazilyAllocatedWhereThatExists) {
  VkImageCreateInfo info = image_info({64, 64, 1});
  info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
  Rig phone({fake::phone()});
  const vk::Image lazy = phone.image(info, {.intent = Intent::transient});
  EXPECT_EQ(lazy.memory_type(), 2u);
  EXPECT_TRUE(lazy.is_dedicated());
  EXPECT_EQ(phone.image(info).memory_type(), 0u);
  EXPECT_EQ(phone.image(image_info({64, 64, 1}), {.intent = Intent::transient}).memory_type(), 0u);
  Rig desktop;
  EXPECT_EQ(desktop.image(info, {.intent = Intent::transient}).memory_type(), 0u);
}

TEST(Resources, ExternalMemoryIsDeclaredOnBothSidesAndNeverPooled) {
  constexpr auto fd = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  constexpr auto host = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
  Rig rig;
  VkBufferCreateInfo info = buffer_info(1000, storage);
  vk::External external{.export_types = fd};
  EXPECT_TRUE(
      fails(rig.pave.create_buffer(info, {.external = &external}), ErrorCode::invalid_argument, {"pNext"}));

  VkExternalMemoryBufferCreateInfo declared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                            fd};
  info.pNext = &declared;
  const fake::MemoryInfo exported =
      info_of(rig, rig.pave.create_buffer(info, {.external = &external}).value());
  EXPECT_EQ(exported.export_types, fd);
  EXPECT_TRUE(exported.dedicated);
  const VkImportMemoryFdInfoKHR from_fd{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, fd, 3};
  external = {.next = &from_fd};
  EXPECT_EQ(info_of(rig, rig.pave.create_buffer(info, {.external = &external}).value()).import_type, fd);

  alignas(4096) static std::byte page[4096];
  declared.handleTypes = host;
  const VkImportMemoryHostPointerInfoEXT from_host{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                                   nullptr, host, page};
  external = {.next = &from_host, .size = 4096};
  for (const uint64_t size : {1000u, 4096u}) {
    info.size = size;
    const vk::Buffer wrapped =
        rig.pave.create_buffer(info, {.intent = Intent::upload, .external = &external}).value();
    EXPECT_EQ(info_of(rig, wrapped).size, 4096u);
    EXPECT_FALSE(info_of(rig, wrapped).dedicated);
  }
}

TEST(Resources, AnImportIsNeitherOversizedWhenDedicatedNorMadeTwice) {
  constexpr auto fd = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  fake::Profile profile = fake::discrete();
  profile.external_requires_dedicated = true;
  Rig rig({profile});
  const VkExternalMemoryBufferCreateInfo declared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                  nullptr, fd};
  VkBufferCreateInfo info = buffer_info(4096, storage);
  info.pNext = &declared;
  const VkImportMemoryFdInfoKHR from_fd{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, fd, 3};
  vk::External external{.next = &from_fd, .size = 65'536};
  EXPECT_TRUE(fails(rig.pave.create_buffer(info, {.external = &external}), ErrorCode::invalid_argument,
                    {"4096", "65536"}));

  rig.gpu.set_hook([&](std::string_view name) {
    if (name == "vkMapMemory") rig.gpu.fail_call(1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  });
  external.size = 0;
  EXPECT_TRUE(fails(rig.pave.create_buffer(info, {.intent = Intent::upload, .external = &external}),
                    ErrorCode::driver_failure, {"consumed"}));
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 1u);
}

TEST(Resources, RefuseBadInputBeforeTheDriverSeesIt) {
  Rig rig;
  const auto buffer = [&](uint64_t size, const vk::MemoryDesc& desc = {}) {
    return rig.pave.create_buffer(buffer_info(size), desc);
  };
  const auto image = [&](const VkImageCreateInfo& info, const vk::MemoryDesc& desc = {}) {
    return rig.pave.create_image(info, desc);
  };
  const vk::Pool no_pool;
  VkBufferCreateInfo sparse = buffer_info(1);
  sparse.flags = VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT;
  EXPECT_TRUE(fails(buffer(0), ErrorCode::invalid_argument, {"size"}));
  EXPECT_TRUE(fails(buffer(UINT64_MAX), ErrorCode::limit_exceeded, {"one buffer"}));
  EXPECT_TRUE(fails(rig.pave.create_buffer(buffer_info(1, 0)), ErrorCode::invalid_argument, {"usage"}));
  EXPECT_TRUE(fails(rig.pave.create_buffer(sparse), ErrorCode::invalid_argument, {"create_sparse_buffer"}));
  EXPECT_TRUE(fails(buffer(1, {.intent = Intent::transient}), ErrorCode::invalid_argument, {"images"}));
  EXPECT_TRUE(fails(buffer(1, {.min_alignment = 48}), ErrorCode::invalid_argument, {"48"}));
  EXPECT_TRUE(fails(buffer(1, {.shared = true, .dedicated = true}), ErrorCode::invalid_argument, {"shared"}));
  EXPECT_TRUE(fails(buffer(1, {.priority = 1.5F}), ErrorCode::invalid_argument, {"priority"}));
  EXPECT_TRUE(fails(buffer(1, {.pool = &no_pool}), ErrorCode::invalid_argument, {"pool is empty"}));
  EXPECT_TRUE(fails(image(image_info({0, 4, 1})), ErrorCode::invalid_argument, {"0 x 4 x 1"}));
  EXPECT_TRUE(
      fails(image(image_info({4, 4, 4}, 1, 2)), ErrorCode::invalid_argument, {"3D image", "2 layer(s)"}));
  EXPECT_TRUE(fails(image(image_info({4, 4, 1}, 1, 1, VK_FORMAT_UNDEFINED)), ErrorCode::invalid_argument,
                    {"format"}));
  EXPECT_TRUE(fails(image(image_info({4, 4, 1}, 4)), ErrorCode::invalid_argument, {"4 mips"}));
  EXPECT_TRUE(fails(image(image_info({20'000, 4, 1})), ErrorCode::limit_exceeded, {"20000", "16384"}));
  EXPECT_TRUE(fails(image(image_info({4, 4, 1}), {.intent = Intent::upload}), ErrorCode::invalid_argument,
                    {"optimal"}));
  EXPECT_TRUE(fails(rig.pave.allocate({0, 1, 1}), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(rig.pave.allocate({1, 0, 1}), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(rig.pave.allocate({UINT64_MAX, 1, 1}), ErrorCode::limit_exceeded, {"one allocation"}));
  EXPECT_EQ(rig.gpu.calls("vkCreateBuffer") + rig.gpu.calls("vkCreateImage"), 0u);

  constexpr auto impossible = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  EXPECT_TRUE(fails(buffer(1, {.required = impossible}), ErrorCode::unsupported, {"required flags 0x9"}));
  EXPECT_TRUE(fails(buffer(1, {.intent = Intent::upload, .type_bits = 1}), ErrorCode::unsupported,
                    {"mask 0x1", "upload"}));
  EXPECT_TRUE(fails(buffer(5_GiB), ErrorCode::limit_exceeded, {"4294967296"}));
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 0u);
  EXPECT_EQ(rig.gpu.live_buffer_count(), 0u);
}

}  // namespace
}  // namespace pave::test
