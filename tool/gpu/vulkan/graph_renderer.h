#pragma once

#include "gpu/graph.h"
#include "gpu/vulkan/owned.h"

namespace pave::tool::vulkan {

/// Records the passes of a graph, which must outlive it, on the resources of a transient set. It has the
/// pipelines, the views and the ordinary barriers, and knows nothing of aliasing.
class GraphRenderer {
 public:
  /// The kinds that the device has.
  static std::vector<graph::Barriers> barrier_kinds(const Device& /*device*/) {
    return {graph::Barriers::pipeline};
  }

  GraphRenderer(const Device& device, const graph::Graph& graph, graph::Barriers barriers);

  /// The graph in the API's own terms.
  [[nodiscard]] vk::ResourceInfo info(uint32_t resource, graph::Size window) const;
  [[nodiscard]] static vk::Use use(graph::Role role);
  [[nodiscard]] static VkImageLayout layout(graph::Role role);

  /// Makes views of a set that has the graph's resources in order. The old views last as long as the
  /// renderer, since frames in flight may have them.
  void attach(const vk::TransientSet& set, graph::Size window);
  /// Records a pass's transitions, and then its work.
  void record(VkCommandBuffer commands, uint32_t index, float time, bool has_history) const;
  /// All of an image that a copy pass reads.
  [[nodiscard]] vk::ImageRange copy_source(uint32_t resource) const;

 private:
  struct Program {
    Owned<VkDescriptorSetLayout> set_layout;
    Owned<VkPipelineLayout> layout;
    Owned<VkRenderPass> render_pass;
    Owned<VkPipeline> pipeline;
  };
  struct Bindings {
    VkDescriptorSet set;
    Owned<VkFramebuffer> framebuffer;
  };
  struct Views {
    const vk::TransientSet* set;
    graph::Size window;
    Owned<VkDescriptorPool> pool;
    std::vector<Owned<VkImageView>> of_resources;
    std::vector<Bindings> of_passes;
  };

  [[nodiscard]] Program create_program(const graph::Pass& pass) const;
  [[nodiscard]] Bindings create_bindings(const Views& views, uint32_t index) const;
  void record_transitions(VkCommandBuffer commands, uint32_t pass, bool has_history) const;

  const Device& device_;
  const graph::Graph& graph_;
  Owned<VkSampler> sampler_;
  std::vector<Program> programs_;
  std::vector<Views> views_;
};

}  // namespace pave::tool::vulkan
