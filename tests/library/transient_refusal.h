#pragma once

#include "library/graph_rig.h"

namespace pave::test {

/// Whether `spoil` makes a sound declaration fail as `fails` says, and leave a set that is in use as it was.
/// The declaration is of a buffer and then a colour target, over three passes.
inline testing::AssertionResult is_refused(const AliasSetting& setting,
                                           const std::function<void(Declaration&)>& spoil, ErrorCode code,
                                           std::initializer_list<std::string> parts) {
  GraphRig rig(setting);
  const Graph graph{{written_and_read_in(0, 1), written_and_read_in(1, 2, {Role::color})}};
  rig.render(graph);
  const auto state = [&] {
    return std::tuple(rig.handles(), rig.set.is_new(0), rig.gpu.allocated_bytes(),
                      rig.gpu.live_buffer_count(), rig.gpu.live_image_count(), rig.host.bytes());
  };
  const auto before = state();
  Declaration declaration(setting, graph);
  spoil(declaration);
  const Result<bool> result = rig.set.declare(declaration.resources, declaration.options);
  EXPECT_EQ(state(), before);
  rig.play(graph);
  EXPECT_FALSE(rig.declare(graph).value());
  return fails(result, code, parts);
}

}  // namespace pave::test
