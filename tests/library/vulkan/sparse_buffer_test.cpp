#include "library/rig.h"

namespace pave::test {
namespace {

TEST(SparseBuffer, SaysHowMuchOneDescriptorReaches) {
  fake::Profile profile = fake::discrete();
  profile.max_storage_buffer_range = 128_MiB;
  Rig rig({profile});
  EXPECT_EQ(rig.sparse_buffer(1_GiB).descriptor_reach(), 128_MiB);
  EXPECT_EQ(rig.sparse_buffer(1_MiB).descriptor_reach(), 1_MiB);
  EXPECT_EQ(rig.arena(Backing::sparse, 1_GiB).descriptor_reach(), 128_MiB);
}

TEST(SparseBuffer, ChunksGrowWhereAllocationsWouldRunOut) {
  fake::Profile profile = fake::discrete();
  profile.max_memory_allocation_count = 32;
  Rig rig({profile});
  auto buffer = rig.sparse_buffer(4_GiB);
  for (uint64_t offset = 0; offset < 4_GiB; offset += 2_MiB) ASSERT_OK(buffer.commit(offset, 2_MiB));
  EXPECT_LE(rig.gpu.allocated_bytes(), 4_GiB + 512_MiB);
  rig.end_frame();
}

TEST(SparseBuffer, Case22_TheAddressSpaceIsCounted) {
  fake::Profile profile = fake::discrete();
  profile.sparse_address_space_size = 4'294'967'292;
  Rig rig({fake::reported_profile("amd-apu-steamdeck-radv").value_or(profile)});
  auto first = rig.sparse_buffer(2_GiB);
  EXPECT_TRUE(fails(rig.pave.create_sparse_buffer({.size = 2_GiB, .usage = storage}),
                    ErrorCode::limit_exceeded, {"4294967292", "take 2147483648"}));
  EXPECT_TRUE(fails(rig.pave.create_arena({.capacity = 2_GiB, .usage = storage}), ErrorCode::limit_exceeded,
                    {"4294967292", "one_buffer"}));
  EXPECT_EQ(rig.pave.create_arena({.capacity = 2_GiB, .usage = storage, .promises = {.one_buffer = false}})
                ->backing(),
            Backing::blocks);

  first.reset();
  EXPECT_FALSE(rig.pave.create_sparse_buffer({.size = 2_GiB, .usage = storage}))
      << "it counts until it has retired";
  rig.end_frame(3);
  EXPECT_OK(rig.pave.create_sparse_buffer({.size = 2_GiB, .usage = storage}));
}

TEST(SparseBuffer, Case23_BindsOnAFamilyThatDoesNothingElse) {
  fake::Profile profile = fake::discrete();
  profile.queue_families = {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT, VK_QUEUE_SPARSE_BINDING_BIT};
  Rig rig({profile});
  EXPECT_EQ(rig.desc.sparse_queue.family, 1u);
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 100));
  rig.write(buffer, 0, 100, 1);
  rig.end_frame(2);
  EXPECT_TRUE(rig.gpu.is_bound(buffer.buffer(), 0));
}

TEST(SparseBuffer, OneForAccelerationStructuresIsWhollyBoundAndStillPaysForWhatIsLive) {
  for (const uint64_t granule : {4_KiB, 2_MiB}) {
    Rig rig({with_page_size(fake::discrete(), 4_KiB)});
    auto arena = rig.create_arena({.capacity = 64 * granule + 1,
                                   .usage = acceleration_structures | addressed,
                                   .backing = Backing::sparse,
                                   .granule = granule})
                     .value();
    const vk::Slice kept = arena.allocate(granule).value();
    rig.write(kept, 1);
    for (int round = 0; round < 2; ++round) {
      const vk::Slice passing = arena.allocate(20 * granule).value();
      rig.write(passing, 2);
      rig.end_frame();
      EXPECT_EQ(arena.statistics().held_bytes, 22 * granule);
      rig.expect(passing, 2);
      ASSERT_OK(arena.free(passing));
      rig.settle();
      EXPECT_EQ(arena.statistics().held_bytes, 2 * granule);
      rig.gpu.cmd_stray_write(rig.cmd(), {passing.buffer, passing.offset}, passing.size);
      rig.expect(kept, 1);
    }
    arena.reset();
    rig.settle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  }
}

TEST(SparseBuffer, OneForAccelerationStructuresTakesFewRangesToFillByDefault) {
  for (const auto& [size, granule] : {std::pair(2_GiB, 2_MiB), {3_GiB, 4_MiB}, {64_GiB, 64_MiB}}) {
    Rig rig;
    auto buffer = rig.create_sparse_buffer({.size = size, .usage = acceleration_structures}).value();
    EXPECT_EQ(buffer.granule(), granule);
    ASSERT_OK(buffer.commit(0, 256));
    rig.write(buffer, 0, 256, 1);
    rig.end_frame();
    EXPECT_LE(rig.pave.statistics().bind_ranges, 1024u);
  }
}

TEST(SparseBuffer, RefusesABadUsageOrFamily) {
  Rig rig;
  const auto create = [&](const vk::SparseBufferDesc& desc) { return rig.pave.create_sparse_buffer(desc); };
  const uint32_t families[] = {0, 7};
  EXPECT_TRUE(fails(create({.size = 1}), ErrorCode::invalid_argument, {"usage"}));
  EXPECT_TRUE(fails(create({.size = 1, .usage = storage, .queue_families = families}),
                    ErrorCode::invalid_argument, {"family 7"}));
  EXPECT_EQ(rig.gpu.calls("vkCreateBuffer"), 0u);
}

}  // namespace
}  // namespace pave::test
