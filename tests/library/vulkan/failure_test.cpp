#include "library/rig.h"

namespace pave::test {
namespace {

TEST(Failure, ABindThatLacksMemoryGoesThroughOnceSomeHasRetired) {
  for (const Backing backing : {Backing::fixed, Backing::sparse}) {
    Rig rig;
    rig.gpu.set_hook([&](std::string_view name) {
      if (name == "vkQueueBindSparse" && rig.gpu.allocated_bytes() > 200_MiB)
        rig.gpu.fail_call(1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    });
    auto buffer = rig.sparse_buffer();
    auto hog = rig.arena(backing);
    ASSERT_OK(buffer.commit(0, 100));
    ASSERT_OK(hog.allocate(256_MiB));
    EXPECT_TRUE(fails(rig.pave.submit_binds(), ErrorCode::out_of_device_memory,
                      {"vkQueueBindSparse", "nothing is waiting"}));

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
