#pragma once

#include <pave/options.h>

#include "memory/arena.h"
#include "memory/scratch.h"

namespace pave::core {

/// Moves an arena's slices down, to empty its *units*: the parts whose memory can go back once they are
/// empty. See `BasicSliceMove` for the contract. It is made by the first movable slice, and lives under the
/// arena's lock.
///
/// A pass goes from the top down, from hole to hole, so it skips the runs of units that are full. It plans
/// one unit at a time: either every slice in it gets a target in a lower unit that stays anyway, or none
/// does. The targets are taken at once, so a unit that was begun can be finished, however many frames that
/// takes.
class ArenaMover {
 public:
  explicit ArenaMover(Arena& arena);

  // For the handles, which hold no lock.
  [[nodiscard]] static Result<Slice> allocate(Arena& arena, uint64_t size, uint64_t alignment, void* user);
  /// Its `mover` is null if there is no move for this frame.
  struct Proposal {
    ArenaMover* mover = nullptr;
    Slice from;
    Slice to;
    void* user = nullptr;
  };
  [[nodiscard]] static Result<Proposal> propose(Arena& arena, const MoveLimits& limits);
  /// `decline`, or an `apply` that succeeds, answers the proposal. With no `commands` the caller copies.
  [[nodiscard]] Result<Slice> apply(const Commands* commands, const SliceId& slice);
  void decline();

  // For the arena.
  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_busy() const { return !plan_.empty() || scratch_.held_bytes() > 0; }
  void retire(Garbage& garbage);
  /// Gives back the targets of all moves but the one that is proposed.
  void drop_plan();
  /// The units have changed.
  void stop_resting() { rests_until_ = 0; }
  void add_to(Statistics& statistics) const;
  void survey(Survey& survey) const { scratch_.survey(survey); }
  void close() { scratch_.close(); }

 private:
  using Id = LowestFit::Id;
  using Extent = LowestFit::Extent;

  /// By the range's id. It is stale, and the slice is not movable, unless the stamps agree.
  struct Terms {
    uint64_t alignment;  // 0 if there never were any
    void* user;
    uint64_t rests_until;
    uint32_t stamp;
  };
  struct Move {
    Id from, to;
    uint32_t stamp;
    uint64_t size;
  };

  [[nodiscard]] Result<> reserve_terms(Id id);
  void start_frame();
  /// Leaves the plan empty when the pass is over, or has done its share for this frame.
  Result<> plan(uint64_t largest);
  /// The next unit down that has a hole, and one of the ranges in it; `none` at the end of the pass.
  Id next_unit(Extent& unit);
  /// Lists the unit's slices, and returns whether they may all move.
  Result<bool> list_slices(const Extent& unit, Id member, uint64_t largest);
  Result<Id> take_target(const Move& move, const Extent& unit);
  /// Where `size` bytes fit in a hole without keeping a unit that would otherwise be empty.
  [[nodiscard]] std::optional<uint64_t> fit(Id hole, uint64_t size, uint64_t alignment) const;
  [[nodiscard]] Result<> check_copy(Commands commands) const;
  void record_copy(Commands commands, const Slice& from, const Slice& to, Handle scratch) const;
  void end_proposal();

  Arena& arena_;
  Context& context_;
  LowestFit& ranges_;
  Scratch scratch_;
  Vector<Terms> terms_;
  Vector<Move> plan_;
  Move proposed_{};
  bool is_open_ = false;
  uint64_t copied_bytes_ = 0;

  // The pass has dealt with everything from this position up.
  uint32_t region_ = UINT32_MAX;
  uint64_t offset_ = 0;
  // What the arena used when the pass began; and if it then found nothing, when another is worth a try.
  uint64_t used_bytes_ = 0;
  uint64_t rests_until_ = 0;
  bool has_planned_ = false;

  // The last frame in which a move was asked for, and what has been spent in it.
  uint64_t frame_ = 0;
  uint64_t frame_bytes_ = 0;
  uint64_t frame_moves_ = 0;
  uint64_t visits_ = 0;
};

}  // namespace pave::core
