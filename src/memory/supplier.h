#pragma once

#include <pave/allocation.h>

#include <atomic>
#include <optional>

#include "memory/heaps.h"
#include "memory/label.h"
#include "memory/pool_ranges.h"
#include "memory/records.h"
#include "memory/resource.h"

namespace pave::core {

class Supplier;

/// A block that allocations lease. It outlives them all, even if the allocator does not.
struct PoolBlock {
  enum class Stage : uint8_t { open, waiting, emptying };

  Supplier* supplier = nullptr;
  uint32_t lease_count = 0;  // live or retiring
  Stage stage = Stage::open;
  uint32_t region = 0;
  /// A block of records is mapped on demand.
  std::atomic<std::byte*> late_data = nullptr;
  Block block;
  /// Covers the whole block, where that is cut into shared buffers.
  Buffer buffer;
  /// When an empty block stops lingering, or a dedicated one retires.
  uint64_t frame = 0;
  uint64_t added_to = 0;  // what its pool held before it
  uint32_t anchor = 0;
  bool spilled = false;

  // For a dedicated block.
  uint64_t lease_size = 0;
  Object object;
  Category category = 0;
  const Record* record = nullptr;

  // For emptying a pool's block; see pool_moves.cpp.
  uint32_t movable_count = 0;
  uint32_t pin_count = 0;
  uint32_t held_back = UINT32_MAX;
  uint64_t movable_bytes = 0;
  uint64_t evacuation = 0;
  uint64_t closed_until = 0;
  uint64_t rests_until = 0;
  uint8_t declines = 0;

  List<Label> labels;
  Link<PoolBlock> link;
};

/// What is to be placed in memory.
struct Request {
  enum class Tiling : uint8_t { linear, optimal, unknown };
  enum class Dedication : uint8_t { none, preferred, required };

  Requirements requirements;
  /// What the allocation will give as its size.
  uint64_t size = 0;
  Placement placement;
  Tiling tiling = Tiling::linear;
  Dedication dedication = Dedication::none;
  /// The lease takes it over, if it succeeds.
  Object object;
  /// Set for a slice of a shared buffer.
  std::optional<BufferUse> shared;
  bool is_staging = false;
  /// For the block, should it get one of its own.
  Particulars particulars;
  Category category = 0;

  /// Set for an allocation that will have a record. Only those ask for the rest.
  const RecordRules* records = nullptr;
  /// What a block of its own is for, though the lease does not take it over.
  Object borrowed_object;
  Spot spot = Spot::best;
  bool may_grow = true;
};

/// The part of a request that differs between those that share a pool.
struct Demand {
  uint64_t size = 0;
  uint64_t needed_size = 0;
  uint64_t alignment = 1;
  Request::Tiling tiling = Request::Tiling::linear;
  Object object;
  Category category = 0;
};

inline Demand demand_of(const Request& request) {
  return {request.size,   request.requirements.size, request.requirements.alignment, request.tiling,
          request.object, request.category};
}

/// A resource that leases out memory, and so lives until the last lease has come back.
class Supplier : public Resource {
 public:
  virtual void release(const Lease& lease, Release when) = 0;

  /// What follows each of its mapped allocations.
  [[nodiscard]] uint64_t guard_bytes() const { return guard_; }

  /// Lists the label if it is not yet, and calls `change` under the lock.
  template <class Change>
  void change_label(Label& label, Change change) {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(label.is_listed, true)) label.lease.block->labels.push_back(&label);
    change();
  }
  void unlist(Label& label);

  /// Puts a lease of its own in a record.
  [[nodiscard]] Result<Record*> keep(const Lease& lease, const Record::Notes& notes);
  /// Calls `visit` with its records, under the lock.
  template <class Visit>
  decltype(auto) with_records(Visit visit) {
    const std::scoped_lock lock(mutex_);
    return visit(records_);
  }

  void add_by_category(const Statistics& account, std::span<CategoryStatistics> categories) const override;

 protected:
  explicit Supplier(Context& context) : Resource(context), records_(context_host()) {}
  ~Supplier() = default;

  /// Its label is about to go. Requires the lock.
  virtual void forget_movable(Label& /*label*/) {}

  /// Each category has its own and there is no running total, so that categories cost next to nothing.
  struct alignas(32) Books {
    uint64_t count = 0;
    uint64_t live = 0;
    uint64_t padded = 0;  // the live bytes with their padding
    uint64_t retiring = 0;
  };
  [[nodiscard]] Books total() const;
  [[nodiscard]] uint64_t user_count() const final { return total().count; }
  [[nodiscard]] bool has_categories() const { return last_category_ != 0; }

  void count_live(Category category, uint64_t size, uint64_t padded_size) {
    if (category > last_category_) [[unlikely]]
      last_category_ = category;
    Books& books = books_[category];
    ++books.count;
    books.live += size;
    books.padded += padded_size;
  }
  void count_released(Category category, uint64_t size, uint64_t padded_size, Release when) {
    Books& books = books_[category];
    --books.count;
    books.live -= size;
    books.padded -= padded_size;
    if (when == Release::after_frame) books.retiring += padded_size;
  }
  void count_retired(Category category, uint64_t padded_size) { books_[category].retiring -= padded_size; }

  uint64_t guard_ = 0;
  Records records_;

 private:
  uint32_t last_category_ = 0;
  Books books_[max_categories] = {};
};

/// Destroys its buffer and frees its memory, if it still has them, but keeps the struct.
void close_block(Context& context, PoolBlock& block);
void destroy_block(Context& context, PoolBlock* block);

}  // namespace pave::core
