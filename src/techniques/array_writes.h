#pragma once

#include <pave/array.h>

#include "algorithms/radix_sort.h"
#include "algorithms/vector.h"
#include "memory/staging.h"

namespace pave::core {

/// The host's changes to one buffer, kept in the order made until they are staged in the order of the buffer.
/// So the last wins, neighbours become one copy, and bytes that none touches are left alone.
///
///     first     aaaaaaaa              cc
///     then           bbbbbbb     ddddd
///     copied    aaaaabbbbbbb     dddddcc        in two regions
///
/// It takes host memory in proportion to the bytes written, and little for a fill of any size.
class WriteLog {
 public:
  using Bytes = std::span<const std::byte>;

  explicit WriteLog(Context& context);

  /// Each secures the host memory for one call of its namesake, which then cannot fail.
  [[nodiscard]] Result<> prepare_write(size_t size);
  [[nodiscard]] Result<> prepare_fill(uint64_t size, Bytes value);
  void write(uint64_t offset, Bytes bytes);
  /// Repeats `value`, or zeros if that is empty. Later changes, and the end, may cut it only between values.
  void fill(ByteRange range, Bytes value);

  /// Works out the copies and clears for the bytes below `end`, and fills their staging memory. It loses no
  /// change. Follow it with `record` or, also if it fails, `unstage`.
  [[nodiscard]] Result<> stage(uint64_t end);
  /// Records what has just been staged, between barriers, and empties the log.
  void record(Commands commands, Handle target);
  void unstage() { release_pieces(Release::now); }

  void add_to(ArrayStatistics& statistics) const;

 private:
  struct Change {
    enum Kind : uint8_t { bytes, repeat, clear };

    ByteRange range;
    /// Where it is in `bytes_`, and for a repeat how much.
    size_t start = 0;
    size_t block = 0;
    Kind kind = bytes;
  };
  class Plan;

  [[nodiscard]] bool is_clear(Bytes value) const;
  void add(const Change& change);
  /// Calls `visit(change, range)` with each stretch below `end`, in order, and the change that wins there.
  template <class Visit>
  Result<> resolve(uint64_t end, Visit visit);
  Result<> fill_pieces(uint64_t size);
  void record_copies(Handle commands, Handle target);
  void release_pieces(Release when);
  void clear();

  Context& context_;
  Vector<Change> changes_;
  Vector<std::byte> bytes_;

  // These are kept from one `stage` to the next for their memory.
  Vector<Keyed> order_;
  Vector<size_t> covering_;
  Vector<Bytes> sources_;
  /// Until they are recorded, their sources count through all the pieces. None spans two.
  Vector<CopyRegion> regions_;
  Vector<ByteRange> clears_;
  /// Staging memory. All but the last are `staging_piece_size`, as no device has allocations of every size.
  Vector<Lease> pieces_;

  uint64_t staged_bytes_ = 0;
  uint64_t region_count_ = 0;
  uint64_t clear_count_ = 0;
};

}  // namespace pave::core
