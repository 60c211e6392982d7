#pragma once

#include <pave/sparse_buffer.h>

#include "algorithms/commit_map.h"
#include "memory/reservation.h"

namespace pave::core {

struct SparseBufferSpec {
  uint64_t size = 0;
  BufferUse use;
  Placement placement;
  uint64_t granule = 0;
  uint64_t max_held_bytes = 0;
  bool zeroed = false;
  bool safe_stray_access = true;
  bool lingers = true;
};

/// See `BasicSparseBuffer` for the contract. The map counts bytes as the caller sees them, and the
/// reservation as the GPU may: a decommit leaves the first at once, and the second when it retires.
class SparseBuffer final : public Resource {
 public:
  explicit SparseBuffer(Context& context)
      : Resource(context), reservation_(context), commits_(context.host) {}
  [[nodiscard]] Result<> open(const SparseBufferSpec& spec);

  [[nodiscard]] Result<Commit> commit(ByteRange range);
  /// The same, but `busy` whenever `max_held_bytes` is reached: it takes no time to see if waiting can help.
  [[nodiscard]] Result<Commit> try_commit(ByteRange range);
  [[nodiscard]] Result<> prepare(uint64_t size);
  Result<> decommit(ByteRange range, Release when);
  /// A hint that these are next to be committed or decommitted, so that their cache misses overlap. They are
  /// in range, and no more than `CommitMap::batch_size`.
  void prefetch(std::span<const ByteRange> ranges) const;
  [[nodiscard]] bool is_committed(ByteRange range) const;
  [[nodiscard]] Result<> record_clears(Commands commands, const Commit& commit) const;

  [[nodiscard]] const Buffer& buffer() const { return reservation_.buffer(); }
  [[nodiscard]] const BufferUse& use() const { return spec_.use; }
  [[nodiscard]] const Placement& placement() const { return spec_.placement; }
  [[nodiscard]] uint64_t size() const { return spec_.size; }
  [[nodiscard]] uint64_t granule() const { return reservation_.granule(); }
  [[nodiscard]] uint64_t descriptor_reach() const { return std::min(spec_.size, spec_.use.descriptor_reach); }

 private:
  void retire(Garbage& garbage) override;
  [[nodiscard]] bool is_busy() const override { return commits_.is_waiting() || reservation_.is_busy(); }
  void stop_lingering(Garbage& /*garbage*/) override { reservation_.stop_lingering(); }
  [[nodiscard]] Statistics measure() const override;
  [[nodiscard]] uint64_t user_count() const override { return reservation_.is_compacting(); }
  [[nodiscard]] bool is_in_use() const override { return reservation_.is_compacting(); }
  Reservation* reservation() override { return &reservation_; }
  [[nodiscard]] const char* noun() const override { return "a sparse buffer"; }
  [[nodiscard]] const char* kind() const override { return "sparse buffer"; }
  void survey(Survey& survey) const override { reservation_.survey(survey); }
  void close() override;

  [[nodiscard]] Result<> check_range(const char* action, ByteRange range) const;
  [[nodiscard]] Result<> check_clearable(ByteRange range) const;
  /// The caller holds no lock.
  [[nodiscard]] Error explain(const Error& refusal, ByteRange range, uint64_t extra) const;
  [[nodiscard]] Result<Commit> list_fresh(ByteRange range) const;
  Result<> try_decommit(ByteRange range, Release when);

  SparseBufferSpec spec_;
  Reservation reservation_;
  CommitMap commits_;
  bool has_zeros_ = false;
};

}  // namespace pave::core
