// How a resource is created: its alignment, the call that makes it, and what reaches the native object.

#include "d3d12/missing.h"
#include "library/d3d12/descs.h"

namespace pave::test {
namespace {

bool is_tight(const fake::ResourceInfo& info) {
  return d3d12::flags_of(info.desc) & d3d12::tight_alignment_flag;
}

fake::Profile without_tight_alignment() {
  fake::Profile profile = fake::discrete();
  profile.tight_alignment = false;
  return profile;
}

D3D12_RESOURCE_DESC1 feedback_info() {
  return {.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
          .Width = 256,
          .Height = 256,
          .DepthOrArraySize = 1,
          .MipLevels = 1,
          .Format = DXGI_FORMAT_R8_UINT,
          .SampleDesc = {1, 0},
          .Flags = shader_writes,
          .SamplerFeedbackMipRegion = {4, 4, 1}};
}

TEST(Placement, TakesTheSmallestAlignmentThatTheDeviceGives) {
  Rig rig({without_tight_alignment()});
  const auto alignment_of = [&](const ImageInfo& info) { return seen(rig, rig.image(info)).alignment; };
  EXPECT_EQ(seen(rig, rig.buffer(1)).alignment, 64_KiB);
  EXPECT_EQ(alignment_of(texture_info(128, 128, 8)), 4_KiB);
  EXPECT_EQ(alignment_of(with_format(texture_info(256, 256), DXGI_FORMAT_BC7_UNORM)), 4_KiB);
  EXPECT_EQ(alignment_of(texture_info(129, 128)), 64_KiB);
  EXPECT_EQ(alignment_of(attachment_info(16, 16)), 64_KiB);
  EXPECT_EQ(alignment_of(multisampled_info(256, 256)), 64_KiB);
  EXPECT_EQ(alignment_of(multisampled_info(1024, 1024)), 4_MiB);

  ImageInfo cube = texture_info(64, 64);
  cube.DepthOrArraySize = 6;
  EXPECT_EQ(alignment_of(cube), 4_KiB);
  ImageInfo line = texture_info(1024, 1);
  line.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE1D;
  EXPECT_EQ(alignment_of(line), 4_KiB);

  ImageInfo insisting = texture_info(16, 16);
  insisting.Alignment = 64_KiB;
  EXPECT_EQ(alignment_of(insisting), 64_KiB);

  Rig old({fake::old_discrete()});
  EXPECT_EQ(seen(old, old.image(multisampled_info(256, 256))).alignment, 4_MiB);
}

TEST(Placement, PacksTightBuffersButKeepsThemFitForConstants) {
  Rig rig;
  std::vector<api::Buffer> buffers;
  for (int i = 0; i < 1000; ++i) {
    const api::Buffer& buffer = buffers.emplace_back(rig.buffer(8));
    ASSERT_TRUE(is_tight(seen(rig, buffer)));
    ASSERT_EQ(buffer.address() % 256, 0u);
  }
  EXPECT_EQ(rig.pave.statistics().live_bytes + rig.pave.statistics().padding_bytes, 256'000u);
}

TEST(Placement, Case24_TightAlignmentGoesWithNeitherAnAlignmentNorTheUndefinedSwizzle) {
  Rig rig;
  const fake::ResourceInfo qualifying = seen(rig, rig.image(texture_info(32, 32)));
  EXPECT_TRUE(is_tight(qualifying));
  EXPECT_EQ(qualifying.desc.Alignment, 0u);

  ImageInfo info = texture_info(32, 32);
  info.Alignment = 4_KiB;
  EXPECT_FALSE(is_tight(seen(rig, rig.image(info))));
  info.Alignment = 0;
  info.Layout = D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE;
  EXPECT_FALSE(is_tight(seen(rig, rig.image(info))));
}

TEST(Placement, SmallSharedBuffersCostNoDriverCall) {
  Rig rig({fake::old_discrete()});
  const api::Buffer first = rig.buffer(10, {.shared = true});
  const api::Buffer second = rig.buffer(10, {.shared = true, .name = "second"});
  EXPECT_EQ(rig.calls(Call::create_buffer), 1u);
  EXPECT_EQ(second.buffer(), first.buffer());
  EXPECT_EQ(second.offset(), first.offset() + 256);
  EXPECT_EQ(second.address(), second.buffer()->GetGPUVirtualAddress() + second.offset());
  EXPECT_NE(seen(rig, second).name, "second");
  EXPECT_NE(rig.pave.create_buffer(buffer_info(10, shader_writes), {.shared = true}).value().buffer(),
            first.buffer());
}

TEST(Placement, CommitsWhatIsLargeOrAskedFor) {
  Rig rig;
  const auto is_committed = [&](const api::Resource& resource) {
    const bool committed = seen(rig, resource).kind == fake::ResourceInfo::committed;
    EXPECT_EQ(resource.is_dedicated(), committed);
    EXPECT_EQ(resource.heap(), seen(rig, resource).heap);
    return committed;
  };
  EXPECT_FALSE(is_committed(rig.buffer(15_MiB)));
  EXPECT_TRUE(is_committed(rig.buffer(16_MiB)));
  EXPECT_TRUE(is_committed(rig.buffer(1, {.dedicated = true})));
  EXPECT_FALSE(is_committed(rig.image(multisampled_info(256, 256))));
  EXPECT_TRUE(is_committed(rig.image(multisampled_info(700, 700))));
  EXPECT_EQ(rig.pave.statistics().held_bytes, rig.gpu.allocated_bytes());
}

TEST(Placement, ALargeOneUsesRoomThatIsThere) {
  Rig rig;
  std::vector<api::Buffer> small;
  while (rig.pave.statistics().free_bytes < 21_MiB) small.push_back(rig.buffer(1_MiB));
  const api::Buffer placed = rig.buffer(21_MiB);
  EXPECT_FALSE(placed.is_dedicated());
  EXPECT_TRUE(rig.buffer(21_MiB).is_dedicated());
}

TEST(Placement, OnlyAPlacedTargetNeedsItsFirstDiscard) {
  Rig rig;
  EXPECT_FALSE(rig.image(texture_info(64, 64)).needs_discard());
  EXPECT_FALSE(rig.image(attachment_info(64, 64), {.dedicated = true}).needs_discard());
  const auto depth =
      with_format(texture_info(64, 64), DXGI_FORMAT_D32_FLOAT, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
  EXPECT_TRUE(rig.image(depth).needs_discard());

  constexpr auto drawn = D3D12_RESOURCE_STATE_RENDER_TARGET;
  api::Image target = rig.pave.create_image(attachment_info(64, 64), {}, {drawn}).value();
  EXPECT_TRUE(target.needs_discard());
  target.record_discard(rig.cmd());
  target.record_discard(rig.cmd());
  EXPECT_FALSE(target.needs_discard());
  EXPECT_EQ(rig.gpu.calls("DiscardResource"), 1u);

  // The device would report this read of one that was never initialised.
  std::vector<std::byte> texels(64 * 64 * 4);
  const api::Transfer ticket = rig.pave.readback(rig.cmd(), target.range(drawn, drawn), texels).value();
  rig.end_frame(3);
}

TEST(Creation, MakesTheOldestCallThatCanSayIt) {
  Rig rig;
  const DXGI_FORMAT castable[] = {DXGI_FORMAT_R32_UINT};
  const D3D12_CLEAR_VALUE clear{DXGI_FORMAT_R8G8B8A8_UNORM};
  D3D12_RESOURCE_DESC1 plain = feedback_info();
  plain.SamplerFeedbackMipRegion = {};
  for (const bool dedicated : {false, true}) {
    const api::MemoryDesc desc{.dedicated = dedicated};
    const auto create = [&](const auto& info, const d3d12::ImageOptions& options = {}) {
      return seen(rig, rig.pave.create_image(info, desc, options).value());
    };
    EXPECT_EQ(create(plain).created_by, dedicated ? "CreateCommittedResource" : "CreatePlacedResource");
    EXPECT_EQ(create(feedback_info()).created_by,
              dedicated ? "CreateCommittedResource2" : "CreatePlacedResource1");

    const auto target = create(attachment_info(64, 64), {D3D12_BARRIER_LAYOUT_RENDER_TARGET, &clear});
    EXPECT_EQ(target.created_by, dedicated ? "CreateCommittedResource3" : "CreatePlacedResource2");
    EXPECT_EQ(target.initial, fake::State(D3D12_BARRIER_LAYOUT_RENDER_TARGET));
    EXPECT_TRUE(target.clear_value);
    EXPECT_THAT(create(texture_info(64, 64), {.castable_formats = castable}).castable_formats,
                testing::ElementsAre(castable[0]));
  }
  EXPECT_GT(rig.gpu.calls("GetResourceAllocationInfo3"), 0u);
}

TEST(Creation, CommitsACastableImageThatTheDeviceCannotSize) {
  Rig rig({fake::coherent_uma()});
  const DXGI_FORMAT castable[] = {DXGI_FORMAT_R32_UINT};
  const api::Image before = rig.image(texture_info(64, 64));
  const api::Image again = rig.image(texture_info(64, 64));
  EXPECT_TRUE(
      rig.pave.create_image(texture_info(64, 64), {}, {.castable_formats = castable}).value().is_dedicated());
  const api::Pool pool = rig.pave.create_pool({}).value();
  EXPECT_TRUE(
      fails(rig.pave.create_image(texture_info(64, 64), {.pool = &pool}, {.castable_formats = castable}),
            ErrorCode::unsupported, {"ID3D12Device12"}));
}

TEST(Creation, RefusesWhatTheInterfacesCannotSay) {
  Rig old({fake::old_discrete()});
  const DXGI_FORMAT castable[] = {DXGI_FORMAT_R32_UINT};
  const ImageInfo info = texture_info(64, 64);
  EXPECT_TRUE(is_rejected(old.pave.create_image(feedback_info()), ErrorCode::unsupported, "ID3D12Device8"));
  EXPECT_TRUE(is_rejected(old.pave.create_image(info, {}, {D3D12_BARRIER_LAYOUT_COMMON}),
                          ErrorCode::unsupported, "enhanced barriers"));
  EXPECT_TRUE(is_rejected(old.pave.create_image(info, {}, {.castable_formats = castable}),
                          ErrorCode::unsupported, "format casting"));
  Rig rig;
  EXPECT_TRUE(
      is_rejected(rig.pave.create_image(info, {}, {D3D12_RESOURCE_STATE_COPY_DEST, nullptr, castable}),
                  ErrorCode::invalid_argument, "common state"));
  EXPECT_EQ(old.calls(Call::allocate) + rig.calls(Call::allocate), 0u);
}

TEST(Creation, ADescThatTheDeviceRejectsLosesNothing) {
  Rig rig;
  EXPECT_TRUE(
      is_rejected(rig.pave.create_image(texture_info(64, 0)), ErrorCode::invalid_argument, "64 x 0 x 1"));
  EXPECT_TRUE(
      is_rejected(rig.pave.create_image(texture_info(64, 64, 20)), ErrorCode::invalid_argument, "20 mip(s)"));
  EXPECT_TRUE(is_rejected(rig.pave.create_buffer(buffer_info(64, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET)),
                          ErrorCode::invalid_argument, "flags 0x1"));
  BufferInfo tall = buffer_info(64);
  tall.Height = 2;
  EXPECT_TRUE(is_rejected(rig.pave.create_buffer(tall, {.shared = true}), ErrorCode::invalid_argument,
                          "buffer of 64 bytes"));
  EXPECT_TRUE(fails(rig.pave.create_image(buffer_info(64)), ErrorCode::invalid_argument, {"create_buffer"}));
  EXPECT_TRUE(
      fails(rig.pave.create_buffer(texture_info(8, 8)), ErrorCode::invalid_argument, {"create_image"}));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);

  // Some only the creation itself rejects.
  const api::Image first = rig.image(texture_info(64, 64));
  const uint64_t live = rig.pave.statistics().live_bytes;
  for (const bool dedicated : {false, true}) {
    rig.gpu.fail_call(1, E_INVALIDARG);
    EXPECT_TRUE(is_rejected(rig.pave.create_image(texture_info(64, 64), {.dedicated = dedicated}),
                            ErrorCode::invalid_argument, "64 x 64 x 1"));
  }
  EXPECT_EQ(rig.pave.statistics().live_bytes, live);
}

TEST(Creation, GivesBuffersTheStateThatTheirHeapOrFlagsFix) {
  for (const fake::Profile& profile : {fake::discrete(), fake::old_discrete()}) {
    Rig rig({profile});
    const auto state_of = [&](Usage usage, Intent intent) {
      return seen(rig, rig.pave.create_buffer(buffer_info(100, usage), {intent}).value()).initial;
    };
    EXPECT_EQ(state_of({}, Intent::device), fake::State(D3D12_RESOURCE_STATE_COMMON));
    EXPECT_EQ(state_of({}, Intent::upload), fake::State(D3D12_RESOURCE_STATE_GENERIC_READ));
    EXPECT_EQ(state_of({}, Intent::readback), fake::State(D3D12_RESOURCE_STATE_COPY_DEST));
    EXPECT_EQ(state_of(acceleration_structures, Intent::device),
              fake::State(D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE));
  }
}

TEST(Creation, NamesReachTheNativeObjects) {
  Rig rig;
  for (const bool dedicated : {false, true}) {
    api::Buffer buffer =
        rig.buffer(100, {.intent = Intent::upload, .dedicated = dedicated, .name = "lights"});
    std::byte* const data = buffer.data();
    EXPECT_EQ(seen(rig, buffer).name, "lights");
    ASSERT_OK(buffer.set_name("lämps"));
    EXPECT_EQ(seen(rig, buffer).name, "lämps");
    EXPECT_EQ(buffer.data(), data);
    EXPECT_EQ(seen(rig, rig.image(texture_info(8, 8), {.dedicated = dedicated, .name = "sky"})).name, "sky");
  }
  const api::Memory memory = rig.pave.allocate({100, 256}, {.dedicated = true, .name = "scratch"}).value();
  EXPECT_EQ(rig.gpu.memory_info(memory.heap()).value().name, "scratch");
}

TEST(ConstantView, CoversWholeUnitsOfAnAlignedSlice) {
  Rig rig;
  api::Ring ring = rig.pave.create_ring().value();
  const auto [first, second] = ring.pack(std::array<float, 70>{}, 1.0F);
  const D3D12_CONSTANT_BUFFER_VIEW_DESC view = d3d12::constant_view(first).value();
  EXPECT_EQ(view.BufferLocation, first.address);
  EXPECT_EQ(view.SizeInBytes, 512u);
  EXPECT_OK(d3d12::constant_view(ring.allocate(64_KiB)));
  for (const api::RingSlice& bad : {second, ring.allocate(64_KiB + 1), api::RingSlice{}})
    EXPECT_TRUE(fails(d3d12::constant_view(bad), ErrorCode::invalid_argument, {"multiple of 256"}));
}

}  // namespace
}  // namespace pave::test
