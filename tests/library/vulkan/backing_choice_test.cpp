#include "library/backing_choice.h"

namespace pave::test {
namespace {

TEST(BackingChoice, OneBufferCannotPassTheDevicesLargest) {
  fake::Profile profile = fake::discrete();
  profile.max_buffer_size = 1_GiB;
  Rig rig({profile, {.api_version = VK_API_VERSION_1_2}});
  EXPECT_TRUE(fails(choice(rig, {.capacity = 2_GiB, .promises = any_addresses}), ErrorCode::limit_exceeded,
                    {"1073741824", "relax the promise one_buffer"}));
  EXPECT_EQ(choice(rig, {.capacity = 2_GiB, .promises = any_buffers}).value(), Backing::blocks);
}

TEST(BackingChoice, FallsBackWhenPagesTurnOutTooLargeForTheAddressSpace) {
  fake::Profile profile = fake::discrete();
  profile.sparse_page_size = 2_MiB;
  profile.sparse_address_space_size = 9_MiB;
  Rig rig({profile});
  EXPECT_EQ(rig.pave.create_arena({.capacity = 9_MiB, .usage = storage}).value().backing(), Backing::fixed);
  EXPECT_EQ(rig.pave.statistics().reserved_bytes, 0u);
}

}  // namespace
}  // namespace pave::test
