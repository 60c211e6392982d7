#include "library/rig.h"

namespace pave::test {
namespace {

TEST(CompactionStates, StepsAndMovesFindAndLeaveTheBufferInTheCallersState) {
  Rig rig;
  d3d12::Arena arena = rig.arena(Backing::sparse);
  d3d12::Slice slices[48];
  for (d3d12::Slice& slice : slices) slice = arena.allocate_movable(512_KiB, &slice).value();
  for (size_t i = 0; i < 48; ++i) {
    if (i % 16 != 0) ASSERT_OK(arena.free(slices[i]));
  }
  rig.settle();

  // A shader's write takes the buffer to that state.
  const auto after_write = [&](const d3d12::Slice& slice, uint64_t tag) {
    rig.write(slice, tag);
    return d3d12::CommandList{rig.cmd(), D3D12_RESOURCE_STATE_UNORDERED_ACCESS};
  };
  d3d12::Compaction step = arena.begin_compaction(after_write(slices[0], 1)).value();
  ASSERT_TRUE(step);
  const d3d12::Point copied_out = rig.point();
  rig.end_frame();
  ASSERT_OK(step.finish(rig.cmd(), copied_out));
  rig.expect(slices[0], 1);
  rig.end_frame();

  for (uint64_t tag = 2; tag < 4; ++tag) {
    d3d12::SliceMove move = arena.next_move().value();
    ASSERT_TRUE(move);
    d3d12::Slice& slice = *static_cast<d3d12::Slice*>(move.user());
    ASSERT_OK(move.apply(after_write(slice, tag), slice));
    rig.expect(slice, tag);
  }
  rig.end_frame();
}

}  // namespace
}  // namespace pave::test
