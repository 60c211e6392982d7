#include "library/devices.h"
#include "library/rig.h"

namespace pave::test {
namespace {

struct HostAccess : testing::TestWithParam<Device> {
  api::Buffer buffer(uint64_t size, api::MemoryDesc desc = {}) {
    desc.intent = Intent::readback;
    return rig.pave.create_buffer(buffer_info(size, storage), desc).value();
  }

  Rig rig{{GetParam().profile, {.real_bytes = true}}};
};

PAVE_RUN_ON(HostAccess, devices());

TEST_P(HostAccess, WriteFlushesAndReadInvalidates) {
  for (const api::MemoryDesc& desc : {api::MemoryDesc{}, {.shared = true}, {.dedicated = true}}) {
    const api::Buffer neighbour = buffer(10, desc);
    const api::Buffer mine = buffer(1000, desc);
    const std::vector<std::byte> bytes = noise(333);
    ASSERT_OK(mine.write(17, bytes));
    rig.gpu.cmd_expect_bytes(rig.cmd(), {mine.buffer(), mine.offset() + 17}, bytes);
    rig.gpu.cmd_write(rig.cmd(), {mine.buffer(), mine.offset() + 500}, 8, 0x07070707);
    barrier_to_host(rig.gpu, rig.cmd());
    rig.end_frame(2);

    std::byte seen[8];
    ASSERT_OK(mine.read(500, seen));
    EXPECT_THAT(seen, testing::Each(std::byte{7}));
  }
}

TEST_P(HostAccess, RefusesBadInputAndTouchesNothing) {
  const api::Buffer hidden = rig.pave.create_buffer(buffer_info(100, storage)).value();
  const api::Buffer mapped = buffer(100);
  std::vector<std::byte> bytes = noise(10);
  EXPECT_TRUE(fails(hidden.map(), ErrorCode::unsupported, {"cannot map", "intent"}));
  EXPECT_TRUE(fails(hidden.write(0, bytes), ErrorCode::unsupported, {"cannot write"}));
  EXPECT_TRUE(fails(mapped.write(91, bytes), ErrorCode::out_of_bounds, {"10 bytes at 91", "ends at 100"}));
  EXPECT_TRUE(fails(mapped.read(UINT64_MAX, bytes), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(mapped.flush(101), ErrorCode::out_of_bounds));
  EXPECT_TRUE(fails(api::Buffer().invalidate(), ErrorCode::invalid_argument, {"empty"}));
  const MappedRange ranges[] = {{&mapped}, {&mapped, 50, 51}};
  EXPECT_TRUE(fails(flush(ranges), ErrorCode::out_of_bounds));
  EXPECT_OK(mapped.write(100, {}));
  EXPECT_EQ(rig.calls(Call::flush), 0u);
}

}  // namespace
}  // namespace pave::test
