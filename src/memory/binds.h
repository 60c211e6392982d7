#pragma once

#include <atomic>
#include <mutex>

#include "algorithms/vector.h"
#include "memory/backend.h"

namespace pave::core {

/// Gathers page-table changes into numbered batches, and submits them chained on Pave's own timeline.
///
/// A batch whose submission fails is kept, and goes first the next time, so a failure loses no bind.
/// The caller serialises `add` and `submit`; the queries are thread-safe.
class Binds {
 public:
  Binds(const Host& host, Backend& backend)
      : backend_(backend), batch_(host), batch_waits_(host), waits_(host) {}

  [[nodiscard]] uint64_t submitted() const { return submitted_.load(); }
  /// The number that the batch being gathered will have.
  [[nodiscard]] uint64_t open_batch() const { return submitted() + 1; }
  [[nodiscard]] Result<uint64_t> completed();

  /// Makes room for so many more changes. `add` joins those that continue the one before.
  [[nodiscard]] Result<> reserve(size_t count);
  void add(const Bind& bind);

  /// Takes out one buffer's changes. The batch keeps its number even if none is left, since slots wait for
  /// it.
  void withdraw(Handle buffer);

  /// Has the next batch, and so all later ones, wait for work of the caller's that has been submitted. These
  /// three are thread-safe.
  [[nodiscard]] Result<> add_wait(const Wait& wait);
  /// For a timeline whose values have completed. Fails while a batch in flight names it.
  [[nodiscard]] Result<> forget(Handle timeline);
  /// For when the GPU is idle, and the caller's timelines may be gone.
  void forget_all();

  /// Does nothing if no change was added.
  [[nodiscard]] Result<> submit();
  /// Waits on the host for all that has been submitted.
  [[nodiscard]] Result<> wait();

  void add_to(AllocatorStatistics& statistics) const;

 private:
  struct Waiting {
    Wait wait;
    uint64_t batch;  // `unsent` until one has taken it
  };
  static constexpr uint64_t unsent = UINT64_MAX;

  Result<> take_waits();

  Backend& backend_;
  Vector<Bind> batch_;
  Vector<Wait> batch_waits_;
  bool due_ = false;
  std::atomic<uint64_t> submitted_ = 0;
  std::atomic<uint64_t> completed_ = 0;  // as last seen
  std::atomic<uint64_t> ranges_ = 0;

  std::mutex waits_mutex_;
  Vector<Waiting> waits_;
};

}  // namespace pave::core
