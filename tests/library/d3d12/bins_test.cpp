#include "library/rig.h"

namespace pave::test {
namespace {

TEST(BinStates, EachCallLeavesTheBuffersInTheStateThatWasNamedAlsoNewOnes) {
  constexpr auto state = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;
  Rig rig({fake::no_sparse(), {.real_bytes = true}});
  api::Bins bins = rig.pave.create_bins({.bin_count = 1, .item_size = 4, .budget = 1'000'000}).value();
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

}  // namespace
}  // namespace pave::test
