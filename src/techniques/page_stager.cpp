#include "techniques/page_stager.h"

#include <bit>

namespace pave {

void PageStaging::release() { piece_->release(); }

std::span<std::byte> PageStaging::bytes() const {
  std::byte* const data = piece_ ? piece_->memory.data() : nullptr;
  return data ? std::span(data + range().offset, static_cast<size_t>(range().size)) : std::span<std::byte>();
}

namespace core {

PageStager::~PageStager() {
  end_round();
  if (tally_) tally_->release(1, context_.host);
}

Result<> PageStager::open(uint64_t most_shared) {
  most_shared_ = most_shared;
  tally_ = context_.host.create<StagingTally>();
  return tally_ ? Result<>() : no_host_memory("a streamer", sizeof(StagingTally));
}

Result<PageStaging> PageStager::stage_in_new_piece(uint64_t size) {
  std::unique_lock turn(growth_mutex_);
  std::unique_lock lock(mutex_);
  if (has_room(size)) return cut(size);
  const uint64_t piece_size = next_size_;
  lock.unlock();
  const bool is_shared = size <= piece_size / 4 && tally_->bytes - 1 + piece_size <= most_shared_;
  if (!is_shared) turn.unlock();

  Result<Staging> memory = Staging::create(context_, is_shared ? piece_size : size, Direction::to_device);
  PAVE_TRY(memory);
  auto* const fresh = context_.host.create<StagingPiece>();
  if (!fresh) return no_host_memory("a page's staging", sizeof(StagingPiece));
  fresh->context = &context_;
  fresh->buffer = memory->buffer();
  fresh->offset = memory->memory_offset();
  fresh->is_coherent = type_of(memory->lease()).coherent;
  fresh->host = context_.host;
  fresh->memory = std::move(*memory);
  if (is_shared) {
    fresh->tally = tally_;
    fresh->size = piece_size;
    tally_->bytes += piece_size;
    fresh->owners += most_pages;
    replace_piece(std::unique_lock(mutex_), fresh, piece_size, round_up(size, staging_alignment));
  }
  return PageStaging(fresh, 0, size);
}

void PageStager::end_round() {
  std::unique_lock lock(mutex_);
  const uint64_t staged = std::exchange(used_before_, 0) + std::exchange(used_, 0);
  next_size_ = std::clamp(std::bit_floor(staged / pieces_per_round), smallest_piece, largest_piece);
  replace_piece(std::move(lock), nullptr, 0, 0);
}

void PageStager::replace_piece(std::unique_lock<Lock> lock, StagingPiece* fresh, uint64_t size,
                               uint64_t used) {
  StagingPiece* const old = std::exchange(piece_, fresh);
  const uint32_t spare = std::exchange(spare_owners_, most_pages);
  size_ = size;
  used_before_ += std::exchange(used_, used);
  lock.unlock();
  if (old) old->release(spare);
}

}  // namespace core
}  // namespace pave
