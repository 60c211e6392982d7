#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "suites.h"

namespace {

struct Suite {
  const char* name;
  void (*run)(const pave::bench::Options&, pave::bench::Report&);
};

constexpr Suite suites[] = {
    {"ranges", pave::bench::run_ranges},       {"scene", pave::bench::run_scene},
    {"memory", pave::bench::run_memory},       {"ring", pave::bench::run_ring},
    {"transfers", pave::bench::run_transfers}, {"planner", pave::bench::run_planner},
    {"streaming", pave::bench::run_streaming}, {"binning", pave::bench::run_binning},
    {"array", pave::bench::run_array},         {"defragment", pave::bench::run_defragment},
};

}  // namespace

// A missed target is reported, and is no failure: timings are never a test.
int main(int argc, char** argv) try {
  std::vector<std::string> names;
  for (const Suite& suite : suites) names.emplace_back(suite.name);

  pave::bench::Options options;
  std::vector<std::string> chosen;
  bool json = false;
  CLI::App app("Measures Pave beside its peers, and prints one table of targets.");
  app.add_option("suites", chosen, "Suites to run; all by default")->check(CLI::IsMember(names));
  app.add_option("--seed", options.seed, "Seed of the workloads")->capture_default_str();
  app.add_flag("--json", json, "Print JSON instead of the table");
  CLI11_PARSE(app, argc, argv);

  pave::bench::Report report;
#ifndef NDEBUG
  report.note("This is not a release build, so its timings mean little.");
#endif
  for (const Suite& suite : suites) {
    if (chosen.empty() || std::ranges::count(chosen, suite.name) != 0) suite.run(options, report);
  }
  fmt::print("{}", json ? report.json() : report.table());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "pave-bench: %s\n", error.what());
  return 1;
}
