#include "library/rig.h"

namespace pave::test {
namespace {

using testing::ElementsAre;

/// Its readback memory is not coherent.
struct HostAccess : testing::Test {
  vk::Buffer buffer(uint64_t size, vk::MemoryDesc desc = {}) {
    desc.intent = Intent::readback;
    return rig.pave.create_buffer(buffer_info(size, storage), desc).value();
  }

  Rig rig{{fake::phone(), {.real_bytes = true}}};
};

TEST_F(HostAccess, WriteFlushesAndReadInvalidates) {
  for (const vk::MemoryDesc& desc : {vk::MemoryDesc{}, {.shared = true}, {.dedicated = true}}) {
    const vk::Buffer neighbour = buffer(10, desc);
    const vk::Buffer mine = buffer(1000, desc);
    const std::vector<std::byte> bytes = noise(333);
    ASSERT_OK(mine.write(17, bytes));
    rig.gpu.cmd_expect_bytes(rig.cmd(), {mine.buffer(), mine.offset() + 17}, bytes);
    rig.gpu.cmd_write(rig.cmd(), {mine.buffer(), mine.offset() + 500}, 8, 0x07070707);
    rig.barrier_to_host();
    rig.end_frame(2);

    std::byte seen[8];
    ASSERT_OK(mine.read(500, seen));
    EXPECT_THAT(seen, testing::Each(std::byte{7}));
  }
}

TEST_F(HostAccess, Case15_AFlushEndsWithItsMemoryAndNeighboursShareNoAtom) {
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

TEST_F(HostAccess, ManyRangesTakeFewCallsAndCoherentOnesNone) {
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

TEST_F(HostAccess, RefusesBadInputAndTouchesNothing) {
  const vk::Buffer hidden = rig.pave.create_buffer(buffer_info(100, storage)).value();
  const vk::Buffer mapped = buffer(100);
  std::vector<std::byte> bytes = noise(10);
  EXPECT_TRUE(fails(hidden.map(), ErrorCode::unsupported, {"cannot map", "intent"}));
  EXPECT_TRUE(fails(hidden.write(0, bytes), ErrorCode::unsupported, {"cannot write"}));
  EXPECT_TRUE(fails(mapped.write(91, bytes), ErrorCode::out_of_bounds, {"10 bytes at 91", "ends at 100"}));
  EXPECT_TRUE(fails(mapped.read(UINT64_MAX, bytes), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(mapped.flush(101), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(vk::Buffer().invalidate(), ErrorCode::invalid_argument, {"empty"}));
  const MappedRange ranges[] = {{&mapped}, {&mapped, 50, 51}};
  EXPECT_TRUE(fails(flush(ranges), ErrorCode::out_of_bounds));
  EXPECT_OK(mapped.write(100, {}));
  EXPECT_EQ(rig.gpu.calls("vkFlushMappedMemoryRanges"), 0u);
}

}  // namespace
}  // namespace pave::test
