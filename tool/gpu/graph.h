#pragma once

// A frame as a table of resources and passes, in terms that both APIs have. It stands in for an engine's
// render graph: it knows who uses what, and leaves the memory to Pave.

#include <algorithm>
#include <optional>
#include <vector>

#include "gpu/shader.h"

namespace pave::tool::graph {

struct Size {
  uint32_t width = 0;
  uint32_t height = 0;
};

/// `words` is a buffer, with 32 bits for each texel that an image would have.
enum class Format { rgba8, rgba16f, r32f, d32f, words };

struct Resource {
  const char* name = nullptr;
  Format format = Format::rgba8;
  /// Its sides are those of the window over this, unless it has a size of its own.
  uint32_t divisor = 1;
  std::optional<Size> fixed_size = {};
  bool persistent = false;

  [[nodiscard]] Size size(Size window) const {
    return fixed_size.value_or(Size{window.width / divisor, window.height / divisor});
  }
};

/// What a pass runs.
struct Work {
  const Shader* compute = nullptr;
  const Shader* vertex = nullptr;
  const Shader* pixel = nullptr;
  uint32_t quads = 0;

  [[nodiscard]] bool is_copy() const { return !compute && !vertex; }
};

/// A compute shader's groups are 8 threads square.
constexpr uint32_t groups_for(uint32_t texels) { return (texels + 7) / 8; }

/// A copy, which the caller records after the pass's barriers.
inline constexpr Work copy;
/// One thread for each texel of the output.
constexpr Work dispatch(const Shader& compute) { return {.compute = &compute}; }
/// Instances of a strip of four vertices. Only a draw with a depth buffer clears its targets first.
constexpr Work draw(const Shader& vertex, const Shader* pixel, uint32_t quads = 1) {
  return {.vertex = &vertex, .pixel = pixel, .quads = quads};
}

/// Its reads, and then a dispatch's writes, are the bindings from 0 in GLSL. In HLSL they start at t0 and u0,
/// and s0 is the sampler, which takes the nearest texel. Its writes are of one size, with any depth last.
struct Pass {
  Work work;
  std::vector<uint32_t> reads;
  std::vector<uint32_t> writes;
};

/// The push constants, or b0, of every shader.
struct Constants {
  Size size;  ///< Of the pass's writes.
  float time = 0;
  /// Whether the persistent resources hold what the frame before left in them.
  uint32_t has_history = 0;
};

enum class Role { colour_target, depth_target, compute_write, compute_read, pixel_read, copy_source };

struct Use {
  uint32_t pass = 0;
  Role role = Role::colour_target;
};

/// An ordinary barrier, between two uses of one resource.
struct Transition {
  uint32_t resource = 0;
  Role from = Role::colour_target;
  Role to = Role::colour_target;
  /// Whether `from` is in the frame before, which only a persistent resource carries over.
  bool wraps = false;
};

/// Direct3D 12 has two kinds.
enum class Barriers { pipeline, legacy, enhanced };

constexpr const char* name_of(Barriers barriers) {
  return barriers == Barriers::pipeline ? "pipeline" : barriers == Barriers::legacy ? "legacy" : "enhanced";
}

/// Each resource is written by one pass.
struct Graph {
  std::vector<Resource> resources;
  std::vector<Pass> passes;

  [[nodiscard]] bool is_buffer(uint32_t resource) const {
    return resources[resource].format == Format::words;
  }
  [[nodiscard]] bool is_depth(uint32_t resource) const { return resources[resource].format == Format::d32f; }
  [[nodiscard]] bool has_depth(const Pass& pass) const { return is_depth(pass.writes.back()); }
  [[nodiscard]] Size size(const Pass& pass, Size window) const {
    return resources[pass.writes.front()].size(window);
  }

  [[nodiscard]] std::optional<Role> role(const Pass& pass, uint32_t resource) const {
    const Work& work = pass.work;
    if (std::ranges::count(pass.reads, resource) > 0)
      return work.compute ? Role::compute_read : work.vertex ? Role::pixel_read : Role::copy_source;
    if (std::ranges::count(pass.writes, resource) == 0) return std::nullopt;
    return work.compute ? Role::compute_write : is_depth(resource) ? Role::depth_target : Role::colour_target;
  }

  /// In the order of the passes.
  [[nodiscard]] std::vector<Use> uses(uint32_t resource) const {
    std::vector<Use> found;
    for (uint32_t pass = 0; pass < passes.size(); ++pass) {
      if (const std::optional<Role> its = role(passes[pass], resource)) found.push_back({pass, *its});
    }
    return found;
  }

  /// What must come before a pass. The first use of a transient resource is left out, as Pave activates it.
  [[nodiscard]] std::vector<Transition> transitions(uint32_t pass) const {
    std::vector<Transition> found;
    for (uint32_t resource = 0; resource < resources.size(); ++resource) {
      const std::vector<Use> all = uses(resource);
      const auto use = std::ranges::find(all, pass, &Use::pass);
      const bool wraps = use == all.begin();
      if (use == all.end() || (wraps && !resources[resource].persistent)) continue;
      // Each resource has one writer, so two uses in one role are reads.
      const Role from = (wraps ? all.back() : use[-1]).role;
      if (from != use->role) found.push_back({resource, from, use->role, wraps});
    }
    return found;
  }
};

}  // namespace pave::tool::graph
