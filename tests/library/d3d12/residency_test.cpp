#include <algorithm>
#include <thread>

#include "library/d3d12/descs.h"

namespace pave::test {
namespace {

/// A pool of three full blocks.
struct Residency : testing::Test {
  Residency() {
    for (uint64_t tag = 1; tag <= 3; ++tag) {
      buffers.push_back(rig.buffer(4_MiB, {.pool = &pool}));
      rig.gpu.cmd_write(rig.cmd(), buffers.back().address(), 4_MiB, tag);
    }
  }

  void expect_contents() {
    for (uint64_t tag = 0; const api::Buffer& buffer : buffers)
      rig.gpu.cmd_expect(rig.cmd(), buffer.address(), 4_MiB, ++tag);
    rig.end_frame();
  }

  void evict() {
    ASSERT_OK(rig.pave.evict(pool));
    rig.end_frame(4);
    ASSERT_EQ(rig.gpu.resident_bytes(0), 0u);
  }

  Rig rig{{.adjust = [](api::AllocatorDesc& desc) {
    static constexpr uint64_t limits[] = {16_MiB};
    desc.limits.heap_bytes = limits;
  }}};
  api::Pool pool = rig.pool({.block_size = 4_MiB});
  std::vector<api::Buffer> buffers;
};

TEST_F(Residency, APoolLeavesOnceItsFrameRetiresAndKeepsItsContents) {
  ASSERT_OK(rig.pave.evict(pool));
  EXPECT_TRUE(
      fails(rig.pave.create_buffer(buffer_info(100), {.pool = &pool}), ErrorCode::busy, {"make_resident"}));
  rig.end_frame();
  EXPECT_EQ(rig.gpu.calls("Evict"), 0u);
  rig.end_frame(3);
  ASSERT_OK(rig.pave.evict(pool));
  rig.end_frame(4);
  EXPECT_EQ(rig.gpu.calls("Evict"), 3u);
  EXPECT_EQ(pool.statistics().evicted_bytes, 12_MiB);
  EXPECT_EQ(rig.pave.statistics().evicted_bytes, 12_MiB);
  EXPECT_EQ(rig.pave.statistics().held_bytes, 12_MiB);
  EXPECT_EQ(rig.pave.budgets().heaps[0].usage, 0u);

  ASSERT_OK(rig.pave.make_resident(pool));
  ASSERT_OK(rig.pave.make_resident(pool));
  for (const fake::MemoryInfo& heap : rig.gpu.memories()) EXPECT_EQ(heap.residency, 1u);
  EXPECT_EQ(rig.pave.statistics().evicted_bytes, 0u);
  EXPECT_EQ(rig.pave.budgets().heaps[0].usage, 12_MiB);
  expect_contents();
  EXPECT_OK(rig.pave.create_buffer(buffer_info(100), {.pool = &pool}));
}

TEST_F(Residency, ComingBackBeforeItHasLeftCostsNoDriverCall) {
  ASSERT_OK(rig.pave.evict(pool));
  ASSERT_OK(rig.pave.make_resident(pool));
  rig.end_frame(5);
  expect_contents();
  EXPECT_EQ(rig.gpu.calls("Evict") + rig.gpu.calls("MakeResident"), 0u);
}

TEST_F(Residency, WhatHasLeftMakesRoomAndMustFindItAgain) {
  evict();
  api::Buffer other = rig.buffer(10_MiB, {.dedicated = true, .no_spill = true});
  EXPECT_TRUE(fails(rig.pave.make_resident(pool), ErrorCode::out_of_device_memory, {"12 MiB", "limit"}));
  EXPECT_EQ(pool.statistics().evicted_bytes, 12_MiB);
  other.reset_now();
  ASSERT_OK(rig.pave.make_resident(pool));
  expect_contents();
}

TEST_F(Residency, AFailurePartWayCanBeTriedAgain) {
  evict();
  rig.gpu.fail_call(2, E_FAIL);
  EXPECT_TRUE(fails(rig.pave.make_resident(pool), ErrorCode::driver_failure, {"MakeResident", "0x80004005"}));
  EXPECT_EQ(pool.statistics().evicted_bytes, 12_MiB - rig.gpu.resident_bytes(0));
  EXPECT_TRUE(fails(rig.pave.create_buffer(buffer_info(100), {.pool = &pool}), ErrorCode::busy));
  ASSERT_OK(rig.pave.make_resident(pool));
  for (const fake::MemoryInfo& heap : rig.gpu.memories()) EXPECT_EQ(heap.residency, 1u);
  expect_contents();
}

TEST_F(Residency, AnEvictedPoolStillGivesItsBlocksBack) {
  rig.end_frame();
  rig.gpu.idle();
  ASSERT_OK(rig.pave.evict_now(pool));
  EXPECT_EQ(rig.gpu.resident_bytes(0), 0u);
  buffers.pop_back();
  rig.settle();
  EXPECT_EQ(pool.statistics().evicted_bytes, 8_MiB);
  buffers.clear();
  pool.reset();
  rig.settle();
  EXPECT_EQ(rig.pave.statistics().evicted_bytes + rig.pave.statistics().held_bytes, 0u);
  EXPECT_EQ(rig.pave.budgets().heaps[0].usage, 0u);
}

TEST_F(Residency, NoBlockGoesAndNoFrameWaitsWhileAnotherThreadPagesItIn) {
  evict();
  std::atomic<bool> is_first = true;
  rig.gpu.set_hook([&](std::string_view name) {
    if (name != "MakeResident" || !is_first.exchange(false)) return;
    std::thread([&] {
      buffers.clear();
      rig.end_frame(12);
    }).join();
  });
  ASSERT_OK(rig.pave.make_resident(pool));
  rig.gpu.set_hook({});
  EXPECT_EQ(rig.gpu.resident_bytes(0), 12_MiB);
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_F(Residency, RefusesAPoolThatIsNotThisAllocators) {
  Rig other;
  EXPECT_TRUE(fails(other.pave.evict(pool), ErrorCode::invalid_argument, {"another allocator"}));
  EXPECT_TRUE(fails(rig.pave.make_resident({}), ErrorCode::invalid_argument, {"empty"}));
  rig.end_frame();
}

TEST(Priority, IsSetOnHeapsOfItsOwnAtTheNearestLevel) {
  Rig rig;
  const auto priority_of = [&](const api::MemoryDesc& desc) {
    return memory_of(rig, rig.buffer(100, desc)).priority;
  };
  EXPECT_EQ(priority_of({}), D3D12_RESIDENCY_PRIORITY_NORMAL);
  EXPECT_EQ(rig.gpu.calls("SetResidencyPriority"), 0u);
  for (const auto level : {D3D12_RESIDENCY_PRIORITY_MINIMUM, D3D12_RESIDENCY_PRIORITY_LOW,
                           D3D12_RESIDENCY_PRIORITY_HIGH, D3D12_RESIDENCY_PRIORITY_MAXIMUM}) {
    const api::Pool pool = rig.pool({.priority = level});
    EXPECT_EQ(priority_of({.priority = level}), level);
    EXPECT_EQ(priority_of({.dedicated = true, .priority = level}), level);
    EXPECT_EQ(priority_of({.pool = &pool}), level);
    EXPECT_EQ(priority_of({.priority = static_cast<D3D12_RESIDENCY_PRIORITY>(level + 1000)}), level);
  }

  Rig old({fake::old_discrete()});
  EXPECT_EQ(old.buffer(100, {.priority = D3D12_RESIDENCY_PRIORITY_HIGH}).memory_offset(), 0u);
  EXPECT_EQ(old.buffer(100).memory_offset(), 64_KiB);
}

}  // namespace
}  // namespace pave::test
