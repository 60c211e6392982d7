#pragma once

#include <pave/arena.h>

#include <optional>

#include "algorithms/lowest_fit.h"
#include "memory/bound_buffer.h"
#include "memory/context.h"

namespace pave::core {

struct ArenaSpec {
  uint64_t capacity = 0;
  BufferUse use;
  Placement placement;
  Promises promises;
  std::optional<Backing> backing;
  uint64_t fixed_limit = 0;
  uint64_t granule = 0;
};

/// A slice with a neutral buffer handle.
struct NeutralApi {
  using Buffer = Handle;
};
using Slice = BasicSlice<NeutralApi>;

/// What the four backings share: the ranges, their checks and their retirement. A backing says where the
/// memory under a range comes from. See `BasicArena` for the contract.
class Arena : public Resource {
 public:
  [[nodiscard]] Result<Slice> allocate(uint64_t size, uint64_t alignment);
  /// `range` is only for the message.
  Result<> free(const SliceId& slice, ByteRange range, Release when);
  [[nodiscard]] Result<Slice> locate(const SliceId& slice, ByteRange range) const;
  [[nodiscard]] Result<bool> resize(Commands commands);

  [[nodiscard]] virtual Backing backing() const = 0;
  [[nodiscard]] const ArenaSpec& spec() const { return spec_; }
  [[nodiscard]] uint64_t capacity() const { return spec_.capacity; }
  [[nodiscard]] Buffer buffer() const;
  [[nodiscard]] uint64_t descriptor_reach() const;
  [[nodiscard]] uint64_t default_alignment() const {
    return std::max(spec_.use.descriptor_alignment, uint64_t{16});
  }

 protected:
  using Id = LowestFit::Id;
  using Extent = LowestFit::Extent;

  explicit Arena(Context& context) : Resource(context), ranges_(context.host) {}
  ~Arena();

  /// Finds a range and backs it. It takes the lock itself, since it drops it to call the driver.
  virtual Result<Slice> place(uint64_t size, uint64_t alignment) = 0;
  /// The GPU has finished with a range.
  virtual void vacate(const Extent& /*extent*/, Release /*when*/) {}
  [[nodiscard]] virtual const Buffer& buffer_of(uint32_t region) const = 0;
  /// `resize`, with the same terms as `place`.
  virtual Result<bool> relocate(Commands /*commands*/) { return false; }

  /// For moves: the part around an offset whose memory can go back once it is empty. The lowest never does.
  [[nodiscard]] virtual Extent unit_at(uint32_t region, uint64_t /*offset*/) const {
    return {region, 0, UINT64_MAX};
  }
  /// The opposite of `vacate`, for a range in units that are in use.
  virtual void occupy(const Extent& /*extent*/) {}

  /// Backings extend these.
  void retire(Garbage& garbage) override;
  [[nodiscard]] bool is_busy() const override;
  [[nodiscard]] Statistics measure() const override;
  [[nodiscard]] uint64_t user_count() const override;
  void survey(Survey& survey) const override;
  void close() override;

  /// For a backing whose regions are blocks: `block_of(region)` gives each.
  template <class BlockOf>
  void survey_slices(Survey& survey, BlockOf block_of) const {
    Arena::survey(survey);
    if (!survey.is_detailed()) return;
    ranges_.for_each_taken([&](const Extent& extent, bool is_live) {
      survey.range({.block = block_of(extent.region).id,
                    .bytes = {extent.offset, extent.size},
                    .state = is_live ? Survey::State::live : Survey::State::retiring,
                    .is_slice = true});
    });
  }

  /// Makes the whole capacity one region.
  [[nodiscard]] Result<> open_one_region(const ArenaSpec& spec);
  /// The lowest range that fits in that region. The caller goes on to `admit` it, or frees it again.
  [[nodiscard]] Result<Id> find(uint64_t size, uint64_t alignment);
  Slice admit(Id id);
  [[nodiscard]] uint64_t used_bytes() const { return live_bytes_ + retiring_bytes_; }

  ArenaSpec spec_;
  LowestFit ranges_;

 private:
  friend ArenaMover;

  [[nodiscard]] bool is_in_use() const override { return user_count() > 0; }
  [[nodiscard]] const char* noun() const override { return "an arena"; }
  [[nodiscard]] const char* kind() const override { return "arena"; }
  Result<Slice> try_again(const Error& refusal, uint64_t size, uint64_t alignment);
  [[nodiscard]] Result<> check_live(const SliceId& slice, ByteRange range) const;
  [[nodiscard]] bool is_own(const SliceId& slice) const;
  [[nodiscard]] Slice describe(Id id) const;
  void release(Id id, Release when);
  void reclaim(Id id, Release when);

  uint64_t live_bytes_ = 0;
  uint64_t retiring_bytes_ = 0;
  ArenaMover* mover_ = nullptr;
};

/// One for each backing, which the caller has chosen and checked.
Result<Arena*> create_sparse_arena(Context& context, const ArenaSpec& spec);
Result<Arena*> create_fixed_arena(Context& context, const ArenaSpec& spec);
Result<Arena*> create_relocating_arena(Context& context, const ArenaSpec& spec);
Result<Arena*> create_blocks_arena(Context& context, const ArenaSpec& spec);

}  // namespace pave::core
