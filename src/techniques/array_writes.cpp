#include "techniques/array_writes.h"

#include <cstring>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

using Bytes = WriteLog::Bytes;

constexpr const char* purpose = "an array's writes";

/// A fill stages this much once, and copies it over and over.
constexpr uint64_t block_size = 256_KiB;
/// Up to here, a stretch of a fill is cheaper as part of its neighbours' copy than as a command of its own.
constexpr size_t short_fill = 1_KiB;
constexpr std::byte zeros[short_fill] = {};
/// A clear covers whole words.
constexpr uint64_t word = 4;
/// A log that has grown past this lets its memory go again after a frame that needs far less.
constexpr size_t kept_bytes = 1_MiB;

Bytes or_zero(Bytes value) { return value.empty() ? Bytes(zeros, 1) : value; }

size_t block_for(uint64_t size, Bytes value) {
  return static_cast<size_t>(std::min(size, round_up(block_size, or_zero(value).size())));
}

template <class T>
Result<> push(Vector<T>& items, const T& item) {
  PAVE_TRY(items.reserve(items.size() + 1, purpose));
  items.push_back(item);
  return {};
}

template <class T>
void clear_and_trim(Vector<T>& items, const Host& host) {
  if (items.capacity() > std::max(kept_bytes / sizeof(T), items.size() * 4)) Vector<T>(host).swap(items);
  items.clear();
}

}  // namespace

/// Turns stretches into a list of what to stage, and the copies and clears that take it from there.
class WriteLog::Plan {
 public:
  explicit Plan(WriteLog& log) : log_(log) {
    log_.sources_.clear();
    log_.regions_.clear();
    log_.clears_.clear();
  }

  Result<> add(const Change& change, ByteRange range) {
    if (change.kind == Change::clear) return clear(range);
    const std::byte* const start = &log_.bytes_[change.start];
    if (change.kind == Change::bytes) return copy(start + (range.offset - change.range.offset), range);
    return range.size <= short_fill ? copy(start, range) : repeat({start, change.block}, range);
  }

  [[nodiscard]] uint64_t size() const { return size_; }

 private:
  Result<> stage(Bytes bytes) {
    size_ += bytes.size();
    return push(log_.sources_, bytes);
  }

  Result<> add_regions(uint64_t from, ByteRange to) {
    for (uint64_t at = to.offset; at < to.end();) {
      const uint64_t size = std::min(to.end() - at, staging_piece_size - from % staging_piece_size);
      CopyRegion* const last = from % staging_piece_size == 0 ? nullptr : &log_.regions_.back();
      if (last && last->source_offset + last->size == from && last->target_offset + last->size == at) {
        last->size += size;
      } else {
        PAVE_TRY(push(log_.regions_, {from, at, size}));
      }
      from += size;
      at += size;
    }
    return {};
  }

  Result<> copy(const std::byte* bytes, ByteRange to) {
    if (to.size == 0) return {};
    PAVE_TRY(add_regions(size_, to));
    return stage({bytes, static_cast<size_t>(to.size)});
  }

  Result<> repeat(Bytes block, ByteRange to) {
    if (std::exchange(block_, block.data()) != block.data()) {
      block_offset_ = size_;
      PAVE_TRY(stage(block));
    }
    for (uint64_t at = to.offset; at < to.end(); at += block.size())
      PAVE_TRY(add_regions(block_offset_, {at, std::min<uint64_t>(block.size(), to.end() - at)}));
    return {};
  }

  Result<> clear(ByteRange range) {
    if (range.size <= short_fill) return copy(zeros, range);
    const uint64_t begin = round_up(range.offset, word);
    const uint64_t end = range.end() / word * word;
    PAVE_TRY(copy(zeros, {range.offset, begin - range.offset}));
    PAVE_TRY(push(log_.clears_, {begin, end - begin}));
    return copy(zeros, {end, range.end() - end});
  }

  WriteLog& log_;
  uint64_t size_ = 0;
  // The block that was staged last.
  const std::byte* block_ = nullptr;
  uint64_t block_offset_ = 0;
};

WriteLog::WriteLog(Context& context)
    : context_(context),
      changes_(context.host),
      bytes_(context.host),
      order_(context.host),
      covering_(context.host),
      sources_(context.host),
      regions_(context.host),
      clears_(context.host),
      pieces_(context.host) {}

Result<> WriteLog::prepare_write(size_t size) {
  PAVE_TRY(changes_.reserve(changes_.size() + 1, purpose));
  return bytes_.reserve(bytes_.size() + size, purpose);
}

Result<> WriteLog::prepare_fill(uint64_t size, Bytes value) {
  return prepare_write(is_clear(value) ? 0 : block_for(size, value));
}

void WriteLog::write(uint64_t offset, Bytes bytes) {
  add({{offset, bytes.size()}, bytes_.size()});
  bytes_.append(bytes);
}

void WriteLog::fill(ByteRange range, Bytes value) {
  if (is_clear(value)) return add({.range = range, .kind = Change::clear});
  const size_t start = bytes_.size();
  const size_t block = block_for(range.size, value);
  add({range, start, block, block < range.size ? Change::repeat : Change::bytes});
  bytes_.append(or_zero(value));
  for (size_t done = bytes_.size() - start; done < block; done *= 2)
    bytes_.append({&bytes_[start], std::min(done, block - done)});
}

