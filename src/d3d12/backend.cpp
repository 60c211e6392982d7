#include "d3d12/backend.h"

#include <cstring>

#include "d3d12/blueprint.h"
#include "d3d12/errors.h"
#include "d3d12/mapping.h"

namespace pave::d3d12 {
namespace {

using core::from_handle;
using core::Handle;
using core::to_handle;

D3D12_RESOURCE_FLAGS usage_of(const core::BufferUse& use) {
  return static_cast<D3D12_RESOURCE_FLAGS>(static_cast<UINT>(use.native_usage));
}

Blueprint blueprint_of(const Device& device, const core::BufferUse& use, uint64_t size) {
  return {device, convert<D3D12_RESOURCE_DESC1>(buffer_desc(size, usage_of(use)))};
}

}  // namespace

void give_name(ID3D12Object* object, const char* name) {
  // A name is only an aid, so a failure is no reason to fail.
  object->SetPrivateData(debug_name_id, static_cast<UINT>(std::strlen(name)), name);
}

Result<Backend*> Backend::create(const AllocatorDesc& desc) {
  PAVE_TRY(core::Host::check(desc.host));
  Result<Device> device = Device::describe(desc);
  PAVE_TRY(device);

  // Made even without tiled resources, so that callers can always wait on `ready`.
  ID3D12Fence* created = nullptr;
  PAVE_TRY(check("CreateFence", desc.device->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_PPV_ARGS(&created))));
  Reference<ID3D12Fence> fence(created);
  give_name(created, "Pave ready");

  const core::Host host(desc.host);
  if (auto* backend = host.create<Backend>(host, std::move(*device), std::move(fence))) return backend;
  return core::no_host_memory("an allocator", sizeof(Backend));
}

Backend::Backend(const core::Host& host, Device device, Reference<ID3D12Fence> fence)
    : host_(host), device_(std::move(device)), fence_(std::move(fence)), tiles_(host) {}

void Backend::shut_down() { host_.destroy(this); }

// Memory

bool Backend::query_budget(std::span<core::HeapReport> heaps) {
  Adapter3* const adapter = device_.com.adapter.get();
  for (UINT group = 0; group < heaps.size(); ++group) {
    Adapter3::MemoryInfo info{};
    if (!adapter || FAILED(adapter->query_video_memory_info(0, group, &info))) return false;
    heaps[group] = {info.budget, info.usage};
  }
  return true;
}

Result<core::Memory> Backend::allocate_memory(const core::MemoryDesc& desc) {
  Result<core::Memory> memory = desc.particulars.native ? create_committed(desc) : create_heap(desc);
  const D3D12_RESIDENCY_PRIORITY level = level_of(desc.priority);
  if (!memory || !device_.com.v1 || level == D3D12_RESIDENCY_PRIORITY_NORMAL) return memory;

  auto* const pageable = from_handle<ID3D12Pageable*>(memory->handle);
  const Result<> ranked =
      check("SetResidencyPriority", device_.com.v1->SetResidencyPriority(1, &pageable, &level));
  if (ranked) return memory;
  free_memory(memory->handle);
  return ranked.error();
}

D3D12_HEAP_FLAGS Backend::flags_for(const core::MemoryDesc& desc, bool may_skip_zeroing) const {
  // What another process can open must not show it this one's old bytes.
  if (desc.native_flags != 0) return static_cast<D3D12_HEAP_FLAGS>(desc.native_flags);
  return may_skip_zeroing && device_.features.unzeroed_heaps ? D3D12_HEAP_FLAG_CREATE_NOT_ZEROED
                                                             : D3D12_HEAP_FLAG_NONE;
}

Result<core::Memory> Backend::create_heap(const core::MemoryDesc& desc) const {
  const MemoryType& type = device_.types[desc.type];
  const D3D12_HEAP_DESC info{desc.size, type.properties, type.alignment, type.flags | flags_for(desc, true)};
  ID3D12Heap* heap = nullptr;
  PAVE_TRY(check("CreateHeap", device_.com.base->CreateHeap(&info, IID_PPV_ARGS(&heap)),
                 ErrorCode::out_of_device_memory));
  give_name(heap, "Pave block");
  return core::Memory{to_handle(heap)};
}

Result<core::Memory> Backend::create_committed(const core::MemoryDesc& desc) const {
  const auto& blueprint = *static_cast<const Blueprint*>(desc.particulars.native);
  // A target that is zeroed needs no first clear.
  auto resource =
      blueprint.commit(device_.types[desc.type].properties, flags_for(desc, !blueprint.is_target()));
  PAVE_TRY(resource);
  const Result<std::byte*> data = desc.mapped && blueprint.is_buffer() ? map(resource->get()) : nullptr;
  PAVE_TRY(data);
  return core::Memory{to_handle(resource->release()), *data};
}

