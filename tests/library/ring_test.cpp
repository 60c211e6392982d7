#include <random>

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

struct Ring : testing::TestWithParam<Device> {
  api::Ring create(api::RingDesc desc = {}) {
    desc.usage |= uniform | storage;
    return rig.pave.create_ring(desc).value();
  }

  /// The GPU reads it as late as it may, so anything that overwrites it too early is caught.
  void fill_and_expect(const api::RingSlice& slice) {
    ASSERT_TRUE(slice);
    const std::vector<std::byte> bytes = noise(std::min(slice.size, 4096u), ++seed);
    std::ranges::copy(bytes, slice.data);
    rig.gpu.cmd_expect_bytes(rig.cmd(), {slice.buffer, slice.offset}, bytes);
  }

  Rig rig{{GetParam().profile, {.real_bytes = true}}};
  const uint32_t alignment = static_cast<uint32_t>(uniform_alignment(rig.gpu.profile()));
  uint64_t seed = 0;
};

PAVE_RUN_ON(Ring, devices());

TEST_P(Ring, PushesAlignedSlicesAndReportsItsPadding) {
  auto ring = create({.usage = addressed});
  const api::RingSlice first = ring.push(uint32_t{0x01010101});
  const api::RingSlice second = ring.push(std::array<char, 257>{});
  EXPECT_EQ(ring.alignment(), alignment);
  EXPECT_EQ(second.offset, alignment);
  EXPECT_EQ(second.size, 257u);
  EXPECT_EQ(second.address, first.address + alignment);
  EXPECT_EQ(second.buffer, ring.buffer());
  EXPECT_TRUE(rig.lies_in(ring.buffer(), Intent::dynamic));
  rig.gpu.cmd_expect_bytes(rig.cmd(), first.address, std::vector(4, std::byte{1}));
  EXPECT_EQ(ring.statistics().pushed_bytes, 261u);
  EXPECT_EQ(ring.statistics().skipped_bytes, alignment + 256 + alignment - 261);
  rig.end_frame();
}

TEST_P(Ring, PacksValuesIntoOneSlot) {
  auto ring = create({.usage = addressed});
  const auto [a, b, c] = ring.pack(uint8_t{1}, std::array<uint32_t, 5>{0x02020202}, uint16_t{0x0303});
  EXPECT_EQ(std::tuple(a.offset, b.offset, c.offset), std::tuple(0u, 16u, 48u));
  EXPECT_EQ(std::tuple(a.size, b.size, c.size), std::tuple(1u, 20u, 2u));
  EXPECT_EQ(ring.push(0).offset, std::max(alignment, 64u));
  rig.gpu.cmd_expect_bytes(rig.cmd(), b.address, std::vector(4, std::byte{2}));
  rig.gpu.cmd_expect_bytes(rig.cmd(), c.address, std::vector(2, std::byte{3}));
  rig.end_frame();
}

TEST_P(Ring, NeverOverwritesWhatTheGpuMayRead) {
  for (const bool one_buffer : {false, true}) {
    std::mt19937_64 random(1);
    auto ring = create({.size = 64_KiB, .one_buffer = one_buffer});
    api::RingCursor cursors[] = {ring.cursor(), ring.cursor()};
    int refusals = 0;
    for (int frame = 0; frame < 300; ++frame) {
      for (uint64_t i = random() % (frame % 100 == 20 ? 400 : 30); i > 0; --i) {
        const uint64_t size = 1 + random() % (i % 16 == 0 ? 9000 : 300);
        const api::RingSlice slice = i % 3 == 2 ? ring.allocate(size) : cursors[i % 3].allocate(size);
        slice || !one_buffer ? fill_and_expect(slice) : void(++refusals);
      }
      rig.end_frame();
    }
    EXPECT_EQ(refusals > 0, one_buffer);
    EXPECT_EQ(ring.push(0).generation > 0, !one_buffer);
  }
}

TEST_P(Ring, ACursorTakesANewChunkAfterAdvance) {
  auto ring = create({.size = 4_KiB, .one_buffer = true});
  auto cursor = ring.cursor();
  fill_and_expect(cursor.allocate(16));
  rig.end_frame(3);
  ASSERT_EQ(ring.statistics().in_flight_bytes, 0u);
  // Its old chunk has retired, and is now someone else's.
  fill_and_expect(ring.allocate(1_KiB));
  fill_and_expect(cursor.allocate(16));
  rig.end_frame();
}

TEST_P(Ring, Case6_GrowsForAnOversizeRequestOrRefusesClearly) {
  auto growing = create({.size = 8_MiB});
  auto fixed = create({.size = 8_MiB, .one_buffer = true});
  for (const uint64_t size : {10'000'000u, 80'000'000u}) {
    const api::RingSlice slice = growing.allocate(size);
    fill_and_expect(slice);
    EXPECT_EQ(slice.size, size);
    EXPECT_FALSE(fixed.allocate(size));
    EXPECT_TRUE(fails(fixed.last_error(), ErrorCode::out_of_space, {std::to_string(size), "8388608"}));
    fill_and_expect(fixed.allocate(100));
  }
  rig.end_frame();
}

