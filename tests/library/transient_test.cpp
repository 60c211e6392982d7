// A transient set on one queue: what it shares, and the barriers that make that safe.

#include "library/devices.h"
#include "library/graph_rig.h"

namespace pave::test {
namespace {

constexpr Role sharing_roles[] = {Role::color, Role::depth, Role::storage_image, Role::scratch_buffer};

using Transients = AliasTest;
PAVE_RUN_ON(Transients, alias_settings());

TEST_P(Transients, RandomGraphsKeepEveryContent) {
  AliasStatistics total;
  for (uint64_t seed = 1; seed <= 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE("graph " + std::to_string(seed));
    GraphRig rig(GetParam(), {.effort = {.steps = 100}});
    rig.render(random_graph(seed), 3);
    total.live_bytes += rig.set.statistics().live_bytes;
    total.unshared_bytes += rig.set.statistics().unshared_bytes;
    EXPECT_EQ(rig.set.statistics().held_bytes, rig.gpu.allocated_bytes());
  }
  EXPECT_LT(total.live_bytes, total.unshared_bytes * 9 / 10);
}

TEST_P(Transients, AChainNeedsRoomForTwo) {
  GraphRig rig(GetParam());
  rig.render(chain_of(10, {Role::color}), 3);
  const AliasStatistics statistics = rig.set.statistics();
  EXPECT_EQ(statistics.unshared_bytes, 10_MiB);
  EXPECT_EQ(statistics.live_bytes, 2_MiB);
  EXPECT_EQ(statistics.block_count, 1u);
  EXPECT_EQ(statistics.peak_held_bytes, 2_MiB);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 2_MiB);
  EXPECT_EQ(rig.pave.statistics().live_bytes, 2_MiB);
}

TEST_P(Transients, NothingIsSharedWithSharingOff) {
  GraphRig rig(GetParam());
  Graph graph = random_graph(1);
  rig.render(graph, 2);
  graph.sharing = false;
  rig.render(graph, 3);
  EXPECT_GE(rig.set.statistics().live_bytes, rig.set.statistics().unshared_bytes);
  for (size_t one = 0; one < rig.set.size(); ++one) {
    for (size_t other = 0; other < one; ++other)
      EXPECT_FALSE(rig.share(one, other)) << one << " and " << other;
    const GraphNode& node = graph.nodes[one];
    if (!node.persistent) EXPECT_FALSE(rig.set.activation(node.steps.front().pass).empty());
  }
}

TEST_P(Transients, OnlyAPassThatBeginsSomethingRecordsABarrier) {
  GraphRig rig(GetParam());
  ASSERT_OK(rig.declare({{written_and_read_in(1, 2), persistent_in(3, "kept")}}));
  for (const uint32_t pass : {0U, 2U, 3U, UINT32_MAX}) {
    EXPECT_TRUE(rig.set.activation(pass).empty());
    EXPECT_OK(rig.set.activate(rig.cmd(), pass));
  }
  EXPECT_EQ(rig.calls(Call::barrier), 0u);
  EXPECT_OK(rig.set.activate(rig.cmd(), 1));
  EXPECT_EQ(rig.calls(Call::barrier), 1u);
}

TEST_P(Transients, TheDeviceNoticesAMissingActivation) {
  AliasSetting setting = GetParam();
  setting.setup.options.collect_breaches = true;
  for (const Role role : sharing_roles) {
    GraphRig rig(setting);
    const Graph graph{{written_in(0, {role}), written_in(1, {role}), written_in(2, {role})}};
    rig.render(graph, 2);
    rig.gpu.idle();
    EXPECT_EQ(rig.gpu.breaches().size(), 0u);
    rig.pass_without_activation = 1;
    rig.render(graph);
    rig.gpu.idle();
    EXPECT_GT(rig.gpu.breaches().size(), 0u) << "role " << static_cast<int>(role);
  }
}

// The first write is left unread, so that nothing but the activations can order it.
TEST_P(Transients, OneLargeResourceHandsOverToSeveralInTurn) {
  for (const Role role : {Role::color, Role::scratch_buffer}) {
    GraphRig rig(GetParam());
    rig.render({{written_in(0, {role, 512}),
                 {{role, 256}, {{1, Action::copy_write}, {3, Action::copy_read}}},
                 {{role, 256}, {{2, Action::compute_write}, {3, Action::pixel_read}}},
                 {{role, 256}, {{2, Action::copy_write}, {3, Action::compute_read}}}}},
               3);
    for (const size_t heir : {1U, 2U, 3U}) EXPECT_TRUE(rig.share(0, heir));
  }
}

TEST_P(Transients, ALargeSetIsSplit) {
  GraphRig rig(GetParam(), {.max_block_size = 2_MiB});
  Graph graph;
  for (uint32_t i = 0; i < 10; ++i) graph.nodes.push_back(written_and_read_in(i / 5 * 2, i / 5 * 2 + 1));
  rig.render(graph, 3);
  EXPECT_EQ(rig.set.statistics().block_count, 3u);
  EXPECT_EQ(rig.gpu.live_memory_count(), 3u);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 5_MiB);
  for (size_t i = 0; i < rig.set.size(); ++i) EXPECT_LE(rig.set.place(i).range.end(), 2_MiB);
}

