#include "techniques/array_buffer.h"

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

/// A relocating buffer is a multiple of this, which some devices pad any buffer to.
constexpr uint64_t plain_unit = 64_KiB;

}  // namespace

Result<> GrowingBuffer::open(const ArenaSpec& spec) {
  spec_ = spec;
  return create_on_backing(context_, spec, Backed::array, [&](Backing backing) { return open(backing); });
}

Result<> GrowingBuffer::open(Backing backing) {
  backing_ = backing;
  if (backing == Backing::sparse) {
    // The choice of backing has seen to stray access.
    Result<Part<SparseBuffer>> sparse = create_sparse_part(context_, {.size = spec_.capacity,
                                                                      .use = spec_.use,
                                                                      .placement = spec_.placement,
                                                                      .granule = spec_.granule,
                                                                      .safe_stray_access = false});
    PAVE_TRY(sparse);
    sparse_ = std::move(*sparse);
    return {};
  }
  PAVE_TRY(prepare_move(fit(0)));
  plain_ = std::move(next_);
  return {};
}

void GrowingBuffer::release(bool now) {
  sparse_.release(now);
  plain_.release(now);
  next_.reset_now();
}

Result<> GrowingBuffer::reserve(uint64_t size) {
  if (size > backed_) PAVE_TRY(extend(size));
  reserved_ = std::max(reserved_, size);
  return {};
}

Result<> GrowingBuffer::grow(uint64_t size, uint64_t step) {
  if (size > backed_) return extend(size);
  // Any failure comes again if the memory is really needed.
  if (sparse_ && size > reserved_ && size + step > backed_ && backed_ < spec_.capacity)
    (void)sparse_->prepare(1);
  return {};
}

Result<> GrowingBuffer::extend(uint64_t size) {
  const uint64_t least = fit(size);
  if (sparse_) {
    PAVE_TRY(sparse_->commit({backed_, least - backed_}));
    backed_ = least;
    return {};
  }
  const uint64_t roomy = std::max(least, fit(saturating_add(backed_, backed_)));
  const Result<> doubled = prepare_move(roomy);
  return !doubled && is_shortage(doubled.error()) && least < roomy ? prepare_move(least) : doubled;
}

Result<> GrowingBuffer::shrink(uint64_t size) {
  const uint64_t least = fit(size);
  reserved_ = std::min(reserved_, size);
  sparse_.trim();
  if (least >= backed_) return {};
  if (sparse_) {
    PAVE_TRY(sparse_->decommit({least, backed_ - least}, Release::after_frame));
    backed_ = least;
    return {};
  }
  // Without room for both buffers it stays as it is, which must not hold up the frame's writes.
  const Result<> prepared = prepare_move(least);
  return prepared || is_shortage(prepared.error()) ? Result<>() : prepared;
}

Result<> GrowingBuffer::prepare_move(uint64_t size) {
  const bool stays = plain_ && size == plain_->capacity();
  Result<PlainBuffer> next =
      stays ? PlainBuffer() : PlainBuffer::create(context_, size, spec_.use, spec_.placement);
  PAVE_TRY(next);
  next_.reset_now();
  next_ = std::move(*next);
  backed_ = size;
  return {};
}

bool GrowingBuffer::record_move(Commands commands, uint64_t kept) {
  if (!next_) return false;
  // Even with nothing to copy, the new buffer may have to reach the state of the old.
  const Copies copies{
      .source = plain_.buffer().handle, .target = next_.buffer().handle, .target_is_new = true};
  context_.backend.record_barrier_before_copies(commands, copies);
  if (kept > 0) context_.backend.record_copy(commands.list, copies.source, 0, copies.target, {0, kept});
  context_.backend.record_barrier_after_copies(commands, copies);
  copied_ += kept;
  plain_ = std::move(next_);
  return true;
}

uint64_t GrowingBuffer::fit(uint64_t size) const {
  if (backing_ == Backing::fixed) return spec_.capacity;
  const uint64_t rounded =
      sparse_ ? round_up(size, sparse_->granule()) : round_up(std::max(size, plain_unit), plain_unit);
  return std::min(rounded, spec_.capacity);
}

Statistics GrowingBuffer::statistics() const {
  Statistics statistics = sparse_ ? sparse_.statistics() : plain_.statistics();
  statistics.held_bytes += next_.statistics().held_bytes;
  statistics.copied_bytes = copied_;
  return statistics;
}

}  // namespace pave::core
