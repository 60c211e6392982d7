#pragma once

#include "gpu/device.h"

namespace pave::tool {

/// Runs an example on the best device, under the validation layer if the one argument is `--validate`.
/// Returns the exit code: 0, 1 for a failure, or 77 if the device lacks what the example needs.
int run_example(int argc, char** argv, void (*example)(const Device&));

/// Fails the example unless `holds`.
void expect(bool holds, const char* claim);
/// Ends the example with 77 unless `support` is a success.
void require(const Result<>& support);

}  // namespace pave::tool
