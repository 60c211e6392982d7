#include <cstdio>
#include <exception>

#include "commands.h"
#include "gpu/command_line.h"

namespace pave::tool {
namespace {

void add_file(CLI::App& command, const char* name, std::optional<std::string>& path, const char* help) {
  command.add_option_function<std::string>(
             name, [&path](const std::string& text) { path = text; }, help)
      ->type_name("FILE");
}

CLI::App* add_plan_command(CLI::App& app, CommonOptions& common, PlanOptions& options) {
  CLI::App* command = app.add_subcommand("plan", "Pack buffers with known lifetimes into the least memory");
  command
      ->add_option("FILE", options.file,
                   "CSV with the columns id, lower, upper, size and optionally alignment")
      ->required();
  command
      ->add_option("--time-limit-ms", options.time_limit_ms,
                   "Search for up to this long; by default, for a fixed number of steps")
      ->transform(whole_number(0, UINT32_MAX));
  add_file(*command, "--output", options.output, "Write the rows with their offsets, as CSV");
  add_file(*command, "--svg", options.svg, "Draw the plan");
  command->add_flag("--json", common.json, "Print JSON");
  return command;
}

CLI::App* add_report_command(CLI::App& app, ReportOptions& options) {
  CLI::App* command = app.add_subcommand("report", "Make a web page of where the memory went");
  command->add_option("DUMP", options.dumps, "A dump by Pave or by VMA, and a later one to show what grew")
      ->type_name("FILE")
      ->expected(1, 2)
      ->required();
  command->add_option("--output", options.output, "The page, which needs no other file and no network")
      ->type_name("FILE")
      ->required();
  return command;
}

int run(int argc, char** argv) {
  CLI::App app("Pave: GPU memory for Vulkan and Direct3D 12. Reserve gigabytes, and pay for what is live.",
               "pave");
  app.set_version_flag("--version", PAVE_VERSION);
  app.require_subcommand(0, 1);
  CLI::App* demo_command =
      app.add_subcommand("demo", "Stream a scene through an arena, and compare the backings");
  CLI::App* info_command = app.add_subcommand("info", "Show a device's memory, limits and sparse support");

  DemoOptions options;
  std::string backing;
  std::vector<std::string> names;
  for (const Backing each : all_backings) names.emplace_back(to_string(each));
  demo_command->add_option("--backing", backing, "Run only this backing")->check(CLI::IsMember(names));
  demo_command->add_option("--instances", options.scene.instances, "Instances at the peak, up to 2000000")
      ->transform(whole_number(1, SceneOptions::max_instances))
      ->capture_default_str();
  demo_command->add_option("--seed", options.scene.seed, "Seed of the instances' sizes")
      ->transform(whole_number(0, UINT64_MAX))
      ->capture_default_str();
  add_file(*demo_command, "--dump", options.dump, "Write the first backing's memory at the peak, as JSON");
  add_file(*demo_command, "--report", options.report, "Write the page that pave report makes of that");

  CommonOptions common;
  for (CLI::App* command : {demo_command, info_command}) {
    add_device_options(*command, common.device);
    command->add_flag("--json", common.json, "Print JSON");
  }

  PlanOptions plan_options;
  const CLI::App* plan_command = add_plan_command(app, common, plan_options);
  ReportOptions report_options;
  const CLI::App* report_command = add_report_command(app, report_options);

  CLI11_PARSE(app, argc, argv);
  for (const Backing each : all_backings) {
    if (backing == to_string(each)) options.backing = each;
  }
  if (*demo_command) return demo(common, options);
  if (*info_command) return info(common);
  if (*plan_command) return plan(common, plan_options);
  if (*report_command) return report(report_options);
  return app.exit(CLI::CallForHelp());
}

}  // namespace
}  // namespace pave::tool

int main(int argc, char** argv) {
  try {
    return pave::tool::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pave: %s\n", error.what());
    return 1;
  }
}
