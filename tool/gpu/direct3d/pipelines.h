#pragma once

#include <span>

#include "gpu/direct3d/device.h"
#include "gpu/shader.h"

namespace pave::tool::direct3d {

[[nodiscard]] inline D3D12_SHADER_BYTECODE bytecode(const Shader& shader) {
  return {shader.dxbc.data(), shader.dxbc.size_bytes()};
}

/// A root CBV, SRV or UAV.
[[nodiscard]] inline D3D12_ROOT_PARAMETER root_view(D3D12_ROOT_PARAMETER_TYPE type,
                                                    uint32_t shader_register) {
  return {.ParameterType = type, .Descriptor = {shader_register}};
}

/// It points to `range`.
[[nodiscard]] inline D3D12_ROOT_PARAMETER root_table(const D3D12_DESCRIPTOR_RANGE& range) {
  return {.ParameterType = D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE, .DescriptorTable = {1, &range}};
}

[[nodiscard]] Com<ID3D12RootSignature> create_root_signature(
    const Device& device, std::span<const D3D12_ROOT_PARAMETER> parameters,
    std::span<const D3D12_STATIC_SAMPLER_DESC> samplers = {});
[[nodiscard]] Com<ID3D12PipelineState> create_compute_pipeline(const Device& device,
                                                               ID3D12RootSignature* signature,
                                                               const Shader& shader);

}  // namespace pave::tool::direct3d
