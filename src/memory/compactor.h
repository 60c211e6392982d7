#pragma once

#include <pave/options.h>

#include "algorithms/queue.h"
#include "memory/context.h"
#include "memory/scratch.h"

namespace pave::core {

/// Moves a reservation's granules out of half-empty chunks, a step at a time. See `BasicCompaction` for the
/// contract. It is made by the first step, and lives under its owner's lock.
///
///     begin    takes the new slots, pins the granules, and records the copy out
///     finish   records the copy back, and changes the page table
///     upkeep   submits the rebind, after which the old slots go as if they had been unbound
///     retire   takes out the pins and frees the scratch
///
/// A pin is one more byte counted into a granule. It keeps the granule bound while either copy can touch it,
/// whatever is decommitted meanwhile. The page table changes only once the copy back is certain, so no
/// failure leaves bytes in the scratch alone.
class Compactor {
 public:
  /// Null if nothing is worth moving. The caller holds no lock.
  [[nodiscard]] static Result<Compactor*> begin(Resource& owner, const BufferUse& use,
                                                const Placement& placement, Commands commands,
                                                const MoveLimits& limits);
  Compactor(Resource& owner, Reservation& pages);

  // For the ticket, which holds no lock. `abandon`, or a `finish` that succeeds, is its last call.
  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] Result<> finish(Commands commands, const Point& copied_out);
  void abandon();

  // For the reservation.
  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_busy() const { return !pins_.empty() || scratch_.held_bytes() > 0; }
  void retire(Garbage& garbage);
  /// The open batch has taken the page table's changes.
  void release_displaced();
  void add_to(Statistics& statistics) const;
  void survey(Survey& survey) const;
  void close();

 private:
  struct Pin {
    uint32_t granule;
    uint64_t frame;
  };

  Result<> plan(const MoveLimits& limits);
  Result<> make_scratch(bool within_budget, std::unique_lock<Lock>& lock);
  /// Takes back the moves past the first `count`, before anything was recorded for them.
  void cut_plan(size_t count);
  void list_regions();
  void end_step();
  [[nodiscard]] ByteRange pin_of(uint32_t granule) const;

  Resource& owner_;
  Reservation& pages_;
  Context& context_;
  Scratch scratch_;
  Vector<SlotMove> moves_;
  Vector<CopyRegion> regions_;
  Queue<Pin> pins_;
  Chunks::Stash displaced_;
  uint64_t begun_in_ = 0;
  uint64_t bytes_ = 0;
  uint64_t copied_bytes_ = 0;
  bool is_open_ = false;
};

}  // namespace pave::core
