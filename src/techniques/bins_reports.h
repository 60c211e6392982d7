#pragma once

#include <pave/bins.h>

#include "algorithms/queue.h"
#include "algorithms/vector.h"
#include "memory/context.h"
#include "techniques/bins_table.h"

namespace pave::core {

/// The counts that the caller has yet to read. Past a limit the oldest two are merged, so that a caller who
/// never reads costs no more memory, and one who reads late still learns all that each bin dropped. A report
/// first stays for a whole frame, so one who reads in each never meets the limit, however many passes retire.
class BinReports {
 public:
  explicit BinReports(Context& context)
      : context_(context), passes_(context.host), tallies_(context.host), taken_(context.host) {}
  [[nodiscard]] Result<> open(uint32_t bin_count, uint32_t max_reports);

  /// Takes a pass's table, as its shaders left it.
  [[nodiscard]] Result<> add(uint64_t pass, const BinBlock* table);
  [[nodiscard]] std::optional<BinsReport> take();
  /// Tells the `Reporter` of each overflow that nobody has heard of.
  void report_unread();

 private:
  struct Pass {
    uint64_t number;
    uint64_t frame;  // in which it came back
    uint64_t merged;
    uint64_t own_dropped;  // without those of merged passes, which have been reported
    uint32_t worst_bin;
    uint64_t worst_dropped;
  };
  struct Tally {
    uint64_t count;
    uint64_t dropped;
  };

  void merge_oldest();
  void report(const Pass& pass) const;

  Context& context_;
  uint32_t bin_count_ = 0;
  uint32_t max_reports_ = 0;
  Queue<Pass> passes_;
  /// One for each bin of each pass.
  Queue<Tally> tallies_;
  /// What the spans of the last report point to.
  Vector<uint64_t> taken_;
};

}  // namespace pave::core
