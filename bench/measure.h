#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "report.h"

namespace pave::bench {

using Clock = std::chrono::steady_clock;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline double nanoseconds(Clock::duration time) {
  return std::chrono::duration<double, std::nano>(time).count();
}
inline double nanoseconds_since(Clock::time_point start) { return nanoseconds(Clock::now() - start); }

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

inline std::string count_name(size_t count) {
  return count >= 1'000'000 ? fmt::format("{}M", count / 1'000'000) : fmt::format("{}k", count / 1'000);
}

/// Makes `figure` the row's peer if there is none yet, or if it is `better`.
template <class Better = std::less<>>
void offer_peer(Row& row, const char* name, double figure, Better better = {}) {
  if (row.peer && !better(figure, *row.peer)) return;
  row.peer = figure;
  row.peer_name = name;
}

}  // namespace pave::bench
