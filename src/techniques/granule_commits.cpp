#include "techniques/granule_commits.h"

#include <bit>

namespace pave::core {

Result<> GranuleCommits::open(SparseBuffer& buffer) {
  buffer_ = &buffer;
  shift_ = std::countr_zero(buffer.granule());
  return is_committed_.assign(last_under({0, buffer.size()}) + 1, false, "a streamer");
}

Result<> GranuleCommits::cover(std::span<LoadQueue::Load* const>& loads) {
  for (size_t next = 0; buffer_ && next < loads.size();) {
    ByteRange runs[CommitMap::batch_size];
    size_t first_loads[CommitMap::batch_size];
    size_t count = 0;
    while (next < loads.size() && count < std::size(runs)) {
      first_loads[count] = next;
      ByteRange run = loads[next]->place.range();
      // Each joins if it leaves no granule out.
      for (++next; next < loads.size() && (loads[next]->place.offset - run.end()) >> shift_ == 0; ++next)
        run.size = loads[next]->place.range().end() - run.offset;
      size_t first = first_under(run);
      const size_t end = last_under(run) + 1;
      while (first < end && is_committed_[first]) ++first;
      if (first < end) runs[count++] = bytes_of(first, end);
    }

    buffer_->prefetch({runs, count});
    for (size_t run = 0; run < count; ++run) {
      if (cover(runs[run])) continue;
      // Some of it may still fit.
      for (size_t each = first_loads[run]; each < next; ++each) {
        const Result<> covered = cover(loads[each]->place.range());
        if (!covered) return loads = loads.first(each), covered;
      }
      break;
    }
  }
  return {};
}

Result<> GranuleCommits::cover(ByteRange range) {
  for (size_t first = first_under(range), last = last_under(range); first <= last; ++first) {
    size_t end = first;
    while (end <= last && !is_committed_[end]) ++end;
    if (end > first) PAVE_TRY(buffer_->try_commit(bytes_of(first, end)));
    while (first < end) is_committed_[first++] = true;
  }
  return {};
}

Result<> GranuleCommits::release(Vector<uint32_t>& granules) {
  const auto is_absent = [&](uint32_t granule) { return !buffer_ || !is_committed_[granule]; };
  granules.truncate(granules.size() - std::ranges::remove_if(granules, is_absent).size());
  while (!granules.empty()) {
    ByteRange runs[CommitMap::batch_size];
    size_t count = 0;
    for (size_t rest = granules.size(); rest > 0 && count < std::size(runs);) {
      const uint32_t first = granules[--rest];
      while (rest > 0 && granules[rest - 1] == granules[rest] + 1) --rest;
      runs[count++] = bytes_of(first, size_t{granules[rest]} + 1);
    }
    buffer_->prefetch({runs, count});
    for (const ByteRange& run : std::span(runs, count)) {
      PAVE_TRY(buffer_->decommit(run, Release::after_frame));
      for (size_t left = last_under(run) + 1 - first_under(run); left > 0; --left)
        is_committed_[granules.pop_back()] = false;
    }
  }
  return {};
}

ByteRange GranuleCommits::bytes_of(size_t first, size_t end) const {
  const uint64_t offset = uint64_t{first} << shift_;
  return {offset, std::min(uint64_t{end} << shift_, buffer_->size()) - offset};
}

}  // namespace pave::core
