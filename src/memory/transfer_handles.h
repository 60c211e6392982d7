#pragma once

// The part of handles.h for uploads and readbacks: the checks of what they name, and their tickets.

#include <pave/allocator.h>

#include "memory/sparse_buffer.h"
#include "memory/transfer.h"

namespace pave {
namespace core {

/// An upload only reads them.
inline std::span<std::byte> unconst(std::span<const std::byte> bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

// Each `aim` fills in the device's end of a spec that has the host's.

template <class Api>
Result<> aim(TransferSpec& spec, const BasicSlice<Api>& slice, uint64_t offset) {
  if (!slice.buffer) return Error(ErrorCode::invalid_argument, "the buffer or slice of a transfer is empty");
  if (slice.id.forbids_copies) return cannot_copy_structures();
  if (offset > slice.size || spec.host.size() > slice.size - offset) {
    return Error(ErrorCode::out_of_bounds, "cannot transfer {size} at {}: the buffer or slice ends at {}",
                 spec.host.size(), offset, slice.size);
  }
  spec.buffer = to_handle(slice.buffer);
  spec.offset = slice.offset + offset;
  spec.may_move = slice.id.may_move != 0;
  spec.is_mapped = slice.data != nullptr;
  spec.is_readback = slice.id.is_readback != 0;
  // The host reads only memory that is meant for that, as any other may be write-combined.
  if (slice.data && (spec.direction == Direction::to_device || spec.is_readback))
    spec.mapped = slice.data + offset;
  return {};
}

template <class Api>
Result<> aim(TransferSpec& spec, const typename Api::OwnedBuffer& buffer, uint64_t offset) {
  if (buffer) PAVE_TRY(Translation<Api>::check_copy(buffer, spec.direction));
  spec.lease = buffer.lease();
  spec.lease_offset = offset;
  const SliceId id{.is_readback = buffer.intent() == Intent::readback};
  return aim(spec, BasicSlice<Api>{buffer.buffer(), buffer.offset(), buffer.size(), 0, buffer.data(), id},
             offset);
}

template <class Api>
Result<> aim(TransferSpec& spec, const BasicSparseBuffer<Api>& buffer, uint64_t offset) {
  const SliceId id{.forbids_copies = buffer && buffer.get()->use().forbids_copies};
  PAVE_TRY(aim(spec, BasicSlice<Api>{buffer.buffer(), 0, buffer.size(), 0, nullptr, id}, offset));
  if (spec.host.empty() || buffer.is_committed(offset, spec.host.size())) return {};
  return Error(ErrorCode::not_allocated, "cannot transfer {size} at {}: they are not all committed",
               spec.host.size(), offset);
}

template <class Api>
Result<BasicTransfer<Api>> start(Context& context, typename Api::CommandList commands,
                                 const TransferSpec& spec) {
  return Transfer::start(context, spec, Translation<Api>::commands(commands))
      .transform([](Transfer* transfer) { return BasicTransfer<Api>(transfer); });
}

template <class Api, class Target>
Result<BasicTransfer<Api>> start(Context* context, typename Api::CommandList commands, const Target& target,
                                 uint64_t offset, TransferSpec spec) {
  if (!context) return empty_handle("the allocator");
  PAVE_TRY(aim<Api>(spec, target, offset));
  return start<Api>(*context, commands, spec);
}

template <class Api>
Result<BasicTransfer<Api>> start_image(Context* context, typename Api::CommandList commands,
                                       const typename Api::ImageRange& range, TransferSpec spec) {
  if (!context) return empty_handle("the allocator");
  const Result<ImageUse> image = Translation<Api>::image_use(*context, range, spec.direction);
  PAVE_TRY(image);
  if (spec.host.size() != image->texels.size()) {
    return Error(ErrorCode::invalid_argument, "these texels take {size} when tightly packed, not {size}",
                 image->texels.size(), spec.host.size());
  }
  spec.image = *image;
  return start<Api>(*context, commands, spec);
}

}  // namespace core

// Allocator

template <class Api>
auto BasicAllocator<Api>::upload(CommandList commands, const OwnedBuffer& target, uint64_t offset,
                                 std::span<const std::byte> bytes, TransferOptions options)
    -> Result<Transfer> {
  return core::start<Api>(context_, commands, target, offset,
                          {core::Direction::to_device, core::unconst(bytes), options.barriers});
}

template <class Api>
auto BasicAllocator<Api>::upload(CommandList commands, const Slice& target, uint64_t offset,
                                 std::span<const std::byte> bytes, TransferOptions options)
    -> Result<Transfer> {
  return core::start<Api>(context_, commands, target, offset,
                          {core::Direction::to_device, core::unconst(bytes), options.barriers});
}

template <class Api>
auto BasicAllocator<Api>::upload(CommandList commands, const SparseBuffer& target, uint64_t offset,
                                 std::span<const std::byte> bytes, TransferOptions options)
    -> Result<Transfer> {
  return core::start<Api>(context_, commands, target, offset,
                          {core::Direction::to_device, core::unconst(bytes), options.barriers});
}

template <class Api>
auto BasicAllocator<Api>::upload(CommandList commands, const ImageRange& target,
                                 std::span<const std::byte> bytes) -> Result<Transfer> {
  return core::start_image<Api>(context_, commands, target,
                                {core::Direction::to_device, core::unconst(bytes)});
}

template <class Api>
auto BasicAllocator<Api>::readback(CommandList commands, const OwnedBuffer& source, uint64_t offset,
                                   std::span<std::byte> bytes, TransferOptions options) -> Result<Transfer> {
  return core::start<Api>(context_, commands, source, offset,
                          {core::Direction::to_host, bytes, options.barriers});
}

template <class Api>
auto BasicAllocator<Api>::readback(CommandList commands, const Slice& source, uint64_t offset,
                                   std::span<std::byte> bytes, TransferOptions options) -> Result<Transfer> {
  return core::start<Api>(context_, commands, source, offset,
                          {core::Direction::to_host, bytes, options.barriers});
}

template <class Api>
auto BasicAllocator<Api>::readback(CommandList commands, const SparseBuffer& source, uint64_t offset,
                                   std::span<std::byte> bytes, TransferOptions options) -> Result<Transfer> {
  return core::start<Api>(context_, commands, source, offset,
                          {core::Direction::to_host, bytes, options.barriers});
}

template <class Api>
auto BasicAllocator<Api>::readback(CommandList commands, const ImageRange& source, std::span<std::byte> bytes)
    -> Result<Transfer> {
  return core::start_image<Api>(context_, commands, source, {core::Direction::to_host, bytes});
}

// Transfer

template <class Api>
BasicTransfer<Api>::~BasicTransfer() {
  if (transfer_) transfer_->destroy(false);
}

template <class Api>
void BasicTransfer<Api>::cancel() {
  if (transfer_) std::exchange(transfer_, nullptr)->destroy(true);
}

template <class Api>
bool BasicTransfer<Api>::is_recorded() const {
  return transfer_ && transfer_->is_recorded();
}

template <class Api>
uint64_t BasicTransfer<Api>::recorded_bytes() const {
  return transfer_ ? transfer_->recorded_bytes() : 0;
}

template <class Api>
Result<> BasicTransfer<Api>::resume(typename Api::CommandList commands) {
  return transfer_ ? transfer_->resume(core::Translation<Api>::commands(commands))
                   : core::empty_handle("the transfer");
}

template <class Api>
Result<bool> BasicTransfer<Api>::poll() {
  return transfer_ ? transfer_->poll() : core::empty_handle("the transfer");
}

template <class Api>
Result<> BasicTransfer<Api>::complete_now() {
  return transfer_ ? transfer_->complete_now() : core::empty_handle("the transfer");
}

}  // namespace pave
