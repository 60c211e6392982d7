#include "memory/binds.h"

#include <algorithm>

namespace pave::core {
namespace {

bool continues(const Bind& run, const Bind& next) {
  return next.range.offset == run.range.end() && next.memory == run.memory &&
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

// The driver's cost follows the number of ranges, and it merges none itself.
void Binds::merge() {
  const std::span fresh(batch_.begin() + merged_, batch_.end());
  if (fresh.empty()) return;
  std::ranges::sort(fresh, {}, [](const Bind& bind) { return bind.range.offset; });
  size_t last = 0;
  for (const Bind& bind : fresh.subspan(1)) {
    if (continues(fresh[last], bind)) {
      fresh[last].range.size += bind.range.size;
    } else {
      fresh[++last] = bind;
    }
  }
  merged_ += last + 1;
  batch_.truncate(merged_);
  due_ = true;
}

void Binds::withdraw(Handle buffer) {
  merged_ -= std::ranges::remove(batch_, buffer, &Bind::buffer).size();
  batch_.truncate(merged_);
}

Result<> Binds::submit() {
  if (!due_) return {};
  PAVE_TRY(backend_.submit_binds(batch_, open_batch()));
  ++submitted_;
  ranges_ += batch_.size();
  merged_ = 0;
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
