#include "library/rig.h"

namespace pave::test {
namespace {

TEST(Failure, FreeingAndDroppingNeedNoHostMemory) {
  for (const Backing backing : all_backings) {
    Rig rig;
    auto arena = rig.arena(backing);
    std::vector<api::Slice> slices(3000);
    for (api::Slice& slice : slices) slice = arena.allocate(100).value();
    rig.host.fail(1, UINT32_MAX);
    for (size_t i = 0; i < slices.size(); i += 2)
      ASSERT_OK(i % 4 ? arena.free(slices[i]) : arena.free_now(slices[i]));
    arena.reset();
    EXPECT_EQ(rig.host.refusals(), 0u);
  }
}

TEST(Failure, DroppingResourcesNeedsNoHostMemory) {
  Rig rig;
  std::vector<api::Buffer> buffers(3000);
  for (size_t i = 0; i < buffers.size(); ++i)
    buffers[i] = rig.buffer(100, {.shared = i % 3 == 1, .dedicated = i % 3 == 2});
  rig.host.fail(1, UINT32_MAX);
  buffers.clear();
  ASSERT_OK(rig.pave.advance({}));
  EXPECT_EQ(rig.host.refusals(), 0u);
  EXPECT_EQ(rig.pave.statistics().retiring_bytes, 0u);
}

TEST(Failure, AReadbackInPlaceSaysSoIfItCouldNotInvalidate) {
  Rig rig({unified()});
  const api::Buffer source = rig.buffer(100, {.intent = Intent::readback});
  std::byte bytes[100];
  api::Transfer ticket = rig.pave.readback(rig.cmd(), source, 0, bytes).value();
  rig.gpu.set_hook([&](std::string_view name) {
    if (is(Call::invalidate, name)) rig.gpu.fail_call(1, other_result);
  });
  rig.end_frame(3);
  EXPECT_TRUE(fails(ticket.poll(), other_error, {std::string(names_of(Call::invalidate).front())}));
}

TEST(Failure, ALostDeviceIsNamedAndMemoryCanStillBeFreed) {
  Rig rig;
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 10_MiB));
  rig.end_frame();
  ASSERT_OK(buffer.commit(100_MiB, 1));
  rig.gpu.lose_device();

  const Result<api::Point> ready = rig.pave.advance(rig.point());
  ASSERT_TRUE(fails(ready, ErrorCode::device_lost, {"the device is lost"}));
  EXPECT_EQ(ready.error().native(), device_lost_result);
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
  rig.gpu.fail_call(1, other_result, 2);
  rig.pave = {};
  EXPECT_EQ(rig.gpu.pending_binds(), 0u);
}

// Direct3D 12 takes a batch in several calls, so a failure can leave some of it in the queue.
TEST(Failure, WhatAFailedBatchNamedCanBeReleasedAtOnce) {
  enum class Released { pages, buffer, allocator };
  for (const Released released : {Released::pages, Released::buffer, Released::allocator}) {
    Rig rig;
    auto buffer = rig.sparse_buffer();
    ASSERT_OK(buffer.commit(0, 100));
    rig.gpu.set_hook([&](std::string_view name) {
      if (is(Call::bind_batch, name)) rig.gpu.fail_call(1, other_result);
    });
    EXPECT_TRUE(fails(rig.pave.submit_binds(), other_error));
    rig.gpu.set_hook({});

    released == Released::pages ? buffer.decommit_now(0, 100).value() : buffer.reset_now();
    if (released == Released::allocator) {
      rig.pave = {};
    } else {
      ASSERT_OK(rig.pave.trim());
      ASSERT_OK(rig.pave.wait_for_binds());
    }
    rig.gpu.idle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
    if (buffer) EXPECT_FALSE(rig.gpu.is_bound(buffer.buffer(), 0));
  }
}

}  // namespace
}  // namespace pave::test
