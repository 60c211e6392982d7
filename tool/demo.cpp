#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <ostream>

#include "commands.h"
#include "demo_view.h"
#include "gpu/harness.h"
#include "io/files.h"
#include "report/page.h"
#include "scene/shader_renderer.h"
#include "text.h"

namespace pave::tool {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const SceneResult& result, const std::string& device, const SceneOptions& scene) {
  return {{"backing", to_string(result.backing)},
          {"device", device},
          {"instances", scene.instances},
          {"seed", scene.seed},
          {"verified", result.verified()},
          {"instances_checked", result.instances_checked},
          {"instances_wrong", result.instances_wrong},
          {"live_bytes_peak", result.live_bytes_peak()},
          {"held_bytes_peak", result.held_bytes_peak},
          {"live_bytes_end", result.frames.back().live_bytes},
          {"held_bytes_end", result.frames.back().held_bytes},
          {"address_changes", result.address_changes},
          {"bytes_copied", result.bytes_copied},
          {"bind_ranges", result.bind_ranges},
          {"load_us", result.frames.front().us()},
          {"worst_frame_us", result.worst_frame().us()},
          {"worst_frame_wait_us", result.worst_frame().wait_us}};
}

/// Whether the device just cannot run this backing, as opposed to something having gone wrong.
bool is_refusal(const Failure& failure) {
  return failure.code() == ErrorCode::unsupported || failure.code() == ErrorCode::limit_exceeded ||
         failure.code() == ErrorCode::out_of_device_memory;
}

void check_paths(const DemoOptions& options) {
  if (options.dump == "" || options.report == "")
    throw std::runtime_error("the name of an output file is empty");
  if (options.dump && options.report && is_same_file(*options.dump, *options.report))
    throw std::runtime_error("--dump and --report name the same file");
}

void write_dump_and_report(const DemoOptions& options, Backing backing, const std::string& json) {
  const auto write_report = [&](std::ostream& out) {
    const TitledDump dump = {fmt::format("The demo's {} backing, at the peak", to_string(backing)),
                             read_dump(json)};
    write_page(out, {&dump, 1});
  };
  std::vector<Output> outputs;
  if (options.dump) outputs.push_back({*options.dump, [&](std::ostream& out) { out << json; }});
  if (options.report) outputs.push_back({*options.report, write_report});
  write_files(outputs);
}

template <class Harness>
std::vector<SceneResult> play(const Harness& harness, const DemoOptions& options, std::string& first_dump) {
  const Script script(options.scene);
  std::vector<SceneResult> results;
  for (const Backing backing : all_backings) {
    if (options.backing && backing != options.backing) continue;
    try {
      const bool dumps = results.empty() && (options.dump || options.report);
      const ProgressBar bar(to_string(backing));
      results.push_back(play_scene(
          harness, script, scene_arena<Harness>(options.scene, backing), [&](double done) { bar.show(done); },
          dumps ? &first_dump : nullptr));
    } catch (const Failure& failure) {
      if (options.backing || !is_refusal(failure)) throw;
      fmt::print(stderr, "Skipped {}: {}.\n", to_string(backing), failure.what());
    }
  }
  if (results.empty())
    throw std::runtime_error("no backing can run the scene on " + harness.adapter().name());
  return results;
}

template <class Harness>
void demo_on(const Harness& harness, const CommonOptions& common, const DemoOptions& options) {
  const auto& adapter = harness.adapter();
  if (!common.json) {
    fmt::print("Device {}: {}\nUp to {} instances stream through an arena of {}.\n\n", adapter.index,
               adapter.name(), options.scene.instances, bytes_text(options.scene.capacity));
    std::fflush(stdout);
  }
  std::string dump;
  const std::vector<SceneResult> results = play(harness, options, dump);
  write_dump_and_report(options, results.front().backing, dump);

  if (common.json) {
    Json all = Json::array();
    for (const SceneResult& result : results) all.push_back(to_json(result, adapter.name(), options.scene));
    fmt::print("{}\n", (options.backing ? all[0] : all).dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    print_table(results);
    fmt::print("\n");
    print_chart(results);
    if (adapter.is_cpu())
      fmt::print("\nThis device is the CPU, so its frame times say little about a GPU's.\n");
  }

  for (const SceneResult& result : results) {
    if (result.verified()) continue;
    throw std::runtime_error(fmt::format("{} of {} instances held a wrong byte with the {} backing",
                                         result.instances_wrong, result.instances_checked,
                                         to_string(result.backing)));
  }
}

}  // namespace

int demo(const CommonOptions& common, const DemoOptions& options) {
  check_paths(options);
  with_harness(common.device, [&](const auto& harness) { demo_on(harness, common, options); });
  return 0;
}

}  // namespace pave::tool
