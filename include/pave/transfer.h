#pragma once

#include <pave/result.h>

#include <cstdint>
#include <utility>

namespace pave {

namespace core {
class Transfer;
}

struct TransferOptions {
  /// Puts a barrier on each side of a buffer's copies. Turn it off to put one pair around many transfers:
  /// before them to the transfer stage, and after them from it, for a readback to the host. On Direct3D 12
  /// the buffer must then be in the state for the copy. Images always get theirs.
  bool barriers = true;
};

/// The ticket of an upload or a readback. Each API names it `Transfer`.
///
/// Data up to the staging limit is recorded whole by the call that makes the ticket, and the resource can
/// then be dropped as usual. An upload's bytes can be reused, and its ticket should be dropped, as it keeps
/// the staging memory until then or until it is complete. Larger data goes in parts: call `resume` each frame
/// until `is_recorded`, on one queue, and keep the bytes and the resource until then. Leave a readback's span
/// alone until `poll` has returned true or its ticket is gone.
///
/// Use a ticket from one thread at a time.
template <class Api>
class BasicTransfer {
 public:
  BasicTransfer() = default;
  explicit BasicTransfer(core::Transfer* transfer) : transfer_(transfer) {}
  BasicTransfer(BasicTransfer&& other) noexcept : transfer_(std::exchange(other.transfer_, nullptr)) {}
  BasicTransfer& operator=(BasicTransfer&& other) noexcept {
    BasicTransfer old(std::move(other));
    std::swap(transfer_, old.transfer_);
    return *this;
  }
  /// Gives up the rest. An upload that is not wholly recorded is reported, unless `cancel` was called.
  ~BasicTransfer();

  explicit operator bool() const { return transfer_ != nullptr; }

  /// Whether every copy has been recorded, so that later work sees all of an upload.
  [[nodiscard]] bool is_recorded() const;
  [[nodiscard]] uint64_t recorded_bytes() const;

  /// Records as much more as the staging limit allows, outside a render pass. After a failure it can be
  /// called again.
  [[nodiscard]] Result<> resume(typename Api::CommandList commands);

  /// Copies what has arrived of a readback into the caller's span, and returns whether the transfer is
  /// complete: the frames of all its copies have retired. It does not wait. If it fails for a readback in
  /// place, start that again.
  [[nodiscard]] Result<bool> poll();

  /// For a program with no frames: says that the GPU has finished what was recorded so far.
  [[nodiscard]] Result<> complete_now();

  /// Gives up the rest, and empties the ticket. An image in parts is left in its transfer layout, or on
  /// Direct3D 12 in the common one.
  void cancel();

 private:
  core::Transfer* transfer_ = nullptr;
};

}  // namespace pave