TEST_P(Ring, Case7_ReusesItsSpaceWithoutGrowing) {
  auto ring = create({.size = 1536_KiB});
  for (int round = 0; round < 3; ++round) {
    const api::RingSlice slice = ring.allocate(1_MiB);
    fill_and_expect(slice);
    EXPECT_EQ(slice.generation, 0u);
    rig.end_frame();
    rig.wait_for_frame(rig.frame - 1);
  }
}

TEST_P(Ring, AFullOneNamesWhatHoldsItUp) {
  auto ring = create({.size = 4_KiB, .one_buffer = true});
  auto cursor = ring.cursor();
  EXPECT_OK(cursor.last_error());
  ASSERT_TRUE(cursor.allocate(4_KiB));
  EXPECT_FALSE(cursor.push(1));
  EXPECT_TRUE(fails(cursor.last_error(), ErrorCode::out_of_space,
                    {"one buffer of 4096", "advance has never been called"}));
}

TEST_P(Ring, ShrinksAfterASpikeAndKeepsItsHighWaterMark) {
  auto ring = create({.size = 64_KiB});
  const uint64_t at_first = rig.gpu.allocated_bytes();
  for (int i = 0; i < 2000; ++i) fill_and_expect(ring.allocate(4_KiB));
  for (int frame = 0; frame < 70; ++frame) {
    fill_and_expect(ring.allocate(256));
    rig.end_frame();
  }
  EXPECT_EQ(rig.gpu.allocated_bytes(), at_first);
  EXPECT_EQ(ring.statistics().size, 64_KiB);
  EXPECT_NEAR(static_cast<double>(ring.statistics().high_water_bytes), 2000.0 * 4_KiB, 100_KiB);

  ASSERT_TRUE(ring.allocate(10_MiB));
  rig.end_frame(3);
  ASSERT_OK(rig.pave.trim());
  EXPECT_EQ(rig.gpu.allocated_bytes(), at_first) << "pressure does not wait for the calm";
  fill_and_expect(ring.allocate(256));
  rig.end_frame();
}

TEST_P(Ring, LeavesRoomForADescriptorAtItsLastOffset) {
  auto ring = rig.pave.create_ring({.usage = uniform | storage, .size = 4_KiB, .one_buffer = true}).value();
  EXPECT_EQ(ring.descriptor_reach(), uniform_reach(rig.gpu.profile()));
  ASSERT_TRUE(ring.allocate(4_KiB - alignment));
  const api::RingSlice last = ring.push(1);
  rig.gpu.cmd_stray_read(rig.cmd(), {last.buffer, last.offset}, ring.descriptor_reach());
  rig.end_frame();
}

TEST_P(Ring, ACursorKeepsItAliveButNotItsAllocator) {
  auto cursor = create().cursor();
  rig.settle();
  fill_and_expect(cursor.allocate(100));
  cursor = {};
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);

  cursor = create().cursor();
  ASSERT_TRUE(cursor.push(1));
  rig.gpu.idle();
  rig.pave = {};
  EXPECT_EQ(rig.take_reports().size(), 1u);
  EXPECT_FALSE(cursor.push(1));
  EXPECT_TRUE(fails(cursor.last_error(), ErrorCode::shut_down));
}

TEST_P(Ring, RefusesBadInput) {
  const auto made = [&](const api::RingDesc& desc) { return rig.pave.create_ring(desc); };
  EXPECT_TRUE(fails(made({.usage = uniform, .size = 0}), ErrorCode::invalid_argument, {"size"}));
  EXPECT_TRUE(fails(made({.usage = uniform, .size = 4_GiB}), ErrorCode::invalid_argument, {"4294967296"}));
  EXPECT_TRUE(fails(made({.usage = uniform, .min_alignment = 24}), ErrorCode::invalid_argument, {"24"}));
  for (const Intent intent : {Intent::device, Intent::readback, Intent::transient})
    EXPECT_TRUE(
        fails(made({.usage = uniform, .intent = intent}), ErrorCode::invalid_argument, {to_string(intent)}));

  auto ring = create();
  ASSERT_TRUE(ring.push(1));
  EXPECT_FALSE(ring.allocate(0));
  EXPECT_TRUE(fails(ring.last_error(), ErrorCode::invalid_argument, {"0 bytes"}));
  EXPECT_FALSE(ring.allocate(UINT64_MAX));
  EXPECT_TRUE(fails(ring.last_error(), ErrorCode::out_of_space));
  EXPECT_FALSE(api::Ring().push(1));
  EXPECT_FALSE(api::Ring().cursor().push(1));
}

}  // namespace
}  // namespace pave::test
