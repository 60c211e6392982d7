#include "library/rig.h"

namespace pave::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A second queue with a timeline of its own, whose work runs only when the test waits for it.
struct SideQueue {
  explicit SideQueue(Rig& owner) : rig(owner), timeline(rig.gpu.create_timeline()), cmd(rig.gpu.begin()) {}

  api::Point submit() {
    const api::Point ready = rig.pave.submit_binds().value();
    rig.gpu.submit(rig.gpu.queue(1), std::exchange(cmd, rig.gpu.begin()), {{ready.timeline, ready.value}},
                   {{timeline, ++value}});
    return {timeline, value};
  }
  void finish() { rig.gpu.wait(timeline, value); }

  Rig& rig;
  Timeline timeline;
  Commands cmd;
  uint64_t value = 0;
};

/// A buffer with 100 bytes committed, which the side queue has recorded a use of.
api::SparseBuffer used_by(SideQueue& side) {
  auto buffer = side.rig.sparse_buffer();
  EXPECT_OK(buffer.commit(0, 100));
  side.rig.gpu.cmd_write(side.cmd, {buffer.buffer(), 0}, 100, 1);
  return buffer;
}

void expect_alive_until_finished(SideQueue& side, BufferHandle buffer) {
  side.rig.end_frame(10);
  EXPECT_TRUE(side.rig.gpu.is_alive(buffer));
  side.finish();
  side.rig.end_frame();
  EXPECT_FALSE(side.rig.gpu.is_alive(buffer));
}

TEST(Frames, ReadyIsATimelineEvenWhenNothingWasEverBound) {
  Rig rig({fake::no_sparse()});
  const api::Point ready = rig.pave.advance(rig.point()).value();
  EXPECT_NE(ready.timeline, Timeline{});
  EXPECT_EQ(ready.value, 0u);
  rig.submit(ready);
}

TEST(Frames, AReleaseWaitsForEveryPointOfItsFrame) {
  Rig rig;
  SideQueue compute(rig);
  auto buffer = used_by(compute);
  BufferHandle handle = buffer.buffer();
  const api::Point point = compute.submit();
  buffer.reset();
  rig.submit(rig.pave.advance({rig.point(), point}).value());
  expect_alive_until_finished(compute, handle);
}

TEST(Frames, Case27_ARecordingHoldsWhatIsDroppedBeforeItsSubmission) {
  Rig rig;
  SideQueue loader(rig);
  rig.end_frame(4);
  api::Recording recording = rig.pave.open_recording().value();
  BufferHandle handle = used_by(loader).buffer();
  rig.end_frame(4);
  ASSERT_OK(recording.close(loader.submit()));
  EXPECT_FALSE(recording);
  expect_alive_until_finished(loader, handle);
}

TEST(Frames, Case28_WhatIsFreedInAFrameRetiresWithThatFrame) {
  Rig rig;
  auto arena = rig.arena(Backing::sparse);
  uint64_t held = 0;
  uint64_t host = 0;
  for (uint64_t frame = 1; frame <= 2000; ++frame) {
    const api::Slice slice = arena.allocate(1_MiB + frame % 7).value();
    rig.write(slice, frame);
    ASSERT_OK(arena.free(slice));
    rig.end_frame();
    // `advance` saw frame - 2 complete, so exactly two frames' slices are waiting.
    if (frame > 1) ASSERT_EQ(arena.statistics().retiring_bytes, 2_MiB + frame % 7 + (frame - 1) % 7);
    if (frame == 100)
      std::tie(held, host) = std::pair(rig.pave.statistics().peak_held_bytes, rig.host.bytes());
  }
  EXPECT_EQ(rig.pave.statistics().peak_held_bytes, held);
  EXPECT_LE(rig.host.bytes(), host);
}

TEST(Frames, Case29_ATimelineThatIsNeverNamedAgainHoldsNothingUp) {
  Rig rig;
  SideQueue compute(rig);
  rig.end_frame(2);
  rig.submit(rig.pave.advance({rig.point(), compute.submit()}).value());
  BufferHandle early = rig.sparse_buffer().buffer();
  expect_alive_until_finished(compute, early);

  BufferHandle late = rig.sparse_buffer().buffer();
  rig.end_frame(3);
  EXPECT_FALSE(rig.gpu.is_alive(late));
}

TEST(Frames, Case33_ShutdownUsesNoneOfTheCallersTimelines) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 10_MiB));
  ASSERT_OK(buffer.decommit(0, 4_MiB));
  rig.end_frame();
  rig.gpu.idle();
  ASSERT_OK(buffer.commit(100_MiB, 1));
  ASSERT_OK(rig.pave.submit_binds());
  ASSERT_OK(buffer.commit(200_MiB, 1));
  ASSERT_OK(rig.pave.advance(rig.point()));
  ASSERT_OK(buffer.commit(300_MiB, 1));
  buffer.reset();

  rig.gpu.destroy_timeline(rig.timeline);
  ASSERT_EQ(rig.gpu.pending_binds(), 2u);
  rig.pave = {};
  EXPECT_EQ(rig.calls(Call::bind_batch), 3u) << "the unsubmitted bind is dropped";
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  EXPECT_EQ(rig.gpu.live_buffer_count(), 0u);
}

