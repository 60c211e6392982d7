// A transient set on several queues, where pass numbers alone order nothing.

#include "library/devices.h"
#include "library/graph_rig.h"

namespace pave::test {
namespace {

struct TransientQueues : AliasTest {
  /// Whether the first two resources share memory. It also renders the graph, with each queue as the slow
  /// one.
  static bool first_two_share(const Graph& graph) {
    GraphRig rig(GetParam());
    for (rig.slow_queue = 0; rig.slow_queue < 3; ++rig.slow_queue) rig.render(graph, 2);
    return rig.share(0, 1);
  }
};
PAVE_RUN_ON(TransientQueues, async_settings());

TEST_P(TransientQueues, SharingNeedsAWaitWithinTheFrameAndOneForTheFrameBefore) {
  const auto with = [](std::vector<PassWait> waits) {
    return first_two_share(
        {{written_in(0, {Role::color}), written_in(1, {Role::color})}, {0, 1}, std::move(waits)});
  };
  EXPECT_FALSE(with({}));
  EXPECT_FALSE(with({{1, 0}}));
  EXPECT_FALSE(with({{0, 1, true}}));
  EXPECT_FALSE(with({{1, 0, true}, {0, 1, true}}));
  EXPECT_TRUE(with({{1, 0}, {0, 1, true}}));
}

TEST_P(TransientQueues, OneQueueNeedsNoWaits) {
  EXPECT_TRUE(first_two_share({{written_in(1), written_in(2)}, {0, 1, 1, 0}}));
}

TEST_P(TransientQueues, AJoinLaterInTheFrameOrdersTheNextOne) {
  const auto joined_after = [](uint32_t pass) {
    return first_two_share({{written_in(0), written_and_read_in(1, 2)}, {0, 1, 1, 0}, {{1, 0}, {3, pass}}});
  };
  EXPECT_TRUE(joined_after(2));
  EXPECT_FALSE(joined_after(1)) << "that is before its last use";
}

TEST_P(TransientQueues, WaitsChainThroughAThirdQueue) {
  const auto with = [](PassWait middle) {
    return first_two_share({{written_in(0), written_in(3)}, {0, 1, 1, 2}, {middle, {3, 1}, {0, 3, true}}});
  };
  EXPECT_TRUE(with({1, 0}));
  EXPECT_FALSE(with({2, 0})) << "that is after the pass that the third queue waits for";
}

TEST_P(TransientQueues, AReaderOnAnotherQueueIsWaitedForToo) {
  const GraphNode shared{{Role::color},
                         {{0, Action::render}, {1, Action::compute_read}, {2, Action::compute_read}}};
  Graph graph{{shared, written_in(3, {Role::color})}, {0, 1, 0, 0}, {{1, 0}, {0, 1, true}}};
  EXPECT_FALSE(first_two_share(graph));
  graph.waits.push_back({3, 1});
  EXPECT_TRUE(first_two_share(graph));
}

TEST_P(TransientQueues, AComputeQueueTakesOverFromGraphicsStages) {
  const GraphNode drawn{{Role::color}, {{0, Action::render}, {1, Action::pixel_read}}};
  EXPECT_TRUE(first_two_share({{drawn, written_in(2, {Role::color})}, {0, 0, 1}, {{2, 1}, {0, 2, true}}}));
}

TEST_P(TransientQueues, TheDeviceNoticesAWaitThatIsDeclaredAndNotMade) {
  AliasSetting setting = GetParam();
  setting.setup.options.collect_breaches = true;
  const Graph declared{{written_in(0), written_in(1)}, {0, 1}, {{1, 0}, {0, 1, true}}};
  for (const PassWait& only : declared.waits) {
    GraphRig rig(setting);
    ASSERT_OK(rig.declare(declared));
    for (int frame = 0; frame < 2; ++frame) rig.play({declared.nodes, declared.queues, {only}});
    rig.gpu.idle();
    EXPECT_THAT(rig.gpu.breaches(), testing::Contains(testing::Field(&::pave::fake::Breach::rule, "A10")));
  }
}

TEST_P(TransientQueues, RandomGraphsKeepEveryContent) {
  int shared_across_queues = 0;
  for (uint32_t seed = 1; seed <= 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE("graph " + std::to_string(seed));
    GraphRig rig(GetParam(), {.effort = {.steps = 100}});
    const Graph graph = random_graph(seed, 2 + seed % 2);
    rig.slow_queue = seed % 3;
    rig.render(graph, 3);
    const auto queue_of = [&](size_t index) { return graph.queue_of(graph.nodes[index].steps.front().pass); };
    for (size_t one = 0; one < rig.set.size(); ++one)
      for (size_t other = 0; other < one; ++other)
        if (rig.share(one, other) && queue_of(one) != queue_of(other)) ++shared_across_queues;
  }
  EXPECT_GT(shared_across_queues, 0);
}

TEST_P(TransientQueues, ABlockDoesNotMoveToAQueueThatHasNotWaitedForIt) {
  GraphRig rig(GetParam());
  Graph graph = chain_of(3);
  for (const uint32_t queue : {0U, 1U, 2U, 0U}) {
    graph.queues.assign(graph.pass_count(), queue);
    rig.render(graph, 2);
    rig.slow_queue = queue;
  }
  rig.rest();
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
}

}  // namespace
}  // namespace pave::test
