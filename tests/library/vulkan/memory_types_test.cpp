#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

constexpr Intent intents[] = {Intent::device, Intent::upload, Intent::readback, Intent::dynamic,
                              Intent::transient};

std::vector<uint32_t> choices(const fake::Profile& profile) {
  Rig rig({profile});
  std::vector<uint32_t> types;
  for (const Intent intent : intents)
    types.push_back(rig.pave.memory_type_for({.intent = intent}).value().type);
  return types;
}

using testing::ElementsAre;

TEST(MemoryTypes, FollowTheIntent) {
  EXPECT_THAT(choices(fake::discrete()), ElementsAre(0, 1, 2, 3, 0));
  EXPECT_THAT(choices(fake::phone()), ElementsAre(0, 0, 1, 0, 2));
}

TEST(MemoryTypes, FlagsRankAboveTheIntent) {
  Rig rig;
  const vk::Buffer mapped = rig.buffer(
      256, {.preferred = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT});
  EXPECT_EQ(mapped.memory_type(), 3u);
  EXPECT_NE(mapped.data(), nullptr);
  EXPECT_EQ(rig.buffer(256, {.intent = Intent::upload, .required = VK_MEMORY_PROPERTY_HOST_CACHED_BIT})
                .memory_type(),
            2u);
  EXPECT_EQ(rig.buffer(256, {.preferred = VK_MEMORY_PROPERTY_PROTECTED_BIT}).memory_type(), 0u);
  EXPECT_EQ(Rig({fake::phone()}).pave.allocate({1, 1, 1}).value().data(), nullptr)
      << "device memory is mapped only on request";
}

TEST(MemoryTypes, Case11_CachedIsOnlyAPreference) {
  const auto profile = fake::reported_profile("broadcom-v3d-pi4");
  if (!profile) GTEST_SKIP() << "the device reports (devices.json) are not here";
  Rig rig({*profile});
  EXPECT_NE(rig.buffer(256, {.intent = Intent::readback}).data(), nullptr);
}

TEST(MemoryTypes, AreSensibleOnEveryReportedDevice) {
  for (const fake::Profile& profile : made_up_and_reported_profiles()) {
    SCOPED_TRACE(profile.id);
    constexpr VkFlags local = 1, visible = 2, coherent = 4, cached = 8, lazy = 16;
    const std::span types(profile.memory.memoryTypes, profile.memory.memoryTypeCount);
    const auto exists = [&](VkFlags with, VkFlags without = 0) {
      return std::ranges::any_of(types, [&](VkMemoryType type) {
        return (type.propertyFlags & (with | without)) == with && type.propertyFlags < 32;
      });
    };
    VkFlags chosen[std::size(intents)];
    std::ranges::transform(choices(profile), chosen,
                           [&](uint32_t type) { return types[type].propertyFlags; });
    const auto [device, upload, readback, dynamic, transient] = chosen;

    EXPECT_LT(device | upload | readback | dynamic, lazy) << "no special type";
    EXPECT_TRUE(device & transient & local);
    EXPECT_EQ(!(device & visible), exists(local, visible | lazy));
    EXPECT_TRUE(upload & readback & dynamic & visible);
    EXPECT_TRUE(upload & coherent);
    EXPECT_EQ(!(upload & local), exists(visible, local));
    EXPECT_EQ(!!(readback & cached), exists(cached));
    EXPECT_EQ(!!(dynamic & local), exists(local | visible));
    EXPECT_EQ(!!(transient & lazy), exists(lazy));
  }
}

}  // namespace
}  // namespace pave::test
