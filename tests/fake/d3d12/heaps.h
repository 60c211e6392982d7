// Heaps: their kinds, their lives, who uses their bytes, and their residency.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

constexpr UINT category_flags = UINT{D3D12_HEAP_FLAG_DENY_BUFFERS} |
                                UINT{D3D12_HEAP_FLAG_DENY_RT_DS_TEXTURES} |
                                UINT{D3D12_HEAP_FLAG_DENY_NON_RT_DS_TEXTURES};

/// What `CreateHeap` and a committed resource have in common.
bool check_heap_kind(Gpu& gpu, const D3D12_HEAP_PROPERTIES& properties, UINT flags);
/// Whether its flags let a heap hold such a resource.
bool can_hold(const Heap& heap, const Shape& shape);

HRESULT create_heap(Gpu& gpu, const D3D12_HEAP_DESC& desc, void** out);
/// The heap of a committed resource. Null if there is no room.
Heap* create_implicit_heap(Gpu& gpu, const D3D12_HEAP_DESC& desc);
/// Frees the heap, unless a reference or a placed resource still holds it.
void free_if_unheld(Gpu& gpu, Heap& heap);

/// Makes a range of the heap that of `owner`, at an event that comes after `clock`.
void claim(Gpu& gpu, Heap& heap, Range range, const Owner& owner, const Clock& clock);
/// Takes the memory behind a slice from it, at `stamp`.
void vacate(const Slice& slice, Stamp stamp);

using Pageables = std::span<ID3D12Pageable* const>;

HRESULT make_resident(Gpu& gpu, Pageables objects);
HRESULT evict(Gpu& gpu, Pageables objects);
HRESULT set_priorities(Gpu& gpu, Pageables objects, const D3D12_RESIDENCY_PRIORITY* priorities);
bool check_resident(Gpu& gpu, const Heap& heap, const Resource& user);

}  // namespace pave::fake::d3d12
