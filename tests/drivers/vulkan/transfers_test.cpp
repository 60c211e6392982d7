#include <algorithm>
#include <cstring>

#include "drivers/rig.h"

namespace pave::test::on_drivers {
namespace {

constexpr VkImageUsageFlags copyable = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
constexpr VkImageLayout undefined = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;

class Images : public OnDrivers {};

// An odd limit is a multiple of no row and no alignment.
constexpr Setting in_parts[] = {{VK_API_VERSION_1_1, 16_KiB}, {VK_API_VERSION_1_3, 3001}};

INSTANTIATE_TEST_SUITE_P(Drivers, Buffers, testing::ValuesIn(whole_at_each_version), name_of);
INSTANTIATE_TEST_SUITE_P(DriversInParts, Buffers, testing::ValuesIn(in_parts), name_of);
INSTANTIATE_TEST_SUITE_P(Drivers, Images, testing::ValuesIn(whole_at_each_version), name_of);
INSTANTIATE_TEST_SUITE_P(DriversInParts, Images, testing::ValuesIn(in_parts), name_of);

bool supports(const Device& device, const VkImageCreateInfo& info) {
  VkImageFormatProperties most;
  return vkGetPhysicalDeviceImageFormatProperties(device.adapter().handle, info.format, info.imageType,
                                                  info.tiling, info.usage, info.flags, &most) == VK_SUCCESS &&
         info.mipLevels <= most.maxMipLevels && info.arrayLayers <= most.maxArrayLayers;
}

struct Texels {
  VkFormat format;
  uint32_t block_bytes;
  uint32_t block_width = 1;
  uint32_t block_height = 1;
};

/// Uploads every mip and layer, and checks them as a whole, one by one, and with copies of the test's own.
void expect_round_trip(Rig& rig, const VkImageCreateInfo& info, const Texels& texels) {
  SCOPED_TRACE("format " + std::to_string(info.format));
  const vk::Image image = rig.pave.create_image(info).value();
  const vk::ImageRange all = image.range(general, general);
  const Bytes bytes = noise(all.size().value());
  rig.upload(bytes, image.range(undefined, general));
  EXPECT_TRUE(same(rig.readback(bytes.size(), all), bytes));

  std::span<const std::byte> rest = bytes;
  for (uint32_t mip = 0; mip < info.mipLevels; ++mip) {
    SCOPED_TRACE("mip " + std::to_string(mip));
    const auto side = [&](uint32_t full) { return std::max(full >> mip, 1u); };
    const VkExtent3D extent{side(info.extent.width), side(info.extent.height), side(info.extent.depth)};
    const uint64_t layer_size = uint64_t{(extent.width + texels.block_width - 1) / texels.block_width} *
                                ((extent.height + texels.block_height - 1) / texels.block_height) *
                                extent.depth * texels.block_bytes;
    const uint64_t size = layer_size * info.arrayLayers;
    ASSERT_LE(size, rest.size());
    const VkBufferImageCopy region{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip, 0, info.arrayLayers},
                                   .imageExtent = extent};
    const auto copy = [&](VkBuffer host) {
      vkCmdCopyImageToBuffer(rig.cmd, image.image(), general, host, 1, &region);
    };
    EXPECT_TRUE(same(rig.copy_out(size, copy), rest.first(size)));

    vk::ImageRange last_layer = all;
    last_layer.first_mip = mip;
    last_layer.mip_count = 1;
    last_layer.first_layer = info.arrayLayers - 1;
    EXPECT_TRUE(same(rig.readback(layer_size, last_layer), rest.first(size).last(layer_size)));
    rest = rest.subspan(size);
  }
  EXPECT_TRUE(rest.empty());
}

TEST_P(Images, ImagesOfEachShapeKeepEveryMipAndLayer) {
  with_rig([](Rig& rig) {
    const VkImageCreateInfo flat = image_info(rgba, {100, 61}, copyable, 7);
    VkImageCreateInfo line = image_info(rgba, {1000, 1}, copyable, 10);
    line.imageType = VK_IMAGE_TYPE_1D;
    VkImageCreateInfo array = flat;
    array.arrayLayers = 3;
    VkImageCreateInfo cube = image_info(rgba, {32, 32}, copyable, 6);
    cube.flags = VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    cube.arrayLayers = 6;
    VkImageCreateInfo volume = image_info(rgba, {37, 30}, copyable, 6);
    volume.imageType = VK_IMAGE_TYPE_3D;
    volume.extent.depth = 9;
    for (const VkImageCreateInfo& info : {flat, line, array, cube, volume})
      expect_round_trip(rig, info, {rgba, 4});
  });
}

TEST_P(Images, CompressedAndOddlySizedFormatsKeepTheirTexels) {
  with_rig([](Rig& rig) {
    for (const Texels& texels : {Texels{VK_FORMAT_R8_UINT, 1},
                                 {VK_FORMAT_R8G8B8_UINT, 3},
                                 {VK_FORMAT_R8G8B8_UNORM, 3},
                                 {VK_FORMAT_R16G16B16_UINT, 6},
                                 {VK_FORMAT_R32G32B32_UINT, 12},
                                 {VK_FORMAT_R32G32B32A32_UINT, 16},
                                 {VK_FORMAT_BC1_RGBA_UNORM_BLOCK, 8, 4, 4},
                                 {VK_FORMAT_BC7_UNORM_BLOCK, 16, 4, 4},
                                 {VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK, 8, 4, 4},
                                 {VK_FORMAT_ASTC_8x5_UNORM_BLOCK, 16, 8, 5}}) {
      VkImageCreateInfo info = image_info(texels.format, {101, 62}, copyable, 7);
      info.arrayLayers = 2;
      // Many devices have three-channel formats only as plain linear images.
      if (!supports(rig.device, info)) {
        info.tiling = VK_IMAGE_TILING_LINEAR;
        info.mipLevels = info.arrayLayers = 1;
      }
      if (supports(rig.device, info)) {
        expect_round_trip(rig, info, texels);
      } else {
        leave_out("format " + std::to_string(texels.format));
      }
    }
  });
}

TEST_P(Images, ABoxChangesOnlyItsOwnTexels) {
  with_rig([](Rig& rig) {
    for (const Texels& texels : {Texels{rgba, 4}, {VK_FORMAT_BC3_UNORM_BLOCK, 16, 4, 4}}) {
      VkImageCreateInfo info = image_info(texels.format, {256, 128}, copyable, 2);
      info.arrayLayers = 2;
      if (!supports(rig.device, info)) {
        leave_out("format " + std::to_string(texels.format));
        continue;
      }
      const vk::Image image = rig.pave.create_image(info).value();
      const vk::ImageRange all = image.range(general, general);
      Bytes expected = noise(all.size().value());
      rig.upload(expected, image.range(undefined, general));

      // It lies in the second layer of the second mip, which is 128 x 64 and ends the bytes.
      vk::ImageRange part = all;
      part.first_mip = part.first_layer = 1;
      part.box = {{8, 12, 0}, {96, 48, 1}};
      const Bytes patch = noise(part.size().value(), 2);
      rig.upload(patch, part);
      const auto across = [&](size_t width) { return width / texels.block_width * texels.block_bytes; };
      const auto down = [&](size_t height) { return height / texels.block_height; };
      const std::span mip = std::span(expected).last(across(128) * down(64));
      for (size_t row = 0; row < down(48); ++row)
        std::memcpy(&mip[(down(12) + row) * across(128) + across(8)], &patch[row * across(96)], across(96));
      EXPECT_TRUE(same(rig.readback(patch.size(), part), patch));
      EXPECT_TRUE(same(rig.readback(expected.size(), all), expected));
    }
  });
}

/// Clears what a depth format does not keep: the top byte of 24 bits, and floats outside [2^-63, 1).
Bytes as_depth(Bytes bytes, VkFormat format) {
  const bool is_float = format == VK_FORMAT_D32_SFLOAT || format == VK_FORMAT_D32_SFLOAT_S8_UINT;
  if (!is_float && format != VK_FORMAT_D24_UNORM_S8_UINT) return bytes;
  for (size_t top = 3; top < bytes.size(); top += 4)
    bytes[top] = is_float ? (bytes[top] & std::byte{0x1E}) | std::byte{0x20} : std::byte{0};
  return bytes;
}

TEST_P(Images, DepthAndStencilGoSeparately) {
  with_rig([](Rig& rig) {
    for (const VkFormat format : {VK_FORMAT_D16_UNORM, VK_FORMAT_D32_SFLOAT, VK_FORMAT_D24_UNORM_S8_UINT,
                                  VK_FORMAT_D32_SFLOAT_S8_UINT}) {
      SCOPED_TRACE("format " + std::to_string(format));
      const VkImageCreateInfo info =
          image_info(format, {75, 51}, copyable | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, 3);
      if (!supports(rig.device, info)) {
        leave_out("format " + std::to_string(format));
        continue;
      }
      const vk::Image image = rig.pave.create_image(info).value();
      const auto range = [&](VkImageAspectFlags aspect,
                             VkImageLayout old_layout = VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL) {
        vk::ImageRange one = image.range(old_layout, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL);
        one.aspect = aspect;
        return one;
      };
      const vk::ImageRange depth = range(VK_IMAGE_ASPECT_DEPTH_BIT);
      const Bytes depths = as_depth(noise(depth.size().value()), format);
      rig.upload(depths, range(VK_IMAGE_ASPECT_DEPTH_BIT, undefined));
      if (format >= VK_FORMAT_D24_UNORM_S8_UINT) {
        EXPECT_TRUE(fails(range(0).size(), ErrorCode::invalid_argument, {"aspects"}));
        const vk::ImageRange stencil = range(VK_IMAGE_ASPECT_STENCIL_BIT);
        const Bytes stencils = noise(stencil.size().value(), 2);
        rig.upload(stencils, stencil);
        EXPECT_TRUE(same(rig.readback(stencils.size(), stencil), stencils));
      }
      const Bytes found = rig.readback(depths.size(), depth);
      EXPECT_TRUE(same(format == VK_FORMAT_D24_UNORM_S8_UINT ? as_depth(found, format) : found, depths));
    }
  });
}

// The figures are those of Vulkan's registry, vk.xml.
TEST(TexelBlocks, AreThoseOfTheRegistry) {
  constexpr Texels spread[] = {
      {VK_FORMAT_R4G4_UNORM_PACK8, 1},
      {VK_FORMAT_A1R5G5B5_UNORM_PACK16, 2},
      {VK_FORMAT_R8_SRGB, 1},
      {VK_FORMAT_R8G8_UNORM, 2},
      {VK_FORMAT_B8G8R8_SRGB, 3},
      {VK_FORMAT_R8G8B8A8_UNORM, 4},
      {VK_FORMAT_A2B10G10R10_SINT_PACK32, 4},
      {VK_FORMAT_R16_SFLOAT, 2},
      {VK_FORMAT_R16G16_UNORM, 4},
      {VK_FORMAT_R16G16B16_SFLOAT, 6},
      {VK_FORMAT_R16G16B16A16_SFLOAT, 8},
      {VK_FORMAT_R32_UINT, 4},
      {VK_FORMAT_R32G32_SFLOAT, 8},
      {VK_FORMAT_R32G32B32_SFLOAT, 12},
      {VK_FORMAT_R32G32B32A32_UINT, 16},
      {VK_FORMAT_R64_SFLOAT, 8},
      {VK_FORMAT_R64G64_UINT, 16},
      {VK_FORMAT_R64G64B64_SINT, 24},
      {VK_FORMAT_R64G64B64A64_SFLOAT, 32},
      {VK_FORMAT_E5B9G9R9_UFLOAT_PACK32, 4},
      {VK_FORMAT_A4B4G4R4_UNORM_PACK16, 2},
      {VK_FORMAT_B8G8R8G8_422_UNORM, 4, 2, 1},
      {VK_FORMAT_R10X6_UNORM_PACK16, 2},
      {VK_FORMAT_R12X4G12X4_UNORM_2PACK16, 4},
      {VK_FORMAT_G16B16G16R16_422_UNORM, 8, 2, 1},
      {VK_FORMAT_D16_UNORM, 2},
      {VK_FORMAT_X8_D24_UNORM_PACK32, 4},
      {VK_FORMAT_S8_UINT, 1},
      {VK_FORMAT_BC1_RGBA_SRGB_BLOCK, 8, 4, 4},
      {VK_FORMAT_BC2_UNORM_BLOCK, 16, 4, 4},
      {VK_FORMAT_BC4_SNORM_BLOCK, 8, 4, 4},
      {VK_FORMAT_BC6H_UFLOAT_BLOCK, 16, 4, 4},
      {VK_FORMAT_ETC2_R8G8B8A1_SRGB_BLOCK, 8, 4, 4},
      {VK_FORMAT_ETC2_R8G8B8A8_UNORM_BLOCK, 16, 4, 4},
      {VK_FORMAT_EAC_R11_SNORM_BLOCK, 8, 4, 4},
      {VK_FORMAT_EAC_R11G11_UNORM_BLOCK, 16, 4, 4},
      {VK_FORMAT_ASTC_5x4_SRGB_BLOCK, 16, 5, 4},
      {VK_FORMAT_ASTC_10x6_UNORM_BLOCK, 16, 10, 6},
      {VK_FORMAT_ASTC_12x12_SRGB_BLOCK, 16, 12, 12},
      {VK_FORMAT_ASTC_8x5_SFLOAT_BLOCK, 16, 8, 5},
  };
  for (const auto& [format, bytes, width, height] : spread) {
    const auto size = [of = format](uint32_t x, uint32_t y) {
      return vk::ImageRange{.format = of, .extent = {x, y, 1}}.size().value_or(0);
    };
    EXPECT_EQ(size(width, height), bytes) << "format " << format;
    EXPECT_EQ(size(width + 1, height + 1), 4 * bytes) << "format " << format;
  }
  EXPECT_TRUE(fails(vk::ImageRange{.format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, .extent = {2, 2, 1}}.size(),
                    ErrorCode::unsupported));
}

}  // namespace
}  // namespace pave::test::on_drivers
