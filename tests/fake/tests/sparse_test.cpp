// The checks on sparse buffers and their binds.

#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

using Sparse = Rig;

TEST_F(Sparse, ALifeInTheRightOrderBreaksNothing) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    restart(discrete(), {.seed = seed});
    VkBuffer buffer = create(6 * gib, resident, addressed);
    VkDeviceMemory memory = allocate(2 * page, 0, &address_flag);
    bind(buffer, {{4 * gib, page, memory, page}, {0, page, memory, 0}}, {}, {bound, 1});
    gpu->submit(graphics, writing({buffer, 0}, 1), {{bound, 1}});
    gpu->submit(graphics, writing(address_of(buffer) + 4 * gib, 2));
    gpu->submit(graphics, expecting({buffer, 0}, 1), {}, {{frames, 1}});
    bind(buffer, {{0, page}}, {frames, 1}, {bound, 2});
    gpu->submit(graphics, expecting({buffer, 4 * gib}, 2));
    bind(buffer, {{page, page, memory}}, {bound, 2}, {bound, 3});
    gpu->submit(graphics, expecting({buffer, page}, 1), {{bound, 3}}, {{frames, 2}});
    EXPECT_EQ(gpu->pending_binds(), 3U);
    EXPECT_EQ(gpu->bind_ranges(), 4U);
    gpu->step(seed);
    gpu->wait(frames, 2);
    EXPECT_FALSE(gpu->is_bound(buffer, 0));
    EXPECT_TRUE(gpu->is_bound(buffer, page));
    destroy(buffer);
    release(memory);
    EXPECT_EQ(gpu->live_buffer_count() + gpu->live_memory_count(), 0U);
    EXPECT_EQ(broken(), "");
  }
}

TEST_F(Sparse, NeedsItsFeaturesAndFlags) {
  create(page, VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT);
  EXPECT_EQ(broken(), "S1");
  bind(create(page), {{0, page}});
  EXPECT_EQ(broken(), "S1");
  create(page, resident | VK_BUFFER_CREATE_SPARSE_ALIASED_BIT);
  EXPECT_EQ(broken(), "feature");
  restart(no_sparse());
  create(page, VK_BUFFER_CREATE_SPARSE_BINDING_BIT);
  EXPECT_EQ(broken(), "S1");
  restart(discrete(), {.disabled = {.sparse_residency_buffer = true}});
  sparse();
  EXPECT_EQ(broken(), "S1");
}

TEST_F(Sparse, WithoutResidencyEveryPageMustBeBound) {
  VkBuffer buffer = create(2 * page, VK_BUFFER_CREATE_SPARSE_BINDING_BIT);
  bind(buffer, {{0, page, allocate(page)}}, {}, {bound, 1});
  gpu->submit(graphics, writing({buffer, 0}), {{bound, 1}});
  EXPECT_EQ(broken(), "S1");
  bind(buffer, {{page, page, allocate(page)}}, {}, {bound, 2});
  gpu->submit(graphics, writing({buffer, 0}), {{bound, 2}});
}

TEST_F(Sparse, ExcludesDedicatedAndWholeBindings) {
  allocate_for(sparse(page), page);
  EXPECT_EQ(broken(), "S1");
  bind(sparse(), {{0, page, allocate_for(create(page), page)}});
  EXPECT_EQ(broken(), "S1");
  attach(sparse(page), allocate(page, host_type));
  EXPECT_EQ(broken(), "S7");
}

TEST_F(Sparse, BindsAreWholePagesInsideBothObjects) {
  VkDeviceMemory memory = allocate(2 * page);
  for (const VkSparseMemoryBind& range :
       {VkSparseMemoryBind{256, page, memory}, {0, 256, memory}, {0, page, memory, 256}}) {
    bind(sparse(), {range});
    EXPECT_EQ(broken(), "S2");
  }
  bind(sparse(page + 1), {{0, page, memory}});
  EXPECT_EQ(broken(), "S3");
  bind(sparse(page), {{0, 2 * page, memory}});
  EXPECT_EQ(broken(), "S3");
  bind(sparse(), {{0, 2 * page, memory, page}});
  EXPECT_EQ(broken(), "V1");
  bind(sparse(), {});
  EXPECT_EQ(broken(), "usage");
}

TEST_F(Sparse, AddressSpaceIsCounted) {
  Profile profile = discrete();
  profile.max_buffer_size = 2 * gib;
  profile.sparse_address_space_size = 4 * gib - 4;
  restart(profile);
  sparse(3 * gib);
  EXPECT_EQ(broken(), "S4");
  VkBuffer first = sparse(2 * gib);
  sparse(2 * gib);
  EXPECT_EQ(broken(), "S4");
  destroy(first);
  sparse(2 * gib);
}

TEST_F(Sparse, AUseWaitsForItsBind) {
  VkBuffer buffer = sparse();
  gpu->submit(graphics, writing({buffer, 0}));
  EXPECT_EQ(broken(), "O1");

  // Neither sharing a queue nor happening to come first is an order.
  bind(buffer, {{0, page, allocate(page)}});
  gpu->step();
  gpu->submit(binds, writing({buffer, 0}));
  EXPECT_EQ(broken(), "O1");

  bind(buffer, {{page, page, allocate(page)}}, {}, {bound, 1});
  gpu->step();
  EXPECT_EQ(gpu->value(bound), 1U);
  gpu->submit(graphics, writing({buffer, page}));
}

