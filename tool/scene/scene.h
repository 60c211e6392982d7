#pragma once

#include <pave/allocator.h>
#include <pave/arena.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "gpu/failure.h"
#include "scene/script.h"

namespace pave::tool {

/// The GPU side of the scene.
template <class Api>
class Renderer {
 public:
  struct Item {
    BasicSlice<Api> slice;
    uint32_t id;
  };

  virtual ~Renderer() = default;

  /// Waits until fewer than two frames are in flight.
  virtual typename Api::CommandList begin_frame() = 0;
  /// What the frame will signal.
  [[nodiscard]] virtual BasicPoint<Api> point() const = 0;
  /// Each records work that fills the instances with a pattern of their id, or compares them with it.
  virtual void write(std::span<const Item> instances) = 0;
  virtual void check(std::span<const Item> instances) = 0;
  virtual void submit(const BasicPoint<Api>& ready) = 0;
  virtual void wait(const BasicPoint<Api>& point) = 0;
  /// Waits for the frame that was last submitted, and returns how many instances its check found right.
  virtual uint64_t count_right() = 0;
};

struct SceneResult {
  struct Frame {
    uint64_t live_bytes = 0;
    /// All the allocator's device memory, spare and lingering chunks included.
    uint64_t held_bytes = 0;
    /// Memory management: the host's time in Pave, and then its wait until the binds have completed.
    double host_us = 0;
    double wait_us = 0;

    [[nodiscard]] double us() const { return host_us + wait_us; }
  };

  Backing backing = {};
  /// The first is the loading of the base, which is not counted among the frames below.
  std::vector<Frame> frames;
  uint64_t held_bytes_peak = 0;
  uint64_t instances_checked = 0;
  uint64_t instances_wrong = 0;
  /// How often a live instance was found at a new GPU address.
  uint64_t address_changes = 0;
  uint64_t bytes_copied = 0;
  uint64_t bind_ranges = 0;

  [[nodiscard]] bool verified() const { return instances_checked > 0 && instances_wrong == 0; }
  [[nodiscard]] uint64_t live_bytes_peak() const {
    return std::ranges::max(frames, {}, &Frame::live_bytes).live_bytes;
  }
  [[nodiscard]] Frame worst_frame() const {
    return std::ranges::max(std::span(frames).subspan(1), {}, &Frame::us);
  }
};

/// Gets the fraction of the frames that are done.
using Progress = std::function<void(double)>;

/// Plays a script in an arena that is its allocator's only user.
template <class Api>
class Scene {
 public:
  Scene(const Script& script, BasicAllocator<Api>& allocator, BasicArena<Api>& arena, Renderer<Api>& renderer)
      : script_(script),
        allocator_(allocator),
        arena_(arena),
        renderer_(renderer),
        slices_(script.sizes.size()) {}

  SceneResult play(const Progress& progress = {}) && {
    for (const Script::Frame& frame : script_.frames) {
      play(frame);
      if (progress)
        progress(static_cast<double>(result_.frames.size()) / static_cast<double>(script_.frames.size()));
    }
    result_.backing = arena_.backing();
    result_.bytes_copied = arena_.statistics().copied_bytes;
    result_.held_bytes_peak = allocator_.statistics().peak_held_bytes;
    result_.bind_ranges = allocator_.statistics().bind_ranges;
    return std::move(result_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Items = std::vector<typename Renderer<Api>::Item>;

  void play(const Script::Frame& frame) {
    const auto commands = renderer_.begin_frame();

    const Clock::time_point start = Clock::now();
    const bool moved = stream(frame, commands);
    // Nothing is released between here and the submission, so the frame can end before its work is recorded.
    const BasicPoint<Api> ready = unwrap(allocator_.advance(renderer_.point()));
    const Clock::time_point submitted = Clock::now();
    renderer_.wait(ready);
    const Clock::time_point bound = Clock::now();

    if (moved || frame.checks) follow_addresses(frame);
    renderer_.write(live_among(frame.first_arriving, frame.end_arriving));
    const Items checked = frame.checks ? live_among(0, frame.end_arriving) : Items();
    if (frame.checks) renderer_.check(checked);
    renderer_.submit(ready);
    if (frame.checks) {
      result_.instances_checked += checked.size();
      result_.instances_wrong += checked.size() - renderer_.count_right();
    }

    const AllocatorStatistics memory = allocator_.statistics();
    using Microseconds = std::chrono::duration<double, std::micro>;
    result_.frames.push_back({memory.live_bytes, memory.held_bytes, Microseconds(submitted - start).count(),
                              Microseconds(bound - submitted).count()});
  }

  /// Returns whether the arena moved.
  bool stream(const Script::Frame& frame, typename Api::CommandList commands) {
    for (const uint32_t id : frame.leaving) {
      unwrap(arena_.free(slices_[id]));
      slices_[id].size = 0;
    }
    bool moved = unwrap(arena_.resize(commands));
    for (uint32_t id = frame.first_arriving; id < frame.end_arriving;) {
      Result<BasicSlice<Api>> slice = arena_.allocate(script_.sizes[id], Script::alignment);
      if (!slice && slice.error().code() == ErrorCode::resize_needed) {
        moved |= unwrap(arena_.resize(commands));
      } else {
        slices_[id++] = unwrap(std::move(slice));
      }
    }
    return moved;
  }

  /// The fix-up that a renderer needs when its addresses are not stable. It is not timed.
  void follow_addresses(const Script::Frame& frame) {
    for (BasicSlice<Api>& slice : std::span(slices_).first(frame.end_arriving)) {
      if (slice.size == 0) continue;
      const BasicSlice<Api> now = unwrap(arena_.locate(slice));
      result_.address_changes += now.address != slice.address || now.buffer != slice.buffer;
      slice = now;
    }
  }

  [[nodiscard]] Items live_among(uint32_t first, uint32_t end) const {
    Items live;
    for (uint32_t id = first; id < end; ++id) {
      if (slices_[id].size > 0) live.push_back({slices_[id], id});
    }
    return live;
  }

  const Script& script_;
  BasicAllocator<Api>& allocator_;
  BasicArena<Api>& arena_;
  Renderer<Api>& renderer_;
  std::vector<BasicSlice<Api>> slices_;  // by instance; of size 0 unless it is live
  SceneResult result_;
};

}  // namespace pave::tool
