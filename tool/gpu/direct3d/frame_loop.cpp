#include "gpu/direct3d/frame_loop.h"

#include <cstdio>

namespace pave::tool::direct3d {

FrameLoop::FrameLoop(const Device& device) : device_(device) {
  constexpr D3D12_COMMAND_LIST_TYPE type = D3D12_COMMAND_LIST_TYPE_DIRECT;
  check(device.handle()->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_PPV_ARGS(fence_.out())), "CreateFence");
  for (Slot& slot : slots_) {
    check(device.handle()->CreateCommandAllocator(type, IID_PPV_ARGS(slot.memory.out())),
          "CreateCommandAllocator");
    check(device.handle()->CreateCommandList(0, type, slot.memory.get(), nullptr,
                                             IID_PPV_ARGS(slot.commands.out())),
          "CreateCommandList");
    check(slot.commands->Close(), "Close");
  }
}

FrameLoop::~FrameLoop() {
  try {
    wait({fence_.get(), submitted_});
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "The last frame did not complete: %s\n", error.what());
  }
}

ID3D12GraphicsCommandList* FrameLoop::begin() {
  if (++frame_ > frames_in_flight) wait({fence_.get(), frame_ - frames_in_flight});
  const Slot& slot = slots_[frame_ % frames_in_flight];
  check(slot.memory->Reset(), "ID3D12CommandAllocator::Reset");
  check(slot.commands->Reset(slot.memory.get(), nullptr), "ID3D12GraphicsCommandList::Reset");
  return slot.commands.get();
}

void FrameLoop::submit(const d3d12::Point& ready) {
  const Slot& slot = slots_[frame_ % frames_in_flight];
  check(slot.commands->Close(), "Close");
  ID3D12CommandQueue* queue = device_.queue();
  check(queue->Wait(ready.timeline, ready.value), "ID3D12CommandQueue::Wait");
  ID3D12CommandList* list = slot.commands.get();
  queue->ExecuteCommandLists(1, &list);
#ifdef PAVE_VKD3D
  // vkd3d 1.2 can apply two pending signals in the wrong order, which leaves the fence at the lower value.
  wait({fence_.get(), submitted_});
#endif
  check(queue->Signal(fence_.get(), frame_), "ID3D12CommandQueue::Signal");
  submitted_ = frame_;
}

void FrameLoop::wait(const d3d12::Point& point) const {
  if (point.timeline->GetCompletedValue() < point.value) wait_for_fence(point.timeline, point.value);
  // The removal of a device completes all its fences.
  check(device_.handle()->GetDeviceRemovedReason(), "waiting for the device");
}

void transition(ID3D12GraphicsCommandList* commands, ID3D12Resource* resource, D3D12_RESOURCE_STATES before,
                D3D12_RESOURCE_STATES after) {
  const D3D12_RESOURCE_BARRIER barrier{
      .Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
      .Transition = {resource, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, before, after}};
  commands->ResourceBarrier(1, &barrier);
}

}  // namespace pave::tool::direct3d
