#include "library/limited_rig.h"

namespace pave::test {
namespace {

TEST(Pressure, TrimsThenTellsThenSpillsAndRecovers) {
  for (const uint64_t size : {256_KiB, 16_MiB}) {
    LimitedRig rig(64_MiB);
    auto arena = rig.arena(Backing::blocks);
    ASSERT_OK(arena.free_now(arena.allocate(16_MiB).value()));
    std::vector<api::Buffer> buffers(64_MiB / size);
    for (api::Buffer& buffer : buffers) EXPECT_FALSE((buffer = rig.buffer(size)).spilled());
    EXPECT_EQ(arena.statistics().held_bytes, 0u);
    EXPECT_TRUE(rig.shortages.empty()) << "a trim was enough";

    rig.respond = [&] { buffers.back().reset_now(); };
    buffers.back() = rig.buffer(size);
    EXPECT_FALSE(buffers.back().spilled()) << "what the listener released served it";
    ASSERT_EQ(rig.shortages.size(), 1u);
    EXPECT_EQ(rig.shortages[0].heap, 0u);
    EXPECT_EQ(rig.shortages[0].wanted_bytes, size);
    EXPECT_EQ(rig.shortages[0].state.held_bytes, 64_MiB);

    rig.respond = {};
    const api::Buffer spilled = rig.buffer(size);
    EXPECT_TRUE(spilled.spilled());
    EXPECT_GE(rig.gpu.allocated_bytes(1), size);
    EXPECT_TRUE(fails(rig.pave.create_buffer(buffer_info(size), {.no_spill = true}),
                      ErrorCode::out_of_device_memory, {"heap 0", "limit of 67108864"}));

    buffers.pop_back();
    rig.end_frame(3);
    EXPECT_FALSE(rig.buffer(size).spilled());
  }
}

TEST(Pressure, SparseBackingAndResourcesShareOneBudget) {
  LimitedRig rig(32_MiB);
  auto sparse = rig.sparse_buffer();
  ASSERT_OK(sparse.commit(0, 16_MiB));
  api::Buffer buffer = rig.buffer(16_MiB);
  rig.respond = [&] { buffer.reset_now(); };
  EXPECT_OK(sparse.commit(16_MiB, 16_MiB));
  EXPECT_EQ(rig.shortages.size(), 1u);
}

TEST(Pressure, RingsAndResourcesShareOneBudget) {
  Rig rig;
  rig.gpu.set_budget(dynamic_heap, 4_MiB);
  EXPECT_EQ(rig.pave.budgets().heaps[dynamic_heap].budget, 4_MiB);
  const auto ring = rig.pave.create_ring({.usage = storage, .size = 3_MiB}).value();
  EXPECT_TRUE(rig.buffer(2_MiB, {.intent = Intent::dynamic}).spilled());
}

TEST(Pressure, GoesPastABudgetOnlyWhenNoHeapHasRoomAndThatIsAllowed) {
  for (const bool has_budgets : {true, false}) {
    Rig rig({.profile = unified(100_MiB), .has_budgets = has_budgets});
    rig.gpu.set_budget(0, 80_MiB);
    EXPECT_EQ(rig.pave.budgets().heaps[0].budget, 80_MiB);
    const auto create = [&](bool within_budget) {
      return rig.pave.create_buffer(buffer_info(10_MiB, storage), {.within_budget = within_budget});
    };
    std::vector<api::Buffer> buffers(8);
    for (api::Buffer& buffer : buffers) buffer = create(true).value();
    EXPECT_TRUE(fails(create(true), ErrorCode::out_of_device_memory, {"budget of 83886080"}));
    EXPECT_FALSE(create(false).value().spilled());
  }
}

TEST(Pressure, Case14_AHeapThatTheDriverRefusesIsLeftAlone) {
  Rig rig;
  rig.gpu.refuse_heap(dynamic_heap, true);
  std::vector<api::Buffer> buffers(400);
  for (api::Buffer& buffer : buffers)
    EXPECT_EQ((buffer = rig.buffer(4_KiB, {.intent = Intent::dynamic})).memory_type(),
              rig.type_for(Intent::upload));
  EXPECT_LT(rig.calls(Call::allocate), 30u) << "the driver is not asked again for each";
  auto ring = rig.pave.create_ring({.usage = storage, .size = 4_MiB}).value();
  EXPECT_TRUE(rig.lies_in(ring.push(1).buffer, Intent::upload));

  rig.gpu.refuse_heap(dynamic_heap, false);
  rig.end_frame(40);
  EXPECT_FALSE(rig.buffer(4_KiB, {.intent = Intent::dynamic}).spilled());
}

TEST(Pressure, TheListenerMayReleaseFromTheArenaThatIsGrowing) {
  for (const Backing backing : {Backing::sparse, Backing::blocks}) {
    LimitedRig rig(16_MiB);
    auto arena = rig.arena(backing);
    const api::Slice old = arena.allocate(16_MiB).value();
    rig.respond = [&] {
      if (rig.shortages.size() == 1) EXPECT_OK(arena.free_now(old));
    };
    EXPECT_OK(arena.allocate(1_MiB));
  }
}

TEST(Pressure, FreesWhatWasDroppedOnceItsFrameHasCompleted) {
  for (const Backing backing : all_backings) {
    LimitedRig rig(64_MiB);
    auto arena = rig.arena(backing, 48_MiB);
    ASSERT_OK(rig.allocate(arena, 48_MiB));
    arena.reset();
    rig.end_frame();
    rig.wait_for_frame(1);
    EXPECT_FALSE(rig.buffer(32_MiB).spilled()) << to_string(backing);
    EXPECT_EQ(rig.pave.statistics().held_bytes, rig.gpu.allocated_bytes());
    rig.settle();
  }
}

TEST(Pressure, ALargeBufferTakesAHoleBeforeItSpills) {
  LimitedRig rig(64_MiB);
  std::vector<api::Buffer> buffers(256);
  for (api::Buffer& buffer : buffers) buffer = rig.buffer(256_KiB);
  for (api::Buffer& buffer : buffers) {
    if (buffer.memory_offset() > 0) buffer.reset_now();
  }
  EXPECT_FALSE(rig.buffer(1_MiB).spilled());
  EXPECT_TRUE(rig.shortages.empty());
}

TEST(Pressure, AnUploadInPartsMakesDoWithLessThanTheStagingLimit) {
  const uint64_t limits[] = {20_MiB};
  Rig rig({unified(), {.real_bytes = true}, [&](api::AllocatorDesc& desc) {
             desc.limits = {.heap_bytes = limits, .staging_bytes = 10_MiB};
           }});
  const api::Buffer target = rig.buffer(12_MiB);
  const std::vector<std::byte> bytes = noise(12_MiB);
  api::Transfer ticket = rig.pave.upload(rig.cmd(), target, 0, bytes).value();
  EXPECT_LT(ticket.recorded_bytes(), 10_MiB);
  while (!ticket.is_recorded()) {
    rig.end_frame();
    ASSERT_OK(ticket.resume(rig.cmd()));
  }
  rig.gpu.cmd_expect_bytes(rig.cmd(), {target.buffer(), 0}, bytes);
  rig.end_frame();
}

}  // namespace
}  // namespace pave::test
