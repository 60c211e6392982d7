#pragma once

#include <pave/allocator.h>

#include <atomic>
#include <mutex>

#include "algorithms/list.h"
#include "algorithms/queue.h"
#include "memory/backend.h"

namespace pave::core {

/// A value on a native timeline or, where `timeline` is 0, of a counter that the caller reports.
struct Point {
  Handle timeline = 0;
  uint64_t value = 0;
  uint32_t counter = 0;
};

/// Work on the host that must come between a frame's completion and the reuse of anything released in it.
class Reader {
 public:
  /// It runs once, under the lock of `Frames`, on whichever thread sees the frame complete.
  virtual void read() = 0;
  /// In place of that, if the allocator ends first.
  virtual void at_shutdown() {}

 protected:
  ~Reader() = default;

 private:
  friend class Frames;
  uint64_t frame_ = 0;  // 0 unless it is waiting
  Link<Reader> link_;
};

/// Decides which frames have retired. Whatever is released is tagged with `current()`, and may go once
/// `retired()` reaches that tag.
///
/// The whole model is one queue of waits, each of which holds up its own frame and all later ones:
///
///     frame   5            5          6          7
///     wait    [recording]  [gfx 105]  [gfx 106]  [gfx 107]        frames up to 4 have retired
///
/// `advance` queues its points under the frame that it ends. A recording queues a blank under the frame in
/// which it opens, and `close` fills it in. So a timeline that is left out keeps its last value, a recording
/// holds exactly the frames from its first on, and overlapping recordings cannot starve one another.
///
/// Thread-safe.
class Frames {
 public:
  Frames(const Host& host, Backend& backend, const DeviceTraits& device)
      : backend_(backend), device_(device), waits_(host) {}

  /// Frames count from 1, so a tag of 0 has always retired.
  [[nodiscard]] uint64_t current() const { return current_.load(); }
  [[nodiscard]] uint64_t retired() const { return retired_.load(); }

  /// What `current()` reads, for ring cursors to watch.
  [[nodiscard]] const std::atomic<uint64_t>& counter() const { return current_; }
  /// Ends the last frame, so that no cursor goes on with its chunk.
  void stop();

  [[nodiscard]] Result<> advance(std::span<const Point> points);
  /// Reads the timelines that the oldest waits name, and raises `retired()`.
  [[nodiscard]] Result<> poll();

  [[nodiscard]] Result<uint64_t> open_recording();
  [[nodiscard]] Result<> close_recording(uint64_t ticket, const Point& point);
  [[nodiscard]] uint64_t open_recordings() const;

  [[nodiscard]] Result<> report_completed(uint32_t counter, uint64_t value);
  [[nodiscard]] Result<> forget(Handle timeline);
  /// For a bind that must follow work that was recorded in `frame`. Refuses a point that is known to come too
  /// early, and one that the bind could wait on for ever, as it has neither completed nor been named for a
  /// frame or a recording. Returns whether it has completed.
  [[nodiscard]] Result<bool> check_waitable(const Point& point, uint64_t frame);

  /// Has it read just before the current frame retires.
  void add_reader(Reader* reader);
  /// Returns whether it was still waiting. Either way it will not be called after this.
  bool remove_reader(Reader* reader);

  /// Adds to an out-of-memory error how much is waiting to retire, and what holds it up.
  void explain(Error& error, uint64_t retiring_bytes);

 private:
  struct Wait {
    uint64_t frame;
    Point point;  // a value of 0 is complete
    bool open;
    bool is_recording = false;
  };

  [[nodiscard]] Result<> check(const Point& point) const;
  Result<uint64_t> completed_value(const Point& point);
  Result<uint64_t> pop_completed();

  Backend& backend_;
  const DeviceTraits& device_;  // the context's, since a recording can outlive the back end
  std::atomic<uint64_t> current_ = 1;
  std::atomic<uint64_t> retired_ = 0;

  mutable std::mutex mutex_;
  Queue<Wait> waits_;
  List<Reader, &Reader::link_> readers_;
  uint64_t counters_[max_points] = {};
  uint64_t open_recordings_ = 0;
};

}  // namespace pave::core
