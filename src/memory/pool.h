#pragma once

#include <pave/move.h>

#include <atomic>
#include <numeric>
#include <optional>

#include "memory/supplier.h"

namespace pave::core {

class Defragmenter;

struct PoolSpec {
  uint32_t type = 0;
  Placement placement;
  /// The tiling that needs no padding against its neighbours here, because the others all get it.
  Request::Tiling bare_tiling = Request::Tiling::linear;
  bool spilled = false;
  /// Each block is then one buffer of this use.
  std::optional<BufferUse> shared;
  /// In a program with no frames, empty blocks are kept up to this, and otherwise one.
  uint64_t kept_bytes = 0;
  /// It serves threads that have left the first lane, and keeps no large empty block once they are idle.
  bool is_side_lane = false;
  uint64_t block_size = 0;
  uint32_t min_blocks = 0;
  uint32_t max_blocks = UINT32_MAX;
  bool linear = false;
  bool is_users = false;
  /// Set if each of its allocations has a record.
  const RecordRules* records = nullptr;
};

/// Blocks of one memory type, sub-allocated under one lock. See `Pools` for how threads avoid sharing one.
///
/// A release must not fail, so each range has a record ready to queue it until its frame retires.
class Pool final : public Supplier {
 public:
  static constexpr uint64_t largest_block = 2_GiB;

  explicit Pool(Context& context)
      : Supplier(context),
        ranges_(context_host(), largest_block),
        waiting_(context_host()),
        categories_(context_host()),
        blocks_(context_host()) {}
  ~Pool();
  [[nodiscard]] Result<> open(const PoolSpec& spec);

  /// The usual case of `allocate`. A thread that has to wait here for a different one is sent to another
  /// lane. A user's pool is in no lane, so all its callers give thread 0.
  [[nodiscard]] std::optional<Lease> try_allocate(const Demand& demand, uint32_t thread);

  /// From the blocks that it has, or else from a new one under that ceiling. With `Ceiling::none`, or at
  /// `max_blocks`, it fails with `out_of_device_memory` and calls no driver. The caller holds no lock.
  [[nodiscard]] Result<Lease> allocate(const Request& request, Ceiling ceiling);
  void release(const Lease& lease, Release when) override;

  /// Gives back every empty block, whatever its least number is. For a pool that is about to be dropped.
  void free_all();

  /// Its blocks leave residency once the GPU has finished with them. It is evicted from this call on.
  void evict(Release when);
  [[nodiscard]] Result<> make_resident();
  [[nodiscard]] bool is_evicted() const { return residency_ != Residency::resident; }

  /// Whether so much of it is free that others should use that before they grow.
  [[nodiscard]] bool is_mostly_free() const;
  [[nodiscard]] uint64_t padded_size(const Request& request) const;
  [[nodiscard]] const PoolSpec& spec() const { return spec_; }
  [[nodiscard]] uint32_t block_count() const;

  // Records; see pool_records.cpp.
  struct Tally {
    uint64_t block_count = 0, held_bytes = 0, live_count = 0, live_bytes = 0;
  };
  /// `try_allocate` and `keep` under the one lock. Null where that gives nothing.
  [[nodiscard]] Record* try_keep(const Demand& demand, Record::Notes notes, uint32_t thread);
  /// What a move must keep: the alignment asked for, and that of its pages or atoms.
  [[nodiscard]] uint8_t alignment_bits(const Demand& demand) const {
    return static_cast<uint8_t>(std::countr_zero(shape_of(demand).alignment));
  }
  /// At once, unless it is moving. Then it is only marked, and this returns false.
  bool release(Record& record);
  /// Marks the record as moving, and returns a second one at the move's target. Null if either place has
  /// changed since the move was planned. `below` is null, or the latest that this has returned.
  [[nodiscard]] Result<Record*> start_move(const RecordMove& move, const Record* below);
  /// Frees the second record, after the two have swapped places if the move was made. Returns whether the
  /// first was released meanwhile.
  bool end_move(Record& record, Record& target, bool was_made);
  [[nodiscard]] Tally tally() const;
  /// With nulls among them. Requires the lock.
  [[nodiscard]] std::span<PoolBlock* const> blocks() const { return {blocks_.begin(), blocks_.size()}; }

  // Moves; see pool_moves.cpp. The caller holds no lock of the pool's.
  enum class Step { offered, must_wait, finished };
  void set_movable(Label& label, Movable* movable);
  void pass_on(Label& old, Label& fresh);
  /// Starts a plan if it has none and needs one. Returns how full the next block to empty is.
  [[nodiscard]] std::optional<double> plan_moves();
  /// Finds places for all that the next block holds.
  [[nodiscard]] Result<> reserve_moves(uint64_t largest_move);
  [[nodiscard]] Step offer_move(uint64_t room, uint64_t largest_move, Offer& offer);
  void decline(uint64_t evacuation, uint64_t serial);

 private:
  friend Defragmenter;

