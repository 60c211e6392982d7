// Reserves a gigabyte, commits a little at each end, and lets one end go again.

#include <fmt/core.h>

#include "gpu/checker.h"
#include "gpu/example.h"

using namespace pave::literals;
using pave::tool::expect;

template <class Harness>
static void example(const Harness& harness) {
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();
  pave::tool::require(gpu.sparse_support());
  const auto show = [&](const char* when) {
    const pave::AllocatorStatistics memory = gpu.statistics();
    fmt::print("{:28} {:>8} bytes live, {:>8} held\n", when, memory.live_bytes, memory.held_bytes);
  };

  // The shader touches only committed bytes. Saying so lets it run on Direct3D 12's tiled tier 1 too.
  auto sparse =
      gpu.create_sparse_buffer({.size = 1_GiB, .usage = Harness::writable, .safe_stray_access = false})
          .value();
  pave::tool::Checker shader(harness);
  typename Harness::FrameLoop frames(harness);
  show("1 GiB reserved:");

  // Frame 1 commits both ends and fills them. Its submission waits on `ready`, when the pages are bound.
  constexpr uint64_t low = 0;
  constexpr uint64_t high = 1_GiB - 1_KiB;
  auto cmd = frames.begin();
  sparse.commit(low, 1_KiB).value();
  sparse.commit(high, 1_KiB).value();
  shader.write(cmd, {sparse.buffer(), low, 1_KiB}, 111);
  shader.write(cmd, {sparse.buffer(), high, 1_KiB}, 222);
  const auto ready = gpu.advance(frames.point()).value();
  frames.submit(ready);
  show("both ends committed:");

  // Frame 2 reads the high end and decommits it. That is safe: the pages stay until the frame has completed.
  cmd = frames.begin();
  shader.check(cmd, {sparse.buffer(), high, 1_KiB}, 222);
  sparse.decommit(high, 1_KiB).value();
  frames.submit(gpu.advance(frames.point()).value());

  // A few frames later its granule has been unbound and its memory is back with the driver.
  const uint64_t held_before = gpu.statistics().held_bytes;
  for (int frame = 3; frame <= 15; ++frame) {
    shader.check(frames.begin(), {sparse.buffer(), low, 1_KiB}, 111);
    frames.submit(gpu.advance(frames.point()).value());
  }
  frames.wait(frames.point());
  show("high end decommitted:");

  expect(shader.wrong_words() == 0, "each end keeps what was written to it");
  expect(sparse.is_committed(low, 1_KiB) && !sparse.is_committed(high, 1), "only the low end is committed");
  expect(gpu.statistics().held_bytes < held_before, "the high end's memory has gone back");
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
