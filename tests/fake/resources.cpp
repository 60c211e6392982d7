#include "fake/resources.h"

#include <set>

#include "fake/contents.h"

namespace pave::fake {
namespace {

Stamp host_event(Gpu& gpu) { return gpu.host.advance(Gpu::host_lane); }

bool needs_dedicated(const Gpu& gpu, const Resource& resource) {
  return !resource.is_sparse &&
         (gpu.profile.requires_dedicated || forces_dedicated(gpu, resource.external_types));
}

bool check_external(Gpu& gpu, const Resource& resource, const Memory& memory) {
  const VkExternalMemoryHandleTypeFlags declared = resource.external_types;
  return gpu.require((!memory.export_types || (memory.export_types & declared)) &&
                         (!memory.import_type || (memory.import_type & declared)) &&
                         (!declared || memory.export_types || memory.import_type),
                     "V9", "{} declares the external handle types {}, but {} exports {} and imports {}",
                     resource, declared, memory, memory.export_types, memory.import_type);
}

/// Takes the memory behind `slice` from it.
void release_memory(const Slice& slice, Stamp stamp) {
  slice.resource->bindings.visit(slice.range, [&](Range range, const Binding& binding) {
    if (!binding.memory || !binding.memory->alive) return;
    binding.memory->owners.update(range.shifted(binding.shift), [&](Range, Owner& owner) {
      if (owner.resource == slice.resource && owner.shift == binding.shift) owner.released = stamp;
    });
  });
}

/// Calls `function(resource)` for those that share a `unit` of the memory with `place`, but not a byte.
void visit_neighbours(const Memory& memory, Range place, uint64_t unit, auto&& function) {
  for (const Range side :
       {Range{place.begin / unit * unit, place.begin}, Range{place.end, round_up(place.end, unit)}}) {
    if (side.size() == 0) continue;
    memory.owners.visit(side, [&](Range, const Owner& owner) {
      if (!owner.resource || owner.released) return;
      const bool is_alias = !owner.resource->is_sparse && owner.shift < place.end &&
                            place.begin < owner.shift + owner.resource->requirements.size;
      if (!is_alias) function(*owner.resource);
    });
  }
}

void check_neighbours(Gpu& gpu, const Resource& resource, const Memory& memory, Range place) {
  const uint64_t granularity = gpu.profile.buffer_image_granularity;
  const uint64_t atom = gpu.profile.non_coherent_atom_size;
  // Among aliases, sharing a page is judged when they are used.
  if (memory.has_held[!resource.is_optimal] && !gpu.options.allow_aliasing)
    visit_neighbours(memory, place, granularity, [&](const Resource& other) {
      gpu.require(other.is_optimal == resource.is_optimal, "V2",
                  "{} at {} of {} shares a page of {} bytes with {}, and only one of them is linear",
                  resource, place.begin, memory, granularity, other);
    });
  if (memory.host_visible && !memory.coherent)
    visit_neighbours(memory, place, atom, [&](const Resource& other) {
      gpu.require(&other == &resource, "H3", "{} at {} of non-coherent {} shares an atom of {} bytes with {}",
                  resource, place.begin, memory, atom, other);
    });
}

}  // namespace

bool check_sharing(Gpu& gpu, VkSharingMode mode, uint32_t count, const uint32_t* families) {
  if (mode == VK_SHARING_MODE_EXCLUSIVE) return true;
  const std::set distinct(families, families + count);
  return gpu.require(
      count > 1 && distinct.size() == count && *distinct.rbegin() < gpu.profile.queue_families.size(),
      "usage", "a concurrent resource must name two or more of the queue families, each once");
}

uint32_t usable_types(const Gpu& gpu, bool is_transient) {
  VkMemoryPropertyFlags excluded = VK_MEMORY_PROPERTY_PROTECTED_BIT;
  if (!is_transient) excluded |= VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
  uint32_t types = 0;
  for (uint32_t type = 0; type < gpu.profile.memory.memoryTypeCount; ++type)
    if (!(gpu.profile.memory.memoryTypes[type].propertyFlags & excluded)) types |= 1U << type;
  return types;
}

bool forces_dedicated(const Gpu& gpu, VkExternalMemoryHandleTypeFlags types) {
  return gpu.profile.external_requires_dedicated && (types & ~host_pointer_types) != 0;
}

void write_requirements(Gpu& gpu, const Resource* resource, VkMemoryRequirements2* out) {
  constexpr auto dedicated = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS;
  gpu.check_struct(out, VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, {dedicated});
  if (!resource) return;
  out->memoryRequirements = resource->requirements;
  if (auto* next = find_next<VkMemoryDedicatedRequirements>(out, dedicated)) {
    const bool required = needs_dedicated(gpu, *resource);
    next->requiresDedicatedAllocation = required;
    next->prefersDedicatedAllocation = required || (gpu.profile.prefers_dedicated && !resource->is_sparse);
  }
}

bool check_usable(Gpu& gpu, const Resource& resource) {
  return gpu.require(resource.is_sparse || resource.bindings.at(0).memory, "V1",
                     "{} is used before it is bound", resource);
}

bool check_backing(Gpu& gpu, const Resource& resource, const Memory& memory, uint64_t offset, uint64_t size) {
  const bool is_transient = resource.is_image && (resource.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT);
  return gpu.require(is_transient || !(memory.flags & VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT), "V8",
                     "lazily allocated {} cannot back {}, which is no transient attachment", memory,
                     resource) &&
         gpu.require((resource.requirements.memoryTypeBits >> memory.type) & 1U, "V1",
                     "memory type {} is not among those that {} requires", memory.type, resource) &&
         gpu.require(fits(offset, size, memory.size), "V1", "{} needs {} bytes at {} of {}, which has {}",
                     resource, size, offset, memory, memory.size) &&
         gpu.require(!resource.has_address || memory.device_address, "V4",
                     "{} must be allocated with the device address flag to back {}", memory, resource) &&
         check_external(gpu, resource, memory);
}

VkResult bind_memory(Gpu& gpu, Resource* resource, VkDeviceMemory handle, uint64_t offset) {
  Memory* memory = gpu.find(gpu.memories, handle);
  if (!resource || !memory) return refused;
  const VkMemoryRequirements& needs = resource->requirements;
  if (!gpu.require(!resource->is_sparse, "S7",
                   "sparse {} is bound only through a queue, never as one mappable range", *resource) ||
      !gpu.require(!resource->bindings.at(0).memory, "V1", "{} can be bound only once", *resource) ||
      !gpu.require(offset % needs.alignment == 0, "V1", "{} needs an offset aligned to {}, not {}", *resource,
                   needs.alignment, offset) ||
      !gpu.require(memory->dedicated_to ? memory->dedicated_to == resource : !needs_dedicated(gpu, *resource),
                   "V5", "{} is not dedicated to {}, as one of the two requires", *memory, *resource) ||
      !check_backing(gpu, *resource, *memory, offset, needs.size))
    return refused;
  if (const VkResult fault = gpu.fault()) return fault;
  // What had the memory before is no alias: the buffer's bytes are undefined as those of any new one are.
  if (gpu.options.allow_aliasing && !resource->is_image) {
    memory->tenancies.update({offset, offset + needs.size}, [](Range, Tenancy& tenancy) {
      if (tenancy.owner && !tenancy.owner->alive) tenancy.owner = nullptr;
    });
  }
  rebind(gpu, {{resource, {0, needs.size}}, memory, offset}, host_event(gpu), gpu.host);
  // What an earlier owner left on its way to the host must not arrive while the new one writes there.
  if (gpu.options.real_bytes && !gpu.options.allow_aliasing) reveal(*memory, {offset, offset + needs.size});
  return VK_SUCCESS;
}

void rebind(Gpu& gpu, const Bind& bind, Stamp stamp, const Clock& clock) {
  Resource& resource = *bind.slice.resource;
  const uint64_t shift = bind.memory_offset - bind.slice.range.begin;
  release_memory(bind.slice, stamp);
  resource.bindings.assign(bind.slice.range, {bind.memory, shift, stamp});
  if (!bind.memory || !bind.memory->alive) return;

  Memory& memory = *bind.memory;
  const Range place = bind.slice.range.shifted(shift);
  memory.owners.visit(place, [&](Range part, const Owner& owner) {
    if (!owner.resource || (owner.resource == &resource && owner.shift == shift)) return;
    if (owner.released && clock.covers(*owner.released)) return;
    // A sparse buffer that must be wholly bound may fill its gaps with the same memory.
    if (owner.resource == &resource && resource.is_sparse && !resource.is_partly_backed) return;
    if (gpu.require(gpu.options.allow_aliasing && !resource.is_sparse && !owner.resource->is_sparse, "O9",
                    "{} at {} is bound to {} at {} while it may still be bound to {} at {}", memory,
                    part.begin, resource, part.begin - shift, *owner.resource, part.begin - owner.shift))
      memory.aliased.push_back(owner.resource);
  });
  check_neighbours(gpu, resource, memory, place);
  memory.owners.assign(place, {&resource, shift});
  memory.has_held[resource.is_optimal] = true;
}

void release_resource(Gpu& gpu, Resource& resource) {
  gpu.require(gpu.is_idle(resource), "lifetime",
              "{} is destroyed before the host has seen the commands and binds that name it finish",
              resource);
  release_memory({&resource, {0, resource.requirements.size}}, host_event(gpu));
  resource.bindings = {};
}

}  // namespace pave::fake
