#include "techniques/granule_commits.h"

#include <bit>

namespace pave::core {

Result<> GranuleCommits::open(SparseBuffer& buffer) {
  buffer_ = &buffer;
  shift_ = std::countr_zero(buffer.granule());
  return is_committed_.assign(last_under({0, buffer.size()}) + 1, false, "a streamer");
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
    size_t rest = granules.size() - 1;
    while (rest > 0 && granules[rest - 1] == granules[rest] + 1) --rest;
    PAVE_TRY(buffer_->decommit(bytes_of(granules.back(), size_t{granules[rest]} + 1), Release::after_frame));
    while (granules.size() > rest) is_committed_[granules.pop_back()] = false;
  }
  return {};
}

ByteRange GranuleCommits::bytes_of(size_t first, size_t end) const {
  const uint64_t offset = uint64_t{first} << shift_;
  return {offset, std::min(uint64_t{end} << shift_, buffer_->size()) - offset};
}

}  // namespace pave::core
