#include "library/rig.h"

namespace pave::test {
namespace {

/// Goes through every path of the library. A step that fails must say why, change nothing, and succeed when
/// it is tried again; and all that was written before must still be there at the end.
class Tour {
 public:
  Tour(Rig& rig, ErrorCode expected) : rig_(rig), expected_(expected) {
    rig_.pave = insist([&] { return vk::Allocator::create(rig_.desc); });
  }

  void sparse_buffers_and_arenas() {
    vk::Recording recording = insist([&] { return rig_.pave.open_recording(); });
    auto buffer = insist(
        [&] { return rig_.pave.create_sparse_buffer({.size = 1_GiB, .usage = storage, .zeroed = true}); });
    auto upload = insist([&] {
      return rig_.pave.create_arena({.capacity = 1_MiB, .usage = storage, .intent = Intent::upload});
    });
    std::vector<vk::Arena> arenas;
    for (const Backing backing : all_backings) {
      arenas.push_back(insist([&] {
        return rig_.pave.create_arena({.capacity = 64_MiB, .usage = addressed, .backing = backing});
      }));
    }

    std::vector<std::vector<vk::Slice>> slices(arenas.size());
    for (uint64_t round = 1; round <= 3; ++round) {
      const uint64_t base = round * 300_MiB;
      insist([&] { return buffer.commit(base + 1_MiB, 100); });
      rig_.write(buffer, base + 1_MiB, 100, round);
      const Commit commit = insist([&] { return buffer.commit(base, 11_MiB); });
      ASSERT_OK(buffer.record_clears(rig_.cmd(), commit));
      for (size_t i = 0; i < arenas.size(); ++i) {
        slices[i].push_back(insist([&] { return rig_.allocate(arenas[i], 3_MiB * round); }));
        rig_.write(slices[i].back(), round);
      }
      end_frame();
    }
    ASSERT_OK(recording.close({}));

    insist([&] { return buffer.decommit(300_MiB + 4_MiB, 7_MiB); });
    insist([&] { return buffer.decommit_now(600_MiB + 1_MiB, 50); });
    for (size_t i = 0; i < arenas.size(); ++i) ASSERT_OK(arenas[i].free(slices[i][1]));
    for (int frame = 0; frame < 3; ++frame) end_frame();
    insist([&] { return rig_.pave.trim(); }, false);
    insist([&] { return rig_.pave.wait_for_binds(); }, false);

    for (uint64_t round = 1; round <= 3; ++round) {
      rig_.expect(buffer, round * 300_MiB, 1_MiB, 0);
      rig_.expect(buffer, round * 300_MiB + 1_MiB, 100, round);
      for (size_t i = 0; round != 2 && i < arenas.size(); ++i)
        rig_.expect(arenas[i].locate(slices[i][round - 1]).value(), round);
    }
    end_frame();
    rig_.wait_for_frame(rig_.frame - 1);
    insist([&] { return rig_.pave.forget(rig_.timeline); });

    buffer.reset_now();
    upload.reset_now();
    arenas.clear();
    for (int frame = 0; frame < 3; ++frame) end_frame();
    insist([&] { return rig_.pave.wait_for_binds(); }, false);
    EXPECT_EQ(rig_.gpu.allocated_bytes(), 0u);
    EXPECT_EQ(rig_.gpu.live_buffer_count(), 0u);
    EXPECT_EQ(rig_.pave.statistics().reserved_bytes, 0u);
  }

