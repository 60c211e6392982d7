#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<ByteRange> fresh(const Result<Commit>& commit) {
  return {commit.value().fresh().begin(), commit.value().fresh().end()};
}

struct SparseBuffer : testing::TestWithParam<Device> {
  Rig rig{{GetParam().profile}};
};

PAVE_RUN_ON(SparseBuffer, sparse_devices());

TEST_P(SparseBuffer, ReservesWithoutMemoryAndPaysForLiveGranules) {
  auto buffer = rig.create_sparse_buffer({.size = 2_GiB, .usage = addressed}).value();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  EXPECT_EQ(buffer.granule(), 2_MiB);
  EXPECT_EQ(rig.pave.statistics().reserved_bytes, 2_GiB);

  ASSERT_OK(buffer.commit(1_GiB - 1, 2));
  EXPECT_EQ(buffer.statistics().live_bytes, 2u);
  EXPECT_EQ(buffer.statistics().held_bytes, 4_MiB);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 4_MiB) << "the memory is taken by the commit, not by advance";
  rig.gpu.cmd_write(rig.cmd(), buffer.address() + 1_GiB - 1, 2, 7);
  rig.expect(buffer, 1_GiB - 1, 2, 7);

  ASSERT_OK(buffer.decommit(1_GiB - 1, 2));
  EXPECT_EQ(buffer.statistics().retiring_bytes, 2u);
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_P(SparseBuffer, GranuleFollowsTheSizeOrTheCallerDownToThePage) {
  EXPECT_EQ(rig.sparse_buffer(32_MiB).granule(), 256_KiB);
  EXPECT_EQ(rig.sparse_buffer(1_MiB).granule(), 64_KiB);
  EXPECT_EQ(rig.sparse_buffer(1_GiB, 16_MiB).granule(), 16_MiB);
  EXPECT_EQ(rig.sparse_buffer(1_GiB, 4_KiB).granule(), 64_KiB);
}

TEST_P(SparseBuffer, CountsCommitsPerByteAndReportsTheFreshOnes) {
  auto buffer = rig.sparse_buffer();
  EXPECT_THAT(fresh(buffer.commit(100, 100)), ElementsAre(ByteRange{100, 100}));
  EXPECT_THAT(fresh(buffer.commit(300, 100)), ElementsAre(ByteRange{300, 100}));
  EXPECT_THAT(fresh(buffer.commit(0, 500)),
              ElementsAre(ByteRange{0, 100}, ByteRange{200, 100}, ByteRange{400, 100}));
  EXPECT_THAT(fresh(buffer.commit(0, 1)), IsEmpty());

  ASSERT_OK(buffer.decommit(1, 499));
  EXPECT_TRUE(buffer.is_committed(100, 100));
  EXPECT_FALSE(buffer.is_committed(100, 101));
  EXPECT_FALSE(buffer.is_committed(100, 0));
  EXPECT_FALSE(buffer.is_committed(UINT64_MAX, 2));
  EXPECT_EQ(buffer.statistics().live_bytes, 201u);
}

TEST_P(SparseBuffer, MergesNeighboursIntoOneRangeForEachChunk) {
  auto buffer = rig.sparse_buffer(1_GiB, 64_KiB);
  ASSERT_OK(buffer.commit(0, 64_MiB));
  rig.end_frame();
  EXPECT_EQ(rig.gpu.bind_ranges(), 8u);
  ASSERT_OK(buffer.decommit(0, 64_MiB));
  rig.settle();
  EXPECT_EQ(rig.gpu.bind_ranges(), 9u) << "unbinds merge across chunks";
  EXPECT_EQ(rig.pave.statistics().bind_ranges, 9u);
  EXPECT_EQ(rig.pave.statistics().bind_batches, 2u);
}

