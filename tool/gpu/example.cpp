#include "gpu/example.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <string>

namespace pave::tool {
namespace {

struct Unsupported : Failure {
  using Failure::Failure;
};

}  // namespace

int run_example(int argc, char** argv, void (*example)(const Device&)) {
  try {
    CLI::App app("An example of Pave, which checks its own results.");
    std::string api = "vulkan";
    bool validate = false;
    app.add_option("--api", api, "The graphics API")
        ->capture_default_str()
        ->check([](const std::string& name) {
          return name == "vulkan" ? "" : fmt::format("the examples run on vulkan, not on '{}'", name);
        });
    app.add_flag("--validate", validate, "Run under the validation layer, and fail on any message");
    CLI11_PARSE(app, argc, argv);

    const Instance instance({.validate = validate});
    fmt::print("On {}\n", instance.choose().name());
    example(Device(instance, instance.choose()));
    expect(instance.message_count() == 0, "the validation layer has nothing to say");
    return 0;
  } catch (const Unsupported& error) {
    std::fprintf(stderr, "This example cannot run here: %s\n", error.what());
    return 77;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "The example failed: %s\n", error.what());
    return 1;
  }
}

void expect(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(fmt::format("it is not true that {}", claim));
}

void require(const Result<>& support) {
  if (!support) throw Unsupported(support.error());
}

}  // namespace pave::tool
