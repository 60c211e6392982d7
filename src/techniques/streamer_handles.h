#pragma once

// The members of `BasicStreamer`. Each back end includes this once, and instantiates them for its `Api`.

#include "techniques/streamer.h"

namespace pave {

template <class Api>
auto BasicStreamer<Api>::create(core::Context* context, const BasicStreamerDesc<Api>& desc)
    -> Result<BasicStreamer> {
  const Result<core::BufferUse> use = core::use_of_parts<Api>(context, desc, "streamer");
  PAVE_TRY(use);
  return core::Streamer::create(*context, {.layout = desc.layout,
                                           .budget = desc.budget,
                                           .use = *use,
                                           .placement = {Intent::device, desc.no_spill, desc.within_budget},
                                           .upload_limit = desc.upload_limit,
                                           .loading_limit = desc.loading_limit,
                                           .feedback_capacity = desc.feedback_capacity,
                                           .retry_delay = desc.retry_delay,
                                           .backing = desc.backing,
                                           .granule = desc.granule,
                                           .safe_stray_access = desc.safe_stray_access})
      .transform([](core::Streamer* streamer) { return BasicStreamer(streamer); });
}

template <class Api>
Result<> BasicStreamer<Api>::request(uint32_t page, uint16_t priority) {
  if (!get()) return core::empty_handle(core::Streamer::noun);
  return get()->with_page(page,
                          [&](core::PageCache& cache) { return cache.request(page, priority), Result<>(); });
}

template <class Api>
Result<> BasicStreamer<Api>::cancel(uint32_t page) {
  if (!get()) return core::empty_handle(core::Streamer::noun);
  return get()->with_page(page, [&](core::PageCache& cache) { return cache.cancel(page), Result<>(); });
}

template <class Api>
Result<> BasicStreamer<Api>::pin(uint32_t page) {
  if (!get()) return core::empty_handle(core::Streamer::noun);
  return get()->with_page(page, [&](core::PageCache& cache) { return cache.pin(page); });
}

template <class Api>
Result<> BasicStreamer<Api>::unpin(uint32_t page) {
  if (!get()) return core::empty_handle(core::Streamer::noun);
  return get()->with_page(page, [&](core::PageCache& cache) { return cache.unpin(page), Result<>(); });
}

template <class Api>
Result<> BasicStreamer<Api>::set_budget(uint64_t bytes) {
  return get() ? get()->set_budget(bytes) : core::empty_handle(core::Streamer::noun);
}

template <class Api>
Result<> BasicStreamer<Api>::update(typename Api::CommandList commands) {
  return get() ? get()->update(core::Translation<Api>::commands(commands))
               : core::empty_handle(core::Streamer::noun);
}

template <class Api>
std::optional<PageLoad> BasicStreamer<Api>::next_load() {
  return get() ? get()->next_load() : std::nullopt;
}

template <class Api>
bool BasicStreamer<Api>::is_wanted(const PageLoad& load) const {
  return get() && get()->is_wanted(load);
}

template <class Api>
Result<bool> BasicStreamer<Api>::supply(const PageLoad& load, std::span<const std::byte> bytes) {
  return get() ? get()->supply(load, bytes) : core::empty_handle(core::Streamer::noun);
}

template <class Api>
Result<PageStaging> BasicStreamer<Api>::stage(const PageLoad& load) {
  return get() ? get()->stage(load) : core::empty_handle(core::Streamer::noun);
}

template <class Api>
Result<bool> BasicStreamer<Api>::supply(const PageLoad& load, PageStaging&& bytes) {
  return get() ? get()->supply(load, bytes) : core::empty_handle(core::Streamer::noun);
}

template <class Api>
void BasicStreamer<Api>::fail(const PageLoad& load) {
  if (get()) get()->fail(load);
}

template <class Api>
bool BasicStreamer<Api>::is_resident(uint32_t page) const {
  return get() && get()->is_resident(page);
}

template <class Api>
auto BasicStreamer<Api>::pages() const -> Slice {
  return get() ? core::slice_of<Api>(get()->buffer(), get()->size()) : Slice{};
}

template <class Api>
auto BasicStreamer<Api>::table() const -> Slice {
  return get() ? core::slice_of<Api>(get()->table().buffer(), get()->table().size()) : Slice{};
}

template <class Api>
auto BasicStreamer<Api>::feedback() const -> Slice {
  return get() ? core::slice_of<Api>(get()->feedback().buffer(), get()->feedback().size()) : Slice{};
}

template <class Api>
Backing BasicStreamer<Api>::backing() const {
  return get() ? get()->backing() : Backing{};
}

template <class Api>
StreamerStatistics BasicStreamer<Api>::statistics() const {
  return get() ? get()->statistics() : StreamerStatistics{};
}

}  // namespace pave
