// Mapping, flushing and invalidating.

#include <span>

#include "fake/contents.h"
#include "fake/entry_points.h"

namespace pave::fake {
namespace {

VKAPI_ATTR VkResult VKAPI_CALL map_memory(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset,
                                          VkDeviceSize size, VkMemoryMapFlags /*flags*/, void** out) {
  const Call gpu(device, "vkMapMemory");
  Memory* memory = gpu->find(gpu->memories, handle);
  if (!memory ||
      !gpu->require(memory->host_visible, "H1", "{} is mapped, but is not host-visible", *memory) ||
      !gpu->require(!memory->mapping, "H1", "{} can have only one mapping at a time", *memory) ||
      !gpu->require(fits(offset, size == VK_WHOLE_SIZE ? 1 : size, memory->size), "bounds",
                    "a mapping of {} bytes at {} must lie inside {}", size, offset, *memory))
    return refused;
  if (const VkResult fault = gpu->fault(VK_ERROR_MEMORY_MAP_FAILED)) return fault;

  if (!make_host_bytes(*memory)) return VK_ERROR_MEMORY_MAP_FAILED;
  memory->mapping = Range{offset, size == VK_WHOLE_SIZE ? memory->size : offset + size};
  *out = memory->host_bytes() + offset;
  return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL unmap_memory(VkDevice device, VkDeviceMemory handle) {
  const Call gpu(device, "vkUnmapMemory");
  Memory* memory = gpu->find(gpu->memories, handle);
  if (memory &&
      gpu->require(memory->mapping.has_value(), "H1", "{} is unmapped without being mapped", *memory))
    memory->mapping.reset();
}

/// The bytes that a flush or an invalidate names. Empty, and a breach, unless they are whole atoms of a
/// mapping.
std::optional<Range> find_atoms(Gpu& gpu, const Memory& memory, uint64_t offset, uint64_t size) {
  if (!memory.mapping) {
    gpu.report("H2", "{} is flushed or invalidated without being mapped", {memory});
    return std::nullopt;
  }
  const Range mapping = *memory.mapping;
  const uint64_t atom = gpu.profile.non_coherent_atom_size;
  if (size == VK_WHOLE_SIZE) size = mapping.end - offset;
  if (!gpu.require(offset >= mapping.begin && fits(offset, size, mapping.end), "H2",
                   "a range of {} bytes at {} must be non-empty and inside the mapping of {}, from {} to {}",
                   size, offset, memory, mapping.begin, mapping.end) ||
      !gpu.require(offset % atom == 0 && (size % atom == 0 || offset + size == memory.size), "H2",
                   "a range of {} bytes at {} must be whole atoms of {} bytes, up to the end of {} at {}",
                   size, offset, atom, memory, memory.size))
    return std::nullopt;
  return Range{offset, offset + size};
}

VkResult move_atoms(Gpu& gpu, std::span<const VkMappedMemoryRange> ranges, void (*move)(Storage&, Range),
                    std::vector<MappedRange>& last) {
  if (!gpu.require(!ranges.empty(), "usage", "a flush or an invalidate needs a range")) return refused;
  std::vector<std::pair<Memory*, Range>> places;
  for (const VkMappedMemoryRange& range : ranges) {
    gpu.check_struct(&range, VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE);
    Memory* memory = gpu.find(gpu.memories, range.memory);
    const auto atoms = memory ? find_atoms(gpu, *memory, range.offset, range.size) : std::nullopt;
    if (!atoms) return refused;
    places.emplace_back(memory, *atoms);
  }
  if (const VkResult fault = gpu.fault()) return fault;

  last.clear();
  for (const VkMappedMemoryRange& range : ranges) last.push_back({range.memory, range.offset, range.size});
  for (const auto& [memory, atoms] : places)
    if (gpu.options.real_bytes && !memory->coherent) move(*memory, atoms);
  return VK_SUCCESS;
}

VKAPI_ATTR VkResult VKAPI_CALL flush_ranges(VkDevice device, uint32_t count,
                                            const VkMappedMemoryRange* ranges) {
  const Call gpu(device, "vkFlushMappedMemoryRanges");
  return move_atoms(*gpu, {ranges, count}, flush, gpu->last_flush);
}

VKAPI_ATTR VkResult VKAPI_CALL invalidate_ranges(VkDevice device, uint32_t count,
                                                 const VkMappedMemoryRange* ranges) {
  const Call gpu(device, "vkInvalidateMappedMemoryRanges");
  return move_atoms(*gpu, {ranges, count}, invalidate, gpu->last_invalidate);
}

}  // namespace

std::vector<EntryPoint> mapping_entry_points() {
  return {
      {PAVE_FAKE_ENTRY(vkMapMemory, map_memory)},
      {PAVE_FAKE_ENTRY(vkUnmapMemory, unmap_memory)},
      {PAVE_FAKE_ENTRY(vkFlushMappedMemoryRanges, flush_ranges)},
      {PAVE_FAKE_ENTRY(vkInvalidateMappedMemoryRanges, invalidate_ranges)},
  };
}

}  // namespace pave::fake
