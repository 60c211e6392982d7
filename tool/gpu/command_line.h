#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <string>

#include "gpu/options.h"

namespace pave::tool {

/// Takes plain decimal digits only: CLI11 alone would wrap -1 round, and read 010 as octal.
inline CLI::Validator whole_number(uint64_t lowest, uint64_t highest) {
  const std::string range = std::to_string(lowest) + " to " + std::to_string(highest);
  const auto validate = [=](std::string& text) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < lowest || value > highest) {
      return "'" + text + "' is not a whole number from " + range;
    }
    text = std::to_string(value);
    return std::string();
  };
  return {validate, ""};
}

/// The options that the program and the examples share.
inline void add_device_options(CLI::App& app, DeviceOptions& options) {
  const auto set_api = [&options](const std::string& name) {
    options.api = name == "d3d12" ? GraphicsApi::d3d12 : GraphicsApi::vulkan;
  };
  app.add_option_function<std::string>("--api", set_api, "The graphics API")
      ->check(CLI::IsMember({"vulkan", "d3d12"}))
      ->run_callback_for_default()
      ->default_val(PAVE_HAS_VULKAN ? "vulkan" : "d3d12");
  app.add_option("--device", options.index, "A device's number, as pave info lists them; by default the best")
      ->transform(whole_number(0, UINT32_MAX));
  app.add_option("--memory-mib", options.memory_mib,
                 "The size of the device's memory, and of the host's, on Direct3D 12 without DXGI")
      ->transform(whole_number(1, 1 << 24))
      ->capture_default_str();
  app.add_flag("--validate", options.validate,
               "Run under Vulkan's validation layer or Direct3D's debug layer, and fail on any fault");
}

}  // namespace pave::tool
