#pragma once

#include <tuple>

#include "fake/d3d12/com.h"

namespace pave::fake::d3d12 {

template <class... Parameters>
std::tuple<Parameters...> parameters_of(HRESULT (STDMETHODCALLTYPE ID3D12Device10::*)(Parameters...));

/// A pointer to formats, which only newer headers make const.
using CastableFormats =
    std::tuple_element_t<6, decltype(parameters_of(&ID3D12Device10::CreatePlacedResource2))>;

/// The methods of a device that Pave has no use for. `Base` is a `Device12` that has `unmodelled`.
template <class Base>
class UnmodelledDevice : public Base {
 public:
  PAVE_UNMODELLED(UINT, GetNodeCount)
  PAVE_UNMODELLED(HRESULT, CreateCommandAllocator, D3D12_COMMAND_LIST_TYPE, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateGraphicsPipelineState, const D3D12_GRAPHICS_PIPELINE_STATE_DESC*, REFIID,
                  void**)
  PAVE_UNMODELLED(HRESULT, CreateComputePipelineState, const D3D12_COMPUTE_PIPELINE_STATE_DESC*, REFIID,
                  void**)
  PAVE_UNMODELLED(HRESULT, CreateCommandList, UINT, D3D12_COMMAND_LIST_TYPE, ID3D12CommandAllocator*,
                  ID3D12PipelineState*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateDescriptorHeap, const D3D12_DESCRIPTOR_HEAP_DESC*, REFIID, void**)
  PAVE_UNMODELLED(UINT, GetDescriptorHandleIncrementSize, D3D12_DESCRIPTOR_HEAP_TYPE)
  PAVE_UNMODELLED(HRESULT, CreateRootSignature, UINT, const void*, SIZE_T, REFIID, void**)
  PAVE_UNMODELLED(void, CreateConstantBufferView, const D3D12_CONSTANT_BUFFER_VIEW_DESC*,
                  D3D12_CPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, CreateShaderResourceView, ID3D12Resource*, const D3D12_SHADER_RESOURCE_VIEW_DESC*,
                  D3D12_CPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, CreateUnorderedAccessView, ID3D12Resource*, ID3D12Resource*,
                  const D3D12_UNORDERED_ACCESS_VIEW_DESC*, D3D12_CPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, CreateRenderTargetView, ID3D12Resource*, const D3D12_RENDER_TARGET_VIEW_DESC*,
                  D3D12_CPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, CreateDepthStencilView, ID3D12Resource*, const D3D12_DEPTH_STENCIL_VIEW_DESC*,
                  D3D12_CPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, CreateSampler, const D3D12_SAMPLER_DESC*, D3D12_CPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, CopyDescriptors, UINT, const D3D12_CPU_DESCRIPTOR_HANDLE*, const UINT*, UINT,
                  const D3D12_CPU_DESCRIPTOR_HANDLE*, const UINT*, D3D12_DESCRIPTOR_HEAP_TYPE)
  PAVE_UNMODELLED(void, CopyDescriptorsSimple, UINT, D3D12_CPU_DESCRIPTOR_HANDLE, D3D12_CPU_DESCRIPTOR_HANDLE,
                  D3D12_DESCRIPTOR_HEAP_TYPE)
  PAVE_UNMODELLED_STRUCT(D3D12_HEAP_PROPERTIES, GetCustomHeapProperties, UINT, D3D12_HEAP_TYPE)
  PAVE_UNMODELLED(HRESULT, CreateSharedHandle, ID3D12DeviceChild*, const SECURITY_ATTRIBUTES*, DWORD, LPCWSTR,
                  HANDLE*)
  PAVE_UNMODELLED(HRESULT, OpenSharedHandle, HANDLE, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, OpenSharedHandleByName, LPCWSTR, DWORD, HANDLE*)
  PAVE_UNMODELLED(void, GetCopyableFootprints, const D3D12_RESOURCE_DESC*, UINT, UINT, UINT64,
                  D3D12_PLACED_SUBRESOURCE_FOOTPRINT*, UINT*, UINT64*, UINT64*)
  PAVE_UNMODELLED(HRESULT, CreateQueryHeap, const D3D12_QUERY_HEAP_DESC*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, SetStablePowerState, BOOL)
  PAVE_UNMODELLED(HRESULT, CreateCommandSignature, const D3D12_COMMAND_SIGNATURE_DESC*, ID3D12RootSignature*,
                  REFIID, void**)
  PAVE_UNMODELLED(void, GetResourceTiling, ID3D12Resource*, UINT*, D3D12_PACKED_MIP_INFO*, D3D12_TILE_SHAPE*,
                  UINT*, UINT, D3D12_SUBRESOURCE_TILING*)
  PAVE_UNMODELLED_STRUCT(LUID, GetAdapterLuid)
  PAVE_UNMODELLED(HRESULT, CreatePipelineLibrary, const void*, SIZE_T, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, SetEventOnMultipleFenceCompletion, ID3D12Fence* const*, const UINT64*, UINT,
                  D3D12_MULTIPLE_FENCE_WAIT_FLAGS, HANDLE)
  PAVE_UNMODELLED(HRESULT, CreatePipelineState, const D3D12_PIPELINE_STATE_STREAM_DESC*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, OpenExistingHeapFromAddress, const void*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, OpenExistingHeapFromFileMapping, HANDLE, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, EnqueueMakeResident, D3D12_RESIDENCY_FLAGS, UINT, ID3D12Pageable* const*,
                  ID3D12Fence*, UINT64)
  PAVE_UNMODELLED(HRESULT, CreateCommandList1, UINT, D3D12_COMMAND_LIST_TYPE, D3D12_COMMAND_LIST_FLAGS,
                  REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateProtectedResourceSession, const D3D12_PROTECTED_RESOURCE_SESSION_DESC*,
                  REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateCommittedResource1, const D3D12_HEAP_PROPERTIES*, D3D12_HEAP_FLAGS,
                  const D3D12_RESOURCE_DESC*, D3D12_RESOURCE_STATES, const D3D12_CLEAR_VALUE*,
                  ID3D12ProtectedResourceSession*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateHeap1, const D3D12_HEAP_DESC*, ID3D12ProtectedResourceSession*, REFIID,
                  void**)
  PAVE_UNMODELLED(HRESULT, CreateReservedResource1, const D3D12_RESOURCE_DESC*, D3D12_RESOURCE_STATES,
                  const D3D12_CLEAR_VALUE*, ID3D12ProtectedResourceSession*, REFIID, void**)
  PAVE_UNMODELLED_STRUCT(D3D12_RESOURCE_ALLOCATION_INFO, GetResourceAllocationInfo1, UINT, UINT,
                         const D3D12_RESOURCE_DESC*, D3D12_RESOURCE_ALLOCATION_INFO1*)
  PAVE_UNMODELLED(HRESULT, CreateLifetimeTracker, ID3D12LifetimeOwner*, REFIID, void**)
  PAVE_UNMODELLED(void, RemoveDevice)
  PAVE_UNMODELLED(HRESULT, EnumerateMetaCommands, UINT*, D3D12_META_COMMAND_DESC*)
  PAVE_UNMODELLED(HRESULT, EnumerateMetaCommandParameters, REFGUID, D3D12_META_COMMAND_PARAMETER_STAGE, UINT*,
                  UINT*, D3D12_META_COMMAND_PARAMETER_DESC*)
  PAVE_UNMODELLED(HRESULT, CreateMetaCommand, REFGUID, UINT, const void*, SIZE_T, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateStateObject, const D3D12_STATE_OBJECT_DESC*, REFIID, void**)
  PAVE_UNMODELLED(void, GetRaytracingAccelerationStructurePrebuildInfo,
                  const D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_INPUTS*,
                  D3D12_RAYTRACING_ACCELERATION_STRUCTURE_PREBUILD_INFO*)
  PAVE_UNMODELLED(D3D12_DRIVER_MATCHING_IDENTIFIER_STATUS, CheckDriverMatchingIdentifier,
                  D3D12_SERIALIZED_DATA_TYPE, const D3D12_SERIALIZED_DATA_DRIVER_MATCHING_IDENTIFIER*)
  PAVE_UNMODELLED(HRESULT, SetBackgroundProcessingMode, D3D12_BACKGROUND_PROCESSING_MODE,
                  D3D12_MEASUREMENTS_ACTION, HANDLE, BOOL*)
  PAVE_UNMODELLED(HRESULT, AddToStateObject, const D3D12_STATE_OBJECT_DESC*, ID3D12StateObject*, REFIID,
                  void**)
  PAVE_UNMODELLED(HRESULT, CreateProtectedResourceSession1, const D3D12_PROTECTED_RESOURCE_SESSION_DESC1*,
                  REFIID, void**)
  PAVE_UNMODELLED(void, CreateSamplerFeedbackUnorderedAccessView, ID3D12Resource*, ID3D12Resource*,
                  D3D12_CPU_DESCRIPTOR_HANDLE)
  PAVE_UNMODELLED(void, GetCopyableFootprints1, const D3D12_RESOURCE_DESC1*, UINT, UINT, UINT64,
                  D3D12_PLACED_SUBRESOURCE_FOOTPRINT*, UINT*, UINT64*, UINT64*)
  PAVE_UNMODELLED(HRESULT, CreateShaderCacheSession, const D3D12_SHADER_CACHE_SESSION_DESC*, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, ShaderCacheControl, D3D12_SHADER_CACHE_KIND_FLAGS,
                  D3D12_SHADER_CACHE_CONTROL_FLAGS)
  PAVE_UNMODELLED(HRESULT, CreateCommandQueue1, const D3D12_COMMAND_QUEUE_DESC*, REFIID, REFIID, void**)
  PAVE_UNMODELLED(HRESULT, CreateReservedResource2, const D3D12_RESOURCE_DESC*, D3D12_BARRIER_LAYOUT,
                  const D3D12_CLEAR_VALUE*, ID3D12ProtectedResourceSession*, UINT32, CastableFormats, REFIID,
                  void**)
  PAVE_UNMODELLED(void, create_sampler2)
};

/// The same for an `Adapter3`.
template <class Base>
class UnmodelledAdapter : public Base {
 public:
  PAVE_UNMODELLED(void, set_private_data)
  PAVE_UNMODELLED(void, set_private_data_interface)
  PAVE_UNMODELLED(void, get_private_data)
  PAVE_UNMODELLED(void, get_parent)
  PAVE_UNMODELLED(void, enum_outputs)
  PAVE_UNMODELLED(void, check_interface_support)
  PAVE_UNMODELLED(void, get_desc1)
  PAVE_UNMODELLED(void, get_desc2)
  PAVE_UNMODELLED(void, register_content_protection_event)
  PAVE_UNMODELLED(void, unregister_content_protection_event)
};

}  // namespace pave::fake::d3d12
