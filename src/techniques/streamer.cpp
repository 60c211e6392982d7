#include "techniques/streamer.h"

#include <cstring>

namespace pave::core {
namespace {

using Load = LoadQueue::Load;

constexpr uint64_t loading_frames = 4;
/// Their records stay in the first-level cache from one step to the next.
constexpr size_t upload_batch = 256;
/// What a plain buffer's memory may be rounded up to.
constexpr uint64_t plain_unit = 64_KiB;

/// Copies into one buffer, in few calls and between one pair of barriers.
class CopyBatch {
 public:
  CopyBatch(Backend& backend, Commands commands, Handle target)
      : backend_(backend), commands_(commands), target_(target) {}
  CopyBatch(const CopyBatch&) = delete;
  CopyBatch& operator=(const CopyBatch&) = delete;
  ~CopyBatch() {
    if (source_ == 0) return;
    record();
    backend_.record_barrier_after_copies(commands_, {.target = target_});
  }

  void set_source(Handle source) {
    if (source_ == 0) {
      backend_.record_barrier_before_copies(commands_, {.target = target_});
    } else if (source != source_) {
      record();
    }
    source_ = source;
  }
  void add(uint64_t offset, ByteRange to) {
    if (count_ == std::size(regions_)) record();
    regions_[count_++] = {offset, to.offset, to.size};
  }

 private:
  void record() {
    backend_.record_copies(commands_.list, source_, target_, {regions_, std::exchange(count_, 0)});
  }

