#pragma once

#include <pave/streamer.h>

#include "memory/staging.h"

namespace pave::core {

/// Staging memory that some pages share. It goes, by the frame model, with the last of them.
struct StagingPiece {
  const Context* context = nullptr;
  Handle buffer = 0;
  bool is_coherent = false;
  Host host;
  Staging memory;
  std::atomic<uint32_t> owners = 1;

  void release(uint32_t count = 1) {
    if (owners.fetch_sub(count) == count) host.destroy(this);
  }
};

/// Cuts pages' staging memory from pieces, since a lease for each would cost more than all else that a page
/// does. Thread-safe.
class PageStager {
 public:
  /// Lets go of pages' memory, with one atomic step for each run of them that share a piece.
  class Releases {
   public:
    Releases() = default;
    Releases(const Releases&) = delete;
    Releases& operator=(const Releases&) = delete;
    ~Releases() { start_run(nullptr); }

    void add(PageStaging& page) {
      if (page.piece_ != piece_) start_run(page.piece_);
      page.piece_ = nullptr;
      ++count_;
    }

   private:
    void start_run(StagingPiece* piece) {
      if (StagingPiece* const old = std::exchange(piece_, piece)) old->release(std::exchange(count_, 0));
    }

    StagingPiece* piece_ = nullptr;
    uint32_t count_ = 0;
  };

  explicit PageStager(Context& context) : context_(context) {}
  PageStager(const PageStager&) = delete;
  PageStager& operator=(const PageStager&) = delete;
  ~PageStager() { finish_piece(); }

  [[nodiscard]] PAVE_ALWAYS_INLINE Result<PageStaging> stage(uint64_t size) {
    if (const std::scoped_lock lock(mutex_); piece_ && used_ + size <= piece_size) {
      --spare_owners_;
      return PageStaging(piece_, std::exchange(used_, round_up(used_ + size, staging_alignment)), size);
    }
    return stage_in_new_piece(size);
  }
  /// Lets the rest of the current piece go unused, so that an idle streamer keeps none.
  void finish_piece() { replace_piece(nullptr, 0); }

  [[nodiscard]] Result<> flush(const PageStaging& page) const {
    const StagingPiece& piece = *page.piece_;
    if (piece.context != &context_)
      return Error(ErrorCode::invalid_argument, "the staging memory is another allocator's");
    return piece.is_coherent ? Result<>() : sync(piece.memory.lease(), page.range(), Sync::flush);
  }
  [[nodiscard]] static uint64_t size_of(const PageStaging& page) { return page ? page.range().size : 0; }
  [[nodiscard]] static Handle buffer_of(const PageStaging& page) { return page.piece_->buffer; }
  [[nodiscard]] static uint64_t offset_of(const PageStaging& page) {
    return page.piece_->memory.memory_offset() + page.range().offset;
  }

 private:
  /// One page that is late keeps a whole piece.
  static constexpr uint64_t piece_size = 256_KiB;
  static constexpr uint32_t most_pages = piece_size / staging_alignment;

  Result<PageStaging> stage_in_new_piece(uint64_t size);
  void replace_piece(StagingPiece* fresh, uint64_t used);

  Context& context_;
  Lock mutex_;
  StagingPiece* piece_ = nullptr;
  uint64_t used_ = 0;
  /// Of the current piece, counted ahead so that a page need not.
  uint32_t spare_owners_ = 0;
};

}  // namespace pave::core
