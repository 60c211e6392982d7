#pragma once

#include <pave/options.h>

#include <optional>

#include "gpu/options.h"
#include "scene/script.h"

namespace pave::tool {

struct CommonOptions {
  DeviceOptions device;
  bool json = false;
};

struct DemoOptions {
  SceneOptions scene;
  std::optional<Backing> backing;
};

inline constexpr Backing all_backings[] = {Backing::sparse, Backing::fixed, Backing::relocating,
                                           Backing::blocks};

// Each returns the program's exit code, or throws.
int info(const CommonOptions& common);
int demo(const CommonOptions& common, const DemoOptions& options);

}  // namespace pave::tool
