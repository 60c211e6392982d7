#pragma once

#include <pave/planner.h>

#include <cstdint>
#include <vector>

#include "plan/sheet.h"

namespace pave::tool {

struct Solution {
  Plan plan;
  std::vector<uint64_t> offsets;
};

/// Plans a sheet, or takes the offsets that it fixes. Either way the result has passed `validate`. Throws
/// BadInput if the sheet's own offsets do not.
[[nodiscard]] Solution solve(const Sheet& sheet, const PlanEffort& effort);

}  // namespace pave::tool
