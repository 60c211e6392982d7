// Copies and barriers, and what the host sees of them.

#include "fake/d3d12/tests/rig.h"

namespace pave::fake::d3d12 {
namespace {

using D3d12Buffers = D3d12Rig;

TEST_F(D3d12Buffers, ACopyMovesTagsWithinBounds) {
  ID3D12Resource* from = buffer();
  ID3D12Resource* to = buffer(100);
  gpu->cmd_write(cmd, {from, 16}, 16, 7);
  cmd->CopyBufferRegion(to, 0, from, 16, 16);
  gpu->cmd_barrier(cmd);
  gpu->cmd_expect(cmd, {to, 0}, 16, 7);
  EXPECT_EQ(run(), "");
  gpu->cmd_expect(cmd, {to, 8}, 16, 7);
  EXPECT_EQ(run(), "contents");
  cmd->CopyBufferRegion(to, 1, from, 0, 100);
  EXPECT_EQ(run(), "bounds");
  gpu->cmd_write(cmd, to->GetGPUVirtualAddress() + 100, 1, 1);
  EXPECT_EQ(run(), "bounds");
}

TEST_F(D3d12Buffers, AliasesAreNotCopiedOntoEachOther) {
  restart(discrete(), {.allow_aliasing = true});
  ID3D12Heap* memory = heap(tile);
  cmd->CopyBufferRegion(place(memory, 0, buffer_desc(64)), 0, place(memory, 0, buffer_desc(64)), 8, 16);
  EXPECT_EQ(run(), "A2 M2");
}

TEST_F(D3d12Buffers, OnlyAZeroedHeapStartsAsZeros) {
  for (const bool real_bytes : {false, true}) {
    restart(discrete(), {.real_bytes = real_bytes});
    ID3D12Resource* zeroed = buffer(gib);
    gpu->cmd_write(cmd, {zeroed, 0}, 4, 1);
    gpu->cmd_expect(cmd, {zeroed, 4}, tile, 0);
    EXPECT_EQ(run(), "");
    gpu->cmd_expect(cmd, {commit(buffer_desc(4), common, default_heap, D3D12_HEAP_FLAG_CREATE_NOT_ZEROED), 0},
                    4, 0);
    EXPECT_EQ(run(), real_bytes ? "contents" : "O12");
  }
}

TEST_F(D3d12Buffers, ACopyPromotesUntilTheListEnds) {
  ID3D12Resource* a = buffer();
  ID3D12Resource* b = buffer();
  cmd->CopyBufferRegion(b, 0, a, 0, 4);
  EXPECT_EQ(gpu->buffer_state(cmd, b), copy_dest);
  EXPECT_EQ(run(), "");
  cmd->CopyBufferRegion(a, 0, b, 0, 4);
  EXPECT_EQ(broken(), "");

  cmd->CopyBufferRegion(b, 0, a, 0, 4);
  EXPECT_EQ(broken(), "state");
  gpu->cmd_expect(cmd, {a, 0}, 4, 0);
  EXPECT_EQ(broken(), "state");
  transition(a, common, copy_source);
  EXPECT_EQ(broken(), "state");
  transition(b, copy_source, copy_dest);
  cmd->CopyBufferRegion(b, 0, a, 0, 4);
  EXPECT_EQ(run(), "");
}

TEST_F(D3d12Buffers, ATransitionSuitsItsResourceAndItsList) {
  transition(buffer(), common, common);
  EXPECT_EQ(broken(), "state");
  transition(buffer(), common, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
  EXPECT_EQ(broken(), "state");
  transition(buffer(), common, copy_dest, 1);
  EXPECT_EQ(broken(), "bounds");
  cmd = gpu->begin(D3D12_COMMAND_LIST_TYPE_COPY);
  transition(buffer(), common, D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE);
  EXPECT_EQ(broken(), "state");
}

TEST_F(D3d12Buffers, SomeStatesAreForLife) {
  transition(upload_buffer(), D3D12_RESOURCE_STATE_GENERIC_READ, copy_source);
  EXPECT_EQ(broken(), "D6");
  cmd->CopyBufferRegion(upload_buffer(), 0, buffer(), 0, 4);
  EXPECT_EQ(broken(), "D6");
  cmd->CopyBufferRegion(buffer(), 0, readback_buffer(), 0, 4);
  EXPECT_EQ(broken(), "D6");
  ID3D12Resource* structure = commit(buffer_desc(4, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS),
                                     D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE);
  cmd->CopyBufferRegion(buffer(), 0, structure, 0, 4);
  EXPECT_EQ(broken(), "state");
}

TEST_F(D3d12Buffers, MapsNest) {
  EXPECT_FALSE(map(buffer()));
  EXPECT_EQ(broken(), "H7");
  ID3D12Resource* upload = upload_buffer();
  EXPECT_FALSE(map(upload, {0, tile + 1}));
  EXPECT_EQ(broken(), "H7");
  const std::byte* data = map(upload);
  EXPECT_EQ(map(upload), data);
  upload->Unmap(0, &nothing);
  upload->Unmap(0, &nothing);
  EXPECT_EQ(broken(), "");
  upload->Unmap(0, &nothing);
  EXPECT_EQ(broken(), "H7");
}

TEST_F(D3d12Buffers, AReadbackNeedsAWaitAndThenAMap) {
  for (const Profile& profile : {discrete(), uma(), coherent_uma()}) {
    restart(profile, {.real_bytes = true});
    const std::vector<std::byte> bytes = random_bytes(64);
    ID3D12Resource* upload = upload_buffer();
    ID3D12Resource* readback = readback_buffer();
    const std::byte* data = map(readback);
    const auto has_arrived = [&] { return std::equal(bytes.begin(), bytes.end(), data); };
    cmd->CopyBufferRegion(readback, 0, upload, 0, 64);
    const Submission copy = submit(direct);
    std::ranges::copy(bytes, map(upload));
    gpu->step();
    map(readback, {0, 64});
    EXPECT_FALSE(has_arrived());
    gpu->wait(copy);
    EXPECT_EQ(has_arrived(), profile.cache_coherent_uma);
    map(readback, {0, 64});
    EXPECT_TRUE(has_arrived());
    EXPECT_EQ(gpu->last_invalidate(), (std::vector<MappedRange>{{readback, 0, 64}}));
  }
}

TEST_F(D3d12Buffers, WriteBackMemoryNeedsAWrittenRange) {
  restart(uma(), {.real_bytes = true});
  const std::vector<std::byte> bytes = random_bytes(64);
  ID3D12Heap* memory =
      heap(mib, {D3D12_HEAP_TYPE_CUSTOM, D3D12_CPU_PAGE_PROPERTY_WRITE_BACK, D3D12_MEMORY_POOL_L0});
  ID3D12Resource* cached = place(memory, tile, buffer_desc(64));
  for (const D3D12_RANGE written : {D3D12_RANGE{0, 32}, D3D12_RANGE{0, 64}}) {
    std::ranges::copy(bytes, map(cached));
    cached->Unmap(0, &written);
    gpu->cmd_expect_bytes(cmd, {cached, 0}, bytes);
    EXPECT_EQ(run(), written.End == 64 ? "" : "contents");
  }
}

class D3d12Textures : public D3d12Rig {
 protected:
  D3d12Textures() {
    restart(discrete(), {.real_bytes = true});
    staging = upload_buffer();
    readback = readback_buffer();
  }

  static constexpr D3D12_PLACED_SUBRESOURCE_FOOTPRINT footprint(UINT side, DXGI_FORMAT format = rgba,
                                                                UINT64 offset = 0, UINT pitch = 256) {
    return {offset, {format, side, side, 1, pitch}};
  }

  static auto locations(ID3D12Resource* texture, UINT index, ID3D12Resource* staged,
                        const D3D12_PLACED_SUBRESOURCE_FOOTPRINT& rows) {
    D3D12_TEXTURE_COPY_LOCATION in_texture{texture, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX};
    D3D12_TEXTURE_COPY_LOCATION in_buffer{staged, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT};
    in_texture.SubresourceIndex = index;
    in_buffer.PlacedFootprint = rows;
    return std::pair(in_texture, in_buffer);
  }

  void upload(ID3D12Resource* texture, const D3D12_PLACED_SUBRESOURCE_FOOTPRINT& rows = footprint(64),
              UINT index = 0, UINT x = 0) {
    const auto [to, from] = locations(texture, index, staging, rows);
    cmd->CopyTextureRegion(&to, x, 0, 0, &from, nullptr);
  }

  void download(ID3D12Resource* texture, const D3D12_PLACED_SUBRESOURCE_FOOTPRINT& rows = footprint(64),
                UINT index = 0, const D3D12_BOX* box = nullptr) {
    const auto [from, to] = locations(texture, index, readback, rows);
    cmd->CopyTextureRegion(&to, 0, 0, 0, &from, box);
  }

  /// A barrier that waits for everything, for a test to weaken.
  static D3D12_TEXTURE_BARRIER change(ID3D12Resource* texture, D3D12_BARRIER_LAYOUT before,
                                      D3D12_BARRIER_LAYOUT after) {
    return {D3D12_BARRIER_SYNC_ALL,
            D3D12_BARRIER_SYNC_ALL,
            {},
            {},
            before,
            after,
            texture,
            {D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES}};
  }

  void barrier(const D3D12_TEXTURE_BARRIER& one) {
    D3D12_BARRIER_GROUP group{D3D12_BARRIER_TYPE_TEXTURE, 1};
    group.pTextureBarriers = &one;
    static_cast<ID3D12GraphicsCommandList7*>(cmd)->Barrier(1, &group);
  }

  ID3D12Resource* staging = nullptr;
  ID3D12Resource* readback = nullptr;
};

constexpr auto common_layout = D3D12_BARRIER_LAYOUT_COMMON;
constexpr auto dest_layout = D3D12_BARRIER_LAYOUT_COPY_DEST;
constexpr auto source_layout = D3D12_BARRIER_LAYOUT_COPY_SOURCE;

TEST_F(D3d12Textures, CopiesFollowPitchesAndBoxes) {
  const std::vector<std::byte> bytes = random_bytes(tile);
  std::ranges::copy(bytes, map(staging));
  ID3D12Resource* texture = commit(texture_desc(8, {}, rgba, 0, 2));
  const UINT second_mip_of_second_layer = 5;
  upload(texture, footprint(4, rgba, 512), second_mip_of_second_layer);
  transition(texture, copy_dest, copy_source, second_mip_of_second_layer);
  const D3D12_BOX box{1, 2, 0, 3, 4, 1};
  download(texture, footprint(2), second_mip_of_second_layer, &box);
  ASSERT_EQ(run(), "");

  const std::vector<std::byte> packed = gpu->image_bytes(texture, 1, 1);
  ASSERT_EQ(packed.size(), 64U);
  EXPECT_EQ(std::memcmp(&packed[48], &bytes[512 + 3 * 256], 16), 0);
  EXPECT_EQ(std::memcmp(map(readback, {0, 512}) + 256, &packed[48 + 4], 8), 0);
  EXPECT_EQ(gpu->image_bytes(texture, 1, 0), std::vector<std::byte>(64));
}

TEST_F(D3d12Textures, AFootprintKeepsItsRules) {
  ID3D12Resource* texture = commit(texture_desc());
  const std::pair<D3D12_PLACED_SUBRESOURCE_FOOTPRINT, std::string_view> cases[] = {
      {footprint(8, rgba, 256), "C5"},
      {footprint(8, rgba, 0, 128), "C5"},
      {footprint(8, DXGI_FORMAT_R32_UINT), "usage"},
      {footprint(65), "bounds"},
      {footprint(65, rgba, 0, 512), "bounds"},
      {footprint(8, rgba, tile - 512), "bounds"}};
  for (const auto& [rows, rule] : cases) {
    upload(texture, rows);
    EXPECT_EQ(run(), rule);
  }
  upload(texture, footprint(8), 1);
  EXPECT_EQ(run(), "bounds");
}

TEST_F(D3d12Textures, CompressedCopiesAreWholeBlocks) {
  constexpr auto bc1 = DXGI_FORMAT_BC1_UNORM;
  ID3D12Resource* texture = commit(texture_desc(8, {}, bc1, 3));
  upload(texture, footprint(4, bc1), 2);
  EXPECT_EQ(run(), "");
  upload(texture, footprint(2, bc1), 2);
  EXPECT_EQ(run(), "usage");
  upload(texture, footprint(4, bc1), 0, 2);
  EXPECT_EQ(run(), "usage");
}

TEST_F(D3d12Textures, DepthAndStencilAreCopiedWholeAndApart) {
  ID3D12Resource* texture =
      commit(texture_desc(8, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL, DXGI_FORMAT_D24_UNORM_S8_UINT));
  std::memset(map(staging), 9, tile);
  upload(texture, footprint(8, DXGI_FORMAT_R8_TYPELESS), 1);
  EXPECT_EQ(run(), "");
  EXPECT_EQ(gpu->image_bytes(texture, 0, 0, 0), std::vector<std::byte>(256));
  EXPECT_EQ(gpu->image_bytes(texture, 0, 0, 1), std::vector(64, std::byte{9}));
  upload(texture, footprint(8, DXGI_FORMAT_D24_UNORM_S8_UINT));
  EXPECT_EQ(run(), "usage");
  upload(texture, footprint(4, DXGI_FORMAT_R32_TYPELESS));
  EXPECT_EQ(run(), "usage");
}

TEST_F(D3d12Textures, StatesOutlastAListUnlessTheyDecay) {
  ID3D12Resource* texture = commit(texture_desc(64, {}, rgba, 2));
  download(texture);
  EXPECT_EQ(run(), "");
  EXPECT_EQ(gpu->image_state(texture), State(common));
  upload(texture);
  EXPECT_EQ(run(copier), "");
  EXPECT_EQ(gpu->image_state(texture), State(common));
  upload(texture);
  EXPECT_EQ(run(), "");
  EXPECT_EQ(gpu->image_state(texture), State(copy_dest));
  EXPECT_EQ(gpu->image_state(texture, 1), State(common));

  download(texture);
  EXPECT_EQ(run(), "state");
  transition(texture, copy_dest, copy_source);
  EXPECT_EQ(run(), "state");
}

TEST_F(D3d12Textures, ATransitionWaitsForOtherQueues) {
  ID3D12Resource* texture = commit(texture_desc(), copy_source);
  download(texture);
  submit(direct);
  gpu->step();
  transition(texture, copy_source, common);
  EXPECT_EQ(run(compute), "race");
}

TEST_F(D3d12Textures, LayoutsAreTracked) {
  ID3D12Resource* texture = commit(texture_desc(), dest_layout);
  upload(texture);
  barrier(change(texture, dest_layout, source_layout));
  download(texture);
  EXPECT_EQ(run(), "");
  EXPECT_EQ(gpu->image_state(texture), State(source_layout));
  upload(texture);
  EXPECT_EQ(run(), "layout");
  barrier(change(texture, dest_layout, common_layout));
  EXPECT_EQ(run(), "layout");
  cmd = gpu->begin(D3D12_COMMAND_LIST_TYPE_COPY);
  barrier(change(texture, common_layout, dest_layout));
  EXPECT_EQ(run(copier), "layout");
}

TEST_F(D3d12Textures, AnEnhancedBarrierCoversTheCopiesAroundIt) {
  ID3D12Resource* texture = commit(texture_desc(), common_layout);
  const D3D12_TEXTURE_BARRIER full = change(texture, common_layout, common_layout);
  const auto between_copies = [&](auto weaken) {
    D3D12_TEXTURE_BARRIER weak = full;
    weaken(weak);
    upload(texture);
    barrier(weak);
    download(texture);
    return run();
  };
  EXPECT_EQ(between_copies([](auto&) {}), "");
  EXPECT_EQ(between_copies([](auto& weak) { weak.SyncBefore = D3D12_BARRIER_SYNC_DRAW; }), "barrier");
  EXPECT_EQ(between_copies([](auto& weak) { weak.AccessAfter = D3D12_BARRIER_ACCESS_SHADER_RESOURCE; }),
            "barrier");
  EXPECT_EQ(between_copies([](auto& weak) { weak.SyncAfter = D3D12_BARRIER_SYNC_NONE; }), "barrier");
  EXPECT_EQ(between_copies([](auto& weak) { weak.Subresources = {0, 2, 0, 1, 0, 1}; }), "barrier bounds");
  EXPECT_EQ(between_copies([](auto& weak) { weak.Flags = D3D12_TEXTURE_BARRIER_FLAG_DISCARD; }),
            "A3 barrier");
}

TEST_F(D3d12Textures, KindsOfBarrierMeetOnlyInTheCommonState) {
  ID3D12Resource* texture = commit(texture_desc(), common);
  barrier(change(texture, common_layout, dest_layout));
  EXPECT_EQ(run(), "");
  transition(texture, copy_dest, common);
  EXPECT_EQ(run(), "A4");
}

TEST_F(D3d12Textures, APlacedTargetIsInitializedBeforeUse) {
  constexpr auto target_state = D3D12_RESOURCE_STATE_RENDER_TARGET;
  const auto placed = [&](D3D12_RESOURCE_STATES state) {
    return place(heap(tile), 0, texture_desc(64, render_target), state);
  };
  download(placed(common));
  EXPECT_EQ(run(), "A1");
  upload(placed(common), footprint(8));
  EXPECT_EQ(run(), "A1");
  cmd->DiscardResource(placed(common), nullptr);
  EXPECT_EQ(run(), "state");

  download(commit(texture_desc(64, render_target)));
  ID3D12Resource* copied = placed(common);
  upload(copied);
  upload(copied, footprint(8));
  ID3D12Resource* discarded = placed(target_state);
  cmd->DiscardResource(discarded, nullptr);
  transition(discarded, target_state, copy_source);
  download(discarded);
  ID3D12Resource* restarted = placed(common);
  D3D12_TEXTURE_BARRIER restarts = change(restarted, D3D12_BARRIER_LAYOUT_UNDEFINED, source_layout);
  restarts.AccessBefore = D3D12_BARRIER_ACCESS_NO_ACCESS;
  restarts.Flags = D3D12_TEXTURE_BARRIER_FLAG_DISCARD;
  barrier(restarts);
  download(restarted);
  EXPECT_EQ(run(), "");
}

}  // namespace
}  // namespace pave::fake::d3d12