  struct Shape {
    uint64_t size;
    uint64_t alignment;
  };
  /// A released range, by its node.
  struct Waiting {
    Handle object;
    uint32_t next;
    uint32_t frame_and_tag;  // the frame's low bits are enough to tell those in flight apart
  };
  enum class Residency : uint8_t { resident, leaving, evicted };
  static constexpr uint32_t none = UINT32_MAX;

  void retire(Garbage& garbage) override;
  [[nodiscard]] bool is_busy() const override {
    return oldest_ != none || (empty_count_ > 0 && block_count_ > spec_.min_blocks) ||
           residency_ == Residency::leaving || closed_count_ > 0;
  }
  void stop_lingering(Garbage& /*garbage*/) override { free_empty(UINT64_MAX, UINT32_MAX); }
  [[nodiscard]] bool is_in_use() const override { return oldest_ != none || user_count() > 0; }
  [[nodiscard]] bool needs_users_gone() const override { return true; }
  [[nodiscard]] Statistics measure() const override;
  [[nodiscard]] const char* noun() const override { return spec_.is_users ? "a pool" : "pooled memory"; }
  [[nodiscard]] const char* kind() const override { return spec_.is_users ? "custom pool" : "pool"; }
  void add_by_heap(const Statistics& account, std::span<HeapStatistics> heaps) const override;
  void survey(Survey& survey) const override;
  void for_each_label(void (*visit)(const Label& label, void* user), void* user) const override;
  void close() override;

  [[nodiscard]] Shape shape_of(const Demand& demand) const;
  [[nodiscard]] Shape shape_in_block(const Demand& demand) const;
  Result<std::optional<PoolRanges::Placement>> find_place(const Shape& shape, Spot spot = Spot::best);
  Result<std::optional<PoolRanges::Placement>> track(
      const Result<std::optional<PoolRanges::Placement>>& placed);
  Result<> grow_tables();
  [[nodiscard]] std::lock_guard<Lock> lock_for(uint32_t thread);
  void wait_in_lane(uint32_t thread);
  std::optional<Lease> try_admit(const Demand& demand, Shape shape);
  Result<bool> place(const Request& request, Lease& lease);
  Lease admit(const Demand& demand, const Shape& shape, const PoolRanges::Placement& placed);
  void occupy(PoolBlock* block);
  void vacate(PoolBlock* block);
  void give_back(PoolBlock* block, uint32_t node, ByteRange bounds);
  void give_back(uint32_t node);
  void release_orphan(const Lease& lease, Release when);
  void queue(const Lease& lease);
  void give_back_now(PoolBlock* block, uint32_t node, ByteRange bounds);
  void shed_empty();
  void shed_above_stack();
  void retire_until(uint64_t frame);

  Result<PoolBlock*> create_block(uint64_t size, Ceiling ceiling);
  Result<PoolBlock*> create_block_for(uint64_t needed, uint64_t held, Ceiling ceiling);
  Result<> add_block(PoolBlock* block);
  void start_lingering(PoolBlock* block);
  void free_empty(uint64_t frame, uint32_t most);
  void free_block(PoolBlock* block);

  void count_movable(Label& label, Movable* movable);
  void forget_movable(Label& label) override;
  void give_up_place(Label& label);
  [[nodiscard]] bool is_wasteful() const;
  void start_plan();
  /// Among the blocks that are waiting. Null if there is none.
  [[nodiscard]] PoolBlock* emptiest() const;
  [[nodiscard]] PoolBlock* fullest(uint64_t largest) const;
  Result<uint64_t> place_all(PoolBlock* block, uint64_t largest_move);
  uint64_t find_room(uint64_t least);
  void rest(PoolBlock* block);
  void reopen(PoolBlock* block);
  void reopen_overdue();
  /// Returns whether any was closed.
  bool reopen_all();

  void try_evict();
  void evict_blocks();
  template <class Change>
  Result<> page_blocks(Change change);

  uint32_t last_thread_ = 0;
  uint32_t oldest_ = none;
  uint32_t newest_ = none;
  uint64_t atom_ = 1;
  uint64_t granularity_ = 1;
  PoolRanges ranges_;
  PagedArray<Waiting> waiting_;
  /// Of its ranges, for a dump. They lie apart from the rest so that they stay in the cache.
  PagedArray<Category, 1024> categories_;
  Vector<PoolBlock*> blocks_;  // by region; null where one has gone
  List<PoolBlock> empty_;      // oldest first
  uint32_t block_count_ = 0;
  uint32_t empty_count_ = 0;
  uint64_t held_bytes_ = 0;
  uint64_t empty_bytes_ = 0;
  PoolSpec spec_;
  std::atomic<Residency> residency_ = Residency::resident;
  bool is_paging_ = false;  // no block may go meanwhile
  uint64_t leaves_after_ = 0;
  uint64_t evicted_bytes_ = 0;

