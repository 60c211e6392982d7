// Declaring a transient set again, the same or changed, and letting it go.

#include "library/devices.h"
#include "library/graph_rig.h"

namespace pave::test {
namespace {

using TransientChanges = AliasTest;
PAVE_RUN_ON(TransientChanges, alias_settings());

TEST_P(TransientChanges, TheSameDeclarationOnlyCompares) {
  GraphRig rig(GetParam(), {.effort = {.steps = 0}});
  const uint32_t queues = GetParam().has_async_queues ? 3 : 1;
  EXPECT_TRUE(rig.declare(random_graph(1, queues)).value());
  const std::vector<uint64_t> handles = rig.handles();

  std::vector<std::string> driver_calls;
  rig.gpu.set_hook([&](std::string_view name) { driver_calls.emplace_back(name); });
  const uint64_t host_calls = rig.host.calls();
  EXPECT_FALSE(rig.declare(random_graph(1, queues)).value());
  rig.gpu.set_hook({});
  EXPECT_THAT(driver_calls, testing::IsEmpty());
  EXPECT_EQ(rig.host.calls(), host_calls);
  EXPECT_EQ(rig.handles(), handles);
  for (size_t i = 0; i < handles.size(); ++i) EXPECT_FALSE(rig.set.is_new(i));
}

TEST_P(TransientChanges, EveryDifferenceIsNoticed) {
  const GraphNode node{{},
                       {{0, Action::compute_write}, {1, Action::compute_read}, {3, Action::compute_read}}};
  const Graph graph{{node}, {0, 1, 1, 0}, {{1, 0}}};
  const std::function<void(Graph&)> changes[] = {
      [](Graph& g) { ++g.nodes[0].form.side; },
      [](Graph& g) { g.nodes[0].form.role = Role::storage_image; },
      [](Graph& g) { g.nodes[0].steps[0].action = Action::copy_write; },
      [](Graph& g) { g.nodes[0].steps[1].pass = 2; },
      [](Graph& g) { g.nodes[0].steps[2].action = Action::copy_read; },
      [](Graph& g) { g.nodes[0].steps.pop_back(); },
      [](Graph& g) { g.nodes[0].persistent = true; },
      [](Graph& g) { g.nodes[0].name = "named"; },
      [](Graph& g) { g.nodes.push_back(written_in(0)); },
      [](Graph& g) { g.queues[2] = 0; },
      [](Graph& g) { g.waits[0].pass = 2; },
      [](Graph& g) { g.waits[0].in_previous_frame = true; },
      [](Graph& g) { g.sharing = false; },
  };
  GraphRig rig(GetParam());
  for (const auto& change : changes) {
    SCOPED_TRACE("change " + std::to_string(&change - changes));
    EXPECT_TRUE(rig.declare(graph).value());
    Graph changed = graph;
    change(changed);
    EXPECT_TRUE(rig.declare(changed).value());
  }
}

TEST_P(TransientChanges, APersistentResourceKeepsItsContents) {
  GraphRig rig(GetParam());
  Graph graph = chain_of(3);
  graph.nodes.push_back(persistent_in(1, "history", {Role::storage_image}));
  graph.nodes.push_back(persistent_in(2, "exposure"));
  ASSERT_OK(rig.declare(graph));
  for (size_t i = 0; i < rig.set.size(); ++i) {
    EXPECT_TRUE(rig.set.is_new(i));
    for (const size_t kept : {3U, 4U}) EXPECT_EQ(rig.share(i, kept), i == kept);
  }
  rig.render(graph, 3);
  const std::vector<uint64_t> before = rig.handles();

  graph = graph.scaled(1.5);
  std::swap(graph.nodes[0], graph.nodes[3]);
  graph.nodes[4].steps[0].pass = 0;
  EXPECT_TRUE(rig.declare(graph).value());
  EXPECT_EQ(rig.handles()[0], before[3]);
  EXPECT_EQ(rig.handles()[4], before[4]);
  for (size_t i = 0; i < rig.set.size(); ++i) EXPECT_EQ(rig.set.is_new(i), !graph.nodes[i].persistent);
  rig.render(graph, 6);
}

TEST_P(TransientChanges, APersistentResourceIsKnownByItsInfoAndName) {
  GraphRig rig(GetParam());
  Graph graph{{persistent_in(0, "kept"), persistent_in(0, "grown"), persistent_in(0, "old name")}};
  rig.render(graph, 2);
  graph.nodes[1].form.side *= 2;
  graph.nodes[2].name = "new name";
  ASSERT_OK(rig.declare(graph));
  EXPECT_FALSE(rig.set.is_new(0));
  EXPECT_TRUE(rig.set.is_new(1));
  EXPECT_TRUE(rig.set.is_new(2));
  rig.render(graph, 6);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 6_MiB);
}

TEST_P(TransientChanges, ABlockThatFitsIsReusedWhileItsOldResourcesRetire) {
  GraphRig rig(GetParam());
  const Graph graph = chain_of(4, {Role::color});
  rig.render(graph, 2);
  const auto old_image = rig.set.image(0);
  const uint64_t allocations = rig.calls(Call::allocate);

  rig.render(graph.scaled(0.8));
  EXPECT_EQ(rig.calls(Call::allocate), allocations);
  EXPECT_TRUE(rig.gpu.is_alive(old_image));
  EXPECT_LT(rig.set.statistics().live_bytes, 2_MiB);
  EXPECT_EQ(rig.set.statistics().held_bytes, 2_MiB);
  rig.render(graph, 6);
  EXPECT_EQ(rig.calls(Call::allocate), allocations);
  EXPECT_EQ(rig.gpu.live_image_count(), 4u);
}

TEST_P(TransientChanges, ABlockThatDoesNotFitRetiresWithItsFrame) {
  GraphRig rig(GetParam());
  const Graph graph = chain_of(4);
  rig.render(graph, 2);
  rig.render(graph.scaled(2));
  EXPECT_EQ(rig.set.statistics().live_bytes, 8_MiB);
  EXPECT_EQ(rig.set.statistics().held_bytes, 10_MiB);
  EXPECT_EQ(rig.pave.statistics().retiring_bytes, 2_MiB);
  rig.render(graph.scaled(2), 4);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 8_MiB);
  rig.render(graph.scaled(0.5), 5);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 512_KiB) << "a block that is far too large is given back";
}

