#include "library/rig.h"

namespace pave::test {
namespace {

constexpr Promises any_buffers{.one_buffer = false};
constexpr Promises any_addresses{.stable_addresses = false};

Result<Backing> choice(Rig& rig, vk::ArenaDesc desc) {
  desc.usage |= storage;
  const Result<Backing> foretold = rig.pave.backing_for(desc);
  Result<Backing> made =
      rig.pave.create_arena(desc).transform([](vk::Arena arena) { return arena.backing(); });
  EXPECT_EQ(foretold.has_value(), made.has_value());
  if (foretold && made) EXPECT_EQ(*foretold, *made);
  return made;
}

TEST(BackingChoice, IsSparseWhereItCanBeUnlessTheArenaIsSmall) {
  Rig rig;
  EXPECT_EQ(choice(rig, {.capacity = 2_GiB}).value(), Backing::sparse);
  EXPECT_EQ(choice(rig, {.capacity = 2_GiB, .promises = any_buffers}).value(), Backing::sparse);
  EXPECT_EQ(choice(rig, {.capacity = 4_MiB}).value(), Backing::fixed);
  EXPECT_EQ(choice(rig, {.capacity = 64_MiB, .intent = Intent::upload}).value(), Backing::fixed);
  EXPECT_TRUE(fails(choice(rig, {.capacity = 0}), ErrorCode::invalid_argument, {"capacity"}));
}

TEST(BackingChoice, FallsBackOnlyAsFarAsThePromisesAllow) {
  Rig rig({fake::no_sparse()});
  EXPECT_EQ(choice(rig, {.capacity = 256_MiB}).value(), Backing::fixed);
  EXPECT_EQ(choice(rig, {.capacity = 1_GiB, .fixed_limit = 1_GiB}).value(), Backing::fixed);
  EXPECT_EQ(choice(rig, {.capacity = 1_GiB, .promises = any_buffers}).value(), Backing::blocks);
  EXPECT_EQ(choice(rig, {.capacity = 1_GiB, .promises = any_addresses}).value(), Backing::relocating);
  EXPECT_EQ(choice(rig, {.capacity = 1_GiB, .promises = {false, false}}).value(), Backing::blocks);
  EXPECT_TRUE(fails(choice(rig, {.capacity = 1_MiB, .backing = Backing::sparse}), ErrorCode::unsupported,
                    {"sparseResidencyBuffer"}));
}

TEST(BackingChoice, Case32_NamesThePromiseToRelax) {
  Rig rig({fake::reported_profile("apple-m-moltenvk").value_or(fake::no_sparse())});
  EXPECT_TRUE(fails(
      choice(rig, {.capacity = 2_GiB}), ErrorCode::unsupported,
      {"no sparse buffers", "2147483648", "268435456", "relax the promise one_buffer or stable_addresses"}));
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 0u);
}

TEST(BackingChoice, OneBufferCannotPassTheDevicesLargest) {
  fake::Profile profile = fake::discrete();
  profile.max_buffer_size = 1_GiB;
  Rig rig({profile, {.api_version = VK_API_VERSION_1_2}});
  EXPECT_TRUE(fails(choice(rig, {.capacity = 2_GiB, .promises = any_addresses}), ErrorCode::limit_exceeded,
                    {"1073741824", "relax the promise one_buffer"}));
  EXPECT_EQ(choice(rig, {.capacity = 2_GiB, .promises = any_buffers}).value(), Backing::blocks);
}

TEST(BackingChoice, NeverRelocatesAccelerationStructuresOrMappedMemory) {
  constexpr VkBufferUsageFlags structures = VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
  Rig rig({fake::no_sparse()});
  EXPECT_EQ(
      rig.pave.backing_for({.capacity = 64_MiB, .usage = structures, .promises = any_addresses}).value(),
      Backing::fixed);
  EXPECT_TRUE(fails(choice(rig, {.capacity = 64_MiB, .usage = structures, .backing = Backing::relocating}),
                    ErrorCode::unsupported, {"acceleration structures"}));
  EXPECT_EQ(choice(rig, {.capacity = 64_MiB, .intent = Intent::upload, .promises = any_addresses}).value(),
            Backing::fixed);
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