TEST_P(Transients, ASetOfManyBlocksFillsThem) {
  GraphRig rig(GetParam(), {.max_block_size = 2_MiB, .effort = {.steps = 0}});
  Graph graph;
  for (uint32_t i = 0; i < 60; ++i) graph.nodes.push_back(written_and_read_in(i / 30 * 2, i / 30 * 2 + 1));
  rig.render(graph, 2);
  EXPECT_EQ(rig.set.statistics().block_count, 15u);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 30_MiB);
}

TEST_P(Transients, AResourceAboveTheLimitStillGetsABlock) {
  GraphRig rig(GetParam(), {.max_block_size = 256_KiB, .effort = {.steps = 0}});
  Graph graph = random_graph(2);
  graph.nodes.push_back(written_and_read_in(0, 5, {Role::color, 1024}));
  rig.render(graph, 3);
  EXPECT_EQ(rig.set.place(graph.nodes.size() - 1).range, (ByteRange{0, 4_MiB}));
  EXPECT_GT(rig.set.statistics().block_count, 2u);
}

TEST_P(Transients, QueriesGiveNothingForAnotherKindOrPastTheEnd) {
  GraphRig rig(GetParam());
  EXPECT_EQ(rig.set.size(), 0u);
  EXPECT_EQ(rig.gpu.allocated_bytes(), 0u);
  ASSERT_OK(rig.declare({{written_in(0), written_in(0, {Role::color})}}));
  EXPECT_EQ(rig.set.size(), 2u);
  EXPECT_TRUE(rig.set.buffer(0) && rig.set.image(1));
  EXPECT_FALSE(rig.set.image(0) || rig.set.buffer(1) || rig.set.address(1));
  EXPECT_FALSE(rig.set.image(2) || rig.set.buffer(2) || rig.set.address(2) || rig.set.is_new(2));
  EXPECT_EQ(rig.set.place(2).range.size, 0u);
}

TEST(TransientSet, ItsNamesAreInADump) {
  GraphRig rig(alias_settings().front());
  api::Transient resource = transient_of(rig.setting, {}, Action::compute_write, Action::compute_write);
  for (const std::string name : {"bloom", "velocity", "velocity 2"}) {
    resource.name = name.c_str();
    ASSERT_OK(rig.set.declare({&resource, 1}));
    EXPECT_NE(rig.pave.dump().value().find('"' + name + '"'), std::string::npos) << name;
  }
}

TEST(TransientSet, ABufferHasItsAddress) {
  GraphRig rig(alias_settings().front());
  api::Transient resource = transient_of(rig.setting, {}, Action::compute_write, Action::compute_write);
  resource.info = buffer_info(1_KiB, addressed | shader_writes);
  ASSERT_OK(rig.set.declare({&resource, 1}));
  ASSERT_OK(rig.set.activate(rig.cmd(), 0));
  rig.gpu.cmd_write(rig.cmd(), rig.set.address(0) + 16, 16, 7);
  rig.gpu.cmd_expect(rig.cmd(), {rig.set.buffer(0), 16}, 16, 7);
  rig.end_frame();
}

}  // namespace
}  // namespace pave::test
