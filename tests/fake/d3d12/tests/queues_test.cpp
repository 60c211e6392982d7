// Order between queues, and tile mappings.

#include <thread>

#include "fake/d3d12/tests/rig.h"

namespace pave::fake::d3d12 {
namespace {

using D3d12Queues = D3d12Rig;

TEST_F(D3d12Queues, WorkRunsOnlyWhenSomeoneWaitsForIt) {
  const Submission first = submit(direct, {}, {{fence, 1}});
  const Submission second = submit(direct, {}, {{fence, 2}});
  EXPECT_EQ(fence->GetCompletedValue(), 0U);
  EXPECT_EQ(fence->SetEventOnCompletion(1, nullptr), S_OK);
  EXPECT_TRUE(gpu->is_done(first));
  EXPECT_FALSE(gpu->is_done(second));
}

TEST_F(D3d12Queues, AWaitBlocksItsQueue) {
  direct->Wait(fence, 1);
  const Submission behind = submit(direct);
  EXPECT_EQ(gpu->step(9), 0U);
  gpu->wait(behind);
  compute->Signal(fence, 1);
  EXPECT_EQ(broken(), "deadlock");
  EXPECT_TRUE(gpu->is_done(behind));
}

TEST(D3d12Threads, AWaitGetsItsSignalFromAnotherThread) {
  Device gpu(discrete());
  ID3D12Fence* fence = gpu.create_timeline();
  std::thread signaller([&] { gpu.queue(1)->Signal(fence, 1); });
  EXPECT_EQ(fence->SetEventOnCompletion(1, nullptr), S_OK);
  signaller.join();
  EXPECT_EQ(gpu.value(fence), 1U);
}

TEST_F(D3d12Queues, AFenceRises) {
  direct->Signal(fence, 2);
  direct->Signal(fence, 1);
  EXPECT_EQ(broken(), "O2");
}

TEST_F(D3d12Queues, QueuesNeedAFenceBetweenThem) {
  ID3D12Resource* data = buffer();
  for (const bool waits : {true, false}) {
    gpu->cmd_write(cmd, {data, 0}, 16, 1);
    submit(direct, {}, {{waits ? fence : nullptr, 1}});
    gpu->step();
    gpu->cmd_expect(cmd, {data, 0}, 16, 1);
    submit(compute, {{waits ? fence : nullptr, 1}});
    EXPECT_EQ(broken(), waits ? "" : "race");
  }
}

TEST_F(D3d12Queues, OneQueueAtATimeWritesABuffer) {
  for (const bool allowed : {false, true}) {
    restart(discrete(), {.allow_concurrent_writers = allowed});
    ID3D12Resource* data = buffer();
    gpu->cmd_write(cmd, {data, 0}, 16, 1);
    submit(direct);
    gpu->cmd_write(cmd, {data, 256}, 16, 2);
    EXPECT_EQ(run(compute), allowed ? "" : "A11");
  }
}

TEST_F(D3d12Queues, ObjectsOutliveTheWorkThatNamesThem) {
  ID3D12Resource* data = buffer();
  gpu->cmd_write(cmd, {data, 0}, 16, 1);
  submit(direct);
  gpu->step();
  data->Release();
  EXPECT_EQ(broken(), "lifetime");

  data = buffer();
  gpu->cmd_write(cmd, {data, 0}, 16, 1);
  data->Release();
  EXPECT_EQ(run(), "lifetime");

  direct->Signal(fence, 1);
  gpu->destroy_timeline(fence);
  EXPECT_EQ(broken(), "lifetime");
}

TEST_F(D3d12Queues, AListIsSubmittedOnceToAQueueOfItsType) {
  ID3D12GraphicsCommandList* list = gpu->begin(D3D12_COMMAND_LIST_TYPE_COPY);
  EXPECT_EQ(list->GetType(), D3D12_COMMAND_LIST_TYPE_COPY);
  gpu->submit(direct, list);
  EXPECT_EQ(broken(), "usage");
  gpu->submit(copier, list);
  EXPECT_EQ(broken(), "usage");
}

class D3d12Tiles : public D3d12Rig {
 protected:
  D3d12Tiles() { start(discrete()); }

  void start(const Profile& profile) {
    restart(profile);
    sparse = reserve(buffer_desc(16 * tile));
    backing = heap(8 * tile, default_heap, only_buffers);
  }

