#include "techniques/array.h"

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr uint64_t table_word = sizeof(uint32_t);

Result<> check(const ArraySpec& spec) {
  if (spec.capacity == 0) return Error(ErrorCode::invalid_argument, "an array's capacity cannot be 0");
  if (spec.capacity > UINT32_MAX || saturating_multiply(spec.capacity, spec.element_size) == UINT64_MAX) {
    return Error(ErrorCode::limit_exceeded,
                 "an array cannot have {} elements of {size}: indices have 32 bits, and offsets 64",
                 spec.capacity, spec.element_size);
  }
  if (spec.buffer.backing == Backing::blocks)
    return Error(ErrorCode::invalid_argument, "an array is one buffer, so its backing cannot be blocks");
  if (spec.buffer.use.holds_acceleration_structures) return cannot_copy_structures();
  return {};
}

}  // namespace

Result<Array*> Array::create(Context& context, const ArraySpec& spec) {
  PAVE_TRY(check(spec));
  auto* array = context.host.create<Array>(context, spec);
  if (!array) return no_host_memory("an array", sizeof(Array));
  const Result<> opened = array->open(spec);
  if (opened) return array;
  destroy(array, true);
  return opened.error();
}

Array::Array(Context& context, const ArraySpec& spec)
    : context_(context),
      element_size_(spec.element_size),
      capacity_(static_cast<uint32_t>(spec.capacity)),
      elements_(context),
      writes_(context),
      freed_(context.host),
      table_writes_(context) {}

Result<> Array::open(const ArraySpec& spec) {
  ArenaSpec buffer = spec.buffer;
  buffer.capacity = bytes(capacity_);
  PAVE_TRY(elements_.open(buffer));
  if (!spec.has_table) return {};

  Result<PlainBuffer> table = PlainBuffer::create(*context_, table_size(), buffer.use, buffer.placement);
  PAVE_TRY(table);
  table_ = std::move(*table);
  PAVE_TRY(table_writes_.prepare_fill(table_size(), {}));
  table_writes_.fill({0, table_size()}, {});
  return {};
}

void destroy(Array* array, bool now) {
  array->elements_.release(now);
  array->table_.release(now);
  array->context_->host.destroy(array);
}

// The size.

template <class Call>
auto Array::taking_memory(Call call) {
  is_taking_memory_ = true;
  auto result = call();
  is_taking_memory_ = false;
  return result;
}

Result<> Array::back(uint64_t count, bool is_reserve) {
  PAVE_TRY(taking_memory([&] {
    return is_reserve ? elements_.reserve(bytes(count)) : elements_.grow(bytes(count), bytes(count - size_));
  }));
  if (shrinks_to_) shrinks_to_ = std::max(*shrinks_to_, count);
  return {};
}

Result<> Array::reserve(uint64_t count) {
  PAVE_TRY(check_room(count));
  return back(count, true);
}

Result<> Array::resize(uint64_t count, std::optional<Bytes> value) {
  PAVE_TRY(check_room(count));
  if (count <= size_) {
    cut(static_cast<uint32_t>(count));
    return {};
  }
  const ByteRange fresh{bytes(size_), bytes(count - size_)};
  if (value) PAVE_TRY(writes_.prepare_fill(fresh.size, *value));
  PAVE_TRY(back(count));
  if (value) writes_.fill(fresh, *value);
  size_ = static_cast<uint32_t>(count);
  return {};
}

Result<> Array::shrink_to_fit() {
  PAVE_TRY(check_open());
  freed_.retire(context_->frames.retired());
  cut(freed_.needed(size_));
  shrinks_to_ = size_;
  return {};
}

// Writes past the new end stay in the log: `update` leaves them out, or later ones cover them.
void Array::cut(uint32_t size) {
  freed_.cut(size, size_);
  size_ = size;
  kept_size_ = std::min(kept_size_, size);
}

// Elements.

Result<uint32_t> Array::append(Bytes values) {
  const uint64_t count = size_ + uint64_t{values.size()} / element_size_;
  PAVE_TRY(check_room(count));
  if (values.empty()) return size_;
  PAVE_TRY(writes_.prepare_write(values.size()));
  PAVE_TRY(back(count));
  writes_.write(bytes(size_), values);
  return std::exchange(size_, static_cast<uint32_t>(count));
}

