// The alias planner against greedy by size. Heights are given as a multiple of the lower bound, and every
// plan is validated.

#include <fmt/format.h>
#include <pave/planner.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "measure.h"
#include "plan/sheet.h"
#include "plan_greedy.h"
#include "plan_problems.h"
#include "suites.h"

namespace pave::bench {
namespace {

using namespace std::chrono_literals;

struct Limit {
  const char* name;
  Clock::duration time;
  /// For height ÷ bound; 0 asks only for no more than greedy's.
  double target;
  /// A short limit is run several times, since one pause of the scheduler can take all of it.
  int runs;
};

constexpr Limit limits[] = {{"1 ms", 1ms, 1.12, 9}, {"100 ms", 100ms, 1.04, 1}, {"2 s", 2s, 1.02, 1}};

constexpr const char* greedy_name = "greedy by size";

double checked_height(const Problem& problem, std::span<const uint64_t> offsets, uint64_t claimed) {
  if (validate(problem.view(), offsets).value() != claimed)
    throw std::runtime_error("a plan's height is wrong");
  return static_cast<double>(claimed);
}

/// The means over `problems`, each with the median of its runs.
Row measure_heights(const std::string& name, std::span<const Problem> problems, const Limit& limit) {
  double own = 0;
  double greedy = 0;
  for (const Problem& problem : problems) {
    std::vector<uint64_t> offsets(problem.items.size());
    std::vector<double> heights;
    double bound = 0;
    for (int run = 0; run < limit.runs; ++run) {
      const Plan result = plan(problem.view(), offsets, PlanEffort::within(limit.time)).value();
      heights.push_back(checked_height(problem, offsets, result.height));
      bound = static_cast<double>(result.lower_bound);
    }
    own += median(heights) / bound;
    greedy += checked_height(problem, offsets, greedy_by_size(problem.view(), offsets)) / bound;
  }
  const auto count = static_cast<double>(problems.size());
  return {.workload = fmt::format("Height / bound, {}, {}", name, limit.name),
          .unit = Unit::fraction,
          .pave = own / count,
          .peer = greedy / count,
          .peer_name = greedy_name,
          .target = limit.target == 0 ? Target::at_most(1) : Target::figure_at_most(limit.target)};
}

/// The mean time for a problem, in the best of many rounds. No problem follows itself, which would let the
/// processor learn its branches.
Row measure_first_plan(const char* name, std::span<const Problem> problems) {
  std::vector<uint64_t> offsets(problems.front().items.size());
  const auto time = [&](auto method) {
    const auto start = Clock::now();
    for (const Problem& problem : problems) method(problem.view());
    return nanoseconds_since(start) / static_cast<double>(problems.size());
  };
  Row row{.workload = fmt::format("First plan, {}", name), .pave = infinity, .target = Target::times_less(1)};
  for (int round = 0; round < 100; ++round) {
    row.pave = std::min(
        row.pave, time([&](const PlanProblem& problem) { plan(problem, offsets, {.steps = 0}).value(); }));
    offer_peer(row, greedy_name, time([&](const PlanProblem& problem) { greedy_by_size(problem, offsets); }));
  }
  return row;
}

std::vector<Problem> generate(Problem (*kind)(size_t, uint64_t), size_t size, uint64_t seed) {
  constexpr uint64_t count = 32;
  std::vector<Problem> problems;
  problems.reserve(count);
  for (uint64_t i = 0; i < count; ++i) problems.push_back(kind(size, seed * count + i));
  return problems;
}

std::vector<Problem> read_problems(const std::filesystem::path& folder) {
  std::vector<Problem> problems;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() != ".csv") continue;
    std::ifstream file(entry.path(), std::ios::binary);
    problems.push_back({tool::read_sheet(std::string(std::istreambuf_iterator<char>(file), {})).items});
  }
  return problems;
}

}  // namespace

void run_planner(const Options& options, Report& report) {
  const std::vector<Problem> published = read_problems(PAVE_LIFETIMES);
  const std::vector<Problem> graphs = generate(render_graph, 200, options.seed);
  const std::vector<Problem> async_graphs = generate(async_graph, 200, options.seed);
  const std::vector<Problem> jigsaws = generate(jigsaw, 60, options.seed);
  const std::vector<Problem> long_jigsaws = generate(jigsaw, 120, options.seed);
  const std::vector<Problem> gappy_jigsaws = generate(gappy_jigsaw, 60, options.seed);

  std::fputs("planner: heights\n", stderr);
  if (published.empty()) {
    report.note(
        "The planner's rows for minimalloc's problems are skipped: there is no CSV file in " PAVE_LIFETIMES
        ".");
  } else {
    for (const Limit& limit : limits) report.add(measure_heights("minimalloc's problems", published, limit));
  }
  for (const Limit& limit : limits) report.add(measure_heights("render graphs", graphs, limit));
  for (const Limit& limit : limits) report.add(measure_heights("jigsaws", jigsaws, limit));
  for (const Limit& limit : limits) report.add(measure_heights("long jigsaws", long_jigsaws, limit));
  for (const Limit& limit : limits) report.add(measure_heights("jigsaws with gaps", gappy_jigsaws, limit));
  // Pairs put the bound out of reach, so these need only match greedy.
  for (Limit limit : std::span(limits).first(2)) {
    limit.target = 0;
    report.add(measure_heights("async graphs", async_graphs, limit));
  }

  std::fputs("planner: 60,000 buffers\n", stderr);
  const Limit second{"1 s", 1s, 0, 1};
  report.add(measure_heights("60k short buffers", {{buffer_trace(60'000, 500, options.seed)}}, second));
  report.add(measure_heights("60k long buffers", {{buffer_trace(60'000, 8'000, options.seed)}}, second));
  report.add(measure_heights("60k in a render graph", {{render_graph(60'000, options.seed)}}, second));

  report.add(measure_first_plan("render graph of 200", graphs));
  report.add(measure_first_plan("async graph of 200", async_graphs));
}

}  // namespace pave::bench
