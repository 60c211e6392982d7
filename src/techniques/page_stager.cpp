#include "techniques/page_stager.h"

namespace pave {

PageStaging::~PageStaging() {
  if (piece_) piece_->release();
}

std::span<std::byte> PageStaging::bytes() const {
  std::byte* const data = piece_ ? piece_->memory.data() : nullptr;
  return data ? std::span(data + offset_, size_) : std::span<std::byte>();
}

namespace core {
namespace {

/// One page that is late keeps a whole piece.
constexpr uint64_t piece_size = 256_KiB;
constexpr uint32_t most_pages = piece_size / staging_alignment;

}  // namespace

Result<PageStaging> PageStager::stage(uint64_t size) {
  std::unique_lock lock(mutex_);
  if (piece_ && used_ + size <= piece_size) {
    --spare_owners_;
    return PageStaging(piece_, std::exchange(used_, round_up(used_ + size, staging_alignment)), size);
  }
  lock.unlock();

  const bool is_shared = size <= piece_size / 4;
  Result<Staging> memory = Staging::create(context_, is_shared ? piece_size : size, Direction::to_device);
  PAVE_TRY(memory);
  auto* const fresh = context_.host.create<StagingPiece>();
  if (!fresh) return no_host_memory("a page's staging", sizeof(StagingPiece));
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

Result<> PageStager::flush(const PageStaging& page) const {
  const Lease& lease = page.piece_->memory.lease();
  if (&lease.block->supplier->context() != &context_)
    return Error(ErrorCode::invalid_argument, "the staging memory is another allocator's");
  return sync(lease, {page.offset_, page.size_}, Sync::flush);
}

}  // namespace core
}  // namespace pave