  void resources_rings_and_transfers() {
    const auto buffer = [&](uint64_t size, const vk::MemoryDesc& desc) {
      return insist([&] { return rig_.pave.create_buffer(buffer_info(size, storage), desc); }, false);
    };
    {
      const vk::Pool general =
          insist([&] { return rig_.pave.create_pool({.block_size = 64_KiB, .min_blocks = 2}); });
      const vk::Pool linear = insist([&] { return rig_.pave.create_pool({.linear = true}); });
      std::vector<vk::Buffer> buffers;
      for (const vk::MemoryDesc& desc : {vk::MemoryDesc{.name = "named"},
                                         {.intent = Intent::readback},
                                         {.shared = true, .name = "slice"},
                                         {.dedicated = true},
                                         {.pool = &general},
                                         {.pool = &general},
                                         {.pool = &general},
                                         {.pool = &linear}}) {
        buffers.push_back(buffer(50'000, desc));
      }
      const vk::Memory raw =
          insist([&] { return rig_.pave.allocate({100, 4, UINT32_MAX}, {.name = "raw"}); }, false);
      const vk::Image image =
          insist([&] { return rig_.pave.create_image(image_info({100, 100, 1}, 2)); }, false);
      vk::Ring ring = insist([&] { return rig_.pave.create_ring({.usage = storage, .size = 4_KiB}); });

      const std::vector<std::byte> bytes = noise(50'000);
      for (vk::Ring::Cursor cursor = ring.cursor(); const vk::Buffer& each : buffers) {
        finish([&] { return rig_.pave.upload(rig_.cmd(), each, 0, bytes); });
        const vk::RingSlice slice = insist([&]() -> Result<vk::RingSlice> {
          const vk::RingSlice taken = cursor.allocate(3000);
          return taken ? Result<vk::RingSlice>(taken) : cursor.last_error().error();
        });
        std::copy_n(bytes.begin(), 3000, slice.data);
        rig_.gpu.cmd_expect_bytes(rig_.cmd(), {slice.buffer, slice.offset},
                                  {bytes.begin(), bytes.begin() + 3000});
      }
      constexpr VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
      finish([&] {
        return rig_.pave.upload(rig_.cmd(), image.range(VK_IMAGE_LAYOUT_UNDEFINED, layout), bytes);
      });

      std::vector<std::byte> back(bytes.size());
      finish([&] { return rig_.pave.readback(rig_.cmd(), image.range(layout, layout), back); });
      EXPECT_EQ(back, bytes);
      finish([&] {
        return rig_.pave.readback(rig_.cmd(), buffers[0], 0, back = std::vector<std::byte>(bytes.size()));
      });
      EXPECT_EQ(back, bytes);
      for (const vk::Buffer& each : buffers)
        rig_.gpu.cmd_expect_bytes(rig_.cmd(), {each.buffer(), each.offset()}, bytes);
    }
    for (int frame = 0; frame < 3; ++frame) end_frame();
    insist([&] { return rig_.pave.trim(); }, false);
    EXPECT_EQ(rig_.gpu.allocated_bytes(), 0u);
    EXPECT_EQ(rig_.gpu.live_buffer_count() + rig_.gpu.live_image_count(), 0u);
  }

  int refusals = 0;

 private:
  template <class Start>
  void finish(Start start) {
    vk::Transfer ticket = insist(start, false);
    while (!insist([&] { return ticket.is_ready(); }, false)) {
      end_frame();
      insist([&] { return ticket.resume(rig_.cmd()); }, false);
    }
  }

  template <class Step>
  typename std::invoke_result_t<Step>::value_type insist(Step step, bool changes_nothing = true) {
    for (int attempt = 0;; ++attempt) {
      const AllocatorStatistics before = rig_.pave.statistics();
      auto result = step();
      if (result || attempt == 20) return std::move(result).value();
      ++refusals;
      const Error& error = result.error();
      EXPECT_TRUE(error.code() == expected_ || error.native() == VK_ERROR_OUT_OF_DEVICE_MEMORY)
          << error.message();
      rig_.take_reports();
      const AllocatorStatistics after = rig_.pave.statistics();
      EXPECT_EQ(after.held_bytes, rig_.gpu.allocated_bytes());
      EXPECT_LE(after.live_bytes, before.live_bytes);
      if (changes_nothing) EXPECT_EQ(after.live_bytes, before.live_bytes);
      if (changes_nothing) EXPECT_LE(after.held_bytes, before.held_bytes) << error.message();
      if (changes_nothing) EXPECT_EQ(after.reserved_bytes, before.reserved_bytes);
    }
  }

  void end_frame() {
    rig_.submit(insist([&] { return rig_.pave.advance(rig_.point()); }, false));
  }

  Rig& rig_;
  ErrorCode expected_;
};

/// Runs a tour with a fault at the first call, the second, and so on, until it ends before the fault.
template <class Arm, class Fired>
void sweep_tour(bool of_resources, ErrorCode expected, Arm arm, Fired fired) {
  int refusals = 0;
  uint64_t n = 1;
  for (; !testing::Test::HasFailure(); ++n) {
    SCOPED_TRACE("the fault is at call " + std::to_string(n));
    Rig rig({.profile = of_resources ? fake::phone() : fake::discrete(),
             .options = {.seed = n, .real_bytes = of_resources},
             .creates_allocator = false});
    rig.desc.limits.staging_bytes = 30'000;
    arm(rig, n);
    Tour tour(rig, expected);
    of_resources ? tour.resources_rings_and_transfers() : tour.sparse_buffers_and_arenas();
    refusals += tour.refusals;
    if (!fired(rig)) break;
  }
  EXPECT_GT(n, 50u);
  EXPECT_GT(refusals, 10) << "Pave gets past some faults by itself, but not all";
}

template <class... Arguments>
void sweep(const Arguments&... arguments) {
  for (const bool of_resources : {false, true}) sweep_tour(of_resources, arguments...);
}

void sweep_driver(VkResult result, ErrorCode expected, uint64_t in_a_row) {
  sweep(
      expected, [&](Rig& rig, uint64_t n) { rig.gpu.fail_call(n, result, in_a_row); },
      [](Rig& rig) { return rig.gpu.failures_injected() > 0; });
}

void sweep_host(uint64_t in_a_row) {
  sweep(
      ErrorCode::out_of_host_memory, [&](Rig& rig, uint64_t n) { rig.host.fail(n, in_a_row); },
      [](Rig& rig) { return rig.host.refusals() > 0; });
}

TEST(FailureSweep, EachDriverCallRunsOutOfDeviceMemory) {
  sweep_driver(VK_ERROR_OUT_OF_DEVICE_MEMORY, ErrorCode::out_of_device_memory, 1);
}
TEST(FailureSweep, SevenDriverCallsInARowRunOut) {
  sweep_driver(VK_ERROR_OUT_OF_DEVICE_MEMORY, ErrorCode::out_of_device_memory, 7);
}
TEST(FailureSweep, EachDriverCallRunsOutOfHostMemory) {
  sweep_driver(VK_ERROR_OUT_OF_HOST_MEMORY, ErrorCode::out_of_host_memory, 1);
}
TEST(FailureSweep, EachHostAllocationFails) { sweep_host(1); }
TEST(FailureSweep, FiveHostAllocationsInARowFail) { sweep_host(5); }

TEST(Failure, FreeingAndDroppingNeedNoHostMemory) {
  for (const Backing backing : all_backings) {
    Rig rig;
    auto arena = rig.arena(backing);
    std::vector<vk::Slice> slices(3000);
    for (vk::Slice& slice : slices) slice = arena.allocate(100).value();
    rig.host.fail(1, UINT32_MAX);
    for (size_t i = 0; i < slices.size(); i += 2)
      ASSERT_OK(i % 4 ? arena.free(slices[i]) : arena.free_now(slices[i]));
    arena.reset();
    EXPECT_EQ(rig.host.refusals(), 0u);
  }
}

TEST(Failure, DroppingResourcesNeedsNoHostMemory) {
  Rig rig;
  std::vector<vk::Buffer> buffers(3000);
  for (size_t i = 0; i < buffers.size(); ++i)
    buffers[i] = rig.buffer(100, {.shared = i % 3 == 1, .dedicated = i % 3 == 2});
  rig.host.fail(1, UINT32_MAX);
  buffers.clear();
  ASSERT_OK(rig.pave.advance({}));
  EXPECT_EQ(rig.host.refusals(), 0u);
  EXPECT_EQ(rig.pave.statistics().retiring_bytes, 0u);
}

TEST(Failure, AReadbackInPlaceSaysSoIfItCouldNotInvalidate) {
  Rig rig({fake::phone()});
  const vk::Buffer source = rig.buffer(100, {.intent = Intent::readback});
  std::byte bytes[100];
  vk::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
  rig.gpu.set_hook([&](std::string_view name) {
    if (name == "vkInvalidateMappedMemoryRanges") rig.gpu.fail_call(1, VK_ERROR_OUT_OF_HOST_MEMORY);
  });
  rig.end_frame(3);
  EXPECT_TRUE(fails(ticket.is_ready(), ErrorCode::out_of_host_memory, {"vkInvalidateMappedMemoryRanges"}));
}

TEST(Failure, ALostDeviceIsNamedAndMemoryCanStillBeFreed) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 10_MiB));
  rig.end_frame();
  ASSERT_OK(buffer.commit(100_MiB, 1));
  rig.gpu.lose_device();

