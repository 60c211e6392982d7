#pragma once

#include <map>
#include <optional>

#include "library/graph.h"
#include "library/rig.h"

namespace pave::test {

/// A rig with a transient set, which renders graphs on up to three queues with two frames in flight. It has
/// no barrier or wait but those of the graph and the set, and every read expects the tag of the last write.
class GraphRig : public Rig {
 public:
  explicit GraphRig(const AliasSetting& device, const TransientSetDesc& wanted = {});

  Result<bool> declare(const Graph& graph);
  /// One frame of the graph that was declared last.
  void play(const Graph& graph);
  /// `declare` and `play`, for each frame.
  void render(const Graph& graph, int frames = 1);
  /// Plays frames with no passes.
  void rest(int frames = 6);

  /// Whether two resources have a byte in common.
  [[nodiscard]] bool share(size_t one, size_t other) const;
  /// Every buffer and image of the set, as numbers.
  [[nodiscard]] std::vector<uint64_t> handles() const;

  const AliasSetting setting;
  api::TransientSet set;
  /// It runs only when the host waits for it, while the others run as soon as they can.
  uint32_t slow_queue = 0;
  std::optional<uint32_t> pass_without_activation;

 private:
  struct Lane {
    Queue queue = {};
    Timeline timeline = {};
    Commands open = {};
    std::vector<fake::Wait> waits;
  };

  void record(const Graph& graph, uint32_t pass, Commands commands);
  void record_persistent(const PassRecorder& recorder, const std::string& name);
  ::pave::fake::Submission flush(Lane& lane, std::optional<uint64_t> signal);
  void end_graph_frame();

  std::vector<Lane> lanes_;
  std::vector<std::vector<::pave::fake::Submission>> frame_ends_;
  uint64_t last_tag_ = 0;
  std::map<size_t, uint64_t> tags_;
  std::map<std::string, uint64_t> persistent_tags_;
};

/// The suites that run on each of `alias_settings`, or on those with several queues.
using AliasTest = testing::TestWithParam<AliasSetting>;
std::vector<AliasSetting> async_settings();

}  // namespace pave::test
