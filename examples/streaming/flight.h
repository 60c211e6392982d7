#pragma once

#include <future>

#include "gpu/tally.h"
#include "stream_walk.comp.h"
#include "streaming/terrain.h"

namespace pave::example {

/// A renderer that streams a terrain: all that an engine does for a streamer in each frame.
template <class Harness>
class Flight {
 public:
  using Streamer = BasicStreamer<typename Harness::Api>;

  Flight(const Harness& harness, typename Harness::Allocator& gpu, const Terrain& terrain, Streamer& streamer)
      : gpu_(gpu),
        terrain_(terrain),
        streamer_(streamer),
        reached_(gpu),
        wrong_(gpu),
        missing_(gpu),
        walk_(harness, stream_walk_shader),
        frames_(harness) {}

  void frame(const Terrain::View& view) {
    auto cmd = frames_.begin();
    tool::unwrap(streamer_.update(cmd));
    std::future<void> loader = std::async(std::launch::async, [this] { load(); });
    walk_.dispatch(cmd, view.groups(), view,
                   {.reads = {streamer_.pages(), streamer_.table()},
                    .writes = {streamer_.feedback(), reached_.slice(), wrong_.slice(), missing_.slice()}});
    frames_.submit(tool::unwrap(gpu_.advance(frames_.point())));
    // Loads may take any time. Waiting for them makes every run alike.
    loader.get();
  }

  /// Stays in one place until a frame finds all that it wants. Returns whether one did.
  bool hover(const Terrain::View& view) {
    for (int frames = 0; frames < 200; ++frames) {
      const uint32_t before = read(missing_);
      frame(view);
      if (read(missing_) == before) return true;
    }
    return false;
  }

  /// Clusters, summed over all frames.
  [[nodiscard]] uint32_t reached() const { return read(reached_); }
  [[nodiscard]] uint32_t wrong() const { return read(wrong_); }
  [[nodiscard]] uint32_t missing() const { return read(missing_); }

 private:
  void load() {
    while (const std::optional<PageLoad> load = streamer_.next_load()) {
      if (load->ticket % 1000 == 0) {
        streamer_.fail(*load);  // as a disk sometimes does
      } else {
        const std::vector<uint32_t> words = terrain_.read(load->page);
        tool::unwrap(streamer_.supply(*load, std::as_bytes(std::span(words))));
      }
    }
  }

  uint32_t read(const tool::Tally<Harness>& tally) const {
    frames_.wait(frames_.point());
    return tally.read();
  }

  typename Harness::Allocator& gpu_;
  const Terrain& terrain_;
  Streamer& streamer_;
  tool::Tally<Harness> reached_, wrong_, missing_;
  typename Harness::Kernel walk_;
  typename Harness::FrameLoop frames_;
};

}  // namespace pave::example