void Backend::free_memory(Handle memory) { from_handle<IUnknown*>(memory)->Release(); }

Result<> Backend::set_resident(Handle memory, bool resident) {
  auto* const pageable = from_handle<ID3D12Pageable*>(memory);
  if (!resident) return check("Evict", device_.com.base->Evict(1, &pageable));
  return check("MakeResident", device_.com.base->MakeResident(1, &pageable), ErrorCode::out_of_device_memory);
}

Result<> Backend::sync(std::span<const core::MemoryRange> ranges, core::Sync direction) {
  for (const auto& [buffer, range] : ranges)
    PAVE_TRY(remap(from_handle<ID3D12Resource*>(buffer), range, direction));
  return {};
}

// Buffers

// Without tight alignment, which a whole block has no use for, every buffer takes whole tiles.
Result<core::Buffer> Backend::prepare_buffer(const core::BufferUse& use, uint64_t size) {
  return core::Buffer{.size = size,
                      .requirements = {core::round_up(size, tile_size), tile_size,
                                       device_.types.bits_for_buffer(usage_of(use))}};
}

Result<> Backend::place_buffer(core::Buffer& buffer, const core::BufferUse& use, const core::Memory& memory,
                               uint64_t offset) {
  auto* const heap = from_handle<ID3D12Heap*>(memory.handle);
  const D3D12_HEAP_PROPERTIES properties =
      returned<D3D12_HEAP_DESC>([&](auto... out) { return heap->GetDesc(out...); }).Properties;
  // A constant buffer view of the last slice covers whole units too.
  const uint64_t size = core::round_up(buffer.size, D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT);
  auto resource = blueprint_of(device_, use, size).place(heap, properties.Type, offset);
  PAVE_TRY(resource);
  const Result<std::byte*> data = core::is_for_host(intent_for(properties)) ? map(resource->get()) : nullptr;
  PAVE_TRY(data);
  give_name(resource->get(), "Pave buffer");
  buffer.data = *data;
  buffer.address = (*resource)->GetGPUVirtualAddress();
  buffer.handle = to_handle(resource->release());
  return {};
}

Result<core::Buffer> Backend::reserve_buffer(const core::BufferUse& use, uint64_t size) {
  PAVE_TRY(tiles_.open(device_.com.base.get()));
  auto resource = blueprint_of(device_, use, size).reserve();
  PAVE_TRY(resource);
  give_name(resource->get(), "Pave sparse buffer");
  Result<core::Buffer> buffer = prepare_buffer(use, size);
  buffer->address = (*resource)->GetGPUVirtualAddress();
  buffer->handle = to_handle(resource->release());
  return buffer;
}

void Backend::destroy(const core::Object& object) { from_handle<IUnknown*>(object.handle)->Release(); }

void Backend::set_name(Handle object, const char* name) {
  give_name(from_handle<ID3D12Object*>(object), name);
}

// Only one queue at a time may write a resource, so each type of queue gets buffers of its own.
core::BufferUse Backend::staging_use(Handle writer) const {
  const auto queue =
      writer != 0 ? from_handle<ID3D12CommandList*>(writer)->GetType() : D3D12_COMMAND_LIST_TYPE_DIRECT;
  return {.native_usage = static_cast<uint64_t>(queue) << 32, .native_sharing = core::BufferUse::every_queue};
}

// Tile mappings and fences

Handle Backend::bind_timeline() const { return to_handle(fence_.get()); }

Result<> Backend::submit_binds(std::span<const core::Bind> binds, uint64_t batch,
                               std::span<const core::Wait> waits) {
  return tiles_.submit(binds, fence_.get(), batch, waits);
}

Result<uint64_t> Backend::read_timeline(Handle timeline) {
  const uint64_t value = from_handle<ID3D12Fence*>(timeline)->GetCompletedValue();
  // That is what every fence of a removed device says.
  const HRESULT removal = value == UINT64_MAX ? device_.com.base->GetDeviceRemovedReason() : S_OK;
  if (SUCCEEDED(removal)) return value;
  return Error(ErrorCode::device_lost, "the device is lost: GetDeviceRemovedReason gives {x}",
               static_cast<uint32_t>(removal))
      .with_native(static_cast<int32_t>(removal));
}

Result<> Backend::wait_timeline(Handle timeline, uint64_t value) {
  // With no event, the call itself waits.
  PAVE_TRY(check("SetEventOnCompletion",
                 from_handle<ID3D12Fence*>(timeline)->SetEventOnCompletion(value, nullptr)));
  PAVE_TRY(read_timeline(timeline));
  return {};
}

}  // namespace pave::d3d12
