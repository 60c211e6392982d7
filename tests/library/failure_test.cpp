#include "library/rig.h"

namespace pave::test {
namespace {

std::string name_of(Call call) { return std::string(names_of(call).front()); }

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
  EXPECT_TRUE(fails(ticket.is_ready(), other_error, {name_of(Call::invalidate)}));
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

TEST(Failure, ABindThatLacksMemoryGoesThroughOnceSomeHasRetired) {
  for (const Backing backing : {Backing::fixed, Backing::sparse}) {
    Rig rig;
    rig.gpu.set_hook([&](std::string_view name) {
      if (is(Call::bind_batch, name) && rig.gpu.allocated_bytes() > 200_MiB)
        rig.gpu.fail_call(1, out_of_memory_result);
    });
    auto buffer = rig.sparse_buffer();
    auto hog = rig.arena(backing);
    ASSERT_OK(buffer.commit(0, 100));
    ASSERT_OK(hog.allocate(256_MiB));
    EXPECT_TRUE(fails(rig.pave.submit_binds(), ErrorCode::out_of_device_memory,
                      {name_of(Call::bind_batch), "nothing is waiting"}));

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
