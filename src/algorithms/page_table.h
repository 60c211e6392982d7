#pragma once

#include <pave/units.h>

#include <algorithm>
#include <bit>

#include "algorithms/vector.h"

namespace pave::core {

/// What backs one granule. The page table only stores the pointer.
struct Slot;

/// The granules of one reservation, and how they differ from what the device was last told.
///
///     absent --add--> live --last remove--> lingering --expire--> expired --take_changes--> absent
///                       ^----------------------add------------------'
///
/// A granule keeps its slot until `take_changes` reports it expired, so adding to it before then costs
/// nothing, and however often it changed, it is reported once. Entries exist only for the parts of the
/// reservation that have been used. Only `prepare` allocates. Not thread-safe.
class PageTable {
 public:
  static constexpr uint64_t max_granules = UINT32_MAX;

  struct Change {
    enum Kind : uint8_t {
      bind,
      unbind,
      cancel,  ///< The granule expired before its bind was taken: the device never saw this slot.
    };
    Kind kind;
    uint32_t granule;
    Slot* slot;
  };

  explicit PageTable(const Host& host) : host_(host), leaves_(host), changed_(host) {}
  ~PageTable();

  /// A power of two. Set it before anything is added.
  void set_granule(uint64_t size) { shift_ = std::countr_zero(size); }

  /// Starts to fetch the entries at both ends of each.
  void prefetch(std::span<const ByteRange> ranges) const;
  /// How many slots `add(range)` would take.
  [[nodiscard]] uint64_t missing(ByteRange range) const;
  [[nodiscard]] Result<> prepare(ByteRange range);

  /// Counts the range's bytes into its granules, calling `take()` for a slot for each absent one, in order.
  template <class Take>
  void add(ByteRange range, Take take) {
    for_each_granule(range, [&](uint32_t index, uint64_t bytes) {
      Granule& granule = at(index);
      if (granule.state != State::live) revive(index, granule.state == State::absent ? take() : granule.slot);
      granule.bytes += bytes;
    });
  }

  /// `add`, for the usual range that lies within one live granule. Returns false, and does nothing, for any
  /// other.
  [[nodiscard]] bool add_to_live(ByteRange range) {
    const uint64_t index = range.offset >> shift_;
    const uint64_t leaf = index / leaf_size;
    if (index != (range.end() - 1) >> shift_ || leaf >= leaves_.size() || !leaves_[static_cast<size_t>(leaf)])
      return false;
    Granule& granule = at(static_cast<uint32_t>(index));
    if (granule.state != State::live) return false;
    granule.bytes += range.size;
    return true;
  }

  /// Takes back bytes that were added, in any pieces. Granules that fall empty linger until `frame`, which is
  /// never lower than in an earlier call, or else is 0 and expires them at once.
  void remove(ByteRange range, uint64_t frame);
  /// Expires the granules that linger until `frame` or earlier.
  void expire(uint64_t frame);

  /// Gives a live granule another slot, and returns the old one. The device may be bound to that until the
  /// next changes have been taken and carried out.
  [[nodiscard]] Slot* replace(uint32_t index, Slot* slot);

  /// No more than this many changes are pending.
  [[nodiscard]] uint32_t change_count() const { return static_cast<uint32_t>(changed_.size()); }

  /// Calls `visit` with each pending change, in order of granule.
  template <class Visit>
  void take_changes(Visit visit) {
    sort_changes();
    for (const uint32_t index : changed_) {
      Granule& granule = at(index);
      granule.changed = false;
      if (granule.state == State::expired) {
        visit(Change{granule.bound ? Change::unbind : Change::cancel, index, granule.slot});
        granule = {};
        --backed_count_;
        --idle_count_;
      } else if (!granule.bound || granule.replaced) {
        granule.bound = true;
        granule.replaced = false;
        visit(Change{Change::bind, index, granule.slot});
      }
    }
    changed_.clear();
  }

  /// Calls `visit(granule, slot, bytes)` with each that has a slot, in order.
  template <class Visit>
  void for_each_backed(Visit visit) const {
    for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      for (uint32_t i = 0; leaves_[leaf] && i < leaf_size; ++i) {
        const Granule& granule = leaves_[leaf]->granules[i];
        if (granule.state != State::absent)
          visit(uint64_t{leaf} * leaf_size + i, granule.slot, granule.bytes);
      }
    }
  }
  template <class Visit>
  void for_each_slot(Visit visit) const {
    for_each_backed([&](uint64_t /*granule*/, Slot* slot, uint64_t /*bytes*/) { visit(slot); });
  }

  /// Granules that have a slot, and those among them that are lingering or expired.
  [[nodiscard]] uint32_t backed_count() const { return backed_count_; }
  [[nodiscard]] uint32_t idle_count() const { return idle_count_; }

 private:
  static constexpr uint32_t none = UINT32_MAX;
  static constexpr uint32_t leaf_size = 128;

  enum class State : uint8_t { absent, live, lingering, expired };

  struct Granule {
    Slot* slot;
    uint64_t bytes;  // a byte that was added twice counts twice
    uint64_t linger_until;
    uint32_t older, newer;  // among the lingering
    State state;
    bool bound;
    bool changed;
    bool replaced;
  };
  struct Leaf {
    Granule granules[leaf_size];
  };

  template <class Visit>
  void for_each_granule(ByteRange range, Visit visit) const {
    for (uint64_t offset = range.offset; offset < range.end();) {
      const uint64_t index = offset >> shift_;
      const uint64_t bytes = std::min(range.end() - offset, ((index + 1) << shift_) - offset);
      visit(static_cast<uint32_t>(index), bytes);
      offset += bytes;
    }
  }

  Granule& at(uint32_t index) { return leaves_[index / leaf_size]->granules[index % leaf_size]; }
  void revive(uint32_t index, Slot* slot);
  void stop_lingering(uint32_t index);
  void mark_expired(uint32_t index);
  void mark_changed(uint32_t index);
  void sort_changes();

  Host host_;
  Vector<Leaf*> leaves_;
  size_t leaf_count_ = 0;
  Vector<uint32_t> changed_;  // with room for all, and as much again for sorting
  int shift_ = 0;
  uint32_t oldest_ = none;
  uint32_t newest_ = none;
  uint32_t backed_count_ = 0;
  uint32_t idle_count_ = 0;
};

}  // namespace pave::core
