// Pools with enough allocations, coming and going, to keep freed ranges by size class.

#include <map>
#include <random>

#include "library/rig.h"

namespace pave::test {
namespace {

struct Churn : testing::Test {
  void fill(size_t count) {
    all.resize(count);
    for (api::Memory& memory : all) memory = make();
  }
  void replace(size_t count) {
    for (; count > 0; --count) {
      api::Memory& memory = all[random() % all.size()];
      random() % 2 == 0 ? memory.reset_now() : memory.reset();
      memory = make();
      if (count % 500 == 0) rig.end_frame();
    }
  }
  api::Memory make() {
    const uint64_t alignment = uint64_t{256} << random() % 3;
    const uint64_t size = fixed_size > 0 ? fixed_size : 256 * (1 + random() % 400);
    api::Memory memory = allocate_raw(rig.pave, size, alignment, desc).value();
    EXPECT_EQ(memory.memory_offset() % alignment, 0u);
    return memory;
  }

  void expect_apart_and_counted() {
    std::map<std::pair<const void*, uint64_t>, uint64_t> sizes;
    uint64_t live = 0;
    for (const api::Memory& memory : all) {
      EXPECT_TRUE(
          sizes.emplace(std::pair(memory.lease().block, memory.memory_offset()), memory.size()).second);
      live += memory.size();
    }
    std::pair<const void*, uint64_t> end;
    for (const auto& [place, size] : sizes) {
      EXPECT_GE(place, std::exchange(end, {place.first, place.second + size}));
    }
    rig.end_frame(4);
    rig.check_books();
    EXPECT_EQ(rig.pave.statistics().live_bytes, live);
    EXPECT_EQ(rig.pave.statistics().retiring_bytes, 0u);
  }

  Rig rig;
  api::Pool pool;
  api::MemoryDesc desc;
  uint64_t fixed_size = 0;
  std::mt19937_64 random{1};
  std::vector<api::Memory> all;
};

TEST_F(Churn, SizesAreRoundedOnlyOnceAllocationsComeAndGoAndAllGoesBack) {
  desc.pool = &(pool = rig.pool());
  fill(3000);
  const uint64_t own_padding = rig.pave.statistics().padding_bytes;
  replace(20'000);
  expect_apart_and_counted();
  const Statistics memory = rig.pave.statistics();
  EXPECT_GT(memory.padding_bytes, own_padding + memory.live_bytes / 200);
  EXPECT_LT(memory.padding_bytes, own_padding + memory.live_bytes / 25);

  const std::string dump = rig.pave.dump().value();
  size_t ranges = 0;
  for (size_t at = 0; (at = dump.find("\"offset\"", at)) != std::string::npos; ++at) ++ranges;
  EXPECT_EQ(ranges, all.size()) << "what is kept for reuse is free";
  all.clear();
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_F(Churn, APoolOfASetSizeStillHoldsAllThatItDid) {
  fixed_size = 33 * 1_KiB;
  for (const api::PoolDesc& wanted : {api::PoolDesc{.block_size = 2048 * fixed_size, .max_blocks = 1},
                                      {.block_size = 2048 * fixed_size, .min_blocks = 1}}) {
    desc.pool = &(pool = rig.pool(wanted));
    fill(2048);
    const uint64_t held = pool.statistics().held_bytes;
    for (int round = 0; round < 10; ++round) {
      std::ranges::shuffle(all, random);
      for (size_t i = 0; i < 500; ++i) all[i].reset_now();
      for (size_t i = 0; i < 500; ++i) all[i] = make();
    }
    expect_apart_and_counted();
    EXPECT_EQ(pool.statistics().held_bytes, held);
    all.clear();
  }
}

TEST_F(Churn, WhatIsKeptForReuseGivesWayToALargerRequest) {
  fixed_size = 4_KiB;
  desc.pool = &(pool = rig.pool({.block_size = 16_MiB}));
  fill(4096);
  for (size_t i = 0; i < 2048; ++i) all[i].reset_now();
  EXPECT_OK(allocate_raw(rig.pave, 8_MiB, 256, desc));
  EXPECT_EQ(pool.block_count(), 1u);
}

TEST_F(Churn, RoundedAllocationsCanBeMoved) {
  desc.movable = true;
  fill(3000);
  replace(10'000);
  all.resize(300);
  for (api::Memory& memory : all) ASSERT_OK(memory.set_user(&memory));
  for (int frame = 0; frame < 40; ++frame) {
    while (api::Move move = rig.pave.next_move({.max_moves = 50}).value())
      ASSERT_OK(move.replace(*static_cast<api::Memory*>(move.user())));
    rig.check_books();
    rig.end_frame();
  }
  expect_apart_and_counted();
  EXPECT_LE(rig.pave.statistics().held_bytes, 20_MiB);
}

}  // namespace
}  // namespace pave::test