TEST(Frames, Case34_AClosedRecordingHoldsWhatIsDroppedAfterIt) {
  Rig rig;
  SideQueue loader(rig);
  api::Recording recording = rig.pave.open_recording().value();
  auto buffer = used_by(loader);
  BufferHandle handle = buffer.buffer();
  ASSERT_OK(recording.close(loader.submit()));
  rig.end_frame(3);
  buffer.reset();
  expect_alive_until_finished(loader, handle);
}

TEST(Frames, Case35_ReadyCoversACommitThatAnotherCallSubmitted) {
  Rig rig;
  SideQueue loader(rig);
  auto buffer = used_by(loader);
  const api::Point taken = rig.pave.advance(rig.point()).value();
  const api::Point ready = rig.pave.submit_binds().value();
  EXPECT_EQ(ready.value, taken.value);
  EXPECT_EQ(ready.value, 1u);
  loader.submit();
  loader.finish();
  rig.submit(taken);
}

TEST(Frames, Case37_ABufferOutlivesItsUnbind) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  BufferHandle handle = buffer.buffer();
  ASSERT_OK(buffer.commit(0, 100));
  const api::Point bound = rig.pave.advance(rig.point()).value();
  rig.submit(bound);
  rig.wait_for_frame(1);

  // These frames use nothing new, so they need not wait for the unbind, and it stays in flight.
  ASSERT_OK(buffer.decommit_now(0, 100));
  for (int frame = 0; frame < 8; ++frame) {
    ASSERT_OK(rig.pave.advance(rig.point()));
    rig.submit(bound);
    buffer.reset();
  }
  ASSERT_EQ(rig.gpu.pending_binds(), 1u);
  EXPECT_TRUE(rig.gpu.is_alive(handle));
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_FALSE(rig.gpu.is_alive(handle));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(Frames, Case38_ATimelineCannotBeForgottenUntilItsWorkCompletes) {
  Rig rig;
  SideQueue compute(rig);
  const api::Recording blocker = rig.pave.open_recording().value();
  auto buffer = used_by(compute);
  rig.submit(rig.pave.advance({rig.point(), compute.submit()}).value());
  EXPECT_TRUE(fails(rig.pave.forget(compute.timeline), ErrorCode::busy, {"is at 0 and must reach 1"}));
  compute.finish();
  ASSERT_OK(rig.pave.forget(compute.timeline));
  rig.gpu.destroy_timeline(compute.timeline);
}

TEST(Frames, AForgottenTimelineIsNotReadAgain) {
  Rig rig;
  SideQueue compute(rig);
  api::Recording blocker = rig.pave.open_recording().value();
  rig.submit(rig.pave.advance({rig.point(), compute.submit()}).value());
  compute.finish();
  ASSERT_OK(rig.pave.forget(compute.timeline));
  rig.gpu.destroy_timeline(compute.timeline);

  BufferHandle handle = rig.sparse_buffer().buffer();
  blocker = {};
  rig.end_frame(3);
  EXPECT_FALSE(rig.gpu.is_alive(handle));
}

TEST(Frames, ARecordingHoldsNoEarlierFrameAndNothingOnceDropped) {
  Rig rig;
  BufferHandle before = rig.sparse_buffer().buffer();
  rig.end_frame();
  api::Recording recording = rig.pave.open_recording().value();
  BufferHandle during = rig.sparse_buffer().buffer();
  rig.end_frame(5);
  EXPECT_FALSE(rig.gpu.is_alive(before));
  EXPECT_TRUE(rig.gpu.is_alive(during));
  recording = {};
  rig.end_frame();
  EXPECT_FALSE(rig.gpu.is_alive(during));
}

TEST(Frames, PlainFencesRetireByWhatTheCallerReports) {
  Rig rig(oldest());
  auto arena = rig.pave.create_arena({.capacity = 1_MiB, .usage = storage}).value();
  ASSERT_OK(arena.free(arena.allocate(1_MiB).value()));
  const api::Point ready = rig.pave.advance({{.value = 5}, {.value = 2, .counter = 1}}).value();
  EXPECT_EQ(ready.timeline != Timeline{}, has_timelines(rig.gpu));

  ASSERT_OK(rig.pave.report_completed(5));
  ASSERT_OK(rig.pave.report_completed(1, 1));
  ASSERT_OK(rig.pave.submit_binds());
  EXPECT_TRUE(fails(arena.allocate(1), ErrorCode::out_of_space, {"counter 1", "at 1 and must raise to 2"}));
  ASSERT_OK(rig.pave.report_completed(2, 1));
  ASSERT_OK(rig.pave.submit_binds());
  EXPECT_OK(arena.allocate(1_MiB));
}

