#include "gpu/direct3d/graph_renderer.h"

#include "gpu/direct3d/harness.h"
#include "gpu/direct3d/pipelines.h"

namespace pave::tool::direct3d {
namespace {

using graph::Format;
using graph::Graph;
using graph::Pass;
using graph::Role;

// The root parameters.
constexpr uint32_t root_constants = 0;
constexpr uint32_t root_views = 1;

constexpr uint32_t word = sizeof(uint32_t);
constexpr uint32_t constant_words = sizeof(graph::Constants) / word;

struct Meaning {
  D3D12_RESOURCE_STATES state;
  D3D12_BARRIER_LAYOUT layout;
  D3D12_BARRIER_SYNC sync;
  D3D12_BARRIER_ACCESS access;
  D3D12_RESOURCE_FLAGS flags = D3D12_RESOURCE_FLAG_NONE;
};

Meaning meaning_of(Role role) {
  switch (role) {
    case Role::colour_target:
      return {D3D12_RESOURCE_STATE_RENDER_TARGET, D3D12_BARRIER_LAYOUT_RENDER_TARGET,
              D3D12_BARRIER_SYNC_RENDER_TARGET, D3D12_BARRIER_ACCESS_RENDER_TARGET,
              D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET};
    case Role::depth_target:
      return {D3D12_RESOURCE_STATE_DEPTH_WRITE, D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_WRITE,
              D3D12_BARRIER_SYNC_DEPTH_STENCIL, D3D12_BARRIER_ACCESS_DEPTH_STENCIL_WRITE,
              D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL};
    case Role::compute_write:
      return {D3D12_RESOURCE_STATE_UNORDERED_ACCESS, D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS,
              D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_ACCESS_UNORDERED_ACCESS,
              D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS};
    case Role::compute_read:
      return {D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, D3D12_BARRIER_LAYOUT_SHADER_RESOURCE,
              D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_ACCESS_SHADER_RESOURCE};
    case Role::pixel_read:
      return {D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE, D3D12_BARRIER_LAYOUT_SHADER_RESOURCE,
              D3D12_BARRIER_SYNC_PIXEL_SHADING, D3D12_BARRIER_ACCESS_SHADER_RESOURCE};
    case Role::copy_source: break;
  }
  return {D3D12_RESOURCE_STATE_COPY_SOURCE, D3D12_BARRIER_LAYOUT_COPY_SOURCE, D3D12_BARRIER_SYNC_COPY,
          D3D12_BARRIER_ACCESS_COPY_SOURCE};
}

DXGI_FORMAT format_of(const Graph& graph, uint32_t resource) {
  switch (graph.resources[resource].format) {
    case Format::rgba8: return DXGI_FORMAT_R8G8B8A8_UNORM;
    case Format::rgba16f: return DXGI_FORMAT_R16G16B16A16_FLOAT;
    case Format::r32f: return DXGI_FORMAT_R32_FLOAT;
    case Format::d32f: return DXGI_FORMAT_D32_FLOAT;
    case Format::words: break;
  }
  return DXGI_FORMAT_UNKNOWN;
}

D3D12_RESOURCE_FLAGS flags_of(const Graph& graph, uint32_t resource) {
  D3D12_RESOURCE_FLAGS flags = D3D12_RESOURCE_FLAG_NONE;
  for (const graph::Use& use : graph.uses(resource)) flags |= meaning_of(use.role).flags;
  return flags;
}

bool is_colour_target(const Graph& graph, uint32_t resource) {
  return (flags_of(graph, resource) & D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET) != 0;
}

bool has_views(const Pass& pass) { return pass.work.compute || !pass.reads.empty(); }

Com<ID3D12RootSignature> create_signature(const Device& device, const Pass& pass) {
  const auto reads = static_cast<UINT>(pass.reads.size());
  const auto writes = static_cast<UINT>(pass.writes.size());
  std::vector<D3D12_DESCRIPTOR_RANGE> ranges;
  if (reads > 0) ranges.push_back({D3D12_DESCRIPTOR_RANGE_TYPE_SRV, reads});
  if (pass.work.compute) ranges.push_back({D3D12_DESCRIPTOR_RANGE_TYPE_UAV, writes, 0, 0, reads});
  const D3D12_ROOT_PARAMETER parameters[] = {
      {.ParameterType = D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, .Constants = {0, 0, constant_words}},
      {.ParameterType = D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE,
       .DescriptorTable = {static_cast<UINT>(ranges.size()), ranges.data()}}};
  constexpr D3D12_TEXTURE_ADDRESS_MODE clamp = D3D12_TEXTURE_ADDRESS_MODE_CLAMP;
  const D3D12_STATIC_SAMPLER_DESC nearest[] = {{D3D12_FILTER_MIN_MAG_MIP_POINT, clamp, clamp, clamp}};
  return create_root_signature(device, std::span(parameters).first(has_views(pass) ? 2 : 1), nearest);
}

Com<ID3D12PipelineState> create_draw_pipeline(const Device& device, const Graph& graph, const Pass& pass,
                                              ID3D12RootSignature* signature) {
  const D3D12_RENDER_TARGET_BLEND_DESC overwrite{.RenderTargetWriteMask = D3D12_COLOR_WRITE_ENABLE_ALL};
  D3D12_GRAPHICS_PIPELINE_STATE_DESC desc{
      .pRootSignature = signature,
      .VS = bytecode(*pass.work.vertex),
      .PS = pass.work.pixel ? bytecode(*pass.work.pixel) : D3D12_SHADER_BYTECODE{},
      .BlendState = {.RenderTarget = {overwrite}},
      .SampleMask = UINT32_MAX,
      .RasterizerState = {.FillMode = D3D12_FILL_MODE_SOLID,
                          .CullMode = D3D12_CULL_MODE_NONE,
                          .DepthClipEnable = TRUE},
      .PrimitiveTopologyType = D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
      .SampleDesc = {1, 0}};
  for (const uint32_t resource : pass.writes) {
    if (graph.is_depth(resource)) {
      desc.DepthStencilState = {TRUE, D3D12_DEPTH_WRITE_MASK_ALL, D3D12_COMPARISON_FUNC_LESS};
      desc.DSVFormat = format_of(graph, resource);
    } else {
      desc.RTVFormats[desc.NumRenderTargets++] = format_of(graph, resource);
    }
  }
  Com<ID3D12PipelineState> pipeline;
  check(device.handle()->CreateGraphicsPipelineState(&desc, IID_PPV_ARGS(pipeline.out())),
        "CreateGraphicsPipelineState");
  return pipeline;
}

UINT words_in(ID3D12Resource* buffer) { return static_cast<UINT>(d3d12::desc_of(buffer).Width / word); }

}  // namespace

std::vector<graph::Barriers> GraphRenderer::barrier_kinds(const Device& device) {
  if (!device.create_allocator().features().enhanced_barriers) return {graph::Barriers::legacy};
  return {graph::Barriers::legacy, graph::Barriers::enhanced};
}

GraphRenderer::GraphRenderer(const Device& device, const Graph& graph, graph::Barriers barriers)
    : device_(device), graph_(graph), enhanced_(barriers == graph::Barriers::enhanced) {
  for (const Pass& pass : graph.passes) {
    auto& [signature, pipeline] = programs_.emplace_back();
    if (pass.work.is_copy()) continue;
    signature = create_signature(device, pass);
    pipeline = pass.work.compute ? create_compute_pipeline(device, signature.get(), *pass.work.compute)
                                 : create_draw_pipeline(device, graph, pass, signature.get());
  }
}

D3D12_RESOURCE_DESC GraphRenderer::info(uint32_t resource, graph::Size window) const {
  const auto [width, height] = graph_.resources[resource].size(window);
  const D3D12_RESOURCE_FLAGS flags = flags_of(graph_, resource);
  if (graph_.is_buffer(resource)) return d3d12::buffer_desc(uint64_t{word} * width * height, flags);
  // A shader can read depth only through a view of another format.
  const DXGI_FORMAT format =
      graph_.is_depth(resource) ? DXGI_FORMAT_R32_TYPELESS : format_of(graph_, resource);
  return image_info(format, width, height, 1, flags);
}

d3d12::Use GraphRenderer::use(Role role) const {
  const Meaning meaning = meaning_of(role);
  if (enhanced_) return {meaning.layout, meaning.sync, meaning.access};
  return {meaning.state};
}

std::optional<D3D12_CLEAR_VALUE> GraphRenderer::clear_value(uint32_t resource) const {
  const DXGI_FORMAT format = format_of(graph_, resource);
  if (graph_.is_depth(resource)) return D3D12_CLEAR_VALUE{.Format = format, .DepthStencil = {1, 0}};
  if (is_colour_target(graph_, resource)) return D3D12_CLEAR_VALUE{.Format = format};
  return std::nullopt;
}

ID3D12Resource* GraphRenderer::native(uint32_t resource) const {
  const d3d12::TransientSet& set = *views_.back().set;
  return graph_.is_buffer(resource) ? set.buffer(resource) : set.image(resource);
}

void GraphRenderer::attach(const d3d12::TransientSet& set, graph::Size window) {
  const auto resources = static_cast<uint32_t>(graph_.resources.size());
  const auto passes = static_cast<uint32_t>(graph_.passes.size());
  views_.push_back({&set,
                    window,
                    {device_, D3D12_DESCRIPTOR_HEAP_TYPE_RTV, resources},
                    {device_, D3D12_DESCRIPTOR_HEAP_TYPE_DSV, resources},
                    {device_, D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, passes * resources}});
  const Views& views = views_.back();

  for (uint32_t resource = 0; resource < resources; ++resource) {
    if (graph_.is_depth(resource)) {
      const D3D12_DEPTH_STENCIL_VIEW_DESC view{format_of(graph_, resource), D3D12_DSV_DIMENSION_TEXTURE2D};
      device_.handle()->CreateDepthStencilView(native(resource), &view, views.depths.on_host(resource));
    } else if (is_colour_target(graph_, resource)) {
      device_.handle()->CreateRenderTargetView(native(resource), nullptr, views.colours.on_host(resource));
    }
  }
  for (uint32_t index = 0; index < passes; ++index) {
    const Pass& pass = graph_.passes[index];
    if (pass.work.is_copy()) continue;
    size_t next = row_of(index);
    for (const uint32_t resource : pass.reads) describe_read(resource, views.tables.on_host(next++));
    if (!pass.work.compute) continue;
    for (const uint32_t resource : pass.writes) describe_write(resource, views.tables.on_host(next++));
  }
}

void GraphRenderer::describe_read(uint32_t resource, D3D12_CPU_DESCRIPTOR_HANDLE where) const {
  D3D12_SHADER_RESOURCE_VIEW_DESC view{
      .Format = graph_.is_depth(resource) ? DXGI_FORMAT_R32_FLOAT : format_of(graph_, resource),
      .Shader4ComponentMapping = D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING};
  if (graph_.is_buffer(resource)) {
    view.ViewDimension = D3D12_SRV_DIMENSION_BUFFER;
    view.Buffer = {.NumElements = words_in(native(resource)), .StructureByteStride = word};
  } else {
    view.ViewDimension = D3D12_SRV_DIMENSION_TEXTURE2D;
    view.Texture2D = {.MipLevels = 1};
  }
  device_.handle()->CreateShaderResourceView(native(resource), &view, where);
}

void GraphRenderer::describe_write(uint32_t resource, D3D12_CPU_DESCRIPTOR_HANDLE where) const {
  D3D12_UNORDERED_ACCESS_VIEW_DESC view{format_of(graph_, resource), D3D12_UAV_DIMENSION_TEXTURE2D};
  if (graph_.is_buffer(resource)) {
    view.ViewDimension = D3D12_UAV_DIMENSION_BUFFER;
    view.Buffer = {.NumElements = words_in(native(resource)), .StructureByteStride = word};
  }
  device_.handle()->CreateUnorderedAccessView(native(resource), nullptr, &view, where);
}

// A buffer needs nothing before its first use in a frame, which promotes it from the common state.
void GraphRenderer::record_legacy(ID3D12GraphicsCommandList* commands, const graph::Transition& step) const {
  transition(commands, native(step.resource), meaning_of(step.from).state, meaning_of(step.to).state);
}

void GraphRenderer::record_enhanced(ID3D12GraphicsCommandList* commands,
                                    const graph::Transition& step) const {
  const Meaning from = meaning_of(step.from);
  const Meaning to = meaning_of(step.to);
  ID3D12Resource* resource = native(step.resource);
  const D3D12_BUFFER_BARRIER buffer{from.sync, to.sync, from.access, to.access, resource, 0, UINT64_MAX};
  const D3D12_TEXTURE_BARRIER image{
      from.sync,   to.sync,   from.access, to.access,
      from.layout, to.layout, resource,    {D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES}};
  const D3D12_BARRIER_GROUP group =
      graph_.is_buffer(step.resource)
          ? D3D12_BARRIER_GROUP{.Type = D3D12_BARRIER_TYPE_BUFFER,
                                .NumBarriers = 1,
                                .pBufferBarriers = &buffer}
          : D3D12_BARRIER_GROUP{
                .Type = D3D12_BARRIER_TYPE_TEXTURE, .NumBarriers = 1, .pTextureBarriers = &image};
  query<ID3D12GraphicsCommandList7>(commands)->Barrier(1, &group);
}

void GraphRenderer::bind_targets(ID3D12GraphicsCommandList* commands, const Pass& pass) const {
  const Views& views = views_.back();
  const bool has_depth = graph_.has_depth(pass);
  std::vector<D3D12_CPU_DESCRIPTOR_HANDLE> colours;
  D3D12_CPU_DESCRIPTOR_HANDLE depth = {};
  for (const uint32_t resource : pass.writes) {
    if (graph_.is_depth(resource)) {
      depth = views.depths.on_host(resource);
      commands->ClearDepthStencilView(depth, D3D12_CLEAR_FLAG_DEPTH, 1, 0, 0, nullptr);
    } else {
      constexpr float zero[4] = {};
      colours.push_back(views.colours.on_host(resource));
      if (has_depth) commands->ClearRenderTargetView(colours.back(), zero, 0, nullptr);
    }
  }
  commands->OMSetRenderTargets(static_cast<UINT>(colours.size()), colours.data(), FALSE,
                               has_depth ? &depth : nullptr);
  const auto [width, height] = graph_.size(pass, views.window);
  const D3D12_VIEWPORT viewport{0, 0, static_cast<float>(width), static_cast<float>(height), 0, 1};
  const D3D12_RECT area{0, 0, static_cast<LONG>(width), static_cast<LONG>(height)};
  commands->RSSetViewports(1, &viewport);
  commands->RSSetScissorRects(1, &area);
}

void GraphRenderer::record(ID3D12GraphicsCommandList* commands, uint32_t index, float time,
                           bool has_history) const {
  for (const graph::Transition& step : graph_.transitions(index)) {
    // A new persistent resource is created ready for its first use.
    if (step.wraps && !has_history) continue;
    if (enhanced_) {
      record_enhanced(commands, step);
    } else {
      record_legacy(commands, step);
    }
  }
  const Pass& pass = graph_.passes[index];
  if (pass.work.is_copy()) return;

  const Views& views = views_.back();
  const graph::Size size = graph_.size(pass, views.window);
  const graph::Constants constants{size, time, has_history};
  const D3D12_GPU_DESCRIPTOR_HANDLE table = views.tables.on_device(row_of(index));
  views.tables.bind(commands);
  commands->SetPipelineState(programs_[index].pipeline.get());
  if (pass.work.compute) {
    commands->SetComputeRootSignature(programs_[index].signature.get());
    commands->SetComputeRoot32BitConstants(root_constants, constant_words, &constants, 0);
    commands->SetComputeRootDescriptorTable(root_views, table);
    commands->Dispatch(graph::groups_for(size.width), graph::groups_for(size.height), 1);
    return;
  }
  bind_targets(commands, pass);
  commands->SetGraphicsRootSignature(programs_[index].signature.get());
  commands->SetGraphicsRoot32BitConstants(root_constants, constant_words, &constants, 0);
  if (has_views(pass)) commands->SetGraphicsRootDescriptorTable(root_views, table);
  commands->IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP);
  commands->DrawInstanced(4, pass.work.quads, 0, 0);
}

d3d12::ImageRange GraphRenderer::copy_source(uint32_t resource) const {
  const d3d12::ImageState state = use(Role::copy_source).state;
  return {native(resource), state, state};
}

}  // namespace pave::tool::direct3d
