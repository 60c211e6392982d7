#include "library/graph_rig.h"

#include <algorithm>

namespace pave::test {
namespace {

constexpr uint32_t end_of_frame = 9999;

/// What a queue's timeline has reached once that pass is over.
uint64_t value_after(uint64_t frame, uint32_t pass) { return frame * (end_of_frame + 1) + pass; }

}  // namespace

GraphRig::GraphRig(const AliasSetting& device, const TransientSetDesc& wanted)
    : Rig(device.setup), setting(device), set(pave.create_transient_set(wanted).value()) {
  lanes_.push_back({graphics, timeline});
  for (uint32_t index = 0; setting.has_async_queues && index < 2; ++index)
    lanes_.push_back({gpu.queue(1, index), gpu.create_timeline()});
}

Result<bool> GraphRig::declare(const Graph& graph) {
  const Declaration declaration(setting, graph);
  Result<bool> changed = set.declare(declaration.resources, declaration.options);
  for (size_t i = 0; changed && i < graph.nodes.size(); ++i)
    if (graph.nodes[i].persistent && set.is_new(i)) persistent_tags_.erase(graph.nodes[i].name);
  return changed;
}

void GraphRig::play(const Graph& graph) {
  for (uint32_t pass = 0; pass < graph.pass_count(); ++pass) {
    Lane& lane = lanes_.at(graph.queue_of(pass));
    for (const PassWait& wait : graph.waits) {
      if (wait.pass != pass || (wait.in_previous_frame && frame == 1)) continue;
      if (lane.open) flush(lane, std::nullopt);
      lane.waits.push_back({lanes_.at(graph.queue_of(wait.after)).timeline,
                            value_after(wait.in_previous_frame ? frame - 1 : frame, wait.after)});
    }
    if (!lane.open) lane.open = begin_for_queue(gpu, graph.queue_of(pass));
    if (pass != pass_without_activation) EXPECT_OK(set.activate(lane.open, pass));
    record(graph, pass, lane.open);
    if (std::ranges::count(graph.waits, pass, &PassWait::after) > 0) flush(lane, value_after(frame, pass));
  }
  end_graph_frame();
}

void GraphRig::render(const Graph& graph, int frames) {
  while (frames-- > 0) {
    ASSERT_OK(declare(graph));
    play(graph);
  }
}

void GraphRig::rest(int frames) {
  while (frames-- > 0) end_graph_frame();
}

bool GraphRig::share(size_t one, size_t other) const {
  const auto [block, range] = set.place(one);
  const auto [other_block, other_range] = set.place(other);
  return block == other_block && range.offset < other_range.offset + other_range.size &&
         other_range.offset < range.offset + range.size;
}

std::vector<uint64_t> GraphRig::handles() const {
  std::vector<uint64_t> all;
  all.reserve(set.size());
  for (size_t i = 0; i < set.size(); ++i)
    all.push_back(set.image(i) ? core::to_handle(set.image(i)) : core::to_handle(set.buffer(i)));
  return all;
}

void GraphRig::record(const Graph& graph, uint32_t pass, Commands commands) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const GraphNode& node = graph.nodes[i];
    const auto step = std::ranges::find(node.steps, pass, &GraphNode::Step::pass);
    if (step == node.steps.end()) continue;
    const PassRecorder recorder{gpu, setting, commands, set, i, node.form.role};
    if (node.persistent) {
      record_persistent(recorder, node.name);
      continue;
    }
    if (is_write(step->action)) tags_[i] = ++last_tag_;
    recorder.use(step->action, tags_.at(i));
    if (const auto next = step + 1; next != node.steps.end() && next->action != step->action)
      recorder.barrier(step->action, next->action);
  }
}

void GraphRig::record_persistent(const PassRecorder& recorder, const std::string& name) {
  if (const auto kept = persistent_tags_.find(name); kept != persistent_tags_.end()) {
    recorder.use(Action::copy_read, kept->second);
    recorder.barrier(Action::copy_read, Action::compute_write);
  } else {
    recorder.start();
  }
  recorder.use(Action::compute_write, persistent_tags_[name] = ++last_tag_);
  recorder.barrier(Action::compute_write, Action::copy_read);
}

::pave::fake::Submission GraphRig::flush(Lane& lane, std::optional<uint64_t> signal) {
  return gpu.submit(lane.queue, std::exchange(lane.open, {}), std::exchange(lane.waits, {}),
                    {{signal ? lane.timeline : Timeline{}, signal.value_or(0)}});
}

void GraphRig::end_graph_frame() {
  std::vector<api::Point> points;
  auto& ends = frame_ends_.emplace_back();
  for (Lane& lane : lanes_) {
    points.push_back({lane.timeline, value_after(frame, end_of_frame)});
    ends.push_back(flush(lane, points.back().value));
  }
  EXPECT_OK(pave.advance(points));

  gpu.hold(lanes_.at(slow_queue).queue);
  gpu.step(SIZE_MAX);
  gpu.release(lanes_.at(slow_queue).queue);
  if (frame > 2) {
    for (const ::pave::fake::Submission end : frame_ends_[frame - 3]) gpu.wait(end);
    if (!timeline) EXPECT_OK(pave.report_completed(value_after(frame - 2, end_of_frame)));
  }
  ++frame;
}

std::vector<AliasSetting> async_settings() {
  std::vector<AliasSetting> settings = alias_settings();
  std::erase_if(settings, [](const AliasSetting& setting) { return !setting.has_async_queues; });
  return settings;
}

}  // namespace pave::test
