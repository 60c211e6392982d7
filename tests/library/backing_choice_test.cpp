#include "library/backing_choice.h"

#include "library/devices.h"

namespace pave::test {
namespace {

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
                    {sparse_feature}));
}

TEST(BackingChoice, IsSparseWithoutSafeStrayAccessOnlyWhereTheCallerDoesWithout) {
  for (const auto& [profile] : sparse_devices()) {
    SCOPED_TRACE(profile.id);
    Rig rig({profile});
    const bool is_safe = allows_stray_access(profile);
    EXPECT_EQ(choice(rig, {.capacity = 64_MiB}).value(), is_safe ? Backing::sparse : Backing::fixed);
    EXPECT_EQ(choice(rig, {.capacity = 64_MiB, .promises = {.safe_stray_access = false}}).value(),
              Backing::sparse);
    const auto buffer = rig.pave.create_sparse_buffer({.size = 64_MiB, .usage = storage});
    EXPECT_TRUE(is_safe ? succeeds(buffer) : fails(buffer, ErrorCode::unsupported, {"safe_stray_access"}));
  }
}

TEST(BackingChoice, Case32_NamesThePromiseToRelax) {
  Rig rig({reported_or("apple-m-moltenvk", fake::no_sparse())});
  EXPECT_TRUE(fails(
      choice(rig, {.capacity = 2_GiB}), ErrorCode::unsupported,
      {"no sparse buffers", "2147483648", "268435456", "relax the promise one_buffer or stable_addresses"}));
  EXPECT_EQ(rig.calls(Call::allocate), 0u);
}

TEST(BackingChoice, NeverRelocatesAccelerationStructuresOrMappedMemory) {
  Rig rig({fake::no_sparse()});
  EXPECT_EQ(
      rig.pave.backing_for({.capacity = 64_MiB, .usage = acceleration_structures, .promises = any_addresses})
          .value(),
      Backing::fixed);
  EXPECT_TRUE(fails(
      choice(rig, {.capacity = 64_MiB, .usage = acceleration_structures, .backing = Backing::relocating}),
      ErrorCode::unsupported, {"acceleration structures"}));
  EXPECT_EQ(choice(rig, {.capacity = 64_MiB, .intent = Intent::upload, .promises = any_addresses}).value(),
            Backing::fixed);
}

}  // namespace
}  // namespace pave::test