TEST_P(SparseBuffer, ChangesThatCancelOutNeverReachTheDriver) {
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 4_MiB));
  ASSERT_OK(buffer.decommit_now(0, 4_MiB));
  rig.end_frame();
  EXPECT_EQ(rig.calls(Call::bind_batch), 0u);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_P(SparseBuffer, ARecommitOfALingeringGranuleCostsNoDriverCall) {
  auto buffer = rig.sparse_buffer();
  for (int round = 0; round < 10; ++round) {
    ASSERT_OK(buffer.commit(0, 100));
    rig.write(buffer, 0, 100, 1);
    ASSERT_OK(buffer.decommit(0, 100));
    rig.end_frame(4);
    EXPECT_EQ(buffer.statistics().lingering_bytes, 2_MiB);
  }
  EXPECT_EQ(rig.calls(Call::bind_batch), 1u);
  EXPECT_EQ(rig.calls(Call::allocate), 1u);
}

TEST_P(SparseBuffer, OneThatDoesNotLingerUnbindsOnceTheFrameHasRetired) {
  auto buffer = rig.create_sparse_buffer({.size = 1_GiB, .usage = shader_writes, .lingers = false}).value();
  ASSERT_OK(buffer.commit(0, 100));
  rig.write(buffer, 0, 100, 1);
  ASSERT_OK(buffer.decommit(0, 100));
  rig.end_frame();
  EXPECT_EQ(buffer.statistics().held_bytes, 2_MiB);
  rig.end_frame(3);
  EXPECT_EQ(buffer.statistics().held_bytes, 0u);
  EXPECT_EQ(rig.calls(Call::bind_batch), 2u);
}

TEST_P(SparseBuffer, UnbindingWhatOneBatchBoundTakesNoHostMemory) {
  auto buffer = rig.sparse_buffer(1_GiB, 64_KiB);
  ASSERT_OK(buffer.commit(0, 32_MiB));
  rig.end_frame(3);
  ASSERT_OK(buffer.decommit(0, 32_MiB));
  const uint64_t host_bytes = rig.host.bytes();
  for (int frame = 0; frame < 20; ++frame) {
    rig.end_frame();
    EXPECT_LE(rig.host.bytes(), host_bytes);
  }
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_P(SparseBuffer, TrimEndsLingeringButNotBeforeTheUnbindHasCompleted) {
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 100));
  ASSERT_OK(buffer.decommit(0, 100));
  rig.end_frame(3);
  ASSERT_EQ(buffer.statistics().lingering_bytes, 2_MiB);
  buffer.trim();
  ASSERT_OK(rig.pave.submit_binds());
  EXPECT_EQ(rig.pave.statistics().unbinding_bytes, 2_MiB);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_P(SparseBuffer, BuffersShareChunksFullestFirst) {
  auto first = rig.sparse_buffer();
  auto second = rig.sparse_buffer();
  ASSERT_OK(first.commit(0, 16_MiB));
  ASSERT_OK(first.decommit_now(0, 6_MiB));
  ASSERT_OK(first.decommit_now(8_MiB, 2_MiB));
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_EQ(rig.pave.statistics().spare_bytes, 8_MiB);

  ASSERT_OK(second.commit(0, 2_MiB));
  ASSERT_OK(first.decommit_now(6_MiB, 2_MiB));
  ASSERT_OK(rig.pave.wait_for_binds());
  EXPECT_EQ(rig.calls(Call::allocate), 2u);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 8_MiB)
      << "the second buffer took the fuller chunk, so the other could go";
}

TEST_P(SparseBuffer, EmptyChunksGoBackAFewAFrame) {
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 256_MiB));
  ASSERT_OK(buffer.decommit(0, 256_MiB));
  const auto frees = [&] { return rig.calls(Call::allocate) - rig.gpu.live_memory_count(); };
  for (int frame = 0; frame < 30; ++frame) {
    const uint64_t before = frees();
    rig.end_frame();
    EXPECT_LE(frees() - before, 4u);
  }
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
}

