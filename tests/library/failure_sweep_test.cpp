#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

/// Ends a tour, since no step can be expected to succeed again.
struct DeviceLost {};

/// Goes through every path of the library. A step that fails must say why, change nothing, and succeed when
/// it is tried again; and all that was written before must still be there at the end.
class Tour {
 public:
  Tour(Rig& rig, ErrorCode expected) : rig_(rig), expected_(expected) {
    rig_.pave = insist([&] { return api::Allocator::create(rig_.desc); });
  }

  void sparse_buffers_and_arenas() {
    api::Recording recording = insist([&] { return rig_.pave.open_recording(); });
    auto buffer =
        insist([&] { return rig_.create_sparse_buffer({.size = 1_GiB, .usage = storage, .zeroed = true}); });
    auto upload = insist(
        [&] { return rig_.create_arena({.capacity = 1_MiB, .usage = storage, .intent = Intent::upload}); });
    std::vector<api::Arena> arenas;
    for (const Backing backing : all_backings) {
      arenas.push_back(insist(
          [&] { return rig_.create_arena({.capacity = 64_MiB, .usage = addressed, .backing = backing}); }));
    }

    std::vector<std::vector<api::Slice>> slices(arenas.size());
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
    const auto buffer = [&](uint64_t size, const api::MemoryDesc& desc) {
      return insist([&] { return rig_.pave.create_buffer(buffer_info(size, storage), desc); }, false);
    };
    {
      const api::Pool general =
          insist([&] { return create_pool(rig_.pave, {.block_size = 64_KiB, .min_blocks = 2}); });
      const api::Pool linear = insist([&] { return create_pool(rig_.pave, {.linear = true}); });
      std::vector<api::Buffer> buffers;
      for (const api::MemoryDesc& desc : {api::MemoryDesc{.name = "named"},
                                          {.intent = Intent::readback},
                                          {.shared = true, .name = "slice"},
                                          {.dedicated = true},
                                          {.pool = &general},
                                          {.pool = &general},
                                          {.pool = &general},
                                          {.pool = &linear}}) {
        buffers.push_back(buffer(50'000, desc));
      }
      const api::Memory raw = insist([&] { return allocate_raw(rig_.pave, 100, 4, {.name = "raw"}); }, false);
      const api::Image image =
          insist([&] { return rig_.pave.create_image(texture_info(100, 100, 2)); }, false);
      api::Ring ring = insist([&] { return rig_.pave.create_ring({.usage = storage, .size = 4_KiB}); });

      static const std::vector<std::byte> bytes = noise(50'000);
      for (api::RingCursor cursor = ring.cursor(); const api::Buffer& each : buffers) {
        finish([&] { return rig_.pave.upload(rig_.cmd(), each, 0, bytes); });
        const api::RingSlice slice = insist([&]() -> Result<api::RingSlice> {
          const api::RingSlice taken = cursor.allocate(3000);
          return taken ? Result<api::RingSlice>(taken) : cursor.last_error().error();
        });
        std::copy_n(bytes.begin(), 3000, slice.data);
        rig_.gpu.cmd_expect_bytes(rig_.cmd(), {slice.buffer, slice.offset},
                                  {bytes.begin(), bytes.begin() + 3000});
      }
      finish([&] { return rig_.pave.upload(rig_.cmd(), first_range(image), bytes); });

      std::vector<std::byte> back(bytes.size());
      finish([&] { return rig_.pave.readback(rig_.cmd(), later_range(image), back); });
      EXPECT_EQ(back, bytes);
      finish([&] {
        return rig_.pave.readback(rig_.cmd(), buffers[0], 0, back = std::vector<std::byte>(bytes.size()));
      });
      EXPECT_EQ(back, bytes);
      for (const api::Buffer& each : buffers)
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
    api::Transfer ticket = insist(start, false);
    while (!insist([&] { return ticket.poll(); }, false)) {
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
      // Not every call can give every result, and which memory has run out can depend on the call.
      EXPECT_TRUE(error.code() == expected_ || error.native() == out_of_memory_result) << error.message();
      rig_.take_reports();
      if (error.code() == ErrorCode::device_lost) throw DeviceLost();
      const AllocatorStatistics after = rig_.pave.statistics();
      rig_.check_books();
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

struct SweepSetting {
  Device device;
  bool of_resources;

  friend void PrintTo(const SweepSetting& setting, std::ostream* out) {
    *out << setting.device.name() << (setting.of_resources ? "_resources" : "_sparse");
  }
};

std::vector<SweepSetting> sweep_settings() {
  std::vector<SweepSetting> settings;
  for (const Device& device : sparse_devices()) settings.push_back({device, false});
  for (const Device& device : devices()) settings.push_back({device, true});
  return settings;
}

struct FailureSweep : testing::TestWithParam<SweepSetting> {
  /// Runs a tour with a fault at the first call, the second, and so on, until it ends before the fault.
  static void sweep(ErrorCode expected, const std::function<void(Rig&, uint64_t n)>& arm,
                    const std::function<bool(Rig&)>& fired) {
    const auto& [device, of_resources] = GetParam();
    int refusals = 0;
    uint64_t n = 1;
    for (; !HasFailure(); ++n) {
      SCOPED_TRACE("the fault is at call " + std::to_string(n));
      Rig rig({.profile = device.profile,
               .options = {.seed = n, .real_bytes = of_resources},
               .creates_allocator = false});
      rig.desc.limits.staging_bytes = 30'000;
      arm(rig, n);
      try {
        Tour tour(rig, expected);
        of_resources ? tour.resources_rings_and_transfers() : tour.sparse_buffers_and_arenas();
        refusals += tour.refusals;
      } catch (const DeviceLost&) {
        ++refusals;
        rig.pave = {};
        EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
        // An upload that the loss cuts short is reported.
        EXPECT_THAT(rig.take_reports(), testing::Each(testing::HasSubstr("an upload was dropped")));
      }
      if (!fired(rig)) break;
    }
    EXPECT_GT(n, 50u);
    EXPECT_GT(refusals, 10) << "Pave gets past some faults by itself, but not all";
  }

  static void sweep_driver(DriverResult result, ErrorCode expected, uint64_t in_a_row) {
    sweep(
        expected, [&](Rig& rig, uint64_t n) { rig.gpu.fail_call(n, result, in_a_row); },
        [](Rig& rig) { return rig.gpu.failures_injected() > 0; });
  }

  static void sweep_host(uint64_t in_a_row) {
    sweep(
        ErrorCode::out_of_host_memory, [&](Rig& rig, uint64_t n) { rig.host.fail(n, in_a_row); },
        [](Rig& rig) { return rig.host.refusals() > 0; });
  }
};

PAVE_RUN_ON(FailureSweep, sweep_settings());

TEST_P(FailureSweep, EachDriverCallRunsOutOfDeviceMemory) {
  sweep_driver(out_of_memory_result, ErrorCode::out_of_device_memory, 1);
}
TEST_P(FailureSweep, SevenDriverCallsInARowRunOut) {
  sweep_driver(out_of_memory_result, ErrorCode::out_of_device_memory, 7);
}
TEST_P(FailureSweep, EachDriverCallFailsForAnotherReason) { sweep_driver(other_result, other_error, 1); }
TEST_P(FailureSweep, EachHostAllocationFails) { sweep_host(1); }
TEST_P(FailureSweep, FiveHostAllocationsInARowFail) { sweep_host(5); }

TEST_P(FailureSweep, TheDeviceIsLostAtEachDriverCall) {
  uint64_t calls = 0;
  uint64_t fatal_call = 0;
  const auto arm = [&](Rig& rig, uint64_t n) {
    calls = 0;
    fatal_call = n;
    rig.gpu.set_hook([&](std::string_view /*name*/) {
      if (++calls == fatal_call) rig.gpu.lose_device();
    });
  };
  sweep(ErrorCode::device_lost, arm, [&](Rig& /*rig*/) { return calls >= fatal_call; });
}

}  // namespace
}  // namespace pave::test