bool WriteLog::is_clear(Bytes value) const {
  return context_.device.has_clears &&
         std::ranges::all_of(value, [](std::byte each) { return each == zeros[0]; });
}

void WriteLog::add(const Change& change) {
  Change* const last = changes_.empty() ? nullptr : &changes_.back();
  if (last && last->kind == change.kind && last->kind != Change::repeat &&
      last->range.end() == change.range.offset) {
    last->range.size += change.range.size;
  } else {
    changes_.push_back(change);
  }
}

template <class Visit>
Result<> WriteLog::resolve(uint64_t end, Visit visit) {
  const size_t count = changes_.size();
  PAVE_TRY(order_.assign(2 * count, {}, purpose));
  const std::span order(order_.begin(), count);
  for (size_t i = 0; i < count; ++i) order[i] = {changes_[i].range.offset, i};
  radix_sort(order, {order_.begin() + count, count});

  // A sweep, with a heap of the changes that have begun. The latest is on top, and leaves once it has ended.
  covering_.clear();
  size_t next = 0;
  for (uint64_t at = 0; at < end;) {
    for (; next < count && order[next].key <= at; ++next) {
      PAVE_TRY(push(covering_, static_cast<size_t>(order[next].value)));
      std::ranges::push_heap(covering_);
    }
    for (; !covering_.empty() && changes_[covering_[0]].range.end() <= at; covering_.pop_back())
      std::ranges::pop_heap(covering_);

    uint64_t stop = next < count ? std::min(order[next].key, end) : end;
    if (!covering_.empty()) {
      const Change& winner = changes_[covering_[0]];
      stop = std::min(stop, winner.range.end());
      PAVE_TRY(visit(winner, ByteRange{at, stop - at}));
    }
    at = stop;
  }
  return {};
}

Result<> WriteLog::stage(uint64_t end) {
  Plan plan(*this);
  PAVE_TRY(resolve(end, [&](const Change& change, ByteRange range) { return plan.add(change, range); }));
  return fill_pieces(plan.size());
}

Result<> WriteLog::fill_pieces(uint64_t size) {
  PAVE_TRY(pieces_.reserve(static_cast<size_t>(divide_up(size, staging_piece_size)), purpose));
  const Bytes* next = sources_.begin();
  Bytes source;
  for (uint64_t offset = 0; offset < size; offset += staging_piece_size) {
    const auto piece_size = static_cast<size_t>(std::min(staging_piece_size, size - offset));
    const Result<Lease> piece = lease_staging(context_, piece_size, Direction::to_device);
    PAVE_TRY(piece);
    pieces_.push_back(*piece);
    for (std::span room(data_of(*piece), piece_size); !room.empty();) {
      if (source.empty()) source = *next++;
      const size_t count = std::min(source.size(), room.size());
      std::memcpy(room.data(), source.data(), count);
      source = source.subspan(count);
      room = room.subspan(count);
    }
    PAVE_TRY(sync(*piece, {0, piece_size}, Sync::flush));
  }
  return {};
}

void WriteLog::record(Commands commands, Handle target) {
  if (!regions_.empty() || !clears_.empty()) {
    Backend& backend = context_.backend;
    backend.record_barrier_before_copies(commands, {.target = target});
    for (const ByteRange& range : clears_) backend.record_clear(commands.list, target, range);
    record_copies(commands.list, target);
    backend.record_barrier_after_copies(commands, {.target = target});
  }
  region_count_ += regions_.size();
  clear_count_ += clears_.size();
  release_pieces(Release::after_frame);
  clear();
}

void WriteLog::record_copies(Handle commands, Handle target) {
  // A fill goes back to its block, which may be in an earlier piece.
  if (pieces_.size() > 1) std::ranges::sort(regions_, {}, &CopyRegion::source_offset);
  CopyRegion* next = regions_.begin();
  uint64_t offset = 0;
  for (const Lease& piece : pieces_) {
    CopyRegion* const first = next;
    for (; next != regions_.end() && next->source_offset < offset + staging_piece_size; ++next)
      next->source_offset = piece.offset + (next->source_offset - offset);
    context_.backend.record_copies(commands, piece.block->buffer.handle, target, {first, next});
    staged_bytes_ += size_of(piece);
    offset += staging_piece_size;
  }
}

void WriteLog::release_pieces(Release when) {
  for (const Lease& piece : pieces_) piece.block->supplier->release(piece, when);
  pieces_.clear();
}

void WriteLog::clear() {
  const auto each = [&](auto&... lists) { (clear_and_trim(lists, context_.host), ...); };
  each(changes_, bytes_, order_, covering_, sources_, regions_, clears_);
}

void WriteLog::add_to(ArrayStatistics& statistics) const {
  statistics.staged_bytes += staged_bytes_;
  statistics.copy_regions += region_count_;
  statistics.clears += clear_count_;
}

}  // namespace pave::core
