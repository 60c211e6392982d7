#include "library/rig.h"

namespace pave::test {
namespace {

TEST(Ring, NeedsAUsageAndReachesOnlyAsFarAsItsDescriptorsCan) {
  Rig rig;
  const auto made = [&](const vk::RingDesc& desc) { return rig.pave.create_ring(desc); };
  EXPECT_TRUE(fails(made({}), ErrorCode::invalid_argument, {"usage"}));
  EXPECT_EQ(made({.usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT})->descriptor_reach(), 0u);
  EXPECT_TRUE(
      fails(made({.usage = uniform, .descriptor_reach = 1_MiB}), ErrorCode::limit_exceeded, {"65536"}));
}

}  // namespace
}  // namespace pave::test