  const Result<vk::Point> ready = rig.pave.advance(rig.point());
  ASSERT_TRUE(fails(ready, ErrorCode::device_lost, {"the device is lost"}));
  EXPECT_EQ(ready.error().native(), VK_ERROR_DEVICE_LOST);
  EXPECT_TRUE(fails(rig.pave.submit_binds(), ErrorCode::device_lost));
  EXPECT_TRUE(fails(rig.pave.wait_for_binds(), ErrorCode::device_lost));
  EXPECT_TRUE(buffer.is_committed(0, 10_MiB));
  EXPECT_TRUE(fails(buffer.commit(200_MiB, 20_MiB), ErrorCode::device_lost));
  buffer.reset_now();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(Failure, ShutdownWaitsAgainWhenTheWaitFails) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 1));
  ASSERT_OK(rig.pave.submit_binds());
  buffer.reset();
  rig.gpu.fail_call(1, VK_ERROR_OUT_OF_HOST_MEMORY, 2);
  rig.pave = {};
  EXPECT_EQ(rig.gpu.pending_binds(), 0u);
}

TEST(Failure, ABindThatLacksMemoryGoesThroughOnceSomeHasRetired) {
  for (const Backing backing : {Backing::fixed, Backing::sparse}) {
    Rig rig;
    rig.gpu.set_hook([&](std::string_view name) {
      if (name == "vkQueueBindSparse" && rig.gpu.allocated_bytes() > 200_MiB)
        rig.gpu.fail_call(1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    });
    auto buffer = rig.sparse_buffer();
    auto hog = rig.arena(backing);
    ASSERT_OK(buffer.commit(0, 100));
    ASSERT_OK(hog.allocate(256_MiB));
    EXPECT_TRUE(fails(rig.pave.submit_binds(), ErrorCode::out_of_device_memory,
                      {"vkQueueBindSparse", "nothing is waiting"}));

    hog.reset();
    rig.write(buffer, 0, 100, 1);
    rig.submit(rig.pave.advance({}).value());
    rig.wait_for_frame(1);
    EXPECT_TRUE(rig.gpu.is_bound(buffer.buffer(), 0));
    rig.gpu.set_hook({});
  }
}

}  // namespace
}  // namespace pave::test
