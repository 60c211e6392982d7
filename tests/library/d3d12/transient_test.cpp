// What is particular to Direct3D 12 in transient sets and aliases.

#include "library/d3d12/descs.h"
#include "library/transient_refusal.h"

namespace pave::test {
namespace {

AliasSetting legacy_on(const fake::Profile& profile = fake::discrete()) {
  return {profile.id, {profile, {.allow_aliasing = true}}};
}

AliasSetting enhanced_on(const fake::Profile& profile = fake::discrete()) {
  return {profile.id, {profile, {.allow_aliasing = true}}, true, true};
}

/// Two targets and a buffer in turn in the same bytes, and a depth buffer beside them.
Graph handovers() {
  return {{{{Role::color}, {{0, Action::render}, {1, Action::pixel_read}}},
           {{Role::scratch_buffer}, {{2, Action::copy_write}}},
           {{Role::color}, {{3, Action::compute_write}}},
           {{Role::depth}, {{1, Action::render}, {3, Action::copy_read}}}}};
}

TEST(D3d12Transients, ALegacyActivationDiscardsATargetBetweenTwoTransitions) {
  GraphRig rig(legacy_on());
  rig.render(handovers(), 2);
  const d3d12::Activation target = rig.set.activation(3);
  ASSERT_EQ(target.before.legacy.size(), 2u);
  EXPECT_EQ(target.before.legacy[0].Type, D3D12_RESOURCE_BARRIER_TYPE_ALIASING);
  EXPECT_EQ(target.before.legacy[0].Aliasing.pResourceAfter, rig.set.image(2));
  EXPECT_EQ(target.before.legacy[1].Transition.StateAfter, D3D12_RESOURCE_STATE_RENDER_TARGET);
  EXPECT_THAT(target.discards, testing::ElementsAre(rig.set.image(2)));
  ASSERT_EQ(target.after.legacy.size(), 1u);
  EXPECT_EQ(target.after.legacy[0].Transition.StateAfter, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
  EXPECT_TRUE(target.before.groups.empty());

  EXPECT_TRUE(rig.set.activation(0).after.legacy.empty()) << "it is discarded in the state that it needs";
  const d3d12::Activation buffer = rig.set.activation(2);
  EXPECT_EQ(buffer.before.legacy.size(), 1u);
  EXPECT_TRUE(buffer.discards.empty() && buffer.after.legacy.empty());
}

TEST(D3d12Transients, AnEnhancedActivationNamesOnlyThePreviousOccupants) {
  GraphRig rig(enhanced_on());
  rig.render(handovers(), 2);
  const d3d12::Activation wrap = rig.set.activation(0);
  EXPECT_TRUE(wrap.before.legacy.empty() && wrap.discards.empty() && wrap.after.legacy.empty());
  ASSERT_EQ(wrap.before.groups.size(), 1u) << "the frame before needs no ending";
  ASSERT_EQ(wrap.before.groups[0].NumBarriers, 1u);
  EXPECT_EQ(wrap.before.groups[0].pTextureBarriers->Flags, D3D12_TEXTURE_BARRIER_FLAG_DISCARD);

  const std::span groups = rig.set.activation(2).before.groups;
  ASSERT_EQ(groups.size(), 2u);
  const D3D12_TEXTURE_BARRIER& end = *groups[0].pTextureBarriers;
  EXPECT_EQ(end.pResource, rig.set.image(0));
  EXPECT_EQ(end.SyncBefore, D3D12_BARRIER_SYNC_PIXEL_SHADING);
  EXPECT_EQ(end.AccessAfter, D3D12_BARRIER_ACCESS_NO_ACCESS);
  const D3D12_BUFFER_BARRIER& start = *groups[1].pBufferBarriers;
  EXPECT_EQ(start.pResource, rig.set.buffer(1));
  EXPECT_EQ(start.SyncBefore, D3D12_BARRIER_SYNC_PIXEL_SHADING);
  EXPECT_EQ(start.SyncAfter, D3D12_BARRIER_SYNC_COPY);
}

TEST(D3d12Transients, ATargetThatFollowsWritesIsDiscardedByACommand) {
  GraphRig rig(enhanced_on());
  rig.render(handovers(), 2);
  const d3d12::Activation target = rig.set.activation(3);
  EXPECT_EQ(target.before.groups.back().pTextureBarriers->Flags, D3D12_TEXTURE_BARRIER_FLAG_NONE);
  EXPECT_THAT(target.discards, testing::ElementsAre(rig.set.image(2)));
  ASSERT_EQ(target.after.groups.size(), 1u);
  EXPECT_EQ(target.after.groups[0].pTextureBarriers->LayoutBefore, D3D12_BARRIER_LAYOUT_RENDER_TARGET);
}

TEST(D3d12Transients, AnActivationRefusesAListThatCannotTakeIt) {
  GraphRig rig(legacy_on());
  constexpr auto computed = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;
  const d3d12::Transient resources[] = {
      {with_format(texture_info(64, 64), DXGI_FORMAT_R32_FLOAT, shader_writes),
       {0, 2},
       {computed},
       {D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE}},
      {with_format(attachment_info(64, 64), DXGI_FORMAT_R32_FLOAT, shader_writes),
       {1, 1},
       {computed},
       {computed}}};
  const uint32_t queues[] = {1, 2, 0};
  ASSERT_OK(rig.set.declare(resources, {queues}));
  EXPECT_TRUE(is_rejected(rig.set.activate(rig.gpu.begin(D3D12_COMMAND_LIST_TYPE_COMPUTE), 0),
                          ErrorCode::invalid_argument, "a compute list cannot"));
  EXPECT_TRUE(is_rejected(rig.set.activate(rig.gpu.begin(D3D12_COMMAND_LIST_TYPE_DIRECT), 1),
                          ErrorCode::invalid_argument, "on a compute list"));
  EXPECT_EQ(rig.calls(Call::barrier), 0u);
}

TEST(D3d12Transients, ABlockThatHasSpilledIsLeftOnceThereIsRoom) {
  GraphRig rig(legacy_on());
  const auto heap_after = [&](uint64_t budget, uint64_t size) {
    rig.gpu.set_budget(0, budget);
    EXPECT_EQ(rig.pave.budgets().heaps[0].budget, budget);
    const d3d12::Transient resources[] = {{buffer_info(size)}};
    EXPECT_OK(rig.set.declare(resources));
    return rig.gpu.memory_info(rig.set.buffer(0)).value().heap;
  };
  EXPECT_EQ(heap_after(1_MiB, 8_MiB), 1u);
  EXPECT_EQ(heap_after(1_MiB, 7_MiB), 1u);
  EXPECT_EQ(rig.calls(Call::allocate), 1u);
  EXPECT_EQ(heap_after(1_GiB, 6_MiB), 0u);
}

TEST(D3d12Transients, HeapTier1KeepsTheThreeKindsApart) {
  const Graph graph{{written_in(0), written_in(1, {Role::color}), written_in(2, {Role::depth}),
                     written_in(3, {Role::storage_image})}};
  for (const fake::Profile& profile : {fake::discrete(), fake::old_discrete()}) {
    GraphRig rig(legacy_on(profile));
    rig.render(graph, 2);
    EXPECT_TRUE(rig.share(1, 2));
    EXPECT_EQ(rig.gpu.live_memory_count(), profile.heap_tier == D3D12_RESOURCE_HEAP_TIER_1 ? 3u : 1u);
  }
}

TEST(D3d12Transients, AMultisampledTargetCanMoveIntoAReusedBlock) {
  for (const fake::Profile& profile : {fake::discrete(), fake::old_discrete()}) {
    GraphRig rig(legacy_on(profile));
    const Graph graph{{written_in(0, {Role::attachment, 1024}), written_in(1, {Role::attachment, 100})}};
    rig.render(graph);
    Declaration declaration(rig.setting, graph);
    declaration.resources[0].info = multisampled_info(512, 512);
    ASSERT_OK(rig.set.declare(declaration.resources));
    for (int frame = 0; frame < 2; ++frame) rig.play(graph);
    EXPECT_TRUE(rig.share(0, 1));
  }
}

TEST(D3d12Transients, ResourcesGetTheirNamesAndClearValues) {
  GraphRig rig(legacy_on());
  Graph graph{{written_in(0, {Role::color}), persistent_in(0, "history", {Role::color})}};
  graph.nodes[0].name = "albedo";
  Declaration declaration(rig.setting, graph);
  for (const float red : {0.0F, 1.0F}) {
    for (d3d12::Transient& resource : declaration.resources)
      resource.clear_value = D3D12_CLEAR_VALUE{DXGI_FORMAT_R8G8B8A8_UNORM, {{red, 0, 0, 1}}};
    EXPECT_TRUE(rig.set.declare(declaration.resources).value());
    for (const size_t index : {0U, 1U}) {
      const fake::ResourceInfo info = rig.gpu.resource_info(rig.set.image(index)).value();
      EXPECT_EQ(info.name, graph.nodes[index].name);
      EXPECT_EQ(info.clear_value.value().Color[0], red);
      EXPECT_EQ(info.kind, index == 0 ? fake::ResourceInfo::placed : fake::ResourceInfo::committed);
    }
  }
}

TEST(D3d12Transients, TheKindOfBarrierCanChangeWithTheDeclaration) {
  GraphRig rig(enhanced_on());
  const Graph graph = handovers();
  rig.render(graph);
  ASSERT_OK(rig.set.declare(Declaration(legacy_on(), graph).resources));
  EXPECT_TRUE(rig.set.activation(0).before.groups.empty());
  EXPECT_FALSE(rig.set.activation(0).before.legacy.empty());
  rig.render(graph, 2);
}

TEST(D3d12Transients, RefusesBarriersThatItCannotRecord) {
  const auto refuses = [](const AliasSetting& setting, const std::function<void(d3d12::Transient&)>& spoil,
                          const std::string& cause) {
    const auto add_spoilt = [&](Declaration& bad) {
      bad.resources.push_back(bad.resources[1]);
      spoil(bad.resources[2]);
    };
    return is_refused(setting, add_spoilt, ErrorCode::invalid_argument, {"resource 2", cause});
  };
  static constexpr auto layout = D3D12_BARRIER_LAYOUT_RENDER_TARGET;
  static constexpr auto state = D3D12_RESOURCE_STATE_RENDER_TARGET;
  EXPECT_TRUE(refuses(legacy_on(), [](auto& bad) { bad.first_use.state = layout; }, "only states"));
  EXPECT_TRUE(refuses(legacy_on(), [](auto& bad) { bad.last_use.state = layout; }, "only states"));
  EXPECT_TRUE(refuses(enhanced_on(), [](auto& bad) { bad.first_use.state = state; }, "only layouts"));
  EXPECT_TRUE(refuses(
      enhanced_on(), [](auto& bad) { bad.first_use.state = D3D12_BARRIER_LAYOUT_UNDEFINED; }, "layout"));
  EXPECT_TRUE(
      refuses(enhanced_on(), [](auto& bad) { bad.first_use.sync = D3D12_BARRIER_SYNC_NONE; }, "sync"));
  EXPECT_TRUE(refuses(
      enhanced_on(), [](auto& bad) { bad.last_use.access = D3D12_BARRIER_ACCESS_NO_ACCESS; }, "access"));
  EXPECT_TRUE(is_refused(legacy_on(fake::old_discrete()),
                         [](Declaration& bad) { bad.resources[1].first_use.state = layout; },
                         ErrorCode::unsupported, {"enhanced barriers"}));
}

TEST(D3d12Aliases, HeapTier1HoldsOnlyOneKind) {
  const d3d12::Alias mixed[] = {alias_of({}), alias_of({Role::color})};
  Rig old(legacy_on(fake::old_discrete()).setup);
  EXPECT_TRUE(fails(old.pave.create_aliases(mixed), ErrorCode::unsupported, {"resource 1"}));
  Rig rig(legacy_on().setup);
  const d3d12::Aliases aliases = rig.pave.create_aliases(mixed).value();
  const fake::ResourceInfo image = rig.gpu.resource_info(aliases.image(1)).value();
  EXPECT_EQ(image.heap, rig.gpu.resource_info(aliases.buffer(0)).value().heap);
  EXPECT_EQ(image.initial, fake::State(D3D12_RESOURCE_STATE_UNORDERED_ACCESS));
}

TEST(D3d12Aliases, ASmallBufferTakesAllOfItsAlignment) {
  Rig rig(legacy_on(fake::uma()).setup);
  EXPECT_EQ(rig.pave.needs_of(alias_of({Role::scratch_buffer, 4})).value().size, 64_KiB);
  const d3d12::Alias both[] = {alias_of({Role::scratch_buffer, 4}),
                               alias_of({Role::storage_image, 16}, 8_KiB)};
  const d3d12::Aliases aliases = rig.pave.create_aliases(both).value();
  EXPECT_GE(aliases.place(0).range.end(), aliases.place(1).range.end()) << "so the two are seen to overlap";
}

}  // namespace
}  // namespace pave::test
