#pragma once

#include "algorithms/vector.h"
#include "memory/staging.h"
#include "techniques/parts.h"

namespace pave::core {

/// One bit for each page, on the device. The host keeps a copy, so that a frame's changes go as a few runs.
class ResidencyTable {
 public:
  explicit ResidencyTable(Context& context)
      : context_(context), words_(context.host), changed_(context.host), regions_(context.host) {}
  [[nodiscard]] Result<> open(uint32_t page_count, const BufferUse& use, const Placement& placement);
  void release(bool now) { buffer_.release(now); }

  void set(uint32_t page, bool is_resident) {
    uint32_t& word = words_[page / word_bits];
    const uint32_t bit = 1u << page % word_bits;
    word = is_resident ? word | bit : word & ~bit;
    changed_[page / 8 / span_bytes] = true;
  }
  /// Takes what `record` needs, so that changes can be made in the knowledge that they will show.
  [[nodiscard]] Result<Staging> prepare() const {
    return Staging::create(context_, size(), Direction::to_device);
  }
  /// After a failure the changes are still to be recorded.
  [[nodiscard]] Result<> record(Commands commands, const Staging& staging);

  [[nodiscard]] Buffer buffer() const { return buffer_.buffer(); }
  [[nodiscard]] uint64_t size() const { return words_.size() * sizeof(uint32_t); }

 private:
  static constexpr uint32_t word_bits = 32;
  /// A copy of this much costs no more than one of a word.
  static constexpr uint32_t span_bytes = 1024;

  Context& context_;
  PlainBuffer buffer_;
  Vector<uint32_t> words_;
  Vector<bool> changed_;  // for each span of words
  Vector<CopyRegion> regions_;
};

}  // namespace pave::core
