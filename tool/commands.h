#pragma once

#include <pave/options.h>

#include <optional>
#include <string>
#include <vector>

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
  /// Both show the first backing that runs, at the peak.
  std::optional<std::string> dump;
  std::optional<std::string> report;
};

struct PlanOptions {
  std::string file;
  std::optional<uint32_t> time_limit_ms;
  std::optional<std::string> output;
  std::optional<std::string> svg;
};

struct ReportOptions {
  /// One, or an earlier and a later one.
  std::vector<std::string> dumps;
  std::string output;
};

inline constexpr Backing all_backings[] = {Backing::sparse, Backing::fixed, Backing::relocating,
                                           Backing::blocks};

// Each returns the program's exit code, or throws.
int info(const CommonOptions& common);
int demo(const CommonOptions& common, const DemoOptions& options);
int plan(const CommonOptions& common, const PlanOptions& options);
int report(const ReportOptions& options);

}  // namespace pave::tool
