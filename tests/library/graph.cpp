#include "library/graph.h"

#include <algorithm>
#include <random>
#include <ranges>

namespace pave::test {
namespace {

class GraphMaker {
 public:
  GraphMaker(uint64_t seed, uint32_t queue_count) : random_(seed), passes_(10 + roll(10)) {
    for (uint32_t pass = 0; queue_count > 1 && pass < passes_; ++pass)
      graph_.queues.push_back(pass == 0 || roll(2) ? 0 : 1 + roll(queue_count - 1));
    for (uint32_t count = 12 + roll(12); count > 0; --count) add_node();
    for (uint32_t count = queue_count > 1 ? roll(12) : 0; count > 0; --count) {
      const uint32_t one = roll(passes_);
      const uint32_t other = roll(passes_);
      add_wait({one, other, one <= other});
    }
    graph_.nodes.push_back(persistent_in(0, "history", {Role::storage_image, 100}));
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }

 private:
  uint32_t roll(size_t sides) { return static_cast<uint32_t>(random_() % sides); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[roll(choices.size())];
  }

  Action pick_write(Role role, bool is_async) {
    // A compute queue can initialise a render target only as a storage image.
    if (role == Role::color)
      return is_async ? Action::compute_write
                      : pick({Action::render, Action::compute_write, Action::copy_write});
    if (role == Role::depth) return pick({Action::render, Action::render, Action::copy_write});
    return role == Role::attachment ? Action::render : pick({Action::compute_write, Action::copy_write});
  }

  Action pick_read(bool is_async) {
    return is_async || roll(2) ? pick({Action::compute_read, Action::copy_read}) : Action::pixel_read;
  }

  void add_wait(PassWait wait) {
    if (graph_.queue_of(wait.pass) != graph_.queue_of(wait.after)) graph_.waits.push_back(wait);
  }

  void add_node() {
    const uint32_t first = roll(passes_);
    const bool starts_async = graph_.queue_of(first) != 0;
    Role role = pick({Role::color, Role::storage_image, Role::scratch_buffer});
    if (!starts_async && roll(4) == 0) role = pick({Role::depth, Role::attachment});
    // Sizes that leave ragged ends, so that neighbours meet inside a page.
    GraphNode node{{role, pick({6U, 20U, 50U, 90U, 128U, 150U, 200U, 256U, 300U})},
                   {{first, pick_write(role, starts_async)}}};

    const bool crosses_queues = !graph_.queues.empty() && roll(3) == 0;
    const Action shared_read = pick_read(true);
    for (uint32_t pass = first + 1 + roll(2); role != Role::attachment && pass < passes_ && roll(4) != 0;
         pass += 1 + roll(2)) {
      if (crosses_queues) {
        node.steps.push_back({pass, shared_read});
        add_wait({pass, first});
        add_wait({first, pass, true});
      } else if (graph_.queue_of(pass) == graph_.queue_of(first)) {
        const bool writes = !is_write(node.steps.back().action) && roll(2);
        node.steps.push_back({pass, writes ? pick_write(role, starts_async) : pick_read(starts_async)});
      }
    }
    graph_.nodes.push_back(std::move(node));
  }

  std::mt19937_64 random_;
  uint32_t passes_;
  Graph graph_;
};

/// Its last pass on each queue other than that of its very last.
std::vector<uint32_t> other_last_passes(const Graph& graph, const GraphNode& node) {
  std::vector<uint32_t> passes;
  std::vector<uint32_t> seen = {graph.queue_of(node.steps.back().pass)};
  for (const GraphNode::Step& step : std::views::reverse(node.steps)) {
    if (std::ranges::count(seen, graph.queue_of(step.pass)) > 0) continue;
    seen.push_back(graph.queue_of(step.pass));
    passes.push_back(step.pass);
  }
  return passes;
}

}  // namespace

uint32_t Graph::pass_count() const {
  auto count = static_cast<uint32_t>(queues.size());
  for (const GraphNode& node : nodes) count = std::max(count, node.steps.back().pass + 1);
  return count;
}

Graph Graph::scaled(double factor) const {
  Graph graph = *this;
  for (GraphNode& node : graph.nodes)
    if (!node.persistent) node.form.side = static_cast<uint32_t>(node.form.side * factor);
  return graph;
}

GraphNode written_in(uint32_t pass, Form form) {
  const bool only_renders = form.role == Role::depth || form.role == Role::attachment;
  return {form, {{pass, only_renders ? Action::render : Action::compute_write}}};
}

GraphNode written_and_read_in(uint32_t first, uint32_t last, Form form) {
  GraphNode node = written_in(first, form);
  node.steps.push_back({last, Action::compute_read});
  return node;
}

GraphNode persistent_in(uint32_t pass, const std::string& name, Form form) {
  return {form, {{pass, Action::compute_write}}, true, name};
}

Graph chain_of(uint32_t count, Form form) {
  Graph graph;
  for (uint32_t pass = 0; pass < count; ++pass)
    graph.nodes.push_back(written_and_read_in(pass, pass + 1, form));
  return graph;
}

Graph random_graph(uint64_t seed, uint32_t queue_count) { return GraphMaker(seed, queue_count).graph(); }

Declaration::Declaration(const AliasSetting& setting, const Graph& graph)
    : options{graph.queues, graph.waits, graph.sharing} {
  for (const GraphNode& node : graph.nodes) {
    const GraphNode::Step first = node.steps.front();
    const GraphNode::Step last = node.steps.back();
    api::Transient& resource =
        resources.emplace_back(transient_of(setting, node.form, first.action, last.action));
    resource.passes = {first.pass, last.pass, also_.emplace_back(other_last_passes(graph, node))};
    resource.persistent = node.persistent;
    if (!node.name.empty()) resource.name = node.name.c_str();
  }
}

}  // namespace pave::test
