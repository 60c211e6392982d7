#include "plan/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "io/printable.h"
#include "text.h"

namespace pave::tool {
namespace {

/// Fixed offsets, or unlucky padding, can put a plan above the unshared height.
uint64_t saving(const Sheet& sheet, const Plan& plan) {
  return sheet.unshared - std::min(sheet.unshared, plan.height);
}

double percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string verdict(const Plan& plan) {
  if (plan.is_optimal || plan.height == plan.lower_bound) return "optimal";
  return fmt::format("{:.2f}% above the bound", percent(plan.height - plan.lower_bound, plan.lower_bound));
}

/// What the numbers alone would hide: a misspelt column, or lifetimes that were meant to be inclusive.
void write_notes(std::ostream& out, const Sheet& sheet) {
  if (!sheet.offsets.empty())
    out << "The file's own offsets are valid, and were kept. Empty the column 'offset' to plan afresh.\n";

  const auto is_never_live = [](const PlanItem& item) { return item.begin == item.end; };
  if (const auto first = std::ranges::find_if(sheet.items, is_never_live); first != sheet.items.end()) {
    out << fmt::format("Never live, since upper equals lower: {} of the buffers, the first on line {}.\n",
                       std::ranges::count_if(sheet.items, is_never_live),
                       sheet.lines[static_cast<size_t>(first - sheet.items.begin())]);
  }

  std::vector<std::string_view> extras;
  for (size_t column = 0; const std::string& name : sheet.header.names) {
    if (sheet.header.is_extra(column++) && !name.empty()) extras.emplace_back(name);
  }
  if (!extras.empty())
    out << "Columns with no effect on the plan: " << printable(fmt::to_string(fmt::join(extras, ", ")), 200)
        << ".\n";
}

}  // namespace

void write_summary(std::ostream& out, const Sheet& sheet, const Solution& solution) {
  const Plan& plan = solution.plan;
  const size_t width =
      std::to_string(std::max({sheet.unshared, plan.height, uint64_t{sheet.items.size()}})).size();
  const auto row = [&](std::string_view name, uint64_t bytes, std::string_view remark) {
    out << fmt::format("{:12} {:{}} bytes  {:>8}  {}\n", name, bytes, width, bytes_text(bytes), remark);
  };
  out << fmt::format("{:12} {:{}}\n", "buffers", sheet.items.size(), width);
  row("height", plan.height, verdict(plan));
  row("lower bound", plan.lower_bound, "the most that is live at once");
  row("no sharing", sheet.unshared, "the buffers end to end");
  row("saving", saving(sheet, plan), fmt::format("{:.1f}%", percent(saving(sheet, plan), sheet.unshared)));
  write_notes(out, sheet);
}

// Written a buffer at a time, since a document of millions of objects would take gigabytes.
void write_json(std::ostream& out, const Sheet& sheet, const Solution& solution) {
  using Json = nlohmann::json;
  const Plan& plan = solution.plan;
  out << fmt::format(R"({{
  "height": {},
  "lower_bound": {},
  "is_optimal": {},
  "unshared": {},
  "saving": {},
  "offsets_were_fixed": {},
  "buffers": [)",
                     plan.height, plan.lower_bound, plan.is_optimal, sheet.unshared, saving(sheet, plan),
                     !sheet.offsets.empty());
  for (size_t row = 0; row < sheet.items.size(); ++row) {
    const PlanItem& item = sheet.items[row];
    out << (row == 0 ? "\n    " : ",\n    ")
        << fmt::format(R"({{"id": {}, "lower": {}, "upper": {}, "size": {}, "alignment": {}, "offset": {}}})",
                       Json(sheet.id(row)).dump(-1, ' ', false, Json::error_handler_t::replace), item.begin,
                       item.end, item.size, item.alignment, solution.offsets[row]);
  }
  out << "\n  ]\n}\n";
}

void write_csv(std::ostream& out, const Sheet& sheet, const Solution& solution) {
  const Header& header = sheet.header;
  const size_t offset_column = header.offset.value_or(header.names.size());
  const size_t width = std::max(header.names.size(), offset_column + 1);
  std::string line;
  const auto write_row = [&](const auto& cell_at) {
    line.clear();
    for (size_t column = 0; column < width; ++column) {
      append_cell(line, cell_at(column));
      line += column + 1 < width ? ',' : '\n';
    }
    out << line;
  };

  write_row([&](size_t column) { return column == offset_column ? "offset" : header.names[column]; });
  for (size_t row = 0; row < sheet.items.size(); ++row) {
    const PlanItem& item = sheet.items[row];
    write_row([&](size_t column) {
      if (column == offset_column) return std::to_string(solution.offsets[row]);
      if (column == header.lower) return std::to_string(item.begin);
      if (column == header.upper) return std::to_string(item.end);
      if (column == header.size) return std::to_string(item.size);
      if (column == header.alignment) return std::to_string(item.alignment);
      return std::string(sheet.cell(row, column));
    });
  }
}

}  // namespace pave::tool
