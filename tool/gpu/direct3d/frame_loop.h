#pragma once

#include "gpu/direct3d/device.h"

namespace pave::tool::direct3d {

/// What a renderer has of its own: a fence, and a command list for each of two frames in flight.
class FrameLoop {
 public:
  static constexpr uint32_t frames_in_flight = 2;

  explicit FrameLoop(const Device& device);
  FrameLoop(const FrameLoop&) = delete;
  FrameLoop& operator=(const FrameLoop&) = delete;
  /// Waits for all that it has submitted.
  ~FrameLoop();

  /// Waits until the frame before last has completed, and starts the next.
  ID3D12GraphicsCommandList* begin();
  /// What the frame last begun signals.
  [[nodiscard]] d3d12::Point point() const { return {fence_.get(), frame_}; }
  /// Submits the frame behind `ready`.
  void submit(const d3d12::Point& ready);
  void wait(const d3d12::Point& point) const;

 private:
  struct Slot {
    Com<ID3D12CommandAllocator> memory;
    Com<ID3D12GraphicsCommandList> commands;
  };

  const Device& device_;
  Com<ID3D12Fence> fence_;
  Slot slots_[frames_in_flight];
  uint64_t frame_ = 0;
  uint64_t submitted_ = 0;
};

/// Records a legacy barrier on all of a resource.
void transition(ID3D12GraphicsCommandList* commands, ID3D12Resource* resource, D3D12_RESOURCE_STATES before,
                D3D12_RESOURCE_STATES after);

}  // namespace pave::tool::direct3d
