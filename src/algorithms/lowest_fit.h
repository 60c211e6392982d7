#pragma once

#include <array>
#include <cstdint>

#include "algorithms/paged_array.h"

namespace pave::core {

/// The range allocator of arenas. It gives each request the lowest hole that fits, so ordinary churn drains
/// the high end and whole granules fall empty; a fit by size would keep refilling the holes around survivors.
///
/// Holes form a treap in address order, and each knows the largest hole below it, so a search is one descent:
/// O(log holes). Ranges link to their neighbours, so a free that merges needs no search at all.
///
/// A hole can be large enough and yet misaligned. When an alignment keeps meeting those, the tree starts to
/// track the largest fit at that alignment too, and searches for it are one descent again.
///
/// The space is any number of regions, each with offsets from 0; a lower region counts as a lower address.
/// Only `prepare` can fail for want of memory. Not thread-safe.
class LowestFit {
 public:
  using Id = uint32_t;
  static constexpr Id none = 0;
  static constexpr uint32_t max_regions = 1u << 30;
  static constexpr uint32_t max_tracked = 8;

  struct Extent {
    uint32_t region = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  explicit LowestFit(const Host& host) : nodes_(host), fits_(host) {}

  /// Secures the metadata for one `add_region` and one `allocate`.
  [[nodiscard]] Result<> prepare() { return spare_count_ >= 3 ? Result<>() : grow(); }

  void add_region(uint32_t region, uint64_t size);
  /// Requires that the region is one hole.
  void remove_region(uint32_t region);

  /// Returns `none` only if no hole fits. Once `max_tracked` alignments are tracked, a further one that meets
  /// many misaligned holes may get a higher hole than the lowest.
  [[nodiscard]] Id allocate(uint64_t size, uint64_t alignment);
  /// Takes a part of a hole.
  [[nodiscard]] Id allocate_in(Id hole, uint64_t offset, uint64_t size);
  void free(Id id);

  /// Ends the range's life, but keeps its bytes until `next_retired` hands it back for `free`.
  /// `frame` is never lower than in the call before.
  void free_after(Id id, uint64_t frame);
  /// Takes the oldest range that waits for `frame` or an earlier one, or returns `none`.
  [[nodiscard]] Id next_retired(uint64_t frame);

  /// A number that tells this use of `id` from earlier and later ones.
  [[nodiscard]] uint32_t stamp(Id id) const { return nodes_[id].taken.stamp; }
  /// Accepts any two numbers.
  [[nodiscard]] bool is_live(Id id, uint32_t stamp) const {
    return id != none && id < nodes_.size() && nodes_[id].state == live && nodes_[id].taken.stamp == stamp;
  }
  [[nodiscard]] Extent extent(Id id) const { return {nodes_[id].region, nodes_[id].offset, nodes_[id].size}; }

  /// Calls `visit(extent, is_live)` with each live or retiring range, region by region and in order there.
  template <class Visit>
  void for_each_taken(Visit visit) const {
    for (Id start = 1; start < nodes_.size(); ++start) {
      if (nodes_[start].state == unused || nodes_[start].before != none) continue;
      for (Id id = start; id != none; id = nodes_[id].after) {
        if (nodes_[id].state != vacant) visit(extent(id), nodes_[id].state == live);
      }
    }
  }

  /// Accepts a hole, and `none`.
  [[nodiscard]] bool is_live(Id id) const { return nodes_[id].state == live; }
  /// No id is this high, until the next `prepare`.
  [[nodiscard]] Id id_limit() const { return nodes_.size(); }

  /// The neighbours of a range or hole in its region, or `none`. No two holes are neighbours.
  [[nodiscard]] Id before(Id id) const { return nodes_[id].before; }
  [[nodiscard]] Id after(Id id) const { return nodes_[id].after; }
  /// The holes of at least `size`, from the lowest up, and then `none`.
  [[nodiscard]] Id first_hole(uint64_t size) const;
  [[nodiscard]] Id next_hole(Id hole, uint64_t size) const;
  /// The highest hole that starts below a position, or `none`.
  [[nodiscard]] Id hole_below(uint32_t region, uint64_t offset) const;

  [[nodiscard]] uint64_t largest_hole() const { return root_ == none ? 0 : nodes_[root_].hole.largest; }
  /// The free bytes at the end of the highest region that has a hole.
  [[nodiscard]] uint64_t trailing_hole() const;

 private:
  enum State : uint32_t { unused, vacant, live, retiring };

  struct Hole {
    uint64_t largest;  // in this subtree
    Id left, right;
  };
  struct Taken {
    uint64_t frame;
    Id next_retiring;
    uint32_t stamp;
  };
  struct Node {
    uint64_t offset, size;
    union {
      Hole hole;
      Taken taken;
    };
    Id parent;
    Id before, after;  // neighbours in the region; `after` also chains unused nodes
    uint32_t region : 30;
    uint32_t state : 2;
  };

  Result<> grow();
  Id new_node();
  void recycle(Id id);
  Id carve(Id hole, uint64_t gap, uint64_t size);
  Id split_front(Id id, uint64_t size);
  void absorb(Id id, Id neighbour);

  [[nodiscard]] Id find(uint64_t size, uint64_t alignment);
  [[nodiscard]] uint64_t usable(Id id, uint64_t alignment) const;
  template <class MayFit>
  [[nodiscard]] Id first(Id subtree, uint64_t size, MayFit may_fit) const;
  template <class MayFit>
  [[nodiscard]] Id next(Id id, uint64_t size, MayFit may_fit) const;
  bool track(uint64_t alignment);

  [[nodiscard]] uint64_t priority(Id id) const;
  void insert(Id id);
  void erase(Id id);
  void rotate_up(Id id);
  Id& link_to(Id id);
  bool refresh(Id id);
  bool refresh_fits(Id id);
  void refresh_upwards(Id id);
  void refresh_subtree(Id id);

  // Node 0 is `none`: never vacant, with a `largest` of 0, and harmless to link to.
  PagedArray<Node> nodes_;
  // By node, once an alignment is tracked: the subtree's largest fit at each, up to UINT32_MAX.
  PagedArray<std::array<uint32_t, max_tracked>> fits_;
  uint64_t tracked_[max_tracked] = {};
  uint32_t tracked_count_ = 0;
  Id root_ = none;
  Id spare_ = none;
  uint32_t spare_count_ = 0;
  Id oldest_retiring_ = none;
  Id newest_retiring_ = none;
  uint32_t last_stamp_ = 0;
};

}  // namespace pave::core
