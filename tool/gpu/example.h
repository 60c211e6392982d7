#pragma once

#include "gpu/device.h"

namespace pave::tool {

/// Runs an example on the best device, with the options `--api vulkan` and `--validate`. Returns the exit
/// code: 0 for a success, 77 if the device lacks what the example needs, and any other for a failure.
int run_example(int argc, char** argv, void (*example)(const Device&));

/// Fails the example unless `holds`.
void expect(bool holds, const char* claim);
/// Ends the example with 77 unless `support` is a success.
void require(const Result<>& support);

}  // namespace pave::tool
