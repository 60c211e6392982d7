#pragma once

#include <pave/allocation.h>
#include <pave/result.h>
#include <pave/transfer.h>

namespace pave {

template <class Api>
class BasicAllocator;

namespace core {

/// An allocation that is to move, and the place that is kept for it. Dropping it declines.
class Offer {
 public:
  struct Place : Allocation {
    using Allocation::Allocation;
    using Allocation::disown;
  };

  Offer() = default;
  Offer(Offer&& other) noexcept = default;
  Offer& operator=(Offer&& other) noexcept;
  ~Offer() { decline(); }

  void decline();

  Place target;
  uint64_t serial = 0;
  uint64_t evacuation = 0;
  void* user = nullptr;
};

}  // namespace core

/// The offer to move one allocation that was created as `movable`, so that its block can go. Each API names
/// it `Move`. Take it with `apply` or `replace`, which swap a replacement into your handle: it has the same
/// name, `user` and category, and a new native object and address, so remake its views. To decline, let the
/// move go. That block is then left alone for a while.
///
/// Use it from one thread at a time. A call that fails changes nothing, and records nothing.
template <class Api>
class BasicMove {
 public:
  using Buffer = typename Api::OwnedBuffer;
  using Image = typename Api::OwnedImage;
  using Memory = typename Api::OwnedMemory;

  BasicMove() = default;

  /// False when there is nothing to move, and once it has been taken.
  explicit operator bool() const { return static_cast<bool>(offer_.target); }

  /// The allocation's own, by which to find its handle. If another thread may have dropped that since, make
  /// it a key and not a pointer.
  [[nodiscard]] void* user() const { return offer_.user; }
  [[nodiscard]] uint64_t size() const { return offer_.target.size(); }

  /// Records the copy between barriers, outside a render pass, and releases the old one by the frame model.
  /// Work that is ordered before `commands` may still use the old one, and all later work uses the new.
  ///
  /// It refuses what the GPU cannot copy as bytes: mapped memory, which the host may write at any time, and
  /// acceleration structures. Use `replace` for those. On Direct3D 12 a shared buffer may go to any other, so
  /// all of those must be in its state: move them first in a submission.
  [[nodiscard]] Result<> apply(typename Api::CommandList commands, Buffer& buffer,
                               TransferOptions options = {});
  /// `state` is the layout or state that the whole image is in, and the replacement is left in. A
  /// Direct3D 12 target that `needs_discard` is refused.
  [[nodiscard]] Result<> apply(typename Api::CommandList commands, Image& image,
                               typename Api::ImageState state);

  /// To copy it yourself: these record nothing, and return the old one. The replacement is as if just
  /// created.
  [[nodiscard]] Result<Buffer> replace(Buffer& buffer);
  [[nodiscard]] Result<Image> replace(Image& image);
  [[nodiscard]] Result<Memory> replace(Memory& memory);

 private:
  friend BasicAllocator<Api>;
  explicit BasicMove(core::Offer offer) : offer_(std::move(offer)) {}

  core::Offer offer_;
};

}  // namespace pave
