#pragma once

#include "memory/staging.h"
#include "techniques/bins_demand.h"
#include "techniques/bins_reports.h"
#include "techniques/bins_space.h"

namespace pave::core {

/// See `BasicBins` for the contract. A pass's table goes round once:
///
///     demands -> space -> table -> shaders -> readback -> reports, and demands again
///
/// Each pass has staging memory of its own, so any number can be in flight.
class Bins {
 public:
  [[nodiscard]] static Result<Bins*> create(Context& context, const BinsSpec& spec);
  explicit Bins(Context& context);
  void destroy(bool now);

  [[nodiscard]] Result<uint64_t> update(Commands commands);
  [[nodiscard]] Result<> finish(Commands commands);
  [[nodiscard]] Result<std::optional<BinsReport>> next_report();
  [[nodiscard]] Result<> commit(std::span<const uint64_t> counts);

  [[nodiscard]] const BinSpace& space() const { return space_; }
  [[nodiscard]] Buffer table() const { return table_.buffer(); }
  [[nodiscard]] uint64_t table_size() const { return bin_table_size(bin_count()); }
  [[nodiscard]] uint32_t bin_count() const { return static_cast<uint32_t>(entries_.size()); }
  [[nodiscard]] ByteRange room_of(uint32_t bin) const {
    return {entries_[bin].first * item_size_, entries_[bin].capacity * item_size_};
  }
  [[nodiscard]] Statistics statistics() const;

 private:
  /// Staging memory for a pass's counts. It is taken before the bins grow, since they may leave none.
  struct Tray {
    Lease staging = {};
    /// Of its buffer, which may suit only one kind of command list.
    uint64_t native_usage = 0;
  };
  struct Readback {
    Lease staging;
    uint64_t pass;
    uint64_t round;
    uint64_t frame;  // in which it was recorded
  };

  Result<> open(const BinsSpec& spec);
  [[nodiscard]] bool is_finished() const { return !tray_.staging.block; }
  /// Returns whether the items have a new buffer.
  bool publish();

  [[nodiscard]] Result<Tray> take_tray(Commands commands) const;
  Result<> prepare_readback(Commands commands);
  void record_readback(Commands commands);
  /// Reads the tables of up to `most` passes that were finished by that frame.
  Result<> collect(uint64_t frame, uint64_t most = UINT64_MAX);
  Result<> prepare_table(const Staging& upload);

  Result<> follow_demand();
  Result<> grow_to(std::span<const uint64_t> counts, uint64_t margin);
  Result<> squeeze_to(std::span<const uint64_t> counts);
  uint64_t plan(uint32_t lull, uint64_t growth_limit);
  [[nodiscard]] uint64_t extent_for(uint32_t bin, uint64_t count, uint64_t margin) const;
  [[nodiscard]] bool is_tight(uint32_t bin, uint64_t count) const;
  [[nodiscard]] bool is_slack(uint32_t bin, uint64_t count) const;

  ContextHold context_;
  uint64_t item_size_ = 0;
  uint32_t min_items_ = 0;
  uint32_t lull_passes_ = 0;

  BinSpace space_;
  PlainBuffer table_;
  /// The table that this pass started with.
  Vector<BinEntry> entries_;
  uint64_t pass_ = 0;
  /// Rounds count the frames in which a pass starts. This is the last, and its frame.
  uint64_t round_ = 0;
  uint64_t round_frame_ = 0;
  /// Empty once the pass is finished.
  Tray tray_;

  Queue<Readback> readbacks_;
  BinReports reports_;

  Vector<BinDemand> demands_;
  uint64_t observed_frame_ = 0;
  Vector<uint64_t> planned_;
  /// The most that a bin may grow in a pass. A shortage halves it, so that one bin cannot hold up the rest.
  uint64_t growth_limit_ = UINT64_MAX;
};

}  // namespace pave::core
