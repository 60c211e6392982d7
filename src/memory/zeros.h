#pragma once

#include <mutex>

#include "memory/bound_buffer.h"

namespace pave::core {

/// A word of zeros that any queue can copy from, which exists while a zeroed buffer does. Thread-safe; the
/// caller holds no lock.
class Zeros {
 public:
  static constexpr uint64_t size = 4;

  [[nodiscard]] Result<Handle> acquire(Context& context);
  void release(Context& context);

 private:
  std::mutex mutex_;
  BoundBuffer* buffer_ = nullptr;
  uint64_t users_ = 0;
};

}  // namespace pave::core
