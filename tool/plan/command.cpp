#include <chrono>
#include <iostream>
#include <stdexcept>

#include "commands.h"
#include "io/files.h"
#include "plan/bad_input.h"
#include "plan/picture.h"
#include "plan/report.h"

namespace pave::tool {
namespace {

/// The library's default has to fit in a frame. At a prompt, a fraction of a second is no wait.
constexpr uint64_t default_steps = 200'000'000;

PlanEffort effort_of(const PlanOptions& options) {
  if (!options.time_limit_ms) return {.steps = default_steps};
  return PlanEffort::within(std::chrono::milliseconds(*options.time_limit_ms));
}

void check_paths(const PlanOptions& options) {
  if (options.output == "" || options.svg == "")
    throw std::runtime_error("the name of an output file is empty");
  if (!options.svg) return;
  if (is_same_file(*options.svg, options.file))
    throw std::runtime_error("--svg would overwrite the input file");
  if (options.output && is_same_file(*options.svg, *options.output))
    throw std::runtime_error("--svg and --output name the same file");
}

void plan_and_write(const CommonOptions& common, const PlanOptions& options) {
  const Sheet sheet = read_sheet(read_file(options.file, Sheet::max_bytes));
  const Solution solution = solve(sheet, effort_of(options));

  std::vector<Output> outputs;
  if (options.output)
    outputs.push_back({*options.output, [&](std::ostream& out) { write_csv(out, sheet, solution); }});
  if (options.svg)
    outputs.push_back({*options.svg, [&](std::ostream& out) { write_svg(out, sheet, solution); }});
  write_files(outputs);

  (common.json ? write_json : write_summary)(std::cout, sheet, solution);
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

}  // namespace

int plan(const CommonOptions& common, const PlanOptions& options) {
  check_paths(options);
  try {
    plan_and_write(common, options);
  } catch (const BadInput& error) {
    throw std::runtime_error(options.file + ", " + error.what());
  }
  return 0;
}

}  // namespace pave::tool