Result<uint32_t> Array::insert(Bytes value) {
  PAVE_TRY(check_open());
  Frames& frames = context_->frames;
  const bool is_full = size_ == capacity_;
  // Frames may have completed since the last upkeep, and with them the slots that are left.
  if (is_full && !freed_.has_reusable()) PAVE_TRY(frames.poll());
  freed_.retire(frames.retired());
  if (!freed_.has_reusable()) {
    if (!is_full) return append(value);
    Error error(ErrorCode::out_of_space, "the array has no free slot among its {}", capacity_);
    frames.explain(error, bytes(freed_.retiring_count()));
    return error;
  }
  PAVE_TRY(writes_.prepare_write(value.size()));
  const uint32_t index = freed_.take();
  writes_.write(bytes(index), value);
  return index;
}

Result<> Array::write(uint64_t first, Bytes values) {
  PAVE_TRY(check_open());
  PAVE_TRY(check_live("write", first, values.size() / element_size_));
  if (values.empty()) return {};
  PAVE_TRY(writes_.prepare_write(values.size()));
  writes_.write(bytes(first), values);
  return {};
}

Result<> Array::free(uint64_t index, Release when) {
  const Result<> result = try_free(index, when);
  return result ? result : context_->report(result.error());
}

Result<> Array::try_free(uint64_t index, Release when) {
  PAVE_TRY(check_open());
  PAVE_TRY(check_live("free", index, 1));
  return freed_.free(static_cast<uint32_t>(index), when == Release::now ? 0 : context_->frames.current());
}

// The frame.

Result<bool> Array::update(Commands commands) {
  PAVE_TRY(check_open());
  PAVE_TRY(context_.check_commands(noun, commands));
  if (const Result<> prepared = taking_memory([&] { return prepare_update(); }); !prepared) {
    writes_.unstage();
    table_writes_.unstage();
    return prepared.error();
  }
  const bool moved = elements_.record_move(commands, bytes(kept_size_));
  writes_.record(commands, elements_.buffer().handle);
  table_writes_.record(commands, table_.buffer().handle);
  freed_.retire(context_->frames.retired());
  kept_size_ = size_;
  shrinks_to_.reset();
  return moved;
}

Result<> Array::prepare_update() {
  PAVE_TRY(writes_.stage(bytes(size_)));
  if (table_) PAVE_TRY(stage_table());
  return shrinks_to_ ? elements_.shrink(bytes(*shrinks_to_)) : Result<>();
}

Result<> Array::stage_table() {
  const auto write_words = [&](uint64_t first, std::span<const uint32_t> words) -> Result<> {
    PAVE_TRY(table_writes_.prepare_write(words.size_bytes()));
    table_writes_.write(first * table_word, std::as_bytes(words));
    return {};
  };
  if (table_shows_ != size_) PAVE_TRY(write_words(0, {&size_, 1}));
  table_shows_ = size_;
  for (const uint32_t line : freed_.changed_lines())
    PAVE_TRY(write_words(1 + uint64_t{line} * FreedSlots::line_words, freed_.words(line)));
  freed_.forget_changes();
  return table_writes_.stage(table_size());
}

// Questions.

bool Array::is_live(uint64_t index) const {
  const auto slot = static_cast<uint32_t>(index);
  return index < size_ && !freed_.find(slot, slot + 1);
}

// A shader may read the bit one past the last slot.
uint64_t Array::table_size() const { return (2 + capacity_ / FreedSlots::word_bits) * table_word; }

ArrayStatistics Array::statistics() const {
  if (context_->is_shut_down()) return {};
  ArrayStatistics statistics{elements_.statistics()};
  statistics.live_bytes = bytes(live_count());
  statistics.retiring_bytes += bytes(freed_.retiring_count());
  const uint64_t table_bytes = table_.statistics().held_bytes;
  statistics.held_bytes += table_bytes;
  statistics.padding_bytes += table_bytes;
  balance(statistics);
  writes_.add_to(statistics);
  table_writes_.add_to(statistics);
  return statistics;
}

Result<> Array::check_open() const {
  if (is_taking_memory_)
    return Error(ErrorCode::busy,
                 "the array is what needs the memory, so a pressure listener cannot change it");
  return context_.check_open(noun);
}

Result<> Array::check_room(uint64_t count) const {
  PAVE_TRY(check_open());
  if (count <= capacity_) return {};
  return Error(ErrorCode::out_of_space, "the array cannot grow from {} elements to {}: its capacity is {}",
               size_, count, capacity_);
}

Result<> Array::check_live(const char* action, uint64_t first, uint64_t count) const {
  if (first > size_ || count > size_ - first) {
    return Error(ErrorCode::out_of_bounds, "cannot {text} {} element(s) at index {}: the array has {}",
                 action, count, first, size_);
  }
  if (const auto freed = freed_.find(static_cast<uint32_t>(first), static_cast<uint32_t>(first + count)))
    return Error(ErrorCode::not_allocated, "cannot {text} element {}: it has already been freed", action,
                 *freed);
  return {};
}

}  // namespace pave::core
