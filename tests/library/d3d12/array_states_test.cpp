#include "library/rig.h"

namespace pave::test {
namespace {

TEST(ArrayStates, UpdateFindsAndLeavesEachBufferInTheCallersState) {
  Rig rig({.options = {.real_bytes = true}});
  auto array =
      rig.pave
          .create_array<uint32_t>({.capacity = 1'000'000, .has_table = true, .backing = Backing::relocating})
          .value();
  // In one list, so that no state decays between them.
  const d3d12::CommandList commands{rig.cmd(), D3D12_RESOURCE_STATE_UNORDERED_ACCESS};
  for (const uint32_t size : {10u, 100'000u, 100'001u}) {
    ASSERT_OK(array.resize(size, size));
    EXPECT_EQ(array.update(commands).value(), size == 100'000);
    rig.gpu.cmd_expect_bytes(rig.cmd(), {array.slice().buffer, 0}, {std::byte{10}});
  }
  rig.end_frame();
}

}  // namespace
}  // namespace pave::test