  ID3D12Resource* sparse = nullptr;
  ID3D12Heap* backing = nullptr;
};

TEST_F(D3d12Tiles, ReservationsNeedATierAndAddressBits) {
  restart(no_sparse());
  EXPECT_FALSE(reserve(buffer_desc(tile)));
  EXPECT_EQ(broken(), "S5");

  Profile narrow = old_discrete();
  narrow.process_address_bits = 33;
  restart(narrow);
  EXPECT_FALSE(reserve(buffer_desc(4 * gib + 1)));
  EXPECT_EQ(broken(), "S5");
  EXPECT_TRUE(reserve(buffer_desc(4 * gib)));
  reserve(buffer_desc(4 * gib))->Release();
  EXPECT_TRUE(reserve(buffer_desc(4 * gib)));
  EXPECT_FALSE(reserve(buffer_desc(tile)));
  EXPECT_EQ(broken(), "S5");
}

TEST_F(D3d12Tiles, RegionsAndRangesPairUpTileByTile) {
  const D3D12_TILED_RESOURCE_COORDINATE at[] = {{0}, {8}};
  const D3D12_TILE_REGION_SIZE sizes[] = {{3}, {2}};
  const D3D12_TILE_RANGE_FLAGS flags[] = {{}, {}, D3D12_TILE_RANGE_FLAG_NULL};
  const UINT heap_tiles[] = {6, 1, 0};
  const UINT counts[] = {2, 2, 1};
  direct->UpdateTileMappings(sparse, 2, at, sizes, backing, 3, flags, heap_tiles, counts, {});
  ASSERT_EQ(gpu->tile_updates().size(), 1U);
  EXPECT_EQ(gpu->tile_updates()[0].runs,
            (std::vector<TileUpdate::Run>{{0, 2, 6}, {2, 1, 1}, {8, 1, 2}, {9, 1}}));
  EXPECT_EQ(gpu->bind_ranges(), 4U);

  gpu->cmd_write(cmd, {sparse, tile}, 2 * tile, 5);
  gpu->cmd_expect(cmd, sparse->GetGPUVirtualAddress() + 2 * tile, tile, 5);
  EXPECT_EQ(run(), "");
  EXPECT_TRUE(gpu->is_bound(sparse, 8 * tile));
  EXPECT_FALSE(gpu->is_bound(sparse, 9 * tile));
}

TEST_F(D3d12Tiles, AnUpdateKeepsItsForm) {
  EXPECT_FALSE(map(sparse));
  EXPECT_EQ(broken(), "S7");
  map_tiles(copier, sparse, 15, 2, backing);
  EXPECT_EQ(broken(), "S8");
  map_tiles(copier, sparse, 0, 2, backing, 7);
  EXPECT_EQ(broken(), "S8");
  map_tiles(copier, buffer(), 0, 1, backing);
  EXPECT_EQ(broken(), "S8");
  map_tiles(copier, sparse, 0, 1, heap(tile, default_heap, D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES));
  EXPECT_EQ(broken(), "S9");

  const D3D12_TILED_RESOURCE_COORDINATE twice[] = {{3}, {3}};
  const UINT numbers[] = {0, 1, 2};
  copier->UpdateTileMappings(sparse, 2, twice, nullptr, backing, 1, nullptr, numbers, &numbers[1], {});
  EXPECT_EQ(broken(), "S8");
  copier->UpdateTileMappings(sparse, 1, twice, nullptr, nullptr, 1, nullptr, numbers, &numbers[1], {});
  EXPECT_EQ(broken(), "S8");
  copier->UpdateTileMappings(sparse, 2, twice, nullptr, backing, 1, nullptr, numbers, &numbers[2], {});
  EXPECT_EQ(broken(), "O6");
}

TEST_F(D3d12Tiles, UpdatesUpToASignalAreOneBatchThatCanBeHeld) {
  gpu->hold_binds();
  const D3D12_COMMAND_QUEUE_DESC desc{D3D12_COMMAND_LIST_TYPE_COPY};
  ID3D12CommandQueue* own = nullptr;
  ASSERT_EQ(device->CreateCommandQueue(&desc, IID_PPV_ARGS(&own)), S_OK);
  EXPECT_EQ(gpu->created_queues(), std::vector{own});
  map_tiles(own, sparse, 0, 1, backing);
  map_tiles(own, sparse, 1, 1, backing, 1);
  own->Signal(fence, 1);
  map_tiles(own, sparse, 0, 1, nullptr);
  gpu->idle();
  EXPECT_EQ(gpu->pending_binds(), 2U);
  gpu->wait(fence, 1);
  EXPECT_TRUE(gpu->is_bound(sparse, 0) && gpu->is_bound(sparse, tile));

  own->Release();
  gpu->release_binds();
  EXPECT_EQ(broken(), "lifetime");
  EXPECT_FALSE(gpu->is_bound(sparse, 0));
}

TEST_F(D3d12Tiles, OtherQueuesWaitForAMapping) {
  map_tiles(copier, sparse, 0, 1, backing);
  gpu->step();
  gpu->cmd_write(cmd, {sparse, 0}, 4, 1);
  EXPECT_EQ(run(), "O4");

  map_tiles(copier, sparse, 1, 1, backing, 1);
  copier->Signal(fence, 1);
  gpu->cmd_write(cmd, {sparse, tile}, 4, 1);
  submit(direct, {{fence, 1}});
  EXPECT_EQ(broken(), "");

  map_tiles(copier, sparse, 2, 1, nullptr);
  map_tiles(compute, sparse, 2, 1, nullptr);
  EXPECT_EQ(broken(), "O4");
}

TEST_F(D3d12Tiles, OnlyIdleTilesAreRemapped) {
  map_tiles(direct, sparse, 0, 2, backing);
  gpu->idle();
  for (const UINT unmapped : {1U, 0U}) {
    gpu->cmd_write(cmd, {sparse, 0}, 4, 1);
    submit(direct);
    gpu->step();
    map_tiles(copier, sparse, unmapped, 1, nullptr);
    EXPECT_EQ(broken(), unmapped == 0 ? "O5" : "");
  }
}

TEST_F(D3d12Tiles, AHeapOutlivesItsMappings) {
  enum Progress : uint8_t { submitted, mapped, unmapped, seen };
  for (const Progress progress : {submitted, mapped, unmapped, seen}) {
    start(discrete());
    map_tiles(copier, sparse, 0, 1, backing);
    if (progress >= mapped) gpu->idle();
    if (progress >= unmapped) {
      map_tiles(copier, sparse, 0, 1, nullptr);
      gpu->step();
    }
    if (progress >= seen) gpu->idle();
    backing->Release();
    EXPECT_EQ(broken(), progress == seen ? "" : "O8");
  }
}

TEST_F(D3d12Tiles, ATileOfAHeapHasOneOwner) {
  map_tiles(copier, sparse, 0, 2, backing);
  map_tiles(copier, sparse, 5, 1, backing, 1);
  EXPECT_EQ(broken(), "O9");

  map_tiles(copier, sparse, 0, 1, nullptr);
  gpu->step();
  place(backing, 0, buffer_desc(tile));
  EXPECT_EQ(broken(), "O9");
}

TEST_F(D3d12Tiles, AnEvictedHeapBacksNothing) {
  map_tiles(direct, sparse, 0, 1, backing);
  gpu->idle();
  ID3D12Pageable* pageable = backing;
  device->Evict(1, &pageable);
  gpu->cmd_write(cmd, {sparse, 0}, 4, 1);
  EXPECT_EQ(run(), "B4");
}

TEST_F(D3d12Tiles, NullTilesAreSafeOnlyFromTier2) {
  gpu->cmd_stray_write(cmd, {sparse, 0}, tile);
  EXPECT_EQ(run(), "");
  gpu->cmd_write(cmd, {sparse, 0}, 4, 1);
  EXPECT_EQ(run(), "O4");
  start(old_discrete());
  gpu->cmd_stray_read(cmd, {sparse, 0}, 4);
  EXPECT_EQ(run(), "O11");
}

TEST_F(D3d12Tiles, FreshAndStrayedOverBytesAreUndefined) {
  map_tiles(direct, sparse, 0, 1, backing);
  gpu->cmd_expect(cmd, {sparse, 0}, 4, 0);
  EXPECT_EQ(run(), "O12");

  gpu->cmd_write(cmd, {sparse, 0}, 4, 1);
  submit(direct);
  map_tiles(direct, sparse, 0, 1, backing);
  gpu->cmd_expect(cmd, {sparse, 0}, 4, 1);
  EXPECT_EQ(run(), "");
  gpu->cmd_stray_write(cmd, {sparse, 0}, 4);
  gpu->cmd_expect(cmd, {sparse, 0}, 4, 1);
  EXPECT_EQ(run(), "O12");
}

}  // namespace
}  // namespace pave::fake::d3d12
