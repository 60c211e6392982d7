// Workloads in which it is fair to demand VMA's outcomes: they follow from the documentation, or from
// arithmetic, and not from where each implementation happens to place things.

#pragma once

#include <string_view>
#include <vector>

#include "vma/judge.h"

namespace pave::test {

struct Scenario {
  std::string_view name;
  void (*run)(Judge& judge);

  friend void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }
};

[[nodiscard]] std::vector<Scenario> scenarios();

/// Calls that VMA answers with an error code, some of them after an assertion.
void refusals(Judge& judge);

}  // namespace pave::test
