// Commits and checks a sparse buffer on Direct3D 12. A runtime with no tiles must refuse one, and then a
// plain buffer is checked.

#include <pave/d3d12.h>

#include <thread>

#include "round_trip.h"

namespace {

class Device {
 public:
  Device() {
    if (FAILED(D3D12CreateDevice(nullptr, D3D_FEATURE_LEVEL_11_0, IID_PPV_ARGS(&device_)))) {
      skip("there is no Direct3D 12 device");
    }
    const D3D12_COMMAND_QUEUE_DESC queue{D3D12_COMMAND_LIST_TYPE_DIRECT};
    check(device_->CreateCommandQueue(&queue, IID_PPV_ARGS(&queue_)));
    check(device_->CreateCommandAllocator(queue.Type, IID_PPV_ARGS(&memory_)));
    check(device_->CreateCommandList(0, queue.Type, memory_, nullptr, IID_PPV_ARGS(&list_)));
    check(list_->Close());
    check(device_->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_PPV_ARGS(&fence_)));
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    for (IUnknown* object : std::initializer_list<IUnknown*>{fence_, list_, memory_, queue_, device_})
      object->Release();
  }

  [[nodiscard]] pave::d3d12::AllocatorDesc desc() const {
    return {.device = device_, .memory = {1_GiB, 1_GiB}};
  }

  ID3D12GraphicsCommandList* begin() {
    check(list_->Reset(memory_, nullptr));
    return list_;
  }

  void submit_and_wait() {
    ID3D12CommandList* const lists[] = {list_};
    check(list_->Close());
    queue_->ExecuteCommandLists(1, lists);
    check(queue_->Signal(fence_, ++submitted_));
    // Each runtime has its own kind of event.
    while (fence_->GetCompletedValue() < submitted_) std::this_thread::yield();
  }

 private:
  static void check(HRESULT result) { expect(SUCCEEDED(result), "Direct3D's calls succeed"); }

  ID3D12Device* device_ = nullptr;
  ID3D12CommandQueue* queue_ = nullptr;
  ID3D12CommandAllocator* memory_ = nullptr;
  ID3D12GraphicsCommandList* list_ = nullptr;
  ID3D12Fence* fence_ = nullptr;
  uint64_t submitted_ = 0;
};

}  // namespace

int main() {
  Device device;
  auto gpu = pave::d3d12::Allocator::create(device.desc()).value();
  if (gpu.features().tiled_tier != D3D12_TILED_RESOURCES_TIER_NOT_SUPPORTED) {
    check_sparse_buffer(gpu, device, D3D12_RESOURCE_FLAG_NONE);
    return 0;
  }
  const auto sparse = gpu.create_sparse_buffer({.size = 1_GiB, .safe_stray_access = false});
  expect(!sparse && sparse.error().code() == pave::ErrorCode::unsupported,
         "without tiles it refuses a sparse buffer");
  const auto plain = gpu.create_buffer(pave::d3d12::buffer_desc(1_MiB)).value();
  check_both_ends(gpu, device, plain, 1_MiB);
  std::puts("this runtime has no tiles, so a plain buffer was checked");
}
