#pragma once

// The members of `BasicRawArray`. Each back end includes this once, and instantiates them for its `Api`.

#include "techniques/array.h"

namespace pave {

template <class Api>
Result<core::Array*> BasicRawArray<Api>::open(core::Context* context, const BasicArrayDesc<Api>& desc,
                                              uint64_t element_size) {
  const Result<core::BufferUse> use = core::use_of_parts<Api>(context, desc, "array");
  PAVE_TRY(use);
  const core::ArenaSpec buffer{
      .use = *use,
      .placement = {Intent::device, desc.no_spill, desc.within_budget},
      .promises = {.stable_addresses = desc.stable_addresses, .safe_stray_access = desc.safe_stray_access},
      .backing = desc.backing,
      .fixed_limit = desc.fixed_limit,
      .granule = desc.granule};
  return core::Array::create(*context, {element_size, desc.capacity, desc.has_table, buffer});
}

template <class Api>
Result<> BasicRawArray<Api>::reserve(uint64_t count) {
  return get() ? get()->reserve(count) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<> BasicRawArray<Api>::resize(uint64_t count, Bytes value) {
  return get() ? get()->resize(count, value) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<> BasicRawArray<Api>::resize_for_overwrite(uint64_t count) {
  return get() ? get()->resize(count, std::nullopt) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<> BasicRawArray<Api>::shrink_to_fit() {
  return get() ? get()->shrink_to_fit() : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<uint32_t> BasicRawArray<Api>::append(Bytes values) {
  return get() ? get()->append(values) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<uint32_t> BasicRawArray<Api>::insert(Bytes value) {
  return get() ? get()->insert(value) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<> BasicRawArray<Api>::write(uint64_t first, Bytes values) {
  return get() ? get()->write(first, values) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<> BasicRawArray<Api>::free(uint64_t index) {
  return get() ? get()->free(index, core::Release::after_frame) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<> BasicRawArray<Api>::free_now(uint64_t index) {
  return get() ? get()->free(index, core::Release::now) : core::empty_handle(core::Array::noun);
}

template <class Api>
Result<bool> BasicRawArray<Api>::update(typename Api::CommandList commands) {
  return get() ? get()->update(core::Translation<Api>::commands(commands))
               : core::empty_handle(core::Array::noun);
}

template <class Api>
uint32_t BasicRawArray<Api>::size() const {
  return get() ? get()->size() : 0;
}

template <class Api>
uint32_t BasicRawArray<Api>::live_count() const {
  return get() ? get()->live_count() : 0;
}

template <class Api>
uint32_t BasicRawArray<Api>::capacity() const {
  return get() ? get()->capacity() : 0;
}

template <class Api>
bool BasicRawArray<Api>::is_live(uint64_t index) const {
  return get() && get()->is_live(index);
}

template <class Api>
auto BasicRawArray<Api>::slice() const -> Slice {
  if (!get()) return {};
  Slice slice = core::slice_of<Api>(get()->elements().buffer(), get()->elements().size());
  slice.id.may_move = backing() == Backing::relocating;
  return slice;
}

template <class Api>
uint64_t BasicRawArray<Api>::descriptor_reach() const {
  return get() ? get()->elements().descriptor_reach() : 0;
}

template <class Api>
auto BasicRawArray<Api>::table() const -> Slice {
  return get() ? core::slice_of<Api>(get()->table().buffer(), get()->table_size()) : Slice{};
}

template <class Api>
Backing BasicRawArray<Api>::backing() const {
  return get() ? get()->elements().backing() : Backing{};
}

template <class Api>
ArrayStatistics BasicRawArray<Api>::statistics() const {
  return get() ? get()->statistics() : ArrayStatistics{};
}

}  // namespace pave
