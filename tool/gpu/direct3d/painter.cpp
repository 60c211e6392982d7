#include "gpu/direct3d/painter.h"

#include "gpu/direct3d/pipelines.h"

namespace pave::tool::direct3d {

Painter::Painter(const Device& device, const Canvas& canvas, const Shader& vertex, const Shader& pixel) {
  const D3D12_ROOT_PARAMETER constants[] = {root_view(D3D12_ROOT_PARAMETER_TYPE_CBV, 0)};
  signature_ = create_root_signature(device, constants);

  const D3D12_RENDER_TARGET_BLEND_DESC overwrite{.RenderTargetWriteMask = D3D12_COLOR_WRITE_ENABLE_ALL};
  const D3D12_GRAPHICS_PIPELINE_STATE_DESC desc{
      .pRootSignature = signature_.get(),
      .VS = bytecode(vertex),
      .PS = bytecode(pixel),
      .BlendState = {.RenderTarget = {overwrite}},
      .SampleMask = UINT32_MAX,
      .RasterizerState = {.FillMode = D3D12_FILL_MODE_SOLID,
                          .CullMode = D3D12_CULL_MODE_NONE,
                          .DepthClipEnable = TRUE},
      .PrimitiveTopologyType = D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
      .NumRenderTargets = 1,
      .RTVFormats = {canvas.format()},
      .SampleDesc = {1, 0}};
  check(device.handle()->CreateGraphicsPipelineState(&desc, IID_PPV_ARGS(pipeline_.out())),
        "CreateGraphicsPipelineState");
}

void Painter::bind(ID3D12GraphicsCommandList* commands) const {
  commands->SetGraphicsRootSignature(signature_.get());
  commands->SetPipelineState(pipeline_.get());
  commands->IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLESTRIP);
}

void Painter::draw(ID3D12GraphicsCommandList* commands, const d3d12::RingSlice& constants,
                   uint32_t vertices) const {
  commands->SetGraphicsRootConstantBufferView(0, constants.address);
  commands->DrawInstanced(vertices, 1, 0, 0);
}

}  // namespace pave::tool::direct3d
