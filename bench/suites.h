#pragma once

#include <cstdint>

#include "report.h"

namespace pave::bench {

struct Options {
  uint64_t seed = 1;
};

/// `RangeAllocator` against VMA's virtual block.
void run_ranges(const Options& options, Report& report);

}  // namespace pave::bench
