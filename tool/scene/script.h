#pragma once

#include <pave/units.h>

#include <cstdint>
#include <vector>

namespace pave::tool {

/// The streaming scene. A base of instances is always resident, and its oldest hundredth is replaced every
/// frame. A dense district streams in over 100 frames, stays for 20, and streams out in arrival order over
/// 100, except for four evenly spread stragglers. 150 calm frames follow.
struct SceneOptions {
  static constexpr uint32_t max_instances = 2'000'000;

  /// At the peak, base and district together.
  uint32_t instances = 1'000'000;
  /// Where the peak is no more than this, half of it is base.
  uint32_t base = 20'000;
  uint64_t capacity = 2_GiB;
  uint64_t seed = 1;
};

/// All that happens in the scene, drawn before anything is timed. Instances are numbered as they arrive.
struct Script {
  static constexpr uint32_t alignment = 16;

  struct Frame {
    std::vector<uint32_t> leaving;
    uint32_t first_arriving = 0;
    uint32_t end_arriving = 0;
    /// The GPU checks every live instance in this frame.
    bool checks = false;
  };

  explicit Script(const SceneOptions& options);

  std::vector<uint32_t> sizes;
  /// The first loads the base.
  std::vector<Frame> frames;
  /// The last frame in which the whole district is live.
  uint32_t peak_frame = 0;
};

}  // namespace pave::tool
