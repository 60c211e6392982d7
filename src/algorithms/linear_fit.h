#pragma once

#include <pave/units.h>

#include <optional>

#include "algorithms/paged_array.h"

namespace pave::core {

/// Places each range after the newest of its region, and wraps round to 0 once the oldest have gone. Ranges
/// may be freed in any order, but space comes back only from the two ends. So it is a stack, a queue or a
/// bump allocator, according to how it is used. A second stack can grow down from the end, and rules out
/// wrapping while it has any range. Only `prepare` and `add_region` allocate. Not thread-safe.
class LinearFit {
 public:
  struct Placement {
    uint64_t offset;
    uint32_t node;
    uint32_t region;
  };

  explicit LinearFit(const Host& host) : nodes_(host), regions_(host) {}

  /// Regions are numbered by the caller, from 0 and without gaps; a removed one's number may be used again.
  [[nodiscard]] Result<> add_region(uint64_t size, uint32_t region);
  void remove_region(uint32_t region) { regions_[region].size = 0; }

  [[nodiscard]] Result<> prepare();
  /// Tries the region that it used last, and then each of the others.
  [[nodiscard]] std::optional<Placement> allocate(uint64_t size, uint64_t alignment, bool from_end = false);
  void free(uint32_t node);

  [[nodiscard]] uint32_t region_of(uint32_t node) const { return nodes_[node].region; }
  [[nodiscard]] ByteRange bounds(uint32_t node) const {
    return {nodes_[node].begin, nodes_[node].end - nodes_[node].begin};
  }
  /// Calls `visit(node, bounds)` with each range of a region.
  template <class Visit>
  void for_each_range(uint32_t region, Visit visit) const {
    for (const Stack& stack : regions_[region].stacks) {
      for (uint32_t node = stack.oldest; node != none; node = nodes_[node].newer) visit(node, bounds(node));
    }
  }
  [[nodiscard]] uint32_t node_count() const { return nodes_.size(); }
  [[nodiscard]] uint64_t live_bytes() const { return live_bytes_; }

 private:
  static constexpr uint32_t none = UINT32_MAX;

  struct Node {
    uint64_t begin, end;
    uint32_t older, newer;  // `newer` also chains unused nodes
    uint32_t region;
    bool from_end;
  };
  struct Stack {
    uint32_t oldest = none, newest = none;
  };
  struct Region {
    uint64_t size = 0;
    Stack stacks[2];  // by `from_end`
  };

  [[nodiscard]] std::optional<uint64_t> find(const Region& region, uint64_t size, uint64_t alignment,
                                             bool from_end) const;

  PagedArray<Node> nodes_;
  Vector<Region> regions_;
  uint32_t spare_ = none;
  uint32_t current_ = 0;
  uint64_t live_bytes_ = 0;
};

}  // namespace pave::core
