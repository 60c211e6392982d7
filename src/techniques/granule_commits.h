#pragma once

#include "algorithms/vector.h"
#include "memory/sparse_buffer.h"
#include "techniques/load_queue.h"

namespace pave::core {

/// Commits each granule of a sparse buffer once for all the pages in it, and neighbours in one call. Until it
/// is opened there is no buffer, and everything counts as committed. Not thread-safe.
class GranuleCommits {
 public:
  explicit GranuleCommits(const Host& host) : is_committed_(host) {}
  [[nodiscard]] Result<> open(SparseBuffer& buffer);

  /// Commits what the loads need, in order, and leaves the span with those that are backed. It is `busy` if
  /// the buffer holds all that it may. What it committed ahead of a failure stays so.
  [[nodiscard]] Result<> cover(std::span<LoadQueue::Load* const>& loads);
  /// Decommits those that are committed, after the frame. They come highest first, and only a failure leaves
  /// any in the list.
  [[nodiscard]] Result<> release(Vector<uint32_t>& granules);

 private:
  [[nodiscard]] Result<> cover(ByteRange range);
  [[nodiscard]] size_t first_under(ByteRange range) const {
    return static_cast<size_t>(range.offset >> shift_);
  }
  [[nodiscard]] size_t last_under(ByteRange range) const {
    return static_cast<size_t>((range.end() - 1) >> shift_);
  }
  [[nodiscard]] ByteRange bytes_of(size_t first, size_t end) const;

  SparseBuffer* buffer_ = nullptr;
  int shift_ = 0;
  Vector<bool> is_committed_;
};

}  // namespace pave::core
