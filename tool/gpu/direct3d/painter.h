#pragma once

#include "gpu/direct3d/canvas.h"
#include "gpu/shader.h"

namespace pave::tool::direct3d {

/// A graphics pipeline that draws triangle strips on a canvas. It has no vertex input; its shaders have one
/// root CBV, at b0.
class Painter {
 public:
  Painter(const Device& device, const Canvas& canvas, const Shader& vertex, const Shader& pixel);

  void bind(ID3D12GraphicsCommandList* commands) const;
  void draw(ID3D12GraphicsCommandList* commands, const d3d12::RingSlice& constants, uint32_t vertices) const;

 private:
  Com<ID3D12RootSignature> signature_;
  Com<ID3D12PipelineState> pipeline_;
};

}  // namespace pave::tool::direct3d
