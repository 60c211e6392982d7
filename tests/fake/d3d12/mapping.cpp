#include "fake/d3d12/mapping.h"

namespace pave::fake::d3d12 {
namespace {

/// The bytes that a call names, which may be none. Empty after a breach.
std::optional<Range> find_range(Gpu& gpu, const Resource& buffer, UINT subresource,
                                const D3D12_RANGE* given) {
  const uint64_t size = buffer.shape.desc.Width;
  const Range range = given ? Range{given->Begin, std::max(given->Begin, given->End)} : Range{0, size};
  const bool valid =
      buffer.alive && gpu.require(buffer.heap, "S7", "reserved {} cannot be mapped", buffer) &&
      gpu.require(buffer.heap->host_visible, "H7", "{} is in memory that the host cannot see", buffer) &&
      gpu.require(buffer.shape.is_buffer(), "unmodelled", "mapping a texture is not modelled") &&
      gpu.require(subresource == 0, "bounds", "{} has no subresource {}", buffer, subresource) &&
      gpu.require(range.size() == 0 || range.end <= size, "H7",
                  "the range from {} to {} passes the end of {} at {}", range.begin, range.end, buffer, size);
  return valid ? std::optional(range) : std::nullopt;
}

void move_bytes(Gpu& gpu, const Resource& buffer, Range range, void (*move)(Storage&, Range),
                std::vector<MappedRange>& last) {
  if (range.size() == 0) return;
  last = {{buffer.as<ID3D12Resource>(), range.begin, range.size()}};
  if (gpu.real_bytes && !buffer.heap->coherent) move(*buffer.heap, range.shifted(buffer.info.offset));
}

}  // namespace

HRESULT map(Gpu& gpu, Resource& buffer, UINT subresource, const D3D12_RANGE* read, void** out) {
  const std::optional<Range> range = find_range(gpu, buffer, subresource, read);
  if (!range) return refused;
  if (const HRESULT fault = gpu.fault()) return fault;
  if (!make_host_bytes(*buffer.heap)) return E_OUTOFMEMORY;
  ++buffer.info.maps;
  move_bytes(gpu, buffer, *range, invalidate, gpu.last_invalidate);
  if (out) *out = buffer.heap->host_bytes() + buffer.info.offset;
  return S_OK;
}

void unmap(Gpu& gpu, Resource& buffer, UINT subresource, const D3D12_RANGE* written) {
  const std::optional<Range> range = find_range(gpu, buffer, subresource, written);
  if (!range ||
      !gpu.require(buffer.info.maps > 0, "H7", "{} is unmapped more often than it was mapped", buffer))
    return;
  --buffer.info.maps;
  move_bytes(gpu, buffer, *range, flush, gpu.last_flush);
}

}  // namespace pave::fake::d3d12
