#pragma once

#include "gpu/direct3d/descriptors.h"
#include "gpu/graph.h"

namespace pave::tool::direct3d {

/// Records the passes of a graph on the resources of a transient set. `vulkan::GraphRenderer` describes the
/// members. Unlike the rest of this folder, it leaves each image in the state of its last use.
class GraphRenderer {
 public:
  static std::vector<graph::Barriers> barrier_kinds(const Device& device);

  GraphRenderer(const Device& device, const graph::Graph& graph, graph::Barriers barriers);

  [[nodiscard]] D3D12_RESOURCE_DESC info(uint32_t resource, graph::Size window) const;
  [[nodiscard]] d3d12::Use use(graph::Role role) const;
  /// Only a target has one.
  [[nodiscard]] std::optional<D3D12_CLEAR_VALUE> clear_value(uint32_t resource) const;

  void attach(const d3d12::TransientSet& set, graph::Size window);
  void record(ID3D12GraphicsCommandList* commands, uint32_t index, float time, bool has_history) const;
  [[nodiscard]] d3d12::ImageRange copy_source(uint32_t resource) const;

 private:
  struct Program {
    Com<ID3D12RootSignature> signature;
    Com<ID3D12PipelineState> pipeline;
  };
  struct Views {
    const d3d12::TransientSet* set;
    graph::Size window;
    /// One for each resource.
    Descriptors colours, depths;
    /// A row for each pass, as long as the list of resources.
    Descriptors tables;
  };

  [[nodiscard]] ID3D12Resource* native(uint32_t resource) const;
  [[nodiscard]] size_t row_of(uint32_t pass) const { return pass * graph_.resources.size(); }
  void describe_read(uint32_t resource, D3D12_CPU_DESCRIPTOR_HANDLE where) const;
  void describe_write(uint32_t resource, D3D12_CPU_DESCRIPTOR_HANDLE where) const;
  void record_legacy(ID3D12GraphicsCommandList* commands, const graph::Transition& step) const;
  void record_enhanced(ID3D12GraphicsCommandList* commands, const graph::Transition& step) const;
  void bind_targets(ID3D12GraphicsCommandList* commands, const graph::Pass& pass) const;

  const Device& device_;
  const graph::Graph& graph_;
  bool enhanced_;
  std::vector<Program> programs_;
  std::vector<Views> views_;
};

}  // namespace pave::tool::direct3d
