#pragma once

#include <mutex>

#include "algorithms/host.h"
#include "algorithms/list.h"
#include "algorithms/page_table.h"
#include "memory/lock.h"
#include "memory/survey.h"

namespace pave::core {

struct Chunk;
struct ChunkPool;

/// What is known of a taken slot, for compaction. Without an offer it stays where it is.
struct SlotOffer {
  /// The buffer that would move it, or null if it is on its way out.
  const PageTable* mover = nullptr;
  uint32_t granule = 0;
  /// The first frame in which it no longer holds.
  uint64_t until = 0;
};

/// The memory behind one granule.
struct Slot {
  Chunk* chunk = nullptr;
  Link<Slot> link;
  uint64_t unbind_batch = 0;
  SlotOffer offer;

  [[nodiscard]] const Block& block() const;
  [[nodiscard]] Handle memory() const;
  [[nodiscard]] uint64_t offset() const;
  [[nodiscard]] uint64_t size() const;
};

/// A granule, and the slot that has been taken for it to move to.
struct SlotMove {
  uint32_t granule;
  Slot* to;
};

/// Sparse buffers that agree on this share their chunks.
struct ChunkKind {
  uint64_t granule = 0;
  uint32_t type_bits = 0;
  Placement placement;
  /// Unless it is 0, the buffer shares with none, and its chunks never add up to more.
  uint64_t max_held_bytes = 0;

  friend bool operator==(const ChunkKind&, const ChunkKind&) = default;
};

/// The backing of all sparse buffers. A chunk is a small block cut into slots of one granule. Slots come from
/// the fullest chunk, so that the emptier ones drain and a straggler pins little, and from its lowest free
/// offset, so that neighbouring granules merge into one bind.
///
/// Thread-safe. It never calls the driver under its lock.
class Chunks {
 public:
  /// Slots on their way to a commit. A commit gathers them here before it takes its buffer's lock, which is
  /// how it can be all or nothing without holding up other threads. Those that it leaves go back at once.
  class Stash {
   public:
    explicit Stash(Chunks& chunks) : chunks_(chunks) {}
    Stash(const Stash&) = delete;
    Stash& operator=(const Stash&) = delete;
    ~Stash() {
      if (count_ > 0) chunks_.give_back(*this);
    }

    [[nodiscard]] uint64_t count() const { return count_; }
    template <class Visit>
    void for_each(Visit visit) const {
      for (const Slot* slot = slots_.front(); slot; slot = slot->link.next) visit(slot);
    }
    void push(Slot* slot) { ++count_, slots_.push_back(slot); }
    /// Takes the other's slots until it has `count`.
    void take_from(Stash& other, uint64_t count = UINT64_MAX) {
      while (count_ < count && !other.slots_.empty()) push(other.pop());
    }
    Slot* pop() { return --count_, slots_.pop_front(); }

    /// The commit has succeeded. Otherwise the chunks that were made for it go back to the driver with the
    /// stash.
    void keep_new_chunks() { made_chunks_ = false; }

   private:
    friend Chunks;
    Chunks& chunks_;
    List<Slot> slots_;
    uint64_t count_ = 0;
    bool made_chunks_ = false;
  };

  /// A chunk's place among them all, full ones too.
  struct Member {
    const Block* block = nullptr;
    Link<Member> link;
  };

  Chunks(const Host& host, Heaps& heaps) : host_(host), heaps_(heaps) {}
  ~Chunks();

  /// The pool for a buffer of `granules`, which stay counted as possible demand until `leave`.
  [[nodiscard]] Result<ChunkPool*> join(const ChunkKind& kind, uint64_t granules);
  void leave(ChunkPool* pool, uint64_t granules);

  /// Brings the stash up to `count` slots if the pool has that many to spare, and otherwise takes none.
  [[nodiscard]] bool fill_from_spare(Stash& stash, ChunkPool* pool, uint64_t count);
  /// Brings the stash up to `count` slots, from new chunks if need be. The caller holds no lock.
  [[nodiscard]] Result<> fill(Stash& stash, ChunkPool* pool, uint64_t count);

  /// For a slot that nothing is bound to.
  void release(Slot* slot);
  /// For one that `batch` unbinds. Until that has completed, a stray access could still reach its memory.
  void release_after(Slot* slot, uint64_t batch);
  void reap(uint64_t completed_batch);

  /// Picks the chunks that are cheapest to empty into the spare slots of the others, and adds up to `most` of
  /// one buffer's granules in them to `moves`, which has the room. The caller holds that buffer's lock.
  ///
  /// The buffer's slots stay on offer for some frames, so that a chunk that buffers share is picked if they
  /// are all being compacted, and each then moves its own part.
  [[nodiscard]] Result<> plan_moves(ChunkPool* pool, const PageTable& table, uint64_t frame, size_t most,
                                    Vector<SlotMove>& moves);

  enum class Pace { gradually, at_once };
  /// Gives empty chunks back to the driver.
  void free_empty(Pace pace);

  [[nodiscard]] uint64_t held_by(const ChunkPool* pool) const;
  void add_to(AllocatorStatistics& statistics) const;
  void add_unbinding(const DeviceTraits& device, std::span<HeapStatistics> heaps) const;
  /// Every chunk, and the slots that are being unbound.
  void survey(Survey& survey) const;

 private:
  static constexpr size_t lane_count = 8;

  Result<Chunk*> grow(ChunkPool* pool, uint64_t needed, uint64_t held, uint64_t reserved);
  Result<Chunk*> create_chunk(ChunkPool* pool, uint64_t slot_count);
  void destroy_chunk(Chunk* chunk);
  void take_spare(Stash& stash, ChunkPool* pool, uint64_t count);
  void take(Stash& stash, Chunk* chunk, uint64_t count);
  void put_back(Slot* slot);
  void file(Chunk* chunk);
  void unfile(Chunk* chunk);
  void give_back(Stash& stash);

  Host host_;
  Heaps& heaps_;

  mutable Lock mutex_;
  ChunkPool* pools_ = nullptr;
  List<Member> members_;
  /// One queue, dealt out in turn, so that the way to each slot is known well ahead of it.
  List<Slot> unbinding_[lane_count];
  size_t first_lane_ = 0;
  size_t next_lane_ = 0;
  uint64_t empty_count_ = 0;
  uint64_t unbinding_bytes_ = 0;
};

}  // namespace pave::core
