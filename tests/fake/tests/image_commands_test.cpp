// Copies between buffers and images, layouts and image barriers.

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

constexpr VkImageLayout undefined = VK_IMAGE_LAYOUT_UNDEFINED;
constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkImageLayout source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout destination = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
constexpr VkImageLayout sampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
constexpr VkImageAspectFlags depth = VK_IMAGE_ASPECT_DEPTH_BIT;
constexpr VkImageAspectFlags stencil = VK_IMAGE_ASPECT_STENCIL_BIT;

/// One side of a barrier.
struct Side {
  VkImageLayout layout = undefined;
  VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
  VkAccessFlags access = 0;
};
constexpr Side written{destination, transfer, VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Side copied{source, transfer, VK_ACCESS_TRANSFER_READ_BIT};
constexpr Side drawn{sampled, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT};

constexpr VkImageSubresourceRange all_of(VkImageAspectFlags aspects) {
  return {aspects, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS};
}
constexpr VkBufferImageCopy whole{.imageSubresource = {color, 0, 0, 1}, .imageExtent = {16, 16, 1}};

class ImageCommands : public Rig {
 protected:
  ImageCommands() {
    restart(discrete(), {.real_bytes = true});
    up = mapped();
    down = mapped();
    up.write(random_bytes(page));
    cmd = gpu->begin();
  }

  void change(VkImage image, Side from, Side to, VkImageSubresourceRange range = all_of(color),
              uint32_t family = 0) {
    const VkImageMemoryBarrier info{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    nullptr,
                                    from.access,
                                    to.access,
                                    from.layout,
                                    to.layout,
                                    0,
                                    family,
                                    image,
                                    range};
    VK(vkCmdPipelineBarrier)(cmd, from.stage, to.stage, 0, 0, nullptr, 0, nullptr, 1, &info);
  }

  /// A new image, ready to be written.
  VkImage prepared(const VkImageCreateInfo& info = image_info(), VkImageAspectFlags aspects = color) {
    VkImage image = bound_image(info);
    change(image, {}, written, all_of(aspects));
    return image;
  }

  void upload(VkImage image, const VkBufferImageCopy& region = whole, VkImageLayout layout = destination) {
    VK(vkCmdCopyBufferToImage)(cmd, up.buffer, image, layout, 1, &region);
  }

  void read_back(VkImage image, const VkBufferImageCopy& region = whole, VkImageLayout layout = source) {
    VK(vkCmdCopyImageToBuffer)(cmd, image, layout, down.buffer, 1, &region);
    barrier_to_host(cmd);
  }

  std::string run() {
    gpu->submit(graphics, std::exchange(cmd, gpu->begin()));
    return broken();
  }

  Mapped up;
  Mapped down;
  VkCommandBuffer cmd = VK_NULL_HANDLE;
};

TEST_F(ImageCommands, MipsAndLayersRoundTripInEveryKindOfFormat) {
  // The bytes of 17 by 11 texels.
  const std::pair<VkFormat, uint64_t> formats[] = {{VK_FORMAT_R8_UNORM, 187},
                                                   {VK_FORMAT_R8G8B8_UNORM, 187 * 3},
                                                   {VK_FORMAT_R16G16B16A16_SFLOAT, 187 * 8},
                                                   {VK_FORMAT_R32G32B32_SFLOAT, 187 * 12},
                                                   {VK_FORMAT_BC7_UNORM_BLOCK, 15 * 16},
                                                   {VK_FORMAT_ETC2_R8G8B8_UNORM_BLOCK, 15 * 8},
                                                   {VK_FORMAT_ASTC_8x5_UNORM_BLOCK, 9 * 16}};
  for (const auto& [format, size] : formats) {
    VkImage image = prepared(image_info(format, 35, 22, 3, 3));
    const VkBufferImageCopy region{
        .bufferOffset = 48, .imageSubresource = {color, 1, 1, 2}, .imageExtent = {17, 11, 1}};
    upload(image, region);
    change(image, written, drawn);
    change(image, drawn, copied, {color, 1, 1, 1, 2});
    read_back(image, region);
    EXPECT_EQ(run(), "");
    EXPECT_EQ(gpu->image_bytes(image, 1, 2), up.read(size, 48 + size));
    EXPECT_EQ(down.read(2 * size, 48), up.read(2 * size, 48));
    EXPECT_EQ(gpu->image_layout(image, 1, 2), source);
    EXPECT_EQ(gpu->image_layout(image, 1, 0), sampled);
  }
}

TEST_F(ImageCommands, ABoxFollowsItsOffsetAndPitches) {
  VkImageCreateInfo info = image_info(VK_FORMAT_R8_UNORM, 4, 4);
  info.imageType = VK_IMAGE_TYPE_3D;
  info.extent.depth = 4;
  VkImage image = prepared(info);
  std::vector<std::byte> expected = gpu->image_bytes(image);
  upload(image, {8, 5, 3, {color, 0, 0, 1}, {1, 2, 1}, {3, 2, 2}});
  EXPECT_EQ(run(), "");
  for (size_t z = 0; z < 2; ++z)
    for (size_t y = 0; y < 2; ++y)
      for (size_t x = 0; x < 3; ++x)
        expected[(z + 1) * 16 + (y + 2) * 4 + x + 1] = up.data[8 + z * 15 + y * 5 + x];
  EXPECT_EQ(gpu->image_bytes(image), expected);
}

TEST_F(ImageCommands, DepthAndStencilAreCopiedApartAndTransitionedTogether) {
  VkImage image = prepared(image_info(VK_FORMAT_D24_UNORM_S8_UINT), depth | stencil);
  upload(image, {0, 0, 0, {depth, 0, 0, 1}, {}, whole.imageExtent});
  upload(image, {2048, 0, 0, {stencil, 0, 0, 1}, {}, whole.imageExtent});
  EXPECT_EQ(run(), "");
  EXPECT_EQ(gpu->image_bytes(image, 0, 0, depth), up.read(1024));
  EXPECT_EQ(gpu->image_bytes(image, 0, 0, stencil), up.read(256, 2048));
  upload(image, {0, 0, 0, {depth | stencil, 0, 0, 1}, {}, whole.imageExtent});
  EXPECT_EQ(run(), "usage");
  change(image, written, copied, all_of(depth));
  EXPECT_EQ(run(), "usage");
}

TEST_F(ImageCommands, RegionsAreWholeBlocksInsideBothSides) {
  using Region = VkBufferImageCopy;
  VkImage image = prepared(image_info(VK_FORMAT_BC1_RGB_UNORM_BLOCK, 18, 18));
  const auto with = [&](void (*edit)(Region&)) {
    Region region = whole;
    edit(region);
    upload(image, region);
    return run();
  };
  EXPECT_EQ(with([](Region& r) { r.imageExtent.width = 18; }), "");
  EXPECT_EQ(with([](Region& r) { r.imageExtent.width = 17; }), "usage");
  EXPECT_EQ(with([](Region& r) { r.imageOffset.y = 2; }), "usage");
  EXPECT_EQ(with([](Region& r) { r.bufferOffset = 4; }), "usage");
  EXPECT_EQ(with([](Region& r) { r.bufferRowLength = 12; }), "usage");
  EXPECT_EQ(with([](Region& r) { r.bufferImageHeight = 18; }), "usage");
  EXPECT_EQ(with([](Region& r) { r.imageSubresource.aspectMask = depth; }), "usage");
  EXPECT_EQ(with([](Region& r) { r.imageExtent.width = 20; }), "bounds");
  EXPECT_EQ(with([](Region& r) { r.imageOffset.x = -4; }), "bounds");
  EXPECT_EQ(with([](Region& r) { r.imageExtent.depth = 0; }), "bounds");
  EXPECT_EQ(with([](Region& r) { r.imageSubresource.mipLevel = 1; }), "bounds");
  EXPECT_EQ(with([](Region& r) { r.imageSubresource.layerCount = 2; }), "bounds");
  EXPECT_EQ(with([](Region& r) { r.bufferOffset = page - 128; }), "");
  EXPECT_EQ(with([](Region& r) { r.bufferOffset = page - 120; }), "bounds");
  image = prepared(image_info(VK_FORMAT_R8_UNORM));
  EXPECT_EQ(with([](Region& r) { r.bufferOffset = 2; }), "usage");
}

TEST_F(ImageCommands, CopiesNeedUsageMemoryAndOneSample) {
  upload(create_image(image_info()));
  EXPECT_EQ(run(), "V1");
  VK(vkCmdCopyBufferToImage)(cmd, up.buffer, prepared(), destination, 0, nullptr);
  EXPECT_EQ(run(), "usage");
  VkImageCreateInfo info = image_info();
  info.samples = VK_SAMPLE_COUNT_4_BIT;
  upload(prepared(info));
  EXPECT_EQ(run(), "usage");
  info = image_info();
  info.usage = VK_IMAGE_USAGE_SAMPLED_BIT;
  upload(bound_image(info));
  EXPECT_EQ(run(), "usage");
  read_back(bound_image(info));
  EXPECT_EQ(run(), "usage");
  prepared(info);
  EXPECT_EQ(run(), "usage");
}

TEST_F(ImageCommands, LayoutsMustMatch) {
  upload(bound_image());
  EXPECT_EQ(run(), "layout");
  read_back(prepared(), whole, destination);
  EXPECT_EQ(run(), "layout");
  change(prepared(), copied, drawn);
  EXPECT_EQ(run(), "layout");
  change(prepared(), written, {});
  EXPECT_EQ(run(), "layout");
  change(prepared(), written, copied, {color, 1, VK_REMAINING_MIP_LEVELS, 0, 1});
  EXPECT_EQ(run(), "bounds");
  change(prepared(), written, copied, all_of(color), 1);
  EXPECT_EQ(run(), "unmodelled");
}

TEST_F(ImageCommands, TheUndefinedLayoutDiscardsWhatItNames) {
  VkImage image = prepared(image_info(VK_FORMAT_R8_UNORM, 16, 16, 1, 2));
  upload(image, {0, 0, 0, {color, 0, 0, 2}, {}, whole.imageExtent});
  change(image, {undefined, written.stage, written.access}, copied, {color, 0, 1, 1, 1});
  EXPECT_EQ(run(), "");
  EXPECT_EQ(gpu->image_bytes(image, 0, 0), up.read(256));
  EXPECT_NE(gpu->image_bytes(image, 0, 1), up.read(256, 256));
}

TEST_F(ImageCommands, ATransitionIsAWriteBetweenItsTwoSides) {
  const auto with = [&](Side from, Side to) {
    VkImage image = prepared();
    upload(image);
    change(image, from, to);
    read_back(image);
    return run();
  };
  EXPECT_EQ(with(written, copied), "");
  EXPECT_EQ(with({destination, transfer, 0}, copied), "barrier");
  EXPECT_EQ(with({destination, drawn.stage, written.access}, copied), "barrier");
  EXPECT_EQ(with(written, {source, transfer, 0}), "barrier");
  EXPECT_EQ(with(written, {source, drawn.stage, copied.access}), "barrier");

  for (const bool waits : {false, true}) {
    VkImage image = bound_image();
    change(image, {}, copied);
    read_back(image);
    change(image, waits ? Side{source, transfer} : Side{source}, written);
    EXPECT_EQ(run(), waits ? "" : "barrier");
  }
}

TEST_F(ImageCommands, AnImageBarrierCoversOnlyWhatItNames) {
  const auto between_uploads = [&](auto&& between) {
    VkImage image = prepared(image_info(VK_FORMAT_R8_UNORM, 16, 16, 1, 2));
    upload(image);
    between(image);
    upload(image);
    return run();
  };
  EXPECT_EQ(between_uploads([](VkImage) {}), "barrier");
  EXPECT_EQ(between_uploads([&](VkImage) { gpu->cmd_barrier(cmd); }), "");
  EXPECT_EQ(between_uploads([&](VkImage image) { change(image, written, written); }), "");
  EXPECT_EQ(between_uploads([&](VkImage image) { change(image, written, written, {color, 0, 1, 1, 1}); }),
            "barrier");
  EXPECT_EQ(between_uploads([&](VkImage) { change(prepared(), written, copied); }), "barrier");
}

TEST_F(ImageCommands, BarriersChainThroughOtherStages) {
  VkImage image = prepared();
  upload(image);
  change(image, written, {general, drawn.stage, drawn.access});
  change(image, {general, drawn.stage}, {general, transfer, copied.access});
  read_back(image, whole, general);
  EXPECT_EQ(run(), "");
}

TEST_F(ImageCommands, AMappingShowsOnlyLinearImages) {
  for (const VkImageTiling tiling : {VK_IMAGE_TILING_OPTIMAL, VK_IMAGE_TILING_LINEAR}) {
    VkImageCreateInfo info = image_info();
    info.tiling = tiling;
    VkDeviceMemory memory = allocate(page, host_type);
    VkImage image = attach_image(create_image(info), memory);
    std::copy_n(up.data, 1024, static_cast<std::byte*>(map(memory)));
    EXPECT_EQ(gpu->image_bytes(image) == up.read(1024), tiling == VK_IMAGE_TILING_LINEAR);
  }
}

TEST_F(ImageCommands, AnImageOutlivesTheWorkThatNamesIt) {
  VkImage image = prepared();
  gpu->submit(graphics, std::exchange(cmd, gpu->begin()));
  destroy_image(image);
  EXPECT_EQ(broken(), "lifetime");
  image = prepared();
  upload(image);
  destroy_image(image);
  EXPECT_EQ(run(), "lifetime");
  image = prepared();
  EXPECT_EQ(run(), "");
  destroy_image(image);
}

}  // namespace
}  // namespace pave::fake
