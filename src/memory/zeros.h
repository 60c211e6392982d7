#pragma once

#include <mutex>

#include "memory/bound_buffer.h"

namespace pave::core {

/// Clears buffers, with zeros that any queue can copy from, which exist while a zeroed buffer does.
/// Thread-safe; the caller holds no lock.
class Zeros {
 public:
  [[nodiscard]] Result<> acquire(Context& context);
  void release(Context& context);

  /// For one who has acquired it.
  void record_clear(const Context& context, Handle commands, Handle target, ByteRange range) const;

 private:
  std::mutex mutex_;
  BoundBuffer* buffer_ = nullptr;
  uint64_t users_ = 0;
};

}  // namespace pave::core
