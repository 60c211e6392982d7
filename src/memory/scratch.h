#pragma once

#include "memory/bound_buffer.h"
#include "memory/resource.h"

namespace pave::core {

/// Where a buffer's bytes wait on their way back into the same buffer. It is a block of its own, which spills
/// to host memory when the device's is full, and goes back as soon as the last frame that used it retires.
///
/// Its owner's lock covers every call but the `record` ones, and its uses are ordered among themselves.
class Scratch {
 public:
  explicit Scratch(Context& context) : context_(context) {}

  [[nodiscard]] uint64_t size() const { return current_ ? current_->buffer.size : 0; }
  /// Makes it hold `wanted` bytes or, in a shortage, as few as `needed`. It drops the lock to call the
  /// driver, so only one thread may be here.
  [[nodiscard]] Result<> reserve(uint64_t wanted, uint64_t needed, bool within_budget,
                                 std::unique_lock<Lock>& lock);
  /// Keeps it until the current frame retires.
  Handle use();

  void retire(Garbage& garbage);
  void close();
  void survey(Survey& survey) const;
  [[nodiscard]] uint64_t held_bytes() const { return held_bytes_; }

  /// Each has its barriers. `commands.buffer_state` is that of `buffer`.
  void record_copies_in(Commands commands, Handle buffer, Handle scratch,
                        std::span<const CopyRegion> regions) const;
  void record_copies_out(Commands commands, Handle scratch, Handle buffer,
                         std::span<const CopyRegion> regions) const;

 private:
  Context& context_;
  List<BoundBuffer> buffers_;
  BoundBuffer* current_ = nullptr;  // the last of them
  uint64_t held_bytes_ = 0;
};

}  // namespace pave::core