  PoolBlock* emptying_ = nullptr;  // the block whose moves are being offered
  uint32_t closed_count_ = 0;
  uint64_t added_bytes_ = 0;
  uint64_t planned_bytes_ = 0;
  uint64_t next_plan_ = 0;
  uint64_t plan_ends_ = 0;
  uint64_t copied_bytes_ = 0;
  std::atomic<bool> has_had_movables_ = false;
  Link<Pool> defragmenter_link_;

  /// Threads that need a block take turns, since one is usually enough for them all. Paging takes a turn too.
  std::mutex growth_mutex_;
};

/// Padding the other tilings to whole pages of the granularity keeps every neighbour off them, with no need
/// to look at who those are. The same goes for the atoms of memory that must be flushed.
PAVE_ALWAYS_INLINE Pool::Shape Pool::shape_of(const Demand& demand) const {
  const bool needs_pages = demand.tiling != spec_.bare_tiling;
  const uint64_t unit = needs_pages ? std::max(atom_, granularity_) : atom_;
  const uint64_t asked = demand.alignment;
  const uint64_t alignment = is_power_of_two(asked) ? std::max(asked, unit) : std::lcm(asked, unit);
  return {(demand.needed_size + guard_ + unit - 1) & (0 - unit), alignment};
}

PAVE_ALWAYS_INLINE void Pool::occupy(PoolBlock* block) {
  if (block->lease_count++ == 0) [[unlikely]] {
    empty_.remove(block);
    --empty_count_;
    empty_bytes_ -= block->block.size;
  }
}

PAVE_ALWAYS_INLINE Lease Pool::admit(const Demand& demand, const Shape& shape,
                                     const PoolRanges::Placement& placed) {
  PoolBlock* block = blocks_[placed.region];
  occupy(block);
  count_live(demand.category, demand.size, shape.size);
  if (has_categories()) categories_[placed.node] = demand.category;
  return {.block = block,
          .object = demand.object.handle,
          .offset = static_cast<uint32_t>(placed.offset),
          .size = static_cast<uint32_t>(demand.size),
          .padded_size = static_cast<uint32_t>(shape.size),
          .node_and_tag = with_tag(placed.node, demand.category, demand.object.kind)};
}

PAVE_ALWAYS_INLINE std::lock_guard<Lock> Pool::lock_for(uint32_t thread) {
  if (!mutex_.try_lock()) [[unlikely]]
    wait_in_lane(thread);
  last_thread_ = thread;
  return {mutex_, std::adopt_lock};
}

/// No load starts until a lock is taken, but arithmetic goes on. So callers read the shape before they lock.
PAVE_ALWAYS_INLINE std::optional<Lease> Pool::try_admit(const Demand& demand, Shape shape) {
  const PoolRanges::Placement placed = ranges_.try_allocate(shape.size, shape.alignment);
  if (placed.node == 0 || placed.node >= waiting_.size()) [[unlikely]] {
    if (placed.node != 0) ranges_.free(placed.node);
    return std::nullopt;
  }
  return admit(demand, shape, placed);
}

PAVE_ALWAYS_INLINE std::optional<Lease> Pool::try_allocate(const Demand& demand, uint32_t thread) {
  const Shape shape = shape_of(demand);
  const auto lock = lock_for(thread);
  return try_admit(demand, shape);
}

PAVE_ALWAYS_INLINE Record* Pool::try_keep(const Demand& demand, Record::Notes notes, uint32_t thread) {
  const Shape shape = shape_of(demand);
  notes.alignment_bits = alignment_bits(demand);
  const auto lock = lock_for(thread);
  if (!records_.has_spare()) [[unlikely]]
    return nullptr;
  const std::optional<Lease> lease = try_admit(demand, shape);
  return lease ? records_.take(*lease, notes) : nullptr;
}

PAVE_ALWAYS_INLINE void Pool::vacate(PoolBlock* block) {
  if (--block->lease_count == 0) [[unlikely]] {
    start_lingering(block);
    wake();
  }
}

PAVE_ALWAYS_INLINE void Pool::give_back(PoolBlock* block, uint32_t node, ByteRange bounds) {
  if (block->stage == PoolBlock::Stage::open) [[likely]] {
    ranges_.free({bounds.offset, node, block->region}, bounds.size);
  } else {
    waiting_[node].next = std::exchange(block->held_back, node);
  }
  vacate(block);
}

PAVE_ALWAYS_INLINE void Pool::give_back_now(PoolBlock* block, uint32_t node, ByteRange bounds) {
  give_back(block, node, bounds);
  if (block->lease_count == 0) [[unlikely]]
    shed_empty();
}

PAVE_ALWAYS_INLINE bool Pool::release(Record& record) {
  const std::scoped_lock lock(mutex_);
  if (record.is_moving) [[unlikely]]
    return record.was_released = true, false;
  PoolBlock* const block = record.block;
  count_released(0, record.size, record.padded_size, Release::now);
  records_.put(record);
  const bool sinks = spec_.linear && empty_count_ > 0 && block->lease_count > 1;
  give_back_now(block, record.node, {record.offset, record.padded_size});
  if (sinks) [[unlikely]]
    shed_above_stack();
  return true;
}

}  // namespace pave::core
