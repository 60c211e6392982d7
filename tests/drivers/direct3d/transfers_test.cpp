#include <cstring>

#include "drivers/rig.h"

namespace pave::test::on_drivers {
namespace {

class Images : public OnDrivers {};

// An odd limit is a multiple of no row and no alignment.
constexpr Setting whole_and_in_parts[] = {{}, {16_KiB}, {3001}};

INSTANTIATE_TEST_SUITE_P(Drivers, Buffers, testing::ValuesIn(whole_and_in_parts), name_of);
INSTANTIATE_TEST_SUITE_P(Drivers, Images, testing::ValuesIn(whole_and_in_parts), name_of);

bool supports(const Harness& device, DXGI_FORMAT format) {
  D3D12_FEATURE_DATA_FORMAT_SUPPORT support{format};
  const bool has = SUCCEEDED(device.handle()->CheckFeatureSupport(D3D12_FEATURE_FORMAT_SUPPORT, &support,
                                                                  sizeof support)) &&
                   (support.Support1 & D3D12_FORMAT_SUPPORT1_TEXTURE2D);
  if (!has) leave_out("format " + std::to_string(format));
  return has;
}

/// One subresource, tightly packed, by a copy of the test's own with the footprint that the device gives.
Bytes copy_out(Rig& rig, ID3D12Resource* image, uint32_t subresource) {
  const D3D12_RESOURCE_DESC desc = desc_as_created(image);
  D3D12_PLACED_SUBRESOURCE_FOOTPRINT placed;
  UINT rows = 0;
  UINT64 row_bytes = 0;
  rig.device.handle()->GetCopyableFootprints(&desc, subresource, 1, 0, &placed, &rows, &row_bytes, nullptr);
  const size_t row_count = size_t{rows} * placed.Footprint.Depth;
  const Bytes padded = rig.copy_out(row_count * placed.Footprint.RowPitch, [&](ID3D12Resource* host) {
    const D3D12_TEXTURE_COPY_LOCATION target{
        .pResource = host, .Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT, .PlacedFootprint = placed};
    const D3D12_TEXTURE_COPY_LOCATION source{.pResource = image,
                                             .Type = D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
                                             .SubresourceIndex = subresource};
    transition(rig.cmd, image, common, D3D12_RESOURCE_STATE_COPY_SOURCE);
    rig.cmd->CopyTextureRegion(&target, 0, 0, 0, &source, nullptr);
    transition(rig.cmd, image, D3D12_RESOURCE_STATE_COPY_SOURCE, common);
  });
  Bytes packed(row_count * row_bytes);
  for (size_t row = 0; row < row_count; ++row)
    std::memcpy(&packed[row * row_bytes], &padded[row * placed.Footprint.RowPitch], row_bytes);
  return packed;
}

/// Uploads every mip and layer, and checks them as a whole, one by one, and with copies of the test's own.
void expect_round_trip(Rig& rig, const D3D12_RESOURCE_DESC& info) {
  SCOPED_TRACE("format " + std::to_string(info.Format) + ", dimension " + std::to_string(info.Dimension));
  const d3d12::Image image = tool::unwrap(rig.pave.create_image(info));
  const d3d12::ImageRange all = image.range(common, common);
  const Bytes bytes = noise(all.size().value());
  rig.upload(bytes, all);
  EXPECT_TRUE(same(rig.readback(bytes.size(), all), bytes));

  const uint32_t layers = info.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D ? 1 : info.DepthOrArraySize;
  std::span<const std::byte> rest = bytes;
  for (uint32_t mip = 0; mip < info.MipLevels; ++mip) {
    for (uint32_t layer = 0; layer < layers; ++layer) {
      SCOPED_TRACE("mip " + std::to_string(mip) + ", layer " + std::to_string(layer));
      const Bytes found = copy_out(rig, image.image(), mip + layer * info.MipLevels);
      ASSERT_LE(found.size(), rest.size());
      EXPECT_TRUE(same(found, rest.first(found.size())));
      const d3d12::ImageRange one{
          .image = image.image(), .first_mip = mip, .mip_count = 1, .first_layer = layer, .layer_count = 1};
      EXPECT_TRUE(same(rig.readback(found.size(), one), rest.first(found.size())));
      rest = rest.subspan(found.size());
    }
  }
  EXPECT_TRUE(rest.empty());
}

TEST_P(Images, ImagesOfEachShapeKeepEveryMipAndLayer) {
  with_rig([](Rig& rig) {
    const D3D12_RESOURCE_DESC flat = image_info(rgba, 100, 61, 7);
    D3D12_RESOURCE_DESC line = image_info(rgba, 1000, 1, 10);
    line.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE1D;
    D3D12_RESOURCE_DESC array = flat;
    array.DepthOrArraySize = 3;
    D3D12_RESOURCE_DESC volume = image_info(rgba, 37, 30, 6);
    volume.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE3D;
    volume.DepthOrArraySize = 9;
    for (const D3D12_RESOURCE_DESC& info : {flat, line, array, volume}) expect_round_trip(rig, info);
  });
}

TEST_P(Images, CompressedFormatsAndOddWidthsKeepTheirTexels) {
  with_rig([](Rig& rig) {
    const auto run = [&](DXGI_FORMAT format, uint32_t width, uint32_t height) {
      D3D12_RESOURCE_DESC info = image_info(format, width, height, 7);
      info.DepthOrArraySize = 2;
      if (supports(rig.device, format)) expect_round_trip(rig, info);
    };
    for (const DXGI_FORMAT format :
         {DXGI_FORMAT_R8_UINT, DXGI_FORMAT_R16_UINT, DXGI_FORMAT_R32G32B32A32_UINT})
      run(format, 101, 62);
    // The first mip is in whole blocks, as it must be, and most of the others are not.
    for (const DXGI_FORMAT format : {DXGI_FORMAT_BC1_UNORM, DXGI_FORMAT_BC7_UNORM}) run(format, 100, 60);
  });
}

TEST_P(Images, ABoxChangesOnlyItsOwnTexels) {
  struct Texels {
    DXGI_FORMAT format;
    size_t block_bytes, block_side;
  };
  with_rig([](Rig& rig) {
    for (const Texels& texels : {Texels{rgba, 4, 1}, {DXGI_FORMAT_BC3_UNORM, 16, 4}}) {
      if (!supports(rig.device, texels.format)) continue;
      D3D12_RESOURCE_DESC info = image_info(texels.format, 256, 128, 2);
      info.DepthOrArraySize = 2;
      const d3d12::Image image = rig.pave.create_image(info).value();
      const d3d12::ImageRange all = image.range(common, common);
      Bytes expected = noise(all.size().value());
      rig.upload(expected, all);

      // It lies in the second layer of the second mip, which is 128 x 64 and ends the bytes.
      d3d12::ImageRange part = all;
      part.first_mip = part.first_layer = 1;
      part.box = D3D12_BOX{8, 12, 0, 8 + 96, 12 + 48, 1};
      const Bytes patch = noise(part.size().value(), 2);
      rig.upload(patch, part);
      const auto across = [&](size_t width) { return width / texels.block_side * texels.block_bytes; };
      const auto down = [&](size_t height) { return height / texels.block_side; };
      const std::span mip = std::span(expected).last(across(128) * down(64));
      for (size_t row = 0; row < down(48); ++row)
        std::memcpy(&mip[(down(12) + row) * across(128) + across(8)], &patch[row * across(96)], across(96));
      EXPECT_TRUE(same(rig.readback(patch.size(), part), patch));
      EXPECT_TRUE(same(rig.readback(expected.size(), all), expected));
    }
  });
}

TEST_P(Images, ADepthBufferKeepsItsDepths) {
  with_rig([](Rig& rig) {
    constexpr D3D12_RESOURCE_STATES depth = D3D12_RESOURCE_STATE_DEPTH_WRITE;
    const D3D12_RESOURCE_DESC info =
        image_info(DXGI_FORMAT_D16_UNORM, 75, 5, 2, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
    const d3d12::Image image = rig.pave.create_image(info, {}, {.initial = depth}).value();
    const d3d12::ImageRange all = image.range(depth, depth);
    const Bytes bytes = noise(all.size().value());
    rig.upload(bytes, all);
    EXPECT_TRUE(same(rig.readback(bytes.size(), all), bytes));
  });
}

TEST_P(Images, DepthAndStencilGoSeparately) {
  with_rig([](Rig& rig) {
    // vkd3d, also as it is in Wine 8, takes the second plane for a layer past the end. Its age gives it away.
    if (!tool::direct3d::query<ID3D12Device1>(rig.device.handle()))
      GTEST_SKIP() << "a runtime without ID3D12Device1 cannot be trusted to copy a stencil plane";

    constexpr D3D12_RESOURCE_STATES depth = D3D12_RESOURCE_STATE_DEPTH_WRITE;
    const D3D12_RESOURCE_DESC info =
        image_info(DXGI_FORMAT_D32_FLOAT_S8X24_UINT, 75, 5, 1, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
    const d3d12::Image image = rig.pave.create_image(info, {}, {.initial = depth}).value();
    const d3d12::ImageRange first = image.range(depth, depth);
    d3d12::ImageRange second = first;
    second.plane = 1;

    // Only floats from 0 to 1 are sure to be kept.
    Bytes depths = noise(first.size().value());
    for (size_t top = 3; top < depths.size(); top += 4) depths[top] = std::byte{0x3E};
    const Bytes stencils = noise(second.size().value(), 2);
    EXPECT_EQ(stencils.size(), 75u * 5);
    rig.upload(depths, first);
    rig.upload(stencils, second);
    EXPECT_TRUE(same(rig.readback(depths.size(), first), depths));
    EXPECT_TRUE(same(rig.readback(stencils.size(), second), stencils));
  });
}

TEST_P(Images, EnhancedBarriersTakeAnImageFromLayoutToLayout) {
  with_rig([](Rig& rig) {
    if (!rig.pave.features().enhanced_barriers) GTEST_SKIP() << "the device has no enhanced barriers";
    const d3d12::Image image =
        rig.pave.create_image(image_info(rgba, 100, 61, 7), {}, {.initial = D3D12_BARRIER_LAYOUT_COPY_DEST})
            .value();
    const d3d12::ImageRange in =
        image.range(D3D12_BARRIER_LAYOUT_COPY_DEST, D3D12_BARRIER_LAYOUT_SHADER_RESOURCE);
    const d3d12::ImageRange out =
        image.range(D3D12_BARRIER_LAYOUT_SHADER_RESOURCE, D3D12_BARRIER_LAYOUT_COMMON);
    const Bytes bytes = noise(in.size().value());
    rig.upload(bytes, in);
    EXPECT_TRUE(same(rig.readback(bytes.size(), out), bytes));
    // The common layout is where the legacy barriers can take over.
    EXPECT_TRUE(same(copy_out(rig, image.image(), 0), std::span(bytes).first(size_t{100} * 61 * 4)));
  });
}

}  // namespace
}  // namespace pave::test::on_drivers
