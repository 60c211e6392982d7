#include <algorithm>
#include <bit>

#include "algorithms/arithmetic.h"
#include "memory/arena.h"

namespace pave::core {
namespace {

// Allocation time follows size, so blocks start small and grow with what the arena holds.
constexpr uint64_t first_block_size = 2_MiB;
constexpr uint64_t block_size = 32_MiB;
constexpr uint64_t largest_block_size = 1_GiB;
constexpr uint32_t frees_per_frame = 2;

/// A plain buffer for each block. A block is a region of the ranges, so slices go to the oldest blocks first
/// and the newer ones drain. The capacity caps the bytes in slices.
class BlocksArena final : public Arena {
 public:
  explicit BlocksArena(Context& context) : Arena(context), regions_(context.host) {}

  Result<> open(const ArenaSpec& spec) {
    spec_ = spec;
    return {};
  }

  [[nodiscard]] Backing backing() const override { return Backing::blocks; }

 private:
  struct Region {
    BoundBuffer* bound;  // null where a block has gone; its `frame` ends the lingering of an empty one
    uint64_t slice_count;
  };

  Result<Slice> place(uint64_t size, uint64_t alignment) override {
    Garbage garbage(context_);
    std::unique_lock turn(growth_mutex_, std::defer_lock);
    std::unique_lock lock(mutex_);
    BoundBuffer* fresh = nullptr;
    for (;;) {
      const Result<> ready = prepare(size, fresh != nullptr);
      if (!ready) {
        garbage.add(fresh);
        return ready.error();
      }
      if (fresh) add_block(fresh);
      if (const Id id = ranges_.allocate(size, alignment)) {
        Region& region = regions_[ranges_.extent(id).region];
        if (region.slice_count++ == 0) lingering_bytes_ -= region.bound->block.size;
        return admit(id);
      }
      const uint64_t held = held_bytes_;
      lock.unlock();
      if (turn) {
        const Result<BoundBuffer*> created = create_block(size, held);
        if (!created) return context_.explain(created.error());
        fresh = *created;
      } else {
        turn.lock();
      }
      lock.lock();
    }
  }

  Result<> prepare(uint64_t size, bool adds_block) {
    if (size > saturating_sub(spec_.capacity, used_bytes())) {
      return Error(ErrorCode::out_of_space, "the arena has no room for {size}: {size} of {size} are in use",
                   size, used_bytes(), spec_.capacity);
    }
    if (adds_block) PAVE_TRY(regions_.reserve(regions_.size() + 1, "an arena's blocks"));
    return ranges_.prepare();
  }

  Result<BoundBuffer*> create_block(uint64_t needed, uint64_t held) {
    const uint64_t expected = saturating_sub(spec_.capacity, held);
    const uint64_t frugal =
        context_.heaps.size_to_spare_allocations({0, UINT32_MAX, spec_.placement}, expected);
    uint64_t size = std::clamp(std::bit_floor(held / 2), first_block_size, block_size);
    size = std::max(size, std::min(round_up(frugal, first_block_size), largest_block_size));
    size = std::max(std::min(size, spec_.capacity), needed);
    for (;; size = std::max(size / 2, needed)) {
      Result<BoundBuffer*> bound = BoundBuffer::create(context_, spec_.use, size, spec_.placement);
      if (bound || size == needed || !is_shortage(bound.error())) return bound;
    }
  }

  void add_block(BoundBuffer* bound) {
    Region* region = std::ranges::find(regions_, nullptr, &Region::bound);
    if (region == regions_.end()) region = &regions_.push_back({});
    *region = {bound, 0};
    ranges_.add_region(static_cast<uint32_t>(region - regions_.begin()), bound->buffer.size);
    held_bytes_ += bound->block.size;
    start_lingering(bound, Release::after_frame);
  }

  void vacate(const Extent& extent, Release when) override {
    Region& region = regions_[extent.region];
    if (--region.slice_count == 0) start_lingering(region.bound, when);
  }

  void occupy(const Extent& extent) override { ++regions_[extent.region].slice_count; }

  void start_lingering(BoundBuffer* bound, Release when) {
    bound->frame = when == Release::now ? 0 : context_.frames.current() + linger_frames;
    lingering_bytes_ += bound->block.size;
    wake();
  }

  void free_empty(uint64_t frame, uint32_t most, Garbage& garbage) {
    for (auto index = static_cast<uint32_t>(regions_.size());
         index-- > 0 && lingering_bytes_ > 0 && most > 0;) {
      Region& region = regions_[index];
      if (!region.bound || region.slice_count > 0 || region.bound->frame > frame) continue;
      ranges_.remove_region(index);
      lingering_bytes_ -= region.bound->block.size;
      held_bytes_ -= region.bound->block.size;
      garbage.add(std::exchange(region.bound, nullptr));
      --most;
    }
  }

  [[nodiscard]] const Buffer& buffer_of(uint32_t region) const override {
    return regions_[region].bound->buffer;
  }

  void retire(Garbage& garbage) override {
    Arena::retire(garbage);
    free_empty(context_.frames.current(), frees_per_frame, garbage);
  }
  [[nodiscard]] bool is_busy() const override { return Arena::is_busy() || lingering_bytes_ > 0; }
  void stop_lingering(Garbage& garbage) override { free_empty(UINT64_MAX, UINT32_MAX, garbage); }

  void survey(Survey& survey) const override {
    for (const auto& [bound, slice_count] : regions_) {
      if (bound)
        slice_count > 0 ? survey.block(bound->block)
                        : survey.whole_block(bound->block, Survey::State::lingering);
    }
    survey_slices(survey, [&](uint32_t region) { return regions_[region].bound->block; });
  }

  [[nodiscard]] Statistics measure() const override {
    Statistics statistics = Arena::measure();
    statistics.lingering_bytes = lingering_bytes_;
    statistics.held_bytes = held_bytes_;
    return statistics;
  }

  void close() override {
    for (const Region& region : regions_) BoundBuffer::destroy(context_, region.bound);
  }

  /// Threads that need a block take turns, since one is usually enough for them all.
  std::mutex growth_mutex_;
  Vector<Region> regions_;
  uint64_t held_bytes_ = 0;
  uint64_t lingering_bytes_ = 0;
};

}  // namespace

Result<Arena*> create_blocks_arena(Context& context, const ArenaSpec& spec) {
  return context.create_resource<BlocksArena, Arena>(spec);
}

}  // namespace pave::core
