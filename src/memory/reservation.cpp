#include "memory/reservation.h"

#include <algorithm>
#include <bit>

#include "algorithms/arithmetic.h"
#include "memory/compactor.h"

namespace pave::core {
namespace {

/// The page of almost every device. The real one is known only once a buffer exists.
constexpr uint64_t usual_page = 64_KiB;
constexpr uint64_t largest_granule = 256_MiB;
/// Filler takes a range for each granule, and a driver's time grows with the square of their number.
constexpr uint64_t most_filled_granules = 1024;

uint64_t default_granule(uint64_t size, const BufferUse& use) {
  if (use.needs_every_page && size > most_filled_granules * 2_MiB)
    return std::min(std::bit_ceil(divide_up(size, most_filled_granules)), largest_granule);
  if (size >= 256_MiB) return 2_MiB;
  return size >= 16_MiB ? 256_KiB : 64_KiB;
}

}  // namespace

Reservation::~Reservation() { context_.host.destroy(compactor_); }

Result<> Reservation::check(const Context& context, uint64_t size) {
  PAVE_TRY(context.sparse_support());
  const uint64_t padded = round_up(size, usual_page);
  PAVE_TRY(context.address_space.check(padded));
  return context.check_buffer_size(padded);
}

Result<> Reservation::check_stray_access(const Context& context) {
  if (!context.device.stray_access_is_fatal) return {};
  return Error(ErrorCode::unsupported,
               "touching an uncommitted page of a sparse buffer can remove this device: if no shader does, "
               "turn off safe_stray_access");
}

Result<> Reservation::check_granule(uint64_t granule) {
  if (granule == 0 || (is_power_of_two(granule) && granule <= largest_granule)) return {};
  return Error(ErrorCode::invalid_argument, "a granule of {size} is not a power of two up to {size}", granule,
               largest_granule);
}

Result<> Reservation::open(const BufferUse& use, uint64_t size, uint64_t granule, const Placement& placement,
                           uint64_t max_held_bytes) {
  PAVE_TRY(check_granule(granule));
  PAVE_TRY(check(context_, size));
  // Binds are whole pages and may not pass the end, so the buffer must be whole pages too.
  PAVE_TRY(reserve(use, round_up(size, usual_page)));
  const uint64_t page = buffer_.requirements.alignment;
  if (buffer_.size % page != 0) {
    unreserve();
    PAVE_TRY(reserve(use, round_up(size, page)));
  }

  granule_ = std::max(granule > 0 ? granule : default_granule(size, use), page);
  granule_count_ = divide_up(size, granule_);
  if (granule_count_ > PageTable::max_granules) {
    return Error(ErrorCode::limit_exceeded,
                 "{size} is more than {} granules of {size}; choose a larger granule", size,
                 PageTable::max_granules, granule_);
  }
  table_.set_granule(granule_);
  const Result<ChunkPool*> pool = context_.chunks.join(
      {granule_, buffer_.requirements.type_bits, placement, max_held_bytes}, granule_count_);
  has_own_chunks_ = max_held_bytes > 0;
  if (const TypeOrder order = context_.heaps.types.order(buffer_.requirements.type_bits, placement);
      order.count == 1)
    home_type_ = order.types[0];
  PAVE_TRY(pool);
  pool_ = *pool;
  return use.needs_every_page ? take_filler() : Result<>();
}

void Reservation::close() {
  // Destroying the buffer is what ends its bindings, so it goes before its memory.
  unreserve();
  if (!pool_) return;
  table_.for_each_slot([&](Slot* slot) { context_.chunks.release(slot); });
  if (filler_) context_.chunks.release(filler_);
  if (compactor_) compactor_->close();
  release_prepared();
  context_.chunks.leave(pool_, granule_count_);
}

bool Reservation::Claim::has(uint64_t slots) {
  missing_ = slots;
  stash_.take_from(reservation_.prepared_, slots);
  return missing_ <= stash_.count() ||
         reservation_.context_.chunks.fill_from_spare(stash_, reservation_.pool_, missing_);
}

Result<> Reservation::Claim::grow(std::unique_lock<Lock>& lock) {
  lock.unlock();
  Context& context = reservation_.context_;
  if (!turn_) {
    turn_.lock();
  } else if (const Result<> filled = context.chunks.fill(stash_, reservation_.pool_, missing_); !filled) {
    return context.explain(filled.error());
  }
  lock.lock();
  return {};
}

Result<> Reservation::Claim::add(ByteRange range) {
  PAVE_TRY(reservation_.table_.prepare(range));
  reservation_.table_.add(range, [&] { return stash_.pop(); });
  stash_.keep_new_chunks();
  return {};
}

void Reservation::Claim::set_aside() {
  reservation_.prepared_.take_from(stash_);
  stash_.keep_new_chunks();
}

void Reservation::release_prepared() {
  while (prepared_.count() > 0) context_.chunks.release(prepared_.pop());
}

Result<> Reservation::take_changes() {
  table_.expire(context_.frames.current());
  Binds& binds = context_.binds;
  const bool fills = filler_ && last_batch_ == 0 && table_.change_count() > 0;
  PAVE_TRY(
      binds.reserve(fills ? static_cast<size_t>(divide_up(buffer_.size, granule_)) : table_.change_count()));
  table_.take_changes([&](const PageTable::Change& change) {
    if (change.kind == PageTable::Change::cancel) return context_.chunks.release(change.slot);
    if (change.kind == PageTable::Change::bind) return bind(change.granule, change.slot);
    bind(change.granule, filler_);
    context_.chunks.release_after(change.slot, last_batch_);
  });
  for (uint64_t offset = 0; fills && offset < buffer_.size; offset += granule_) {
    if (table_.missing({offset, 1}) > 0) bind(offset / granule_, filler_);
  }
  if (compactor_) compactor_->release_displaced();
  return {};
}

void Reservation::bind(uint64_t granule, const Slot* slot) {
  last_batch_ = context_.binds.open_batch();
  const uint64_t offset = granule * granule_;
  context_.binds.add({buffer_.handle,
                      {offset, std::min(granule_, buffer_.size - offset)},
                      slot ? slot->memory() : 0,
                      slot ? slot->offset() : 0});
}

void Reservation::withdraw_changes() {
  Binds& binds = context_.binds;
  if (last_batch_ <= binds.submitted() || context_.device.failed_binds_may_run) return;
  binds.withdraw(buffer_.handle);
  last_batch_ = binds.submitted();
}

void Reservation::retire(Garbage& garbage) {
  if (compactor_) compactor_->retire(garbage);
}

bool Reservation::is_busy() const {
  return table_.change_count() > 0 || table_.idle_count() > 0 || (compactor_ && compactor_->is_busy());
}

bool Reservation::is_compacting() const { return compactor_ && compactor_->is_open(); }

Statistics Reservation::measure() const {
  Statistics statistics{.lingering_bytes = (table_.idle_count() + prepared_.count()) * granule_,
                        .held_bytes = slot_count() * granule_};
  if (has_own_chunks_) {
    statistics.spare_bytes = context_.chunks.held_by(pool_) - statistics.held_bytes;
    statistics.held_bytes += statistics.spare_bytes;
  }
  if (compactor_) compactor_->add_to(statistics);
  return statistics;
}

void Reservation::survey(Survey& survey) const {
  if (compactor_) compactor_->survey(survey);
  if (home_type_) {
    survey.backing(*home_type_, slot_count() * granule_);
  } else {
    const auto count = [&](const Slot* slot) { survey.backing(slot->block().type, granule_); };
    table_.for_each_slot(count);
    prepared_.for_each(count);
    if (filler_) count(filler_);
  }
  if (!survey.is_detailed()) return;
  survey.reservation(buffer_.size, granule_);
  table_.for_each_backed([&](uint64_t granule, const Slot* slot, uint64_t used) {
    const uint64_t size = std::min(granule_, buffer_.size - granule * granule_);
    survey.page({{granule * granule_, size},
                 slot->block().id,
                 slot->offset(),
                 std::min(used, size),
                 used > 0 ? Survey::State::live : Survey::State::lingering});
  });
}

Result<> Reservation::reserve(const BufferUse& use, uint64_t size) {
  PAVE_TRY(context_.check_buffer_size(size));
  PAVE_TRY(context_.address_space.take(size));
  reserved_ = size;
  const Result<Buffer> buffer = context_.backend.reserve_buffer(use, size);
  PAVE_TRY(buffer);
  buffer_ = *buffer;
  // The driver may take more address space than it was asked for.
  const uint64_t extra = saturating_sub(buffer_.requirements.size, size);
  PAVE_TRY(context_.address_space.take(extra));
  reserved_ += extra;
  return {};
}

Result<> Reservation::take_filler() {
  Chunks::Stash stash(context_.chunks);
  PAVE_TRY(context_.chunks.fill(stash, pool_, 1));
  filler_ = stash.pop();
  stash.keep_new_chunks();
  return {};
}

void Reservation::unreserve() {
  if (buffer_.handle != 0) context_.backend.destroy({buffer_.handle, ObjectKind::buffer});
  buffer_ = {};
  context_.address_space.give_back(std::exchange(reserved_, 0));
}

}  // namespace pave::core
