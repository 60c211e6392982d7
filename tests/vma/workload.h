#pragma once

#include <vector>

#include "vma/judge.h"

namespace pave::test {

/// The built-in profiles, and variants of them with the traits that those lack.
[[nodiscard]] std::vector<fake::Profile> made_up_profiles();

enum class Room {
  plenty,  ///< Nothing runs out, so every result and memory type is fit for the judge.
  tight,   ///< Heaps and pools are limited, and often full.
};

struct Run {
  uint32_t seed = 0;
  int steps = 0;
  Room room = Room::plenty;
};

/// A seeded client of most of VMA's interface, which checks the documented contract after every step.
void run_workload(const fake::Profile& profile, const Run& run, Judge& judge);

/// Runs it `repeats` times on each, with the seeds from the run's on, and no judge.
void run_workloads(const std::vector<fake::Profile>& profiles, uint32_t repeats, Run run);

}  // namespace pave::test
