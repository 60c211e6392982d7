#include "library/transfers.h"

namespace pave::test {
namespace {

constexpr VkImageLayout undefined = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageLayout sampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;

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

TEST(ImageTransfers, RefuseBadInputAndRecordNothing) {
  Rig rig;
  Bytes bytes(64);
  const vk::Image image = rig.image(image_info({8, 8, 1}, 1, 1, VK_FORMAT_BC7_UNORM_BLOCK));
  const auto spoiled = [&](const auto& spoil) {
    vk::ImageRange range = image.range(undefined, sampled);
    spoil(range);
    return rig.pave.upload(rig.cmd(), range, bytes);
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
  EXPECT_EQ(rig.calls(Call::barrier) + rig.calls(Call::copy), 0u);
}

}  // namespace
}  // namespace pave::test
