#include "gpu/vulkan/harness.h"

namespace pave::tool::vulkan {

void Harness::run(const DeviceOptions& options, const std::function<void(const Harness&)>& body) {
  const Instance instance({.validate = options.validate});
  body(Harness(instance, instance.choose(options.index)));
  instance.check_messages();
}

}  // namespace pave::tool::vulkan
