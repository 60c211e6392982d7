#include <cstring>
#include <random>

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

struct ArenaSetting {
  Device device;
  Backing backing;

  friend void PrintTo(const ArenaSetting& setting, std::ostream* out) {
    *out << setting.device.name() << '_' << to_string(setting.backing);
  }
};

std::vector<ArenaSetting> arena_settings() {
  std::vector<ArenaSetting> settings;
  for (const Device& device : devices()) {
    for (const Backing backing : all_backings) {
      if (backing != Backing::sparse || has_sparse_buffers(device.profile))
        settings.push_back({device, backing});
    }
  }
  return settings;
}

struct AnyArena : testing::TestWithParam<ArenaSetting> {
  const Backing backing = GetParam().backing;
  Rig rig{{GetParam().device.profile}};
  api::Arena arena = rig.arena(backing);
};

PAVE_RUN_ON(AnyArena, arena_settings());

TEST_P(AnyArena, KeepsEveryByteThroughChurn) {
  std::mt19937_64 random(1);
  std::vector<std::pair<api::Slice, uint64_t>> live;
  for (uint64_t frame = 0, tag = 0; frame < 60; ++frame) {
    for (uint64_t i = frame < 30 ? 60 : 5; i > 0; --i) {
      live.emplace_back(rig.allocate(arena, 1 + random() % 100_KiB, uint64_t{1} << random() % 10).value(),
                        ++tag);
      rig.write(live.back().first, tag);
    }
    for (int i = 0; i < 30; ++i) {
      std::swap(live[random() % live.size()], live.back());
      rig.expect(arena.locate(live.back().first).value(), live.back().second);
      ASSERT_OK(arena.free(live.back().first));
      live.pop_back();
    }
    ASSERT_OK(arena.resize(rig.cmd()));
    rig.end_frame();
    ASSERT_EQ(rig.pave.statistics().held_bytes, rig.gpu.allocated_bytes());
  }
  uint64_t live_bytes = 0;
  for (const auto& [slice, tag] : live) {
    const api::Slice now = arena.locate(slice).value();
    rig.gpu.cmd_expect(rig.cmd(), now.address, now.size, tag);
    EXPECT_EQ(now.offset, slice.offset);
    if (backing != Backing::relocating) EXPECT_EQ(now.address, slice.address);
    if (backing != Backing::blocks) EXPECT_EQ(now.buffer, arena.buffer());
    live_bytes += slice.size;
  }
  rig.end_frame();
  EXPECT_EQ(arena.statistics().live_bytes, live_bytes);
}

TEST_P(AnyArena, ReusesBytesOnlyOnceTheirFrameHasRetired) {
  const api::Slice first = arena.allocate(100).value();
  ASSERT_OK(arena.free(first));
  rig.end_frame(2);
  EXPECT_NE(arena.allocate(100).value().offset, first.offset);
  rig.end_frame();
  EXPECT_EQ(arena.allocate(100).value().offset, first.offset);
}

