#include "fake/tests/rig.h"

namespace pave::fake {
namespace {

/// One side of a barrier, or what a pass does.
struct Work {
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
  VkAccessFlags access = 0;
};

constexpr Work rendering{VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT};
constexpr Work sampling{VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT};
constexpr Work storing{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT};
constexpr Work loading{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT};

/// Two buffers and two images, all in the same 1024 bytes, which are one page of the granularity.
class FakeAliases : public Rig {
 protected:
  FakeAliases() { reset(); }

  void reset() {
    restart(discrete(), {.allow_aliasing = true});
    memory = allocate(page);
    for (VkBuffer& each : buffers) each = attach(create(1024), memory);
    for (VkImage& each : images) each = attach_image(create_image(image_info()), memory);
    cmd = gpu->begin();
  }

  void use(VkBuffer buffer, Work side, uint64_t tag = 1) {
    gpu->cmd_use(cmd, {.buffer = buffer, .stages = side.stages, .access = side.access, .tag = tag});
  }

  void use(VkImage image, Work side, uint64_t tag = 1) {
    gpu->cmd_use(cmd, {VK_NULL_HANDLE, image, VK_IMAGE_LAYOUT_GENERAL, side.stages, side.access, tag});
  }

  void order(Work from, Work to) { barrier(cmd, from.stages, from.access, to.stages, to.access); }

  /// A transition from the undefined layout, with the old access in a global barrier or in the image's.
  void start(VkImage image, Work from, Work to, bool is_global = true) {
    const VkMemoryBarrier global{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, from.access};
    const VkImageMemoryBarrier own{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   .srcAccessMask = from.access,
                                   .dstAccessMask = to.access,
                                   .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                   .image = image,
                                   .subresourceRange = {color, 0, 1, 0, 1}};
    VK(vkCmdPipelineBarrier)(cmd, from.stages, to.stages, 0, is_global ? 1 : 0, &global, 0, nullptr, 1, &own);
  }

  void submit(VkQueue queue, Wait wait = {}, Wait signal = {}) {
    gpu->submit(queue, std::exchange(cmd, gpu->begin()), {wait}, {signal});
  }

