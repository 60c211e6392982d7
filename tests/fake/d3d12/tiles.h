// Tile mappings: checked for form when they are submitted, and for order when they execute.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

/// The arguments of `UpdateTileMappings`.
struct TileArguments {
  ID3D12Resource* resource;
  UINT regions;
  const D3D12_TILED_RESOURCE_COORDINATE* coordinates;
  const D3D12_TILE_REGION_SIZE* sizes;
  ID3D12Heap* heap;
  UINT ranges;
  const D3D12_TILE_RANGE_FLAGS* range_flags;
  const UINT* heap_tiles;
  const UINT* counts;
  D3D12_TILE_MAPPING_FLAGS flags;
};

void update_tiles(Gpu& gpu, Queue& queue, const TileArguments& arguments);

}  // namespace pave::fake::d3d12
