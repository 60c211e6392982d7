#include "soak/worker.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "support/results.h"

namespace pave::test::soak {
namespace {

constexpr std::byte zeros[max_contents] = {};

// NOLINTNEXTLINE(performance-no-int-to-ptr): a key, since another thread may drop the item at any time
void* user_of(const Item& item) { return reinterpret_cast<void*>(item.key); }
uintptr_t key_of(void* user) { return reinterpret_cast<uintptr_t>(user); }

}  // namespace

Worker::Worker(World& world, uint32_t index, uint64_t seed)
    : world_(world),
      pave_(world.pave),
      dice_(seed * worker_count + index),
      index_(index),
      cursor_(world.ring.cursor()),
      crowd_(seed % 4 == 3 ? 1500 : 16),
      lane_(world.stage.open_lane(index)),
      extras_(world.origin->extras_for(*this)) {}

Worker::~Worker() {
  lane_->finish();
  EXPECT_OK(pave_.report_completed(list(), index_));
  EXPECT_OK(pave_.forget(lane_->point().timeline));
}

bool Worker::score(const Error* error, std::string_view what) {
  Score& of_call = scores_[what];
  ++of_call.tried;
  if (!error) return ++of_call.succeeded, true;
  EXPECT_TRUE(is_expected(*error)) << what << " fails with " << to_string(error->code()) << ": "
                                   << error->message();
  return false;
}

/// For the calls that a frame cannot do without. Injected failures come in short runs.
template <class Call>
auto Worker::insist(std::string_view what, const Call& call) {
  auto result = call();
  for (int tries = 0; !ok(result, what) && tries < 200; ++tries) result = call();
  return std::move(result).value();
}

// Frames.

void Worker::play_frame(uint32_t fullness) {
  begin();
  open_frame();
  for (uint64_t left = dice_.below(64); left > 0; --left) operate(fullness);
  if (world_.has_sparse && dice_.one_in(3)) begin_compaction();
  submit();
}

void Worker::rest_frame() {
  begin();
  submit();
}

void Worker::begin() {
  const api::Point last = lane_->point();
  commands_ = lane_->begin();
  if (last.value > 0) world_.completed[index_] = last.value - 1;
  EXPECT_OK(pave_.report_completed(world_.completed[index_], index_));
  if (index_ > 0) recording_ = insist("open_recording", [&] { return pave_.open_recording(); });

  if (compaction_ && !dice_.one_in(8)) ok(compaction_.finish(commands_, last), "Compaction::finish");
  compaction_ = {};
  checks_.remove_if([&](Check& check) { return is_over(check); });
  if (bulk_.buffer) resume_bulk();
}

/// A list is named by its timeline, or by a counter as for plain fences, or on the render thread by both.
/// Only a timeline will do for a compaction.
void Worker::submit() {
  const api::Point points[] = {lane_->point(), {.value = list(), .counter = index_}};
  if (index_ == 0) {
    const auto named = std::span(points).first(1 + dice_.below(2));
    return lane_->submit(insist("advance", [&] { return pave_.advance(named); }));
  }
  lane_->submit(insist("submit_binds", [&] { return pave_.submit_binds(); }));
  EXPECT_TRUE(recording_.close(points[index_ == worker_count - 1 && !compaction_ ? 1 : 0]));
}

bool Worker::is_over(Check& check) {
  const Result<bool> is_ready = check.ticket.poll();
  if (!ok(is_ready, "poll")) return true;
  if (!*is_ready) return false;
  const auto wrong = std::ranges::mismatch(check.found, check.expected).in1;
  EXPECT_TRUE(wrong == check.found.end())
      << "byte " << wrong - check.found.begin() << " of " << check.found.size() << " of " << check.what
      << " is wrong: " << static_cast<int>(*wrong);
  return score(nullptr, check.what);
}

void Worker::operate(uint32_t fullness) {
  ++operations_;
  const uint64_t roll = dice_.below(200 + 12 * extras_.size());
  if (roll >= 200) return extras_[roll % extras_.size()]->operate();
  if (roll < 148) return visit_slot(fullness);
  if (roll < 152) return stir_crowd();
  if (roll < 164) return use_ring();
  if (roll < 178) return stream();
  if (roll < 183) return move_allocations();
  if (roll < 189) return move_slices();
  if (roll < 195) return use_briefly(*this);
  if (roll < 196) return start_bulk();
  if (roll < 199) return observe();
  tidy();
}

// Items.

bool Worker::may_use(const Slot& slot) const {
  return slot.item.keeper.value_or(index_) == index_ && (slot.last_worker == index_ || world_.is_idle(slot));
}

void Worker::mark_used(Slot& slot) {
  slot.last_worker = index_;
  slot.last_value = list();
}

void Worker::visit_slot(uint32_t fullness) {
  const uint32_t number = dice_.index(slot_count);
  Slot& slot = world_.slots[number];
  const Hold hold(slot);
  if (!hold) return;
  Item& item = slot.item;
  const bool should_be_full = dice_.below(100) < fullness;
  if (!item.empty() && !should_be_full) {
    // The last look comes after all that the item has been through.
    if (may_use(slot) && dice_.one_in(2)) {
      read(item);
      mark_used(slot);
    }
    ok(world_.release(slot, dice_.one_in(2)), "release");
    return;
  }
  if (!may_use(slot) || !should_be_full) return;

  mark_used(slot);
  if (item.empty()) {
    item = {.key = (++keys_ * worker_count + index_) * slot_count + number};
    const uint64_t kind = dice_.below(world_.has_sparse ? 10 : 8);
    if (kind < 4)
      create_allocation(item);
    else if (kind < 8)
      create_slice(item);
    else
      create_range(item, number * slot_stride);
    if (item.empty()) item = {};
    if (item.contents.empty()) write(item, true);
  } else if (dice_.one_in(4)) {
    write(item, false);
  } else if (item.buffer && dice_.one_in(8)) {
    ok(item.buffer.set_name("renamed"), "set_name");
    ok(item.buffer.set_user(user_of(item)), "set_user");
  } else {
    read(item);
  }
}

void Worker::create_allocation(Item& item) {
  api::MemoryDesc desc{.no_spill = dice_.one_in(4),
                       .within_budget = dice_.one_in(2),
                       .name = dice_.one_in(2) ? "an \"item\"" : nullptr,
                       .user = user_of(item),
                       .category = static_cast<Category>(1 + dice_.below(last_category))};
  const uint64_t place = dice_.below(16);
  desc.dedicated = place == 0;
  desc.movable = place > 3;
  const auto take = [&](auto& handle, auto created, std::string_view what) {
    if (ok(created, what)) handle = std::move(*created);
  };
  const uint64_t kind = dice_.below(8);
  if (kind == 0) {
    const uint64_t size = dice_.size(1_MiB);
    return take(item.memory, allocate_raw(pave_, size, 256, desc), "raw memory");
  }
  if (kind == 1) {
    const ImageInfo info = texture_info(8u << dice_.below(4), 8 + dice_.index(56), 1 + dice_.index(3));
    return take(item.image, pave_.create_image(info, desc), "create_image");
  }

  constexpr Intent mapped[] = {Intent::upload, Intent::readback, Intent::dynamic};
  bool is_mapped = false;
  if (kind < 4 && !desc.dedicated) {
    const uint32_t pool = dice_.index(world_.pools.size());
    desc.pool = &world_.pools[pool];
    desc.movable = desc.movable && pool < 2;
    is_mapped = pool == 1;
  } else {
    is_mapped = dice_.one_in(3);
    if (is_mapped) desc.intent = mapped[dice_.below(3)];
    desc.shared = place > 0 && place < 4;
  }
  const uint64_t size = dice_.size(is_mapped || desc.pool ? 256_KiB : 1_MiB);
  take(item.buffer, pave_.create_buffer(buffer_info(size, is_mapped ? storage : world_.writable), desc),
       "create_buffer");
}

void Worker::create_slice(Item& item) {
  const bool is_own = !dice_.one_in(3);
  api::Arena& arena =
      world_.arenas[is_own ? index_ + worker_count * dice_.below(2)
                           : World::own_arenas + dice_.below(world_.arenas.size() - World::own_arenas)];
  const uint64_t size = dice_.size(256_KiB);
  const uint64_t alignment = 4 * dice_.size(64);
  const auto allocate = [&] {
    return dice_.one_in(16) ? arena.allocate(size, alignment)
                            : arena.allocate_movable(size, alignment, user_of(item));
  };
  Result<api::Slice> slice = allocate();
  if (!slice && slice.error().code() == ErrorCode::resize_needed && ok(arena.resize(commands_), "resize"))
    slice = allocate();
  if (!ok(slice, "Arena::allocate")) return;
  EXPECT_EQ(slice->offset % alignment, 0u);
  item.arena = &arena;
  item.slice = *slice;
  if (is_own) item.keeper = index_;
}

void Worker::create_range(Item& item, uint64_t base) {
  const uint32_t number = dice_.one_in(3) ? worker_count + dice_.index(2) : index_;
  api::SparseBuffer& buffer = world_.sparse_buffers[number];
  const uint64_t size = dice_.one_in(2) ? slot_stride : dice_.size(slot_stride);
  const uint64_t offset = base + dice_.below(slot_stride - size + 1);
  const Result<Commit> commit = buffer.commit(offset, size);
  if (!ok(commit, "commit")) return;
  item.sparse = &buffer;
  item.range = {offset, size};
  if (number == index_) item.keeper = index_;
  if (number == World::zeroed_buffer && ok(buffer.record_clears(commands_, *commit), "record_clears")) {
    item.contents = Bytes(zeros).first(std::min(size, max_contents));
    item.offset = dice_.below(size - item.contents.size() + 1);
  }
}

void Worker::write(Item& item, bool is_new) {
  if (item.image) {
    const api::ImageRange range = item.contents.empty() ? first_range(item.image) : later_range(item.image);
    if (const Bytes bytes = scribble(range.size().value(), range); !bytes.empty()) item.contents = bytes;
    return;
  }
  // A pointer is written at once, and the GPU may still be reading.
  if (item.empty() || item.memory || (!is_new && (item.buffer.data() || item.slice.data))) return;
  const uint64_t whole_size = item.buffer.size() + item.slice.size + item.range.size;
  const uint64_t size = std::min(whole_size, max_contents);
  const uint64_t offset = dice_.below(3) * (whole_size - size) / 2;
  const Bytes bytes = item.buffer.data() && dice_.one_in(2) ? write_directly(item.buffer, offset, size)
                      : item.buffer                         ? scribble(size, item.buffer, offset)
                      : item.arena ? scribble(size, item.arena->locate(item.slice).value(), offset)
                                   : scribble(size, *item.sparse, item.range.offset + offset);
  if (bytes.empty()) return;
  item.contents = bytes;
  item.offset = offset;
}

/// Through the pointer, and straight back.
Bytes Worker::write_directly(const Allocation& target, uint64_t offset, uint64_t size) {
  const Bytes bytes = noise_of(dice_.below(1_MiB), size);
  const MappedRange range[] = {{&target, offset, size}};
  std::vector<std::byte> found(size);
  if (dice_.one_in(2)) {
    if (!ok(target.write(offset, bytes), "Allocation::write")) return {};
  } else {
    std::ranges::copy(bytes, target.map().value().subspan(offset).begin());
    if (!ok(flush(range), "flush") || !ok(invalidate(range), "invalidate")) return {};
  }
  if (ok(target.read(offset, found), "Allocation::read")) EXPECT_TRUE(std::ranges::equal(found, bytes));
  return bytes;
}

void Worker::read(const Item& item) {
  if (item.contents.empty()) return;
  if (item.buffer) verify("a buffer", item.contents, item.buffer, item.offset);
  if (item.image) verify("an image", item.contents, later_range(item.image));
  if (item.arena) verify("a slice", item.contents, item.arena->locate(item.slice).value(), item.offset);
  if (item.sparse) verify("a committed range", item.contents, *item.sparse, item.range.offset + item.offset);
}

// Moves. One is declined if its item has gone, or is in another thread's hands.

void Worker::move_allocations() {
  for (uint64_t left = 1 + dice_.below(8); left > 0; --left) {
    Result<api::Move> move = pave_.next_move({.max_bytes = 4_MiB, .max_moves = 16});
    if (!ok(move, "next_move") || !*move) return;
    Slot& slot = world_.slots[key_of(move->user()) % slot_count];
    const Hold hold(slot);
    Item& item = slot.item;
    if (!hold || item.key != key_of(move->user()) || !may_use(slot) || dice_.one_in(16)) continue;

    mark_used(slot);
    if (item.memory) {
      ok(move->replace(item.memory), "Move::replace");
    } else if (item.buffer.data() || item.contents.empty() || dice_.one_in(4)) {
      if (item.image ? ok(move->replace(item.image), "Move::replace")
                     : ok(move->replace(item.buffer), "Move::replace")) {
        item.contents = {};
        write(item, true);
      }
    } else {
      ok(item.image ? move->apply(commands_, item.image, resting_state) : move->apply(commands_, item.buffer),
         "Move::apply");
    }
  }
}

void Worker::move_slices() {
  const uint32_t number = dice_.index(world_.arenas.size());
  api::Arena& arena =
      world_.arenas[number < World::own_arenas ? number / worker_count * worker_count + index_ : number];
  for (uint64_t left = 1 + dice_.below(8); left > 0; --left) {
    Result<api::SliceMove> move = arena.next_move({.max_bytes = 2_MiB, .max_moves = 16});
    if (!ok(move, "Arena::next_move") || !*move) break;
    Slot& slot = world_.slots[key_of(move->user()) % slot_count];
    const Hold hold(slot);
    Item& item = slot.item;
    if (!hold || item.key != key_of(move->user()) || !may_use(slot) || dice_.one_in(16)) continue;

    mark_used(slot);
    // On Direct3D 12 the copies of one arena's moves must be ordered, and the workers' queues are not.
    const bool may_copy = item.keeper || index_ == 0;
    if (may_copy && !item.slice.data && !item.contents.empty() && !dice_.one_in(4)) {
      ok(move->apply(commands_, item.slice), "SliceMove::apply");
    } else if (ok(move->replace(item.slice), "SliceMove::replace")) {
      item.contents = {};
      write(item, true);
    }
  }
  if (arena.backing() == Backing::relocating) ok(arena.resize(commands_), "resize");
}

void Worker::begin_compaction() {
  ++operations_;
  const MoveLimits limits{.max_bytes = 64_KiB << dice_.below(6)};
  Result<api::Compaction> step = dice_.one_in(2)
                                     ? world_.arenas[index_].begin_compaction(commands_, limits)
                                     : world_.sparse_buffers[index_].begin_compaction(commands_, limits);
  if (ok(step, "begin_compaction")) compaction_ = std::move(*step);
}

// The rest.

void Worker::use_ring() {
  const Bytes bytes = noise_of(dice_.below(1_MiB), dice_.size(max_contents));
  const bool has_cursor = dice_.one_in(2);
  const api::RingSlice slice =
      has_cursor ? cursor_.allocate(bytes.size()) : world_.ring.allocate(bytes.size());
  if (!ok(slice        ? Result<>()
          : has_cursor ? cursor_.last_error()
                       : world_.ring.last_error(),
          "Ring::allocate"))
    return;
  std::ranges::copy(bytes, slice.data);
  verify("a ring's slice", bytes, api::Slice{slice.buffer, slice.offset, slice.size, 0, slice.data}, 0u);
}

void Worker::stream() {
  api::Streamer& streamer = world_.streamer;
  const uint32_t page = dice_.index(World::page_count);
  if (dice_.one_in(8))
    ok(streamer.cancel(page), "Streamer::cancel");
  else
    ok(streamer.request(page, static_cast<uint16_t>(dice_.below(4))), "Streamer::request");

  const std::optional<PageLoad> load = streamer.next_load();
  if (!load) return;
  const Bytes bytes = noise_of(load->page, load->size);
  if (dice_.one_in(2)) {
    if (ok(streamer.supply(*load, bytes), "Streamer::supply")) return;
  } else if (Result<PageStaging> staging = streamer.stage(*load);
             ok(staging, "Streamer::stage") && *staging) {
    std::ranges::copy(bytes, staging->bytes().begin());
    if (!dice_.one_in(8) && ok(streamer.supply(*load, std::move(*staging)), "Streamer::supply")) return;
  }
  streamer.fail(*load);
}

/// For some seeds there are so many that the pools, which the items share, keep freed ranges for reuse.
void Worker::stir_crowd() {
  for (size_t left = crowd_.size() / 8; left > 0; --left) {
    api::Memory& memory = crowd_[dice_.below(crowd_.size())];
    dice_.one_in(2) ? memory.reset_now() : memory.reset();
    if (auto fresh = allocate_raw(pave_, dice_.size(4_KiB), 256); ok(fresh, "raw memory"))
      memory = std::move(*fresh);
  }
}

void Worker::start_bulk() {
  if (bulk_.buffer) return;
  const Bytes bytes = noise_of(dice_.below(1_MiB), staging_limit + dice_.below(2 * staging_limit));
  auto buffer = pave_.create_buffer(buffer_info(bytes.size(), storage));
  if (!ok(buffer, "create_buffer")) return;
  bulk_ = {std::move(*buffer), Check("a transfer in parts", bytes)};
  auto ticket = pave_.upload(commands_, bulk_.buffer, 0, bytes);
  if (ok(ticket, "upload"))
    bulk_.check->ticket = std::move(*ticket);
  else
    bulk_ = {};
}

void Worker::resume_bulk() {
  Check& check = *bulk_.check;
  if (!bulk_.is_uploaded && check.ticket.is_recorded()) {
    auto ticket = pave_.readback(commands_, bulk_.buffer, 0, check.found);
    bulk_.is_uploaded = ok(ticket, "readback");
    if (ticket) check.ticket = std::move(*ticket);
    return;
  }
  if (!check.ticket.is_recorded()) ok(check.ticket.resume(commands_), "resume");
  if (dice_.one_in(64) || (bulk_.is_uploaded && is_over(check))) {
    check.ticket.cancel();
    bulk_ = {};
  }
}

/// The parts need not add up while other threads run, but none may be absurd.
void Worker::observe() {
  const auto check = [](const Statistics& memory) {
    EXPECT_LT(std::max({memory.live_bytes, memory.padding_bytes, memory.free_bytes, memory.retiring_bytes,
                        memory.lingering_bytes, memory.spare_bytes, memory.held_bytes}),
              64_GiB);
  };
  check(pave_.statistics());
  check(world_.arenas[dice_.below(world_.arenas.size())].statistics());
  check(world_.streamer.statistics());
  check(pave_.breakdown().heaps[0]);
  EXPECT_EQ(pave_.budgets().heap_count, world_.heap_count);
  FrameMemory frames[8];
  EXPECT_TRUE(std::ranges::is_sorted(pave_.history(frames), {}, &FrameMemory::frame));
  if (!dice_.one_in(8)) return;
  ok(pave_.check_guards(), "check_guards");
  if (const Result<std::string> dump = pave_.dump(); ok(dump, "dump")) check_dump(*dump);
}

void Worker::tidy() {
  const uint64_t kind = dice_.below(8);
  if (kind == 0) {
    ok(pave_.trim(), "trim");
  } else if (kind == 1) {
    ok(pave_.wait_for_binds(), "wait_for_binds");
  } else if (kind < 5 && world_.has_sparse) {
    api::SparseBuffer& buffer = world_.sparse_buffers[dice_.below(world_.sparse_buffers.size())];
    if (kind == 2) return buffer.trim();
    ok(buffer.prepare(dice_.size(512_KiB)), "prepare");
  } else {
    world_.arenas[dice_.below(world_.arenas.size())].trim();
    world_.pools[dice_.below(world_.pools.size())].trim();
    world_.ring.trim();
  }
}

}  // namespace pave::test::soak
