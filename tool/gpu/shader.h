#pragma once

#include <cstdint>
#include <span>

namespace pave::tool {

/// One shader, as compiled for each API. `pave_add_shaders` makes these.
struct Shader {
  std::span<const uint32_t> spirv;
  std::span<const uint32_t> dxbc;
};

}  // namespace pave::tool
