#pragma once

#include <mutex>

#include "algorithms/host.h"

namespace pave::core {

/// Counts the device's sparse address space, since passing it is invalid use rather than an error.
/// Thread-safe.
class AddressSpace {
 public:
  explicit AddressSpace(uint64_t limit) : limit_(limit) {}

  [[nodiscard]] Result<> check(uint64_t size) const {
    const std::scoped_lock lock(mutex_);
    return fits(size);
  }

  [[nodiscard]] Result<> take(uint64_t size) {
    const std::scoped_lock lock(mutex_);
    PAVE_TRY(fits(size));
    reserved_ += size;
    return {};
  }

  void give_back(uint64_t size) {
    const std::scoped_lock lock(mutex_);
    reserved_ -= size;
  }

  [[nodiscard]] uint64_t reserved() const {
    const std::scoped_lock lock(mutex_);
    return reserved_;
  }

 private:
  [[nodiscard]] Result<> fits(uint64_t size) const {
    if (size <= limit_ - reserved_) return {};
    return Error(
        ErrorCode::limit_exceeded,
        "{size} cannot be reserved: the sparse address space is {size}, and buffers that are live or yet to "
        "retire take {size}",
        size, limit_, reserved_);
  }

  const uint64_t limit_;
  mutable std::mutex mutex_;
  uint64_t reserved_ = 0;
};

}  // namespace pave::core
