#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pave::bench {

enum class Unit { nanoseconds, bytes, bytes_per_second, count, fraction };

/// A bound on the ratio of a row's two figures.
struct Target {
  enum class Kind { none, times_less, at_least, at_most, zero, figure_at_most };

  /// Peer ÷ Pave is at least `bound`: so many times faster, or smaller.
  static Target times_less(double bound) { return {Kind::times_less, bound}; }
  /// Pave ÷ peer is at least `bound`.
  static Target at_least(double bound) { return {Kind::at_least, bound}; }
  /// Pave ÷ peer is at most `bound`.
  static Target at_most(double bound) { return {Kind::at_most, bound}; }
  /// Pave's figure is 0. It needs no peer.
  static Target zero() { return {Kind::zero, 0}; }
  /// Pave's figure itself is at most `bound`. The peer is there only to compare.
  static Target figure_at_most(double bound) { return {Kind::figure_at_most, bound}; }

  Kind kind = Kind::none;
  double bound = 0;
};

struct Row {
  std::string workload;
  Unit unit = Unit::nanoseconds;
  double pave = 0;
  /// Without it the row is skipped.
  std::optional<double> peer;
  std::string peer_name;
  Target target;

  [[nodiscard]] std::optional<double> ratio() const;
  [[nodiscard]] bool missed() const;
};

/// The rows of every suite, printed as one table.
class Report {
 public:
  void add(Row row) { rows_.push_back(std::move(row)); }
  /// A line under the table, such as why rows were skipped.
  void note(std::string text) { notes_.push_back(std::move(text)); }

  [[nodiscard]] std::string table() const;
  [[nodiscard]] std::string json() const;

 private:
  std::vector<Row> rows_;
  std::vector<std::string> notes_;
};

}  // namespace pave::bench
