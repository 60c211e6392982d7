#include <gtest/gtest.h>

#include <algorithm>

#include "library/passes.h"
#include "soak/worker.h"

namespace pave::test::soak {

void Renderer::open_frame() {
  use_streamer();
  use_array();
  use_bins();
  if (world_.stage.allows_aliasing()) use_transients();
  if (world_.stage.allows_aliasing() && dice_.one_in(4)) use_two_queues();
  operations_ += 3;
  check_parts(array_.statistics(), "the array");
  check_parts(bins_.statistics(), "the bins");
}

std::optional<Backing> Renderer::any_backing() {
  constexpr Backing backings[] = {Backing::fixed, Backing::relocating, Backing::sparse, Backing::sparse};
  return backings[dice_.below(world_.has_sparse ? 4 : 2)];
}

void Renderer::use_streamer() {
  api::Streamer& streamer = world_.streamer;
  if (streamer.backing() == Backing::sparse && dice_.one_in(16))
    ok(streamer.set_budget(World::page_budget - dice_.below(2) * 256_KiB), "Streamer::set_budget");
  if (dice_.one_in(16)) ok(dice_.one_in(2) ? streamer.pin(7) : streamer.unpin(7), "Streamer::pin");
  if (!ok(streamer.update(commands_), "Streamer::update")) return;
  if (dice_.one_in(2)) ask_as_a_shader();
  std::array<uint32_t, (World::page_count + 31) / 32> table = {};
  for (uint32_t page = 0; page < World::page_count; ++page)
    table[page / 32] |= uint32_t{streamer.is_resident(page)} << page % 32;
  verify("the residency table", std::as_bytes(std::span(table)), streamer.table(), 0u);
  for (int look = 0; look < 4; ++look) {
    const uint32_t page = dice_.index(World::page_count);
    const auto [offset, size] = world_.layout.range(page);
    if (streamer.is_resident(page)) verify("a streamed page", noise_of(page, size), streamer.pages(), offset);
  }
}

/// Writes the feedback as `pave_request_page` does: the requests, and their count.
void Renderer::ask_as_a_shader() {
  const api::Slice feedback = world_.streamer.feedback();
  const std::array<uint32_t, 4> requests = {dice_.index(World::page_count), dice_.index(4),
                                            dice_.index(World::page_count), dice_.index(4)};
  constexpr std::array<uint32_t, 1> count = {2};
  if (ok(pave_.upload(commands_, feedback, 16, std::as_bytes(std::span(requests))), "upload"))
    ok(pave_.upload(commands_, feedback, 0, std::as_bytes(std::span(count))), "upload");
}

void Renderer::use_array() {
  if (!array_ || dice_.one_in(100)) {
    auto array = pave_.create_array<Element>({.capacity = 20'000,
                                              .has_table = dice_.one_in(2),
                                              .safe_stray_access = false,
                                              .backing = any_backing()});
    if (!ok(array, "create_array")) return;
    array_ = std::move(*array);
    elements_.clear();
  }
  for (uint64_t left = dice_.below(12); left > 0; --left, ++operations_) change_array();
  if (!ok(array_.update(commands_), "Array::update")) return;
  for (int look = 0; look < 2 && !elements_.empty(); ++look) {
    const uint64_t index = dice_.below(elements_.size());
    if (!elements_[index].empty())
      verify("an array's element", elements_[index], array_.slice(), index * sizeof(Element));
  }
}

void Renderer::change_array() {
  const Bytes bytes = noise_of(dice_.below(1_MiB), sizeof(Element));
  Element value;
  std::ranges::copy(bytes, value.begin());
  const uint64_t index = dice_.below(elements_.size() + 1);
  const uint64_t kind = dice_.below(32);
  if (kind == 0) {
    const uint64_t count = dice_.size(10'000);
    if (ok(array_.resize(count, value), "Array::resize")) elements_.resize(count, bytes);
  } else if (kind == 1) {
    ok(array_.shrink_to_fit(), "Array::shrink_to_fit");
    elements_.resize(array_.size());
  } else if (kind == 2) {
    if (ok(array_.append(value), "Array::append")) elements_.push_back(bytes);
  } else if (kind == 3) {
    ok(array_.reserve(dice_.size(20'000)), "Array::reserve");
  } else if (kind == 4) {
    if (ok(array_.resize_for_overwrite(index), "Array::resize_for_overwrite")) elements_.resize(index);
  } else if (kind < 14 || !array_.is_live(index)) {
    const Result<uint32_t> slot = array_.insert(value);
    if (!ok(slot, "Array::insert")) return;
    elements_.resize(array_.size());
    EXPECT_TRUE(std::exchange(elements_.at(*slot), bytes).empty()) << "a live slot is handed out again";
  } else if (kind < 22) {
    if (ok(array_.write(index, value), "Array::write")) elements_.at(index) = bytes;
  } else if (ok(dice_.one_in(4) ? array_.free_now(index) : array_.free(index), "Array::free")) {
    elements_.at(index) = {};
  }
}

/// Uploads stand for the shaders that append.
void Renderer::use_bins() {
  constexpr uint32_t bin_count = 6;
  if (!bins_ || dice_.one_in(100)) {
    auto bins = pave_.create_bins({.bin_count = bin_count,
                                   .item_size = 16,
                                   .max_items = 32'768,
                                   .lull_passes = 4,
                                   .backing = any_backing(),
                                   .safe_stray_access = false});
    if (!ok(bins, "create_bins")) return;
    bins_ = std::move(*bins);
    counts_.clear();
  }
  for (auto next = bins_.next_report(); ok(next, "next_report") && *next; next = bins_.next_report()) {
    const BinsReport& report = **next;
    EXPECT_TRUE(report.pass_count > 1 || std::ranges::equal(report.counts, counts_[report.pass]))
        << "the counts of pass " << report.pass << " are wrong";
    counts_.erase(counts_.begin(), counts_.upper_bound(report.pass));
  }

  std::array<uint32_t, bin_count> words;
  for (uint32_t& word : words) word = static_cast<uint32_t>(dice_.size(20'000));
  const std::vector<uint64_t> counts(words.begin(), words.end());
  if (dice_.one_in(8)) ok(bins_.commit(counts), "Bins::commit");
  const Result<uint64_t> pass = bins_.update(commands_);
  if (!ok(pass, "Bins::update")) return;
  const bool counted =
      ok(pave_.upload(commands_, bins_.table(), 0, std::as_bytes(std::span(words))), "upload");
  counts_[*pass] = counted ? counts : std::vector<uint64_t>(bin_count);
  if (const api::Slice room = bins_.bin(dice_.index(bin_count)); room.size > 0)
    round_trip("a bin", room, room.size);
  if (dice_.one_in(2)) ok(bins_.finish(commands_), "Bins::finish");
}

/// Buffer n is written in pass n and read in the next. A target that nothing uses shares their memory, and
/// the last resource is persistent.
void Renderer::use_transients() {
  if (!transients_ || dice_.one_in(100)) {
    auto set = pave_.create_transient_set();
    if (!ok(set, "create_transient_set")) return;
    transients_ = std::move(*set);
  }
  if (sizes_.empty() || dice_.one_in(10)) {
    sizes_.resize(2 + dice_.below(3));
    declared_.clear();
    for (uint32_t pass = 0; pass < sizes_.size(); ++pass) {
      sizes_[pass] = dice_.size(1_MiB);
      declared_.push_back({buffer_info(sizes_[pass], with_copies(shader_writes)), {pass, pass + 1}});
    }
    declared_.push_back(
        transient_of({}, {Role::color, 32u << dice_.below(3)}, Action::render, Action::render));
    declared_.push_back({.info = buffer_info(4_KiB, with_copies(shader_writes)), .persistent = true});
  }
  const Result<bool> has_changed = transients_.declare(declared_);
  if (!ok(has_changed, "declare")) return;
  const size_t last = declared_.size() - 1;
  if (*has_changed && transients_.is_new(last)) history_ = {};
  const api::Slice history{transients_.buffer(last), 0, 4_KiB};
  if (history_.empty())
    history_ = scribble(history.size, history, 0u);
  else
    verify("a persistent buffer", history_, history, 0u);

  Bytes written;
  for (uint32_t pass = 0; pass <= sizes_.size(); ++pass) run_pass(transients_, sizes_, pass, written);
}

/// The same chain, with its passes on two lanes in turn. Both have finished before the frame goes on.
void Renderer::use_two_queues() {
  if (!on_two_queues_) {
    auto set = pave_.create_transient_set();
    if (!ok(set, "create_transient_set")) return;
    on_two_queues_ = std::move(*set);
  }
  constexpr uint32_t queues[] = {0, 1, 0, 1};
  constexpr PassWait waits[] = {{0, 3, true}, {1, 0}, {2, 1}, {3, 2}};
  const uint64_t size = 64_KiB << dice_.below(2);
  const std::array sizes = {size, size / 2, size};
  std::array<api::Transient, sizes.size()> chain;
  for (uint32_t pass = 0; pass < chain.size(); ++pass)
    chain[pass] = {buffer_info(sizes[pass], with_copies(shader_writes)), {pass, pass + 1}};
  if (!ok(on_two_queues_.declare(chain, {.queues = queues, .waits = waits}), "declare on two queues")) return;
  EXPECT_LT(on_two_queues_.statistics().live_bytes, on_two_queues_.statistics().unshared_bytes);

  Commands own = commands_;
  Bytes written;
  for (uint32_t pass = 0; pass < std::size(queues); ++pass) {
    Lane& lane = *side_lanes_[queues[pass]];
    commands_ = lane.begin();
    run_pass(on_two_queues_, sizes, pass, written);
    lane.submit(side_lanes_[1 - queues[pass]]->point());
  }
  commands_ = own;
  for (const auto& lane : side_lanes_) lane->finish();
}

/// Writes the pass's buffer, and checks the one before against what was `written` to it.
void Renderer::run_pass(const api::TransientSet& set, std::span<const uint64_t> sizes, uint32_t pass,
                        Bytes& written) {
  const auto slice_of = [&](uint32_t index) { return api::Slice{set.buffer(index), 0, sizes[index]}; };
  EXPECT_TRUE(set.activate(commands_, pass));
  const Bytes before = written;
  if (pass < sizes.size()) written = scribble(std::min(sizes[pass], 4_KiB), slice_of(pass), 0u);
  if (!before.empty()) verify("a transient buffer", before, slice_of(pass - 1), 0u);
}

}  // namespace pave::test::soak
