#include "techniques/bins.h"

#include <cstring>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* noun = "a set of bins";

// Margins over what a bin needs, in 32nds. It is given the second when it has less than the first or, for a
// lull, more than the third. Each 32nd comes with an eighth of a granule, for the sake of small bins.
constexpr uint64_t least_margin = 2;
constexpr uint64_t usual_margin = 4;
constexpr uint64_t most_margin = 5;

Result<> check(const BinsSpec& spec) {
  if (spec.bin_count == 0 || spec.bin_count > max_bins)
    return Error(ErrorCode::invalid_argument, "there can be 1 to {} bins, not {}", max_bins, spec.bin_count);
  if (spec.item_size == 0) return Error(ErrorCode::invalid_argument, "the item_size of bins cannot be 0");
  if (spec.max_items_by_bin.empty() == (spec.max_items == 0))
    return Error(ErrorCode::invalid_argument, "bins need either max_items or max_items_by_bin");
  if (!spec.max_items_by_bin.empty() && spec.max_items_by_bin.size() != spec.bin_count) {
    return Error(ErrorCode::invalid_argument, "max_items_by_bin has {} figures for {} bins",
                 spec.max_items_by_bin.size(), spec.bin_count);
  }
  if (spec.max_reports == 0) return Error(ErrorCode::invalid_argument, "the max_reports of bins cannot be 0");
  if (spec.use.holds_acceleration_structures)
    return Error(ErrorCode::invalid_argument, "bins cannot hold acceleration structures");
  return {};
}

}  // namespace

void destroy(Bins* bins, bool now) { bins->destroy(now); }

Result<Bins*> Bins::create(Context& context, const BinsSpec& spec) {
  PAVE_TRY(check(spec));
  auto* bins = context.host.create<Bins>(context);
  if (!bins) return no_host_memory(noun, sizeof(Bins));
  const Result<> opened = bins->open(spec);
  if (opened) return bins;
  bins->destroy(true);
  return opened.error();
}

Bins::Bins(Context& context)
    : context_(context),
      space_(context),
      entries_(context.host),
      readbacks_(context.host),
      reports_(context),
      demands_(context.host),
      planned_(context.host) {}

Result<> Bins::open(const BinsSpec& spec) {
  item_size_ = spec.item_size;
  min_items_ = spec.min_items;
  lull_passes_ = spec.lull_passes;
  PAVE_TRY(space_.open(spec));
  PAVE_TRY(reports_.open(spec.bin_count, spec.max_reports));
  PAVE_TRY(entries_.reserve(spec.bin_count, noun));
  PAVE_TRY(demands_.reserve(spec.bin_count, noun));
  PAVE_TRY(planned_.reserve(spec.bin_count, noun));
  for (uint32_t bin = 0; bin < spec.bin_count; ++bin) {
    entries_.push_back({});
    demands_.push_back({});
    planned_.push_back(extent_for(bin, 0, usual_margin));
  }

  Result<PlainBuffer> table = PlainBuffer::create(*context_, table_size(), spec.use, spec.placement);
  PAVE_TRY(table);
  table_ = *std::move(table);
  PAVE_TRY(space_.resize(planned_));
  publish();
  return {};
}

void Bins::destroy(bool now) {
  // The caller's timelines may be gone, so this goes by what is known to have finished.
  const Frames& frames = context_->frames;
  if (!context_->is_shut_down()) (void)collect(now ? frames.current() - 1 : frames.retired());
  reports_.report_unread();

  for (; !readbacks_.empty(); readbacks_.pop()) {
    Staging staging(readbacks_.front().staging);
    if (now) staging.reset_now();
  }
  Staging(tray_.staging).reset_now();
  space_.release(now);
  table_.release(now);
  context_->host.destroy(this);
}

Statistics Bins::statistics() const {
  if (context_->is_shut_down()) return {};
  Statistics statistics = space_.statistics();
  const uint64_t table_bytes = table_.statistics().held_bytes;
  statistics.held_bytes += table_bytes;
  statistics.padding_bytes += table_bytes;
  balance(statistics);
  return statistics;
}

// Passes.

