#include "algorithms/recycling_fit.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

namespace pave::core {
namespace {

/// With fewer ranges, a size seldom comes round again while it is parked.
constexpr uint64_t least_ranges = 256;
constexpr uint64_t max_units = 4096;
constexpr uint32_t batches_per_review = 8;

/// Four ranges of each multiple of `step` up to this size take the whole budget.
uint64_t largest_parked(uint64_t budget, uint64_t step) {
  return static_cast<uint64_t>(std::sqrt(static_cast<double>(budget) * static_cast<double>(step) / 2));
}

}  // namespace

RecyclingFit::~RecyclingFit() {
  for (const Row& row : rows_) {
    if (row.size > 0) host_.free_array(row.heads, row.size + 1);
  }
}

Result<> RecyclingFit::open() {
  PAVE_TRY(fit_.add_region(capacity_, 0));
  ceiling_ = capacity_ - capacity_ / 4;
  return {};
}

Result<RecyclingFit::Placement> RecyclingFit::allocate(uint64_t size, uint64_t alignment, bool lowest) {
  PAVE_TRY(reserve_row(alignment));
  if (lowest || alignment & fit_.fine_mask()) {
    // The unit is about to change, or every hole counts.
    merge_parked();
    for (Row& row : rows_) row.limit = 0;
  }
  Result<Placement> placed = fit_.allocate(size, alignment, lowest);
  if (!placed && placed.error().code() == ErrorCode::out_of_space && parked_ranges_ > 0) {
    merge_parked();
    placed = fit_.allocate(size, alignment);
  }
  if (placed) {
    live_bytes_ += size;
  } else if (placed.error().code() == ErrorCode::out_of_space) {
    placed = Error(placed.error())
                 .append("{size} of {size} are free, around {} live ranges", capacity_ - live_bytes_,
                         capacity_, live_ranges());
  }
  return placed;
}

uint64_t RecyclingFit::host_bytes() const {
  uint64_t bytes = fit_.host_bytes();
  for (const Row& row : rows_) bytes += row.size * sizeof(uint32_t);
  return bytes;
}

/// The slow path comes round at least once for every page of nodes, which is often enough for rows to keep
/// up.
Result<> RecyclingFit::reserve_row(uint64_t alignment) {
  const uint32_t tier = SegregatedFit::tier_of(alignment);
  if (tier == SegregatedFit::no_tier || live_ranges() < least_ranges) return {};
  const auto wanted = static_cast<uint32_t>(std::min(std::bit_ceil(live_ranges() + 1) * 2, max_units));
  Row& row = rows_[tier];
  if (row.size >= wanted) return {};
  auto* heads = host_.allocate_array<uint32_t>(wanted + 1);
  if (!heads) return no_host_memory("the lists of parked ranges", wanted * sizeof(uint32_t));
  std::uninitialized_fill_n(heads, wanted + 1, 0);
  std::copy_n(row.heads, row.size, heads);
  if (row.size > 0) host_.free_array(row.heads, row.size + 1);
  row.heads = heads;
  row.size = wanted;
  return {};
}

PAVE_NEVER_INLINE void RecyclingFit::merge() {
  fit_.merge_batch();
  if (live_bytes_ == 0) {
    merge_parked();
    fit_.merge_batch();
  } else if (++batches_ % batches_per_review == 0) {
    review();
  }
}

void RecyclingFit::review() {
  const uint64_t budget = saturating_sub(ceiling_, live_bytes_) / 2;
  unit_mask_ = fit_.fine_mask();
  unit_shift_ = std::min(std::popcount(unit_mask_), 63);  // the mask is all ones until the first range
  last_whole_unit_ = capacity_ & ~unit_mask_;
  const auto rows = std::ranges::count_if(rows_, [](const Row& row) { return row.size > 0; });
  for (uint32_t tier = 0; tier < SegregatedFit::tier_count; ++tier) {
    Row& row = rows_[tier];
    if (row.size == 0) continue;
    const uint64_t step = ((~size_bits_[tier] & (size_bits_[tier] - 1)) | unit_mask_) + 1;
    const uint64_t largest = largest_parked(budget / static_cast<uint64_t>(rows), step);
    row.limit = static_cast<uint32_t>(std::min<uint64_t>(row.size, largest >> unit_shift_));
  }

  // Sizes that are no longer asked for must make way, and quickly when room is running out.
  if (parked_bytes_ > budget + budget / 8) {
    evict(max_units, 128);
  } else {
    evict(64, 1);
  }
}

/// Merges up to `most` ranges from the next so many lists.
void RecyclingFit::evict(uint32_t lists, uint32_t most) {
  while (parked_ranges_ > 0 && lists > 0 && most > 0) {
    const Row& row = rows_[next_tier_];
    if (next_unit_ >= row.size) {
      next_tier_ = (next_tier_ + 1) % SegregatedFit::tier_count;
      next_unit_ = 0;
    } else if (uint32_t& head = row.heads[next_unit_]; head == 0) {
      ++next_unit_;
      --lists;
    } else {
      if (fit_.free({std::exchange(head, fit_.link_of(head))})) fit_.merge_batch();
      parked_bytes_ -= uint64_t{next_unit_ + 1} << unit_shift_;
      --parked_ranges_;
      --most;
    }
  }
}

}  // namespace pave::core
