#pragma once

#include <functional>

#include "gpu/device.h"

namespace pave::test {

enum class Needs { anything, sparse };

/// Runs `body` on each device that can, under the validation layer, which must stay silent unless messages
/// are expected. With no such device the test is skipped, or fails if PAVE_REQUIRE_DRIVERS is set.
void on_each_device(Needs needs, const std::function<void(const tool::Device&)>& body,
                    uint32_t api_version = VK_API_VERSION_1_3, bool expects_messages = false);

}  // namespace pave::test
