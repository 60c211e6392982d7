// What is guaranteed to happen before what, as opposed to what happened to.
//
// Events are numbered along lanes, and a lane finishes in order: the host has one, and so do the commands of
// each queue and each chain of bind batches. A batch starts with the host's clock at submission, and joins
// the clocks of the signals that it waits for. Every page and byte remembers who touched it last, so of two
// conflicting events, whichever runs second can tell whether it was certain to.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pave::fake {

/// An event. The default one is before everything.
struct Stamp {
  size_t lane = 0;
  uint64_t tick = 0;

  bool operator==(const Stamp&) const = default;
};

/// A set of events that are certainly over: a vector clock.
class Clock {
 public:
  [[nodiscard]] Stamp last(size_t lane) const { return {lane, lane < ticks_.size() ? ticks_[lane] : 0}; }
  [[nodiscard]] bool covers(Stamp stamp) const { return last(stamp.lane).tick >= stamp.tick; }
  [[nodiscard]] bool covers(const Clock& other) const;
  void add(Stamp stamp);
  void add(const Clock& other);
  /// Adds the next event of a lane.
  Stamp advance(size_t lane);

 private:
  std::vector<uint64_t> ticks_;
};

/// Commands run in the first three. All of the pipeline's other stages count as one, which only links
/// barriers.
enum Stage : uint8_t { transfer, shader, transition, host_stage, other_stage, stage_count };

struct Access {
  Stamp stamp;
  Stage stage = transfer;
  bool writes = false;
};

}  // namespace pave::fake
