#include "memory/arena.h"

namespace pave::core {
namespace {

/// One plain buffer of the whole capacity.
class FixedArena final : public Arena {
 public:
  explicit FixedArena(Context& context) : Arena(context) {}

  Result<> open(const ArenaSpec& spec) {
    PAVE_TRY(open_one_region(spec));
    const Result<BoundBuffer*> bound = BoundBuffer::create(context_, spec.use, spec.capacity, spec.placement);
    PAVE_TRY(bound);
    bound_ = *bound;
    return {};
  }

  [[nodiscard]] Backing backing() const override { return Backing::fixed; }

 private:
  Result<Slice> place(uint64_t size, uint64_t alignment) override {
    const std::scoped_lock lock(mutex_);
    const Result<Id> id = find(size, alignment);
    PAVE_TRY(id);
    return admit(*id);
  }

  [[nodiscard]] const Buffer& buffer_of(uint32_t /*region*/) const override { return bound_->buffer; }
  void close() override { BoundBuffer::destroy(context_, bound_); }

  void survey(Survey& survey) const override {
    survey.block(bound_->block);
    survey_slices(survey, [&](uint32_t /*region*/) { return bound_->block; });
  }

  [[nodiscard]] Statistics measure() const override {
    Statistics statistics = Arena::measure();
    statistics.held_bytes = bound_->block.size;
    return statistics;
  }

  BoundBuffer* bound_ = nullptr;
};

}  // namespace

Result<Arena*> create_fixed_arena(Context& context, const ArenaSpec& spec) {
  return context.create_resource<FixedArena, Arena>(spec);
}

}  // namespace pave::core
