#pragma once

#include <iosfwd>

#include "plan/sheet.h"
#include "plan/solution.h"

namespace pave::tool {

/// Past this many buffers the smallest are drawn as one nameless shape, so that a viewer can still open the
/// file.
inline constexpr size_t max_named_buffers = 20'000;

/// Draws a plan with time across and address upwards.
void write_svg(std::ostream& out, const Sheet& sheet, const Solution& solution);

}  // namespace pave::tool
