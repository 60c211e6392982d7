#pragma once

#include "algorithms/page_table.h"
#include "memory/context.h"

namespace pave::core {

class Compactor;

/// A sparse buffer's address range and the granules behind it: what `SparseBuffer` and the sparse arena
/// share. Its owner's lock covers every call but `open` and `close`.
///
/// Where the buffer `needs_every_page`, all the granules that would be unbound share one slot, the filler.
class Reservation {
 public:
  /// One commit's way to its backing. Declare it ahead of the lock, and look again after each `grow`:
  ///
  ///     while (!claim.covers(range)) claim.grow(lock);
  ///     claim.add(range);
  ///
  /// Threads that need new memory take turns, since one's new granule is often all that the next wants. Those
  /// that need none never wait for them.
  class Claim {
   public:
    explicit Claim(Reservation& reservation)
        : reservation_(reservation),
          turn_(reservation.growth_mutex_, std::defer_lock),
          stash_(reservation.context_.chunks) {}

    /// Whether it has, or could take without the driver, a slot for each absent granule of the range.
    [[nodiscard]] bool covers(ByteRange range) { return has(reservation_.table_.missing(range)); }
    [[nodiscard]] bool has(uint64_t slots);
    /// Drops the lock to wait for its turn or, when it has that, to get the slots that `covers` lacked. After
    /// a failure it does not take the lock again.
    [[nodiscard]] Result<> grow(std::unique_lock<Lock>& lock);
    [[nodiscard]] Result<> add(ByteRange range);
    /// In place of `add`: leaves its slots for later claims.
    void set_aside();

   private:
    Reservation& reservation_;
    std::unique_lock<std::mutex> turn_;
    Chunks::Stash stash_;
    uint64_t missing_ = 0;
  };

  explicit Reservation(Context& context)
      : context_(context), table_(context.host), prepared_(context.chunks) {}
  ~Reservation();

  /// Whether `size` could be reserved now. It calls no driver.
  [[nodiscard]] static Result<> check(const Context& context, uint64_t size);
  [[nodiscard]] static Result<> check_stray_access(const Context& context);
  [[nodiscard]] static Result<> check_granule(uint64_t granule);

  /// A `granule` of 0 is chosen by the size, and a `max_held_bytes` of 0 is none.
  [[nodiscard]] Result<> open(const BufferUse& use, uint64_t size, uint64_t granule,
                              const Placement& placement, uint64_t max_held_bytes = 0);
  void close();
  void set_lingers(bool lingers) { lingers_ = lingers; }

  void prefetch(std::span<const ByteRange> ranges) const { table_.prefetch(ranges); }
  [[nodiscard]] bool add_to_live(ByteRange range) { return table_.add_to_live(range); }
  /// For a range whose granules all have their slots.
  void add_to_backed(ByteRange range) {
    table_.add(range, []() -> Slot* { return nullptr; });
  }
  /// For bytes that the GPU has finished with. Granules that fall empty linger unless `when` is `now`.
  void remove(ByteRange range, Release when) {
    table_.remove(range, when == Release::now || !lingers_ ? 0 : context_.frames.current() + linger_frames);
  }

  /// Moves its pending changes into the open batch.
  [[nodiscard]] Result<> take_changes();
  /// For a buffer that is about to be destroyed: takes its changes back out of a batch that could not be
  /// submitted, unless they may be running all the same.
  void withdraw_changes();
  void stop_lingering() {
    table_.expire(UINT64_MAX);
    release_prepared();
  }
  void retire(Garbage& garbage);
  [[nodiscard]] bool is_busy() const;
  /// Whether a step of compaction is open, whose ticket refers to the owner.
  [[nodiscard]] bool is_compacting() const;

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] uint64_t granule() const { return granule_; }
  [[nodiscard]] uint64_t last_batch() const { return last_batch_; }
  [[nodiscard]] Statistics measure() const;
  void survey(Survey& survey) const;

 private:
  friend Compactor;

  [[nodiscard]] uint64_t slot_count() const {
    return table_.backed_count() + prepared_.count() + (filler_ ? 1 : 0);
  }
  Result<> reserve(const BufferUse& use, uint64_t size);
  void unreserve();
  void release_prepared();
  Result<> take_filler();
  /// A null `slot` unbinds it.
  void bind(uint64_t granule, const Slot* slot);

  Context& context_;
  Buffer buffer_;
  uint64_t reserved_ = 0;
  uint64_t granule_ = 0;
  uint64_t granule_count_ = 0;
  uint64_t last_batch_ = 0;
  ChunkPool* pool_ = nullptr;
  /// Where all its chunks lie, unless it may spill.
  std::optional<uint32_t> home_type_;
  bool has_own_chunks_ = false;
  bool lingers_ = true;
  Slot* filler_ = nullptr;
  PageTable table_;
  Chunks::Stash prepared_;
  std::mutex growth_mutex_;
  Compactor* compactor_ = nullptr;
};

}  // namespace pave::core
