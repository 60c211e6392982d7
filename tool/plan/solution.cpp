#include "plan/solution.h"

#include <algorithm>
#include <stdexcept>

#include "gpu/failure.h"
#include "io/printable.h"
#include "plan/bad_input.h"

namespace pave::tool {
namespace {

/// The validator speaks of indices, in prose. Bisecting with it finds the row, and so the line and the id.
size_t first_invalid_row(const Sheet& sheet) {
  size_t valid = 0;
  for (size_t invalid = sheet.items.size(); invalid - valid > 1;) {
    const size_t count = valid + (invalid - valid) / 2;
    const bool passes =
        validate({std::span(sheet.items).first(count)}, std::span(sheet.offsets).first(count)).has_value();
    (passes ? valid : invalid) = count;
  }
  return valid;
}

std::string describe_fault(const Sheet& sheet, size_t row) {
  const PlanItem& item = sheet.items[row];
  const uint64_t offset = sheet.offsets[row];
  if (offset % item.alignment != 0) return fmt::format("is not aligned to {}", item.alignment);
  if (item.size > UINT64_MAX - offset) return "overflows 64 bits";
  for (size_t above = 0; above < row; ++above) {
    const PlanItem& other = sheet.items[above];
    const uint64_t other_offset = sheet.offsets[above];
    if (std::max(item.begin, other.begin) < std::min(item.end, other.end) &&
        std::max(offset, other_offset) < std::min(offset + item.size, other_offset + other.size))
      return fmt::format("overlaps '{}' of line {}", printable(sheet.id(above)), sheet.lines[above]);
  }
  return "is not valid";
}

Solution plan_afresh(const Sheet& sheet, const PlanEffort& effort) {
  Solution solution = {.offsets = std::vector<uint64_t>(sheet.items.size())};
  solution.plan = unwrap(pave::plan({sheet.items}, solution.offsets, effort));
  const Result<uint64_t> height = validate({sheet.items}, solution.offsets);
  if (height && *height == solution.plan.height) return solution;
  throw std::logic_error("the plan failed its check, which is a bug in Pave: " +
                         (height ? "its height is wrong" : height.error().message()));
}

Solution keep_offsets(const Sheet& sheet) {
  const Result<uint64_t> height = validate({sheet.items}, sheet.offsets);
  if (!height) {
    if (height.error().code() != ErrorCode::invalid_argument) throw Failure(height.error());
    const size_t row = first_invalid_row(sheet);
    throw BadInput(sheet.lines[row],
                   "'{}' at its fixed offset {} {}; empty the column 'offset' to plan afresh",
                   printable(sheet.id(row)), sheet.offsets[row], describe_fault(sheet, row));
  }
  const uint64_t bound = plan_afresh(sheet, {.steps = 0}).plan.lower_bound;
  return {{.height = *height, .lower_bound = bound, .is_optimal = *height == bound}, sheet.offsets};
}

}  // namespace

Solution solve(const Sheet& sheet, const PlanEffort& effort) {
  return sheet.offsets.empty() ? plan_afresh(sheet, effort) : keep_offsets(sheet);
}

}  // namespace pave::tool
