#pragma once

#include "algorithms/vector.h"
#include "techniques/bins_table.h"
#include "techniques/parts.h"

namespace pave::core {

/// See `BasicBinsDesc`.
struct BinsSpec {
  uint32_t bin_count = 0;
  uint32_t item_size = 0;
  uint32_t max_items = 0;
  std::span<const uint32_t> max_items_by_bin;
  uint32_t min_items = 0;
  BufferUse use;
  Placement placement;
  std::optional<uint64_t> reach;
  uint32_t lull_passes = 0;
  bool repack = true;
  uint32_t max_reports = 0;
  std::optional<Backing> backing;
  uint64_t granule = 0;
  bool safe_stray_access = true;
};

/// Where bins lie, and the memory behind them. Each has an *extent*: the bytes that are backed for it.
///
///     sparse       |###......|#........|######...|.........|.........|.........|     each in its own range
///     repacked     |.........|.........|.........|###......|#........|######...|
///     relocating   |###|#|######|                                                    end to end
///
/// A pass starts empty, so bins move without a copy. A change takes its memory at once, but the pass under
/// way keeps all of its own until `publish`.
class BinSpace {
 public:
  explicit BinSpace(Context& context) : context_(context), bins_(context.host), leaving_(context.host) {}

  /// Every extent starts at 0.
  [[nodiscard]] Result<> open(const BinsSpec& spec);
  void release(bool now);

  /// Gives each bin its extent, or changes none.
  [[nodiscard]] Result<> resize(std::span<const uint64_t> extents);
  /// Once a pass: repacks, if holes have been holding much memory for a lull.
  [[nodiscard]] Result<> tidy(uint32_t lull);
  /// Lets go of what only earlier passes use. Returns whether the buffer is a new one.
  bool publish();

  /// The least extent with room for `bytes`, or for the most items that the bin may hold.
  [[nodiscard]] uint64_t extent_for(size_t bin, uint64_t bytes) const;
  [[nodiscard]] uint64_t extent(size_t bin) const { return bins_[bin].extent; }
  [[nodiscard]] uint32_t max_items(size_t bin) const { return bins_[bin].max_items; }
  [[nodiscard]] BinEntry entry(size_t bin) const;

  [[nodiscard]] Buffer buffer() const { return sparse_ ? sparse_->buffer() : plain_.buffer(); }
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] uint64_t granule() const { return granule_; }
  [[nodiscard]] Backing backing() const { return backing_; }
  [[nodiscard]] Statistics statistics() const;

 private:
  struct Bin {
    uint64_t offset;
    uint64_t extent;
    uint64_t range;  // the extent for `max_items`
    uint32_t max_items;
  };

  [[nodiscard]] Result<> check_reach(uint64_t span, uint64_t copies) const;
  Result<> open_backing(const BinsSpec& spec, uint64_t span);
  Result<> relocate(std::span<const uint64_t> extents, uint64_t total);
  template <class Extent>
  Result<> recommit(uint64_t base, Extent extent_of);
  Result<> repack(uint64_t holes);
  Result<> reserve_leaving(size_t for_each_bin);
  void undo(ByteRange range);

  Context& context_;
  BufferUse use_;
  Placement placement_;
  Backing backing_ = Backing::sparse;
  uint64_t item_size_ = 0;
  uint64_t granule_ = 0;
  uint64_t reach_ = 0;
  /// A bin's first item lies at a multiple of the first, which can cost it the second.
  uint64_t alignment_ = 0;
  uint64_t padding_ = 0;

  Vector<Bin> bins_;
  uint64_t size_ = 0;
  uint64_t total_extent_ = 0;

  Part<SparseBuffer> sparse_;
  /// Commits to undo. Each extent is one commit, so one that changes overlaps the old for a while.
  Vector<ByteRange> leaving_;
  /// Where the half in use starts, and where the other does. They are equal if the bins do not repack.
  uint64_t base_ = 0;
  uint64_t other_base_ = 0;
  /// Since the last repack, which could not do better otherwise.
  bool has_shrunk_ = false;
  uint32_t loose_passes_ = 0;

  PlainBuffer plain_;
  PlainBuffer next_plain_;
  uint64_t next_size_ = 0;
};

}  // namespace pave::core
