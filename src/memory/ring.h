#pragma once

#include <pave/ring.h>

#include "algorithms/ring_space.h"
#include "memory/bound_buffer.h"
#include "memory/resource.h"

namespace pave::core {

struct RingSpec {
  uint64_t size = 0;
  BufferUse use;
  Placement placement;
  /// The least; the ring raises it for its usage.
  uint64_t alignment = 0;
  /// What a descriptor may cover past a slice's offset, and so the slack at the end of each buffer.
  uint64_t descriptor_reach = 0;
  bool one_buffer = false;
};

/// See `BasicRing` for the contract. It hands out chunks, which cursors cut into slices by themselves.
class Ring final : public Resource {
 public:
  /// Offsets are 32-bit.
  static constexpr uint64_t largest_size = 2_GiB;

  explicit Ring(Context& context) : Resource(context), space_(context_host()) {}
  [[nodiscard]] Result<> open(const RingSpec& spec);

  void add_cursor();
  void remove_cursor(RingChunk& chunk);
  /// Replaces the chunk with one of the current frame that has room for `size`.
  [[nodiscard]] Result<> refill(RingChunk& chunk, uint64_t size) {
    return take_chunk(chunk, size, size_after(chunk));
  }

  /// Through a chunk that all callers share.
  template <class Api>
  BasicRingSlice<Api> allocate(uint64_t size) {
    std::unique_lock lock(shared_mutex_);
    if (shared_.fits(size)) return shared_.take<Api>(size);
    RingChunk chunk;
    if (!refill_shared(lock, chunk, size)) return {};
    const BasicRingSlice<Api> slice = chunk.take<Api>(size);
    share(chunk);
    return slice;
  }
  [[nodiscard]] Result<> last_error() const;

  [[nodiscard]] Handle buffer() const;
  [[nodiscard]] const RingSpec& spec() const { return spec_; }
  [[nodiscard]] RingStatistics ring_statistics() const;

 private:
  void retire(Garbage& garbage) override;
  [[nodiscard]] bool is_busy() const override { return is_in_flight() || space_.size() > spec_.size; }
  void stop_lingering(Garbage& garbage) override { shrink(garbage); }
  [[nodiscard]] uint64_t user_count() const override { return cursor_count_; }
  [[nodiscard]] bool is_in_use() const override { return cursor_count_ > 0; }
  [[nodiscard]] Statistics measure() const override;
  [[nodiscard]] const char* noun() const override { return "a ring"; }
  [[nodiscard]] const char* kind() const override { return "ring"; }
  void survey(Survey& survey) const override;
  void close() override;

  [[nodiscard]] bool is_in_flight() const {
    return space_.used() + outgrown_in_flight_ > 0 || !outgrown_.empty();
  }
  Result<> take_chunk(RingChunk& chunk, uint64_t size, uint64_t wanted);
  [[nodiscard]] uint64_t size_after(const RingChunk& chunk) const;
  bool refill_shared(std::unique_lock<Lock>& lock, RingChunk& chunk, uint64_t size);
  void share(RingChunk& chunk);
  void settle(RingChunk& chunk);
  bool take(RingChunk& chunk, uint64_t needed, uint64_t wanted);
  Result<BoundBuffer*> create_buffer(uint64_t size);
  Result<> grow(std::unique_lock<Lock>& lock, uint64_t needed);
  void replace(BoundBuffer* fresh);
  void end_calm();
  void shrink(Garbage& garbage);
  void release_retired(Garbage& garbage);

  RingSpec spec_;
  BoundBuffer* first_ = nullptr;  // kept for life, so that pressure never leaves the ring without a buffer
  BoundBuffer* current_ = nullptr;
  RingSpace space_;
  uint64_t next_size_ = 0;
  uint32_t generation_ = 0;
  List<BoundBuffer> outgrown_;
  uint64_t outgrown_bytes_ = 0;
  uint64_t outgrown_in_flight_ = 0;
  uint64_t outgrown_until_ = 0;
  uint64_t cursor_count_ = 0;
  uint64_t calm_since_ = 0;
  uint64_t calm_peak_ = 0;
  RingStatistics totals_;
  std::mutex growth_mutex_;

  mutable Lock shared_mutex_;  // taken before `mutex_`
  RingChunk shared_;
  Result<> shared_error_;
};

}  // namespace pave::core
