#include "memory/frames.h"

#include <algorithm>

namespace pave::core {
namespace {

constexpr const char* purpose = "the waits of a frame";

}  // namespace

Result<> Frames::advance(std::span<const Point> points) {
  for (const Point& point : points) PAVE_TRY(check(point));
  const std::scoped_lock lock(mutex_);
  PAVE_TRY(waits_.reserve_more(points.size(), purpose));
  for (const Point& point : points) waits_.push({current(), point, false});
  ++current_;
  return {};
}

void Frames::stop() {
  ++current_;
  while (Reader* reader = readers_.pop_front()) {
    reader->frame_ = 0;
    reader->at_shutdown();
  }
}

Result<> Frames::poll() {
  const std::scoped_lock lock(mutex_);
  PAVE_TRY(pop_completed());
  return {};
}

Result<uint64_t> Frames::open_recording() {
  const std::scoped_lock lock(mutex_);
  PAVE_TRY(waits_.reserve_more(1, purpose));
  ++open_recordings_;
  return waits_.push({current(), {}, true, true});
}

Result<> Frames::close_recording(uint64_t ticket, const Point& point) {
  PAVE_TRY(check(point));
  const std::scoped_lock lock(mutex_);
  waits_[ticket].point = point;
  waits_[ticket].open = false;
  --open_recordings_;
  return {};
}

uint64_t Frames::open_recordings() const {
  const std::scoped_lock lock(mutex_);
  return open_recordings_;
}

Result<> Frames::report_completed(uint32_t counter, uint64_t value) {
  PAVE_TRY(check({.counter = counter}));
  const std::scoped_lock lock(mutex_);
  counters_[counter] = std::max(counters_[counter], value);
  return {};
}

Result<> Frames::forget(Handle timeline) {
  if (timeline == 0) return Error(ErrorCode::invalid_argument, "the timeline to forget is null");
  const std::scoped_lock lock(mutex_);
  uint64_t last = 0;
  for (uint64_t at = waits_.head(); at != waits_.tail(); ++at) {
    if (waits_[at].point.timeline == timeline) last = std::max(last, waits_[at].point.value);
  }
  const Result<uint64_t> completed = completed_value({timeline, last});
  PAVE_TRY(completed);
  if (*completed < last) {
    return Error(ErrorCode::busy, "timeline {x} cannot be forgotten yet: it is at {} and must reach {}",
                 timeline, *completed, last);
  }
  for (uint64_t at = waits_.head(); at != waits_.tail(); ++at) {
    if (waits_[at].point.timeline == timeline) waits_[at].point = {};
  }
  return {};
}

Result<bool> Frames::check_waitable(const Point& point, uint64_t frame) {
  PAVE_TRY(check(point));
  const std::scoped_lock lock(mutex_);
  bool is_named = false;
  for (uint64_t at = waits_.head(); at != waits_.tail(); ++at) {
    const Wait& wait = waits_[at];
    if (point.timeline == 0 || wait.point.timeline != point.timeline || wait.point.value < point.value)
      continue;
    is_named = true;
    if (wait.frame >= frame || wait.is_recording) continue;
    return Error(ErrorCode::invalid_argument,
                 "{} on timeline {x} ends frame {}, so it does not cover work that was recorded in frame {}",
                 point.value, point.timeline, wait.frame, frame);
  }
  const Result<uint64_t> completed = completed_value(point);
  PAVE_TRY(completed);
  if (*completed >= point.value || is_named) return *completed >= point.value;
  if (point.timeline == 0) {
    return Error(ErrorCode::busy,
                 "a bind cannot wait on counter {}: report_completed must raise it from {} to {}",
                 point.counter, *completed, point.value);
  }
  return Error(
      ErrorCode::invalid_argument,
      "a bind cannot wait for {} on timeline {x}: give that point to advance, and submit its work, first",
      point.value, point.timeline);
}

void Frames::add_reader(Reader* reader) {
  const std::scoped_lock lock(mutex_);
  reader->frame_ = current();
  readers_.push_back(reader);
}

bool Frames::remove_reader(Reader* reader) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(reader->frame_, 0) == 0) return false;
  readers_.remove(reader);
  return true;
}

void Frames::explain(Error& error, uint64_t retiring_bytes) {
  if (retiring_bytes == 0) {
    error.append("nothing is waiting to retire");
    return;
  }
  const std::scoped_lock lock(mutex_);
  const Result<uint64_t> completed = pop_completed();
  if (current() == 1) {
    error.append("{size} are waiting to retire, and advance has never been called", retiring_bytes);
  } else if (!completed || retired() + 1 == current()) {
    error.append("{size} are waiting to retire, until advance is called again", retiring_bytes);
  } else if (const Wait& wait = waits_.front(); wait.open) {
    error.append("{size} are waiting to retire, behind a recording that has been open since frame {} of {}",
                 retiring_bytes, wait.frame, current());
  } else if (wait.point.timeline != 0) {
    error.append("{size} are waiting to retire, behind timeline {x}, which is at {} and must reach {}",
                 retiring_bytes, wait.point.timeline, *completed, wait.point.value);
  } else {
    error.append(
        "{size} are waiting to retire, behind counter {}, which report_completed has at {} and must raise to "
        "{}",
        retiring_bytes, wait.point.counter, *completed, wait.point.value);
  }
}

Result<> Frames::check(const Point& point) const {
  if (point.timeline != 0 && !device_.has_timelines) {
    return Error(
        ErrorCode::unsupported,
        "a point names timeline {x}, but timeline semaphores are not enabled; with plain fences, leave "
        "the timeline null and call report_completed",
        point.timeline);
  }
  if (point.counter >= max_points) {
    return Error(ErrorCode::invalid_argument, "there is no counter {}: they run from 0 to {}", point.counter,
                 max_points - 1);
  }
  return {};
}

Result<uint64_t> Frames::completed_value(const Point& point) {
  if (point.value == 0) return uint64_t{0};
  if (point.timeline == 0) return counters_[point.counter];
  return backend_.read_timeline(point.timeline);
}

/// Returns how far the timeline of the wait that it stopped at has come.
Result<uint64_t> Frames::pop_completed() {
  Result<uint64_t> completed = uint64_t{0};
  while (!waits_.empty() && !waits_.front().open) {
    completed = completed_value(waits_.front().point);
    if (!completed || *completed < waits_.front().point.value) break;
    waits_.pop();
  }
  const uint64_t retired = (waits_.empty() ? current() : waits_.front().frame) - 1;
  while (!readers_.empty() && readers_.front()->frame_ <= retired) {
    Reader* reader = readers_.pop_front();
    reader->frame_ = 0;
    reader->read();
  }
  retired_ = retired;
  return completed;
}

}  // namespace pave::core
