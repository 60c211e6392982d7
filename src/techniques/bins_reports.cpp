#include "techniques/bins_reports.h"

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "the reports of bins";

}  // namespace

Result<> BinReports::open(uint32_t bin_count, uint32_t max_reports) {
  bin_count_ = bin_count;
  max_reports_ = max_reports;
  const size_t figures = size_t{2} * bin_count;
  PAVE_TRY(taken_.reserve(figures, purpose));
  while (taken_.size() < figures) taken_.push_back(0);
  return {};
}

Result<> BinReports::add(uint64_t pass, const BinBlock* table) {
  PAVE_TRY(passes_.reserve_more(1, purpose));
  PAVE_TRY(tallies_.reserve_more(bin_count_, purpose));
  Pass added{.number = pass, .frame = context_.frames.current()};
  for (uint32_t bin = 0; bin < bin_count_; ++bin) {
    const BinEntry entry = read_entry(table, bin);
    const uint64_t dropped = saturating_sub(entry.count, entry.capacity);
    tallies_.push({entry.count, dropped});
    added.own_dropped = saturating_add(added.own_dropped, dropped);
    if (dropped <= added.worst_dropped) continue;
    added.worst_bin = bin;
    added.worst_dropped = dropped;
  }
  passes_.push(added);
  while (passes_.tail() - passes_.head() > max_reports_ && passes_.front().frame + 1 < added.frame)
    merge_oldest();
  return {};
}

void BinReports::merge_oldest() {
  report(passes_.front());
  const uint64_t merged = passes_.front().merged + 1;
  passes_.pop();
  passes_.front().merged = merged;
  for (uint32_t bin = 0; bin < bin_count_; ++bin, tallies_.pop()) {
    const Tally& old = tallies_.front();
    Tally& next = tallies_[tallies_.head() + bin_count_];
    next = {std::max(old.count, next.count), saturating_add(old.dropped, next.dropped)};
  }
}

std::optional<BinsReport> BinReports::take() {
  if (passes_.empty()) return std::nullopt;
  const std::span<uint64_t> counts(taken_.begin(), bin_count_);
  const std::span<uint64_t> dropped(taken_.begin() + bin_count_, bin_count_);
  BinsReport taken{passes_.front().number, passes_.front().merged + 1, counts, dropped};
  passes_.pop();
  for (uint32_t bin = 0; bin < bin_count_; ++bin, tallies_.pop()) {
    counts[bin] = tallies_.front().count;
    dropped[bin] = tallies_.front().dropped;
    taken.total_dropped = saturating_add(taken.total_dropped, dropped[bin]);
  }
  return taken;
}

void BinReports::report_unread() {
  for (uint64_t at = passes_.head(); at != passes_.tail(); ++at) report(passes_[at]);
}

void BinReports::report(const Pass& pass) const {
  if (pass.own_dropped == 0) return;
  context_.report(
      Error(ErrorCode::out_of_space,
            "bins dropped {} item(s) in pass {}, {} of them in bin {}, and its report went unread: "
            "call next_report each frame",
            pass.own_dropped, pass.number, pass.worst_dropped, pass.worst_bin));
}

}  // namespace pave::core
