#include <random>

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

std::vector<fake::Profile> all_profiles() {
  std::vector<fake::Profile> profiles = fake::reported_profiles();
  profiles.push_back(fake::discrete());
  profiles.push_back(fake::phone());
  return profiles;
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
  PAVE_REPORTED_PROFILE(profile, "broadcom-v3d-pi4");
  Rig rig({*profile});
  EXPECT_NE(rig.buffer(256, {.intent = Intent::readback}).data(), nullptr);
}

TEST(MemoryTypes, AreSensibleOnEveryReportedDevice) {
  for (const fake::Profile& profile : all_profiles()) {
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

/// Buffers, slices, images and raw memory of every intent come and go, and the GPU checks each buffer as it
/// goes.
void churn(Rig& rig, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::pair<vk::Buffer, uint64_t>> buffers(150);
  std::vector<vk::Memory> others(60);
  for (uint64_t step = 1; step <= 1500; ++step) {
    const Intent intent = intents[random() % 4];
    const uint64_t size = 1 + random() % (uint64_t{1} << (random() % 50 == 0 ? 25 : random() % 19));
    if (random() % 3 != 0) {
      auto& [buffer, tag] = buffers[random() % buffers.size()];
      if (buffer) rig.gpu.cmd_expect(rig.cmd(), {buffer.buffer(), buffer.offset()}, buffer.size(), tag);
      buffer =
          rig.pave.create_buffer(buffer_info(size, storage), {.intent = intent, .shared = random() % 2 == 0})
              .value();
      rig.gpu.cmd_write(rig.cmd(), {buffer.buffer(), buffer.offset()}, size, tag = step);
    } else if (random() % 4 == 0) {
      others[random() % others.size()] =
          rig.pave.allocate({size, uint64_t{1} << random() % 14, UINT32_MAX}, {.intent = intent}).value();
    } else {
      VkImageCreateInfo info = image_info(
          {static_cast<uint32_t>(1 + random() % 300), static_cast<uint32_t>(1 + random() % 300), 1});
      const bool transient = random() % 4 == 0;
      if (transient)
        info.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT;
      others[random() % others.size()] =
          rig.image(info, {.intent = transient ? Intent::transient : Intent::device});
    }
    if (step % 50 != 0) continue;
    rig.end_frame();
    ASSERT_EQ(rig.pave.statistics().held_bytes, rig.gpu.allocated_bytes());
  }
}

TEST(MemoryTypes, MixedChurnBreaksNoRuleOnAnyReportedDevice) {
  for (uint64_t seed = 0; const fake::Profile& profile : all_profiles()) {
    SCOPED_TRACE(profile.id);
    Rig rig({profile, {.seed = ++seed}});
    churn(rig, seed);
    rig.settle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  }
}

}  // namespace
}  // namespace pave::test
