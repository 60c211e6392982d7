#pragma once

#include "gpu/direct3d/device.h"

namespace pave::tool::direct3d {

/// A descriptor heap, which shaders can see if its type allows that.
class Descriptors {
 public:
  Descriptors(const Device& device, D3D12_DESCRIPTOR_HEAP_TYPE type, uint32_t count)
      : stride_(device.handle()->GetDescriptorHandleIncrementSize(type)) {
    const D3D12_DESCRIPTOR_HEAP_DESC desc{type, count,
                                          type == D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV
                                              ? D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE
                                              : D3D12_DESCRIPTOR_HEAP_FLAG_NONE};
    check(device.handle()->CreateDescriptorHeap(&desc, IID_PPV_ARGS(heap_.out())), "CreateDescriptorHeap");
  }

  [[nodiscard]] D3D12_CPU_DESCRIPTOR_HANDLE on_host(size_t index) const {
    const auto start = d3d12::returned<D3D12_CPU_DESCRIPTOR_HANDLE>(
        [&](auto... out) { return heap_->GetCPUDescriptorHandleForHeapStart(out...); });
    return {start.ptr + index * stride_};
  }
  [[nodiscard]] D3D12_GPU_DESCRIPTOR_HANDLE on_device(size_t index) const {
    const auto start = d3d12::returned<D3D12_GPU_DESCRIPTOR_HANDLE>(
        [&](auto... out) { return heap_->GetGPUDescriptorHandleForHeapStart(out...); });
    return {start.ptr + index * stride_};
  }

  void bind(ID3D12GraphicsCommandList* commands) const {
    ID3D12DescriptorHeap* heap = heap_.get();
    commands->SetDescriptorHeaps(1, &heap);
  }

 private:
  Com<ID3D12DescriptorHeap> heap_;
  size_t stride_;
};

}  // namespace pave::tool::direct3d
