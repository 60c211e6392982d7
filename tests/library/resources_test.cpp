#include <random>

#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Resources, ABufferLivesUntilItsFrameRetires) {
  for (const api::MemoryDesc& desc : {api::MemoryDesc{}, {.dedicated = true}}) {
    Rig rig;
    api::Buffer buffer = rig.buffer(1000, desc);
    BufferHandle handle = buffer.buffer();
    EXPECT_EQ(buffer.size(), 1000u);
    EXPECT_EQ(buffer.is_dedicated(), desc.dedicated);
    rig.gpu.cmd_write(rig.cmd(), buffer.address(), 1000, 1);
    buffer.reset();
    EXPECT_EQ(buffer.buffer(), BufferHandle{});
    EXPECT_EQ(rig.pave.statistics().retiring_bytes,
              desc.dedicated ? std::max(1_KiB, memory_multiple) : 1_KiB);
    rig.end_frame(2);
    EXPECT_TRUE(rig.gpu.is_alive(handle));
    rig.end_frame();
    EXPECT_FALSE(rig.gpu.is_alive(handle));
    rig.settle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  }
}

TEST(Resources, BlocksStartSmallGrowAndGoBack) {
  Rig rig;
  std::vector<api::Buffer> buffers;
  buffers.push_back(rig.buffer(256));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
  while (buffers.size() < 10'000) buffers.push_back(rig.buffer(100_KiB));
  EXPECT_LT(rig.gpu.live_memory_count(), 50u);
  EXPECT_LT(rig.gpu.allocated_bytes(), rig.pave.statistics().live_bytes + 70_MiB);
  buffers.resize(1);
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

TEST(Resources, BlocksNeverAddUpToMoreThanTheCustomaryOnes) {
  Rig rig;
  std::vector<api::Memory> all;
  all.push_back(allocate_raw(rig.pave, 21_MiB, 64_KiB).value());
  for (uint64_t customary = customary_block / 8 * 7; customary < 1_GiB; customary += customary_block) {
    while (rig.pave.statistics().live_bytes < customary)
      all.push_back(allocate_raw(rig.pave, 256_KiB, 64_KiB).value());
    EXPECT_EQ(rig.gpu.allocated_bytes(), customary);
  }
}

TEST(Resources, NoTinyBlocksFillTheLastBytesBelowACustomaryTotal) {
  Rig rig;
  std::vector<api::Memory> all;
  all.push_back(allocate_raw(rig.pave, 21_MiB + memory_multiple, memory_multiple).value());
  while (rig.pave.statistics().live_bytes < customary_block / 8 * 7 - 1_MiB)
    all.push_back(allocate_raw(rig.pave, 256_KiB, 256).value());
  const size_t before = rig.gpu.live_memory_count();
  for (int i = 0; i < 8192; ++i) all.push_back(allocate_raw(rig.pave, 256, 256).value());
  EXPECT_LE(rig.gpu.live_memory_count(), before + 2);
}

TEST(Resources, LargeOnesThatGrowEachFrameLeaveNothingBehind) {
  Rig rig;
  std::vector<api::Memory> targets(6);
  for (uint64_t size = 17_MiB; size < 24_MiB; size += 64_KiB) {
    for (api::Memory& target : targets) target = allocate_raw(rig.pave, size, 64_KiB).value();
    rig.end_frame();
    ASSERT_LE(rig.gpu.allocated_bytes(), 4 * targets.size() * size);
  }
  const api::Buffer small = rig.buffer(256);
  targets.clear();
  rig.settle();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

TEST(Resources, NoEdgeThrashesAsAPoolWithNoFramesGrows) {
  Rig rig;
  std::vector<api::Memory> all;
  while (all.size() < 4000) {
    allocate_raw(rig.pave, 256_KiB, 64_KiB).value().reset_now();
    all.push_back(allocate_raw(rig.pave, 256_KiB, 64_KiB).value());
  }
  EXPECT_EQ(rig.calls(Call::allocate), rig.gpu.live_memory_count());
  for (api::Memory& memory : all) memory.reset_now();
  EXPECT_LE(rig.gpu.allocated_bytes(), 32_MiB);
}

TEST(Resources, ABlocksEdgeDoesNotThrashWithOrWithoutFrames) {
  for (const bool has_frames : {false, true}) {
    Rig rig;
    std::vector<api::Buffer> full(8);
    for (api::Buffer& buffer : full) buffer = rig.buffer(256_KiB);
    for (int round = 0; round < 20; ++round) {
      api::Buffer extra = rig.buffer(256);
      has_frames ? extra.reset() : extra.reset_now();
      rig.end_frame(has_frames ? 4 : 0);
    }
    EXPECT_EQ(rig.calls(Call::allocate), 2u);
  }
}

TEST(Resources, AProgramWithNoFramesKeepsOneEmptyBlock) {
  Rig rig;
  std::vector<api::Buffer> buffers(1000);
  for (api::Buffer& buffer : buffers) buffer = rig.buffer(100_KiB);
  for (api::Buffer& buffer : buffers) buffer.reset_now();
  EXPECT_EQ(rig.gpu.live_buffer_count(), 0u);
  EXPECT_EQ(rig.gpu.live_memory_count(), 1u);
}

TEST(Resources, CarryACopiedNameAndAUserPointer) {
  Rig rig;
  std::string name = "terrain";
  api::Buffer buffer = rig.buffer(256, {.name = name.c_str(), .user = &rig});
  name = "other";
  api::Buffer moved = std::move(buffer);
  EXPECT_STREQ(moved.name(), "terrain");
  EXPECT_EQ(moved.user(), &rig);
  ASSERT_OK(moved.set_name(moved.name() + 1));
  EXPECT_STREQ(moved.name(), "errain");
  EXPECT_EQ(moved.user(), &rig);
  ASSERT_OK(moved.set_user(&name));
  EXPECT_STREQ(moved.name(), "errain");
  EXPECT_EQ(moved.user(), &name);

  api::Buffer plain = rig.buffer(256);
  EXPECT_STREQ(plain.name(), "");
  for (void* user : std::initializer_list<void*>{&rig, &name}) {
    ASSERT_OK(plain.set_user(user));
    EXPECT_EQ(plain.user(), user);
  }
  EXPECT_TRUE(fails(api::Buffer().set_user(&rig), ErrorCode::invalid_argument, {"empty"}));
}

TEST(Resources, Case8_UseTheDriversSize) {
  Rig rig;
  const api::Buffer buffer = rig.buffer(63'797'448);
  EXPECT_EQ(rig.gpu.allocated_bytes(), (63'797'448 / memory_multiple + 1) * memory_multiple);
  EXPECT_EQ(buffer.size(), 63'797'448u);
}

TEST(Resources, ThoseThatOutliveTheAllocatorAreReportedAndHarmless) {
  Rig rig;
  api::Pool pool = rig.pool();
  const auto raw = [&](const api::MemoryDesc& desc) { return allocate_raw(rig.pave, 1024, 1, desc).value(); };
  const api::Memory all[] = {raw({.intent = Intent::upload, .name = "late"}), raw({.dedicated = true}),
                             raw({.pool = &pool})};
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), ElementsAre(HasSubstr("a pool with 1024 bytes live"),
                                              HasSubstr("1 handle(s)"), HasSubstr("dedicated")));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  EXPECT_EQ(all[0].data(), nullptr);
  EXPECT_TRUE(fails(all[0].flush(), ErrorCode::shut_down));
  pool.reset();
}

/// Buffers, slices, images and raw memory of every intent come and go, and the GPU checks each buffer as it
/// goes.
void churn(Rig& rig, uint64_t seed) {
  constexpr Intent intents[] = {Intent::device, Intent::upload, Intent::readback, Intent::dynamic};
  std::mt19937_64 random(seed);
  std::vector<std::pair<api::Buffer, uint64_t>> buffers(150);
  std::vector<Allocation> others(60);
  for (uint64_t step = 1; step <= 1500; ++step) {
    const Intent intent = intents[random() % 4];
    const uint64_t size = 1 + random() % (uint64_t{1} << (random() % 50 == 0 ? 25 : random() % 19));
    if (random() % 3 != 0) {
      auto& [buffer, tag] = buffers[random() % buffers.size()];
      if (buffer) rig.gpu.cmd_expect(rig.cmd(), {buffer.buffer(), buffer.offset()}, buffer.size(), tag);
      const Usage usage = random() % 2 == 0 ? storage : shader_writes;
      buffer =
          rig.pave.create_buffer(buffer_info(size, usage), {.intent = intent, .shared = random() % 2 == 0})
              .value();
      rig.gpu.cmd_write(rig.cmd(), {buffer.buffer(), buffer.offset()}, size, tag = step);
    } else if (random() % 4 == 0) {
      others[random() % others.size()] =
          allocate_raw(rig.pave, size, uint64_t{1} << random() % 14, {.intent = intent}).value();
    } else {
      const auto width = static_cast<uint32_t>(1 + random() % 300);
      const auto height = static_cast<uint32_t>(1 + random() % 300);
      api::Image image = random() % 4 == 0
                             ? rig.image(attachment_info(width, height), {.intent = Intent::transient})
                             : rig.image(texture_info(width, height));
      others[random() % others.size()] = std::move(image);
    }
    if (step % 50 != 0) continue;
    rig.end_frame();
    ASSERT_EQ(rig.pave.statistics().held_bytes, rig.gpu.allocated_bytes());
  }
}

TEST(Resources, MixedChurnBreaksNoRuleOnAnyDevice) {
  for (uint64_t seed = 0; const fake::Profile& profile : made_up_and_reported_profiles()) {
    SCOPED_TRACE(profile.id);
    Rig rig({profile, {.seed = ++seed}});
    churn(rig, seed);
    rig.settle();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  }
}

}  // namespace
}  // namespace pave::test