TEST_P(SparseBuffer, Case26_AWrongDecommitCannotTakeANeighboursPage) {
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 100));
  rig.write(buffer, 0, 100, 1);
  EXPECT_TRUE(
      fails(buffer.decommit(100, 100), ErrorCode::not_allocated, {"100 bytes at 100 are not committed"}));
  EXPECT_TRUE(
      fails(buffer.decommit_now(50, 100), ErrorCode::not_allocated, {"50 bytes at 100 are not committed"}));
  EXPECT_EQ(rig.take_reports().size(), 2u);
  rig.settle();
  EXPECT_TRUE(buffer.is_committed(0, 100));
  rig.expect(buffer, 0, 100, 1);
  rig.end_frame();
}

TEST_P(SparseBuffer, Case30_ClearsTouchOnlyTheFreshBytes) {
  auto buffer = rig.create_sparse_buffer({.size = 1_GiB, .usage = storage, .zeroed = true}).value();
  ASSERT_OK(buffer.record_clears(rig.cmd(), buffer.commit(0, 100).value()));
  rig.write(buffer, 0, 100, 9);
  ASSERT_OK(buffer.record_clears(rig.cmd(), buffer.commit(50, 150).value()));
  rig.expect(buffer, 0, 100, 9);
  rig.expect(buffer, 100, 100, 0);
  rig.end_frame();
}

TEST_P(SparseBuffer, ClearsAreExactAtEveryAlignment) {
  auto buffer = rig.create_sparse_buffer({.size = 1_MiB, .usage = storage, .zeroed = true}).value();
  uint64_t base = 0;
  for (uint64_t start = 1; start <= 4; ++start) {
    for (uint64_t size = 1; size <= 12; ++size, base += 32) {
      const uint64_t end = start + size;
      ASSERT_OK(buffer.commit(base, start));
      ASSERT_OK(buffer.commit(base + end, 32 - end));
      rig.write(buffer, base, start, 1);
      rig.write(buffer, base + end, 32 - end, 2);
      ASSERT_OK(buffer.record_clears(rig.cmd(), buffer.commit(base, 32).value()));
      rig.expect(buffer, base, start, 1);
      rig.expect(buffer, base + start, size, 0);
      rig.expect(buffer, base + end, 32 - end, 2);
    }
  }
  rig.end_frame();
}

TEST_P(SparseBuffer, ZeroedBytesCannotBeCommittedUntilTheirDecommitRetires) {
  auto buffer = rig.create_sparse_buffer({.size = 1_GiB, .usage = storage, .zeroed = true}).value();
  ASSERT_OK(buffer.commit(100, 100));
  rig.write(buffer, 100, 100, 1);
  ASSERT_OK(buffer.decommit(100, 100));
  EXPECT_TRUE(fails(buffer.commit(0, 150), ErrorCode::busy, {"50 bytes at 100"}));
  EXPECT_FALSE(buffer.is_committed(0, 1));
  rig.end_frame(3);
  ASSERT_OK(buffer.record_clears(rig.cmd(), buffer.commit(0, 150).value()));
  rig.expect(buffer, 0, 150, 0);
  rig.end_frame();
}

TEST_P(SparseBuffer, Case31_ARecommitDuringTheUnbindEndsUpBound) {
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 100));
  ASSERT_OK(buffer.decommit(0, 100));
  while (rig.pave.statistics().unbinding_bytes == 0) rig.end_frame();
  ASSERT_EQ(rig.gpu.pending_binds(), 1u);

  ASSERT_OK(buffer.commit(0, 100));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 4_MiB) << "it takes fresh backing";
  rig.write(buffer, 0, 100, 3);
  rig.settle();
  rig.expect(buffer, 0, 100, 3);
  rig.end_frame();
  EXPECT_TRUE(rig.gpu.is_bound(buffer.buffer(), 0));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

