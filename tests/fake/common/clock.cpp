#include "fake/common/clock.h"

#include <algorithm>

namespace pave::fake {

bool Clock::covers(const Clock& other) const {
  for (size_t lane = 0; lane < other.ticks_.size(); ++lane)
    if (!covers(other.last(lane))) return false;
  return true;
}

void Clock::add(Stamp stamp) {
  if (stamp.lane >= ticks_.size()) ticks_.resize(stamp.lane + 1);
  ticks_[stamp.lane] = std::max(ticks_[stamp.lane], stamp.tick);
}

void Clock::add(const Clock& other) {
  for (size_t lane = other.ticks_.size(); lane-- > 0;) add(other.last(lane));
}

Stamp Clock::advance(size_t lane) {
  const Stamp next{lane, last(lane).tick + 1};
  add(next);
  return next;
}

}  // namespace pave::fake
