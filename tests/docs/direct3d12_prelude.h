#pragma once

// What the pages on Direct3D 12 take for granted: the reader's own engine.

#include <pave/d3d12.h>

using namespace pave::literals;

struct Tree {
  float transform[12];
};

extern ID3D12Device* device;
extern IUnknown* adapter;
extern ID3D12CommandQueue* queue;
extern ID3D12GraphicsCommandList* list;
extern ID3D12Fence* fence;
extern bool running;
extern Tree camera;
extern D3D12_RESOURCE_DESC buffer_desc, texture_desc, depth_desc;
extern D3D12_RESOURCE_ALLOCATION_INFO allocation_info;
extern D3D12_CLEAR_VALUE far_plane;
extern D3D12_CPU_DESCRIPTOR_HANDLE descriptor;
extern std::span<const std::byte> bytes;

extern pave::d3d12::Allocator gpu;
extern pave::d3d12::Buffer vertices, particles;
extern pave::d3d12::Image albedo;
extern pave::d3d12::Ring ring;
extern pave::d3d12::TransientSet transients;

void execute(ID3D12GraphicsCommandList* list);
void place(ID3D12Heap* heap, uint64_t offset);
