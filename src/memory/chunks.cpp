#include "memory/chunks.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <tuple>

#include "algorithms/arithmetic.h"

namespace pave::core {

struct Chunk {
  ChunkPool* pool;
  Block block;
  Slot* slots;
  uint64_t* taken;  // a bit for each
  uint32_t slot_count;
  uint32_t free_count;
  uint32_t first_word;  // no free slot lies in a lower one
  Link<Chunk> link;
  Chunks::Member member;

  [[nodiscard]] static size_t word_count(uint32_t slots) { return static_cast<size_t>(divide_up(slots, 64)); }
  [[nodiscard]] bool is_taken(uint32_t slot) const { return (taken[slot / 64] >> slot % 64 & 1) != 0; }
};

struct ChunkPool {
  /// Chunks with free slots are shelved by how many: exactly for a few, then by powers of two, the empty
  /// last.
  static constexpr uint32_t exact_shelves = 8;
  static constexpr uint32_t shelf_count = exact_shelves + 33;
  static constexpr uint32_t empty_shelf = shelf_count - 1;

  ChunkKind kind;
  ChunkPool* next = nullptr;
  List<Chunk> shelves[shelf_count];
  uint64_t slot_count = 0;
  uint64_t spare_count = 0;
  uint64_t reserved_granules = 0;
};

namespace {

// Smaller chunks cost more driver calls, and larger ones let a single live granule pin more.
constexpr uint64_t first_chunk_size = 2_MiB;
constexpr uint64_t chunk_size = 8_MiB;
constexpr uint64_t slots_per_chunk = 128;
constexpr uint64_t chunks_per_cap = 16;
constexpr uint64_t largest_chunk_size = 1_GiB;

// Freeing costs as much as allocating, so it is spread over frames. A long backlog drains faster.
constexpr uint64_t frees_per_frame = 4;
constexpr uint64_t backlog_frames = 64;

// Long enough for buffers to be compacted in turns, one a frame.
constexpr uint64_t offer_frames = 64;

constexpr const char* purpose = "sparse backing";

List<Chunk>& shelf_of(const Chunk* chunk) {
  const uint32_t free = chunk->free_count;
  if (free == chunk->slot_count) return chunk->pool->shelves[ChunkPool::empty_shelf];
  if (free < ChunkPool::exact_shelves) return chunk->pool->shelves[free];
  return chunk->pool->shelves[ChunkPool::exact_shelves - 1 + static_cast<uint32_t>(std::bit_width(free))];
}

/// A chunk that is partly in use, as compaction sees it.
struct Candidate {
  Chunk* chunk;
  uint32_t order;
  uint32_t movable = 0;
  bool is_pinned = false;
  bool is_source = false;

  [[nodiscard]] uint32_t type() const { return chunk->block.type; }

