#include "techniques/bins_space.h"

#include <numeric>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "the layout of bins";

/// Each bin wastes part of a granule, so the default is the usual page, however much is reserved.
constexpr uint64_t default_bin_granule = 64_KiB;

// A plain buffer is made a 32nd too large, and replaced once it is too large by a 20th.
constexpr uint64_t plain_margin = 32;
constexpr uint64_t plain_tolerance = 20;

// Holes are left alone up to a 20th of the extents, and up to a chunk, which repacking might not win.
constexpr uint64_t hole_tolerance = 20;
constexpr uint64_t fewest_hole_bytes = 8_MiB;

}  // namespace

Result<> BinSpace::open(const BinsSpec& spec) {
  PAVE_TRY(Reservation::check_granule(spec.granule));
  use_ = spec.use;
  placement_ = spec.placement;
  item_size_ = spec.item_size;
  granule_ = spec.granule > 0 ? spec.granule : default_bin_granule;
  reach_ = spec.reach.value_or(use_.descriptor_reach);
  alignment_ = std::lcm(item_size_, use_.descriptor_alignment);
  padding_ = granule_ % alignment_ == 0 ? 0 : alignment_ - 1;

  PAVE_TRY(bins_.reserve(spec.bin_count, purpose));
  uint64_t span = 0;
  for (size_t bin = 0; bin < spec.bin_count; ++bin) {
    const uint32_t max_items = spec.max_items_by_bin.empty() ? spec.max_items : spec.max_items_by_bin[bin];
    if (max_items == 0) return Error(ErrorCode::invalid_argument, "the max_items of bin {} cannot be 0", bin);
    const uint64_t range = round_up(saturating_add(max_items * item_size_, padding_), granule_);
    bins_.push_back({span, 0, range, max_items});
    span = saturating_add(span, range);
  }
  return open_backing(spec, span);
}

Result<> BinSpace::open_backing(const BinsSpec& spec, uint64_t span) {
  const bool may_be_sparse =
      context_.sparse_support() && (!spec.safe_stray_access || Reservation::check_stray_access(context_));
  backing_ = spec.backing.value_or(may_be_sparse ? Backing::sparse : Backing::relocating);
  if (backing_ == Backing::relocating) return {};
  if (backing_ != Backing::sparse && backing_ != Backing::fixed) {
    return Error(ErrorCode::unsupported, "bins lie in one buffer, so their backing cannot be {text}",
                 to_string(backing_));
  }

  const uint64_t copies = backing_ == Backing::sparse && spec.repack ? 2 : 1;
  if (const Result<> reached = check_reach(span, copies); !reached) {
    return Error(reached.error())
        .append("lower their max_items, {text}or name the backing relocating, which reserves nothing",
                check_reach(span, 1) ? "turn off repack, " : "");
  }
  if (backing_ == Backing::fixed) {
    Result<PlainBuffer> plain = PlainBuffer::create(context_, span, use_, placement_);
    PAVE_TRY(plain);
    plain_ = *std::move(plain);
    size_ = span;
    return {};
  }

  // Any cap gives the buffer chunks of its own, so that their holes are all of the bins' making.
  Result<Part<SparseBuffer>> sparse =
      create_sparse_part(context_, {.size = span * copies,
                                    .use = use_,
                                    .placement = placement_,
                                    .granule = granule_,
                                    .max_held_bytes = UINT64_MAX,
                                    .safe_stray_access = spec.safe_stray_access});
  if (!sparse) {
    if (spec.backing || sparse.error().code() != ErrorCode::limit_exceeded) return sparse.error();
    backing_ = Backing::relocating;
    return {};
  }
  sparse_ = std::move(*sparse);
  size_ = span * copies;
  other_base_ = size_ - span;
  return {};
}

Result<> BinSpace::check_reach(uint64_t span, uint64_t copies) const {
  const uint64_t size = saturating_multiply(span, copies);
  const char* const doubled = copies > 1 ? ", with room to repack" : "";
  if (size > UINT32_MAX * item_size_) {
    return Error(ErrorCode::limit_exceeded, "{} bins span {} items{text}, and a shader's index has 32 bits",
                 bins_.size(), size / item_size_, doubled);
  }
  if (size <= reach_) return {};
  return Error(ErrorCode::limit_exceeded, "{} bins span {size}{text}, and their shaders' reach is {size}",
               bins_.size(), size, doubled, reach_);
}

void BinSpace::release(bool now) {
  sparse_.release(now);
  plain_.release(now);
  next_plain_.reset_now();
}

uint64_t BinSpace::extent_for(size_t bin, uint64_t bytes) const {
  const uint64_t range = bins_[bin].range;
  if (backing_ == Backing::fixed) return range;
  return std::min(round_up(saturating_add(bytes, padding_), granule_), range);
}

BinEntry BinSpace::entry(size_t bin) const {
  const Bin& own = bins_[bin];
  return {.first = static_cast<uint32_t>(round_up(base_ + own.offset, alignment_) / item_size_),
          .capacity =
              static_cast<uint32_t>(std::min<uint64_t>((own.extent - padding_) / item_size_, own.max_items))};
}

Result<> BinSpace::reserve_leaving(size_t for_each_bin) {
  return leaving_.reserve(leaving_.size() + for_each_bin * bins_.size(), purpose);
}

/// For a commit that no pass has seen.
void BinSpace::undo(ByteRange range) {
  if (!sparse_->decommit(range, Release::now)) leaving_.push_back(range);
}

