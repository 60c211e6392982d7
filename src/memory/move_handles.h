#pragma once

// The part of handles.h for moves. Each back end specialises `Moving`, with:
//
//     Result<Replacement> place_buffer(const Context&, const Movable&, const Lease& place);
//     Result<Replacement> place_image(const Context&, const Movable&, const Lease& place,
//                                     std::optional<Api::ImageState> start);  // or as it was first created
//     Api::OwnedBuffer buffer_like(const Api::OwnedBuffer& old, const Lease&, uint64_t address);
//     Api::OwnedImage image_like(const Movable&, const Lease&, bool is_copied);
//     bool holds_structures(const Api::OwnedBuffer&);
//     bool has_contents(Api::ImageState);
//     Result<> check_image_copy(const Context&, Commands, const Api::OwnedImage&, Api::ImageState);
//     Api::ImageState copy_start(Api::ImageState);  // what a copy's target is created in
//     void record_image_copy(Context&, Commands, const Movable&, Handle source, Handle target,
//     Api::ImageState);

#include <pave/allocator.h>

#include "memory/context.h"
#include "memory/movable.h"

namespace pave {
namespace core {

template <class Api>
struct Moving;

inline Context& context_of(const Offer& offer) { return offer.target.lease().block->supplier->context(); }

inline Result<> check_gpu_copy(const Offer& offer, const Allocation& allocation, Commands commands) {
  PAVE_TRY(check_offer(offer, allocation));
  if (commands.list == 0) return Error(ErrorCode::invalid_argument, "a move needs a command list");
  return {};
}

inline Error cannot_copy_mapped() {
  return {ErrorCode::invalid_argument,
          "the host could write mapped memory before the GPU had copied it: use replace, and write it again"};
}

template <class Api>
Result<typename Api::OwnedImage> replace_image(Offer& offer, typename Api::OwnedImage& image,
                                               std::optional<typename Api::ImageState> start,
                                               bool is_copied) {
  const Movable& movable = *image.lease().label->movable;
  const Result<Replacement> placed =
      Moving<Api>::place_image(context_of(offer), movable, offer.target.lease(), start);
  PAVE_TRY(placed);
  const Result<Lease> lease = take_offer(offer, image.lease(), *placed);
  PAVE_TRY(lease);
  return std::exchange(image, Moving<Api>::image_like(movable, *lease, is_copied));
}

}  // namespace core

template <class Api>
Result<BasicMove<Api>> BasicAllocator<Api>::next_move(const MoveLimits& limits) {
  if (!context_) return core::empty_handle("the allocator");
  return context_->defragmenter.next(limits).transform(
      [](core::Offer offer) { return BasicMove<Api>(std::move(offer)); });
}

template <class Api>
Result<> BasicMove<Api>::apply(typename Api::CommandList commands, Buffer& buffer, TransferOptions options) {
  const core::Commands list = core::Translation<Api>::commands(commands);
  PAVE_TRY(core::check_gpu_copy(offer_, buffer, list));
  if (buffer.data()) return core::cannot_copy_mapped();
  if (core::Moving<Api>::holds_structures(buffer))
    return core::cannot_copy_structures().append("use replace, and clone them");
  core::Backend& backend = core::context_of(offer_).backend;
  PAVE_TRY(backend.check_states(list, nullptr));
  const Result<Buffer> old = replace(buffer);
  PAVE_TRY(old);

  const core::Copies copies{.source = core::to_handle(old->buffer()),
                            .target = core::to_handle(buffer.buffer()),
                            .target_is_new = buffer.lease().object != 0};
  if (options.barriers) backend.record_barrier_before_copies(list, copies);
  backend.record_copy(list.list, copies.source, old->offset(), copies.target,
                      {buffer.offset(), buffer.size()});
  if (options.barriers) backend.record_barrier_after_copies(list, copies);
  return {};
}

template <class Api>
Result<> BasicMove<Api>::apply(typename Api::CommandList commands, Image& image,
                               typename Api::ImageState state) {
  using Moving = core::Moving<Api>;
  const core::Commands list = core::Translation<Api>::commands(commands);
  PAVE_TRY(core::check_gpu_copy(offer_, image, list));
  if (image.data()) return core::cannot_copy_mapped();
  core::Context& context = core::context_of(offer_);
  const core::Movable& movable = *image.lease().label->movable;
  const bool copies = Moving::has_contents(state);
  if (copies) PAVE_TRY(Moving::check_image_copy(context, list, image, state));
  const Result<Image> old =
      core::replace_image<Api>(offer_, image, copies ? Moving::copy_start(state) : state, copies);
  PAVE_TRY(old);
  if (copies)
    Moving::record_image_copy(context, list, movable, old->lease().object, image.lease().object, state);
  return {};
}

template <class Api>
auto BasicMove<Api>::replace(Buffer& buffer) -> Result<Buffer> {
  PAVE_TRY(core::check_offer(offer_, buffer));
  const core::Lease& place = offer_.target.lease();
  const uint64_t shared_address = place.block->buffer.address;
  const Result<core::Replacement> placed =
      buffer.lease().object != 0
          ? core::Moving<Api>::place_buffer(core::context_of(offer_), *buffer.lease().label->movable, place)
          : core::Replacement{.address = shared_address != 0 ? shared_address + place.offset : 0};
  PAVE_TRY(placed);
  const Result<core::Lease> lease = core::take_offer(offer_, buffer.lease(), *placed);
  PAVE_TRY(lease);
  return std::exchange(buffer, core::Moving<Api>::buffer_like(buffer, *lease, placed->address));
}

template <class Api>
auto BasicMove<Api>::replace(Image& image) -> Result<Image> {
  PAVE_TRY(core::check_offer(offer_, image));
  return core::replace_image<Api>(offer_, image, std::nullopt, false);
}

template <class Api>
auto BasicMove<Api>::replace(Memory& memory) -> Result<Memory> {
  PAVE_TRY(core::check_offer(offer_, memory));
  if (memory.lease().object != 0 || memory.lease().block->buffer.size > 0)
    return Error(ErrorCode::invalid_argument,
                 "a buffer or an image must be replaced as one, and not as memory");
  const Result<core::Lease> lease = core::take_offer(offer_, memory.lease(), {});
  PAVE_TRY(lease);
  return std::exchange(memory, Memory(*lease));
}

}  // namespace pave
