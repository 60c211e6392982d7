// What is particular to Vulkan in transient sets and aliases.

#include "library/transient_refusal.h"

namespace pave::test {
namespace {

AliasSetting aliasing_on(const fake::Profile& profile) {
  return {profile.id, {profile, {.allow_aliasing = true}}, profile.queue_families.size() > 1};
}

/// Buffers can be only in the device's own memory, and images only in the small heap that the host can map.
fake::Profile with_separate_types() {
  fake::Profile profile = fake::discrete();
  profile.buffer_type_bits = 1 << 0;
  profile.image_type_bits = 1 << 3;
  return profile;
}

TEST(VulkanTransients, AnActivationNamesOnlyThePreviousOccupants) {
  GraphRig rig(aliasing_on(fake::discrete()));
  ASSERT_OK(rig.declare({{{{Role::color}, {{0, Action::render}, {1, Action::pixel_read}}},
                          {{Role::scratch_buffer}, {{2, Action::copy_write}}},
                          {{Role::color}, {{3, Action::compute_write}}},
                          {{Role::depth}, {{1, Action::render}, {3, Action::copy_read}}}}}));

  const vk::Activation wrap = rig.set.activation(0);
  EXPECT_EQ(wrap.source_stages, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  EXPECT_EQ(wrap.destination_stages, VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT);
  EXPECT_EQ(wrap.memory.srcAccessMask, VK_ACCESS_SHADER_WRITE_BIT);
  ASSERT_EQ(wrap.images.size(), 1u);
  EXPECT_EQ(wrap.images[0].image, rig.set.image(0));
  EXPECT_EQ(wrap.images[0].oldLayout, VK_IMAGE_LAYOUT_UNDEFINED);
  EXPECT_EQ(wrap.images[0].newLayout, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL);

  const vk::Activation buffer = rig.set.activation(2);
  EXPECT_EQ(buffer.source_stages, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT);
  EXPECT_EQ(buffer.destination_stages, VK_PIPELINE_STAGE_TRANSFER_BIT);
  EXPECT_EQ(buffer.memory.dstAccessMask, VK_ACCESS_TRANSFER_WRITE_BIT);
  EXPECT_TRUE(buffer.images.empty());

  const vk::Activation alone = rig.set.activation(1);
  EXPECT_EQ(alone.source_stages, VK_PIPELINE_STAGE_TRANSFER_BIT) << "it follows itself of the frame before";
  ASSERT_EQ(alone.images.size(), 1u);
  EXPECT_EQ(alone.images[0].subresourceRange.aspectMask, VK_IMAGE_ASPECT_DEPTH_BIT);
}

TEST(VulkanTransients, AnImageWaitsForTheBuffersOnItsPageOfTheGranularity) {
  GraphRig rig(aliasing_on(fake::phone()));
  const Form small{Role::scratch_buffer, 16};
  rig.render({{{small, {{0, Action::compute_write}}},
               {small, {{0, Action::copy_write}}},
               written_in(1, {Role::color, 16})}},
             2);
  EXPECT_EQ(rig.set.statistics().live_bytes, 4_KiB);
  EXPECT_EQ(rig.set.activation(1).source_stages,
            VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT);
}

TEST(VulkanTransients, TheDefaultUsesAreRightForAny) {
  GraphRig rig(aliasing_on(fake::discrete()), {.effort = {.steps = 0}});
  const Graph graph = random_graph(5, 3);
  Declaration declaration(rig.setting, graph);
  for (vk::Transient& resource : declaration.resources) resource.first_use = resource.last_use = {};
  ASSERT_OK(rig.set.declare(declaration.resources, declaration.options));
  for (int frame = 0; frame < 3; ++frame) rig.play(graph);
  EXPECT_EQ(rig.set.activation(graph.nodes[0].steps[0].pass).source_stages,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
}

TEST(VulkanTransients, TheDeviceNoticesAMissingWrap) {
  AliasSetting setting = aliasing_on(fake::discrete());
  setting.setup.options.collect_breaches = true;
  GraphRig rig(setting);
  rig.pass_without_activation = 0;
  for (const size_t breaches : {0U, 1U}) {
    rig.render({{written_in(0), written_in(1)}});
    rig.gpu.step(SIZE_MAX);
    EXPECT_EQ(rig.gpu.breaches().size(), breaches);
  }
}

TEST(VulkanTransients, LazilyAllocatedAttachmentsGetMemoryOfTheirOwn) {
  const Graph graph{{written_in(0, {Role::attachment}), written_in(1, {Role::color})}};
  GraphRig phone(aliasing_on(fake::phone()));
  phone.render(graph, 2);
  EXPECT_FALSE(phone.share(0, 1));
  GraphRig card(aliasing_on(fake::discrete()));
  card.render(graph, 2);
  EXPECT_TRUE(card.share(0, 1));
}

TEST(VulkanTransients, OnlyARequirementMakesMemoryDedicated) {
  for (const bool is_required : {false, true}) {
    fake::Profile profile = fake::discrete();
    (is_required ? profile.requires_dedicated : profile.prefers_dedicated) = true;
    GraphRig rig(aliasing_on(profile));
    const Graph graph{{written_in(0), written_in(1, {Role::color}), written_in(2, {Role::depth})}};
    rig.render(graph, 2);
    rig.render(graph.scaled(0.9), 5);
    EXPECT_EQ(rig.gpu.live_memory_count(), is_required ? 3u : 1u);

    const vk::Alias alias = alias_of({});
    const Result<vk::Aliases> by_hand = rig.pave.create_aliases({&alias, 1});
    EXPECT_TRUE(is_required ? fails(by_hand, ErrorCode::unsupported, {"memory of its own"})
                            : succeeds(by_hand));
  }
}

TEST(VulkanTransients, ResourcesWithNoTypeInCommonGetSeparateBlocks) {
  GraphRig rig(aliasing_on(with_separate_types()));
  rig.render({{written_in(0), written_in(1, {Role::color}), written_in(2), written_in(3, {Role::color})}}, 2);
  EXPECT_EQ(rig.gpu.allocated_bytes(0), 1_MiB);
  EXPECT_EQ(rig.gpu.allocated_bytes(2), 1_MiB);
}

TEST(VulkanTransients, NoBlockPassesTheDevicesLimit) {
  fake::Profile profile = fake::discrete();
  profile.max_memory_allocation_size = 1_MiB;
  GraphRig rig(aliasing_on(profile));
  rig.render(chain_of(4), 2);
  EXPECT_EQ(rig.gpu.live_memory_count(), 2u);
}

TEST(VulkanTransients, AFormatListIsComparedByItsContents) {
  GraphRig rig(aliasing_on(fake::discrete()));
  const auto declare_with = [&](VkFormat view) {
    const std::vector<VkFormat> formats = {VK_FORMAT_R8G8B8A8_UNORM, view};
    const VkImageFormatListCreateInfo list{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, nullptr, 2,
                                           formats.data()};
    vk::Transient resource = transient_of(rig.setting, {Role::color}, Action::render, Action::render);
    std::get<ImageInfo>(resource.info).flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    std::get<ImageInfo>(resource.info).pNext = &list;
    return rig.set.declare({&resource, 1}).value();
  };
  EXPECT_TRUE(declare_with(VK_FORMAT_R8G8B8A8_SRGB));
  EXPECT_FALSE(declare_with(VK_FORMAT_R8G8B8A8_SRGB));
  EXPECT_TRUE(declare_with(VK_FORMAT_R32_UINT));
}

TEST(VulkanTransients, RefusesWhatItCannotActivateOrCompare) {
  const auto refuses = [](const std::function<void(vk::Transient&)>& spoil, ErrorCode code,
                          const std::string& cause) {
    return is_refused(aliasing_on(fake::discrete()), [&](Declaration& bad) { spoil(bad.resources[1]); }, code,
                      {"resource 1", cause});
  };
  constexpr auto invalid = ErrorCode::invalid_argument;
  const VkExternalMemoryImageCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO};
  EXPECT_TRUE(refuses([](auto& bad) { bad.layout = VK_IMAGE_LAYOUT_UNDEFINED; }, invalid, "layout"));
  EXPECT_TRUE(refuses([](auto& bad) { bad.layout = VK_IMAGE_LAYOUT_PREINITIALIZED; }, invalid, "layout"));
  EXPECT_TRUE(refuses([](auto& bad) { bad.first_use.stages = 0; }, invalid, "stages"));
  EXPECT_TRUE(refuses([](auto& bad) { bad.last_use.stages = 0; }, invalid, "stages"));
  EXPECT_TRUE(refuses([&](auto& bad) { std::get<ImageInfo>(bad.info).pNext = &external; },
                      ErrorCode::unsupported, "pNext"));
  EXPECT_TRUE(refuses([](auto& bad) { std::get<ImageInfo>(bad.info).flags = VK_IMAGE_CREATE_PROTECTED_BIT; },
                      ErrorCode::unsupported, "protected"));
  EXPECT_TRUE(
      refuses([](auto& bad) { std::get<ImageInfo>(bad.info).flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT; },
              invalid, "sparse"));
  const auto depth_alone = [](vk::Transient& bad) {
    std::get<ImageInfo>(bad.info).format = VK_FORMAT_D32_SFLOAT_S8_UINT;
    bad.layout = VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_OPTIMAL;
  };
  EXPECT_TRUE(refuses(depth_alone, invalid, "a layout for both"));
}

TEST(VulkanAliases, TheBlockHasATypeThatSuitsThemAll) {
  const vk::Alias both[] = {alias_of({}), alias_of({Role::color})};
  fake::Profile profile = with_separate_types();
  Rig apart(aliasing_on(profile).setup);
  EXPECT_TRUE(fails(apart.pave.create_aliases(both), ErrorCode::unsupported, {"resource 1"}));

  profile.buffer_type_bits |= profile.image_type_bits;
  Rig together(aliasing_on(profile).setup);
  EXPECT_EQ(together.gpu.memory_type(together.pave.create_aliases(both).value().buffer(0), 0), 3u);
}

TEST(VulkanAliases, ABufferAndAnImageShareBytesOrKeepToTheirOwnPages) {
  Rig rig(aliasing_on(fake::phone()).setup);
  const auto at = [&](Role role, uint64_t offset, Role other, uint64_t other_offset) {
    const vk::Alias both[] = {alias_of({role, 16}, offset), alias_of({other, 16}, other_offset)};
    return rig.pave.create_aliases(both);
  };
  constexpr Role buffer = Role::scratch_buffer;
  EXPECT_TRUE(fails(at(buffer, 0, Role::color, 1024), ErrorCode::invalid_argument, {"granularity"}));
  EXPECT_TRUE(fails(at(buffer, 3072, Role::color, 0), ErrorCode::invalid_argument, {"granularity"}));
  EXPECT_OK(at(buffer, 0, Role::color, 512));
  EXPECT_OK(at(buffer, 3072, Role::color, 4096));
  EXPECT_OK(at(buffer, 0, buffer, 1024));
  EXPECT_OK(at(Role::color, 0, Role::color, 1024));

  const AliasNeeds image = rig.pave.needs_of(alias_of({Role::color, 16})).value();
  EXPECT_OK(at(Role::color, image.alignment, buffer, image.alignment + image.size));
}

}  // namespace
}  // namespace pave::test
