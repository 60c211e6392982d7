#include "algorithms/packing.h"

#include "algorithms/lowest_fit.h"

namespace pave::core {

Result<> pack_down(const Host& host, std::span<const uint64_t> regions, std::span<PackedRange> ranges) {
  LowestFit fit(host);
  for (uint32_t region = 0; region < regions.size(); ++region) {
    PAVE_TRY(fit.prepare());
    fit.add_region(region, regions[region]);
  }
  for (const PackedRange& range : ranges) {
    PAVE_TRY(fit.prepare());
    (void)fit.allocate_in(fit.hole_below(range.at.region, range.at.offset + 1), range.at.offset, range.size);
  }

  for (size_t i = ranges.size(); i-- > 0;) {
    PackedRange& range = ranges[i];
    PAVE_TRY(fit.prepare());
    const LowestFit::Id id = range.may_move ? fit.allocate(range.size, range.alignment) : LowestFit::none;
    if (id == LowestFit::none) continue;
    // One that is too high stays taken, since it is too high for all that follow as well.
    range.at = std::min(range.at, {fit.extent(id).region, fit.extent(id).offset});
  }
  return {};
}

}  // namespace pave::core
