#include "fake/d3d12/tiles.h"

#include "fake/common/scheduler.h"
#include "fake/d3d12/execution.h"
#include "fake/d3d12/heaps.h"

namespace pave::fake::d3d12 {
namespace {

using Run = TileUpdate::Run;

Range bytes_of(const Run& run) {
  return {run.tile * tile_size, (uint64_t{run.tile} + run.count) * tile_size};
}

uint64_t total(const std::vector<Run>& runs) {
  uint64_t tiles = 0;
  for (const Run& run : runs) tiles += run.count;
  return tiles;
}

// Both of these are empty after a breach.

/// Each has its tile and its count.
std::vector<Run> find_regions(Gpu& gpu, const Resource& buffer, const TileArguments& given) {
  const uint64_t tiles = buffer.info.size / tile_size;
  if (!gpu.require(given.regions == 1 || (given.regions > 1 && given.coordinates), "S8",
                   "an update needs a region, and coordinates if it has several"))
    return {};
  const D3D12_TILE_REGION_SIZE implied{given.coordinates ? 1 : static_cast<UINT>(tiles)};
  std::vector<Run> regions;
  for (UINT i = 0; i < given.regions; ++i) {
    const auto at = given.coordinates ? given.coordinates[i] : D3D12_TILED_RESOURCE_COORDINATE{};
    const auto& size = given.sizes ? given.sizes[i] : implied;
    if (!gpu.require(!size.UseBox, "unmodelled", "boxes of tiles are not modelled") ||
        !gpu.require(at.Y == 0 && at.Z == 0 && at.Subresource == 0 && fits(at.X, size.NumTiles, tiles), "S8",
                     "a region of {} tiles at {} must be non-empty and inside {}, which has {}",
                     size.NumTiles, at.X, buffer, tiles))
      return {};
    regions.push_back({at.X, size.NumTiles});
  }
  return regions;
}

/// Each has its count and its heap tile.
std::vector<Run> find_ranges(Gpu& gpu, const Heap* heap, const TileArguments& given, uint64_t tiles) {
  if (!gpu.require(given.ranges == 1 || (given.ranges > 1 && given.counts), "S8",
                   "an update needs a range, and counts if it has several"))
    return {};
  std::vector<Run> ranges;
  for (UINT i = 0; i < given.ranges; ++i) {
    const auto flags = given.range_flags ? given.range_flags[i] : D3D12_TILE_RANGE_FLAG_NONE;
    Run& range = ranges.emplace_back(Run{.count = given.counts ? given.counts[i] : static_cast<UINT>(tiles)});
    if (!gpu.require(range.count > 0, "S8", "a range of tiles is empty")) return {};
    if (flags == D3D12_TILE_RANGE_FLAG_NULL) continue;
    if (!gpu.require(flags == D3D12_TILE_RANGE_FLAG_NONE, "unmodelled",
                     "skipped and repeated tiles are not modelled"))
      return {};
    if (!heap || !given.heap_tiles) {
      gpu.report("S8", "a range that is not NULL needs a heap and an offset");
      return {};
    }
    if (!gpu.require(fits(given.heap_tiles[i], range.count, heap->size / tile_size), "S8",
                     "a range of {} tiles at {} must be inside {}, which has {}", range.count,
                     given.heap_tiles[i], *heap, heap->size / tile_size))
      return {};
    range.heap_tile = given.heap_tiles[i];
  }
  return gpu.require(total(ranges) == tiles, "S8", "the regions have {} tiles, but the ranges {}", tiles,
                     total(ranges))
             ? ranges
             : std::vector<Run>();
}

/// Cuts the regions where the ranges end.
std::vector<Run> pair_up(const std::vector<Run>& regions, std::vector<Run> ranges) {
  std::vector<Run> runs;
  auto range = ranges.begin();
  for (Run region : regions)
    while (region.count > 0) {
      const uint32_t count = std::min(region.count, range->count);
      std::optional<uint32_t>& heap_tile = range->heap_tile;
      runs.push_back({region.tile, count, heap_tile});
      region.tile += count;
      region.count -= count;
      if (heap_tile) *heap_tile += count;
      range->count -= count;
      if (range->count == 0) ++range;
    }
  return runs;
}

void check_disjoint(Gpu& gpu, const Resource& buffer, std::vector<Run> regions) {
  std::ranges::sort(regions, {}, &Run::tile);
  for (size_t i = 1; i < regions.size(); ++i)
    gpu.require(bytes_of(regions[i - 1]).end <= bytes_of(regions[i]).begin, "O6",
                "one update names tile {} of {} twice", regions[i].tile, buffer);
}

void remap(Gpu& gpu, Resource& buffer, Range range, const Binding& next, const Clock& clock) {
  std::vector<Range> changes;
  buffer.bindings.visit(range, [&](Range part, const Binding& binding) {
    gpu.require(clock.covers(binding.changed), "O4",
                "two queues map {} at {}, and neither waits for the other", buffer, part.begin);
    gpu.require(clock.covers(binding.uses), "O5",
                "{} at {} is remapped without waiting for the commands that use it", buffer, part.begin);
    if (binding.heap != next.heap || binding.shift != next.shift) changes.push_back(part);
  });
  for (const Range part : changes) vacate({&buffer, part}, next.changed);
  if (next.heap && next.heap->alive)
    for (const Range part : changes)
      claim(gpu, *next.heap, part.shifted(next.shift), {&buffer, next.shift}, clock);
  buffer.bindings.assign(range, next);
}

Stamp execute_remaps(Gpu& gpu, Queue& queue, Batch& batch) {
  Execution execution(gpu, batch);
  for (const Remap& update : queue.remaps.front()) {
    const Stamp stamp = gpu.executed.advance(queue.lane);
    batch.clock.add(update.host);
    batch.clock.add(stamp);
    if (!update.buffer->alive) continue;
    for (const Run& run : update.runs) {
      const Range range = bytes_of(run);
      Binding next{.changed = stamp};
      if (run.heap_tile) next = {update.heap, *run.heap_tile * tile_size - range.begin, stamp};
      remap(gpu, *update.buffer, range, next, batch.clock);
    }
  }
  queue.remaps.pop_front();
  return execution.finish();
}

Batch& open_batch(Gpu& gpu, Queue& queue) {
  if (Batch* open = queue.open_binds()) return *open;
  queue.remaps.emplace_back();
  enqueue(gpu, {.queue = &queue,
                .is_bind = true,
                .execute = [&](Batch& batch) { return execute_remaps(gpu, queue, batch); },
                .objects = {&queue}});
  return gpu.batches.back();
}

}  // namespace

void update_tiles(Gpu& gpu, Queue& queue, const TileArguments& arguments) {
  auto* buffer = gpu.find<Resource>(arguments.resource);
  Heap* heap = arguments.heap ? gpu.find<Heap>(arguments.heap) : nullptr;
  if (!buffer || (arguments.heap && !heap) ||
      !gpu.require(buffer->is_reserved(), "S8", "{} is not reserved, and has no tiles", *buffer) ||
      !gpu.require(arguments.flags == D3D12_TILE_MAPPING_FLAG_NONE, "unmodelled",
                   "NO_HAZARD is not modelled") ||
      (heap && !gpu.require(can_hold(*heap, buffer->shape), "S9",
                            "the flags of {} deny the tiles of a buffer", *heap)))
    return;
  const std::vector<Run> regions = find_regions(gpu, *buffer, arguments);
  if (regions.empty()) return;
  const std::vector<Run> ranges = find_ranges(gpu, heap, arguments, total(regions));
  if (ranges.empty()) return;
  check_disjoint(gpu, *buffer, regions);

  const std::vector<Run> runs = pair_up(regions, ranges);
  gpu.tile_updates.push_back({arguments.resource, arguments.heap, runs});
  if (gpu.lost) return;
  Batch& batch = open_batch(gpu, queue);
  add_object(batch, *buffer);
  if (heap) add_object(batch, *heap);
  queue.remaps.back().push_back({buffer, heap, runs, gpu.host});
}

}  // namespace pave::fake::d3d12
