#include "library/d3d12/descs.h"

namespace pave::test {
namespace {

/// One image alone in its block, and a second block with room for it.
struct LoneImage {
  LoneImage(Rig& rig, const ImageInfo& info, const api::ImageOptions& options)
      : pool(rig.pool({.contents = api::Contents::targets, .block_size = 2_MiB})) {
    image = rig.pave.create_image(info, {.movable = true, .pool = &pool}, options).value();
    api::Memory filler = rig.pave.allocate({2_MiB - image.size(), 1}, {.pool = &pool}).value();
    pin = rig.pave.allocate({64_KiB, 64_KiB}, {.pool = &pool}).value();
    filler.reset_now();
  }

  api::Pool pool;
  api::Image image;
  api::Memory pin;
};

TEST(MovingTargets, BothPlanesOfADepthStencilMoveInAStateOrALayout) {
  const ImageInfo info = with_format(texture_info(128, 128, 2), DXGI_FORMAT_D24_UNORM_S8_UINT,
                                     D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
  for (const api::ImageState state : {api::ImageState(D3D12_RESOURCE_STATE_DEPTH_WRITE),
                                      api::ImageState(D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_WRITE)}) {
    Rig rig({.options = {.real_bytes = true}});
    LoneImage lone(rig, info, {.initial = state});
    const auto plane = [&](uint32_t index) {
      api::ImageRange range = lone.image.range(state, state);
      range.plane = index;
      return range;
    };
    for (const uint32_t index : {0u, 1u})
      ASSERT_OK(rig.pave.upload(rig.cmd(), plane(index), noise(plane(index).size().value(), index)));
    rig.end_frame(3);

    api::Move move = rig.pave.next_move().value();
    EXPECT_TRUE(
        fails(move.apply(rig.cmd(), lone.image, state), ErrorCode::invalid_argument, {"mark_initialized"}));
    lone.image.mark_initialized();
    ASSERT_OK(move.apply(rig.cmd(), lone.image, state));
    EXPECT_FALSE(lone.image.needs_discard());
    for (const uint32_t index : {0u, 1u}) {
      std::vector<std::byte> texels(plane(index).size().value());
      api::Transfer ticket = rig.pave.readback(rig.cmd(), plane(index), texels).value();
      rig.end_frame(3);
      ASSERT_TRUE(ticket.poll().value());
      EXPECT_TRUE(texels == noise(texels.size(), index));
    }
    EXPECT_EQ(lone.pool.block_count(), 1u);
  }
}

TEST(MovingTargets, OneWithNoContentsIsNotCopied) {
  Rig rig;
  LoneImage lone(rig, attachment_info(128, 128), {});
  ASSERT_OK(rig.pave.next_move().value().apply(rig.cmd(), lone.image, D3D12_BARRIER_LAYOUT_UNDEFINED));
  EXPECT_TRUE(lone.image.needs_discard());
  EXPECT_EQ(rig.gpu.calls("CopyResource"), 0u);
}

}  // namespace
}  // namespace pave::test
