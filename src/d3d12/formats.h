#pragma once

#include <pave/d3d12/native.h>

#include "algorithms/texel_layout.h"

namespace pave::d3d12 {

/// A texel as the device stores it, with depth and stencil together. It has no bytes for a video format.
[[nodiscard]] core::TexelBlock texel_block(DXGI_FORMAT format);

[[nodiscard]] uint32_t plane_count(DXGI_FORMAT format);
/// The format in which one plane is copied to and from a buffer.
[[nodiscard]] DXGI_FORMAT plane_format(DXGI_FORMAT format, uint32_t plane);

}  // namespace pave::d3d12
