#include "memory/block_sizes.h"

#include <algorithm>
#include <bit>

#include "memory/context.h"

namespace pave::core {
namespace {

constexpr uint64_t largest_sparing_block = 256_MiB;
constexpr uint64_t largest_frugal_block = 1_GiB;

uint64_t largest_block_of(const Context& context, uint32_t type, uint64_t cap) {
  return std::clamp(std::bit_floor(context.heaps.limit_of(type) / 16), first_block, cap);
}

/// The newest block is half empty on average, so past 32 MiB a doubling waits until that is under 1% of the
/// pool, or an eighth where there had better be few.
uint64_t grown_size(uint64_t held, bool is_sparing) {
  const uint64_t early = held / (is_sparing ? 2 : 4);
  const uint64_t late = held / (is_sparing ? 4 : 64);
  return std::bit_floor(std::min(early, std::max(largest_usual_block / 2, late)));
}

/// VMA and D3D12MA hold an eighth less than some number of their `largest` blocks, and put all in them that
/// takes up to half of one. Which allocator holds less would be down to where its newest block ends, unless
/// Pave's end there too.
uint64_t room_to_customary_total(const Context& context, uint32_t type, uint64_t largest, uint64_t needed,
                                 uint64_t held) {
  if (const Dedicated* dedicated = context.pools.dedicated()) held += dedicated->bytes_of(type, largest / 2);
  held = round_up(held, smallest_block);
  return round_up(held + needed + largest / 8, largest) - largest / 8 - held;
}

uint64_t doubled_size(uint64_t largest, uint64_t needed, uint64_t held) {
  uint64_t size = largest;
  while (size > largest / 8 && size / 2 > held && size / 4 >= needed) size /= 2;
  return size;
}

uint64_t ordinary_size(const Context& context, const PoolSpec& spec, uint64_t needed, uint64_t held) {
  if (spec.records && spec.records->blocks_double && !spec.is_side_lane)
    return doubled_size(spec.records->largest_block, needed, held);

  const bool is_sparing = context.device.blocks_cost_time;
  const uint64_t cap = is_sparing ? largest_sparing_block : largest_usual_block;
  const uint64_t usual = largest_block_of(context, spec.type, cap);
  uint64_t size = std::min({std::max(grown_size(held, is_sparing), round_up(needed, first_block)), usual,
                            room_to_customary_total(context, spec.type, cap, needed, held)});
  if (!spec.records) return size;

  // Those who ask for no new block count on room for a few more of the same in the first.
  if (held == 0) size = std::max(size, std::min(std::bit_ceil(4 * needed), largest_usual_block / 2));
  return std::min({size, usual, spec.records->largest_block});
}

}  // namespace

uint64_t usual_block_size(const Context& context, uint32_t type) {
  return largest_block_of(context, type, largest_usual_block);
}

uint64_t next_block_size(const Context& context, const PoolSpec& spec, uint64_t needed, uint64_t held) {
  const uint64_t frugal = context.heaps.size_to_spare_allocations({0, 1u << spec.type, spec.placement},
                                                                  std::max(held, needed) * 8);
  return std::max({needed, ordinary_size(context, spec, needed, held),
                   std::min(round_up(frugal, first_block), largest_frugal_block)});
}

}  // namespace pave::core
