#include "library/rig.h"

namespace pave::test {
namespace {

TEST(Pool, OfANamedMemoryTypeIsMappedIfThatCanBe) {
  Rig rig;
  const vk::Pool pool = rig.pool({.memory_type = 2, .block_size = 1_MiB, .min_blocks = 2});
  EXPECT_EQ(rig.gpu.allocated_bytes(1), 2_MiB);
  const vk::Buffer buffer = rig.buffer(512_KiB, {.pool = &pool});
  EXPECT_EQ(buffer.memory_type(), 2u);
  EXPECT_NE(buffer.data(), nullptr);
}

TEST(Pool, RefusesTypesAndRequirementsThatDoNotSuit) {
  Rig rig;
  const auto create = [&](const vk::PoolDesc& desc) { return rig.pave.create_pool(desc); };
  EXPECT_TRUE(fails(create({.memory_type = 9}), ErrorCode::invalid_argument, {"type 9"}));
  EXPECT_TRUE(
      fails(create({.memory_type = 0, .intent = Intent::upload}), ErrorCode::unsupported, {"upload"}));
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 0u);

  const vk::Pool pool = rig.pool();
  EXPECT_TRUE(fails(rig.pave.allocate({1, 1, 2}, {.pool = &pool}), ErrorCode::unsupported, {"mask 0x2"}));
  EXPECT_TRUE(fails(rig.pave.allocate({UINT64_MAX, 1, 1}, {.pool = &pool}), ErrorCode::out_of_space));
}

}  // namespace
}  // namespace pave::test
