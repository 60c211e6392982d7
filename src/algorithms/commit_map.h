#pragma once

#include <pave/units.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "algorithms/paged_array.h"
#include "algorithms/queue.h"
#include "algorithms/vector.h"

namespace pave::core {

/// Counts, for every byte of a sparse buffer, its commits and its decommits that have yet to retire.
///
///     commit 0-99, commit 50-199:    0     50    100    200
///                                    |  1  |  2  |  1   |  0 ...
///
/// It stores only the edges where a count changes, so adjacent commits cost nothing to keep. An operation
/// takes O(log edges) plus the edges inside its range. Only the `prepare` calls allocate. Not thread-safe.
class CommitMap {
 public:
  struct Counts {
    uint64_t commits = 0;
    uint64_t retiring = 0;

    [[nodiscard]] bool is_live() const { return commits > 0; }
    [[nodiscard]] bool is_retiring() const { return commits == 0 && retiring > 0; }
    friend bool operator==(const Counts&, const Counts&) = default;
  };

  static constexpr size_t batch_size = 32;

  explicit CommitMap(const Host& host) : edges_(host), many_roots_(host), waiting_(host) {}

  /// No range ends past it. Set it before anything is committed.
  void set_size(uint64_t size) { size_ = size; }

  /// Secures the metadata for one `commit` or `decommit`.
  [[nodiscard]] Result<> prepare();
  /// The same for one `decommit_after`.
  [[nodiscard]] Result<> prepare_to_wait();

  /// Starts to fetch what a call at this offset will need first.
  void prefetch(uint64_t offset) const { PAVE_PREFETCH(roots_[stretch_of(offset)]); }
  /// Fetches the edges around up to `batch_size` ranges. Each search is a chain of cache misses, and these
  /// go side by side.
  void prefetch(std::span<const ByteRange> ranges) const;

  void commit(ByteRange range);
  /// Both require that every byte of the range is live. `frame` is never lower than in the call before.
  void decommit(ByteRange range);
  void decommit_after(ByteRange range, uint64_t frame);
  /// Completes the oldest decommits that wait for `frame` or an earlier one, and returns their ranges.
  [[nodiscard]] std::span<const ByteRange> next_retired(uint64_t frame, ByteRange (&room)[batch_size]);

  /// Calls `visit` with each longest stretch of `range` whose counts satisfy `test`, until it returns false.
  template <class Test, class Visit>
  void for_each(ByteRange range, Test test, Visit visit) const {
    const Edge* edge = floor(range.offset);
    const auto inside = [&] { return edge && edge->offset < range.end(); };
    for (;;) {
      while (inside() && !test(edge->counts)) edge = edge->next;
      if (!inside()) return;
      const uint64_t begin = std::max(edge->offset, range.offset);
      while (inside() && test(edge->counts)) edge = edge->next;
      if (!visit(ByteRange{begin, (inside() ? edge->offset : range.end()) - begin})) return;
    }
  }

  template <class Test>
  [[nodiscard]] std::optional<ByteRange> find(ByteRange range, Test test) const {
    std::optional<ByteRange> first;
    for_each(range, test, [&](ByteRange stretch) { return first = stretch, false; });
    return first;
  }

  [[nodiscard]] uint64_t live_bytes() const { return live_bytes_; }
  [[nodiscard]] uint64_t retiring_bytes() const { return retiring_bytes_; }
  [[nodiscard]] bool is_waiting() const { return !waiting_.empty(); }

 private:
  /// `counts` hold from `offset` to the next edge. Edges form a list for walking, and treaps for searching:
  /// one at first, and among many edges one for each stretch of the buffer, since every level is a cache
  /// miss.
  struct Edge {
    uint64_t offset = 0;
    Counts counts;
    uint64_t pins = 0;  // waiting decommits that start or end here, and must find the edge without allocating
    Edge* previous = nullptr;
    Edge* next = nullptr;
    Edge* left = nullptr;
    Edge* right = nullptr;
  };
  struct Waiting {
    Edge* first;
    Edge* last;
    uint64_t frame;
  };

  [[nodiscard]] std::pair<Edge*, Edge*> cut_out(ByteRange range);
  void change(std::pair<Edge*, Edge*> ends, int commits, int retiring);
  [[nodiscard]] const Edge* root_for(uint64_t offset) const;
  [[nodiscard]] const Edge* floor(uint64_t offset) const;
  Edge* floor(uint64_t offset) { return const_cast<Edge*>(std::as_const(*this).floor(offset)); }
  Edge* cut(Edge* before, uint64_t offset);
  void heal(Edge* edge);
  Result<> spread();
  [[nodiscard]] size_t stretch_of(uint64_t offset) const {
    return static_cast<size_t>(offset / 2 >> (shift_ - 1));
  }
  void insert(Edge* edge);
  void erase(const Edge* edge);

  PagedArray<Edge, 8> edges_;
  Edge origin_{.pins = 1};  // at offset 0, and outside the treap
  Edge* root_ = nullptr;
  Vector<Edge*> many_roots_;
  Edge** roots_ = &root_;
  int shift_ = 64;
  uint64_t size_ = UINT64_MAX;
  uint64_t edge_count_ = 0;
  mutable const Edge* finger_ = &origin_;  // the last that was found, since the next is often beside it
  Edge* spares_ = nullptr;                 // linked by `next`
  Queue<Waiting> waiting_;
  uint64_t live_bytes_ = 0;
  uint64_t retiring_bytes_ = 0;
};

}  // namespace pave::core
