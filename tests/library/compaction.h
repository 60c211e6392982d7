#pragma once

// What the tests of compaction and of slice moves share.

#include "library/rig.h"

namespace pave::test {

inline void expect_every_byte_explained(const Rig& rig) {
  const AllocatorStatistics all = rig.pave.statistics();
  EXPECT_LE(all.free_bytes, all.held_bytes);
  EXPECT_EQ(all.live_bytes + all.padding_bytes + all.free_bytes + all.retiring_bytes + all.lingering_bytes +
                all.spare_bytes,
            all.held_bytes);
  uint64_t spare = 0;
  const Breakdown breakdown = rig.pave.breakdown();
  for (const HeapStatistics& heap : breakdown.heaps) spare += heap.spare_bytes;
  EXPECT_EQ(spare, all.spare_bytes);
}

/// Ends the frame that has the copy out, and finishes in the next.
inline void finish_step(Rig& rig, api::Compaction& step) {
  const api::Point copied_out = rig.point();
  rig.end_frame();
  expect_every_byte_explained(rig);
  ASSERT_OK(step.finish(rig.cmd(), copied_out));
  expect_every_byte_explained(rig);
}

/// Returns the bytes moved.
template <class Sparse>
uint64_t compact_fully(Rig& rig, Sparse& sparse, const MoveLimits& limits = {}) {
  uint64_t bytes = 0;
  while (api::Compaction step = sparse.begin_compaction(rig.cmd(), limits).value()) {
    EXPECT_LE(step.size(), limits.max_bytes);
    bytes += step.size();
    finish_step(rig, step);
  }
  return bytes;
}

/// Runs `scenario(rig, arm)` once for each driver call and host allocation after its `arm()`, which then
/// fails.
template <class Scenario>
void sweep_moves(Scenario scenario) {
  uint64_t failures = 0;
  for (const bool on_host : {false, true}) {
    for (uint64_t n = 1;; ++n) {
      SCOPED_TRACE(testing::Message() << (on_host ? "allocation " : "call ") << n);
      Rig rig;
      scenario(rig, [&] { on_host ? rig.host.fail(n) : rig.gpu.fail_call(n, out_of_memory_result); });
      if (testing::Test::HasFailure()) return;
      if (rig.host.refusals() + rig.gpu.failures_injected() > 0) continue;
      failures += n - 1;
      break;
    }
  }
  EXPECT_GT(failures, 0u);
}

/// One failure is injected, so a second try must succeed.
template <class Attempt>
auto twice(Attempt attempt) {
  auto result = attempt();
  return result ? std::move(result) : attempt();
}

inline void end_frame_anyway(Rig& rig) {
  rig.submit(twice([&] { return rig.pave.advance(rig.point()); }).value());
}

}  // namespace pave::test
