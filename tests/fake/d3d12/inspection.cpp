// What a test can ask a Device.

#include "fake/common/scheduler.h"
#include "fake/d3d12/execution.h"
#include "fake/d3d12/states.h"
#include "fake/d3d12/textures.h"

namespace pave::fake::d3d12 {
namespace {

using Lock = std::lock_guard<std::mutex>;

std::optional<MemoryInfo> describe(const Heap* heap) {
  if (!heap || !heap->alive) return std::nullopt;
  MemoryInfo info = heap->info;
  info.name = heap->name;
  return info;
}

/// Null after a breach.
Resource* find_texture(Gpu& gpu, ID3D12Resource* handle, uint32_t mip, uint32_t layer, uint32_t plane) {
  auto* texture = gpu.find<Resource>(handle);
  if (!texture) return nullptr;
  const Shape& shape = texture->shape;
  return gpu.require(mip < shape.desc.MipLevels && layer < shape.layers(), "bounds",
                     "{} has no mip {} of layer {}", *texture, mip, layer) &&
                 check_subresource(gpu, *texture, shape.index(mip, layer, plane))
             ? texture
             : nullptr;
}

}  // namespace

std::vector<Breach> Device::breaches() const {
  const Lock lock(gpu_->mutex);
  return gpu_->breaches;
}

uint64_t Device::calls(std::string_view name) const {
  const Lock lock(gpu_->mutex);
  return gpu_->call_count(name);
}

uint64_t Device::allocated_bytes() const {
  const Lock lock(gpu_->mutex);
  return gpu_->segments[0].allocated + gpu_->segments[1].allocated;
}

uint64_t Device::allocated_bytes(uint32_t heap) const {
  const Lock lock(gpu_->mutex);
  return gpu_->segments.at(heap).allocated;
}

uint64_t Device::resident_bytes(uint32_t heap) const {
  const Lock lock(gpu_->mutex);
  return gpu_->segments.at(heap).resident;
}

size_t Device::live_memory_count() const {
  const Lock lock(gpu_->mutex);
  return static_cast<size_t>(std::ranges::count_if(gpu_->heaps, &Heap::alive));
}

size_t Device::live_buffer_count() const {
  const Lock lock(gpu_->mutex);
  return gpu_->live_buffers.size();
}

size_t Device::live_image_count() const {
  const Lock lock(gpu_->mutex);
  return gpu_->live_textures;
}

bool Device::is_alive(IUnknown* object) const {
  const Lock lock(gpu_->mutex);
  const Identity* identity = gpu_->identify(object);
  return identity && identity->object->alive;
}

std::optional<MemoryInfo> Device::memory_info(ID3D12Pageable* memory) const {
  const Lock lock(gpu_->mutex);
  const auto* resource = gpu_->look_up<Resource>(memory);
  return describe(resource && resource->alive ? resource->heap : gpu_->look_up<Heap>(memory));
}

std::vector<MemoryInfo> Device::memories() const {
  const Lock lock(gpu_->mutex);
  std::vector<MemoryInfo> all;
  for (const Heap* heap : gpu_->heaps)
    if (const std::optional<MemoryInfo> info = describe(heap)) all.push_back(*info);
  return all;
}

std::optional<ResourceInfo> Device::resource_info(ID3D12Resource* resource) const {
  const Lock lock(gpu_->mutex);
  const auto* found = gpu_->look_up<Resource>(resource);
  if (!found || !found->alive) return std::nullopt;
  ResourceInfo info = found->info;
  info.name = found->name;
  return info;
}

std::vector<ID3D12CommandQueue*> Device::created_queues() const {
  const Lock lock(gpu_->mutex);
  std::vector<ID3D12CommandQueue*> handles;
  for (const Queue* queue : gpu_->queues)
    if (queue->alive && queue->kept == 0) handles.push_back(queue->as<ID3D12CommandQueue>());
  return handles;
}

std::vector<MappedRange> Device::last_flush() const {
  const Lock lock(gpu_->mutex);
  return gpu_->last_flush;
}

std::vector<MappedRange> Device::last_invalidate() const {
  const Lock lock(gpu_->mutex);
  return gpu_->last_invalidate;
}

D3D12_RESOURCE_STATES Device::buffer_state(ID3D12GraphicsCommandList* cmd, ID3D12Resource* buffer) const {
  const Lock lock(gpu_->mutex);
  const auto* list = gpu_->find<List>(cmd);
  const auto* found = gpu_->find<Resource>(buffer);
  return static_cast<D3D12_RESOURCE_STATES>(list && found ? state_of(*list, *found) : 0);
}

State Device::image_state(ID3D12Resource* image, uint32_t mip, uint32_t layer, uint32_t plane) const {
  const Lock lock(gpu_->mutex);
  Resource* texture = find_texture(*gpu_, image, mip, layer, plane);
  return texture ? texture->subresource(texture->shape.index(mip, layer, plane)).state : State();
}

std::vector<std::byte> Device::image_bytes(ID3D12Resource* image, uint32_t mip, uint32_t layer,
                                           uint32_t plane) const {
  const Lock lock(gpu_->mutex);
  Resource* texture = find_texture(*gpu_, image, mip, layer, plane);
  if (!texture || !gpu_->require_real_bytes()) return {};
  return load({texture, texture->shape.range_of(texture->shape.index(mip, layer, plane))});
}

bool Device::is_bound(ID3D12Resource* buffer, uint64_t offset) const {
  return memory_at(buffer, offset).has_value();
}

std::optional<MemoryInfo> Device::memory_at(ID3D12Resource* buffer, uint64_t offset) const {
  const Lock lock(gpu_->mutex);
  const auto* found = gpu_->look_up<Resource>(buffer);
  return describe(found ? found->bindings.at(offset).heap : nullptr);
}

size_t Device::pending_binds() const {
  const Lock lock(gpu_->mutex);
  return fake::pending_binds(*gpu_);
}

uint64_t Device::bind_ranges() const {
  const Lock lock(gpu_->mutex);
  uint64_t runs = 0;
  for (const TileUpdate& update : gpu_->tile_updates) runs += update.runs.size();
  return runs;
}

std::vector<TileUpdate> Device::tile_updates() const {
  const Lock lock(gpu_->mutex);
  return gpu_->tile_updates;
}

}  // namespace pave::fake::d3d12
