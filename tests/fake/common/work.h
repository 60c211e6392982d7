// Queues, the batches that are submitted to them, and the timelines that order those.

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "fake/common/clock.h"
#include "fake/common/storage.h"

namespace pave::fake {

struct Batch;

struct Object {
  std::string_view kind;
  size_t number = 0;  ///< In order of creation, so that messages are the same from run to run.
  bool alive = true;
  size_t pending = 0;  ///< Mentions in batches that have not executed.
  Clock uses;          ///< The batches that have.
};

struct Timeline : Object {
  uint64_t value = 0;
  Stamp last_signal;
  std::map<uint64_t, Batch*> signals;  ///< Executed or not. The initial value has no batch.

  void start_at(uint64_t initial) {
    value = initial;
    signals.emplace(initial, nullptr);
  }
};

struct TimelinePoint {
  Timeline* timeline = nullptr;
  uint64_t value = 0;

  [[nodiscard]] bool reached() const { return timeline->value >= value; }
};

struct WorkQueue {
  size_t lane = 0;
  bool orders_binds = false;  ///< Otherwise they start in order, but may finish in any.
  bool held = false;
  std::deque<Batch*> pending;
  Clock awaited;                 ///< A batch's waits also hold for the ordered batches after it.
  std::deque<UnseenWrite> sent;  ///< By its events, which the host has not seen finish.
};

/// Waits, then commands or binds, then signals.
struct Batch {
  WorkQueue* queue = nullptr;
  bool is_bind = false;
  std::vector<TimelinePoint> waits;
  std::vector<TimelinePoint> signals;
  std::function<Stamp(Batch&)> execute;  ///< Returns its last event.
  std::vector<Object*> objects;          ///< Everything that it names.
  Clock clock;                           ///< What it comes after; once it is done, itself as well.
  bool done = false;
};

}  // namespace pave::fake
