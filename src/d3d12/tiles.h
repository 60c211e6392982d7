#pragma once

#include <mutex>

#include "algorithms/vector.h"
#include "d3d12/reference.h"
#include "memory/backend.h"

namespace pave::d3d12 {

/// Pave's own queue for tile mappings. It runs in order, so a batch needs no wait for the one before.
class TileQueue {
 public:
  explicit TileQueue(const core::Host& host)
      : sorted_(host), starts_(host), regions_(host), flags_(host), offsets_(host), counts_(host) {}

  /// Creates the queue, the first time. Thread-safe.
  [[nodiscard]] Result<> open(ID3D12Device* device);
  /// As `Backend::submit_binds`.
  [[nodiscard]] Result<> submit(std::span<const core::Bind> binds, ID3D12Fence* fence, uint64_t batch,
                                std::span<const core::Wait> waits);

 private:
  Result<> reserve(size_t count);
  void update(std::span<const core::Bind> binds);

  std::mutex mutex_;
  Reference<ID3D12CommandQueue> queue_;

  core::Vector<core::Bind> sorted_;
  core::Vector<D3D12_TILED_RESOURCE_COORDINATE> starts_;
  core::Vector<D3D12_TILE_REGION_SIZE> regions_;
  core::Vector<D3D12_TILE_RANGE_FLAGS> flags_;
  core::Vector<UINT> offsets_;
  core::Vector<UINT> counts_;
};

}  // namespace pave::d3d12
