#pragma once

#include "algorithms/planner/cliques.h"
#include "algorithms/planner/guide.h"

namespace pave::core::planner {

/// Finds a plan for a small model within a capacity, or proves that there is none.
///
/// Each unplaced box has a floor, below which it cannot go. The search takes a box with the lowest floor and
/// decides that it lies there, under all the unplaced boxes that it conflicts with, whose floors therefore
/// rise. It is at a dead end when a clique no longer fits between its lowest floor and the capacity.
///
/// A dead end has a reason: the boxes whose floors caused it. The search backs up past every decision that
/// raised none of them, since that belongs to another part of the problem. The first that did is reversed:
///
///     capacity  - - +---+ - - - -            - - - - - - - - -
///                   | b |                      +-------+
///               +---+---+                      |   a   |         If a under b is too high, then a is over b.
///               |   a   |           ->         +---+---+         Its floor rises, and it waits for b.
///               +-------+                          | b |
///
/// Both branches together cover every plan, whatever the alignments and pairs, so running out of them is a
/// proof. A decision costs O(n), and their number can be exponential.
///
/// A `Guide` reverses a decision as soon as it is made. Its reasons are rough, so there is then no proof.
class Search {
 public:
  enum class Outcome { found, impossible, gave_up };

  struct Limits {
    /// At least the highest clique. `impossible` is said of this one.
    uint64_t capacity;
    /// After so many dead ends it adds `stretch` to the capacity, or gives up if that is at `max_capacity`.
    uint64_t patience;
    uint64_t stretch;
    uint64_t max_capacity;
    /// It is followed until there have been `trust` dead ends. Its mistakes cannot be stretched away, but
    /// what it has placed by then wastes nothing.
    Guide* guide = nullptr;
    uint64_t trust = 0;
  };

  /// The difference between a first priority and a last.
  static constexpr uint32_t priority_range = 1 << 16;

  Search(const Model& model, const Cliques& cliques, const Host& host)
      : model_(model), cliques_(cliques), trail_(host), decisions_(host), reasons_(host) {}

  Result<> prepare(Workspace& workspace);

  /// Among the lowest boxes it tries those of greater priority first.
  Outcome run(const Limits& limits, std::span<const uint64_t> priorities, Budget& budget);

  /// The plan that the last run found.
  [[nodiscard]] std::span<const uint64_t> offsets() const { return offsets_; }
  /// For each box, the dead ends of the last run that it had a part in.
  [[nodiscard]] std::span<const uint64_t> blame() const { return blame_; }

 private:
  /// What a box had before a decision changed it.
  struct Change {
    uint64_t floor;
    uint32_t box;
    bool waiting;
  };

  struct Decision {
    uint32_t box;
    /// Where its changes start. The first is to the box itself.
    uint32_t trail_size;
    uint32_t guide_mark;
    bool reversed;
  };

  void start(uint64_t capacity);
  void stretch(uint64_t bytes);
  [[nodiscard]] uint32_t choose();
  [[nodiscard]] uint32_t first_of_lowest();
  /// A floor that is above the level only for its box's own alignment counts too. Otherwise the least aligned
  /// would always go first, whatever the priorities.
  [[nodiscard]] bool is_at(uint64_t level, uint32_t box) const {
    return floors_[box] - level < model_[box].alignment;
  }
  [[nodiscard]] bool decide(uint32_t box);
  [[nodiscard]] bool place(uint32_t box);
  [[nodiscard]] bool reverse(uint64_t lowest_top);
  [[nodiscard]] bool cliques_fit();
  [[nodiscard]] bool back_up();
  void change(uint32_t box, uint64_t floor);
  void undo(const Decision& decision);

  const Model& model_;
  const Cliques& cliques_;
  Guide* guide_ = nullptr;
  uint64_t capacity_ = 0;
  uint64_t steps_ = 0;
  std::span<uint64_t> priorities_;
  std::span<uint64_t> offsets_;
  std::span<uint64_t> blame_;

  std::span<uint64_t> floors_;
  Bits unplaced_;
  /// The unplaced boxes that are not waiting for another to go under them.
  Bits ready_;
  /// Their lowest floor when it was last sought, and a list that has all that were at it. It serves until
  /// none of those is left, or a decision is undone.
  uint64_t level_ = 0;
  std::span<uint32_t> lowest_;
  size_t lowest_count_ = 0;
  /// For each clique, the highest that its unplaced members can start, and the one that last could.
  std::span<uint64_t> ceilings_;
  std::span<uint32_t> witnesses_;

  Vector<Change> trail_;
  Vector<Decision> decisions_;
  Bits reason_;
  /// The reason for each reversed decision.
  Vector<uint64_t> reasons_;
  size_t max_reversed_ = 0;
};

}  // namespace pave::core::planner
