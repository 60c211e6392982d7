#include "library/rig.h"

namespace pave::test {
namespace {

TEST(ArrayLimits, OneUpdateCanStageMoreThanTheLargestAllocation) {
  fake::Profile profile = fake::discrete();
  profile.max_memory_allocation_size = 8_MiB;
  Rig rig({profile, {.real_bytes = true}});
  auto array = rig.pave.create_array<std::byte>({.capacity = 64_MiB}).value();
  const std::vector<std::byte> bytes(9_MiB, std::byte{1});
  ASSERT_OK(array.append(bytes));
  ASSERT_OK(array.update(rig.cmd()));
  rig.gpu.cmd_expect_bytes(rig.cmd(), {array.slice().buffer, 0}, bytes);
  rig.end_frame();
}

}  // namespace
}  // namespace pave::test