TEST_P(AnyArena, Case5_AlignsToAVertexStride) {
  for (int i = 0; i < 300; ++i) {
    for (const uint64_t stride : {12u, 20u, 36u})
      EXPECT_EQ(rig.allocate(arena, 10'001, stride).value().offset % stride, 0u);
  }
  rig.end_frame();
}

TEST_P(AnyArena, FillsToItsCapacityAndNoFurther) {
  for (int i = 0; i < 64; ++i) ASSERT_OK(rig.allocate(arena, 4_MiB));
  EXPECT_TRUE(fails(rig.allocate(arena, 1), ErrorCode::out_of_space, {"of 268435456"}));
  rig.end_frame();
}

TEST_P(AnyArena, RefusesBadInputAndChangesNothing) {
  auto other = rig.arena(backing);
  Rig second_allocator;
  auto stranger = second_allocator.arena(backing);
  const api::Slice stale = arena.allocate(64).value();
  ASSERT_OK(arena.free_now(stale));
  const api::Slice retiring = arena.allocate(64).value();
  ASSERT_OK(arena.free(retiring));
  const api::Slice live = arena.allocate(32).value();

  EXPECT_TRUE(fails(arena.allocate(0), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(arena.allocate(1, 0), ErrorCode::invalid_argument));
  EXPECT_TRUE(
      fails(arena.allocate(UINT64_MAX), ErrorCode::out_of_space, {"18446744073709551615", "268435456"}));
  EXPECT_TRUE(fails(arena.resize(Commands{}), ErrorCode::invalid_argument));
  EXPECT_TRUE(fails(arena.locate(retiring), ErrorCode::not_allocated));
  EXPECT_TRUE(fails(arena.free(stale), ErrorCode::not_allocated, {"64 bytes at 0 has already been freed"}));
  EXPECT_TRUE(fails(arena.free_now(retiring), ErrorCode::not_allocated, {"already been freed"}));
  EXPECT_TRUE(
      fails(arena.free(other.allocate(64).value()), ErrorCode::not_allocated, {"not from this arena"}));
  EXPECT_TRUE(
      fails(arena.free(stranger.allocate(64).value()), ErrorCode::not_allocated, {"not from this arena"}));
  EXPECT_TRUE(fails(arena.free({}), ErrorCode::not_allocated, {"not from this arena"}));
  EXPECT_EQ(rig.take_reports().size(), 5u);
  EXPECT_EQ(arena.statistics().live_bytes, 32u);
  EXPECT_OK(arena.free(live));
}

TEST_P(AnyArena, GivesAllBackWhenDropped) {
  rig.write(rig.allocate(arena, 20_MiB).value(), 1);
  arena.reset();
  EXPECT_EQ(rig.pave.statistics().live_bytes, 0u);
  EXPECT_GE(rig.pave.statistics().retiring_bytes, 20_MiB);
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  EXPECT_EQ(rig.gpu.live_buffer_count(), 0u);
}

TEST(Arena, Case8_UsesTheDriversSize) {
  constexpr uint64_t padded = (63'797'448 / memory_multiple + 1) * memory_multiple;
  for (const Backing backing : {Backing::fixed, Backing::relocating, Backing::blocks}) {
    Rig rig;
    auto arena = rig.arena(backing, 63'797'448);
    rig.write(rig.allocate(arena, 63'797'448).value(), 1);
    rig.settle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), padded);
    EXPECT_EQ(arena.statistics().held_bytes, padded);
  }
}

TEST(Arena, TheDefaultAlignmentSuitsADescriptor) {
  Rig rig;
  auto uniforms = rig.pave.create_arena({.capacity = 1_MiB, .usage = uniform}).value();
  ASSERT_OK(uniforms.allocate(1));
  const api::Slice slice = uniforms.allocate(1).value();
  EXPECT_EQ(slice.offset, uniform_alignment(rig.gpu.profile()));
  EXPECT_EQ(slice.data, nullptr);
}

TEST(Arena, MappableSlicesHavePointersInTheRightMemory) {
  for (const Intent intent : {Intent::upload, Intent::readback}) {
    Rig rig;
    auto arena =
        rig.pave
            .create_arena(
                {.capacity = 1_GiB, .usage = storage, .intent = intent, .promises = {.one_buffer = false}})
            .value();
    EXPECT_EQ(arena.backing(), Backing::blocks);
    const api::Slice first = arena.allocate(100).value();
    const api::Slice second = arena.allocate(100).value();
    EXPECT_EQ(second.data, first.data + second.offset);
    std::memset(second.data, 1, second.size);
    EXPECT_TRUE(rig.lies_in(first.buffer, intent));
  }
}

TEST(Arena, AReadbackSliceShowsWhatTheGpuWroteOnceInvalidated) {
  Rig rig({.options = {.real_bytes = true}});
  auto arena =
      rig.pave.create_arena({.capacity = 1_MiB, .usage = storage, .intent = Intent::readback}).value();
  const api::Slice slice = arena.allocate(4).value();
  rig.write(slice, 0x07070707);
  barrier_to_host(rig.gpu, rig.cmd());
  rig.end_frame(3);
  ASSERT_OK(slice.invalidate());
  EXPECT_EQ(slice.data[0], std::byte{7});

  auto unmapped = rig.arena(Backing::fixed, 1_MiB);
  EXPECT_TRUE(fails(unmapped.allocate(4)->invalidate(), ErrorCode::invalid_argument, {"not mapped"}));
  EXPECT_TRUE(fails(api::Slice().invalidate(), ErrorCode::invalid_argument, {"not mapped"}));
}

TEST(Arena, ASliceIsTrueIfItHasABuffer) {
  Rig rig;
  EXPECT_TRUE(rig.arena(Backing::fixed, 1_MiB).allocate(4).value());
  EXPECT_FALSE(api::Slice());
}

TEST(Arena, ChurnDrainsTheHighGranules) {
  Rig rig;
  auto arena = rig.arena(Backing::sparse, 1_GiB);
  std::vector<api::Slice> survivors;
  for (int i = 0; i < 4096; ++i) {
    const api::Slice slice = arena.allocate(64_KiB).value();
    i % 64 == 0 ? survivors.push_back(slice) : arena.free(slice).value();
  }
  rig.settle();
  EXPECT_EQ(arena.statistics().held_bytes, 128_MiB);
  for (api::Slice& slice : survivors) {
    ASSERT_OK(arena.free(std::exchange(slice, arena.allocate(64_KiB).value())));
    rig.end_frame();
  }
  rig.settle();
  EXPECT_LE(arena.statistics().held_bytes, 6_MiB);
}

TEST(RelocatingArena, MovesOnlyInsideResizeAndShrinksAgain) {
  Rig rig;
  auto arena = rig.arena(Backing::relocating);
  const api::Slice early = arena.allocate(1000).value();
  rig.write(early, 1);
  EXPECT_FALSE(arena.resize(rig.cmd()).value());

  EXPECT_TRUE(fails(arena.allocate(40_MiB), ErrorCode::resize_needed, {"41943040", "2097152"}));
  EXPECT_EQ(arena.buffer(), early.buffer);
  EXPECT_TRUE(arena.resize(rig.cmd()).value());
  EXPECT_FALSE(arena.resize(rig.cmd()).value()) << "the room must stay until it is taken";
  EXPECT_NE(arena.buffer(), early.buffer);
  EXPECT_EQ(arena.statistics().copied_bytes, 1000u);
  ASSERT_OK(arena.free(arena.allocate(40_MiB).value()));
  rig.settle();
  EXPECT_FALSE(rig.gpu.is_alive(early.buffer));

  EXPECT_TRUE(arena.resize(rig.cmd()).value());
  rig.expect(arena.locate(early).value(), 1);
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

TEST(RelocatingArena, GrowsByLessWhereDoublingDoesNotFit) {
  const uint64_t limit[] = {140_MiB};
  Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limit; }});
  auto arena = rig.arena(Backing::relocating);
  ASSERT_OK(rig.allocate(arena, 64_MiB));
  rig.settle();
  ASSERT_OK(rig.allocate(arena, 4_MiB));
  EXPECT_TRUE(fails(rig.allocate(arena, 64_MiB), ErrorCode::out_of_device_memory));
  EXPECT_FALSE(arena.resize(rig.cmd()).value()) << "a refused growth is not asked for again";
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 68_MiB);
}

