#include "library/rig.h"

namespace pave::test {
namespace {

using testing::ElementsAre;

struct NonCoherentMemory : testing::Test {
  vk::Buffer buffer(uint64_t size, vk::MemoryDesc desc = {}) {
    desc.intent = Intent::readback;
    return rig.pave.create_buffer(buffer_info(size, storage), desc).value();
  }

  Rig rig{{fake::phone(), {.real_bytes = true}}};
};

TEST_F(NonCoherentMemory, Case15_AFlushEndsWithItsMemoryAndNeighboursShareNoAtom) {
  const vk::Buffer alone = buffer(39'816, {.dedicated = true});
  ASSERT_EQ(rig.gpu.memory_info(alone.memory())->size, 39'824u);
  ASSERT_OK(alone.flush(0, 39'816));
  EXPECT_THAT(rig.gpu.last_flush(), ElementsAre(fake::MappedRange{alone.memory(), 0, 39'824}));

  for (const bool shared : {false, true}) {
    const vk::Buffer first = buffer(16, {.shared = shared});
    const vk::Buffer second = buffer(16, {.shared = shared});
    EXPECT_EQ(second.memory_offset(), first.memory_offset() + 64);
    ASSERT_OK(second.invalidate(3, 2));
    EXPECT_THAT(rig.gpu.last_invalidate(),
                ElementsAre(fake::MappedRange{second.memory(), second.memory_offset(), 64}));
  }
}

TEST_F(NonCoherentMemory, ManyRangesTakeFewCallsAndCoherentOnesNone) {
  std::vector<vk::Buffer> buffers(100);
  std::vector<MappedRange> ranges;
  for (vk::Buffer& each : buffers) {
    each = buffer(100);
    std::ranges::fill(each.map().value(), std::byte{9});
    ranges.push_back({&each});
  }
  const vk::Buffer coherent =
      rig.pave.create_buffer(buffer_info(100, storage), {.intent = Intent::upload}).value();
  ASSERT_OK(coherent.flush());
  ranges.push_back({&coherent});
  ASSERT_OK(flush(ranges));
  EXPECT_EQ(rig.gpu.calls("vkFlushMappedMemoryRanges"), 2u);
  for (const vk::Buffer& each : buffers)
    rig.gpu.cmd_expect_bytes(rig.cmd(), {each.buffer(), 0}, std::vector(100, std::byte{9}));
  rig.end_frame(2);
  ASSERT_OK(invalidate(ranges));
  EXPECT_EQ(rig.gpu.calls("vkInvalidateMappedMemoryRanges"), 2u);
  EXPECT_EQ(rig.gpu.calls("vkMapMemory"), 2u);
}

}  // namespace
}  // namespace pave::test
