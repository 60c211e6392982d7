#include "library/rig.h"

namespace pave::test {
namespace {

using Bytes = std::vector<std::byte>;

constexpr VkImageLayout undefined = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageLayout sampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

struct Setting {
  bool is_phone;
  uint64_t staging_bytes;
};

/// Each test runs whole and in parts, on coherent memory and on a phone's that is not.
struct Transfers : testing::TestWithParam<Setting> {
  void finish(vk::Transfer transfer) {
    for (int frames = 0; !transfer.is_ready().value(); ++frames) {
      ASSERT_LT(frames, 2000);
      rig.end_frame();
      ASSERT_OK(transfer.resume(rig.cmd()));
    }
  }

  template <class... Source>
  Bytes read(uint64_t size, const Source&... source) {
    Bytes bytes(size);
    finish(rig.pave.readback(rig.cmd(), source..., bytes).value());
    return bytes;
  }

  vk::Buffer buffer(uint64_t size, const vk::MemoryDesc& desc = {}) {
    return rig.pave.create_buffer(buffer_info(size, storage), desc).value();
  }

  Rig rig{{GetParam().is_phone ? fake::phone() : fake::discrete(),
           {.real_bytes = true},
           [](vk::AllocatorDesc& desc) { desc.limits.staging_bytes = GetParam().staging_bytes; }}};
};

INSTANTIATE_TEST_SUITE_P(All, Transfers,
                         testing::Values(Setting{false, 64_MiB}, Setting{true, 64_MiB}, Setting{false, 3000},
                                         Setting{true, 3000}));

TEST_P(Transfers, RoundTripBuffersOfEveryKind) {
  const Bytes bytes = noise(20'001);
  for (const Intent intent : {Intent::device, Intent::upload, Intent::readback, Intent::dynamic}) {
    for (const bool shared : {false, true}) {
      const vk::Buffer neighbour = buffer(100, {.intent = intent, .shared = shared});
      const vk::Buffer target = buffer(30'000, {.intent = intent, .shared = shared});
      const uint64_t copies = rig.gpu.calls("vkCmdCopyBuffer");
      finish(rig.pave.upload(rig.cmd(), target, 7, bytes).value());
      EXPECT_EQ(rig.gpu.calls("vkCmdCopyBuffer") > copies, intent == Intent::device);
      rig.gpu.cmd_expect_bytes(rig.cmd(), {target.buffer(), target.offset() + 7}, bytes);
      EXPECT_EQ(read(bytes.size(), target, uint64_t{7}), bytes);
    }
  }
}

TEST_P(Transfers, RoundTripArenaSlices) {
  const Bytes bytes = noise(9999);
  for (const Intent intent : {Intent::device, Intent::upload, Intent::readback}) {
    auto arena = rig.pave.create_arena({.capacity = 16_MiB, .usage = storage, .intent = intent}).value();
    ASSERT_OK(arena.allocate(100));
    const vk::Slice slice = arena.allocate(10'000).value();
    finish(rig.pave.upload(rig.cmd(), slice, 1, bytes).value());
    EXPECT_EQ(read(bytes.size(), slice, uint64_t{1}), bytes);
  }
}

TEST_P(Transfers, AReadbackOfDynamicDataIsASnapshotOnEveryDevice) {
  const vk::Buffer source =
      buffer(100, {.intent = Intent::dynamic, .preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT});
  ASSERT_OK(source.write(0, noise(100)));
  Bytes bytes(100);
  vk::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
  rig.end_frame(2);
  ASSERT_OK(source.write(0, Bytes(100)));
  finish(std::move(ticket));
  EXPECT_EQ(bytes, noise(100));
}

TEST_P(Transfers, AReadbackSeesEarlierWorkAndIsReadyOnlyWhenItsFrameRetires) {
  for (const Intent intent : {Intent::device, Intent::readback}) {
    const vk::Buffer source = buffer(100, {.intent = intent});
    rig.gpu.cmd_write(rig.cmd(), {source.buffer(), 0}, 100, 0x05050505);
    Bytes bytes(100);
    const uint64_t copies = rig.gpu.calls("vkCmdCopyBuffer");
    vk::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
    EXPECT_EQ(rig.gpu.calls("vkCmdCopyBuffer") - copies, intent == Intent::device ? 1u : 0u);
    rig.end_frame();
    EXPECT_FALSE(ticket.is_ready().value());
    rig.end_frame();
    EXPECT_TRUE(ticket.is_ready().value());
    EXPECT_THAT(bytes, testing::Each(std::byte{5}));
  }
}

TEST_P(Transfers, AReadbacksSourceCanBeDroppedAtOnce) {
  for (const Intent intent : {Intent::device, Intent::readback}) {
    vk::Buffer source = buffer(100, {.intent = intent});
    rig.gpu.cmd_write(rig.cmd(), {source.buffer(), 0}, 100, 0x05050505);
    Bytes bytes(100);
    vk::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
    source.reset();
    rig.end_frame(4);
    ASSERT_OK(buffer(100, {.intent = Intent::readback}).write(0, noise(100)));
    rig.settle();
    EXPECT_TRUE(ticket.is_ready().value());
    EXPECT_THAT(bytes, testing::Each(std::byte{5}));
  }
}

TEST_P(Transfers, RoundTripImagesWithMipsLayersAndBlocks) {
  struct Case {
    VkFormat format;
    VkExtent3D extent;
    uint32_t mips, layers, size;
    VkImageAspectFlags aspect = VK_IMAGE_ASPECT_COLOR_BIT;
  };
  const Case cases[] = {
      {VK_FORMAT_R8G8B8A8_UNORM, {64, 32, 1}, 7, 1, 4 * 2731},
      {VK_FORMAT_R8G8B8_UNORM, {13, 7, 1}, 2, 30, 3 * 30 * (91 + 18)},
      {VK_FORMAT_R32G32B32_SFLOAT, {300, 3, 1}, 1, 2, 12 * 1800},
      {VK_FORMAT_R8_UNORM, {33, 20, 17}, 3, 1, 11'220 + 1280 + 160},
      {VK_FORMAT_BC1_RGB_UNORM_BLOCK, {130, 70, 1}, 8, 2, 8 * 2 * (594 + 153 + 40 + 8 + 2 + 1 + 1 + 1)},
      {VK_FORMAT_ASTC_8x5_UNORM_BLOCK, {100, 101, 1}, 2, 1, 16 * (13 * 21 + 7 * 10)},
      {VK_FORMAT_D24_UNORM_S8_UINT, {40, 40, 1}, 1, 1, 1600, VK_IMAGE_ASPECT_STENCIL_BIT},
      {VK_FORMAT_D32_SFLOAT, {40, 40, 1}, 1, 1, 6400, VK_IMAGE_ASPECT_DEPTH_BIT}};
  for (const Case& each : cases) {
    SCOPED_TRACE(each.format);
    const vk::Image image = rig.image(image_info(each.extent, each.mips, each.layers, each.format));
    vk::ImageRange range = image.range(undefined, sampled);
    if (each.aspect == VK_IMAGE_ASPECT_STENCIL_BIT) range.aspect = each.aspect;
    ASSERT_EQ(range.size().value(), each.size);
    const Bytes bytes = noise(each.size);
    finish(rig.pave.upload(rig.cmd(), range, bytes).value());
    EXPECT_EQ(rig.gpu.image_layout(image.image(), each.mips - 1, each.layers - 1), sampled);

    Bytes stored;
    for (uint32_t mip = 0; mip < each.mips; ++mip) {
      for (uint32_t layer = 0; layer < each.layers; ++layer)
        std::ranges::copy(rig.gpu.image_bytes(image.image(), mip, layer, each.aspect),
                          std::back_inserter(stored));
    }
    EXPECT_EQ(stored, bytes);
    range.old_layout = sampled;
    EXPECT_EQ(read(each.size, range), bytes);
  }
}

TEST_P(Transfers, ABoxLeavesTheRestOfItsMipAlone) {
  const vk::Image image = rig.image(image_info({200, 200, 1}, 2, 2, VK_FORMAT_R8_UNORM));
  finish(rig.pave.upload(rig.cmd(), image.range(undefined, sampled), Bytes(100'000, std::byte{1})).value());
  vk::ImageRange range = image.range(sampled, sampled);
  range.first_mip = range.first_layer = 1;
  range.box = {{10, 20, 0}, {90, 50, 1}};
  finish(rig.pave.upload(rig.cmd(), range, Bytes(4500, std::byte{2})).value());

  Bytes expected(10'000, std::byte{1});
  EXPECT_EQ(rig.gpu.image_bytes(image.image(), 1, 0), expected);
  for (ptrdiff_t y = 20; y < 70; ++y) std::fill_n(expected.begin() + y * 100 + 10, 90, std::byte{2});
  EXPECT_EQ(rig.gpu.image_bytes(image.image(), 1, 1), expected);
}

struct Staging : testing::Test {
  Rig rig{{.options = {.real_bytes = true},
           .adjust = [](vk::AllocatorDesc& desc) { desc.limits.staging_bytes = 1_MiB; }}};
  vk::Buffer target = rig.buffer(10_MiB);
};

TEST_F(Staging, DataWithinTheLimitIsAlwaysRecordedAtOnce) {
  for (uint64_t i = 0; i < 10; ++i) {
    Bytes bytes = noise(1_MiB, i);
    EXPECT_TRUE(
        rig.pave.upload(rig.cmd(), target, i * 1_MiB, bytes, {.barriers = false}).value().is_recorded());
    std::ranges::fill(bytes, std::byte{0});
  }
  EXPECT_EQ(rig.gpu.calls("vkCmdPipelineBarrier"), 0u);
  rig.gpu.cmd_barrier(rig.cmd());
  for (uint64_t i = 0; i < 10; ++i)
    rig.gpu.cmd_expect_bytes(rig.cmd(), {target.buffer(), i * 1_MiB}, noise(1_MiB, i));
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(1), 0u);
}

TEST_F(Staging, LargerDataNeverHasMoreThanTheLimitInFlight) {
  const Bytes bytes = noise(10_MiB);
  vk::Transfer ticket = rig.pave.upload(rig.cmd(), target, 0, bytes).value();
  ASSERT_OK(ticket.resume(rig.cmd()));
  EXPECT_EQ(ticket.recorded_bytes(), 1_MiB);
  while (!ticket.is_recorded()) {
    rig.end_frame();
    ASSERT_OK(ticket.resume(rig.cmd()));
    ASSERT_LE(rig.gpu.allocated_bytes(1), 2_MiB);
  }
  rig.gpu.cmd_expect_bytes(rig.cmd(), {target.buffer(), 0}, bytes);
  rig.end_frame();
}

TEST_F(Staging, AProgramWithNoFramesSaysWhenTheGpuHasFinished) {
  const Bytes bytes = noise(3_MiB);
  Bytes back(bytes.size());
  for (const bool uploads : {true, false}) {
    VkCommandBuffer cmd = rig.gpu.begin();
    vk::Transfer ticket =
        (uploads ? rig.pave.upload(cmd, target, 0, bytes) : rig.pave.readback(cmd, target, 0, back)).value();
    do {
      ASSERT_OK(ticket.resume(cmd));
      rig.gpu.wait(rig.gpu.submit(rig.graphics, std::exchange(cmd, rig.gpu.begin())));
      ASSERT_OK(ticket.complete_now());
    } while (!ticket.is_ready().value());
  }
  EXPECT_EQ(back, bytes);
}

TEST(StagingBlocks, AreKeptBetweenTheUploadsOfAProgramWithNoFrames) {
  Rig rig;
  const vk::Buffer target = rig.buffer(32_MiB);
  const Bytes bytes(32_MiB);
  uint64_t calls = 0;
  for (int round = 0; round < 3; ++round) {
    calls = rig.gpu.calls("vkAllocateMemory");
    VkCommandBuffer cmd = rig.gpu.begin();
    vk::Transfer ticket = rig.pave.upload(cmd, target, 0, bytes).value();
    rig.gpu.wait(rig.gpu.submit(rig.graphics, cmd));
    ASSERT_OK(ticket.complete_now());
  }
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), calls);
}

TEST_F(Staging, AnUploadThatIsDroppedHalfWayIsReportedUnlessCancelled) {
  const Bytes bytes(2_MiB);
  rig.pave.upload(rig.cmd(), target, 0, bytes).value().cancel();
  EXPECT_TRUE(rig.take_reports().empty());
  ASSERT_OK(rig.pave.upload(rig.cmd(), target, 0, bytes));
  EXPECT_THAT(rig.take_reports(),
              testing::ElementsAre(testing::HasSubstr("dropped with 1048576 bytes (1 MiB) of 2097152")));

  Bytes back(100);
  ASSERT_OK(rig.pave.readback(rig.cmd(), target, 0, back));
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(1), 0u);
}

TEST_F(Staging, ASparseBufferTakesOnlyWhatIsCommitted) {
  auto sparse = rig.sparse_buffer();
  const Bytes bytes = noise(100);
  ASSERT_OK(sparse.commit(1_MiB, 100));
  EXPECT_TRUE(
      fails(rig.pave.upload(rig.cmd(), sparse, 1_MiB + 1, bytes), ErrorCode::not_allocated, {"at 1048577"}));
  ASSERT_OK(rig.pave.upload(rig.cmd(), sparse, 1_MiB, bytes));
  Bytes back(100);
  vk::Transfer ticket = rig.pave.readback(rig.cmd(), sparse, 1_MiB, back).value();
  rig.end_frame(2);
  EXPECT_TRUE(ticket.is_ready().value());
  EXPECT_EQ(back, bytes);
}

TEST_F(Staging, RefusesBadInputAndRecordsNothing) {
  Bytes bytes(64);
  const auto upload = [&](const auto&... to) { return rig.pave.upload(rig.cmd(), to..., bytes); };
  EXPECT_TRUE(fails(upload(target, 10_MiB - 63), ErrorCode::out_of_bounds, {"64 bytes at 10485697"}));
  EXPECT_TRUE(fails(upload(target, UINT64_MAX), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(upload(vk::Buffer(), 0_KiB), ErrorCode::invalid_argument, {"empty"}));
  EXPECT_TRUE(fails(rig.pave.upload(rig.cmd(), target, 0, {}), ErrorCode::invalid_argument, {"0 bytes"}));
  EXPECT_TRUE(
      fails(rig.pave.upload(VK_NULL_HANDLE, target, 0, bytes), ErrorCode::invalid_argument, {"command"}));

  auto moving = rig.arena(Backing::relocating);
  EXPECT_TRUE(fails(rig.pave.upload(rig.cmd(), moving.allocate(2_MiB).value(), 0, Bytes(2_MiB)),
                    ErrorCode::limit_exceeded, {"relocating"}));

  const vk::Image image = rig.image(image_info({8, 8, 1}, 1, 1, VK_FORMAT_BC7_UNORM_BLOCK));
  const auto spoiled = [&](const auto& spoil) {
    vk::ImageRange range = image.range(undefined, sampled);
    spoil(range);
    return upload(range);
  };
  EXPECT_TRUE(fails(spoiled([](auto& r) { r.extent.width = 12; }), ErrorCode::invalid_argument,
                    {"take 96 bytes", "not 64"}));
  EXPECT_TRUE(fails(spoiled([](auto& r) { r.first_mip = 1; }), ErrorCode::out_of_bounds, {"from 1"}));
  EXPECT_TRUE(fails(spoiled([](auto& r) { r.layer_count = 2; }), ErrorCode::out_of_bounds, {"2 layer(s)"}));
  EXPECT_TRUE(fails(spoiled([](auto& r) { r.box = {{2, 0, 0}, {4, 4, 1}}; }), ErrorCode::out_of_bounds,
                    {"blocks of 4 x 4"}));
  EXPECT_TRUE(fails(spoiled([](auto& r) { r.usage = VK_IMAGE_USAGE_SAMPLED_BIT; }),
                    ErrorCode::invalid_argument, {"TRANSFER_DST"}));
  EXPECT_TRUE(
      fails(spoiled([](auto& r) { r.new_layout = undefined; }), ErrorCode::invalid_argument, {"new_layout"}));
  EXPECT_TRUE(fails(spoiled([](auto& r) { r.format = VK_FORMAT_D24_UNORM_S8_UINT; }),
                    ErrorCode::invalid_argument, {"aspects"}));
  EXPECT_TRUE(fails(spoiled([](auto& r) { r.format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM; }),
                    ErrorCode::unsupported, {"format"}));
  EXPECT_TRUE(fails(rig.pave.readback(rig.cmd(), image.range(undefined, sampled), bytes),
                    ErrorCode::invalid_argument, {"discards"}));
  EXPECT_EQ(rig.gpu.calls("vkCmdPipelineBarrier") + rig.gpu.calls("vkCmdCopyBuffer"), 0u);
}

}  // namespace
}  // namespace pave::test
