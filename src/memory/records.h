#pragma once

#include <pave/allocation.h>
#include <pave/compiler.h>

#include <atomic>

#include "algorithms/paged_array.h"
#include "memory/backend.h"

namespace pave::core {

/// An allocation that its supplier keeps, in one cache line, for an interface whose callers hold only a
/// pointer. It keeps its address when its memory moves. It has no native object, and is released at once.
struct alignas(64) Record {
  enum class Holds : uint8_t { unknown, buffer, image, linear_image, optimal_image };

  /// What it is created with.
  struct Notes {
    void* user = nullptr;
    uint64_t usage = 0;
    /// The caller's own: a set of flags, and the pool that a dedicated one counts towards.
    uint8_t flags = 0;
    void* owner = nullptr;
    Holds holds = Holds::unknown;
    uint8_t alignment_bits = 0;
  };

  [[nodiscard]] bool is_dedicated() const { return padded_size == 0; }
  [[nodiscard]] Lease lease() const {
    return {.block = block, .offset = offset, .size = size, .padded_size = padded_size};
  }
  [[nodiscard]] const char* name_or_empty() const { return name ? name : ""; }
  [[nodiscard]] ObjectKind object_kind() const {
    return holds == Holds::unknown  ? ObjectKind::none
           : holds == Holds::buffer ? ObjectKind::buffer
                                    : ObjectKind::image;
  }

  // These change under the supplier's lock.
  PoolBlock* block = nullptr;  // null in a spare record
  void* owner = nullptr;       // in a spare record, the next
  char* name = nullptr;
  uint64_t usage = 0;
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t padded_size = 0;
  uint32_t node = 0;
  uint8_t flags = 0;
  Holds holds = Holds::unknown;
  uint8_t alignment_bits = 0;
  /// Counts its lives, so that a handle from an earlier one can be told apart.
  uint8_t generation = 0;
  bool is_moving = false;
  bool was_released = false;  // while it was moving

  // These are for whoever holds it.
  std::atomic<bool> is_guarded = false;
  uint8_t map_count = 0;
  std::atomic<void*> user = nullptr;
};
static_assert(sizeof(Record) == 64);

/// How the pools that keep records differ from the others. It outlives them.
struct RecordRules {
  uint64_t guard_bytes = 0;
  uint64_t largest_block = UINT64_MAX;
  /// Blocks start at an eighth of the largest and double, instead of growing as Pave's own do.
  bool blocks_double = false;
  /// For every block.
  Particulars particulars;
};

/// A move that was planned with no lock held, so that either place may have changed since.
struct RecordMove {
  Record* record;
  uint64_t from_block;  // its id
  uint64_t to_block;
  uint32_t from_offset;
  uint32_t to_offset;
  uint32_t to_region;
  uint32_t padded_size;
};

/// A supplier's records. The latest to be put back is the next to be taken, as it is still in the cache. Not
/// thread-safe.
class Records {
 public:
  explicit Records(const Host& host) : all_(host) {}

  [[nodiscard]] bool has_spare() const { return spare_ != nullptr; }
  /// Secures a spare one.
  [[nodiscard]] Result<> prepare() {
    if (spare_) return {};
    const uint32_t first = all_.size();
    PAVE_TRY(all_.grow("the records of allocations"));
    for (uint32_t index = all_.size(); index-- > first;) put(all_[index]);
    return {};
  }

  PAVE_ALWAYS_INLINE Record* take(const Lease& lease, const Record::Notes& notes) {
    Record& record = *std::exchange(spare_, static_cast<Record*>(spare_->owner));
    record.block = lease.block;
    record.owner = notes.owner;
    record.usage = notes.usage;
    record.offset = lease.offset;
    record.size = lease.size;
    record.padded_size = lease.padded_size;
    record.node = lease.node();
    record.flags = notes.flags;
    record.holds = notes.holds;
    record.alignment_bits = notes.alignment_bits;
    record.user.store(notes.user, std::memory_order_relaxed);
    return &record;
  }
  /// Requires that it has no name, guard or mapping left.
  void put(Record& record) {
    record.block = nullptr;
    record.owner = std::exchange(spare_, &record);
    ++record.generation;
  }

  /// Calls `visit` with each live one.
  template <class Visit>
  void for_each(Visit visit) {
    for (uint32_t index = 0; index < all_.size(); ++index) {
      if (all_[index].block) visit(all_[index]);
    }
  }
  template <class Visit>
  void for_each(Visit visit) const {
    const_cast<Records*>(this)->for_each([&](const Record& record) { visit(record); });
  }
  [[nodiscard]] size_t capacity() const { return all_.size(); }

 private:
  Record* spare_ = nullptr;
  PagedArray<Record, 64> all_;
};

}  // namespace pave::core
