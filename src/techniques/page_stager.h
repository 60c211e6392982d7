#pragma once

#include <pave/streamer.h>

#include "memory/staging.h"

namespace pave::core {

/// The bytes of a stager's shared pieces, which may outlive it.
struct StagingTally {
  /// And one more for the stager.
  std::atomic<uint64_t> bytes = 1;

  void release(uint64_t count, const Host& host) {
    if (bytes.fetch_sub(count) == count) host.destroy(this);
  }
};

/// Staging memory that some pages share. It goes, by the frame model, with the last of them.
struct StagingPiece {
  const Context* context = nullptr;
  Handle buffer = 0;
  uint64_t offset = 0;
  bool is_coherent = false;
  Host host;
  Staging memory;
  StagingTally* tally = nullptr;  // if it is shared
  uint64_t size = 0;
  std::atomic<uint32_t> owners = 1;

  void release(uint32_t count = 1) {
    if (owners.fetch_sub(count) != count) return;
    if (tally) tally->release(size, host);
    host.destroy(this);
  }
};

/// What a `PageStaging` held, as a plain value.
struct StagedPage {
  StagingPiece* piece = nullptr;
  uint64_t offset = 0;  // in the piece's buffer

  explicit operator bool() const { return piece != nullptr; }
  void release() const {
    if (piece) piece->release();
  }
};

/// Cuts pages' staging memory from pieces, since a lease for each would cost more than all else that a page
/// does. One page that is late keeps a whole piece, so past a limit on those, each page has a lease after
/// all. Thread-safe.
class PageStager {
 public:
  explicit PageStager(Context& context) : context_(context) {}
  PageStager(const PageStager&) = delete;
  PageStager& operator=(const PageStager&) = delete;
  ~PageStager();
  [[nodiscard]] Result<> open(uint64_t most_shared);

  [[nodiscard]] PAVE_ALWAYS_INLINE Result<PageStaging> stage(uint64_t size) {
    if (const std::scoped_lock lock(mutex_); has_room(size)) return cut(size);
    return stage_in_new_piece(size);
  }
  /// Lets the rest of the current piece go unused, so that an idle streamer keeps none.
  void end_round();

  [[nodiscard]] Result<> flush(const PageStaging& page) const {
    const StagingPiece& piece = *page.piece_;
    if (piece.context != &context_)
      return Error(ErrorCode::invalid_argument, "the staging memory is another allocator's");
    return piece.is_coherent ? Result<>() : sync(piece.memory.lease(), page.range(), Sync::flush);
  }
  [[nodiscard]] static uint64_t size_of(const PageStaging& page) { return page ? page.range().size : 0; }
  [[nodiscard]] static StagedPage take_over(PageStaging& page) {
    StagingPiece* const piece = std::exchange(page.piece_, nullptr);
    return {piece, piece->offset + page.range().offset};
  }

 private:
  /// A piece is about a quarter of what the last round staged.
  static constexpr uint64_t pieces_per_round = 4;
  static constexpr uint64_t smallest_piece = 256_KiB;
  static constexpr uint64_t largest_piece = 1_MiB;
  static constexpr uint32_t most_pages = largest_piece / staging_alignment;

  [[nodiscard]] bool has_room(uint64_t size) const { return used_ + size <= size_; }
  PageStaging cut(uint64_t size) {
    --spare_owners_;
    return {piece_, std::exchange(used_, round_up(used_ + size, staging_alignment)), size};
  }
  Result<PageStaging> stage_in_new_piece(uint64_t size);
  void replace_piece(std::unique_lock<Lock> lock, StagingPiece* fresh, uint64_t size, uint64_t used);

  Context& context_;
  StagingTally* tally_ = nullptr;
  uint64_t most_shared_ = 0;
  /// Threads that need a new piece take turns, since one's is often all that the next wants.
  std::mutex growth_mutex_;
  Lock mutex_;
  StagingPiece* piece_ = nullptr;
  uint64_t size_ = 0;
  uint64_t used_ = 0;
  uint64_t used_before_ = 0;  // of this round's earlier pieces
  uint64_t next_size_ = smallest_piece;
  /// Of the current piece, counted ahead so that a page need not.
  uint32_t spare_owners_ = 0;
};

}  // namespace pave::core
