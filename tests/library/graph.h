#pragma once

// Render graphs, as an application would describe them.

#include "library/passes.h"

namespace pave::test {

/// A resource and its uses, in the order of their passes. The first writes it. One that is used on several
/// queues is read in only one way, and not written again.
struct GraphNode {
  struct Step {
    uint32_t pass = 0;
    Action action = Action::compute_write;
  };

  Form form;
  std::vector<Step> steps;
  /// Its one pass expects what the frame before wrote, and writes it again.
  bool persistent = false;
  std::string name = {};
};

struct Graph {
  std::vector<GraphNode> nodes;
  /// As in `TransientOptions`.
  std::vector<uint32_t> queues = {};
  std::vector<PassWait> waits = {};
  bool sharing = true;

  [[nodiscard]] uint32_t pass_count() const;
  [[nodiscard]] uint32_t queue_of(uint32_t pass) const { return queues.empty() ? 0 : queues.at(pass); }
  /// With each side multiplied, as after a window's resize.
  [[nodiscard]] Graph scaled(double factor) const;
};

/// Written in one pass, and read in another if that is given.
GraphNode written_in(uint32_t pass, Form form = {});
GraphNode written_and_read_in(uint32_t first, uint32_t last, Form form = {});
GraphNode persistent_in(uint32_t pass, const std::string& name, Form form = {});

/// Each pass reads what the one before it wrote, so two are live at a time.
Graph chain_of(uint32_t count, Form form = {});
/// It has the waits that its resources need, and a few more.
Graph random_graph(uint64_t seed, uint32_t queue_count = 1);

/// The arguments of `declare` for a graph, which must outlive them.
class Declaration {
 public:
  Declaration(const AliasSetting& setting, const Graph& graph);
  Declaration(const Declaration&) = delete;
  Declaration& operator=(const Declaration&) = delete;

  std::vector<api::Transient> resources;
  TransientOptions options;

 private:
  std::vector<std::vector<uint32_t>> also_;
};

}  // namespace pave::test
