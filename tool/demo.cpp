#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "commands.h"
#include "demo_view.h"
#include "scene/vulkan_renderer.h"
#include "text.h"

namespace pave::tool {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const SceneResult& result, const Adapter& adapter, const SceneOptions& scene) {
  return {{"backing", to_string(result.backing)},
          {"device", adapter.name()},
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

std::vector<SceneResult> play(const Device& device, const DemoOptions& options) {
  const Script script(options.scene);
  std::vector<SceneResult> results;
  for (const Backing backing : all_backings) {
    if (options.backing && backing != options.backing) continue;
    try {
      const ProgressBar bar(to_string(backing));
      results.push_back(play_scene(device, script, scene_arena(options.scene, backing),
                                   [&](double done) { bar.show(done); }));
    } catch (const Failure& failure) {
      if (options.backing || !is_refusal(failure)) throw;
      fmt::print(stderr, "Skipped {}: {}.\n", to_string(backing), failure.what());
    }
  }
  if (results.empty()) throw std::runtime_error("no backing can run the scene on " + device.adapter().name());
  return results;
}

}  // namespace

int demo(const CommonOptions& common, const DemoOptions& options) {
  const Instance instance({.validate = options.validate});
  const Adapter& adapter = instance.choose(common.device);
  if (!common.json) {
    fmt::print("Device {}: {}\nUp to {} instances stream through an arena of {}.\n\n", adapter.index,
               adapter.name(), options.scene.instances, bytes_text(options.scene.capacity));
    std::fflush(stdout);
  }
  const std::vector<SceneResult> results = play(Device(instance, adapter), options);

  if (common.json) {
    Json all = Json::array();
    for (const SceneResult& result : results) all.push_back(to_json(result, adapter, options.scene));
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
  if (instance.message_count() > 0)
    throw std::runtime_error(
        fmt::format("the validation layer gave {} message(s)", instance.message_count()));
  return 0;
}

}  // namespace pave::tool
