#include "fake/d3d12/execution.h"

#include "fake/d3d12/heaps.h"

namespace pave::fake::d3d12 {
namespace {

/// Calls `function(heap, range in that heap, offset in the slice)` for each part that has a live heap.
void visit_heaps(const Slice& slice, auto&& function) {
  slice.resource->bindings.visit(slice.range, [&](Range range, const Binding& binding) {
    if (binding.heap && binding.heap->alive)
      function(*binding.heap, range.shifted(binding.shift), range.begin - slice.range.begin);
  });
}

/// Whether the slice's tags stand in for its bytes in a mapping.
bool is_mirrored(const Gpu& gpu, const Slice& slice) {
  return !gpu.real_bytes && slice.resource->shape.is_buffer();
}

bool has_safe_null_tiles(const Gpu& gpu) { return gpu.profile.tiled_tier >= D3D12_TILED_RESOURCES_TIER_2; }

bool decays(const Resource& texture, const Subresource& subresource, D3D12_COMMAND_LIST_TYPE type) {
  return std::holds_alternative<D3D12_RESOURCE_STATES>(subresource.state) &&
         (type == D3D12_COMMAND_LIST_TYPE_COPY ||
          texture.shape.has(D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS) ||
          (subresource.in_list.promoted && !subresource.in_list.written));
}

}  // namespace

std::vector<std::byte> load(const Slice& slice) {
  std::vector<std::byte> bytes(slice.range.size(), garbage);
  visit_heaps(slice, [&](const Heap& heap, Range range, uint64_t offset) {
    const auto out = std::span(bytes).subspan(offset, range.size());
    if (slice.resource->shape.is_buffer())
      fake::load(heap, range, out);
    else
      heap.optimal_bytes.read(range.begin, out);
  });
  return bytes;
}

Execution::Execution(Gpu& device, Batch& batch)
    : gpu(device),
      aliasing(device, batch.clock, stamp_),
      queue_(static_cast<Queue&>(*batch.queue)),
      clock_(batch.clock) {
  clock_.add(queue_.awaited);
}

void Execution::run(const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    stamp_ = gpu.executed.advance(queue_.lane);
    command(*this);
    clock_.add(stamp_);
  }
  for (const auto& [texture, subresource] : used_) {
    if (decays(*texture, *subresource, queue_.type)) subresource->state = D3D12_RESOURCE_STATE_COMMON;
    subresource->in_list = {};
  }
}

Stamp Execution::finish() {
  const Stamp end = gpu.executed.advance(queue_.lane);
  clock_.add(end);
  queue_.awaited = clock_;
  return end;
}

/// Calls `function(heap, range in that heap, shift from the resource)` for each part of the slice.
void Execution::translate(const Slice& slice, auto&& function) {
  Resource& resource = *slice.resource;
  if (!resource.alive) return;  // That has been reported already.
  if (resource.is_reserved())
    resource.bindings.update(
        {slice.range.begin / tile_size * tile_size, round_up(slice.range.end, tile_size)},
        [&](Range, Binding& binding) { binding.uses.add(stamp_); });
  resource.bindings.visit(slice.range, [&](Range range, const Binding& binding) {
    Heap* heap = binding.heap;
    if (!heap)
      return gpu.report(has_safe_null_tiles(gpu) ? "O4" : "O11",
                        "a command uses {} at {}, where no tile is mapped", {resource, range.begin});
    if (gpu.require(clock_.covers(binding.changed), "O4",
                    "a command uses {} at {} without waiting for its tile mapping", resource, range.begin) &&
        gpu.require(heap->alive, "O8", "a command uses {} after {} behind it was released", resource,
                    *heap) &&
        check_resident(gpu, *heap, resource)) {
      heap->uses.add(stamp_);
      function(*heap, range.shifted(binding.shift), binding.shift);
    }
  });
}

/// Calls `function(range in the resource, tag)` for each run of the slice.
void Execution::read_tags(const Slice& slice, auto&& function) {
  translate(slice, [&](Heap& heap, Range range, uint64_t shift) {
    const auto check = [&](const Access& earlier, uint64_t at) {
      check_order(earlier, *slice.resource, at - shift);
    };
    heap.read_tags(range, {.stamp = stamp_}, check, [&](Range part, const Tag& tag) {
      function(part.shifted(0 - shift),
               is_mirrored(gpu, slice) && host_zeroed(heap, part, tag) ? Tag(0) : tag);
    });
  });
}

void Execution::write_tag(const Slice& slice, const Tag& tag) {
  Resource& resource = *slice.resource;
  const Stamp last = std::exchange(resource.last_write, stamp_);
  if (resource.shape.is_buffer() && !gpu.options.allow_concurrent_writers)
    gpu.require(last == stamp_ || clock_.covers(last), "A11",
                "two queues write {}, and neither waits for the other", resource);
  translate(slice, [&](Heap& heap, Range range, uint64_t shift) {
    heap.write_tag(range, {.stamp = stamp_, .writes = true}, tag,
                   [&](const Access& earlier, uint64_t at) { check_order(earlier, resource, at - shift); });
    if (is_mirrored(gpu, slice)) show_to_host(heap, range, tag);
  });
}

