#include "gpu/example.h"

#include <cstdio>

#include "gpu/command_line.h"

namespace pave::tool {
namespace {

struct Unsupported : Failure {
  using Failure::Failure;
};

}  // namespace

int example_main(int argc, char** argv, const std::function<void(const DeviceOptions&)>& run) {
  try {
    CLI::App app("An example of Pave, which checks its own results.");
    DeviceOptions options;
    add_device_options(app, options);
    CLI11_PARSE(app, argc, argv);
    run(options);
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
