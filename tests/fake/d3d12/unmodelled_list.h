#pragma once

#include "fake/d3d12/com.h"

namespace pave::fake::d3d12 {

/// The methods of a command list that Pave has no use for.
class UnmodelledList
    : public Child<ID3D12GraphicsCommandList7, List, ID3D12CommandList, ID3D12GraphicsCommandList> {
 public:
  PAVE_UNMODELLED(HRESULT, Close)
  PAVE_UNMODELLED(HRESULT, Reset, ID3D12CommandAllocator*, ID3D12PipelineState*)
  PAVE_UNMODELLED(void, ClearState, ID3D12PipelineState*)
  PAVE_UNMODELLED(void, DrawInstanced, UINT, UINT, UINT, UINT)
  PAVE_UNMODELLED(void, DrawIndexedInstanced, UINT, UINT, UINT, INT, UINT)
  PAVE_UNMODELLED(void, Dispatch, UINT, UINT, UINT)
  PAVE_UNMODELLED(void, CopyTiles, ID3D12Resource*, const D3D12_TILED_RESOURCE_COORDINATE*,
                  const D3D12_TILE_REGION_SIZE*, ID3D12Resource*, UINT64, D3D12_TILE_COPY_FLAGS)
  PAVE_UNMODELLED(void, ResolveSubresource, ID3D12Resource*, UINT, ID3D12Resource*, UINT, DXGI_FORMAT)
  PAVE_UNMODELLED(void, IASetPrimitiveTopology, D3D12_PRIMITIVE_TOPOLOGY)
  PAVE_UNMODELLED(void, RSSetViewports, UINT, const D3D12_VIEWPORT*)
  PAVE_UNMODELLED(void, RSSetScissorRects, UINT, const D3D12_RECT*)
  PAVE_UNMODELLED(void, OMSetBlendFactor, const FLOAT*)
  PAVE_UNMODELLED(void, OMSetStencilRef, UINT)
  PAVE_UNMODELLED(void, SetPipelineState, ID3D12PipelineState*)
  PAVE_UNMODELLED(void, ExecuteBundle, ID3D12GraphicsCommandList*)
  PAVE_UNMODELLED(void, SetDescriptorHeaps, UINT, ID3D12DescriptorHeap* const*)
  PAVE_UNMODELLED(void, SetComputeRootSignature, ID3D12RootSignature*)
  PAVE_UNMODELLED(void, SetGraphicsRootSignature, ID3D12RootSignature*)
  PAVE_UNMODELLED(void, SetComputeRootDescriptorTable, UINT, D3D12_GPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, SetGraphicsRootDescriptorTable, UINT, D3D12_GPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, SetComputeRoot32BitConstant, UINT, UINT, UINT)
  PAVE_UNMODELLED(void, SetGraphicsRoot32BitConstant, UINT, UINT, UINT)
  PAVE_UNMODELLED(void, SetComputeRoot32BitConstants, UINT, UINT, const void*, UINT)
  PAVE_UNMODELLED(void, SetGraphicsRoot32BitConstants, UINT, UINT, const void*, UINT)
  PAVE_UNMODELLED(void, SetComputeRootConstantBufferView, UINT, D3D12_GPU_VIRTUAL_ADDRESS)
  PAVE_UNMODELLED(void, SetGraphicsRootConstantBufferView, UINT, D3D12_GPU_VIRTUAL_ADDRESS)
  PAVE_UNMODELLED(void, SetComputeRootShaderResourceView, UINT, D3D12_GPU_VIRTUAL_ADDRESS)
  PAVE_UNMODELLED(void, SetGraphicsRootShaderResourceView, UINT, D3D12_GPU_VIRTUAL_ADDRESS)
  PAVE_UNMODELLED(void, SetComputeRootUnorderedAccessView, UINT, D3D12_GPU_VIRTUAL_ADDRESS)
  PAVE_UNMODELLED(void, SetGraphicsRootUnorderedAccessView, UINT, D3D12_GPU_VIRTUAL_ADDRESS)
  PAVE_UNMODELLED(void, IASetIndexBuffer, const D3D12_INDEX_BUFFER_VIEW*)
  PAVE_UNMODELLED(void, IASetVertexBuffers, UINT, UINT, const D3D12_VERTEX_BUFFER_VIEW*)
  PAVE_UNMODELLED(void, SOSetTargets, UINT, UINT, const D3D12_STREAM_OUTPUT_BUFFER_VIEW*)
  PAVE_UNMODELLED(void, OMSetRenderTargets, UINT, const D3D12_CPU_DESCRIPTOR_HANDLE*, BOOL,
                  const D3D12_CPU_DESCRIPTOR_HANDLE*)
  PAVE_UNMODELLED(void, ClearDepthStencilView, D3D12_CPU_DESCRIPTOR_HANDLE, D3D12_CLEAR_FLAGS, FLOAT, UINT8,
                  UINT, const D3D12_RECT*)
  PAVE_UNMODELLED(void, ClearRenderTargetView, D3D12_CPU_DESCRIPTOR_HANDLE, const FLOAT*, UINT,
                  const D3D12_RECT*)
  PAVE_UNMODELLED(void, ClearUnorderedAccessViewUint, D3D12_GPU_DESCRIPTOR_HANDLE,
                  D3D12_CPU_DESCRIPTOR_HANDLE, ID3D12Resource*, const UINT*, UINT, const D3D12_RECT*)
  PAVE_UNMODELLED(void, ClearUnorderedAccessViewFloat, D3D12_GPU_DESCRIPTOR_HANDLE,
                  D3D12_CPU_DESCRIPTOR_HANDLE, ID3D12Resource*, const FLOAT*, UINT, const D3D12_RECT*)
  PAVE_UNMODELLED(void, BeginQuery, ID3D12QueryHeap*, D3D12_QUERY_TYPE, UINT)
  PAVE_UNMODELLED(void, EndQuery, ID3D12QueryHeap*, D3D12_QUERY_TYPE, UINT)
  PAVE_UNMODELLED(void, ResolveQueryData, ID3D12QueryHeap*, D3D12_QUERY_TYPE, UINT, UINT, ID3D12Resource*,
                  UINT64)
  PAVE_UNMODELLED(void, SetPredication, ID3D12Resource*, UINT64, D3D12_PREDICATION_OP)
  PAVE_UNMODELLED(void, SetMarker, UINT, const void*, UINT)
  PAVE_UNMODELLED(void, BeginEvent, UINT, const void*, UINT)
  PAVE_UNMODELLED(void, EndEvent)
  PAVE_UNMODELLED(void, ExecuteIndirect, ID3D12CommandSignature*, UINT, ID3D12Resource*, UINT64,
                  ID3D12Resource*, UINT64)
  PAVE_UNMODELLED(void, AtomicCopyBufferUINT, ID3D12Resource*, UINT64, ID3D12Resource*, UINT64, UINT,
                  ID3D12Resource* const*, const D3D12_SUBRESOURCE_RANGE_UINT64*)
  PAVE_UNMODELLED(void, AtomicCopyBufferUINT64, ID3D12Resource*, UINT64, ID3D12Resource*, UINT64, UINT,
                  ID3D12Resource* const*, const D3D12_SUBRESOURCE_RANGE_UINT64*)
  PAVE_UNMODELLED(void, OMSetDepthBounds, FLOAT, FLOAT)
  PAVE_UNMODELLED(void, SetSamplePositions, UINT, UINT, D3D12_SAMPLE_POSITION*)
  PAVE_UNMODELLED(void, ResolveSubresourceRegion, ID3D12Resource*, UINT, UINT, UINT, ID3D12Resource*, UINT,
                  D3D12_RECT*, DXGI_FORMAT, D3D12_RESOLVE_MODE)
  PAVE_UNMODELLED(void, SetViewInstanceMask, UINT)
  PAVE_UNMODELLED(void, WriteBufferImmediate, UINT, const D3D12_WRITEBUFFERIMMEDIATE_PARAMETER*,
                  const D3D12_WRITEBUFFERIMMEDIATE_MODE*)
  PAVE_UNMODELLED(void, SetProtectedResourceSession, ID3D12ProtectedResourceSession*)
  PAVE_UNMODELLED(void, BeginRenderPass, UINT, const D3D12_RENDER_PASS_RENDER_TARGET_DESC*,
                  const D3D12_RENDER_PASS_DEPTH_STENCIL_DESC*, D3D12_RENDER_PASS_FLAGS)
  PAVE_UNMODELLED(void, EndRenderPass)
  PAVE_UNMODELLED(void, InitializeMetaCommand, ID3D12MetaCommand*, const void*, SIZE_T)
  PAVE_UNMODELLED(void, ExecuteMetaCommand, ID3D12MetaCommand*, const void*, SIZE_T)
  PAVE_UNMODELLED(void, BuildRaytracingAccelerationStructure,
                  const D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_DESC*, UINT,
                  const D3D12_RAYTRACING_ACCELERATION_STRUCTURE_POSTBUILD_INFO_DESC*)
  PAVE_UNMODELLED(void, EmitRaytracingAccelerationStructurePostbuildInfo,
                  const D3D12_RAYTRACING_ACCELERATION_STRUCTURE_POSTBUILD_INFO_DESC*, UINT,
                  const D3D12_GPU_VIRTUAL_ADDRESS*)
  PAVE_UNMODELLED(void, CopyRaytracingAccelerationStructure, D3D12_GPU_VIRTUAL_ADDRESS,
                  D3D12_GPU_VIRTUAL_ADDRESS, D3D12_RAYTRACING_ACCELERATION_STRUCTURE_COPY_MODE)
  PAVE_UNMODELLED(void, SetPipelineState1, ID3D12StateObject*)
  PAVE_UNMODELLED(void, DispatchRays, const D3D12_DISPATCH_RAYS_DESC*)
  PAVE_UNMODELLED(void, RSSetShadingRate, D3D12_SHADING_RATE, const D3D12_SHADING_RATE_COMBINER*)
  PAVE_UNMODELLED(void, RSSetShadingRateImage, ID3D12Resource*)
  PAVE_UNMODELLED(void, DispatchMesh, UINT, UINT, UINT)
};

}  // namespace pave::fake::d3d12
