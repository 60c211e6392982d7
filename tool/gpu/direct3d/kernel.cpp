#include "gpu/direct3d/kernel.h"

#include <map>

#include "gpu/direct3d/frame_loop.h"
#include "gpu/direct3d/pipelines.h"

namespace pave::tool::direct3d {
namespace {

// The root parameters.
constexpr uint32_t root_arguments = 0;
constexpr uint32_t root_described = 1;
constexpr uint32_t root_reads = 2;
constexpr uint32_t root_writes = root_reads + Kernel::Operands::max_reads;

constexpr uint32_t word = sizeof(uint32_t);

Com<ID3D12RootSignature> create_signature(const Device& device) {
  const D3D12_DESCRIPTOR_RANGE described{D3D12_DESCRIPTOR_RANGE_TYPE_UAV, 1};
  const D3D12_ROOT_PARAMETER arguments{
      .ParameterType = D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS,
      .Constants = {.Num32BitValues = Kernel::Operands::max_argument_bytes / word}};
  std::vector parameters{arguments, root_table(described)};
  for (uint32_t i = 0; i < Kernel::Operands::max_reads; ++i)
    parameters.push_back(root_view(D3D12_ROOT_PARAMETER_TYPE_SRV, i));
  for (uint32_t i = 0; i < Kernel::Operands::max_writes; ++i)
    parameters.push_back(root_view(D3D12_ROOT_PARAMETER_TYPE_UAV, 1 + i));
  return create_root_signature(device, parameters);
}

}  // namespace

Kernel::Kernel(const Device& device, const Shader& shader)
    : device_(device.handle()),
      signature_(create_signature(device)),
      pipeline_(create_compute_pipeline(device, signature_.get(), shader)),
      descriptors_(device, D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, max_bindings) {
  // The lower binding tiers want every table filled, even one that the shader does not use.
  bind(nullptr, 0, word);
}

void Kernel::bind(ID3D12Resource* buffer, uint64_t offset, uint64_t size) {
  const D3D12_UNORDERED_ACCESS_VIEW_DESC view{.ViewDimension = D3D12_UAV_DIMENSION_BUFFER,
                                              .Buffer = {.FirstElement = offset / word,
                                                         .NumElements = static_cast<UINT>(size / word),
                                                         .StructureByteStride = word}};
  current_ = (current_ + 1) % max_bindings;
  device_->CreateUnorderedAccessView(buffer, nullptr, &view, descriptors_.on_host(current_));
  described_ = buffer;
}

void Kernel::record(ID3D12GraphicsCommandList* commands, uint32_t groups,
                    std::span<const std::byte> arguments, const Operands& operands) const {
  descriptors_.bind(commands);
  commands->SetComputeRootSignature(signature_.get());
  commands->SetPipelineState(pipeline_.get());
  commands->SetComputeRoot32BitConstants(root_arguments, static_cast<UINT>(arguments.size() / word),
                                         arguments.data(), 0);
  commands->SetComputeRootDescriptorTable(root_described, descriptors_.on_device(current_));

  std::map<ID3D12Resource*, D3D12_RESOURCE_STATES> states;
  for (uint32_t parameter = root_reads; const d3d12::Slice& slice : operands.reads) {
    commands->SetComputeRootShaderResourceView(parameter++, slice.address);
    // A buffer in an upload heap is always readable, and can never change its state.
    if (!slice.data) states[slice.buffer] = D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE;
  }
  for (uint32_t parameter = root_writes; const d3d12::Slice& slice : operands.writes) {
    commands->SetComputeRootUnorderedAccessView(parameter++, slice.address);
    states[slice.buffer] = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;
  }
  if (described_) states[described_] = D3D12_RESOURCE_STATE_UNORDERED_ACCESS;

  for (const auto& [buffer, state] : states) transition(commands, buffer, D3D12_RESOURCE_STATE_COMMON, state);
  commands->Dispatch(groups, 1, 1);
  for (const auto& [buffer, state] : states) transition(commands, buffer, state, D3D12_RESOURCE_STATE_COMMON);
}

}  // namespace pave::tool::direct3d