TEST(Frames, AProgramWithNoFramesReleasesImmediately) {
  for (const Backing backing : all_backings) {
    Rig rig;
    auto arena = rig.arena(backing, 2_MiB);
    for (int round = 0; round < 3; ++round) {
      const api::Slice slice = arena.allocate(2_MiB).value();
      ASSERT_OK(rig.pave.wait_for_binds());
      Commands cmd = rig.gpu.begin();
      rig.gpu.cmd_write(cmd, slice.address, slice.size, 1);
      rig.gpu.wait(rig.gpu.submit(rig.graphics, cmd));
      ASSERT_OK(arena.free_now(slice));
    }
    arena.reset_now();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u) << to_string(backing);
    EXPECT_EQ(rig.gpu.live_buffer_count(), 0u);
  }
}

TEST(Frames, AnImmediateReleaseStillWaitsForPavesOwnBinds) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  BufferHandle handle = buffer.buffer();
  ASSERT_OK(buffer.commit(0, 1));
  ASSERT_OK(rig.pave.submit_binds());
  buffer.reset_now();
  EXPECT_TRUE(rig.gpu.is_alive(handle));
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_FALSE(rig.gpu.is_alive(handle));
}

TEST(Frames, OutOfMemoryNamesWhatHoldsUpRetirement) {
  const uint64_t limit[] = {8_MiB};
  Rig rig({.adjust = [&](api::AllocatorDesc& desc) { desc.limits.heap_bytes = limit; }});
  auto buffer = rig.sparse_buffer();
  const auto refusal = [&](const std::string& reason) {
    return fails(buffer.commit(1_GiB - 1, 1), ErrorCode::out_of_device_memory, {"limit of 8388608", reason});
  };
  ASSERT_OK(buffer.commit(0, 8_MiB));
  EXPECT_TRUE(refusal("nothing is waiting to retire"));

  ASSERT_OK(buffer.decommit(0, 8_MiB));
  EXPECT_TRUE(refusal("8388608 bytes (8 MiB) are waiting to retire, and advance has never been called"));
  api::Recording recording = rig.pave.open_recording().value();
  rig.end_frame();
  EXPECT_TRUE(refusal("a recording that has been open since frame 1"));
  recording = {};
  EXPECT_TRUE(refusal("which is at 0 and must reach 1"));
  rig.wait_for_frame(1);
  EXPECT_TRUE(refusal("8388608 bytes (8 MiB) are on their way back"));
  ASSERT_OK(rig.pave.wait_for_binds());
  ASSERT_OK(buffer.commit(0, 8_MiB));
  ASSERT_OK(buffer.decommit(0, 8_MiB));
  EXPECT_TRUE(refusal("until advance is called again"));
}

TEST(Frames, HandlesThatOutliveTheAllocatorAreReportedAndHarmless) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 123));
  std::vector<api::Arena> arenas;
  std::vector<api::Slice> slices;
  for (const Backing backing : all_backings)
    slices.push_back(arenas.emplace_back(rig.arena(backing)).allocate(64).value());
  api::Recording recording = rig.pave.open_recording().value();
  rig.pave = {};

  const auto arena_report = HasSubstr("an arena with 64 bytes live has outlived");
  EXPECT_THAT(rig.take_reports(),
              ElementsAre(HasSubstr("a sparse buffer with 123 bytes live has outlived"), arena_report,
                          arena_report, arena_report, arena_report, HasSubstr("1 open recording")));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  EXPECT_TRUE(fails(buffer.commit(0, 1), ErrorCode::shut_down));
  EXPECT_FALSE(buffer.is_committed(0, 1));
  EXPECT_EQ(buffer.buffer(), BufferHandle{});
  for (size_t i = 0; i < arenas.size(); ++i) {
    EXPECT_TRUE(fails(arenas[i].allocate(1), ErrorCode::shut_down));
    EXPECT_TRUE(fails(arenas[i].free(slices[i]), ErrorCode::shut_down));
    EXPECT_EQ(arenas[i].statistics().held_bytes, 0u);
    EXPECT_EQ(arenas[i].address(), 0u);
    arenas[i].trim();
  }
  EXPECT_EQ(rig.take_reports().size(), arenas.size());
  EXPECT_OK(recording.close(rig.point()));
  arenas.front().reset_now();
}

TEST(Frames, RefusesBadPoints) {
  Rig rig(oldest());
  EXPECT_TRUE(fails(rig.pave.advance(std::vector<api::Point>(33)), ErrorCode::invalid_argument, {"33"}));
  EXPECT_TRUE(fails(rig.pave.report_completed(1, 32), ErrorCode::invalid_argument, {"counter 32"}));
  EXPECT_TRUE(fails(rig.pave.forget(Timeline{}), ErrorCode::invalid_argument));

  api::Recording recording = rig.pave.open_recording().value();
  EXPECT_OK(recording.close({.value = 1}));
  EXPECT_TRUE(fails(recording.close({.value = 1}), ErrorCode::invalid_argument, {"not open"}));
}

}  // namespace
}  // namespace pave::test
