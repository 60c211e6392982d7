#pragma once

#include <fmt/core.h>

#include <functional>

#include "gpu/harness.h"

namespace pave::tool {

/// Parses the command line, calls `run`, and returns the exit code: 0 for a success, 77 if the device lacks
/// what the example needs, and any other for a failure.
int example_main(int argc, char** argv, const std::function<void(const DeviceOptions&)>& run);

/// The `main` of an example, which is called with the harness of the API that `--api` names.
template <class Example>
int run_example(int argc, char** argv, Example example) {
  return example_main(argc, argv, [&](const DeviceOptions& options) {
    with_harness(options, [&](const auto& harness) {
      fmt::print("On {}\n", harness.adapter().name());
      example(harness);
    });
  });
}

/// Fails the example unless `holds`.
void expect(bool holds, const char* claim);
/// Ends the example with 77 unless `support` is a success.
void require(const Result<>& support);

}  // namespace pave::tool
