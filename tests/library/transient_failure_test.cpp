// Bad declarations of a transient set, and faults beneath good ones.

#include "library/devices.h"
#include "library/transient_refusal.h"

namespace pave::test {
namespace {

TEST(TransientSet, RefusesBadPasses) {
  const auto refuses = [](Passes passes, ErrorCode code, const std::string& cause) {
    const uint32_t queues[] = {0, 1, 0, 0};
    const auto spoil = [&](Declaration& bad) {
      bad.resources[1].passes = passes;
      bad.options.queues = queues;
    };
    return is_refused(alias_settings().front(), spoil, code, {"resource 1", cause});
  };
  const uint32_t second[] = {1};
  const uint32_t absent[] = {77};
  EXPECT_TRUE(refuses({3, 2}, ErrorCode::invalid_argument, "before the first"));
  EXPECT_TRUE(refuses({0, 4}, ErrorCode::out_of_bounds, "no pass 4"));
  EXPECT_TRUE(refuses({2, 3, second}, ErrorCode::invalid_argument, "pass 1"));
  EXPECT_TRUE(refuses({0, 3, absent}, ErrorCode::invalid_argument, "pass 77"));
}

TEST(TransientSet, RefusesBadQueuesAndWaits) {
  const auto refuses = [](const std::vector<uint32_t>& queues, PassWait wait, ErrorCode code,
                          const std::string& cause) {
    const auto spoil = [&](Declaration& bad) { bad.options = {queues, {&wait, 1}}; };
    return is_refused(alias_settings().front(), spoil, code, {cause});
  };
  EXPECT_TRUE(refuses({0, TransientOptions::max_queues, 0}, {1, 0}, ErrorCode::invalid_argument, "queue 32"));
  EXPECT_TRUE(refuses({0, 1, 0}, {3, 0}, ErrorCode::out_of_bounds, "pass 3"));
  EXPECT_TRUE(refuses({0, 1, 0}, {0, 9, true}, ErrorCode::out_of_bounds, "pass 9"));
  EXPECT_TRUE(refuses({0, 1, 0}, {1, 2}, ErrorCode::invalid_argument, "same frame"));
  EXPECT_TRUE(refuses({0, 1, 0}, {1, 1}, ErrorCode::invalid_argument, "same frame"));
  EXPECT_TRUE(refuses({}, {1, 0}, ErrorCode::out_of_bounds, "queues"));
}

TEST(TransientSet, RefusesBadResources) {
  const AliasSetting setting = alias_settings().front();
  EXPECT_TRUE(is_refused(setting, [](Declaration& bad) { bad.resources[0].info = buffer_info(0); },
                         ErrorCode::invalid_argument, {"resource 0"}));
  EXPECT_TRUE(is_refused(setting, [](Declaration& bad) { bad.resources[1].info = attachment_info(0, 16); },
                         ErrorCode::invalid_argument, {"resource 1"}));
  EXPECT_TRUE(is_refused(
      setting,
      [](Declaration& bad) { bad.resources.resize(api::TransientSet::max_resources + 1, bad.resources[0]); },
      ErrorCode::limit_exceeded, {"4097"}));
}

TEST(TransientSet, RefusesBadHandlesAndDescs) {
  GraphRig rig(alias_settings().front());
  EXPECT_TRUE(fails(rig.pave.create_transient_set({.max_block_size = 0}), ErrorCode::invalid_argument,
                    {"max_block_size"}));
  EXPECT_TRUE(fails(api::Allocator().create_transient_set(), ErrorCode::invalid_argument));
  ASSERT_OK(rig.declare(chain_of(1)));
  EXPECT_TRUE(fails(rig.set.activate({}, 0), ErrorCode::invalid_argument, {"command list"}));

  api::TransientSet empty;
  EXPECT_TRUE(fails(empty.declare({}), ErrorCode::invalid_argument, {"transient set"}));
  EXPECT_TRUE(fails(empty.activate(rig.cmd(), 0), ErrorCode::invalid_argument, {"transient set"}));
  EXPECT_TRUE(empty.activation(0).empty());
  EXPECT_FALSE(empty.size() || empty.is_new(0) || empty.statistics().held_bytes);
}

TEST(TransientSet, TheLastPassCanHaveAnyNumber) {
  GraphRig rig(alias_settings().front());
  ASSERT_OK(rig.declare({{written_and_read_in(0, UINT32_MAX), written_in(UINT32_MAX)}}));
  EXPECT_FALSE(rig.share(0, 1));
  EXPECT_FALSE(rig.set.activation(UINT32_MAX).empty());
}

TEST(TransientSet, SpillsAndPassesTheBudgetOnlyIfItMay) {
  const Graph graph = chain_of(2);
  for (const bool is_strict : {false, true}) {
    GraphRig full(alias_settings().front(), {.no_spill = is_strict});
    full.gpu.refuse_heap(0, true);
    const Result<bool> spilled = full.declare(graph);
    EXPECT_TRUE(is_strict ? fails(spilled, ErrorCode::out_of_device_memory) : succeeds(spilled));

    GraphRig tight(alias_settings().front(), {.no_spill = true, .within_budget = is_strict});
    tight.gpu.set_budget(0, 1_MiB);
    EXPECT_EQ(tight.pave.budgets().heaps[0].budget, 1_MiB);
    const Result<bool> over = tight.declare(graph);
    EXPECT_TRUE(is_strict ? fails(over, ErrorCode::out_of_device_memory) : succeeds(over));
  }
}

struct TransientFaults : AliasTest {
  /// Changes a set that is in use, with a fault at the first call, the second, and so on, until it ends
  /// before the fault. The change keeps a block and a persistent resource, and needs new ones of both.
  static void sweep(ErrorCode expected, const std::function<void(Rig&, uint64_t n)>& arm) {
    Graph before = chain_of(2);
    before.nodes.push_back(persistent_in(0, "kept", {Role::storage_image}));
    Graph after = before.scaled(0.9);
    after.nodes.push_back(written_and_read_in(1, 2, {Role::color}));
    after.nodes.push_back(persistent_in(0, "added"));
    if (GetParam().has_async_queues) {
      after.nodes.push_back(written_in(3, {Role::storage_image}));
      after.queues = {0, 0, 0, 1};
      after.waits = {{3, 0}};
    }

    int refusals = 0;
    for (uint64_t n = 1; !HasFailure(); ++n) {
      SCOPED_TRACE("the fault is at call " + std::to_string(n));
      GraphRig rig(GetParam(), {.max_block_size = 2_MiB, .effort = {.steps = 0}, .no_spill = true});
      rig.render(before);
      const auto state = [&] {
        return std::tuple(rig.handles(), rig.gpu.allocated_bytes(), rig.pave.statistics().held_bytes,
                          rig.gpu.live_buffer_count(), rig.gpu.live_image_count());
      };
      const auto was = state();
      arm(rig, n);
      const Result<bool> changed = rig.declare(after);
      rig.gpu.stop_failing();
      rig.host.stop_failing();
      if (!changed) {
        ++refusals;
        const Error& error = changed.error();
        EXPECT_TRUE(error.code() == expected || error.native() == out_of_memory_result) << error.message();
        EXPECT_EQ(state(), was);
        rig.play(before);
      }
      rig.render(after);
      if (rig.gpu.failures_injected() + rig.host.refusals() == 0) break;
    }
    EXPECT_GT(refusals, 4);
  }
};
PAVE_RUN_ON(TransientFaults, alias_settings());

TEST_P(TransientFaults, EachDriverCallRunsOutOfDeviceMemory) {
  sweep(ErrorCode::out_of_device_memory,
        [](Rig& rig, uint64_t n) { rig.gpu.fail_call(n, out_of_memory_result, 100); });
}

TEST_P(TransientFaults, EachDriverCallFailsForAnotherReason) {
  sweep(other_error, [](Rig& rig, uint64_t n) { rig.gpu.fail_call(n, other_result); });
}

TEST_P(TransientFaults, EachHostAllocationFails) {
  sweep(ErrorCode::out_of_host_memory, [](Rig& rig, uint64_t n) { rig.host.fail(n); });
}

}  // namespace
}  // namespace pave::test
