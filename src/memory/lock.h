#pragma once

#include <pave/compiler.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace pave::core {

/// A lock for sections that call no driver. Taking it is one atomic exchange and giving it up is a plain
/// store, half the cost of a mutex. A waiter spins briefly, and then gets out of the way, so that a holder
/// that has lost its core can run.
class Lock {
 public:
  [[nodiscard]] bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void lock() {
    if (!try_lock()) [[unlikely]]
      wait();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  PAVE_NEVER_INLINE void wait() {
    constexpr unsigned spins = 200;
    constexpr unsigned yields = 100;
    for (unsigned tries = 0; held_.load(std::memory_order_relaxed) || !try_lock(); ++tries) {
      if (tries >= spins + yields) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      } else if (tries >= spins) {
        std::this_thread::yield();
      }
    }
  }

  std::atomic<bool> held_ = false;
};

}  // namespace pave::core
