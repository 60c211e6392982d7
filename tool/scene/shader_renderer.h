#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <string>

#include "gpu/tally.h"
#include "instances.comp.h"
#include "scene/scene.h"

namespace pave::tool {

/// Writes and checks instances with a compute shader.
template <class Harness>
class ShaderRenderer final : public Renderer<typename Harness::Api> {
 public:
  using Api = typename Harness::Api;
  using Item = typename Renderer<Api>::Item;

  explicit ShaderRenderer(const Harness& harness)
      : allocator_(harness.create_allocator()),
        jobs_(unwrap(allocator_.create_arena({.capacity = 256_MiB,
                                              .usage = Harness::readable,
                                              .intent = Intent::upload,
                                              .promises = {.one_buffer = false}}))),
        right_(allocator_),
        kernel_(harness, instances_shader),
        loop_(harness) {}

  typename Api::CommandList begin_frame() override { return commands_ = loop_.begin(); }
  [[nodiscard]] BasicPoint<Api> point() const override { return loop_.point(); }
  void write(std::span<const Item> instances) override { dispatch(instances, false); }
  void check(std::span<const Item> instances) override {
    right_.clear();
    dispatch(instances, true);
  }
  void submit(const BasicPoint<Api>& ready) override {
    // The job lists are not sparse, so this allocator's own `ready` never has anything to wait for.
    unwrap(allocator_.advance(loop_.point()));
    loop_.submit(ready);
  }
  void wait(const BasicPoint<Api>& point) override { loop_.wait(point); }
  uint64_t count_right() override {
    loop_.wait(loop_.point());
    return right_.read();
  }

 private:
  using Slice = BasicSlice<Api>;

  // These mirror instances.comp.
  static constexpr uint32_t group_size = 64;
  struct Job {
    uint32_t offset, size, id;
  };
  struct Arguments {
    uint32_t count, checks;
  };

  /// HLSL has no pointers, so each dispatch serves the instances that start in one window of one buffer.
  static constexpr uint64_t window_size = 256_MiB;
  struct Window {
    Slice start;
    std::vector<Job> jobs;
  };

  void dispatch(std::span<const Item> instances, bool checks) {
    std::map<uint64_t, Window> by_address;
    for (const auto& [slice, id] : instances) {
      const uint64_t offset = slice.offset % window_size;
      Window& window = by_address[slice.address - offset];
      window.start = {
          .buffer = slice.buffer, .offset = slice.offset - offset, .address = slice.address - offset};
      window.jobs.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(slice.size), id});
    }
    for (const auto& [address, window] : by_address) {
      const Slice list = unwrap(jobs_.allocate(window.jobs.size() * sizeof(Job)));
      std::memcpy(list.data, window.jobs.data(), list.size);
      const auto count = static_cast<uint32_t>(window.jobs.size());
      kernel_.dispatch(commands_, (count + group_size - 1) / group_size, Arguments{count, checks},
                       {.reads = {list}, .writes = {window.start, right_.slice()}});
      unwrap(jobs_.free(list));
    }
  }

  // The job lists have an allocator of their own, to stay out of the scene's figures.
  typename Harness::Allocator allocator_;
  BasicArena<Api> jobs_;
  Tally<Harness> right_;
  typename Harness::Kernel kernel_;
  typename Harness::FrameLoop loop_;  // after them, so that it idles the GPU before they go
  typename Api::CommandList commands_ = {};
};

/// The arena of the scene, whose shader touches only live instances. With no backing named, Pave picks one.
template <class Harness>
typename Harness::ArenaDesc scene_arena(const SceneOptions& options, std::optional<Backing> backing = {}) {
  return {.capacity = options.capacity,
          .usage = Harness::writable,
          .promises = {.safe_stray_access = false},
          .backing = backing};
}

/// If there is a `dump`, it gets the allocator's at the peak.
template <class Harness>
SceneResult play_scene(const Harness& harness, const Script& script,
                       const typename Harness::ArenaDesc& arena_desc, const Progress& progress = {},
                       std::string* dump = nullptr) {
  auto allocator_desc = harness.allocator_desc();
  if (dump) allocator_desc.diagnostics.history_frames = static_cast<uint32_t>(script.frames.size());
  auto allocator = unwrap(Harness::Allocator::create(allocator_desc));
  auto arena = unwrap(allocator.create_arena(arena_desc));
  unwrap(arena.set_name("instances"));
  ShaderRenderer<Harness> renderer(harness);
  uint32_t frame = 0;
  return Scene<typename Harness::Api>(script, allocator, arena, renderer).play([&](double done) {
    if (frame++ == script.peak_frame && dump) *dump = unwrap(allocator.dump());
    if (progress) progress(done);
  });
}

}  // namespace pave::tool