/// Moves every bin to its place past `base`, with the extent that `extent_of` gives it.
template <class Extent>
Result<> BinSpace::recommit(uint64_t base, Extent extent_of) {
  PAVE_TRY(reserve_leaving(1));
  const auto changes = [&](size_t bin) { return base != base_ || extent_of(bin) != extent(bin); };
  const auto wanted = [&](size_t bin) { return ByteRange{base + bins_[bin].offset, extent_of(bin)}; };

  for (size_t bin = 0; bin < bins_.size(); ++bin) {
    if (!changes(bin)) continue;
    const Result<Commit> commit = sparse_->commit(wanted(bin));
    if (commit) continue;
    for (size_t done = 0; done < bin; ++done) {
      if (changes(done)) undo(wanted(done));
    }
    return commit.error();
  }
  for (size_t bin = 0; bin < bins_.size(); ++bin) {
    if (changes(bin) && extent(bin) > 0) leaving_.push_back({base_ + bins_[bin].offset, extent(bin)});
  }
  return {};
}

Result<> BinSpace::resize(std::span<const uint64_t> extents) {
  if (std::ranges::equal(extents, bins_, {}, {}, &Bin::extent)) return {};
  const uint64_t total = std::accumulate(extents.begin(), extents.end(), uint64_t{0}, saturating_add);
  if (backing_ == Backing::relocating) PAVE_TRY(relocate(extents, total));
  if (backing_ == Backing::sparse) PAVE_TRY(recommit(base_, [&](size_t bin) { return extents[bin]; }));

  for (size_t bin = 0; bin < bins_.size(); ++bin) {
    has_shrunk_ = has_shrunk_ || extents[bin] < extent(bin);
    bins_[bin].extent = extents[bin];
  }
  total_extent_ = total;
  return {};
}

Result<> BinSpace::relocate(std::span<const uint64_t> extents, uint64_t total) {
  PAVE_TRY(check_reach(total, 1));
  const uint64_t had = next_plain_ ? next_size_ : size_;
  if (total > had || had - total > total / plain_tolerance) {
    const uint64_t ample = saturating_add(total, total / plain_margin / granule_ * granule_);
    uint64_t size = check_reach(ample, 1) ? ample : total;
    Result<PlainBuffer> plain = PlainBuffer::create(context_, size, use_, placement_);
    if (!plain && is_shortage(plain.error()) && total > had && size > total) {
      size = total;
      plain = PlainBuffer::create(context_, size, use_, placement_);
    }
    if (plain) {
      next_plain_.reset_now();
      next_plain_ = *std::move(plain);
      next_size_ = size;
    } else if (total > had || !is_shortage(plain.error())) {
      return plain.error();
    }
  }

  uint64_t offset = 0;
  for (size_t bin = 0; bin < bins_.size(); ++bin)
    bins_[bin].offset = std::exchange(offset, offset + extents[bin]);
  return {};
}

Result<> BinSpace::tidy(uint32_t lull) {
  if (base_ == other_base_ || !has_shrunk_) return {};
  const uint64_t holes = sparse_.statistics().spare_bytes;
  loose_passes_ = holes > std::max(total_extent_ / hole_tolerance, fewest_hole_bytes) ? loose_passes_ + 1 : 0;
  if (loose_passes_ <= lull) return {};

  loose_passes_ = 0;
  const Result<> repacked = repack(holes);
  if (repacked) has_shrunk_ = false;
  return repacked || is_shortage(repacked.error()) ? Result<>() : repacked;
}

// Bins that shrink leave their first granules spread over all the chunks that they had, and a granule in use
// cannot be bound anew. So they go to the buffer's other half, in fresh chunks, and the old ones empty whole.
Result<> BinSpace::repack(uint64_t holes) {
  // A commit fills holes first. So these are plugged meanwhile, with commits that never reach a page table.
  // They go past the end of each extent, in both halves.
  PAVE_TRY(reserve_leaving(3));
  const auto plug = [&](size_t index, uint64_t& left) {
    const Bin& bin = bins_[index / 2];
    const uint64_t size = std::min(left, bin.range - bin.extent);
    left -= size;
    return ByteRange{(index % 2 == 0 ? base_ : other_base_) + bin.offset + bin.extent, size};
  };
  size_t plugs = 0;
  for (uint64_t left = holes; left > 0 && plugs < 2 * bins_.size(); ++plugs) {
    if (const ByteRange range = plug(plugs, left); range.size > 0 && !sparse_->commit(range)) break;
  }
  const Result<> moved = recommit(other_base_, [&](size_t bin) { return extent(bin); });
  for (size_t index = 0; index < plugs; ++index) {
    if (const ByteRange range = plug(index, holes); range.size > 0) undo(range);
  }
  if (moved) std::swap(base_, other_base_);
  return moved;
}

bool BinSpace::publish() {
  // A decommit that lacks host memory waits for the next pass.
  while (!leaving_.empty() && sparse_->decommit(leaving_.back(), Release::after_frame))
    leaving_.truncate(leaving_.size() - 1);
  if (!next_plain_) return false;
  plain_ = std::move(next_plain_);
  size_ = next_size_;
  return true;
}

Statistics BinSpace::statistics() const {
  if (sparse_) return sparse_.statistics();
  return {.live_bytes = total_extent_,
          .held_bytes = plain_.statistics().held_bytes + next_plain_.statistics().held_bytes};
}

}  // namespace pave::core
