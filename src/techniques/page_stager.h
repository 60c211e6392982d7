#pragma once

#include <pave/streamer.h>

#include "memory/staging.h"

namespace pave::core {

/// Staging memory that some pages share. It goes, by the frame model, with the last of them.
struct StagingPiece {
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
  explicit PageStager(Context& context) : context_(context) {}
  PageStager(const PageStager&) = delete;
  PageStager& operator=(const PageStager&) = delete;
  ~PageStager() { finish_piece(); }

  [[nodiscard]] Result<PageStaging> stage(uint64_t size);
  /// Lets the rest of the current piece go unused, so that an idle streamer keeps none.
  void finish_piece() { replace_piece(nullptr, 0); }

  [[nodiscard]] Result<> flush(const PageStaging& page) const;
  [[nodiscard]] static uint64_t size_of(const PageStaging& page) { return page ? page.size_ : 0; }
  [[nodiscard]] static Handle buffer_of(const PageStaging& page) { return page.piece_->memory.buffer(); }
  [[nodiscard]] static uint64_t offset_of(const PageStaging& page) {
    return page.piece_->memory.memory_offset() + page.offset_;
  }

 private:
  void replace_piece(StagingPiece* fresh, uint64_t used);

  Context& context_;
  Lock mutex_;
  StagingPiece* piece_ = nullptr;
  uint64_t used_ = 0;
  /// Of the current piece, counted ahead so that a page need not.
  uint32_t spare_owners_ = 0;
};

}  // namespace pave::core
