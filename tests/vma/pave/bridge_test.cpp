// The Pave allocator behind a `VmaAllocator`.

#include <pave/vma.h>

#include "support/results.h"
#include "vma/books.h"

namespace pave::test {
namespace {

Result<vk::Allocator*> behind(VmaRig& rig) {
  return vma::allocator_of(rig,
                           {.enabled = {.api_version = rig.gpu.api_version()},
                            .functions = {.vkGetInstanceProcAddr = fake::Device::get_instance_proc_addr}});
}

TEST(Bridge, BothInterfacesShareOneLimit) {
  VmaRig rig({.heap_limits = {64 * mib}});
  const Made first = rig.buffer(40 * mib, of_type(device_type));
  vk::Allocator& gpu = *behind(rig).value();
  EXPECT_EQ(behind(rig).value(), &gpu);
  EXPECT_EQ(gpu.statistics().live_bytes, 40 * mib);

  const auto take = [&] { return gpu.allocate({40 * mib, 256, 1U << device_type}); };
  EXPECT_FALSE(take());
  rig.destroy(first);
  vk::Memory own = take().value();
  EXPECT_EQ(rig.buffer(40 * mib, of_type(device_type)).result, out_of_memory);
  EXPECT_EQ(rig.budget(0).usage, 40 * mib);
  EXPECT_EQ(rig.budget(0).statistics.allocationCount, 0U);
  own.reset_now();
}

TEST(Bridge, LeavesVmasAllocationsAloneAsFramesPass) {
  VmaRig rig;
  std::vector<Made> made(200);
  for (Made& one : made) one = rig.buffer(64 * kib);
  vk::Allocator& gpu = *behind(rig).value();
  for (size_t i = 1; i < made.size(); ++i) {
    rig.destroy(made[i]);
    ASSERT_OK(gpu.advance({.value = i}));
    ASSERT_OK(gpu.report_completed(i));
    EXPECT_FALSE(gpu.next_move().value());
  }
  EXPECT_EQ(Made{.info = rig.info(made[0].allocation)}.place(), made[0].place());
  expect_books_balance(rig);
}

TEST(Bridge, RefusesNoAllocator) {
  EXPECT_EQ(vma::allocator_of(nullptr, {.functions = {nullptr}}).error().code(), ErrorCode::invalid_argument);
}

}  // namespace
}  // namespace pave::test
