#pragma once

#include <pave/host_allocator.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <new>

namespace pave::test {

/// A host allocator that counts, and refuses on request. Thread-safe.
class CountingHost {
 public:
  HostAllocator hooks() { return {.allocate = allocate, .free = free, .user = this}; }

  /// Refuses `count` allocations, starting with the n-th from now (1 is the next).
  void fail(uint64_t n, uint64_t count = 1) {
    fail_from_ = calls_ + n;
    fail_until_ = fail_from_ + count;
  }
  void stop_failing() { fail_until_ = 0; }
  /// Calls `act` inside the n-th allocation from now, as another thread might act at that moment. No other
  /// thread may be allocating.
  void interrupt(uint64_t n, std::function<void()> act) {
    act_ = std::move(act);
    act_at_ = calls_ + n;
  }

  uint64_t bytes() const { return bytes_; }
  uint64_t calls() const { return calls_; }
  uint64_t refusals() const { return refusals_; }

 private:
  static void* allocate(void* user, size_t size, size_t alignment) {
    auto& self = *static_cast<CountingHost*>(user);
    const uint64_t call = ++self.calls_;
    if (call == self.act_at_) self.act_();
    if (call >= self.fail_from_ && call < self.fail_until_) {
      ++self.refusals_;
      return nullptr;
    }
    self.bytes_ += size;
    return ::operator new(size, std::align_val_t{alignment});
  }
  static void free(void* user, void* memory, size_t size, size_t alignment) {
    static_cast<CountingHost*>(user)->bytes_ -= size;
    ::operator delete(memory, std::align_val_t{alignment});
  }

  std::atomic<uint64_t> bytes_{0}, calls_{0}, refusals_{0}, fail_from_{0}, fail_until_{0}, act_at_{0};
  std::function<void()> act_;
};

}  // namespace pave::test
