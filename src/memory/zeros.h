#pragma once

#include <mutex>

#include "memory/bound_buffer.h"
#include "memory/lock.h"
#include "memory/survey.h"

namespace pave::core {

/// Clears buffers, with zeros that any queue can copy from, which exist while a zeroed buffer does.
/// Thread-safe; the caller holds no lock.
class Zeros {
 public:
  [[nodiscard]] Result<> acquire(Context& context);
  void release(Context& context);

  /// For one who has acquired it.
  void record_clear(const Context& context, Handle commands, Handle target, ByteRange range) const;

  /// These two may be called with any lock held.
  [[nodiscard]] uint64_t held_bytes() const { return block().size; }
  void survey(Survey& survey) const {
    if (const Block own = block(); own.size > 0) survey.block(own);
  }

 private:
  [[nodiscard]] Block block() const {
    const std::scoped_lock lock(block_mutex_);
    return block_;
  }
  void set_block(const Block& block) {
    const std::scoped_lock lock(block_mutex_);
    block_ = block;
  }

  mutable Lock block_mutex_;
  Block block_;
  std::mutex mutex_;
  BoundBuffer* buffer_ = nullptr;
  uint64_t users_ = 0;
};

}  // namespace pave::core
