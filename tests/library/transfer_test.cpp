#include "library/transfers.h"

namespace pave::test {
namespace {

PAVE_RUN_ON(Transfers, transfer_settings());

TEST_P(Transfers, RoundTripBuffersOfEveryKind) {
  const Bytes bytes = noise(20'001);
  for (const Intent intent : {Intent::device, Intent::upload, Intent::readback, Intent::dynamic}) {
    for (const bool shared : {false, true}) {
      const api::Buffer neighbour = buffer(100, {.intent = intent, .shared = shared});
      const api::Buffer target = buffer(30'000, {.intent = intent, .shared = shared});
      const uint64_t copies = rig.calls(Call::copy);
      finish(rig.pave.upload(rig.cmd(), target, 7, bytes).value());
      EXPECT_EQ(rig.calls(Call::copy) > copies, intent == Intent::device);
      rig.gpu.cmd_expect_bytes(rig.cmd(), {target.buffer(), target.offset() + 7}, bytes);
      EXPECT_EQ(read(bytes.size(), target, uint64_t{7}), bytes);
    }
  }
}

TEST_P(Transfers, RoundTripArenaSlices) {
  const Bytes bytes = noise(9999);
  for (const Intent intent : {Intent::device, Intent::upload, Intent::readback}) {
    auto arena = rig.pave.create_arena({.capacity = 16_MiB, .usage = storage, .intent = intent}).value();
    ASSERT_OK(arena.allocate(100));
    const api::Slice slice = arena.allocate(10'000).value();
    finish(rig.pave.upload(rig.cmd(), slice, 1, bytes).value());
    EXPECT_EQ(read(bytes.size(), slice, uint64_t{1}), bytes);
  }
}

TEST_P(Transfers, AReadbackOfDynamicDataIsASnapshotOnEveryDevice) {
  const api::Buffer source = buffer(100, cached_dynamic);
  ASSERT_OK(source.write(0, noise(100)));
  Bytes bytes(100);
  api::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
  rig.end_frame(2);
  ASSERT_OK(source.write(0, Bytes(100)));
  finish(std::move(ticket));
  EXPECT_EQ(bytes, noise(100));
}

TEST_P(Transfers, AReadbackSeesEarlierWorkAndIsReadyOnlyWhenItsFrameRetires) {
  for (const Intent intent : {Intent::device, Intent::readback}) {
    const api::Buffer source = buffer(100, {.intent = intent});
    rig.gpu.cmd_write(rig.cmd(), {source.buffer(), 0}, 100, 0x05050505);
    Bytes bytes(100);
    const uint64_t copies = rig.calls(Call::copy);
    api::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
    EXPECT_EQ(rig.calls(Call::copy) - copies, intent == Intent::device ? 1u : 0u);
    rig.end_frame();
    EXPECT_FALSE(ticket.poll().value());
    rig.end_frame();
    EXPECT_TRUE(ticket.poll().value());
    EXPECT_THAT(bytes, testing::Each(std::byte{5}));
  }
}

TEST_P(Transfers, AReadbacksSourceCanBeDroppedAtOnce) {
  for (const Intent intent : {Intent::device, Intent::readback}) {
    api::Buffer source = buffer(100, {.intent = intent});
    rig.gpu.cmd_write(rig.cmd(), {source.buffer(), 0}, 100, 0x05050505);
    Bytes bytes(100);
    api::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
    source.reset();
    rig.end_frame(4);
    ASSERT_OK(buffer(100, {.intent = Intent::readback}).write(0, noise(100)));
    rig.settle();
    EXPECT_TRUE(ticket.poll().value());
    EXPECT_THAT(bytes, testing::Each(std::byte{5}));
  }
}

struct Staging : testing::Test {
  Rig rig{{.options = {.real_bytes = true},
           .adjust = [](api::AllocatorDesc& desc) { desc.limits.staging_bytes = 1_MiB; }}};
  api::Buffer target = rig.buffer(10_MiB);
};

TEST_F(Staging, DataWithinTheLimitIsAlwaysRecordedAtOnce) {
  for (uint64_t i = 0; i < 10; ++i) {
    Bytes bytes = noise(1_MiB, i);
    EXPECT_TRUE(
        rig.pave.upload(rig.cmd(), target, i * 1_MiB, bytes, {.barriers = false}).value().is_recorded());
    std::ranges::fill(bytes, std::byte{0});
  }
  EXPECT_EQ(rig.calls(Call::barrier), 0u);
  rig.gpu.cmd_barrier(rig.cmd());
  for (uint64_t i = 0; i < 10; ++i)
    rig.gpu.cmd_expect_bytes(rig.cmd(), {target.buffer(), i * 1_MiB}, noise(1_MiB, i));
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(1), 0u);
}

TEST_F(Staging, LargerDataNeverHasMoreThanTheLimitInFlight) {
  const Bytes bytes = noise(10_MiB);
  api::Transfer ticket = rig.pave.upload(rig.cmd(), target, 0, bytes).value();
  ASSERT_OK(ticket.resume(rig.cmd()));
  EXPECT_EQ(ticket.recorded_bytes(), 1_MiB);
  while (!ticket.is_recorded()) {
    rig.end_frame();
    ASSERT_OK(ticket.resume(rig.cmd()));
    ASSERT_LE(rig.gpu.allocated_bytes(1), 2_MiB);
  }
  rig.gpu.cmd_expect_bytes(rig.cmd(), {target.buffer(), 0}, bytes);
  rig.end_frame();
}

TEST_F(Staging, AProgramWithNoFramesSaysWhenTheGpuHasFinished) {
  const Bytes bytes = noise(3_MiB);
  Bytes back(bytes.size());
  for (const bool uploads : {true, false}) {
    Commands cmd = rig.gpu.begin();
    api::Transfer ticket =
        (uploads ? rig.pave.upload(cmd, target, 0, bytes) : rig.pave.readback(cmd, target, 0, back)).value();
    do {
      ASSERT_OK(ticket.resume(cmd));
      rig.gpu.wait(rig.gpu.submit(rig.graphics, std::exchange(cmd, rig.gpu.begin())));
      ASSERT_OK(ticket.complete_now());
    } while (!ticket.poll().value());
  }
  EXPECT_EQ(back, bytes);
}

TEST(StagingBlocks, AreKeptBetweenTheUploadsOfAProgramWithNoFrames) {
  Rig rig;
  const api::Buffer target = rig.buffer(32_MiB);
  const Bytes bytes(32_MiB);
  uint64_t calls = 0;
  for (int round = 0; round < 3; ++round) {
    calls = rig.calls(Call::allocate);
    Commands cmd = rig.gpu.begin();
    api::Transfer ticket = rig.pave.upload(cmd, target, 0, bytes).value();
    rig.gpu.wait(rig.gpu.submit(rig.graphics, cmd));
    ASSERT_OK(ticket.complete_now());
  }
  EXPECT_EQ(rig.calls(Call::allocate), calls);
}

TEST_F(Staging, AnUploadThatIsDroppedHalfWayIsReportedUnlessCancelled) {
  const Bytes bytes(2_MiB);
  rig.pave.upload(rig.cmd(), target, 0, bytes).value().cancel();
  EXPECT_TRUE(rig.take_reports().empty());
  ASSERT_OK(rig.pave.upload(rig.cmd(), target, 0, bytes));
  EXPECT_THAT(rig.take_reports(),
              testing::ElementsAre(testing::HasSubstr("dropped with 1048576 bytes (1 MiB) of 2097152")));

  Bytes back(100);
  ASSERT_OK(rig.pave.readback(rig.cmd(), target, 0, back));
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(1), 0u);
}

TEST_F(Staging, ASparseBufferTakesOnlyWhatIsCommitted) {
  auto sparse = rig.sparse_buffer();
  const Bytes bytes = noise(100);
  ASSERT_OK(sparse.commit(1_MiB, 100));
  EXPECT_TRUE(
      fails(rig.pave.upload(rig.cmd(), sparse, 1_MiB + 1, bytes), ErrorCode::not_allocated, {"at 1048577"}));
  ASSERT_OK(rig.pave.upload(rig.cmd(), sparse, 1_MiB, bytes));
  Bytes back(100);
  api::Transfer ticket = rig.pave.readback(rig.cmd(), sparse, 1_MiB, back).value();
  rig.end_frame(2);
  EXPECT_TRUE(ticket.poll().value());
  EXPECT_EQ(back, bytes);
}

TEST_F(Staging, RefusesBadInputAndRecordsNothing) {
  Bytes bytes(64);
  const auto upload = [&](const auto&... to) { return rig.pave.upload(rig.cmd(), to..., bytes); };
  EXPECT_TRUE(fails(upload(target, 10_MiB - 63), ErrorCode::out_of_bounds, {"64 bytes at 10485697"}));
  EXPECT_TRUE(fails(upload(target, UINT64_MAX), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(upload(api::Buffer(), 0_KiB), ErrorCode::invalid_argument, {"empty"}));
  EXPECT_TRUE(fails(rig.pave.upload(rig.cmd(), target, 0, {}), ErrorCode::invalid_argument, {"0 bytes"}));
  EXPECT_TRUE(fails(rig.pave.upload(Commands{}, target, 0, bytes), ErrorCode::invalid_argument, {"command"}));

  auto moving = rig.arena(Backing::relocating);
  EXPECT_TRUE(fails(rig.pave.upload(rig.cmd(), moving.allocate(2_MiB).value(), 0, Bytes(2_MiB)),
                    ErrorCode::limit_exceeded, {"relocating"}));
  EXPECT_EQ(rig.calls(Call::barrier) + rig.calls(Call::copy), 0u);
}

}  // namespace
}  // namespace pave::test
