#include "fake/d3d12/heaps.h"

#include <pave/d3d12/resources.h>

#include <bit>

#include "fake/d3d12/com.h"

namespace pave::fake::d3d12 {
namespace {

using pave::d3d12::heap_type_gpu_upload;

class ComHeap final : public Child<ID3D12Heap, Heap, ID3D12Pageable> {
 public:
  PAVE_STRUCT_METHOD(D3D12_HEAP_DESC, GetDesc) {
    const Call call = enter(__func__);
    PAVE_RETURN_STRUCT(info.desc);
  }

 private:
  void destroy() override { free_if_unheld(*gpu, *this); }
};

/// What a kind of heap comes to on this device.
struct Pages {
  D3D12_CPU_PAGE_PROPERTY property;
  bool is_local;

  [[nodiscard]] bool is_host_visible() const { return property != D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE; }
  [[nodiscard]] bool is_cached() const { return property == D3D12_CPU_PAGE_PROPERTY_WRITE_BACK; }
};

Pages pages_of(const Profile& profile, const D3D12_HEAP_PROPERTIES& properties) {
  const auto upload =
      profile.cache_coherent_uma ? D3D12_CPU_PAGE_PROPERTY_WRITE_BACK : D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE;
  switch (properties.Type) {
    case D3D12_HEAP_TYPE_DEFAULT: return {D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE, true};
    case D3D12_HEAP_TYPE_UPLOAD: return {upload, profile.uma};
    case D3D12_HEAP_TYPE_READBACK: return {D3D12_CPU_PAGE_PROPERTY_WRITE_BACK, profile.uma};
    case D3D12_HEAP_TYPE_CUSTOM:
      return {properties.CPUPageProperty,
              profile.uma || properties.MemoryPoolPreference == D3D12_MEMORY_POOL_L1};
    default: return {upload, true};
  }
}

bool check_properties(Gpu& gpu, const D3D12_HEAP_PROPERTIES& properties) {
  const Profile& profile = gpu.profile;
  const bool is_custom = properties.Type == D3D12_HEAP_TYPE_CUSTOM;
  const bool in_l1 = properties.MemoryPoolPreference == D3D12_MEMORY_POOL_L1;
  const Pages pages = pages_of(profile, properties);
  return gpu.require(properties.Type >= D3D12_HEAP_TYPE_DEFAULT && properties.Type <= heap_type_gpu_upload,
                     "D7", "there is no heap type {}", static_cast<int>(properties.Type)) &&
         gpu.require(properties.CreationNodeMask <= 1 && properties.VisibleNodeMask <= 1, "usage",
                     "the device has one node") &&
         gpu.require((properties.CPUPageProperty != D3D12_CPU_PAGE_PROPERTY_UNKNOWN) == is_custom &&
                         (properties.MemoryPoolPreference != D3D12_MEMORY_POOL_UNKNOWN) == is_custom,
                     "D7",
                     "a custom heap sets both its page property and its pool, and any other sets neither") &&
         gpu.require(!in_l1 || !profile.uma, "D7", "unified memory has no pool L1") &&
         gpu.require(!in_l1 || !pages.is_cached(), "D7", "pool L1 is never write-back") &&
         gpu.require(profile.gpu_upload_heaps ||
                         (properties.Type != heap_type_gpu_upload && !(in_l1 && pages.is_host_visible())),
                     "D8", "the host sees video memory only on a device with GPU upload heaps");
}

/// Null if there is no room.
template <class T>
T* allocate(Gpu& gpu, const D3D12_HEAP_DESC& desc) {
  const Pages pages = pages_of(gpu.profile, desc.Properties);
  const uint32_t group = pages.is_local ? 0 : 1;
  Segment& segment = gpu.segments[group];
  if (!segment.has_room(desc.SizeInBytes)) return nullptr;
  segment.allocated += desc.SizeInBytes;
  segment.resident += desc.SizeInBytes;

  T& heap = gpu.create<T>();
  gpu.heaps.push_back(&heap);
  heap.info = {.desc = desc, .heap = group, .dedicated = !heap.handle};
  heap.address = gpu.take_addresses(desc.SizeInBytes);
  heap.size = desc.SizeInBytes;
  heap.host_visible = pages.is_host_visible();
  heap.coherent = !pages.is_cached() || gpu.profile.cache_coherent_uma;
  if (!heap.host_visible && !(desc.Flags & D3D12_HEAP_FLAG_CREATE_NOT_ZEROED)) {
    heap.cells.assign({0, heap.size}, {Tag(0)});
    for (Bytes* bytes : {&heap.device_bytes, &heap.optimal_bytes}) bytes->fill({0, heap.size}, std::byte{0});
  }
  return &heap;
}

void check_unmapped(Gpu& gpu, const Heap& heap) {
  if (!gpu.require(heap.pending == 0, "O8", "{} is released while pending work names it", heap)) return;
  heap.owners.visit({0, heap.size}, [&](Range range, const std::vector<Owner>& owners) {
    for (const Owner& owner : owners)
      if (owner.released)
        gpu.require(gpu.host.covers(*owner.released), "O8",
                    "{} is released before the host has seen it unmapped from {}", heap, *owner.resource);
      else
        gpu.report("O8", "{} is released while mapped to {} at {}",
                   {heap, *owner.resource, range.begin - owner.shift});
  });
}

void check_former_owner(Gpu& gpu, const Heap& heap, uint64_t offset, const Owner& former, const Owner& owner,
                        const Clock& clock) {
  if (former.released)
    gpu.require(clock.covers(*former.released), "O9",
                "{} takes {} at {} without waiting until {} has given it up", *owner.resource, heap, offset,
                *former.resource);
  else
    gpu.report(former.resource->is_reserved() || owner.resource->is_reserved() ? "O9" : "A2",
               "{} takes {} at {}, which {} still has", {*owner.resource, heap, offset, *former.resource});
}

/// The heap whose residency the object stands for, or null after a breach.
Heap* find_pageable(Gpu& gpu, ID3D12Pageable* object) {
  if (!gpu.look_up<Resource>(object)) return gpu.find<Heap>(object);
  const Resource* resource = gpu.find<Resource>(object);
  return resource && gpu.require(resource->info.kind == ResourceInfo::committed, "B4",
                                 "{} is not committed, so it has no residency of its own", *resource)
             ? resource->heap
             : nullptr;
}

/// Empty after a breach.
std::vector<Heap*> find_pageables(Gpu& gpu, Pageables objects) {
  gpu.require(!objects.empty(), "usage", "a call about residency needs an object");
  std::vector<Heap*> heaps;
  for (ID3D12Pageable* object : objects)
    if (!heaps.emplace_back(find_pageable(gpu, object))) return {};
  return heaps;
}

}  // namespace

bool check_heap_kind(Gpu& gpu, const D3D12_HEAP_PROPERTIES& properties, UINT flags) {
  constexpr UINT shared = D3D12_HEAP_FLAG_SHARED;
  constexpr UINT not_zeroed = D3D12_HEAP_FLAG_CREATE_NOT_ZEROED;
  constexpr UINT known = category_flags | shared | not_zeroed | UINT{D3D12_HEAP_FLAG_ALLOW_SHADER_ATOMICS};
  return check_properties(gpu, properties) &&
         gpu.require(!(flags & ~known), "unmodelled", "the heap flags {} are not modelled", flags & ~known) &&
         gpu.require(!(flags & not_zeroed) || gpu.profile.unzeroed_heaps, "D9",
                     "CREATE_NOT_ZEROED needs a device that answers OPTIONS7") &&
         gpu.require(!(flags & shared) || !pages_of(gpu.profile, properties).is_host_visible(), "D8",
                     "a heap that the host can see cannot be shared");
}

bool can_hold(const Heap& heap, const Shape& shape) {
  const D3D12_HEAP_FLAGS denial = shape.is_buffer()   ? D3D12_HEAP_FLAG_DENY_BUFFERS
                                  : shape.is_target() ? D3D12_HEAP_FLAG_DENY_RT_DS_TEXTURES
                                                      : D3D12_HEAP_FLAG_DENY_NON_RT_DS_TEXTURES;
  return !(heap.info.desc.Flags & denial);
}

HRESULT create_heap(Gpu& gpu, const D3D12_HEAP_DESC& desc, void** out) {
  const UINT flags = desc.Flags;
  const int categories = std::popcount(~flags & category_flags);
  if (!check_heap_kind(gpu, desc.Properties, flags) ||
      !gpu.require(desc.SizeInBytes > 0, "usage", "a heap cannot be empty") ||
      !gpu.require(desc.Alignment == 0 || desc.Alignment == default_alignment ||
                       desc.Alignment == multisampled_alignment,
                   "D3", "a heap is aligned to 64 KiB or 4 MiB, not to {}", desc.Alignment) ||
      !gpu.require(categories == 1 || (categories > 1 && gpu.profile.heap_tier != D3D12_RESOURCE_HEAP_TIER_1),
                   "D5", "a heap cannot hold {} kinds of resource on heap tier {}", categories,
                   static_cast<int>(gpu.profile.heap_tier)))
    return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  const Heap* heap = allocate<ComHeap>(gpu, desc);
  if (!heap) return E_OUTOFMEMORY;
  *out = heap->handle;
  return S_OK;
}

Heap* create_implicit_heap(Gpu& gpu, const D3D12_HEAP_DESC& desc) {
  Heap* heap = allocate<Heap>(gpu, desc);
  if (heap) heap->references = 0;
  return heap;
}

void free_if_unheld(Gpu& gpu, Heap& heap) {
  if (heap.references > 0 || heap.placed > 0) return;
  if (!gpu.lost && !heap.info.dedicated) check_unmapped(gpu, heap);
  Segment& segment = gpu.segments[heap.info.heap];
  segment.allocated -= heap.size;
  if (heap.info.residency > 0) segment.resident -= heap.size;
  heap.alive = false;
  heap.owners = {};
  heap.drop_contents();
}

void claim(Gpu& gpu, Heap& heap, Range range, const Owner& owner, const Clock& clock) {
  if (gpu.options.allow_aliasing)
    return heap.owners.update(range, [&](Range, std::vector<Owner>& owners) {
      std::erase_if(owners, [&](const Owner& old) { return old.released && gpu.host.covers(*old.released); });
      owners.push_back(owner);
    });

  heap.owners.visit(range, [&](Range part, const std::vector<Owner>& owners) {
    // The tile mappings of a removed device never change again, and no longer matter.
    if (!gpu.lost)
      for (const Owner& former : owners) check_former_owner(gpu, heap, part.begin, former, owner, clock);
    // Only a resource placed in memory that has never been used inherits anything: a new heap's zeros.
    if (owners.empty() && !owner.resource->is_reserved()) return;
    heap.cells.assign(part, {});
    if (gpu.real_bytes)
      for (Bytes* bytes : {&heap.device_bytes, &heap.optimal_bytes}) bytes->discard(part);
  });
  heap.owners.assign(range, {owner});
}

void vacate(const Slice& slice, Stamp stamp) {
  slice.resource->bindings.visit(slice.range, [&](Range range, const Binding& binding) {
    if (!binding.heap || !binding.heap->alive) return;
    binding.heap->owners.update(range.shifted(binding.shift), [&](Range, std::vector<Owner>& owners) {
      for (Owner& owner : owners)
        if (owner.resource == slice.resource && owner.shift == binding.shift) owner.released = stamp;
    });
  });
}

HRESULT make_resident(Gpu& gpu, Pageables objects) {
  const std::vector<Heap*> heaps = find_pageables(gpu, objects);
  if (heaps.empty()) return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  uint64_t bytes[2]{};
  for (const Heap* heap : heaps)
    if (heap->info.residency == 0) bytes[heap->info.heap] += heap->size;
  if (!gpu.segments[0].has_room(bytes[0]) || !gpu.segments[1].has_room(bytes[1])) return E_OUTOFMEMORY;
  for (Heap* heap : heaps)
    if (heap->info.residency++ == 0) gpu.segments[heap->info.heap].resident += heap->size;
  return S_OK;
}

HRESULT evict(Gpu& gpu, Pageables objects) {
  const std::vector<Heap*> heaps = find_pageables(gpu, objects);
  if (heaps.empty()) return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  for (Heap* heap : heaps) {
    if (!gpu.require(heap->info.residency > 0, "B4", "{} is evicted more often than it was made resident",
                     *heap))
      continue;
    if (--heap->info.residency > 0) continue;
    gpu.require(gpu.is_idle(*heap), "B4", "{} is evicted before the host has seen the work on it finish",
                *heap);
    gpu.segments[heap->info.heap].resident -= heap->size;
  }
  return S_OK;
}

HRESULT set_priorities(Gpu& gpu, Pageables objects, const D3D12_RESIDENCY_PRIORITY* priorities) {
  const std::vector<Heap*> heaps = find_pageables(gpu, objects);
  if (heaps.empty()) return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  for (Heap* heap : heaps) heap->info.priority = *priorities++;
  return S_OK;
}

bool check_resident(Gpu& gpu, const Heap& heap, const Resource& user) {
  return gpu.require(heap.info.residency > 0, "B4", "a command uses {} while {} behind it is evicted", user,
                     heap);
}

}  // namespace pave::fake::d3d12
