#include "library/rig.h"

namespace pave::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Pool, KeepsBetweenItsLeastAndMostBlocks) {
  Rig rig;
  api::Pool pool =
      rig.pool({.intent = Intent::readback, .block_size = 1_MiB, .min_blocks = 2, .max_blocks = 3});
  EXPECT_EQ(rig.gpu.allocated_bytes(1), 2_MiB);
  std::vector<api::Buffer> buffers(6);
  for (api::Buffer& buffer : buffers) buffer = rig.buffer(512_KiB, {.pool = &pool});
  EXPECT_EQ(buffers[0].memory_type(), rig.type_for(Intent::readback));
  EXPECT_NE(buffers[0].data(), nullptr);
  EXPECT_EQ(pool.statistics().live_bytes, 3_MiB);

  const auto one_more = [&](uint64_t size) {
    return rig.pave.create_buffer(buffer_info(size), {.pool = &pool});
  };
  EXPECT_TRUE(fails(one_more(1), ErrorCode::out_of_space, {"3 block(s)", "nothing is waiting"}));
  EXPECT_TRUE(fails(one_more(1_MiB + 1), ErrorCode::out_of_space, {"more than a block"}));
  buffers.pop_back();
  rig.end_frame(2);
  EXPECT_OK(one_more(512_KiB));
  buffers.clear();
  rig.settle();
  ASSERT_OK(rig.pave.trim());
  EXPECT_EQ(pool.block_count(), 2u);
  pool.reset_now();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST(Pool, ALinearOneIsAQueueAndAStack) {
  Rig rig;
  const api::Pool pool = rig.pool({.block_size = 4_MiB, .max_blocks = 1, .linear = true});
  const auto take = [&] { return allocate_raw(rig.pave, 1_MiB, 1, {.pool = &pool}); };
  std::vector<api::Memory> all;
  for (uint64_t i = 0; i < 4; ++i) EXPECT_EQ(all.emplace_back(take().value()).memory_offset(), i * 1_MiB);
  all[1].reset_now();
  EXPECT_TRUE(fails(take(), ErrorCode::out_of_space)) << "a hole in the middle is not used";
  all[0].reset_now();
  for (uint64_t i = 0; i < 2; ++i) EXPECT_EQ((all[i] = take().value()).memory_offset(), i * 1_MiB);
  all[1].reset_now();
  EXPECT_EQ(take().value().memory_offset(), 1_MiB);
}

TEST(Pool, DroppedWhileInUseIsReportedAndLosesNothing) {
  for (const bool now : {false, true}) {
    Rig rig;
    api::Pool pool = rig.pool();
    api::Buffer buffer = rig.buffer(256, {.pool = &pool});
    rig.gpu.cmd_write(rig.cmd(), buffer.address(), 256, 1);
    now ? pool.reset_now() : pool.reset();
    EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("a pool was dropped with 1 allocation(s) live")));
    rig.settle();
    EXPECT_EQ(rig.pave.statistics().live_bytes, 256u);
    rig.gpu.cmd_expect(rig.cmd(), buffer.address(), 256, 1);
    buffer.reset();
    rig.settle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  }
}

TEST(Pool, RefusesBadInput) {
  Rig rig;
  const auto create = [&](const api::PoolDesc& desc) { return create_pool(rig.pave, desc); };
  EXPECT_TRUE(fails(create({.block_size = 3_GiB}), ErrorCode::limit_exceeded, {"2147483648"}));
  EXPECT_TRUE(fails(create({.min_blocks = 1}), ErrorCode::invalid_argument, {"block_size"}));
  EXPECT_TRUE(fails(create({.block_size = 1, .min_blocks = 3, .max_blocks = 2}), ErrorCode::invalid_argument,
                    {"least 3"}));
  EXPECT_TRUE(
      fails(create({.block_size = 1_GiB, .min_blocks = 9}), ErrorCode::out_of_device_memory, {"9663676416"}));
  EXPECT_EQ(rig.calls(Call::allocate), 0u);

  const api::Pool pool = create({}).value();
  EXPECT_TRUE(fails(allocate_raw(rig.pave, 1, 1, {.dedicated = true, .pool = &pool}),
                    ErrorCode::invalid_argument, {"dedicated"}));
  EXPECT_TRUE(fails(allocate_raw(rig.pave, UINT64_MAX - 1, 1, {.pool = &pool}), ErrorCode::out_of_space));
  Rig other;
  EXPECT_TRUE(fails(allocate_raw(other.pave, 1, 1, {.pool = &pool}), ErrorCode::invalid_argument,
                    {"another allocator"}));
}

TEST(Pool, AnEmptyBlockThatIsTooSmallMakesWayForALargerOne) {
  Rig rig;
  const api::Pool pool = rig.pool({.max_blocks = 1});
  rig.buffer(256, {.pool = &pool}).reset_now();
  EXPECT_OK(rig.pave.create_buffer(buffer_info(8_MiB), {.pool = &pool}));
  EXPECT_EQ(pool.block_count(), 1u);
}

}  // namespace
}  // namespace pave::test