Result<uint64_t> Bins::update(Commands commands) {
  PAVE_TRY(context_.check_commands(noun, commands));
  PAVE_TRY(context_->frames.poll());
  PAVE_TRY(collect(context_->frames.retired()));
  if (!is_finished()) PAVE_TRY(prepare_readback(commands));
  const Result<Staging> upload = Staging::create(*context_, table_size(), Direction::to_device);
  PAVE_TRY(upload);
  const Result<Tray> tray = take_tray(commands);
  PAVE_TRY(tray);
  if (const Result<> prepared = prepare_table(*upload); !prepared) {
    Staging(tray->staging).reset_now();
    return prepared.error();
  }

  if (!is_finished()) record_readback(commands);
  Backend& backend = context_->backend;
  const Copies copies{.target = table().handle};
  backend.record_barrier_before_copies(commands, copies);
  backend.record_copy(commands.list, upload->buffer(), upload->memory_offset(), copies.target,
                      {0, table_size()});
  backend.record_barrier_after_copies(commands, copies);
  if (publish() && commands.buffer_state != 0) {
    // There is nothing to copy, but the new buffer has to reach the state of the old.
    const Copies none{.target = space_.buffer().handle, .target_is_new = true};
    backend.record_barrier_before_copies(commands, none);
    backend.record_barrier_after_copies(commands, none);
  }
  tray_ = *tray;
  const uint64_t frame = context_->frames.current();
  if (std::exchange(round_frame_, frame) != frame) ++round_;
  return ++pass_;
}

Result<> Bins::prepare_table(const Staging& upload) {
  PAVE_TRY(follow_demand());
  PAVE_TRY(space_.tidy(lull_passes_));
  std::byte* next = upload.data();
  for (uint32_t bin = 0; bin < bin_count(); next += sizeof(BinBlock)) {
    BinBlock block{};
    for (uint32_t at = 0; at < BinBlock::bin_count && bin < bin_count(); ++at, ++bin) {
      const BinEntry entry = space_.entry(bin);
      block.first[at] = entry.first;
      block.capacity[at] = entry.capacity;
    }
    std::memcpy(next, &block, sizeof block);
  }
  return upload.flush();
}

bool Bins::publish() {
  for (uint32_t bin = 0; bin < bin_count(); ++bin) {
    const uint32_t capacity = std::exchange(entries_[bin], space_.entry(bin)).capacity;
    BinDemand& demand = demands_[bin];
    // A lull that has been acted on starts again, so that its peak is forgotten.
    demand.start_pass(capacity <= entries_[bin].capacity && is_slack(bin, demand.need()));
  }
  return space_.publish();
}

Result<> Bins::finish(Commands commands) {
  PAVE_TRY(context_.check_commands(noun, commands));
  if (is_finished())
    return Error(ErrorCode::invalid_argument, "the bins have no pass to finish: update starts one");
  PAVE_TRY(prepare_readback(commands));
  record_readback(commands);
  return {};
}

// Counts.

auto Bins::take_tray(Commands commands) const -> Result<Tray> {
  const Result<Lease> staging = lease_staging(*context_, table_size(), Direction::to_host, commands.list);
  PAVE_TRY(staging);
  return Tray{*staging, context_->backend.staging_use(commands.list).native_usage};
}

Result<> Bins::prepare_readback(Commands commands) {
  PAVE_TRY(readbacks_.reserve_more(1, noun));
  if (tray_.native_usage == context_->backend.staging_use(commands.list).native_usage) return {};
  const Result<Tray> other = take_tray(commands);
  PAVE_TRY(other);
  Staging(std::exchange(tray_, *other).staging).reset_now();
  return {};
}

void Bins::record_readback(Commands commands) {
  const Lease staging = std::exchange(tray_, {}).staging;
  Backend& backend = context_->backend;
  const Copies copies{.source = table().handle};
  backend.record_barrier_before_copies(commands, copies);
  backend.record_copy(commands.list, copies.source, 0, staging.block->buffer.handle,
                      {staging.offset, table_size()});
  backend.record_barrier_after_copies(commands, copies);
  backend.record_barrier_to_host(commands.list);
  readbacks_.push({staging, pass_, round_, context_->frames.current()});
}

Result<std::optional<BinsReport>> Bins::next_report() {
  PAVE_TRY(context_.check_open(noun));
  // Collecting first could merge the very report that the caller has come for.
  if (const std::optional<BinsReport> report = reports_.take()) return report;
  PAVE_TRY(context_->frames.poll());
  PAVE_TRY(collect(context_->frames.retired(), 1));
  return reports_.take();
}

Result<> Bins::collect(uint64_t frame, uint64_t most) {
  for (; most > 0 && !readbacks_.empty() && readbacks_.front().frame <= frame; --most, readbacks_.pop()) {
    const Readback& readback = readbacks_.front();
    PAVE_TRY(sync(readback.staging, {0, table_size()}, Sync::invalidate));
    const auto* table = reinterpret_cast<const BinBlock*>(data_of(readback.staging));
    PAVE_TRY(reports_.add(readback.pass, table));
    const bool starts_frame = std::exchange(observed_frame_, readback.frame) != readback.frame;
    for (uint32_t bin = 0; bin < bin_count(); ++bin) {
      if (starts_frame) demands_[bin].start_frame();
      const uint64_t count = std::min<uint64_t>(read_entry(table, bin).count, space_.max_items(bin));
      demands_[bin].observe(count, round_ + 1 - readback.round);
    }
    Staging(readback.staging).reset_now();
  }
  return {};
}