TEST_P(SparseBuffer, RefusesBadInput) {
  const auto create = [&](const api::SparseBufferDesc& desc) { return rig.create_sparse_buffer(desc); };
  EXPECT_TRUE(fails(create({.size = 0, .usage = storage}), ErrorCode::invalid_argument, {"size"}));
  EXPECT_TRUE(fails(create({.size = UINT64_MAX, .usage = storage}), ErrorCode::limit_exceeded,
                    {"18446744073709551615"}));
  EXPECT_TRUE(
      fails(create({.size = 1, .usage = storage, .granule = 3000}), ErrorCode::invalid_argument, {"3000"}));
  EXPECT_EQ(rig.calls(Call::create_buffer), 0u);

  auto buffer = rig.sparse_buffer(1_MiB);
  EXPECT_TRUE(fails(buffer.commit(5, 0), ErrorCode::invalid_argument, {"0 bytes"}));
  EXPECT_TRUE(fails(buffer.commit(UINT64_MAX, 2), ErrorCode::out_of_bounds, {"18446744073709551615"}));
  EXPECT_TRUE(fails(buffer.commit(2, UINT64_MAX), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(buffer.decommit(1_MiB, 1), ErrorCode::out_of_bounds, {"ends at 1048576"}));
  EXPECT_EQ(rig.take_reports().size(), 1u);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);

  const Commit commit = buffer.commit(0, 4).value();
  EXPECT_TRUE(fails(buffer.record_clears(rig.cmd(), commit), ErrorCode::invalid_argument, {"zeroed"}));
  auto zeroed = create({.size = 1_MiB, .usage = storage, .zeroed = true}).value();
  EXPECT_TRUE(
      fails(zeroed.record_clears(rig.cmd(), commit), ErrorCode::not_allocated, {"not of this buffer"}));
  EXPECT_TRUE(fails(api::SparseBuffer().commit(0, 1), ErrorCode::invalid_argument, {"empty"}));
}

TEST(SparseBuffer, Case19_OffsetsPastFourGibibytesAreDistinctPages) {
  Rig rig;
  auto buffer = rig.sparse_buffer(6_GiB);
  ASSERT_OK(buffer.commit(0, 256));
  ASSERT_OK(buffer.commit(4_GiB, 256));
  rig.write(buffer, 0, 256, 1);
  rig.write(buffer, 4_GiB, 256, 2);
  rig.expect(buffer, 0, 256, 1);
  rig.expect(buffer, 4_GiB, 256, 2);
  rig.end_frame();

  Rig other({with_address_space(2_GiB)});
  EXPECT_TRUE(fails(other.pave.create_sparse_buffer({.size = 6_GiB, .usage = storage}),
                    ErrorCode::limit_exceeded, {"6442450944", "2147483648"}));
}

