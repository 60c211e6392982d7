#pragma once

#include "gpu/frame_loop.h"
#include "gpu/kernel.h"
#include "scene/scene.h"

namespace pave::tool {

/// Writes and checks instances with a compute shader.
class VulkanRenderer final : public Renderer<vk::Api> {
 public:
  explicit VulkanRenderer(const Device& device);

  VkCommandBuffer begin_frame() override { return commands_ = loop_.begin(); }
  [[nodiscard]] vk::Point point() const override { return loop_.point(); }
  void write(std::span<const Item> instances) override { dispatch(instances, false); }
  void check(std::span<const Item> instances) override;
  void submit(const vk::Point& ready) override;
  void wait(const vk::Point& point) override { loop_.wait(point); }
  uint64_t count_right() override;

 private:
  void dispatch(std::span<const Item> instances, bool checks);

  // The job lists have an allocator of their own, to stay out of the scene's figures.
  vk::Allocator allocator_;
  vk::Arena jobs_;
  vk::Arena results_;
  vk::Slice tally_;
  Kernel kernel_;
  FrameLoop loop_;  // last, so that it idles the GPU before the rest goes
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
};

/// The arena of the scene. With no backing named, Pave picks one.
vk::ArenaDesc scene_arena(const SceneOptions& options, std::optional<Backing> backing = {});

SceneResult play_scene(const Device& device, const Script& script, const vk::ArenaDesc& arena_desc,
                       const Progress& progress = {});

}  // namespace pave::tool
