// Stands between Pave and a real driver, to give it the failures and the budgets of a fake device.

#pragma once

#include <array>
#include <mutex>

#include "fake/common/machine.h"
#include "soak/soak.h"

namespace pave::test::soak {

/// Decides what fails, and counts what the driver has allocated. Thread-safe.
class Hindrance {
 public:
  struct Heap {
    uint64_t budget = 1_GiB;
    uint64_t usage = 0;
    uint64_t evicted = 0;
    bool refuses = false;
  };

  void fail_calls(uint64_t n, uint64_t count) {
    const std::scoped_lock lock(mutex_);
    faults_ = {n - 1, count, 1, faults_.injected};
  }
  void squeeze(uint32_t heap, uint64_t budget, bool refuses) {
    const std::scoped_lock lock(mutex_);
    heaps_.at(heap).budget = budget;
    heaps_.at(heap).refuses = refuses;
  }
  void count(uint32_t heap, uint64_t allocated, uint64_t freed) {
    const std::scoped_lock lock(mutex_);
    heaps_.at(heap).usage += allocated - freed;
  }
  void count_evicted(uint32_t heap, uint64_t gone, uint64_t back) {
    const std::scoped_lock lock(mutex_);
    heaps_.at(heap).evicted += gone - back;
  }

  /// Asked once for each call that can fail.
  [[nodiscard]] bool fails() {
    const std::scoped_lock lock(mutex_);
    return faults_.next() != 0;
  }
  [[nodiscard]] uint64_t failed_calls() const {
    const std::scoped_lock lock(mutex_);
    return faults_.injected;
  }
  [[nodiscard]] std::array<Heap, Budgets::max_heaps> heaps() const {
    const std::scoped_lock lock(mutex_);
    return heaps_;
  }

 private:
  mutable std::mutex mutex_;
  ::pave::fake::Faults faults_;
  std::array<Heap, Budgets::max_heaps> heaps_;
};

/// Sends the desc's driver calls through `hindrance`, for as long as the result lives. Each API's folder
/// defines it.
[[nodiscard]] std::shared_ptr<void> hinder(api::AllocatorDesc& desc, Hindrance& hindrance);

}  // namespace pave::test::soak
