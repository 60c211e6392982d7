// Uploads and readbacks: the checks and translation of what they name.

#include <pave/vulkan.h>

#include "memory/lease.h"
#include "memory/transfer.h"
#include "vulkan/backend.h"
#include "vulkan/formats.h"

namespace pave::vk {
namespace {

using core::Direction;
using core::TransferSpec;

Result<Transfer> start(core::Context* context, VkCommandBuffer commands, const Result<TransferSpec>& spec) {
  if (!context) return core::empty_handle("the allocator");
  PAVE_TRY(spec);
  if (spec->lease.block && &spec->lease.block->supplier->context() != context) {
    return Error(ErrorCode::invalid_argument, "the buffer is another allocator's");
  }
  return core::Transfer::start(*context, *spec, core::to_handle(commands)).transform([](auto* transfer) {
    return Transfer(transfer);
  });
}

/// An upload only reads them.
std::span<std::byte> unconst(std::span<const std::byte> bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

Result<TransferSpec> spec_for(const Slice& slice, uint64_t offset, std::span<std::byte> host,
                              Direction direction, TransferOptions options) {
  if (!slice.buffer) return Error(ErrorCode::invalid_argument, "the buffer or slice of a transfer is empty");
  if (offset > slice.size || host.size() > slice.size - offset) {
    return Error(ErrorCode::out_of_bounds, "cannot transfer {size} at {}: the buffer or slice ends at {}",
                 host.size(), offset, slice.size);
  }
  // The host reads only memory that is meant for that, as any other may be write-combined.
  const bool is_direct = slice.data && (direction == Direction::to_device || slice.id.is_readback);
  return TransferSpec{.direction = direction,
                      .host = host,
                      .barriers = options.barriers,
                      .buffer = core::to_handle(slice.buffer),
                      .offset = slice.offset + offset,
                      .may_move = slice.id.may_move != 0,
                      .mapped = is_direct ? slice.data + offset : nullptr};
}

Result<TransferSpec> spec_for(const Buffer& buffer, uint64_t offset, std::span<std::byte> host,
                              Direction direction, TransferOptions options) {
  const core::Lease& lease = buffer.lease();
  const VkBufferUsageFlags needed =
      direction == Direction::to_device ? VK_BUFFER_USAGE_TRANSFER_DST_BIT : VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  if (buffer && !(buffer.usage() & needed)) {
    return Error(ErrorCode::invalid_argument,
                 "the buffer lacks the usage {x}, which Pave cannot add to a VkBufferUsageFlags2CreateInfo",
                 needed);
  }
  const Slice slice{buffer.buffer(), buffer.offset(),
                    buffer.size(),   0,
                    buffer.data(),   {.is_readback = buffer.intent() == Intent::readback}};
  Result<TransferSpec> spec = spec_for(slice, offset, host, direction, options);
  if (spec) {
    spec->lease = lease;
    spec->lease_offset = offset;
  }
  return spec;
}

Result<TransferSpec> spec_for(const SparseBuffer& buffer, uint64_t offset, std::span<std::byte> host,
                              Direction direction, TransferOptions options) {
  Result<TransferSpec> spec =
      spec_for(Slice{buffer.buffer(), 0, buffer.size()}, offset, host, direction, options);
  if (!spec || host.empty() || buffer.is_committed(offset, host.size())) return spec;
  return Error(ErrorCode::not_allocated, "cannot transfer {size} at {}: they are not all committed",
               host.size(), offset);
}

Result<core::TexelBox> narrow(const core::TexelLayout& all, const ImageRange::Box& box) {
  const core::TexelBox& mip = all.first;
  const auto fits = [](int32_t offset, uint32_t size, uint32_t side, uint32_t block) {
    const auto begin = static_cast<uint32_t>(offset);
    return offset >= 0 && size > 0 && begin <= side && size <= side - begin && begin % block == 0 &&
           (size % block == 0 || begin + size == side);
  };
  const auto [x, y, z] = box.offset;
  const auto [width, height, depth] = box.extent;
  if (all.mip_count != 1)
    return Error(ErrorCode::invalid_argument, "a box is part of one mip, not of {}", all.mip_count);
  if (!fits(x, width, mip.width, all.block_width) || !fits(y, height, mip.height, all.block_height) ||
      !fits(z, depth, mip.depth, 1)) {
    return Error(
        ErrorCode::out_of_bounds,
        "a box of {} x {} x {} must lie in its mip of {} x {} x {}, on the edges of its blocks of {} x {}",
        width, height, depth, mip.width, mip.height, mip.depth, all.block_width, all.block_height);
  }
  return core::TexelBox{mip.mip,
                        mip.layer,
                        mip.layers,
                        static_cast<uint32_t>(x),
                        static_cast<uint32_t>(y),
                        static_cast<uint32_t>(z),
                        width,
                        height,
                        depth};
}

Result<core::ImageUse> translate(const ImageRange& range) {
  const VkImageAspectFlags aspects = aspects_of(range.format);
  const VkImageAspectFlags aspect = range.aspect != 0 ? range.aspect : aspects;
  if (!core::is_power_of_two(aspect) || !(aspect & aspects)) {
    return Error(ErrorCode::invalid_argument, "a transfer moves one of the format's aspects ({x}), not {x}",
                 aspects, aspect);
  }
  const TexelBlock block = texel_block(range.format, aspect);
  if (block.bytes == 0)
    return Error(ErrorCode::unsupported, "transfers do not know the format {}",
                 static_cast<uint32_t>(range.format));

  const auto [width, height, depth] = range.extent;
  if (std::min({width, height, depth}) == 0 || range.mip_levels > 32 ||
      (depth > 1 && range.array_layers > 1)) {
    return Error(ErrorCode::invalid_argument, "no image is {} x {} x {} with {} mip(s) and {} layer(s)",
                 width, height, depth, range.mip_levels, range.array_layers);
  }
  const uint32_t mips =
      range.mip_count == VK_REMAINING_MIP_LEVELS ? range.mip_levels - range.first_mip : range.mip_count;
  const uint32_t layers = range.layer_count == VK_REMAINING_ARRAY_LAYERS
                              ? range.array_layers - range.first_layer
                              : range.layer_count;
  const auto fits = [](uint32_t first, uint32_t count, uint32_t all) {
    return first < all && count > 0 && count <= all - first;
  };
  if (!fits(range.first_mip, mips, range.mip_levels) ||
      !fits(range.first_layer, layers, range.array_layers)) {
    return Error(ErrorCode::out_of_bounds,
                 "{} mip(s) from {} and {} layer(s) from {} are not among the image's {} and {}", mips,
                 range.first_mip, layers, range.first_layer, range.mip_levels, range.array_layers);
  }

  core::TexelLayout texels{block.width,
                           block.height,
                           block.bytes,
                           {0, range.first_layer, layers, 0, 0, 0, width, height, depth},
                           mips};
  texels.first = texels.mip(range.first_mip);
  if (range.box) {
    const Result<core::TexelBox> box = narrow(texels, *range.box);
    PAVE_TRY(box);
    texels.first = *box;
  }
  return core::ImageUse{core::to_handle(range.image),
                        texels,
                        aspect,
                        aspects,
                        static_cast<uint32_t>(range.old_layout),
                        static_cast<uint32_t>(range.new_layout)};
}

Result<TransferSpec> spec_for(const ImageRange& range, std::span<std::byte> host, Direction direction) {
  if (!range.image) return Error(ErrorCode::invalid_argument, "the image of a transfer is empty");
  const Result<core::ImageUse> image = translate(range);
  PAVE_TRY(image);
  const bool uploads = direction == Direction::to_device;
  if (!(range.usage & (uploads ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT))) {
    return Error(ErrorCode::invalid_argument, "the image needs one sample and the usage {text}",
                 uploads ? "TRANSFER_DST" : "TRANSFER_SRC");
  }
  if (range.old_layout == VK_IMAGE_LAYOUT_MAX_ENUM ||
      (!uploads && range.old_layout == VK_IMAGE_LAYOUT_UNDEFINED)) {
    return Error(ErrorCode::invalid_argument,
                 "old_layout must be set, and for a readback not to undefined, which discards the texels");
  }
  if (range.new_layout == VK_IMAGE_LAYOUT_MAX_ENUM || range.new_layout == VK_IMAGE_LAYOUT_UNDEFINED ||
      range.new_layout == VK_IMAGE_LAYOUT_PREINITIALIZED) {
    return Error(ErrorCode::invalid_argument,
                 "new_layout must be set, to neither undefined nor preinitialized");
  }
  if (host.size() != image->texels.size()) {
    return Error(ErrorCode::invalid_argument, "these texels take {size} when tightly packed, not {size}",
                 image->texels.size(), host.size());
  }
  return TransferSpec{.direction = direction, .host = host, .image = *image};
}

}  // namespace

Result<uint64_t> ImageRange::size() const {
  return translate(*this).transform([](const core::ImageUse& use) { return use.texels.size(); });
}

Result<Transfer> Allocator::upload(VkCommandBuffer commands, const Buffer& target, uint64_t offset,
                                   std::span<const std::byte> bytes, TransferOptions options) {
  return start(context(), commands, spec_for(target, offset, unconst(bytes), Direction::to_device, options));
}

Result<Transfer> Allocator::upload(VkCommandBuffer commands, const Slice& target, uint64_t offset,
                                   std::span<const std::byte> bytes, TransferOptions options) {
  return start(context(), commands, spec_for(target, offset, unconst(bytes), Direction::to_device, options));
}

Result<Transfer> Allocator::upload(VkCommandBuffer commands, const SparseBuffer& target, uint64_t offset,
                                   std::span<const std::byte> bytes, TransferOptions options) {
  return start(context(), commands, spec_for(target, offset, unconst(bytes), Direction::to_device, options));
}

Result<Transfer> Allocator::upload(VkCommandBuffer commands, const ImageRange& target,
                                   std::span<const std::byte> bytes) {
  return start(context(), commands, spec_for(target, unconst(bytes), Direction::to_device));
}

Result<Transfer> Allocator::readback(VkCommandBuffer commands, const Buffer& source, uint64_t offset,
                                     std::span<std::byte> bytes, TransferOptions options) {
  return start(context(), commands, spec_for(source, offset, bytes, Direction::to_host, options));
}

Result<Transfer> Allocator::readback(VkCommandBuffer commands, const Slice& source, uint64_t offset,
                                     std::span<std::byte> bytes, TransferOptions options) {
  return start(context(), commands, spec_for(source, offset, bytes, Direction::to_host, options));
}

Result<Transfer> Allocator::readback(VkCommandBuffer commands, const SparseBuffer& source, uint64_t offset,
                                     std::span<std::byte> bytes, TransferOptions options) {
  return start(context(), commands, spec_for(source, offset, bytes, Direction::to_host, options));
}

Result<Transfer> Allocator::readback(VkCommandBuffer commands, const ImageRange& source,
                                     std::span<std::byte> bytes) {
  return start(context(), commands, spec_for(source, bytes, Direction::to_host));
}

}  // namespace pave::vk
