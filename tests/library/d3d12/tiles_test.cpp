#include <set>

#include "library/d3d12/descs.h"

namespace pave::test {
namespace {

TEST(Tiles, ABatchIsOneCallForEachHeapWithItsRunsMerged) {
  Rig rig;
  EXPECT_THAT(rig.gpu.created_queues(), testing::IsEmpty());
  api::SparseBuffer buffer = rig.sparse_buffer(1_GiB, 64_KiB);
  const api::SparseBuffer other = rig.sparse_buffer();
  EXPECT_EQ(rig.gpu.created_queues().size(), 1u);

  ASSERT_OK(buffer.commit(0, 30_MiB));
  for (uint64_t at = 100_MiB; at < 110_MiB; at += 1_MiB) ASSERT_OK(buffer.commit(at, 128_KiB));
  rig.end_frame();
  std::set<ID3D12Heap*> heaps;
  uint64_t tiles = 0;
  for (const fake::TileUpdate& update : rig.gpu.tile_updates()) {
    EXPECT_TRUE(heaps.insert(update.heap).second);
    for (const fake::TileUpdate::Run& run : update.runs) tiles += run.count;
  }
  EXPECT_EQ(heaps.size(), rig.gpu.live_memory_count());
  EXPECT_EQ(tiles, 30u * 16 + 10 * 2);
  EXPECT_EQ(rig.gpu.bind_ranges(), 4u + 10);
  EXPECT_EQ(rig.gpu.calls("Signal"), 1u);

  ASSERT_OK(buffer.decommit(0, 30_MiB));
  rig.settle();
  const std::vector<fake::TileUpdate> updates = rig.gpu.tile_updates();
  ASSERT_EQ(updates.size(), heaps.size() + 1);
  EXPECT_EQ(updates.back().heap, nullptr);
  EXPECT_THAT(updates.back().runs, testing::ElementsAre(fake::TileUpdate::Run{0, 30 * 16, std::nullopt}));
}

TEST(Tiles, AHeapOutlivesItsMappings) {
  Rig rig;
  api::SparseBuffer buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 1_MiB));
  ASSERT_OK(rig.pave.wait_for_binds());
  rig.gpu.hold_binds();
  ASSERT_OK(buffer.decommit_now(0, 1_MiB));
  for (int i = 0; i < 20; ++i) ASSERT_OK(rig.pave.trim());
  EXPECT_EQ(rig.gpu.pending_binds(), 1u);
  EXPECT_EQ(rig.gpu.live_memory_count(), 1u);
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_EQ(rig.gpu.live_memory_count(), 0u);
}

TEST(Tiles, EachTierGetsWhatIsSafeOnIt) {
  for (int tier = 0; tier <= 4; ++tier) {
    SCOPED_TRACE(tier);
    fake::Profile profile = fake::discrete();
    profile.tiled_tier = static_cast<D3D12_TILED_RESOURCES_TIER>(tier);
    Rig rig({profile});
    const auto backing = [&](bool safe) {
      return rig.pave.create_arena({.capacity = 100_MiB, .promises = {.safe_stray_access = safe}})
          .value()
          .backing();
    };
    EXPECT_EQ(backing(true), tier >= 2 ? Backing::sparse : Backing::fixed);
    EXPECT_EQ(backing(false), tier >= 1 ? Backing::sparse : Backing::fixed);
    EXPECT_EQ(rig.pave.create_sparse_buffer({.size = 1_GiB, .safe_stray_access = false}).has_value(),
              tier >= 1);
    if (tier >= 2) continue;
    const char* const cause = tier == 0 ? "no tiled resources" : "safe_stray_access";
    EXPECT_TRUE(fails(rig.pave.create_sparse_buffer({.size = 1_GiB}), ErrorCode::unsupported, {cause}));
    EXPECT_TRUE(
        fails(rig.pave.create_arena({.capacity = 1_GiB}), ErrorCode::unsupported, {cause, "one_buffer"}));
  }
}

TEST(Tiles, ARemovedDeviceGivesItsReason) {
  Rig rig;
  api::SparseBuffer buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 1_MiB));
  rig.end_frame();
  rig.gpu.lose_device();
  const Result<api::Point> ready = rig.pave.advance(rig.point());
  ASSERT_TRUE(fails(ready, ErrorCode::device_lost, {"GetDeviceRemovedReason", "0x887a000"}));
  EXPECT_EQ(ready.error().native(), rig.gpu.device()->GetDeviceRemovedReason());
  EXPECT_EQ(buffer.commit(512_MiB, 64_MiB).error().native(), ready.error().native());
}

}  // namespace
}  // namespace pave::test
