#include "memory/sparse_buffer.h"

#include "algorithms/arithmetic.h"

namespace pave {

Commit::~Commit() { core::Host(host_).free_array(many_, count_); }

void Commit::swap(Commit& other) noexcept {
  std::swap(one_, other.one_);
  std::swap(many_, other.many_);
  std::swap(count_, other.count_);
  std::swap(host_, other.host_);
  std::swap(buffer_, other.buffer_);
}

namespace core {
namespace {

constexpr auto is_live = [](const CommitMap::Counts& counts) { return counts.is_live(); };
constexpr auto is_dead = [](const CommitMap::Counts& counts) { return !counts.is_live(); };
constexpr auto is_retiring = [](const CommitMap::Counts& counts) { return counts.is_retiring(); };

}  // namespace

Result<> SparseBuffer::open(const SparseBufferSpec& spec) {
  if (spec.size == 0) return Error(ErrorCode::invalid_argument, "a sparse buffer's size cannot be 0");
  if (spec.zeroed && spec.use.forbids_copies) return cannot_copy_structures();
  if (spec.safe_stray_access) PAVE_TRY(Reservation::check_stray_access(context_));
  spec_ = spec;
  commits_.set_size(spec.size);
  reservation_.set_lingers(spec.lingers);
  PAVE_TRY(reservation_.open(spec_.use, spec.size, spec.granule, spec.placement, spec.max_held_bytes));
  if (!spec.zeroed) return {};

  PAVE_TRY(context_.zeros.acquire(context_));
  has_zeros_ = true;
  return {};
}

void SparseBuffer::close() {
  reservation_.close();
  if (has_zeros_) context_.zeros.release(context_);
}

Result<Commit> SparseBuffer::commit(ByteRange range) {
  Result<Commit> commit = try_commit(range);
  if (!commit) return explain(commit.error(), range, 0);
  return commit;
}

Result<Commit> SparseBuffer::try_commit(ByteRange range) {
  PAVE_TRY(check_range("commit", range));
  Reservation::Claim claim(reservation_);
  std::unique_lock lock(mutex_);
  PAVE_TRY(check_open());
  commits_.prefetch(range.offset);
  for (;;) {
    PAVE_TRY(check_clearable(range));
    if (claim.covers(range)) break;
    PAVE_TRY(claim.grow(lock));
  }

  Result<Commit> commit = list_fresh(range);
  PAVE_TRY(commit);
  PAVE_TRY(commits_.prepare());
  PAVE_TRY(claim.add(range));
  commits_.commit(range);
  if (reservation_.is_busy()) wake();
  return commit;
}

Result<> SparseBuffer::prepare(uint64_t size) {
  PAVE_TRY(check_range("prepare", {0, size}));
  Reservation::Claim claim(reservation_);
  std::unique_lock lock(mutex_);
  PAVE_TRY(check_open());
  const uint64_t count = divide_up(size, granule());
  while (!claim.has(count)) {
    if (const Result<> grown = claim.grow(lock); !grown) return explain(grown.error(), {}, count);
  }
  claim.set_aside();
  return {};
}

Result<> SparseBuffer::decommit(ByteRange range, Release when) {
  const Result<> result = try_decommit(range, when);
  return result ? result : context_.report(result.error());
}

void SparseBuffer::prefetch(std::span<const ByteRange> ranges) const {
  const std::scoped_lock lock(mutex_);
  reservation_.prefetch(ranges);
  commits_.prefetch(ranges);
}

bool SparseBuffer::is_committed(ByteRange range) const {
  const std::scoped_lock lock(mutex_);
  return check_open() && check_range("", range) && !commits_.find(range, is_dead);
}

Result<> SparseBuffer::record_clears(Commands commands, const Commit& commit) const {
  PAVE_TRY(check_open());
  if (!spec_.zeroed)
    return Error(ErrorCode::invalid_argument, "record_clears needs a buffer created as zeroed");
  if (commit.buffer_ != id_)
    return Error(ErrorCode::not_allocated, "the commit to clear is not of this buffer");
  if (commands.list == 0) return Error(ErrorCode::invalid_argument, "record_clears needs a command list");
  PAVE_TRY(context_.backend.check_states(commands, nullptr));
  if (commit.fresh().empty()) return {};

  Backend& backend = context_.backend;
  const Handle target = buffer().handle;
  backend.record_barrier_before_copies(commands, {.target = target});
  for (const ByteRange& range : commit.fresh())
    context_.zeros.record_clear(context_, commands.list, target, range);
  backend.record_barrier_after_copies(commands, {.target = target});
  return {};
}

void SparseBuffer::retire(Garbage& garbage) {
  reservation_.retire(garbage);
  const uint64_t retired = context_.frames.retired();
  ByteRange room[CommitMap::batch_size];
  while (commits_.is_waiting()) {
    const std::span<const ByteRange> ranges = commits_.next_retired(retired, room);
    if (ranges.empty()) return;
    reservation_.prefetch(ranges);
    for (const ByteRange& range : ranges) reservation_.remove(range, Release::after_frame);
  }
}

Statistics SparseBuffer::measure() const {
  Statistics statistics = reservation_.measure();
  statistics.live_bytes = commits_.live_bytes();
  statistics.retiring_bytes += commits_.retiring_bytes();
  return statistics;
}

Result<> SparseBuffer::check_range(const char* action, ByteRange range) const {
  if (range.size == 0)
    return Error(ErrorCode::invalid_argument, "cannot {text} 0 bytes, at {}", action, range.offset);
  if (range.size <= spec_.size && range.offset <= spec_.size - range.size) return {};
  return Error(ErrorCode::out_of_bounds, "cannot {text} {size} at {}: the buffer ends at {}", action,
               range.size, range.offset, spec_.size);
}

Result<> SparseBuffer::check_clearable(ByteRange range) const {
  const auto in_use = spec_.zeroed ? commits_.find(range, is_retiring) : std::nullopt;
  if (!in_use) return {};
  return Error(ErrorCode::busy,
               "cannot commit {size} at {} of a zeroed buffer until their decommit has retired", in_use->size,
               in_use->offset);
}

/// A claim is `busy` whenever the buffer's own chunks are full. Waiting frees only the granules that have no
/// committed byte, so it is of no use unless the others leave room for `range` and for `extra` granules.
Error SparseBuffer::explain(const Error& refusal, ByteRange range, uint64_t extra) const {
  if (refusal.code() != ErrorCode::busy || spec_.max_held_bytes == 0) return refusal;
  uint64_t count = extra + (spec_.use.needs_every_page ? 1 : 0);
  uint64_t counted_to = 0;
  const auto add = [&](ByteRange bytes) {
    const uint64_t end = divide_up(bytes.end(), granule());
    count += end - std::max(bytes.offset / granule(), counted_to);
    counted_to = end;
    return true;
  };
  const std::scoped_lock lock(mutex_);
  commits_.for_each({0, range.offset}, is_live, add);
  add(range);
  if (range.end() < size()) commits_.for_each({range.end(), size() - range.end()}, is_live, add);
  if (count <= spec_.max_held_bytes / granule()) return refusal;
  return {ErrorCode::limit_exceeded,
          "with what is committed, the sparse buffer would hold {size}, and its max_held_bytes is {size}",
          count * granule(), spec_.max_held_bytes};
}

Result<Commit> SparseBuffer::list_fresh(ByteRange range) const {
  Commit commit;
  commit.buffer_ = id_;
  commit.host_ = context_.host.hooks();
  size_t count = 0;
  commits_.for_each(range, is_dead, [&](ByteRange fresh) { return commit.one_ = fresh, ++count, true; });
  if (count > 1) {
    commit.many_ = context_.host.allocate_array<ByteRange>(count);
    if (!commit.many_) return no_host_memory("a commit's fresh ranges", count * sizeof(ByteRange));
    ByteRange* next = commit.many_;
    commits_.for_each(range, is_dead,
                      [&](ByteRange fresh) { return std::construct_at(next++, fresh), true; });
  }
  commit.count_ = count;
  return commit;
}

Result<> SparseBuffer::try_decommit(ByteRange range, Release when) {
  PAVE_TRY(check_range("decommit", range));
  const std::scoped_lock lock(mutex_);
  PAVE_TRY(check_open());
  if (const auto dead = commits_.find(range, is_dead)) {
    return Error(ErrorCode::not_allocated, "cannot decommit {size} at {}: {size} at {} are not committed",
                 range.size, range.offset, dead->size, dead->offset);
  }
  if (when == Release::now) {
    PAVE_TRY(commits_.prepare());
    commits_.decommit(range);
    reservation_.remove(range, when);
  } else {
    PAVE_TRY(commits_.prepare_to_wait());
    commits_.decommit_after(range, context_.frames.current());
  }
  wake();
  return {};
}

}  // namespace core
}  // namespace pave
