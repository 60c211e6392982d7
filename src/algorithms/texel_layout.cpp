#include "algorithms/texel_layout.h"

namespace pave::core {
namespace {

Result<TexelLayout> narrow(TexelLayout texels, TexelBox box) {
  const TexelBox& mip = texels.first;
  const auto fits = [](uint32_t begin, uint32_t size, uint32_t side, uint32_t block) {
    return size > 0 && begin <= side && size <= side - begin && begin % block == 0 &&
           (size % block == 0 || begin + size == side);
  };
  if (texels.mip_count != 1)
    return Error(ErrorCode::invalid_argument, "a box is part of one mip, not of {}", texels.mip_count);
  if (!fits(box.x, box.width, mip.width, texels.block.width) ||
      !fits(box.y, box.height, mip.height, texels.block.height) || !fits(box.z, box.depth, mip.depth, 1)) {
    return Error(
        ErrorCode::out_of_bounds,
        "a box of {} x {} x {} must lie in its mip of {} x {} x {}, on the edges of its blocks of {} x {}",
        box.width, box.height, box.depth, mip.width, mip.height, mip.depth, texels.block.width,
        texels.block.height);
  }
  box.mip = mip.mip;
  box.layer = mip.layer;
  box.layers = mip.layers;
  texels.first = box;
  return texels;
}

}  // namespace

Result<TexelLayout> TexelLayout::select(const TexelSelection& selection) const {
  const auto& [first_mip, asked_mips, first_layer, asked_layers, box] = selection;
  const uint32_t mips = asked_mips == UINT32_MAX ? mip_count - first_mip : asked_mips;
  const uint32_t layers = asked_layers == UINT32_MAX ? first.layers - first_layer : asked_layers;
  const auto fits = [](uint32_t begin, uint32_t count, uint32_t all) {
    return begin < all && count > 0 && count <= all - begin;
  };
  if (!fits(first_mip, mips, mip_count) || !fits(first_layer, layers, first.layers)) {
    return Error(ErrorCode::out_of_bounds,
                 "{} mip(s) from {} and {} layer(s) from {} are not among the image's {} and {}", mips,
                 first_mip, layers, first_layer, mip_count, first.layers);
  }
  TexelLayout part = *this;
  part.first = mip(first_mip);
  part.first.layer = first_layer;
  part.first.layers = layers;
  part.mip_count = mips;
  return box ? narrow(part, *box) : part;
}

TexelBox TexelLayout::mip(uint32_t index) const {
  TexelBox box = first;
  box.mip += index;
  for (uint32_t* side : {&box.width, &box.height, &box.depth}) *side = std::max(*side >> index, 1u);
  return box;
}

uint64_t TexelLayout::size() const {
  uint64_t total = 0;
  for (uint32_t index = 0; index < mip_count; ++index) total = saturating_add(total, size(mip(index)));
  return total;
}

TexelBox TexelLayout::piece(uint64_t offset, uint64_t most, uint64_t most_staged) const {
  uint32_t index = 0;
  while (offset >= size(mip(index))) offset -= size(mip(index++));
  const TexelBox all = mip(index);
  const bool is_volume = all.depth > 1;
  if (is_volume && is_indivisible) return all;

  const uint64_t plane = plane_size(all);
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the mip has more than `offset` bytes.
  const auto first_plane = static_cast<uint32_t>(offset / plane);
  const uint64_t plane_pitch = is_volume ? row_pitch(all) * row_count(all) : layer_pitch(all);
  const uint64_t whole_planes =
      std::max<uint64_t>(std::min(most / plane, most_staged / plane_pitch), is_indivisible);

  TexelBox box = all;
  (is_volume ? box.z : box.layer) += first_plane;
  uint32_t& planes = is_volume ? box.depth : box.layers;
  if (offset % plane == 0 && whole_planes > 0) {
    planes = static_cast<uint32_t>(std::min<uint64_t>(planes - first_plane, whole_planes));
    return box;
  }
  planes = 1;
  const uint64_t done = offset % plane / row_size(all) * block.height;
  const uint64_t rows = std::max<uint64_t>(std::min(most / row_size(all), most_staged / row_pitch(all)), 1);
  box.y += static_cast<uint32_t>(done);
  box.height = static_cast<uint32_t>(std::min(all.height - done, rows * block.height));
  return box;
}

}  // namespace pave::core
