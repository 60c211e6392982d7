#include "memory/binds.h"

#include <algorithm>

namespace pave::core {
namespace {

constexpr const char* waits_purpose = "the waits of a batch of binds";

bool continues(const Bind& run, const Bind& next) {
  return next.buffer == run.buffer && next.range.offset == run.range.end() && next.memory == run.memory &&
         (run.memory == 0 || next.memory_offset == run.memory_offset + run.range.size);
}

}  // namespace

Result<uint64_t> Binds::completed() {
  if (const uint64_t seen = completed_.load(); seen == submitted()) return seen;
  Result<uint64_t> value = backend_.read_timeline(backend_.bind_timeline());
  if (value) completed_ = *value;
  return value;
}

Result<> Binds::reserve(size_t count) { return batch_.reserve(batch_.size() + count, "a batch of binds"); }

// The driver's cost follows the number of ranges, and it joins none itself.
void Binds::add(const Bind& bind) {
  due_ = true;
  if (!batch_.empty() && continues(batch_.back(), bind)) {
    batch_.back().range.size += bind.range.size;
  } else {
    batch_.push_back(bind);
  }
}

void Binds::withdraw(Handle buffer) {
  batch_.truncate(batch_.size() - std::ranges::remove(batch_, buffer, &Bind::buffer).size());
}

Result<> Binds::add_wait(const Wait& wait) {
  const std::scoped_lock lock(waits_mutex_);
  PAVE_TRY(waits_.reserve(waits_.size() + 1, waits_purpose));
  waits_.push_back({wait, unsent});
  return {};
}

Result<> Binds::forget(Handle timeline) {
  const auto names_it = [&](const Waiting& waiting) { return waiting.wait.timeline == timeline; };
  std::unique_lock lock(waits_mutex_);
  if (std::ranges::none_of(waits_, names_it)) return {};
  lock.unlock();
  const Result<uint64_t> done = completed();
  PAVE_TRY(done);
  lock.lock();
  for (const Waiting& waiting : waits_) {
    if (names_it(waiting) && waiting.batch != unsent && waiting.batch > *done) {
      return Error(ErrorCode::busy,
                   "timeline {x} cannot be forgotten yet: the rebind of a compaction waits on it, and "
                   "wait_for_binds would finish that",
                   timeline);
    }
  }
  waits_.truncate(waits_.size() - std::ranges::remove_if(waits_, names_it).size());
  return {};
}

void Binds::forget_all() {
  const std::scoped_lock lock(waits_mutex_);
  waits_.clear();
}

Result<> Binds::take_waits() {
  const std::scoped_lock lock(waits_mutex_);
  const auto is_over = [&](const Waiting& waiting) { return waiting.batch <= completed_.load(); };
  waits_.truncate(waits_.size() - std::ranges::remove_if(waits_, is_over).size());
  PAVE_TRY(batch_waits_.reserve(waits_.size(), waits_purpose));
  batch_waits_.clear();
  for (auto& [wait, batch] : waits_) {
    if (batch < open_batch()) continue;
    batch = open_batch();
    Wait* same = std::ranges::find(batch_waits_, wait.timeline, &Wait::timeline);
    if (same == batch_waits_.end()) same = &batch_waits_.push_back(wait);
    same->value = std::max(same->value, wait.value);
  }
  return {};
}

Result<> Binds::submit() {
  if (!due_) return {};
  PAVE_TRY(take_waits());
  PAVE_TRY(backend_.submit_binds(batch_, open_batch(), batch_waits_));
  ++submitted_;
  ranges_ += batch_.size();
  due_ = false;
  batch_.clear();
  return {};
}

Result<> Binds::wait() {
  const uint64_t batch = submitted();
  return completed_.load() == batch ? Result<>() : backend_.wait_timeline(backend_.bind_timeline(), batch);
}

void Binds::add_to(AllocatorStatistics& statistics) const {
  statistics.bind_batches = submitted();
  statistics.bind_ranges = ranges_.load();
}

}  // namespace pave::core
