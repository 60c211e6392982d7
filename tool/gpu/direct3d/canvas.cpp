#include "gpu/direct3d/canvas.h"

#include "gpu/direct3d/frame_loop.h"

namespace pave::tool::direct3d {

Canvas::Canvas(const Device& device, ID3D12Resource* image, const D3D12_RESOURCE_DESC& info)
    : image_(image),
      format_(info.Format),
      area_{0, 0, static_cast<LONG>(info.Width), static_cast<LONG>(info.Height)},
      view_(device, D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 1) {
  device.handle()->CreateRenderTargetView(image, nullptr, view_.on_host(0));
}

void Canvas::begin(ID3D12GraphicsCommandList* commands) const {
  transition(commands, image_, layout, D3D12_RESOURCE_STATE_RENDER_TARGET);
  const D3D12_CPU_DESCRIPTOR_HANDLE view = view_.on_host(0);
  constexpr float zero[4] = {};
  commands->ClearRenderTargetView(view, zero, 0, nullptr);
  commands->OMSetRenderTargets(1, &view, FALSE, nullptr);
  const D3D12_VIEWPORT viewport{0, 0, static_cast<float>(area_.right), static_cast<float>(area_.bottom),
                                0, 1};
  commands->RSSetViewports(1, &viewport);
  commands->RSSetScissorRects(1, &area_);
}

void Canvas::end(ID3D12GraphicsCommandList* commands) const {
  transition(commands, image_, D3D12_RESOURCE_STATE_RENDER_TARGET, layout);
}

}  // namespace pave::tool::direct3d
