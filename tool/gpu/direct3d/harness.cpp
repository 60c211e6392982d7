#include "gpu/direct3d/harness.h"

namespace pave::tool::direct3d {

void Harness::run(const DeviceOptions& options, const std::function<void(const Harness&)>& body) {
  const Harness harness(options);
  body(harness);
  if (const std::string faults = harness.faults(); !faults.empty())
    throw std::runtime_error("the debug layer found errors:\n" + faults);
}

}  // namespace pave::tool::direct3d