TEST_P(TransientChanges, MemoryStaysFlatWhileAWindowIsDragged) {
  GraphRig rig(GetParam());
  const Graph graph = chain_of(3, {Role::color, 256});
  const auto drag = [&] {
    for (const double factor : {1.0, 1.2, 1.5, 2.0, 1.8, 1.3, 0.7, 0.9}) rig.render(graph.scaled(factor));
    return std::tuple(rig.gpu.allocated_bytes(), rig.gpu.live_image_count(), rig.host.bytes());
  };
  drag();
  const auto settled = drag();
  for (int round = 0; round < 3; ++round) EXPECT_EQ(drag(), settled);
  EXPECT_LE(rig.pave.statistics().peak_held_bytes, 6_MiB);
}

TEST_P(TransientChanges, AnotherGraphEachFrameKeepsEveryContent) {
  GraphRig rig(GetParam(), {.effort = {.steps = 0}});
  for (uint32_t seed = 1; seed <= 18 && !HasFailure(); ++seed) {
    const Graph graph = random_graph(seed, GetParam().has_async_queues && seed % 6 == 0 ? 2 : 1);
    // One that is declared and never rendered must not hide the uses of the one before.
    if (seed % 3 == 0) ASSERT_OK(rig.declare(graph.scaled(0.9)));
    rig.render(graph);
  }
  rig.rest();
  EXPECT_EQ(rig.gpu.live_buffer_count() + rig.gpu.live_image_count(), rig.set.size());
  EXPECT_EQ(rig.gpu.live_memory_count(), rig.set.statistics().block_count);
}

TEST_P(TransientChanges, AnEmptyOrDroppedSetGivesAllBackByTheFrameModel) {
  GraphRig rig(GetParam(), {.effort = {.steps = 0}});
  for (const bool drops : {false, true}) {
    rig.render(random_graph(3), 2);
    const uint64_t held = rig.gpu.allocated_bytes();
    if (drops)
      rig.set.reset();
    else
      EXPECT_TRUE(rig.declare({}).value());
    EXPECT_EQ(rig.set.size(), 0u);
    EXPECT_TRUE(rig.set.activation(0).empty());
    EXPECT_EQ(rig.gpu.allocated_bytes(), held);
    rig.rest();
    EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
    EXPECT_EQ(rig.gpu.live_buffer_count() + rig.gpu.live_image_count(), 0u);
  }
}

TEST_P(TransientChanges, ASetThatOutlivesItsAllocatorIsEmpty) {
  GraphRig rig(GetParam());
  const Graph graph = chain_of(3, {Role::color});
  rig.render(graph);
  rig.render(graph.scaled(2));
  rig.gpu.idle();
  rig.pave = {};
  EXPECT_THAT(rig.take_reports(), testing::ElementsAre(testing::HasSubstr("has outlived")));
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  EXPECT_EQ(rig.gpu.live_image_count(), 0u);
  EXPECT_TRUE(fails(rig.declare(graph), ErrorCode::shut_down));
  EXPECT_TRUE(fails(rig.set.activate(rig.cmd(), 0), ErrorCode::shut_down));
  EXPECT_TRUE(rig.set.activation(0).empty());
  EXPECT_FALSE(rig.set.image(0));
  EXPECT_EQ(rig.set.statistics().held_bytes, 0u);
}

}  // namespace
}  // namespace pave::test
