#include "memory/arena.h"
#include "memory/reservation.h"

namespace pave::core {
namespace {

/// Commits the granules under each slice. Slices are disjoint, so the page table's counts are all that it
/// needs.
class SparseArena final : public Arena {
 public:
  explicit SparseArena(Context& context) : Arena(context), reservation_(context) {}

  Result<> open(const ArenaSpec& spec) {
    PAVE_TRY(open_one_region(spec));
    return reservation_.open(spec.use, spec.capacity, spec.granule, spec.placement);
  }

  [[nodiscard]] Backing backing() const override { return Backing::sparse; }

 private:
  Result<Slice> place(uint64_t size, uint64_t alignment) override {
    Reservation::Claim claim(reservation_);
    std::unique_lock lock(mutex_);
    for (;;) {
      const Result<Id> id = find(size, alignment);
      PAVE_TRY(id);
      const ByteRange range{ranges_.extent(*id).offset, size};
      if (reservation_.add_to_live(range)) return admit(*id);

      const bool covered = claim.covers(range);
      const Result<> added = covered ? claim.add(range) : Result<>();
      if (covered && added) {
        wake();
        return admit(*id);
      }
      ranges_.free(*id);
      PAVE_TRY(added);
      PAVE_TRY(claim.grow(lock));
    }
  }

  void vacate(const Extent& extent, Release when) override {
    reservation_.remove({extent.offset, extent.size}, when);
  }
  void occupy(const Extent& extent) override { reservation_.add_to_backed({extent.offset, extent.size}); }
  [[nodiscard]] Extent unit_at(uint32_t /*region*/, uint64_t offset) const override {
    return {0, offset - offset % reservation_.granule(), reservation_.granule()};
  }
  [[nodiscard]] const Buffer& buffer_of(uint32_t /*region*/) const override { return reservation_.buffer(); }

  void retire(Garbage& garbage) override {
    reservation_.retire(garbage);
    Arena::retire(garbage);
  }
  [[nodiscard]] uint64_t user_count() const override {
    return Arena::user_count() + reservation_.is_compacting();
  }
  [[nodiscard]] bool is_busy() const override { return Arena::is_busy() || reservation_.is_busy(); }
  void stop_lingering(Garbage& /*garbage*/) override { reservation_.stop_lingering(); }
  Reservation* reservation() override { return &reservation_; }
  void close() override {
    reservation_.close();
    Arena::close();
  }

  void survey(Survey& survey) const override {
    Arena::survey(survey);
    reservation_.survey(survey);
  }

  [[nodiscard]] Statistics measure() const override {
    Statistics statistics = Arena::measure();
    const Statistics pages = reservation_.measure();
    statistics.retiring_bytes += pages.retiring_bytes;
    statistics.lingering_bytes = pages.lingering_bytes;
    statistics.held_bytes += pages.held_bytes;
    statistics.copied_bytes += pages.copied_bytes;
    return statistics;
  }

  Reservation reservation_;
};

}  // namespace

Result<Arena*> create_sparse_arena(Context& context, const ArenaSpec& spec) {
  return context.create_resource<SparseArena, Arena>(spec);
}

}  // namespace pave::core
