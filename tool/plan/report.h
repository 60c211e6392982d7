#pragma once

#include <iosfwd>

#include "plan/sheet.h"
#include "plan/solution.h"

namespace pave::tool {

/// The height, the bound and the saving, for people.
void write_summary(std::ostream& out, const Sheet& sheet, const Solution& solution);

/// The same figures, and each buffer with its offset.
void write_json(std::ostream& out, const Sheet& sheet, const Solution& solution);

/// The sheet's rows with their offsets, with commas and plain digits however it was spelled.
void write_csv(std::ostream& out, const Sheet& sheet, const Solution& solution);

}  // namespace pave::tool