void Execution::store(const Slice& slice, std::span<const std::byte> bytes) {
  const bool is_buffer = slice.resource->shape.is_buffer();
  visit_heaps(slice, [&](Heap& heap, Range range, uint64_t offset) {
    Bytes& stored = is_buffer ? heap.device_bytes : heap.optimal_bytes;
    if (bytes.empty())
      stored.discard(range);
    else
      stored.write(range.begin, bytes.subspan(offset, range.size()));
    // It takes no barrier to send a write to the host.
    if (is_buffer && hide(heap, range, stamp_)) queue_.sent.push_back({&heap, range, stamp_, stamp_});
  });
}

/// For two accesses to the same memory, of which at least one writes.
void Execution::check_order(const Access& earlier, const Resource& resource, uint64_t offset) {
  if (clock_.covers(earlier.stamp)) return;
  if (earlier.stamp == stamp_)
    gpu.report("M2", "the two sides of a copy overlap in memory, in {} at {}", {resource, offset});
  else
    gpu.report("race", "two queues use the memory of {} at {}, one writes, and neither waits for the other",
               {resource, offset});
}

void Execution::write(const Slice& slice, uint64_t tag, Scope scope) {
  aliasing.access(*slice.resource, scope, true);
  write_tag(slice, tag);
  if (gpu.real_bytes) store(slice, repeat(static_cast<uint32_t>(tag), slice.range.size()));
}

void Execution::expect(const Slice& slice, uint64_t tag, Scope scope) {
  // The host can write zeros, but no other tag.
  if (gpu.real_bytes && tag == 0) return expect_bytes(slice, repeat(0, slice.range.size()), scope);
  aliasing.access(*slice.resource, scope, false);
  read_tags(slice,
            [&](Range range, const Tag& found) { gpu.expect_tag(*slice.resource, range, found, tag); });
}

void Execution::expect_bytes(const Slice& slice, std::span<const std::byte> bytes, Scope scope) {
  aliasing.access(*slice.resource, scope, false);
  read_tags(slice, [](Range, const Tag&) {});
  gpu.expect_bytes(*slice.resource, slice.range.begin, load(slice), bytes);
}

void Execution::stray(const Slice& slice, bool writes) {
  if (!slice.resource->alive) return;
  slice.resource->bindings.visit(slice.range, [&](Range range, const Binding& binding) {
    gpu.require(binding.heap || has_safe_null_tiles(gpu), "O11",
                "a shader touches a NULL tile of {} at {} on tiled tier 1", *slice.resource, range.begin);
  });
  if (!writes) return;
  visit_heaps(slice, [&](Heap& heap, Range range, uint64_t) {
    heap.forget_tags(range);
    if (is_mirrored(gpu, slice)) show_to_host(heap, range, std::nullopt);
  });
  if (gpu.real_bytes) store(slice, {});
}

void Execution::copy(const std::vector<CopyRegion>& regions) {
  // The regions of one copy are all between the same two resources.
  aliasing.access(*regions.front().from.resource, {D3D12_BARRIER_SYNC_COPY, D3D12_BARRIER_ACCESS_COPY_SOURCE},
                  false);
  aliasing.access(*regions.front().to.resource, {D3D12_BARRIER_SYNC_COPY, D3D12_BARRIER_ACCESS_COPY_DEST},
                  true);
  // All reads come first, so that a write to any byte of any source meets them.
  std::vector<std::pair<Slice, Tag>> runs;
  for (const CopyRegion& region : regions)
    read_tags(region.from, [&](Range range, const Tag& tag) {
      runs.emplace_back(
          Slice{region.to.resource, range.shifted(region.to.range.begin - region.from.range.begin)}, tag);
    });
  for (const auto& [slice, tag] : runs) write_tag(slice, tag);
  if (!gpu.real_bytes) return;
  for (const CopyRegion& region : regions) store(region.to, load(region.from));
}

void Execution::discard(const Slice& slice) {
  write_tag(slice, std::nullopt);
  if (gpu.real_bytes) store(slice, {});
}

Subresource* Execution::use(Resource& texture, uint32_t index, bool changes_state) {
  if (!texture.alive) return nullptr;
  Subresource& subresource = texture.subresource(index);
  Clock now = clock_;
  now.add(stamp_);
  gpu.require(changes_state ? now.covers(subresource.uses) : now.covers(subresource.changed), "race",
              "one queue changes the state of subresource {} of {} while another uses it", index, texture);
  subresource.uses.add(stamp_);
  if (changes_state) subresource.changed = stamp_;
  used_.emplace_back(&texture, &subresource);
  return &subresource;
}

}  // namespace pave::fake::d3d12
