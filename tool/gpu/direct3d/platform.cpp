#include "gpu/direct3d/platform.h"

#include <memory>

#ifdef _WIN32

#include <dxgi1_4.h>

namespace pave::tool::direct3d {

std::vector<Adapter> list_adapters() {
  std::vector<Adapter> adapters;
  Com<IDXGIFactory1> factory;
  if (FAILED(CreateDXGIFactory1(IID_PPV_ARGS(factory.out())))) return adapters;
  for (uint32_t index = 0;; ++index) {
    Com<IDXGIAdapter1> adapter;
    if (FAILED(factory->EnumAdapters1(index, adapter.out()))) return adapters;
    DXGI_ADAPTER_DESC1 desc;
    check(adapter->GetDesc1(&desc), "GetDesc1");
    char name[sizeof desc.Description * 2] = {};
    WideCharToMultiByte(CP_UTF8, 0, desc.Description, -1, name, sizeof name - 1, nullptr, nullptr);
    adapters.push_back(
        {index, query<IUnknown>(adapter.get()), name, (desc.Flags & DXGI_ADAPTER_FLAG_SOFTWARE) != 0});
  }
}

void wait_for_fence(ID3D12Fence* fence, uint64_t value) {
  const std::unique_ptr<void, decltype(&CloseHandle)> event(CreateEventW(nullptr, FALSE, FALSE, nullptr),
                                                            CloseHandle);
  check(fence->SetEventOnCompletion(value, event.get()), "SetEventOnCompletion");
  WaitForSingleObject(event.get(), INFINITE);
}

}  // namespace pave::tool::direct3d

#elif defined(PAVE_VKD3D)

// vkd3d_utils.h declares these, along with its own copy of all of Direct3D 12.
extern "C" {
HANDLE vkd3d_create_event();
unsigned vkd3d_wait_event(HANDLE event, unsigned milliseconds);
void vkd3d_destroy_event(HANDLE event);
}

namespace pave::tool::direct3d {

std::vector<Adapter> list_adapters() {
  return {{.description = "vkd3d, on the Vulkan device that it picks"}};
}

void wait_for_fence(ID3D12Fence* fence, uint64_t value) {
  constexpr unsigned for_ever = ~0u;
  const std::unique_ptr<void, decltype(&vkd3d_destroy_event)> event(vkd3d_create_event(),
                                                                    vkd3d_destroy_event);
  check(event ? fence->SetEventOnCompletion(value, event.get()) : E_OUTOFMEMORY, "SetEventOnCompletion");
  vkd3d_wait_event(event.get(), for_ever);
}

}  // namespace pave::tool::direct3d

#else

namespace pave::tool::direct3d {

std::vector<Adapter> list_adapters() {
  return {{.description = "vkd3d-proton, on the Vulkan device that it picks"}};
}

void wait_for_fence(ID3D12Fence* fence, uint64_t value) {
  // With no event, the call itself waits.
  check(fence->SetEventOnCompletion(value, nullptr), "SetEventOnCompletion");
}

}  // namespace pave::tool::direct3d

#endif
