#include "gpu/vulkan/harness.h"

#include <fmt/core.h>

namespace pave::tool::vulkan {

void Harness::run(const DeviceOptions& options, const std::function<void(const Harness&)>& body) {
  const Instance instance({.validate = options.validate});
  body(Harness(instance, instance.choose(options.index)));
  if (instance.message_count() > 0)
    throw std::runtime_error(
        fmt::format("the validation layer gave {} message(s)", instance.message_count()));
}

}  // namespace pave::tool::vulkan
