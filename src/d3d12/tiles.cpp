#include "d3d12/tiles.h"

#include <algorithm>
#include <tuple>

#include "d3d12/backend.h"
#include "d3d12/errors.h"

namespace pave::d3d12 {

using core::Bind;
using core::from_handle;

Result<> TileQueue::open(ID3D12Device* device) {
  const std::scoped_lock lock(mutex_);
  if (queue_) return {};
  const D3D12_COMMAND_QUEUE_DESC desc{D3D12_COMMAND_LIST_TYPE_COPY};
  ID3D12CommandQueue* queue = nullptr;
  PAVE_TRY(check("CreateCommandQueue", device->CreateCommandQueue(&desc, IID_PPV_ARGS(&queue))));
  queue_.reset(queue);
  give_name(queue, "Pave tile mappings");
  return {};
}

Result<> TileQueue::submit(std::span<const Bind> binds, ID3D12Fence* fence, uint64_t batch,
                           std::span<const core::Wait> waits) {
  PAVE_TRY(reserve(binds.size()));
  for (const auto& [timeline, value] : waits)
    PAVE_TRY(check("ID3D12CommandQueue::Wait", queue_->Wait(from_handle<ID3D12Fence*>(timeline), value)));
  sorted_.clear();
  for (const Bind& bind : binds) sorted_.push_back(bind);

  // One call names one buffer and one heap. No two binds overlap, so their order does not matter.
  std::ranges::sort(sorted_, {},
                    [](const Bind& bind) { return std::tuple(bind.buffer, bind.memory, bind.range.offset); });
  for (const Bind* first = sorted_.begin(); first != sorted_.end();) {
    const Bind* const last = std::find_if(first, std::as_const(sorted_).end(), [&](const Bind& bind) {
      return bind.buffer != first->buffer || bind.memory != first->memory;
    });
    update({std::exchange(first, last), last});
  }
  // If this fails the batch comes again, and mapping a tile twice does no harm.
  return check("ID3D12CommandQueue::Signal", queue_->Signal(fence, batch));
}

Result<> TileQueue::reserve(size_t count) {
  constexpr const char* purpose = "a batch of tile mappings";
  PAVE_TRY(sorted_.reserve(count, purpose));
  PAVE_TRY(starts_.reserve(count, purpose));
  PAVE_TRY(regions_.reserve(count, purpose));
  PAVE_TRY(flags_.reserve(count, purpose));
  PAVE_TRY(offsets_.reserve(count, purpose));
  return counts_.reserve(count, purpose);
}

void TileQueue::update(std::span<const Bind> binds) {
  const auto tiles = [](uint64_t bytes) { return static_cast<UINT>(bytes / tile_size); };
  auto* const heap = from_handle<ID3D12Heap*>(binds[0].memory);
  [](auto&... arrays) { (arrays.clear(), ...); }(starts_, regions_, flags_, offsets_, counts_);
  for (const Bind& bind : binds) {
    starts_.push_back({tiles(bind.range.offset)});
    regions_.push_back({tiles(bind.range.size)});
    flags_.push_back(heap ? D3D12_TILE_RANGE_FLAG_NONE : D3D12_TILE_RANGE_FLAG_NULL);
    offsets_.push_back(tiles(bind.memory_offset));
    counts_.push_back(tiles(bind.range.size));
  }
  const auto count = static_cast<UINT>(binds.size());
  queue_->UpdateTileMappings(from_handle<ID3D12Resource*>(binds[0].buffer), count, starts_.begin(),
                             regions_.begin(), heap, count, flags_.begin(), offsets_.begin(), counts_.begin(),
                             D3D12_TILE_MAPPING_FLAG_NONE);
}

}  // namespace pave::d3d12
