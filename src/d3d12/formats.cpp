#include "d3d12/formats.h"

namespace pave::d3d12 {
namespace {

/// Formats are numbered in runs of one size. Each of these ends a run.
struct Run {
  DXGI_FORMAT last;
  core::TexelBlock block;
};

constexpr Run runs[] = {
    {DXGI_FORMAT_UNKNOWN, {}},
    {DXGI_FORMAT_R32G32B32A32_SINT, {1, 1, 16}},
    {DXGI_FORMAT_R32G32B32_SINT, {1, 1, 12}},
    {DXGI_FORMAT_X32_TYPELESS_G8X24_UINT, {1, 1, 8}},
    {DXGI_FORMAT_X24_TYPELESS_G8_UINT, {1, 1, 4}},
    {DXGI_FORMAT_R16_SINT, {1, 1, 2}},
    {DXGI_FORMAT_A8_UNORM, {1, 1, 1}},
    {DXGI_FORMAT_R1_UNORM, {}},
    {DXGI_FORMAT_R9G9B9E5_SHAREDEXP, {1, 1, 4}},
    {DXGI_FORMAT_G8R8_G8B8_UNORM, {2, 1, 4}},
    {DXGI_FORMAT_BC1_UNORM_SRGB, {4, 4, 8}},
    {DXGI_FORMAT_BC3_UNORM_SRGB, {4, 4, 16}},
    {DXGI_FORMAT_BC4_SNORM, {4, 4, 8}},
    {DXGI_FORMAT_BC5_SNORM, {4, 4, 16}},
    {DXGI_FORMAT_B5G5R5A1_UNORM, {1, 1, 2}},
    {DXGI_FORMAT_B8G8R8X8_UNORM_SRGB, {1, 1, 4}},
    {DXGI_FORMAT_BC7_UNORM_SRGB, {4, 4, 16}},
    {DXGI_FORMAT_A8P8, {}},
    {DXGI_FORMAT_B4G4R4A4_UNORM, {1, 1, 2}},
};

}  // namespace

core::TexelBlock texel_block(DXGI_FORMAT format) {
  for (const Run& run : runs) {
    if (format <= run.last) return run.block;
  }
  return {};
}

uint32_t plane_count(DXGI_FORMAT format) {
  const bool has_stencil =
      (format >= DXGI_FORMAT_R32G8X24_TYPELESS && format <= DXGI_FORMAT_X32_TYPELESS_G8X24_UINT) ||
      (format >= DXGI_FORMAT_R24G8_TYPELESS && format <= DXGI_FORMAT_X24_TYPELESS_G8_UINT);
  return has_stencil ? 2 : 1;
}

DXGI_FORMAT plane_format(DXGI_FORMAT format, uint32_t plane) {
  if (plane_count(format) == 1) return format;
  return plane == 0 ? DXGI_FORMAT_R32_TYPELESS : DXGI_FORMAT_R8_TYPELESS;
}

}  // namespace pave::d3d12
