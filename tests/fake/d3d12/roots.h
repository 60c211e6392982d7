// The two COM objects that come with a Device.

#pragma once

#include "fake/d3d12/gpu.h"

namespace pave::fake::d3d12 {

Identity& create_device(Gpu& gpu);
Identity& create_adapter(Gpu& gpu);

}  // namespace pave::fake::d3d12