TEST_F(Sparse, AnUnbindWaitsForTheLastUse) {
  VkBuffer buffer = sparse();
  bind(buffer, {{0, 2 * page, allocate(2 * page)}}, {}, {bound, 1});
  gpu->submit(graphics, writing({buffer, page - 16}), {{bound, 1}});
  gpu->step(2);
  bind(buffer, {{page, page}}, {bound, 1}, {bound, 2});
  gpu->step();
  EXPECT_THAT(gpu->breaches(), testing::IsEmpty());
  bind(buffer, {{0, page}}, {bound, 2});
  EXPECT_EQ(broken(), "O5");
}

TEST_F(Sparse, BatchesOnOnePageOrTimelineAreChained) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    restart(discrete(), {.seed = seed});
    VkBuffer buffer = sparse();
    bind(buffer, {{0, page, allocate(page)}});
    bind(buffer, {{0, page}});
    EXPECT_EQ(broken(), "O2");
    bind(buffer, {{0, page}}, {}, {bound, 1});
    bind(buffer, {{page, page}}, {}, {bound, 2});
    EXPECT_EQ(broken(), "O2");
  }
}

TEST_F(Sparse, ASignalCoversOnlyItsOwnBatch) {
  VkBuffer buffer = sparse();
  bind(buffer, {{0, page, allocate(page)}});
  bind(buffer, {{page, page, allocate(page)}}, {}, {bound, 1});
  gpu->wait(bound, 1);
  EXPECT_FALSE(gpu->is_bound(buffer, 0));
  gpu->step();
  gpu->submit(graphics, writing({buffer, 0}));
  EXPECT_EQ(broken(), "O1");
}

TEST_F(Sparse, BindsAndCommandsNeedTheRightFamily) {
  Profile profile = discrete();
  profile.queue_families = {VK_QUEUE_GRAPHICS_BIT, VK_QUEUE_SPARSE_BINDING_BIT};
  restart(profile);
  bind(sparse(), {{0, page}});
  EXPECT_EQ(broken(), "O3");
  binds = gpu->queue(1);
  gpu->submit(binds, gpu->begin());
  EXPECT_EQ(broken(), "usage");
  bind(sparse(), {{0, page}});
}

TEST_F(Sparse, ABatchNamesAPageOnce) {
  bind(sparse(), {{page, page}, {0, 2 * page, allocate(2 * page)}});
  EXPECT_EQ(broken(), "O6");
}

TEST_F(Sparse, MemoryIsFreedOnlyAfterItsUnbind) {
  enum Moment : uint8_t { bind_pending, bind_done, unbind_pending, unbind_unseen, unbind_seen };
  for (const Moment moment : {bind_pending, bind_done, unbind_pending, unbind_unseen, unbind_seen}) {
    restart(discrete());
    VkBuffer buffer = sparse();
    VkDeviceMemory memory = allocate(page);
    bind(buffer, {{0, page, memory}});
    if (moment >= bind_done) gpu->idle();
    if (moment >= unbind_pending) bind(buffer, {{0, page}}, {}, {bound, 1});
    if (moment >= unbind_unseen) gpu->step();
    if (moment >= unbind_seen) gpu->wait(bound, 1);
    release(memory);
    EXPECT_EQ(broken(), moment == unbind_seen ? "" : "O7") << int{moment};
  }
}

TEST_F(Sparse, MemoryIsReusedOnlyAfterItsUnbind) {
  VkBuffer buffer = sparse();
  VkDeviceMemory memory = allocate(3 * page);
  bind(buffer, {{0, 3 * page, memory}}, {}, {bound, 1});
  bind(buffer, {{0, page, memory}}, {bound, 1});
  EXPECT_EQ(broken(), "");
  bind(buffer, {{3 * page, page, memory}});
  EXPECT_EQ(broken(), "O9");

  bind(buffer, {{page, page}});
  gpu->step();
  attach(create(page), memory, page);
  EXPECT_EQ(broken(), "O9");

  bind(sparse(), {{0, page, memory, 2 * page}});
  destroy(buffer);
  EXPECT_EQ(broken(), "O9");
}

TEST_F(Sparse, AStrayWriteHarmsOnlyWhatIsBound) {
  VkBuffer buffer = sparse();
  bind(buffer, {{0, page, allocate(page)}}, {}, {bound, 1});
  VkCommandBuffer cmd = writing({buffer, 0});
  gpu->cmd_stray_read(cmd, {buffer, 0}, 4 * page);
  gpu->cmd_stray_write(cmd, {buffer, 16}, 2 * page);
  gpu->cmd_expect(cmd, {buffer, 0}, 16, 1);
  gpu->cmd_stray_write(cmd, {buffer, 15}, 1);
  gpu->submit(graphics, cmd, {{bound, 1}});
  EXPECT_EQ(broken(), "");
  gpu->submit(graphics, expecting({buffer, 0}));
  EXPECT_EQ(broken(), "O12");
}

}  // namespace
}  // namespace pave::fake