// Capacities.

Result<> Bins::commit(std::span<const uint64_t> counts) {
  PAVE_TRY(context_.check_open(noun));
  if (counts.size() != bin_count())
    return Error(ErrorCode::invalid_argument, "there are {} counts for {} bins", counts.size(), bin_count());
  for (uint32_t bin = 0; bin < bin_count(); ++bin) {
    if (counts[bin] <= space_.max_items(bin)) continue;
    return Error(ErrorCode::out_of_space, "bin {} cannot hold {} items: its max_items is {}", bin,
                 counts[bin], space_.max_items(bin));
  }

  Result<> made = grow_to(counts, usual_margin);
  if (!made && is_shortage(made.error())) made = grow_to(counts, 0);
  // Only where they lie end to end can one bin have at once what another gives up.
  if (!made && is_shortage(made.error()) && space_.backing() == Backing::relocating)
    made = squeeze_to(counts);
  PAVE_TRY(made);
  for (uint32_t bin = 0; bin < bin_count(); ++bin) demands_[bin].promise(counts[bin]);
  return {};
}

Result<> Bins::grow_to(std::span<const uint64_t> counts, uint64_t margin) {
  for (uint32_t bin = 0; bin < bin_count(); ++bin) {
    const uint64_t wanted = is_tight(bin, counts[bin]) ? extent_for(bin, counts[bin], margin) : 0;
    planned_[bin] = std::max(space_.extent(bin), wanted);
  }
  return space_.resize(planned_);
}

/// Leaves each bin no more than its count, or than it has been promised.
Result<> Bins::squeeze_to(std::span<const uint64_t> counts) {
  for (uint32_t bin = 0; bin < bin_count(); ++bin)
    planned_[bin] = extent_for(bin, std::max({counts[bin], demands_[bin].promised(), uint64_t{1}}), 0);
  return space_.resize(planned_);
}

Result<> Bins::follow_demand() {
  const bool was_short = growth_limit_ != UINT64_MAX;
  const uint64_t growth = plan(was_short ? 0 : lull_passes_, growth_limit_);
  const Result<> resized = space_.resize(planned_);
  if (resized) growth_limit_ = growth > growth_limit_ ? saturating_multiply(growth_limit_, 2) : UINT64_MAX;
  if (resized || !is_shortage(resized.error())) return resized;

  if (!was_short) context_->report(Error(resized.error()).append("so bins cannot grow with their counts"));
  growth_limit_ = round_up(std::max<uint64_t>(std::min(growth, growth_limit_) / 2, 1), space_.granule());
  // What some bins do not need may be what the others lack, so there is no waiting for a lull.
  plan(0, 0);
  return space_.resize(planned_);
}

/// Returns the most that any bin would grow without the limit.
uint64_t Bins::plan(uint32_t lull, uint64_t growth_limit) {
  uint64_t most = 0;
  for (uint32_t bin = 0; bin < bin_count(); ++bin) {
    const BinDemand& demand = demands_[bin];
    const uint64_t peak = lull > 0 ? demand.peak() : demand.need();
    planned_[bin] = space_.extent(bin);
    if (is_tight(bin, demand.need())) {
      const uint64_t growth = extent_for(bin, demand.need(), usual_margin) - planned_[bin];
      most = std::max(most, growth);
      planned_[bin] += std::min(growth, growth_limit);
    } else if (demand.quiet_passes() >= lull && is_slack(bin, peak)) {
      planned_[bin] = extent_for(bin, peak, usual_margin);
    }
  }
  return most;
}

uint64_t Bins::extent_for(uint32_t bin, uint64_t count, uint64_t margin) const {
  const uint64_t bytes = saturating_multiply(std::max<uint64_t>(count, min_items_), item_size_);
  const uint64_t unit = bytes / 32 + divide_up(space_.granule(), 8);
  return space_.extent_for(bin, saturating_add(bytes, unit * margin));
}

bool Bins::is_tight(uint32_t bin, uint64_t count) const {
  return space_.extent(bin) < extent_for(bin, count, least_margin);
}

bool Bins::is_slack(uint32_t bin, uint64_t count) const {
  return space_.extent(bin) > extent_for(bin, count, most_margin);
}

}  // namespace pave::core
