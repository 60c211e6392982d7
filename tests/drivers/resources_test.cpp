#include <algorithm>
#include <cstring>
#include <iostream>
#include <memory>
#include <random>

#include "drivers/devices.h"
#include "gpu/canvas.h"
#include "gpu/frame_loop.h"
#include "gpu/infos.h"
#include "support/results.h"

namespace pave::test {
namespace {

using tool::buffer_info;
using tool::Device;
using tool::image_info;
using Bytes = std::vector<std::byte>;

constexpr VkBufferUsageFlags usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
constexpr VkImageUsageFlags copyable = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
constexpr VkImageLayout undefined = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkFormat rgba = VK_FORMAT_R8G8B8A8_UNORM;

Bytes noise(uint64_t size, uint32_t seed = 1) {
  std::mt19937 random(seed);
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// Names the first difference, where GoogleTest would print both in full.
testing::AssertionResult same(std::span<const std::byte> found, std::span<const std::byte> expected) {
  if (std::ranges::equal(found, expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << found.size() << " bytes differ from the " << expected.size()
                                     << " expected, at "
                                     << std::ranges::mismatch(found, expected).in1 - found.begin();
}

/// Says what a device lacks. The test goes on with the other devices.
void leave_out(const std::string& what) { std::cout << "  left out: " << what << '\n'; }

/// An allocator, and frames that stay in flight.
struct Rig {
  Rig(const Device& on, uint64_t staging_bytes) : device(on), frames(on), cmd(frames.begin()) {
    vk::AllocatorDesc desc = device.allocator_desc();
    desc.limits.staging_bytes = staging_bytes;
    desc.reporter.report = [](void*, const Error& error) { ADD_FAILURE() << error.message(); };
    pave = vk::Allocator::create(desc).value();
  }

  void end_frame() {
    frames.submit(pave.advance(frames.point()).value());
    cmd = frames.begin();
  }
  /// Ends the frame, and retires it.
  void drain() {
    const vk::Point point = frames.point();
    end_frame();
    frames.wait(point);
    pave.submit_binds().value();
  }

  /// Takes as many frames as the ticket needs. An upload that fits takes none, so only its own barriers order
  /// it before what follows.
  template <class... Target>
  void upload(const Bytes& bytes, const Target&... target) {
    vk::Transfer ticket = tool::unwrap(pave.upload(cmd, target..., bytes));
    while (!ticket.is_recorded()) resume(ticket);
  }
  template <class... Source>
  Bytes readback(uint64_t size, const Source&... source) {
    Bytes bytes(size, std::byte{0xEE});
    vk::Transfer ticket = tool::unwrap(pave.readback(cmd, source..., bytes));
    EXPECT_FALSE(ticket.is_ready().value()) << "its frame has not been submitted";
    while (!ticket.is_ready().value()) resume(ticket);
    return bytes;
  }
  void resume(vk::Transfer& ticket) {
    if (frames.point().value > 10'000) throw std::runtime_error("a transfer makes no progress");
    end_frame();
    tool::unwrap(ticket.resume(cmd));
  }

  /// What `record(buffer)` copies. It checks Pave's transfers from outside, as a round trip alone would hide
  /// a mistake that both directions make.
  template <class Record>
  Bytes copy_out(uint64_t size, Record record) {
    const vk::Buffer host =
        pave.create_buffer(buffer_info(size, usage), {.intent = Intent::readback}).value();
    tool::full_barrier(cmd);
    record(host.buffer());
    drain();
    Bytes bytes(size);
    EXPECT_OK(host.read(0, bytes));
    return bytes;
  }
  Bytes copy_out(VkBuffer buffer, uint64_t offset, uint64_t size) {
    const VkBufferCopy region{offset, 0, size};
    return copy_out(size, [&](VkBuffer host) { vkCmdCopyBuffer(cmd, buffer, host, 1, &region); });
  }

  [[nodiscard]] VkMemoryPropertyFlags flags_of(uint32_t type) const {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(device.adapter().handle, &memory);
    return memory.memoryTypes[type].propertyFlags;
  }

  [[nodiscard]] bool supports(const VkImageCreateInfo& info) const {
    VkImageFormatProperties most;
    return vkGetPhysicalDeviceImageFormatProperties(device.adapter().handle, info.format, info.imageType,
                                                    info.tiling, info.usage, info.flags,
                                                    &most) == VK_SUCCESS &&
           info.mipLevels <= most.maxMipLevels && info.arrayLayers <= most.maxArrayLayers;
  }

  template <class Function>
  Function load(const char* name) const {
    return reinterpret_cast<Function>(vkGetDeviceProcAddr(device.handle(), name));
  }

  const Device& device;
  vk::Allocator pave;
  tool::FrameLoop frames;
  VkCommandBuffer cmd;
};

struct Setting {
  uint32_t api_version;
  uint64_t staging_bytes;
};

std::string name_of(const testing::TestParamInfo<Setting>& info) {
  return "Vulkan1_" + std::to_string(VK_API_VERSION_MINOR(info.param.api_version)) +
         (info.param.staging_bytes < Limits{}.staging_bytes ? "_InParts" : "");
}

class OnDrivers : public testing::TestWithParam<Setting> {
 protected:
  static void with_rig(const std::function<void(Rig&)>& body, Needs needs = Needs::anything) {
    const auto run = [&](const Device& device) {
      Rig rig(device, GetParam().staging_bytes);
      body(rig);
    };
    on_each_device(needs, run, GetParam().api_version);
  }
};
class Transfers : public OnDrivers {};
class Resources : public OnDrivers {};

const auto whole_at_each_version = {Setting{VK_API_VERSION_1_1, Limits{}.staging_bytes},
                                    Setting{VK_API_VERSION_1_2, Limits{}.staging_bytes},
                                    Setting{VK_API_VERSION_1_3, Limits{}.staging_bytes}};
INSTANTIATE_TEST_SUITE_P(Drivers, Resources, testing::ValuesIn(whole_at_each_version), name_of);
INSTANTIATE_TEST_SUITE_P(Drivers, Transfers, testing::ValuesIn(whole_at_each_version), name_of);
// An odd limit is a multiple of no row and no alignment.
INSTANTIATE_TEST_SUITE_P(DriversInParts, Transfers,
                         testing::Values(Setting{VK_API_VERSION_1_1, 16_KiB},
                                         Setting{VK_API_VERSION_1_3, 3001}),
                         name_of);

// Buffers

/// Fills a buffer or slice, overwrites an unaligned part of it, and reads both ways.
template <class Target>
void expect_round_trip(Rig& rig, const Target& target, VkBuffer buffer, uint64_t offset, uint64_t size) {
  Bytes expected = noise(size);
  rig.upload(expected, target, 0u);
  const Bytes patch = noise(size / 3, 2);
  rig.upload(patch, target, 7u);
  std::ranges::copy(patch, expected.begin() + 7);

  EXPECT_TRUE(same(rig.readback(size, target, 0u), expected));
  EXPECT_TRUE(same(rig.readback(size - 13, target, 13u), std::span(expected).subspan(13)));
  EXPECT_TRUE(same(rig.copy_out(buffer, offset, size), expected));
}
void expect_round_trip(Rig& rig, const vk::Buffer& buffer) {
  expect_round_trip(rig, buffer, buffer.buffer(), buffer.offset(), buffer.size());
}

TEST_P(Transfers, BuffersOfEachIntentKeepTheirBytesAndTheirNeighbours) {
  with_rig([](Rig& rig) {
    for (const Intent intent : {Intent::device, Intent::upload, Intent::readback, Intent::dynamic}) {
      for (const bool shared : {false, true}) {
        SCOPED_TRACE(std::string(to_string(intent)) + (shared ? ", shared" : ""));
        const auto create = [&](uint64_t size) {
          return rig.pave
              .create_buffer(buffer_info(size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
                             {.intent = intent, .shared = shared})
              .value();
        };
        const vk::Buffer before = create(100), buffer = create(40'001), after = create(100);
        EXPECT_EQ(buffer.buffer() == before.buffer(), shared);
        EXPECT_EQ(buffer.data() == nullptr, intent == Intent::device);
        const Bytes guard = noise(100, 3);
        for (const vk::Buffer* neighbour : {&before, &after}) rig.upload(guard, *neighbour, 0u);
        expect_round_trip(rig, buffer);
        for (const vk::Buffer* neighbour : {&before, &after})
          EXPECT_TRUE(same(rig.readback(100, *neighbour, 0u), guard));
      }
    }
  });
}

TEST_P(Transfers, ArenaSlicesKeepTheirBytes) {
  with_rig([](Rig& rig) {
    for (const Intent intent : {Intent::device, Intent::upload, Intent::readback, Intent::dynamic}) {
      for (const Promises promises : {Promises{}, Promises{.one_buffer = false}}) {
        auto arena = rig.pave
                         .create_arena({.capacity = 16_MiB,
                                        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                        .intent = intent,
                                        .promises = promises})
                         .value();
        SCOPED_TRACE(std::string(to_string(intent)) + ", " + to_string(arena.backing()));
        ASSERT_OK(arena.allocate(100));
        const vk::Slice slice = arena.allocate(40'001, 12).value();
        expect_round_trip(rig, slice, slice.buffer, slice.offset, slice.size);
      }
    }
  });
}

TEST_P(Transfers, ASparseBufferKeepsBytesThatStraddleGranules) {
  const auto body = [](Rig& rig) {
    auto sparse = rig.pave.create_sparse_buffer({.size = 1_GiB, .usage = usage}).value();
    const vk::Slice slice{sparse.buffer(), 700_MiB - 20'000, 40'001};
    ASSERT_OK(sparse.commit(slice.offset, slice.size));
    expect_round_trip(rig, slice, slice.buffer, slice.offset, slice.size);
  };
  with_rig(body, Needs::sparse);
}

TEST_P(Transfers, NoMoreThanTheStagingLimitIsRecordedAtOnce) {
  with_rig([](Rig& rig) {
    const uint64_t limit = GetParam().staging_bytes;
    const Bytes bytes = noise(std::min(limit * 10, 9_MiB));
    const vk::Buffer buffer = rig.pave.create_buffer(buffer_info(bytes.size(), usage)).value();
    vk::Transfer ticket = rig.pave.upload(rig.cmd, buffer, 0, bytes).value();
    EXPECT_EQ(ticket.recorded_bytes(), std::min<uint64_t>(limit, bytes.size()));
    while (!ticket.is_ready().value()) {
      const uint64_t before = ticket.recorded_bytes();
      rig.resume(ticket);
      EXPECT_LE(ticket.recorded_bytes() - before, limit);
    }
    EXPECT_TRUE(same(rig.readback(bytes.size(), buffer, 0u), bytes));
    EXPECT_LT(rig.pave.statistics().live_bytes, bytes.size() + 64_KiB) << "the staging has been released";
  });
}

// Images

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

TEST_P(Transfers, ImagesOfEachShapeKeepEveryMipAndLayer) {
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

TEST_P(Transfers, CompressedAndOddlySizedFormatsKeepTheirTexels) {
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
      if (!rig.supports(info)) {
        info.tiling = VK_IMAGE_TILING_LINEAR;
        info.mipLevels = info.arrayLayers = 1;
      }
      if (rig.supports(info)) {
        expect_round_trip(rig, info, texels);
      } else {
        leave_out("format " + std::to_string(texels.format));
      }
    }
  });
}

TEST_P(Transfers, ABoxChangesOnlyItsOwnTexels) {
  with_rig([](Rig& rig) {
    for (const Texels& texels : {Texels{rgba, 4}, {VK_FORMAT_BC3_UNORM_BLOCK, 16, 4, 4}}) {
      VkImageCreateInfo info = image_info(texels.format, {256, 128}, copyable, 2);
      info.arrayLayers = 2;
      if (!rig.supports(info)) {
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

TEST_P(Transfers, DepthAndStencilGoSeparately) {
  with_rig([](Rig& rig) {
    for (const VkFormat format : {VK_FORMAT_D16_UNORM, VK_FORMAT_D32_SFLOAT, VK_FORMAT_D24_UNORM_S8_UINT,
                                  VK_FORMAT_D32_SFLOAT_S8_UINT}) {
      SCOPED_TRACE("format " + std::to_string(format));
      const VkImageCreateInfo info =
          image_info(format, {75, 51}, copyable | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, 3);
      if (!rig.supports(info)) {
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
      EXPECT_TRUE(tickets[frame].is_ready().value());
      EXPECT_TRUE(same(found[frame], noise(64_KiB, frame)));
    }
  });
}

TEST_P(Resources, TwoBuffersAliasRawMemory) {
  with_rig([](Rig& rig) {
    VkDevice device = rig.device.handle();
    const VkBufferCreateInfo info = buffer_info(10'000, usage);
    tool::Owned<VkBuffer> first(rig.device, vkDestroyBuffer), second(rig.device, vkDestroyBuffer);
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
      if (needs.memoryTypeBits >> type & 1) offered |= rig.flags_of(type);
    }
    constexpr VkMemoryPropertyFlags best =
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
    EXPECT_EQ(rig.flags_of(image.memory_type()) & best, offered & best);

    const tool::Canvas canvas(rig.device, image.image(), info);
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
    const vk::Buffer exported = rig.pave.create_buffer(info, {.external = {.export_types = type}}).value();
    EXPECT_TRUE(exported.is_dedicated());

    // The import takes the descriptor over, so there is none to close.
    const VkMemoryGetFdInfoKHR get{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, exported.memory(),
                                   type};
    VkImportMemoryFdInfoKHR source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, type};
    ASSERT_EQ(rig.load<PFN_vkGetMemoryFdKHR>("vkGetMemoryFdKHR")(rig.device.handle(), &get, &source.fd),
              VK_SUCCESS);
    const vk::Buffer imported =
        rig.pave
            .create_buffer(info, {.type_bits = 1u << exported.memory_type(), .external = {.next = &source}})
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
        rig.load<PFN_vkGetMemoryHostPointerPropertiesEXT>("vkGetMemoryHostPointerPropertiesEXT");
    ASSERT_EQ(query(rig.device.handle(), type, pointer, &allowed), VK_SUCCESS);
    const VkExternalMemoryBufferCreateInfo declared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                    nullptr, type};
    VkBufferCreateInfo info = buffer_info(4 * page - 100, usage);
    info.pNext = &declared;
    const VkImportMemoryHostPointerInfoEXT source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                                  nullptr, type, pointer};
    vk::Buffer buffer = rig.pave
                            .create_buffer(info, {.required = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                                  .type_bits = allowed.memoryTypeBits,
                                                  .external = {.next = &source, .size = 4 * page}})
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
}  // namespace pave::test
