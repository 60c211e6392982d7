#include "report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace pave::bench {
namespace {

std::string figure(double value, Unit unit) {
  switch (unit) {
    case Unit::nanoseconds:
      if (value >= 1e6) return fmt::format("{:.2f} ms", value / 1e6);
      if (value >= 1e4) return fmt::format("{:.1f} us", value / 1e3);
      return value < 10 ? fmt::format("{:.2f} ns", value) : fmt::format("{:.1f} ns", value);
    case Unit::bytes:
      if (value >= 0x1p20) return fmt::format("{:.1f} MiB", value / 0x1p20);
      return fmt::format("{:.0f} B", value);
    case Unit::bytes_per_second: return fmt::format("{:.4g} GB/s", value / 1e9);
    case Unit::count: return fmt::format("{:.0f}", value);
    case Unit::fraction: break;
  }
  return fmt::format("{:.4f}", value);
}

const char* name(Unit unit) {
  switch (unit) {
    case Unit::nanoseconds: return "ns";
    case Unit::bytes: return "bytes";
    case Unit::bytes_per_second: return "bytes/s";
    case Unit::count: return "count";
    case Unit::fraction: break;
  }
  return "fraction";
}

std::string describe(const Target& target) {
  switch (target.kind) {
    case Target::Kind::times_less: return fmt::format("peer/Pave >= {}", target.bound);
    case Target::Kind::at_least: return fmt::format("Pave/peer >= {}", target.bound);
    case Target::Kind::at_most: return fmt::format("Pave/peer <= {}", target.bound);
    case Target::Kind::zero: return "0";
    case Target::Kind::figure_at_most: return fmt::format("Pave <= {}", target.bound);
    case Target::Kind::none: break;
  }
  return "";
}

const char* verdict(const Row& row) {
  if (row.target.kind == Target::Kind::none) return "";
  if (!row.peer && row.target.kind != Target::Kind::zero) return "skipped";
  return row.missed() ? "MISSED" : "met";
}

nlohmann::ordered_json or_null(std::optional<double> value) {
  return value ? nlohmann::ordered_json(*value) : nlohmann::ordered_json();
}

}  // namespace

std::optional<double> Row::ratio() const {
  if (!peer) return std::nullopt;
  return target.kind == Target::Kind::times_less ? *peer / pave : pave / *peer;
}

bool Row::missed() const {
  if (target.kind == Target::Kind::zero) return pave != 0;
  if (target.kind == Target::Kind::figure_at_most) return pave > target.bound;
  const std::optional<double> measured = ratio();
  if (!measured || target.kind == Target::Kind::none) return false;
  const bool met =
      target.kind == Target::Kind::at_most ? *measured <= target.bound : *measured >= target.bound;
  return !met;
}

std::string Report::table() const {
  constexpr size_t columns = 7;
  constexpr std::array<bool, columns> is_number{false, true, true, false, true, false, false};
  std::vector<std::array<std::string, columns>> lines{
      {"Workload", "Pave", "Peer", "", "Ratio", "Target", "Result"}};
  for (const Row& row : rows_) {
    const std::optional<double> ratio = row.ratio();
    lines.push_back({row.workload, figure(row.pave, row.unit), row.peer ? figure(*row.peer, row.unit) : "-",
                     row.peer_name, ratio ? fmt::format("{:#.4g}", *ratio) : "-", describe(row.target),
                     verdict(row)});
  }

  std::array<size_t, columns> widths{};
  for (const auto& line : lines) {
    for (size_t i = 0; i < columns; ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const auto& line : lines) {
    for (size_t i = 0; i < columns; ++i) {
      text += is_number[i] ? fmt::format("{:>{}}  ", line[i], widths[i])
                           : fmt::format("{:<{}}  ", line[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  if (!notes_.empty()) text += '\n';
  for (const std::string& note : notes_) text += note + '\n';
  return text;
}

std::string Report::json() const {
  auto rows = nlohmann::ordered_json::array();
  for (const Row& row : rows_) {
    rows.push_back({{"workload", row.workload},
                    {"unit", name(row.unit)},
                    {"pave", row.pave},
                    {"peer", or_null(row.peer)},
                    {"peer_name", row.peer_name},
                    {"ratio", or_null(row.ratio())},
                    {"target", describe(row.target)},
                    {"result", verdict(row)}});
  }
  return nlohmann::ordered_json{{"rows", rows}, {"notes", notes_}}.dump(2) + '\n';
}

}  // namespace pave::bench