  /// Within a memory type, those that copy the least for what they free come first, and those that cannot go
  /// last.
  friend bool operator<(const Candidate& a, const Candidate& b) {
    return std::tuple(a.type(), a.is_pinned, uint64_t{a.movable} * b.chunk->slot_count, a.order) <
           std::tuple(b.type(), b.is_pinned, uint64_t{b.movable} * a.chunk->slot_count, b.order);
  }
};

/// Leaves out the chunks that are falling empty by themselves, which are neither worth a move nor a home.
Result<> list_candidates(const ChunkPool& pool, uint64_t frame, Vector<Candidate>& candidates) {
  for (const List<Chunk>& shelf : std::span(pool.shelves, ChunkPool::empty_shelf)) {
    for (Chunk* chunk = shelf.front(); chunk; chunk = List<Chunk>::next(chunk)) {
      Candidate candidate{chunk, static_cast<uint32_t>(candidates.size())};
      for (uint32_t slot = 0; slot < chunk->slot_count; ++slot) {
        const SlotOffer& offer = chunk->slots[slot].offer;
        candidate.is_pinned |= chunk->is_taken(slot) && offer.until <= frame;
        candidate.movable += offer.mover != nullptr;
      }
      if (candidate.movable == 0 && !candidate.is_pinned) continue;
      PAVE_TRY(candidates.reserve(candidates.size() + 1, "a step of compaction"));
      candidates.push_back(candidate);
    }
  }
  std::sort(candidates.begin(), candidates.end());
  return {};
}

/// As many as the others have the spare slots for.
void choose_sources(std::span<Candidate> candidates) {
  uint64_t room = 0;
  for (const Candidate& candidate : candidates) room += candidate.chunk->free_count;
  for (Candidate& candidate : candidates) {
    const uint64_t cost = uint64_t{candidate.movable} + candidate.chunk->free_count;
    candidate.is_source = !candidate.is_pinned && cost <= room;
    if (candidate.is_source) room -= cost;
  }
}

}  // namespace

const Block& Slot::block() const { return chunk->block; }
uint64_t Slot::size() const { return chunk->pool->kind.granule; }
Handle Slot::memory() const { return chunk->block.memory.handle; }

uint64_t Slot::offset() const {
  return static_cast<uint64_t>(this - chunk->slots) * chunk->pool->kind.granule;
}

Chunks::~Chunks() {
  while (pools_) host_.destroy(std::exchange(pools_, pools_->next));
}

Result<ChunkPool*> Chunks::join(const ChunkKind& kind, uint64_t granules) {
  const std::scoped_lock lock(mutex_);
  ChunkPool* pool = pools_;
  while (pool && (pool->kind != kind || kind.max_held_bytes > 0)) pool = pool->next;
  if (!pool) {
    pool = host_.create<ChunkPool>();
    if (!pool) return no_host_memory(purpose, sizeof(ChunkPool));
    pool->kind = kind;
    pool->next = std::exchange(pools_, pool);
  }
  pool->reserved_granules += granules;
  return pool;
}

void Chunks::leave(ChunkPool* pool, uint64_t granules) {
  const std::scoped_lock lock(mutex_);
  pool->reserved_granules -= granules;
}

bool Chunks::fill_from_spare(Stash& stash, ChunkPool* pool, uint64_t count) {
  const std::scoped_lock lock(mutex_);
  if (stash.count_ + pool->spare_count < count) return false;
  take_spare(stash, pool, count);
  return true;
}

Result<> Chunks::fill(Stash& stash, ChunkPool* pool, uint64_t count) {
  const ChunkKind& kind = pool->kind;
  bool relieved = false;
  std::unique_lock lock(mutex_);
  for (take_spare(stash, pool, count); stash.count_ < count; take_spare(stash, pool, count)) {
    const uint64_t needed = count - stash.count_;
    const uint64_t held = pool->slot_count;
    const uint64_t reserved = pool->reserved_granules;
    lock.unlock();
    if (kind.max_held_bytes > 0 && count > kind.max_held_bytes / kind.granule) {
      return Error(ErrorCode::limit_exceeded,
                   "a commit of {size} in granules is more than the buffer's max_held_bytes, {size}",
                   count * kind.granule, kind.max_held_bytes);
    }
    if (kind.max_held_bytes > 0 && held + needed > kind.max_held_bytes / kind.granule) {
      return Error(ErrorCode::busy,
                   "the sparse buffer holds {size} of at most {size}, and needs {size} more: decommitted "
                   "granules count until they are unbound",
                   held * kind.granule, kind.max_held_bytes, needed * kind.granule);
    }

    const BlockRequest rest{needed * kind.granule, kind.type_bits, kind.placement};
    // A commit that cannot fit must not first take all that there is.
    const Result<> room = relieved ? heaps_.check_room(rest) : heaps_.make_room(rest);
    const Result<Chunk*> chunk = room ? grow(pool, needed, held, reserved) : room.error();
    if (!chunk && (!is_shortage(chunk.error()) || std::exchange(relieved, true))) {
      Error error = chunk.error();
      return room && count > 1 ? error.append("{size} were needed in all", count * kind.granule) : error;
    }

    // After a first failure it looks again, as the relief that came with it may have brought back slots.
    lock.lock();
    if (!chunk) continue;
    stash.made_chunks_ = true;
    pool->slot_count += (*chunk)->slot_count;
    (*chunk)->member.block = &(*chunk)->block;
    members_.push_back(&(*chunk)->member);
    file(*chunk);
  }
  return {};
}

void Chunks::release(Slot* slot) {
  const std::scoped_lock lock(mutex_);
  put_back(slot);
}

void Chunks::release_after(Slot* slot, uint64_t batch) {
  const std::scoped_lock lock(mutex_);
  slot->offer = {.until = UINT64_MAX};
  slot->unbind_batch = batch;
  unbinding_[next_lane_++ % lane_count].push_back(slot);
  unbinding_bytes_ += slot->chunk->pool->kind.granule;
}

void Chunks::reap(uint64_t completed_batch) {
  const std::scoped_lock lock(mutex_);
  for (; first_lane_ != next_lane_; ++first_lane_) {
    List<Slot>& lane = unbinding_[first_lane_ % lane_count];
    if (lane.front()->unbind_batch > completed_batch) break;
    Slot* const slot = lane.pop_front();
    if (!lane.empty()) PAVE_PREFETCH(lane.front());
    unbinding_bytes_ -= slot->chunk->pool->kind.granule;
    put_back(slot);
  }
}

Result<> Chunks::plan_moves(ChunkPool* pool, const PageTable& table, uint64_t frame, size_t most,
                            Vector<SlotMove>& moves) {
  Vector<Candidate> candidates(host_);
  Stash target(*this);
  const std::scoped_lock lock(mutex_);
  table.for_each_backed([&](uint64_t granule, Slot* slot, uint64_t bytes) {
    slot->offer = {bytes > 0 ? &table : nullptr, static_cast<uint32_t>(granule), frame + offer_frames};
  });
  PAVE_TRY(list_candidates(*pool, frame, candidates));

  // Pages stay in their memory type, since the emptiest chunk may be the fast one and its home a spilled one.
  for (std::span<Candidate> rest(candidates.begin(), candidates.end()); !rest.empty();) {
    const std::span<Candidate> peers(rest.begin(),
                                     std::ranges::upper_bound(rest, rest[0].type(), {}, &Candidate::type));
    rest = rest.subspan(peers.size());
    choose_sources(peers);

    // The chunks that are surest to stay are filled first.
    size_t home = peers.size() - 1;
    for (const Candidate& source : peers) {
      if (!source.is_source) continue;
      for (Slot& slot : std::span(source.chunk->slots, source.chunk->slot_count)) {
        if (moves.size() == most) return {};
        if (slot.offer.mover != &table) continue;
        while (peers[home].is_source || peers[home].chunk->free_count == 0) --home;
        take(target, peers[home].chunk, 1);
        moves.push_back({slot.offer.granule, target.pop()});
        slot.offer.mover = nullptr;
      }
    }
  }
  return {};
}

void Chunks::free_empty(Pace pace) {
  List<Chunk> leaving;
  std::unique_lock lock(mutex_);
  uint64_t allowed =
      pace == Pace::at_once ? empty_count_ : std::max(frees_per_frame, empty_count_ / backlog_frames);
  for (ChunkPool* pool = pools_; pool; pool = pool->next) {
    for (List<Chunk>& empty = pool->shelves[ChunkPool::empty_shelf]; allowed > 0 && !empty.empty();
         --allowed) {
      Chunk* chunk = empty.front();
      unfile(chunk);
      pool->slot_count -= chunk->slot_count;
      members_.remove(&chunk->member);
      leaving.push_back(chunk);
    }
  }
  for (ChunkPool** link = &pools_; *link;) {
    if ((*link)->reserved_granules == 0 && (*link)->slot_count == 0) {
      host_.destroy(std::exchange(*link, (*link)->next));
    } else {
      link = &(*link)->next;
    }
  }
  lock.unlock();
  while (Chunk* chunk = leaving.pop_front()) destroy_chunk(chunk);
}

uint64_t Chunks::held_by(const ChunkPool* pool) const {
  const std::scoped_lock lock(mutex_);
  return pool->slot_count * pool->kind.granule;
}

void Chunks::add_to(AllocatorStatistics& statistics) const {
  const std::scoped_lock lock(mutex_);
  statistics.unbinding_bytes = unbinding_bytes_;
  for (const ChunkPool* pool = pools_; pool; pool = pool->next)
    statistics.spare_bytes += pool->spare_count * pool->kind.granule;
}

void Chunks::add_unbinding(const DeviceTraits& device, std::span<HeapStatistics> heaps) const {
  const std::scoped_lock lock(mutex_);
  for (const List<Slot>& lane : unbinding_) {
    for (const Slot* slot = lane.front(); slot; slot = slot->link.next) {
      HeapStatistics& heap = heaps[device.types[slot->block().type].heap];
      heap.retiring_bytes += slot->size();
      heap.held_bytes += slot->size();
    }
  }
}

void Chunks::survey(Survey& survey) const {
  const std::scoped_lock lock(mutex_);
  for (const Member* member = members_.front(); member; member = member->link.next)
    survey.block(*member->block);
  for (const List<Slot>& lane : unbinding_) {
    for (const Slot* slot = lane.front(); slot; slot = slot->link.next)
      survey.range({slot->block().id, {slot->offset(), slot->size()}, Survey::State::retiring});
  }
}

Result<Chunk*> Chunks::grow(ChunkPool* pool, uint64_t needed, uint64_t held, uint64_t reserved) {
  const auto& [granule, type_bits, placement, max_held_bytes] = pool->kind;
  // The pool's buffers can want only so much more, but a pool that has grown is likely to get more buffers.
  uint64_t possible = std::max({needed, saturating_sub(reserved, held), held / 4});
  uint64_t usual = std::bit_ceil(std::max(needed, held)) * granule;
  if (max_held_bytes > 0) {
    possible = std::min(possible, max_held_bytes / granule - held);
    usual = std::min(usual, std::bit_floor(max_held_bytes / chunks_per_cap));
  }
  usual = std::clamp(usual, first_chunk_size, chunk_size);
  const uint64_t frugal =
      heaps_.size_to_spare_allocations({0, type_bits, placement}, std::max(possible, held * 8) * granule);
  uint64_t slots = std::max(std::min(usual / granule, slots_per_chunk),
                            divide_up(std::min(frugal, largest_chunk_size), granule));
  slots = std::clamp(slots, uint64_t{1}, possible);
  for (;; slots = std::min(slots / 2, needed)) {
    Result<Chunk*> chunk = create_chunk(pool, slots);
    if (chunk || slots == 1 || !is_shortage(chunk.error())) return chunk;
  }
}

Result<Chunk*> Chunks::create_chunk(ChunkPool* pool, uint64_t slot_count) {
  const ChunkKind& kind = pool->kind;
  const auto count = static_cast<uint32_t>(slot_count);
  const Result<Block> block = heaps_.allocate({count * kind.granule, kind.type_bits, kind.placement});
  PAVE_TRY(block);
  auto* slots = host_.allocate_array<Slot>(count);
  auto* taken = slots ? host_.allocate_array<uint64_t>(Chunk::word_count(count)) : nullptr;
  auto* chunk = taken ? host_.create<Chunk>(Chunk{pool, *block, slots, taken, count, count, 0, {}}) : nullptr;
  if (!chunk) {
    host_.free_array(taken, Chunk::word_count(count));
    host_.free_array(slots, count);
    heaps_.free(*block);
    return no_host_memory(purpose, sizeof(Chunk) + count * sizeof(Slot));
  }
  std::uninitialized_fill_n(slots, count, Slot{.chunk = chunk});
  std::uninitialized_fill_n(taken, Chunk::word_count(count), 0);
  return chunk;
}

void Chunks::destroy_chunk(Chunk* chunk) {
  heaps_.free(chunk->block);
  host_.free_array(chunk->taken, Chunk::word_count(chunk->slot_count));
  host_.free_array(chunk->slots, chunk->slot_count);
  host_.destroy(chunk);
}

void Chunks::take_spare(Stash& stash, ChunkPool* pool, uint64_t count) {
  for (List<Chunk>& shelf : pool->shelves) {
    while (stash.count_ < count && !shelf.empty()) take(stash, shelf.front(), count);
    if (stash.count_ >= count) return;
  }
}

void Chunks::take(Stash& stash, Chunk* chunk, uint64_t count) {
  unfile(chunk);
  while (stash.count_ < count && chunk->free_count > 0) {
    while (chunk->taken[chunk->first_word] == UINT64_MAX) ++chunk->first_word;
    uint64_t& word = chunk->taken[chunk->first_word];
    stash.push(chunk->slots + size_t{chunk->first_word} * 64 + std::countr_one(word));
    word |= word + 1;
    --chunk->free_count;
  }
  file(chunk);
}

void Chunks::put_back(Slot* slot) {
  Chunk* chunk = slot->chunk;
  unfile(chunk);
  const auto index = static_cast<uint32_t>(slot - chunk->slots);
  chunk->taken[index / 64] &= ~(uint64_t{1} << index % 64);
  chunk->first_word = std::min(chunk->first_word, index / 64);
  slot->offer = {};
  ++chunk->free_count;
  file(chunk);
}

void Chunks::file(Chunk* chunk) {
  if (chunk->free_count == 0) return;
  shelf_of(chunk).push_back(chunk);
  empty_count_ += chunk->free_count == chunk->slot_count;
  chunk->pool->spare_count += chunk->free_count;
}

void Chunks::unfile(Chunk* chunk) {
  if (chunk->free_count == 0) return;
  shelf_of(chunk).remove(chunk);
  empty_count_ -= chunk->free_count == chunk->slot_count;
  chunk->pool->spare_count -= chunk->free_count;
}

void Chunks::give_back(Stash& stash) {
  std::unique_lock lock(mutex_);
  while (stash.count_ > 0) put_back(stash.pop());
  lock.unlock();
  if (stash.made_chunks_) free_empty(Pace::at_once);
}

}  // namespace pave::core
