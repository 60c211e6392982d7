#pragma once

#include "algorithms/page_table.h"
#include "memory/context.h"

namespace pave::core {

/// A sparse buffer's address range and the granules behind it: what `SparseBuffer` and the sparse arena
/// share. Its owner's lock covers every call but `open`, `fill` and `close`.
class Reservation {
 public:
  explicit Reservation(Context& context) : context_(context), table_(context.host) {}

  /// Whether `size` could be reserved now. It calls no driver.
  [[nodiscard]] static Result<> check(const Context& context, uint64_t size);
  [[nodiscard]] static Result<> check_granule(uint64_t granule);

  /// A `granule` of 0 is chosen by the size.
  [[nodiscard]] Result<> open(const BufferUse& use, uint64_t size, uint64_t granule,
                              const Placement& placement);
  void close();

  [[nodiscard]] bool add_to_live(ByteRange range) { return table_.add_to_live(range); }
  /// The slots that the stash must hold for `add(range)`.
  [[nodiscard]] uint64_t missing(ByteRange range) const { return table_.missing(range); }
  [[nodiscard]] Result<> fill(Chunks::Stash& stash, uint64_t count);
  [[nodiscard]] Result<> add(ByteRange range, Chunks::Stash& stash) {
    PAVE_TRY(table_.prepare(range));
    table_.add(range, [&] { return stash.pop(); });
    return {};
  }
  /// For bytes that the GPU has finished with. Granules that fall empty linger unless `when` is `now`.
  void remove(ByteRange range, Release when) {
    table_.remove(range, when == Release::now ? 0 : context_.frames.current() + linger_frames);
  }

  /// Moves its pending changes into the open batch.
  [[nodiscard]] Result<> take_changes();
  void stop_lingering() { table_.expire(UINT64_MAX); }
  [[nodiscard]] bool is_busy() const { return table_.change_count() > 0 || table_.idle_count() > 0; }

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] uint64_t granule() const { return granule_; }
  [[nodiscard]] uint64_t last_batch() const { return last_batch_; }
  [[nodiscard]] Statistics measure() const {
    return {.lingering_bytes = table_.idle_count() * granule_,
            .held_bytes = table_.backed_count() * granule_};
  }

 private:
  Result<> reserve(const BufferUse& use, uint64_t size);
  void unreserve();

  Context& context_;
  Buffer buffer_;
  uint64_t reserved_ = 0;
  uint64_t granule_ = 0;
  uint64_t granule_count_ = 0;
  uint64_t last_batch_ = 0;
  ChunkPool* pool_ = nullptr;
  PageTable table_;
};

}  // namespace pave::core
