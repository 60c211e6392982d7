#pragma once

// The steps of read_dump. Each throws BadDump.

#include <string_view>

#include "report/dump.h"

namespace pave::tool {

[[nodiscard]] Dump read_pave_dump(std::string_view json);
[[nodiscard]] Dump read_vma_dump(std::string_view json);

/// The sums, the order and the references that docs/dump-format.md promises, and the page relies on.
void check_dump(const Dump& dump);

[[nodiscard]] uint64_t checked_sum(uint64_t a, uint64_t b);

}  // namespace pave::tool
