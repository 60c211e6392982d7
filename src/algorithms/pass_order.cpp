#include "algorithms/pass_order.h"

#include <algorithm>

namespace pave::core {
namespace {

constexpr size_t max_passes = size_t{1} << 20;
constexpr const char* purpose = "the order of passes";

Result<> check_options(const TransientOptions& options) {
  const size_t count = options.queues.size();
  if (count > max_passes)
    return Error(ErrorCode::limit_exceeded, "queues can list at most {} passes, not {}", max_passes, count);
  for (const uint32_t queue : options.queues) {
    if (queue < options.max_queues) continue;
    return Error(ErrorCode::invalid_argument, "there is no queue {}: they run from 0 to {}", queue,
                 options.max_queues - 1);
  }
  for (const auto [pass, after, in_previous_frame] : options.waits) {
    if (pass >= count || after >= count) {
      return Error(ErrorCode::out_of_bounds, "pass {} waits for pass {}, but queues lists only {} pass(es)",
                   pass, after, count);
    }
    if (after >= pass && !in_previous_frame)
      return Error(ErrorCode::invalid_argument, "pass {} cannot wait for pass {} of the same frame", pass,
                   after);
  }
  return {};
}

}  // namespace

Result<> PassOrder::open(const TransientOptions& options) {
  PAVE_TRY(check_options(options));
  queues_ = options.queues;
  for (const uint32_t queue : queues_) queue_count_ = std::max(queue_count_, queue + 1);
  if (has_one_queue()) return {};

  Vector<PassWait> waits(host_);
  PAVE_TRY(waits.reserve(options.waits.size(), purpose));
  for (const PassWait& wait : options.waits) waits.push_back(wait);
  std::ranges::sort(waits, {}, &PassWait::pass);

  const size_t count = queues_.size();
  PAVE_TRY(clocks_.reserve(2 * count * queue_count_, purpose));
  size_t next_on[TransientOptions::max_queues] = {};
  for (size_t start = 0; start <= count; start += count) {
    const PassWait* wait = waits.begin();
    for (size_t pass = 0; pass < count; ++pass) {
      const size_t time = start + pass;
      for (uint32_t queue = 0; queue < queue_count_; ++queue) clocks_.push_back(0);
      if (const size_t next = std::exchange(next_on[queues_[pass]], time + 1)) join(time, next - 1);
      for (; wait != waits.end() && wait->pass == pass; ++wait) {
        if (!wait->in_previous_frame) join(time, start + wait->after);
        if (wait->in_previous_frame && start > 0) join(time, wait->after);
      }
    }
  }
  return {};
}

void PassOrder::join(size_t time, size_t earlier) {
  uint32_t* const clock = &clocks_[time * queue_count_];
  for (uint32_t queue = 0; queue < queue_count_; ++queue)
    clock[queue] = std::max(clock[queue], clocks_[earlier * queue_count_ + queue]);
  uint32_t& latest = clock[queues_[earlier % queues_.size()]];
  latest = std::max(latest, static_cast<uint32_t>(earlier + 1));
}

Result<> PassOrder::check(const Passes& passes) const {
  const auto& [first, last, also] = passes;
  if (last < first)
    return Error(ErrorCode::invalid_argument, "the last pass, {}, is before the first, {}", last, first);
  if (!queues_.empty() && last >= queues_.size())
    return Error(ErrorCode::out_of_bounds, "there is no pass {}: queues lists {}", last, queues_.size());
  for (const uint32_t pass : also) {
    if (pass >= first && pass <= last) continue;
    return Error(ErrorCode::invalid_argument, "pass {} is not between the first, {}, and the last, {}", pass,
                 first, last);
  }
  return {};
}

bool PassOrder::stays_on_one_queue(const Passes& passes) const {
  const auto is_there = [&](uint32_t pass) { return queue_of(pass) == queue_of(passes.first); };
  return is_there(passes.last) && std::ranges::all_of(passes.also, is_there);
}

bool PassOrder::alternates(const Passes& early, const Passes& late) const {
  if (has_one_queue()) return early.last < late.first;
  return all_precede(early, late.first) && all_precede(late, queues_.size() + early.first);
}

bool PassOrder::all_precede(const Passes& passes, size_t time) const {
  const auto precedes = [&](uint32_t pass) { return pass < clocks_[time * queue_count_ + queues_[pass]]; };
  return precedes(passes.first) && precedes(passes.last) && std::ranges::all_of(passes.also, precedes);
}

}  // namespace pave::core
