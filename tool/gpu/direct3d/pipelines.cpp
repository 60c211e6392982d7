#include "gpu/direct3d/pipelines.h"

namespace pave::tool::direct3d {

Com<ID3D12RootSignature> create_root_signature(const Device& device,
                                               std::span<const D3D12_ROOT_PARAMETER> parameters,
                                               std::span<const D3D12_STATIC_SAMPLER_DESC> samplers) {
  const D3D12_ROOT_SIGNATURE_DESC desc{static_cast<UINT>(parameters.size()), parameters.data(),
                                       static_cast<UINT>(samplers.size()), samplers.data()};
  Com<ID3DBlob> blob;
  check(D3D12SerializeRootSignature(&desc, D3D_ROOT_SIGNATURE_VERSION_1_0, blob.out(), nullptr),
        "D3D12SerializeRootSignature");
  Com<ID3D12RootSignature> signature;
  check(device.handle()->CreateRootSignature(0, blob->GetBufferPointer(), blob->GetBufferSize(),
                                             IID_PPV_ARGS(signature.out())),
        "CreateRootSignature");
  return signature;
}

Com<ID3D12PipelineState> create_compute_pipeline(const Device& device, ID3D12RootSignature* signature,
                                                 const Shader& shader) {
  const D3D12_COMPUTE_PIPELINE_STATE_DESC desc{signature, bytecode(shader)};
  Com<ID3D12PipelineState> pipeline;
  check(device.handle()->CreateComputePipelineState(&desc, IID_PPV_ARGS(pipeline.out())),
        "CreateComputePipelineState");
  return pipeline;
}

}  // namespace pave::tool::direct3d
