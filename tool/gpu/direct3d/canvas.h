#pragma once

#include "gpu/direct3d/descriptors.h"

namespace pave::tool::direct3d {

/// An off-screen pass over one render target, which must outlive it.
class Canvas {
 public:
  /// The image's state before and after each pass.
  static constexpr D3D12_RESOURCE_STATES layout = D3D12_RESOURCE_STATE_COMMON;

  Canvas(const Device& device, ID3D12Resource* image, const D3D12_RESOURCE_DESC& info);

  /// Starts the pass, and clears the image to zero. That is all that a placed one needs before its first use.
  void begin(ID3D12GraphicsCommandList* commands) const;
  void end(ID3D12GraphicsCommandList* commands) const;

  [[nodiscard]] DXGI_FORMAT format() const { return format_; }

 private:
  ID3D12Resource* image_;
  DXGI_FORMAT format_;
  D3D12_RECT area_;
  Descriptors view_;
};

}  // namespace pave::tool::direct3d
