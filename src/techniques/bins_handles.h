#pragma once

// The members of `BasicBins`. Each back end includes this once, and instantiates them for its `Api`.

#include <pave/bins.h>

#include "techniques/bins.h"

namespace pave {
namespace core {

inline Error empty_bins() { return empty_handle("the set of bins"); }

}  // namespace core

template <class Api>
auto BasicBins<Api>::create(core::Context* context, const BasicBinsDesc<Api>& desc) -> Result<BasicBins> {
  const Result<core::BufferUse> use = core::use_of_parts<Api>(context, desc, "bins");
  PAVE_TRY(use);
  const core::BinsSpec spec{.bin_count = desc.bin_count,
                            .item_size = desc.item_size,
                            .max_items = desc.max_items,
                            .max_items_by_bin = desc.max_items_by_bin,
                            .min_items = desc.min_items,
                            .use = *use,
                            .placement = {Intent::device, desc.no_spill, desc.within_budget},
                            .reach = desc.reach,
                            .lull_passes = desc.lull_passes,
                            .repack = desc.repack,
                            .max_reports = desc.max_reports,
                            .backing = desc.backing,
                            .granule = desc.granule,
                            .safe_stray_access = desc.safe_stray_access};
  return core::Bins::create(*context, spec).transform([](core::Bins* bins) { return BasicBins(bins); });
}

template <class Api>
Result<uint64_t> BasicBins<Api>::update(typename Api::CommandList commands) {
  return get() ? get()->update(core::Translation<Api>::commands(commands)) : core::empty_bins();
}

template <class Api>
Result<> BasicBins<Api>::finish(typename Api::CommandList commands) {
  return get() ? get()->finish(core::Translation<Api>::commands(commands)) : core::empty_bins();
}

template <class Api>
Result<std::optional<BinsReport>> BasicBins<Api>::next_report() {
  return get() ? get()->next_report() : core::empty_bins();
}

template <class Api>
Result<> BasicBins<Api>::commit(std::span<const uint64_t> counts) {
  return get() ? get()->commit(counts) : core::empty_bins();
}

template <class Api>
auto BasicBins<Api>::items() const -> Slice {
  return get() ? core::slice_of<Api>(get()->space().buffer(), get()->space().size()) : Slice{};
}

template <class Api>
auto BasicBins<Api>::table() const -> Slice {
  return get() ? core::slice_of<Api>(get()->table(), get()->table_size()) : Slice{};
}

template <class Api>
auto BasicBins<Api>::bin(uint32_t index) const -> Slice {
  const Slice all = items();
  if (all.size == 0 || index >= bin_count()) return {};
  const ByteRange room = get()->room_of(index);
  return {all.buffer, room.offset, room.size, all.address != 0 ? all.address + room.offset : 0};
}

template <class Api>
uint32_t BasicBins<Api>::bin_count() const {
  return get() ? get()->bin_count() : 0;
}

template <class Api>
Backing BasicBins<Api>::backing() const {
  return get() ? get()->space().backing() : Backing{};
}

template <class Api>
Statistics BasicBins<Api>::statistics() const {
  return get() ? get()->statistics() : Statistics{};
}

}  // namespace pave