TEST(BlocksArena, StartsSmallAndDoesNotThrashAtABlocksEdge) {
  Rig rig;
  auto arena = rig.arena(Backing::blocks);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  ASSERT_OK(arena.allocate(2_MiB));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
  for (int round = 0; round < 10; ++round) {
    ASSERT_OK(arena.free(arena.allocate(256).value()));
    rig.end_frame(4);
  }
  EXPECT_EQ(rig.calls(Call::allocate), 2u);
  EXPECT_EQ(arena.statistics().lingering_bytes, 2_MiB);
  arena.trim();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

TEST(Arena, MisalignedHolesDoNotHideTheExactOnesAboveThem) {
  Rig rig;
  auto arena = rig.arena(Backing::sparse, 1_GiB);
  std::vector<api::Slice> slices;
  for (int i = 0; i < 20; ++i) {
    ASSERT_OK(arena.allocate(16, 1));
    slices.push_back(arena.allocate(100_KiB, 1).value());
    ASSERT_OK(arena.allocate(28_KiB - 16, 1));
  }
  for (int i = 0; i < 400; ++i) {
    const api::Slice slice = arena.allocate(64_KiB, 64_KiB).value();
    if (i % 2 == 0) slices.push_back(slice);
  }
  for (const api::Slice& slice : slices) ASSERT_OK(arena.free_now(slice));
  for (size_t i = 20; i < slices.size(); ++i)
    ASSERT_EQ(arena.allocate(64_KiB, 64_KiB).value().offset, slices[i].offset);
}

TEST(Arena, AFullArenaRetiresWhatHasCompletedBeforeItRefuses) {
  for (const Backing backing : all_backings) {
    Rig rig;
    auto arena = rig.arena(backing, 2_MiB);
    ASSERT_OK(arena.free(arena.allocate(2_MiB).value()));
    rig.end_frame();
    EXPECT_TRUE(fails(arena.allocate(1), ErrorCode::out_of_space,
                      {"2097152 bytes (2 MiB) are waiting", "must reach 1"}));
    rig.end_frame();
    EXPECT_OK(arena.allocate(2_MiB));
  }
}

TEST(RelocatingArena, ADescriptorReachesNoFurtherThanItsBuffer) {
  Rig rig;
  auto arena = rig.arena(Backing::relocating, 64_MiB);
  EXPECT_EQ(arena.descriptor_reach(), 2_MiB);
  ASSERT_OK(rig.allocate(arena, 64_MiB));
  EXPECT_EQ(arena.descriptor_reach(), 64_MiB);
  EXPECT_TRUE(fails(arena.allocate(1), ErrorCode::out_of_space, {"nothing is waiting"}))
      << "its old buffer is no room";
}

}  // namespace
}  // namespace pave::test