  /// Executes `cmd`, lists the rules broken, and starts afresh.
  std::string run(VkQueue queue = VK_NULL_HANDLE) {
    submit(queue ? queue : graphics);
    std::string rules = broken();
    reset();
    return rules;
  }

  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkBuffer buffers[2] = {};
  VkImage images[2] = {};
  VkCommandBuffer cmd = VK_NULL_HANDLE;
};

TEST_F(FakeAliases, ABarrierCoversTheOldStagesAndWritesAndTheNewOnes) {
  const auto with = [&](Work from, Work to) {
    use(buffers[0], storing);
    order(from, to);
    use(buffers[1], storing);
    return run();
  };
  EXPECT_EQ(with(storing, storing), "");
  EXPECT_EQ(with({}, storing), "A6");
  EXPECT_EQ(with(rendering, storing), "A6");
  EXPECT_EQ(with(loading, storing), "A6");
  EXPECT_EQ(with(storing, loading), "A6");
  EXPECT_EQ(with(storing, rendering), "A6");
}

TEST_F(FakeAliases, ASubmissionIsNoBarrier) {
  gpu->cmd_write(cmd, {buffers[0], 0}, 16, 1);
  submit(graphics);
  gpu->cmd_write(cmd, {buffers[1], 0}, 16, 2);
  EXPECT_EQ(run(), "A6");
}

TEST_F(FakeAliases, ATransitionWaitsForTheOldReaders) {
  const auto after = [&](VkPipelineStageFlags stages) {
    use(buffers[0], storing);
    order(storing, sampling);
    use(buffers[0], sampling);
    start(images[0], {stages}, rendering);
    use(images[0], rendering);
    return run();
  };
  EXPECT_EQ(after(sampling.stages), "");
  EXPECT_EQ(after(rendering.stages), "") << "a later stage of the pipeline stands for the earlier ones";
  EXPECT_EQ(after(VK_PIPELINE_STAGE_VERTEX_SHADER_BIT), "A6");
  EXPECT_EQ(after(storing.stages), "A6");
}

TEST_F(FakeAliases, AnImageBarrierDoesNotFlushAnAlias) {
  for (const bool is_global : {true, false}) {
    start(images[0], {}, rendering);
    use(images[0], rendering);
    start(images[1], rendering, storing, is_global);
    use(images[1], storing);
    EXPECT_EQ(run(), is_global ? "" : "A6");
  }
}

TEST_F(FakeAliases, APassWaitsForTheBarriersOfItsOwnResource) {
  start(images[0], {}, rendering);
  use(images[0], storing);
  EXPECT_EQ(run(), "barrier");
  use(buffers[0], storing);
  use(buffers[0], loading);
  EXPECT_EQ(run(), "barrier");
  use(images[0], rendering);
  EXPECT_EQ(run(), "layout");
}

TEST_F(FakeAliases, AnOverwrittenImageStartsFromTheUndefinedLayout) {
  start(images[0], {}, storing);
  use(images[0], storing);
  order(storing, storing);
  use(buffers[0], storing);
  order(storing, storing);
  use(images[0], storing);
  EXPECT_EQ(run(), "A7");
}

TEST_F(FakeAliases, OnlyBuffersPassContentsOn) {
  use(buffers[0], storing);
  order(storing, loading);
  use(buffers[1], loading);
  EXPECT_EQ(run(), "");

  start(images[0], {}, storing);
  use(images[0], storing);
  order(storing, loading);
  use(buffers[0], loading);
  EXPECT_EQ(run(), "A8");

  use(buffers[0], storing);
  start(images[0], storing, loading);
  use(images[0], loading);
  EXPECT_EQ(run(), "O12");
}

TEST_F(FakeAliases, AnImageThatWasDestroyedFirstIsNoAlias) {
  for (const bool is_destroyed_first : {true, false}) {
    start(images[0], {}, storing);
    use(images[0], storing);
    submit(graphics, {}, {frames, 1});
    gpu->wait(frames, 1);
    if (is_destroyed_first) destroy_image(images[0]);
    use(attach(create(1024), memory), loading);
    EXPECT_EQ(run().find("A8") == std::string::npos, is_destroyed_first);
  }
}

TEST_F(FakeAliases, AnotherQueueNeedsASemaphore) {
  for (const bool waits : {true, false}) {
    use(buffers[0], storing);
    submit(graphics, {}, {frames, 1});
    gpu->step();
    gpu->cmd_barrier(cmd);
    use(buffers[1], storing);
    submit(gpu->queue(1), {frames, waits ? 1U : 0U});
    EXPECT_EQ(run(), waits ? "" : "A10");
  }
}

TEST_F(FakeAliases, StagesSuitTheQueueAndTheAccess) {
  order(storing, loading);
  EXPECT_EQ(run(gpu->queue(1)), "");
  order(sampling, storing);
  EXPECT_EQ(run(gpu->queue(1)), "usage");
  use(buffers[0], storing);
  EXPECT_EQ(run(gpu->queue(2)), "usage");
  order({storing.stages, rendering.access}, storing);
  EXPECT_EQ(run(), "barrier");
}

TEST_F(FakeAliases, SharingAPageOfTheGranularityIsAliasing) {
  const auto with_image_at = [&](uint64_t offset, Work from) {
    VkBuffer small = attach(create(256), memory);
    use(small, storing);
    start(attach_image(create_image(image_info()), memory, offset), from, storing);
    gpu->cmd_barrier(cmd);
    use(small, loading);
    return run();
  };
  EXPECT_EQ(with_image_at(1024, {}), "");
  EXPECT_EQ(with_image_at(512, {}), "A6 A8");
  EXPECT_EQ(with_image_at(512, storing), "A8");
}

}  // namespace
}  // namespace pave::fake