TEST(SparseBuffer, Case20_IsPaddedToWholePagesAndEndsWhereItWasAskedTo) {
  for (const uint64_t page : page_sizes) {
    for (const uint64_t granule : {uint64_t{0}, 2_MiB}) {
      Rig rig({with_page_size(fake::discrete(), page)});
      auto buffer = rig.sparse_buffer(65'537, granule);
      EXPECT_EQ(rig.pave.statistics().reserved_bytes, std::max(page, 128_KiB));
      ASSERT_OK(buffer.commit(0, 65'537));
      rig.write(buffer, 0, 65'537, 1);
      EXPECT_TRUE(fails(buffer.commit(65'537, 1), ErrorCode::out_of_bounds, {"ends at 65537"}));
      rig.end_frame();
    }
  }
}

TEST(SparseBuffer, Case21_AStrayWriteAfterADecommitHarmsNobodyInAnyFrame) {
  std::vector<Device> safe = sparse_devices();
  std::erase_if(safe, [](const Device& device) { return !allows_stray_access(device.profile); });
  for (uint64_t seed = 0; seed < 8; ++seed) {
    Rig rig({safe[seed % safe.size()].profile, {.seed = seed}});
    auto stale = rig.sparse_buffer();
    auto victim = rig.sparse_buffer();
    ASSERT_OK(stale.commit(0, 8_MiB));
    ASSERT_OK(stale.decommit(0, 6_MiB));
    for (uint64_t frame = 0; frame < 16; ++frame) {
      ASSERT_OK(victim.commit(frame * 2_MiB, 2_MiB));
      rig.write(victim, frame * 2_MiB, 2_MiB, 5);
      rig.gpu.cmd_stray_write(rig.cmd(), {stale.buffer(), 0}, 6_MiB);
      rig.gpu.cmd_stray_read(rig.cmd(), {stale.buffer(), 0}, 6_MiB);
      rig.expect(victim, 0, (frame + 1) * 2_MiB, 5);
      rig.end_frame();
      rig.gpu.step(seed % 3);
    }
    EXPECT_FALSE(rig.gpu.is_bound(stale.buffer(), 0));
  }
}

TEST(SparseBuffer, AHugeReservationCostsLittleHostMemoryAndAHugeCommitIsRefusedAtOnce) {
  Rig rig;
  auto buffer = rig.sparse_buffer(512_GiB, 64_KiB);
  ASSERT_OK(buffer.commit(0, 1));
  EXPECT_LT(rig.host.bytes(), 64_KiB);
  EXPECT_TRUE(fails(buffer.commit(0, 512_GiB), ErrorCode::out_of_device_memory,
                    {"(524286 MiB) wanted", "8589934592"}));
  EXPECT_EQ(rig.calls(Call::allocate), 1u);
}

TEST(SparseBuffer, ThousandsOfSmallOnesShareAFewAllocations) {
  Rig rig;
  std::vector<api::SparseBuffer> buffers(5000);
  for (api::SparseBuffer& buffer : buffers) {
    buffer = rig.create_sparse_buffer({.size = 64_KiB, .usage = storage, .zeroed = true}).value();
    ASSERT_OK(buffer.commit(0, 64_KiB));
  }
  EXPECT_LT(rig.gpu.live_memory_count(), 80u);
  EXPECT_LT(rig.gpu.allocated_bytes(), buffers.size() * 64_KiB + 8_MiB);
}

TEST(SparseBuffer, ACommitThatCannotFitTakesNothingFirst) {
  Rig rig;
  auto buffer = rig.sparse_buffer(16_GiB);
  ASSERT_OK(buffer.commit(0, 1_GiB));
  EXPECT_TRUE(fails(buffer.commit(1_GiB, 7680_MiB), ErrorCode::out_of_device_memory,
                    {"(7680 MiB) wanted", "holds 1073741824"}));
  EXPECT_EQ(rig.pave.statistics().peak_held_bytes, 1_GiB);
}

TEST(SparsePrepare, ALaterCommitNeedsNoDriverAndATrimGivesItBack) {
  Rig rig;
  api::SparseBuffer buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.prepare(20_MiB));
  ASSERT_OK(buffer.prepare(5_MiB));
  rig.end_frame(10);
  EXPECT_EQ(buffer.statistics().lingering_bytes, 20_MiB);
  EXPECT_EQ(rig.calls(Call::bind_batch), 0u);
  const uint64_t allocations = rig.calls(Call::allocate);
  ASSERT_OK(buffer.commit(100_MiB, 16_MiB));
  EXPECT_EQ(rig.calls(Call::allocate), allocations);
  rig.write(buffer, 100_MiB, 16_MiB, 1);
  buffer.trim();
  EXPECT_EQ(buffer.statistics().held_bytes, 16_MiB);
  EXPECT_TRUE(fails(buffer.prepare(2_GiB), ErrorCode::out_of_bounds));
  rig.end_frame();
}

TEST(SparseCap, ItsChunksNeverAddUpToMore) {
  Rig rig;
  api::SparseBuffer other = rig.sparse_buffer(1_GiB, 1_MiB);
  api::SparseBuffer buffer =
      rig.create_sparse_buffer({.size = 1_GiB, .usage = storage, .granule = 1_MiB, .max_held_bytes = 5_MiB})
          .value();
  ASSERT_OK(buffer.commit(0, 3_MiB));
  EXPECT_EQ(buffer.statistics().held_bytes, rig.gpu.allocated_bytes());
  EXPECT_EQ(buffer.statistics().held_bytes, 3_MiB + buffer.statistics().spare_bytes);
  EXPECT_TRUE(fails(buffer.commit(100_MiB, 3_MiB), ErrorCode::limit_exceeded, {"6291456", "5242880"}));
  EXPECT_TRUE(fails(buffer.commit(100_MiB, 6_MiB), ErrorCode::limit_exceeded, {"max_held_bytes"}));
  ASSERT_OK(buffer.commit(100_MiB, 2_MiB));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 5_MiB);

  ASSERT_OK(buffer.decommit(0, 1_MiB));
  EXPECT_TRUE(fails(buffer.commit(200_MiB, 1), ErrorCode::busy));
  rig.settle();
  ASSERT_OK(other.commit(0, 1));
  ASSERT_OK(buffer.commit(200_MiB, 1));
  EXPECT_EQ(buffer.statistics().held_bytes, 5_MiB);
}

TEST(SparseCap, IsBusyOnlyWhenWaitingWillHelp) {
  Rig rig;
  const api::SparseBufferDesc desc{
      .size = 1_GiB, .usage = storage, .granule = 1_MiB, .max_held_bytes = 4_MiB};
  api::SparseBuffer buffer = rig.create_sparse_buffer(desc).value();
  // Granules 0, 5 and 9 stay, of which the first has two commits, and granule 20 is on its way out.
  for (const uint64_t offset : {0_MiB, 1_KiB, 5_MiB, 10_MiB - 1, 20_MiB}) ASSERT_OK(buffer.commit(offset, 1));
  ASSERT_OK(buffer.decommit(20_MiB, 1));

  const auto check = [&](ErrorCode with_one_more) {
    EXPECT_TRUE(fails(buffer.commit(30_MiB, 1), with_one_more));
    EXPECT_TRUE(fails(buffer.commit(2_KiB, 1_MiB), with_one_more));
    EXPECT_TRUE(fails(buffer.commit(8_MiB, 1_MiB + 1), with_one_more));
    EXPECT_TRUE(fails(buffer.commit(4_MiB, 2_MiB), with_one_more));
    EXPECT_TRUE(fails(buffer.prepare(1), with_one_more));
    EXPECT_TRUE(fails(buffer.commit(4_MiB, 3_MiB), ErrorCode::limit_exceeded, {"max_held_bytes"}));
    EXPECT_TRUE(fails(buffer.prepare(2_MiB), ErrorCode::limit_exceeded));
  };
  check(ErrorCode::busy);
  EXPECT_TRUE(fails(buffer.commit(19_MiB, 2_MiB), ErrorCode::limit_exceeded)) << "it would keep granule 20";
  rig.settle();
  ASSERT_OK(buffer.commit(1_GiB - 1, 1));
  check(ErrorCode::limit_exceeded);
}

TEST(SparseCap, CountsTheFiller) {
  Rig rig;
  const api::SparseBufferDesc desc{
      .size = 64_MiB, .usage = acceleration_structures, .granule = 1_MiB, .max_held_bytes = 2_MiB};
  api::SparseBuffer buffer = rig.create_sparse_buffer(desc).value();
  const uint64_t room =
      desc.max_held_bytes - (buffer.statistics().held_bytes - buffer.statistics().spare_bytes);
  ASSERT_OK(buffer.commit(0, room));
  EXPECT_TRUE(fails(buffer.commit(room, 1), ErrorCode::limit_exceeded, {"3145728"}));
}

}  // namespace
}  // namespace pave::test