  Backend& backend_;
  Commands commands_;
  Handle target_;
  Handle source_ = 0;
  CopyRegion regions_[256];
  size_t count_ = 0;
};

void keep_first(Result<>& first, const Result<>& next) {
  if (first && !next) first = next;
}

}  // namespace

Result<Streamer*> Streamer::create(Context& context, const StreamerSpec& spec) {
  if (!spec.layout) return empty_handle("the page layout");
  auto* streamer = context.host.create<Streamer>(context, spec);
  if (!streamer) return no_host_memory("a streamer", sizeof(Streamer));
  const Result<> opened = streamer->open();
  if (opened) return streamer;
  destroy(streamer, true);
  return opened.error();
}

Streamer::Streamer(Context& context, const StreamerSpec& spec)
    : context_(context),
      spec_(spec),
      graph_(*spec.layout.get()),
      commits_(context.host),
      table_(context),
      feedback_(context),
      stager_(context),
      cache_(context.host, graph_) {}

void destroy(Streamer* streamer, bool now) {
  streamer->sparse_.release(now);
  streamer->plain_.release(now);
  streamer->table_.release(now);
  streamer->feedback_.release(now);
  streamer->context_->host.destroy(streamer);
}

Result<> Streamer::open() {
  if (spec_.use.forbids_copies) return cannot_copy_structures();
  if (spec_.budget == 0) return Error(ErrorCode::invalid_argument, "a streamer needs a budget");
  const uint64_t loading_limit =
      spec_.loading_limit > 0 ? spec_.loading_limit : saturating_multiply(spec_.upload_limit, loading_frames);
  for (uint32_t page = 0; page < graph_.page_count(); ++page) {
    const uint64_t bytes = graph_.range(page).size;
    for (const auto& [name, limit] : {std::pair{"budget", spec_.budget},
                                      {"upload_limit", spec_.upload_limit},
                                      {"loading_limit", loading_limit}}) {
      if (bytes <= limit) continue;
      return Error(ErrorCode::limit_exceeded, "page {} has {size}, more than the streamer's {text} of {size}",
                   page, bytes, name, limit);
    }
  }
  PAVE_TRY(open_buffer());
  PAVE_TRY(sparse_ ? cache_.open(sparse_->granule(), spec_.budget, loading_limit)
                   : cache_.open(graph_.granule(), UINT64_MAX, loading_limit));
  PAVE_TRY(stager_.open(saturating_multiply(loading_limit, 2)));
  PAVE_TRY(table_.open(graph_.page_count(), spec_.use, spec_.placement));
  return feedback_.open(graph_.page_count(), spec_.feedback_capacity, spec_.use, spec_.placement);
}

Result<> Streamer::open_buffer() {
  const Backing wanted = spec_.backing.value_or(Backing::sparse);
  if (wanted != Backing::sparse && wanted != Backing::fixed)
    return Error(ErrorCode::invalid_argument, "a streamer's backing is sparse or fixed, not {text}",
                 to_string(wanted));

  Error refusal(ErrorCode::limit_exceeded, "the backing fixed was asked for");
  if (wanted == Backing::sparse) {
    // A lingering granule would only keep the budget from the pages that are waiting for it.
    Result<Part<SparseBuffer>> sparse =
        create_sparse_part(*context_, {.size = size(),
                                       .use = spec_.use,
                                       .placement = spec_.placement,
                                       .granule = spec_.granule > 0 ? spec_.granule : graph_.granule(),
                                       .max_held_bytes = spec_.budget,
                                       .safe_stray_access = spec_.safe_stray_access,
                                       .lingers = false});
    if (sparse) {
      sparse_ = std::move(*sparse);
      return commits_.open(*sparse_);
    }
    refusal = sparse.error();
    if (spec_.backing ||
        (refusal.code() != ErrorCode::unsupported && refusal.code() != ErrorCode::limit_exceeded))
      return refusal;
  }
  if (const uint64_t whole_size = round_up(size(), plain_unit); whole_size > spec_.budget) {
    return refusal.append("a plain buffer would hold the whole layout, {size}, and the budget is {size}",
                          whole_size, spec_.budget);
  }
  Result<PlainBuffer> plain = PlainBuffer::create(*context_, size(), spec_.use, spec_.placement);
  PAVE_TRY(plain);
  plain_ = std::move(*plain);
  return {};
}

Result<> Streamer::set_budget(uint64_t bytes) {
  PAVE_TRY(context_.check_open(noun));
  if (bytes > spec_.budget) {
    return Error(ErrorCode::invalid_argument,
                 "a budget of {size} is more than the streamer was created with, {size}", bytes,
                 spec_.budget);
  }
  if (sparse_) {
    const std::scoped_lock lock(mutex_);
    return cache_.set_budget(bytes);
  }
  if (bytes >= plain_.statistics().held_bytes) return {};
  return Error(ErrorCode::unsupported,
               "a fixed streamer holds its whole layout, {size}, so {size} is too little", size(), bytes);
}

// A frame.

Result<> Streamer::update(Commands commands) {
  PAVE_TRY(context_.check_commands(noun, commands));
  PAVE_TRY(context_->frames.poll());
  const Result<Staging> patches = table_.prepare();
  PAVE_TRY(patches);
  PAVE_TRY(feedback_.cycle(commands));
  stager_.end_round();

  Result<> result = feedback_.collect();
  keep_first(result, plan());
  keep_first(result, upload(commands));
  const Result<> patched = table_.record(commands, *patches);
  keep_first(result, patched ? commits_.release(cache_.vacated()) : patched);
  return result;
}

Result<> Streamer::plan() {
  // A failure has left some granules to decommit, which must not be given to other pages first.
  if (!cache_.vacated().empty()) return {};
  const std::scoped_lock lock(mutex_);
  const Result<> planned = cache_.plan(feedback_.requests());
  for (const uint32_t page : cache_.evicted()) table_.set(page, false);
  return planned;
}

Result<> Streamer::upload(Commands commands) {
  if (const uint64_t frame = context_->frames.current(); std::exchange(upload_frame_, frame) != frame)
    upload_room_ = spec_.upload_limit;
  CopyBatch copies(context_->backend, commands, buffer().handle);
  for (uint64_t at = 0;;) {
    Load* list[upload_batch];
    std::unique_lock lock(mutex_);
    const std::span<Load* const> started = cache_.start_uploads(at, upload_room_, list);
    lock.unlock();
    if (started.empty()) return {};

    std::span<Load* const> backed = started;
    const Result<> committed = commits_.cover(backed);
    for (size_t next = 0; next < backed.size();) {
      // Those that share a piece let go of it in one atomic step.
      StagingPiece* const piece = backed[next]->bytes.piece;
      const size_t first = next;
      copies.set_source(piece->buffer);
      for (; next < backed.size() && backed[next]->bytes.piece == piece; ++next) {
        const Load& load = *backed[next];
        copies.add(load.bytes.offset, load.place.range());
        table_.set(load.page, true);
        upload_room_ -= load.place.size;
      }
      piece->release(static_cast<uint32_t>(next - first));
    }
    lock.lock();
    cache_.end_uploads(started, backed.size());
    // If it is busy, the granules that were evicted for it are on their way back, or have yet to be
    // decommitted.
    if (!committed) return committed.error().code() == ErrorCode::busy ? Result<>() : committed;
  }
}

// Loads.

bool Streamer::is_wanted(const PageLoad& load) {
  const std::scoped_lock lock(mutex_);
  return cache_.find(load) != nullptr;
}

Result<bool> Streamer::supply(const PageLoad& load, std::span<const std::byte> bytes) {
  PAVE_TRY(check_size(load.page, bytes.size()));
  if (!is_wanted(load)) return false;
  Result<PageStaging> staging = stage(load);
  PAVE_TRY(staging);
  std::memcpy(staging->bytes().data(), bytes.data(), bytes.size());
  return supply(load, *staging);
}

Result<> Streamer::check_size(uint32_t page, uint64_t size) const {
  PAVE_TRY(check_page(page));
  if (size == cache_.range(page).size) return {};
  return Error(ErrorCode::invalid_argument, "page {} has {size}, and {size} were supplied", page,
               cache_.range(page).size, size);
}

void Streamer::fail(const PageLoad& load) {
  const std::scoped_lock lock(mutex_);
  if (Load* own = cache_.find(load)) cache_.fail(own, spec_.retry_delay);
}

// Questions.

bool Streamer::is_resident(uint32_t page) const {
  const std::scoped_lock lock(mutex_);
  return check_page(page) && cache_.is_resident(page);
}

StreamerStatistics Streamer::statistics() const {
  const Statistics memory = sparse_ ? sparse_.statistics() : plain_.statistics();
  const std::scoped_lock lock(mutex_);
  StreamerStatistics statistics = cache_.statistics();
  const uint64_t resident_bytes = statistics.live_bytes;
  static_cast<Statistics&>(statistics) = memory;
  statistics.live_bytes = resident_bytes;
  balance(statistics);
  statistics.dropped_requests = feedback_.dropped();
  return statistics;
}

}  // namespace pave::core
