// Footprints, and the states around copies.

#include "library/d3d12/descs.h"
#include "library/transfers.h"

namespace pave::test {
namespace {

constexpr auto common = D3D12_RESOURCE_STATE_COMMON;
constexpr auto sampled = D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE;
constexpr auto written = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;

ImageInfo with_layers(ImageInfo info, UINT16 count,
                      D3D12_RESOURCE_DIMENSION dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D) {
  info.DepthOrArraySize = count;
  info.Dimension = dimension;
  return info;
}

TEST_P(Transfers, EverySubresourceOfATextureGetsItsOwnTexels) {
  const ImageInfo infos[] = {
      texture_info(1, 1),
      texture_info(64, 16, 7),
      with_layers(texture_info(37, 19, 3), 5),
      with_layers(with_format(texture_info(3, 5, 2), DXGI_FORMAT_R8_UNORM), 9),
      with_layers(texture_info(20, 9, 3), 7, D3D12_RESOURCE_DIMENSION_TEXTURE3D),
      with_layers(texture_info(90, 1, 4), 2, D3D12_RESOURCE_DIMENSION_TEXTURE1D),
      with_layers(with_format(texture_info(100, 60, 7), DXGI_FORMAT_BC1_UNORM), 2),
      with_format(texture_info(21, 30), DXGI_FORMAT_R32G32B32_FLOAT),
      with_layers(attachment_info(50, 50), 2),
  };
  for (const ImageInfo& info : infos) {
    SCOPED_TRACE(info.Width);
    const api::Image image = rig.image(info);
    const Bytes bytes = noise(image.range(common, sampled).size().value(), info.Width);
    finish(rig.pave.upload(rig.cmd(), image.range(common, sampled), bytes).value());

    Bytes found;
    const uint32_t layers = info.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D ? 1 : info.DepthOrArraySize;
    for (uint32_t mip = 0; mip < info.MipLevels; ++mip) {
      for (uint32_t layer = 0; layer < layers; ++layer) {
        const Bytes texels = rig.gpu.image_bytes(image.image(), mip, layer);
        found.insert(found.end(), texels.begin(), texels.end());
        EXPECT_EQ(rig.gpu.image_state(image.image(), mip, layer), fake::State(sampled));
      }
    }
    EXPECT_TRUE(found == bytes);
    EXPECT_TRUE(read(bytes.size(), image.range(sampled, sampled)) == bytes);
  }
}

TEST_P(Transfers, ABoxChangesOnlyItsTexelsAndItsSubresource) {
  const api::Image image = rig.image(with_layers(texture_info(32, 32, 2), 2));
  finish(
      rig.pave
          .upload(rig.cmd(), image.range(common, sampled), Bytes(image.range(common, sampled).size().value()))
          .value());
  const api::ImageRange part{.image = image.image(),
                             .old_state = sampled,
                             .new_state = common,
                             .first_mip = 1,
                             .first_layer = 1,
                             .box = D3D12_BOX{3, 5, 0, 10, 7, 1}};
  const Bytes patch = noise(7 * 2 * 4);
  finish(rig.pave.upload(rig.cmd(), part, patch).value());

  Bytes expected(16 * 16 * 4);
  std::copy_n(patch.begin(), 28, expected.begin() + (5 * 16 + 3) * 4);
  std::copy_n(patch.begin() + 28, 28, expected.begin() + (6 * 16 + 3) * 4);
  EXPECT_EQ(rig.gpu.image_bytes(image.image(), 1, 1), expected);
  EXPECT_EQ(rig.gpu.image_state(image.image(), 1, 1), fake::State(common));
  EXPECT_EQ(rig.gpu.image_state(image.image(), 1, 0), fake::State(sampled));
  api::ImageRange again = part;
  again.old_state = common;
  EXPECT_EQ(read(patch.size(), again), patch);
}

TEST_P(Transfers, DepthAndStencilMoveAPlaneAtATime) {
  const api::Image image = rig.image(with_format(texture_info(70, 50), DXGI_FORMAT_D32_FLOAT_S8X24_UINT,
                                                 D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL));
  for (const uint32_t plane : {0u, 1u}) {
    const api::ImageRange range{image.image(), common, common, plane};
    const Bytes bytes = noise(plane == 0 ? 70 * 50 * 4 : 70 * 50, plane);
    finish(rig.pave.upload(rig.cmd(), range, bytes).value());
    EXPECT_TRUE(rig.gpu.image_bytes(image.image(), 0, 0, plane) == bytes);
    EXPECT_TRUE(read(bytes.size(), range) == bytes);
  }
}

TEST_P(Transfers, LayoutsTakeEnhancedBarriersWhereThereAreAny) {
  constexpr auto shader = D3D12_BARRIER_LAYOUT_SHADER_RESOURCE;
  const Bytes bytes = noise(64 * 64 * 4);
  if (!rig.gpu.profile().enhanced_barriers) {
    EXPECT_TRUE(
        is_rejected(rig.pave.upload(rig.cmd(), rig.image(texture_info(64, 64)).range(shader, shader), bytes),
                    ErrorCode::unsupported, "enhanced barriers"));
    return;
  }
  const api::Image image =
      rig.pave.create_image(attachment_info(64, 64), {}, {D3D12_BARRIER_LAYOUT_UNDEFINED}).value();
  const api::Image texture =
      rig.pave.create_image(texture_info(64, 64), {}, {D3D12_BARRIER_LAYOUT_UNDEFINED}).value();
  for (const api::Image* each : {&image, &texture}) {
    finish(rig.pave.upload(rig.cmd(), each->range(D3D12_BARRIER_LAYOUT_UNDEFINED, shader), bytes).value());
    EXPECT_EQ(rig.gpu.image_state(each->image()), fake::State(shader));
    EXPECT_TRUE(read(bytes.size(), each->range(shader, shader)) == bytes);
  }
  EXPECT_EQ(rig.gpu.calls("ResourceBarrier"), 0u);
}

TEST(Footprints, AnImageGoesInPartsOnACopyQueue) {
  Rig rig({fake::discrete(), {.real_bytes = true}, [](api::AllocatorDesc& desc) {
             desc.limits.staging_bytes = 3000;
           }});
  const api::Image image = rig.image(texture_info(64, 64, 7));
  const Bytes bytes = noise(image.range(common, common).size().value());
  Commands list = rig.gpu.begin(D3D12_COMMAND_LIST_TYPE_COPY);
  api::Transfer ticket = rig.pave.upload(list, image.range(common, common), bytes).value();
  for (;;) {
    rig.gpu.wait(rig.gpu.submit(rig.gpu.queue(2), list));
    ASSERT_OK(ticket.complete_now());
    if (ticket.is_recorded()) break;
    list = rig.gpu.begin(D3D12_COMMAND_LIST_TYPE_COPY);
    ASSERT_OK(ticket.resume(list));
  }
  EXPECT_TRUE(rig.gpu.image_bytes(image.image()) == Bytes(bytes.begin(), bytes.begin() + 64 * 64 * 4));
}

TEST(Footprints, TheirPaddingNeitherSplitsATransferNorMakesAHugePiece) {
  Rig rig({fake::discrete(), {}, [](api::AllocatorDesc& desc) { desc.limits.staging_bytes = 1_MiB; }});
  const api::Image image =
      rig.image(with_layers(with_format(texture_info(1, 4096), DXGI_FORMAT_R8_UNORM), 20));
  const Bytes bytes(4096 * 20);
  EXPECT_TRUE(rig.pave.upload(rig.cmd(), image.range(common, sampled), bytes).value().is_recorded());
  for (const fake::MemoryInfo& memory : rig.gpu.memories()) {
    if (memory.heap == 1) EXPECT_LE(memory.desc.SizeInBytes, 4_MiB);
  }
  rig.end_frame();
}

TEST(Footprints, RefuseBadInputAndRecordNothing) {
  Rig rig;
  const api::Image image = rig.image(with_format(texture_info(16, 16, 2), DXGI_FORMAT_BC1_UNORM));
  const api::Image depth = rig.image(
      with_format(texture_info(16, 16), DXGI_FORMAT_D32_FLOAT, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL));
  Bytes bytes(160);
  const auto upload = [&](const api::ImageRange& range) { return rig.pave.upload(rig.cmd(), range, bytes); };
  constexpr auto undefined = D3D12_BARRIER_LAYOUT_UNDEFINED;
  EXPECT_TRUE(fails(upload({}), ErrorCode::invalid_argument, {"empty"}));
  EXPECT_TRUE(
      fails(upload({.image = image.image(), .plane = 1}), ErrorCode::invalid_argument, {"no plane 1"}));
  EXPECT_TRUE(fails(upload({.image = image.image(), .first_mip = 2}), ErrorCode::out_of_bounds));
  EXPECT_TRUE(
      fails(upload({.image = image.image(), .mip_count = 1}), ErrorCode::invalid_argument, {"128 bytes"}));
  for (const D3D12_BOX& box :
       {D3D12_BOX{2, 0, 0, 6, 4, 1}, {8, 0, 0, 4, 4, 1}, {0, 0, 0, 4, 20, 1}, {0, 0, 0, 4, 4, 0}})
    EXPECT_TRUE(
        fails(upload({.image = image.image(), .mip_count = 1, .box = box}), ErrorCode::out_of_bounds));
  EXPECT_TRUE(
      fails(upload(image.range(common, D3D12_BARRIER_LAYOUT_COMMON)), ErrorCode::invalid_argument, {"both"}));
  EXPECT_TRUE(fails(upload(image.range(undefined, undefined)), ErrorCode::invalid_argument, {"undefined"}));
  EXPECT_TRUE(fails(rig.pave.readback(rig.cmd(), image.range(undefined, D3D12_BARRIER_LAYOUT_COMMON), bytes),
                    ErrorCode::invalid_argument, {"undefined"}));
  EXPECT_TRUE(is_rejected(upload({.image = depth.image(), .box = D3D12_BOX{0, 0, 0, 4, 4, 1}}),
                          ErrorCode::invalid_argument, "no box"));
  EXPECT_TRUE(is_rejected(upload(rig.image(multisampled_info(8, 8)).range(common, common)),
                          ErrorCode::invalid_argument, "one sample"));
  EXPECT_TRUE(is_rejected(upload({rig.buffer(160).buffer()}), ErrorCode::invalid_argument, "a texture"));
  const api::Buffer structures = rig.pave.create_buffer(buffer_info(256, acceleration_structures)).value();
  EXPECT_TRUE(fails(rig.pave.upload(rig.cmd(), structures, 0, bytes), ErrorCode::invalid_argument,
                    {"acceleration structures"}));
  EXPECT_EQ(rig.calls(Call::barrier) + rig.calls(Call::copy) + rig.gpu.calls("CopyTextureRegion"), 0u);
}

TEST(BufferStates, NothingCopiesOrClearsAccelerationStructures) {
  Rig rig;
  Bytes bytes(16);
  api::Arena arena = rig.pave.create_arena({.capacity = 1_GiB, .usage = acceleration_structures}).value();
  api::SparseBuffer sparse =
      rig.pave.create_sparse_buffer({.size = 1_GiB, .usage = acceleration_structures}).value();
  ASSERT_OK(sparse.commit(0, 16));
  const auto is_refused = [](const auto& result) {
    return fails(result, ErrorCode::invalid_argument, {"acceleration structures"});
  };
  EXPECT_TRUE(is_refused(rig.pave.upload(rig.cmd(), arena.allocate(16).value(), 0, bytes)));
  EXPECT_TRUE(is_refused(rig.pave.readback(rig.cmd(), sparse, 0, bytes)));
  EXPECT_TRUE(is_refused(
      rig.pave.create_sparse_buffer({.size = 1_GiB, .usage = acceleration_structures, .zeroed = true})));
  EXPECT_EQ(rig.calls(Call::barrier), 0u);
}

TEST(BufferStates, AListTakesOnlyThoseOfItsQueue) {
  Rig rig;
  const api::Image image = rig.image(texture_info(2, 2));
  const api::Buffer buffer = rig.pave.create_buffer(buffer_info(16, shader_writes)).value();
  api::Arena arena = rig.arena(Backing::relocating);
  const Bytes bytes(16);
  Commands copy = rig.gpu.begin(D3D12_COMMAND_LIST_TYPE_COPY);
  Commands compute = rig.gpu.begin(D3D12_COMMAND_LIST_TYPE_COMPUTE);
  const auto upload = [&](Commands list, d3d12::ImageState from, d3d12::ImageState to) {
    return rig.pave.upload(list, image.range(from, to), bytes);
  };
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(is_rejected(upload(copy, common, sampled), invalid, "a copy list"));
  EXPECT_TRUE(is_rejected(upload(compute, sampled, common), invalid, "a compute list"));
  EXPECT_TRUE(is_rejected(upload(copy, D3D12_BARRIER_LAYOUT_UNDEFINED, D3D12_BARRIER_LAYOUT_COMMON), invalid,
                          "the layout"));
  EXPECT_TRUE(is_rejected(upload(compute, D3D12_BARRIER_LAYOUT_COMMON, D3D12_BARRIER_LAYOUT_RENDER_TARGET),
                          invalid, "the layout"));
  EXPECT_TRUE(is_rejected(rig.pave.upload({copy, written}, buffer, 0, bytes), invalid, "the state 0x8"));
  EXPECT_TRUE(is_rejected(arena.resize({copy, written}), invalid, "the state 0x8"));
  EXPECT_EQ(rig.calls(Call::barrier), 0u);
  EXPECT_OK(upload(compute, common, D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE));
  rig.gpu.wait(rig.gpu.submit(rig.gpu.queue(1), compute));
}

TEST(BufferStates, EachCopyLeavesTheBufferInTheStateThatWasNamed) {
  Rig rig({fake::discrete(), {.real_bytes = true}});
  const auto to_written = [&](ID3D12Resource* buffer) {
    D3D12_RESOURCE_BARRIER barrier{D3D12_RESOURCE_BARRIER_TYPE_TRANSITION};
    barrier.Transition = {buffer, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, common, written};
    rig.cmd()->ResourceBarrier(1, &barrier);
  };
  const api::CommandList commands{rig.cmd(), written};

  api::Arena arena =
      rig.pave.create_arena({.capacity = 64_MiB, .usage = shader_writes, .backing = Backing::relocating})
          .value();
  const api::Slice slice = arena.allocate(1000).value();
  to_written(arena.buffer());
  ASSERT_OK(rig.pave.upload(commands, slice, 0, noise(1000)));
  EXPECT_EQ(rig.gpu.buffer_state(rig.cmd(), arena.buffer()), written);
  EXPECT_FALSE(arena.allocate(8_MiB));
  ASSERT_TRUE(arena.resize(commands).value());
  EXPECT_EQ(rig.gpu.buffer_state(rig.cmd(), arena.buffer()), written);
  Bytes found(1000);
  api::Transfer ticket = rig.pave.readback(commands, arena.locate(slice).value(), 0, found).value();
  EXPECT_EQ(rig.gpu.buffer_state(rig.cmd(), arena.buffer()), written);

  api::SparseBuffer zeroed =
      rig.pave.create_sparse_buffer({.size = 1_GiB, .usage = shader_writes, .zeroed = true}).value();
  to_written(zeroed.buffer());
  ASSERT_OK(zeroed.record_clears(commands, zeroed.commit(3, 3_MiB).value()));
  EXPECT_EQ(rig.gpu.buffer_state(rig.cmd(), zeroed.buffer()), written);
  rig.expect(zeroed, 3, 3_MiB, 0);

  rig.end_frame(3);
  ASSERT_TRUE(ticket.poll().value());
  EXPECT_EQ(found, noise(1000));
}

TEST(BufferStates, AReadbackSliceIsFreshOnlyOnceInvalidated) {
  Rig rig({fake::discrete(), {.real_bytes = true}});
  api::Arena arena = rig.pave.create_arena({.capacity = 1_MiB, .intent = Intent::readback}).value();
  ASSERT_OK(arena.allocate(300));
  const api::Slice slice = arena.allocate(4).value();
  rig.write(slice, 0x07070707);
  rig.end_frame(3);
  EXPECT_NE(slice.data[0], std::byte{7});
  ASSERT_OK(slice.invalidate());
  EXPECT_EQ(slice.data[0], std::byte{7});
}

}  // namespace
}  // namespace pave::test
