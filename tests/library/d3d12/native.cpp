#include "library/native.h"

#include <bit>

namespace pave::test {

std::vector<fake::Profile> profiles() {
  return {fake::discrete(), fake::no_sparse(), fake::old_discrete(), fake::uma(), fake::coherent_uma()};
}

std::vector<fake::Profile> reported_profiles() { return {}; }

fake::Profile unified(uint64_t size) {
  fake::Profile profile = fake::uma();
  profile.local_bytes = size;
  return profile;
}

fake::Profile with_address_space(uint64_t size) {
  fake::Profile profile = fake::discrete();
  profile.resource_address_bits = profile.process_address_bits =
      static_cast<uint32_t>(std::countr_zero(size));
  return profile;
}

fake::Profile with_page_size(fake::Profile profile, uint64_t /*page*/) { return profile; }

bool has_sparse_buffers(const fake::Profile& profile) {
  return profile.tiled_tier != D3D12_TILED_RESOURCES_TIER_NOT_SUPPORTED;
}

bool allows_stray_access(const fake::Profile& profile) {
  return profile.tiled_tier != D3D12_TILED_RESOURCES_TIER_1;
}

uint64_t uniform_alignment(const fake::Profile& /*profile*/) {
  return D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT;
}

uint64_t uniform_reach(const fake::Profile& /*profile*/) { return 64_KiB; }

RigSetup oldest() { return {fake::old_discrete()}; }

fake::Options options_for(const RigSetup& setup) {
  fake::Options options = setup.options;
  if (setup.has_many_writers) options.allow_concurrent_writers = true;
  return options;
}

api::AllocatorDesc describe(const fake::Device& gpu, const RigSetup& setup) {
  if (setup.has_budgets) return {.device = gpu.device(), .adapter = gpu.adapter()};
  const fake::Profile& profile = gpu.profile();
  return {.device = gpu.device(), .memory = {profile.local_bytes, profile.uma ? 0 : profile.non_local_bytes}};
}

bool has_timelines(const fake::Device& /*gpu*/) { return true; }

Usage usual_usage(const fake::Device& /*gpu*/) { return addressed; }

BufferInfo buffer_info(uint64_t size, Usage usage) { return d3d12::buffer_desc(size, usage); }

ImageInfo texture_info(uint32_t width, uint32_t height, uint32_t mips) {
  return {.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
          .Width = width,
          .Height = height,
          .DepthOrArraySize = 1,
          .MipLevels = static_cast<UINT16>(mips),
          .Format = DXGI_FORMAT_R8G8B8A8_UNORM,
          .SampleDesc = {1, 0}};
}

ImageInfo attachment_info(uint32_t width, uint32_t height) {
  ImageInfo info = texture_info(width, height);
  info.Flags = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
  return info;
}

api::ImageRange first_range(const api::Image& image) {
  return image.range(D3D12_RESOURCE_STATE_COMMON, D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE);
}

api::ImageRange later_range(const api::Image& image) {
  return image.range(D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE, D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE);
}

Result<api::Pool> create_pool(api::Allocator& allocator, api::PoolDesc desc) {
  desc.contents = d3d12::Contents::buffers;
  return allocator.create_pool(desc);
}

Result<api::Memory> allocate_raw(api::Allocator& allocator, uint64_t size, uint64_t alignment,
                                 const api::MemoryDesc& desc) {
  return allocator.allocate({size, alignment}, desc, d3d12::Contents::buffers);
}

bool lies_in_type(const fake::Device& gpu, const api::Allocator& allocator, BufferHandle buffer,
                  uint32_t type) {
  const D3D12_HEAP_PROPERTIES found = gpu.memory_at(buffer, 0).value().desc.Properties;
  const D3D12_HEAP_PROPERTIES& wanted = allocator.memory_types()[type].properties;
  return found.Type == wanted.Type && found.CPUPageProperty == wanted.CPUPageProperty &&
         found.MemoryPoolPreference == wanted.MemoryPoolPreference;
}

void record_copy(const fake::Device& /*gpu*/, Commands commands, BufferHandle source,
                 const api::Slice& target) {
  commands->CopyBufferRegion(target.buffer, target.offset, source, 0, target.size);
}

void barrier_to_host(const fake::Device& /*gpu*/, Commands /*commands*/) {}

std::vector<std::string_view> names_of(Call call) {
  switch (call) {
    case Call::allocate:
      return {"CreateHeap", "CreateCommittedResource", "CreateCommittedResource2",
              "CreateCommittedResource3"};
    case Call::create_buffer:
      return {"CreatePlacedResource",    "CreatePlacedResource1",    "CreatePlacedResource2",
              "CreateCommittedResource", "CreateCommittedResource2", "CreateCommittedResource3",
              "CreateReservedResource",  "CreateReservedResource2"};
    // A batch is any number of tile updates and one signal, and only that can fail.
    case Call::bind_batch: return {"Signal"};
    case Call::copy: return {"CopyBufferRegion"};
    case Call::barrier: return {"ResourceBarrier", "Barrier"};
    case Call::flush: return {"Unmap"};
    case Call::invalidate: return {"Map"};
  }
  return {};
}

}  // namespace pave::test
