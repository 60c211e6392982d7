#include "techniques/page_stager.h"

namespace pave {

void PageStaging::release() { piece_->release(); }

std::span<std::byte> PageStaging::bytes() const {
  std::byte* const data = piece_ ? piece_->memory.data() : nullptr;
  return data ? std::span(data + range().offset, static_cast<size_t>(range().size)) : std::span<std::byte>();
}

namespace core {

Result<PageStaging> PageStager::stage_in_new_piece(uint64_t size) {
  const bool is_shared = size <= piece_size / 4;
  Result<Staging> memory = Staging::create(context_, is_shared ? piece_size : size, Direction::to_device);
  PAVE_TRY(memory);
  auto* const fresh = context_.host.create<StagingPiece>();
  if (!fresh) return no_host_memory("a page's staging", sizeof(StagingPiece));
  fresh->context = &context_;
  fresh->buffer = memory->buffer();
  fresh->is_coherent = type_of(memory->lease()).coherent;
  fresh->host = context_.host;
  fresh->memory = std::move(*memory);
  if (is_shared) {
    fresh->owners += most_pages;
    replace_piece(fresh, round_up(size, staging_alignment));
  }
  return PageStaging(fresh, 0, size);
}

void PageStager::replace_piece(StagingPiece* fresh, uint64_t used) {
  std::unique_lock lock(mutex_);
  StagingPiece* const old = std::exchange(piece_, fresh);
  const uint32_t spare = std::exchange(spare_owners_, most_pages);
  used_ = used;
  lock.unlock();
  if (old) old->release(spare);
}

}  // namespace core
}  // namespace pave
