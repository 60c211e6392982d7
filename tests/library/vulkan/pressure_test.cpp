#include "library/limited_rig.h"

namespace pave::test {
namespace {

TEST(Pressure, DeviceMemorySpillsToTheHostsCoherentType) {
  for (const uint64_t size : {256_KiB, 16_MiB}) {
    LimitedRig rig(64_MiB);
    const vk::Buffer hog = rig.buffer(64_MiB);
    EXPECT_EQ(rig.buffer(size).memory_type(), 1u);
  }
}

TEST(Pressure, Case10_ASmallBarStaysInBudgetAndTheRestGoesToHostBlocks) {
  const fake::Profile profile =
      fake::reported_profile("nvidia-turing-smallbar-win").value_or(fake::discrete());
  Rig rig({profile, {.disabled = {.memory_budget = true}}});
  std::vector<vk::Buffer> buffers(100'000);
  for (vk::Buffer& buffer : buffers)
    buffer = rig.buffer(4_KiB, {.intent = Intent::dynamic, .within_budget = true});
  const HeapBudget bar = rig.pave.budgets().heaps[2];
  EXPECT_LE(bar.usage, bar.budget);
  EXPECT_GT(bar.usage, bar.budget - 1_MiB);
  EXPECT_FALSE(buffers.front().spilled());
  EXPECT_TRUE(buffers.back().spilled());
  EXPECT_NE(buffers.back().data(), nullptr);
  EXPECT_LT(rig.gpu.calls("vkAllocateMemory"), 64u);
}

TEST(Pressure, Case12_AHeapThatCouldNeverHoldItIsSkipped) {
  LimitedRig rig(8_GiB);
  const vk::Buffer buffer = rig.buffer(512_MiB, {.intent = Intent::dynamic});
  EXPECT_EQ(buffer.memory_type(), 1u);
  EXPECT_EQ(rig.gpu.calls("vkAllocateMemory"), 1u);
  EXPECT_TRUE(rig.shortages.empty());
}

TEST(Budget, ACarveOutOfUnifiedMemoryIsNotAllTheDeviceMemory) {
  fake::Profile profile = fake::discrete();
  profile.memory.memoryHeaps[0].size = 256_MiB;
  Rig rig({profile});
  auto buffer = rig.sparse_buffer();
  ASSERT_OK(buffer.commit(0, 1_GiB));
  EXPECT_EQ(rig.gpu.allocated_bytes(0), 256_MiB);
}

}  // namespace
}  // namespace pave::test
