#include "library/rig.h"

namespace pave::test {
namespace {

TEST(BinStates, EachCallLeavesTheBuffersInTheStateThatWasNamedAlsoNewOnes) {
  constexpr auto state = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;
  Rig rig({fake::no_sparse(), {.real_bytes = true}});
  api::Bins bins = rig.pave.create_bins({.bin_count = 1, .item_size = 4, .max_items = 1'000'000}).value();
  ID3D12Resource* const first = bins.items().buffer;
  for (ID3D12Resource* buffer : {first, bins.table().buffer}) {
    D3D12_RESOURCE_BARRIER barrier{D3D12_RESOURCE_BARRIER_TYPE_TRANSITION};
    barrier.Transition = {buffer, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, D3D12_RESOURCE_STATE_COMMON,
                          state};
    rig.cmd()->ResourceBarrier(1, &barrier);
  }

  for (const uint64_t count : {1U, 500'000U}) {
    ASSERT_OK(bins.commit({&count, 1}));
    ASSERT_OK(bins.update({rig.cmd(), state}));
    EXPECT_EQ(bins.items().buffer == first, count == 1);
    EXPECT_EQ(rig.gpu.buffer_state(rig.cmd(), bins.items().buffer), state);
    EXPECT_EQ(rig.gpu.buffer_state(rig.cmd(), bins.table().buffer), state);
  }
  ASSERT_OK(bins.finish({rig.cmd(), state}));
  EXPECT_EQ(rig.gpu.buffer_state(rig.cmd(), bins.table().buffer), state);
  rig.end_frame();
}

// A buffer may have only one queue writing it at a time.
TEST(BinQueues, APassMayFinishOnAnotherKindOfListThanItStartedOn) {
  Rig rig({fake::discrete(), {.real_bytes = true}});
  const api::BinsDesc wanted{.bin_count = 1, .item_size = 4, .max_items = 10};
  api::Bins sets[] = {rig.pave.create_bins(wanted).value(), rig.pave.create_bins(wanted).value()};
  for (api::Bins& bins : sets) {
    ASSERT_OK(bins.update(rig.cmd()));
    rig.gpu.cmd_write(rig.cmd(), {bins.table().buffer, 0}, 4, 13);
  }
  rig.end_frame();
  rig.gpu.idle();

  Commands compute = rig.gpu.begin(D3D12_COMMAND_LIST_TYPE_COMPUTE);
  ASSERT_OK(sets[0].finish(compute));
  ASSERT_OK(sets[1].finish(rig.cmd()));
  rig.gpu.submit(rig.gpu.queue(1), compute);
  rig.end_frame();
  rig.gpu.idle();
  for (api::Bins& bins : sets) EXPECT_EQ(bins.next_report().value().value().total_dropped, 3u);
}

}  // namespace
}  // namespace pave::test
