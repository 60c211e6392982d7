#include "gpu/example.h"

#include <fmt/core.h>

#include <cstdio>
#include <string_view>

namespace pave::tool {
namespace {

struct Unsupported : Failure {
  using Failure::Failure;
};

}  // namespace

int run_example(int argc, char** argv, void (*example)(const Device&)) {
  try {
    const bool validate = argc == 2 && std::string_view(argv[1]) == "--validate";
    if (argc > 1 && !validate) throw std::runtime_error("the only option is --validate");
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
