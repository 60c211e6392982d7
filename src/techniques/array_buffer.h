#pragma once

#include "techniques/parts.h"

namespace pave::core {

/// One buffer of which only the start need have memory, on any backing but `blocks`. Work sees a change of
/// buffer only from `record_move` on.
class GrowingBuffer {
 public:
  explicit GrowingBuffer(Context& context) : context_(context) {}
  [[nodiscard]] Result<> open(const ArenaSpec& spec);
  void release(bool now);

  /// Takes the memory for the first `size` bytes, which are within the capacity.
  [[nodiscard]] Result<> reserve(uint64_t size);
  /// The same for growth by `step`. If another such step will need a granule, and this one needs none, it
  /// prepares that, so that no frame pays both to allocate and to bind.
  [[nodiscard]] Result<> grow(uint64_t size, uint64_t step);
  /// Releases what it can of the memory past them.
  [[nodiscard]] Result<> shrink(uint64_t size);
  /// If those two called for another buffer, moves to it with the first `kept` bytes, and says so.
  bool record_move(Commands commands, uint64_t kept);

  [[nodiscard]] Backing backing() const { return backing_; }
  [[nodiscard]] Buffer buffer() const { return sparse_ ? sparse_->buffer() : plain_.buffer(); }
  [[nodiscard]] uint64_t size() const { return sparse_ ? spec_.capacity : plain_->capacity(); }
  [[nodiscard]] uint64_t descriptor_reach() const { return std::min(size(), spec_.use.descriptor_reach); }
  /// All but `live_bytes`.
  [[nodiscard]] Statistics statistics() const;

 private:
  Result<> open(Backing backing);
  Result<> extend(uint64_t size);
  /// The least that it can back for `size` bytes.
  [[nodiscard]] uint64_t fit(uint64_t size) const;
  /// Has the next move go to a buffer of this size.
  Result<> prepare_move(uint64_t size);

  Context& context_;
  ArenaSpec spec_;
  Backing backing_ = Backing::fixed;
  Part<SparseBuffer> sparse_;
  PlainBuffer plain_;
  PlainBuffer next_;
  uint64_t backed_ = 0;
  uint64_t reserved_ = 0;
  uint64_t copied_ = 0;
};

}  // namespace pave::core
